//! `.npy` files, against some that NumPy wrote: see `fixtures/write.py`.

use std::fs;

use ironwarp::ErrorKind::{Io, TooLarge, Type};
use ironwarp::prelude::*;
use ironwarp::{ErrorKind, bf16, f16, npy};

use test_support::{
    Exact, Operand, Outcome, Random, Sample, assert_bits, assert_fails, devices, for_types,
};

const CPU: &Device = &Device::cpu();

/// A file of version 1 with this header text, and `data` bytes after it.
fn file_with(text: &str, data: usize) -> Vec<u8> {
    let length = (text.len() as u16 + 1).to_le_bytes();
    [
        b"\x93NUMPY\x01\x00",
        &length[..],
        text.as_bytes(),
        b"\n",
        &vec![0; data],
    ]
    .concat()
}

fn file_of(dtype: &str, shape: &str, data: usize) -> Vec<u8> {
    file_with(
        &format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}}}"),
        data,
    )
}

/// Reads a little-endian file in C order, and then a big-endian one in Fortran order.
fn read_both_orders<T: Sample>(device: &Device, stream: &mut &[u8]) -> Outcome {
    let expected = [0, 1, 2, 3, 100, -5].map(|x| T::nearest(Exact::Int(x)));
    let numpys = &stream[..128 + size_of_val(&expected)];
    for order in ["C", "Fortran"] {
        let array = npy::read::<T>(device, &mut *stream)?;
        assert_eq!((array.shape(), array.device()), (&[2, 3][..], device));
        assert_bits(
            &array.to_vec()?,
            &expected,
            format!("{order} order on {device}"),
        );
        let mut ours = Vec::new();
        npy::write(&mut ours, &array)?;
        // NumPy ends its dictionary with a comma.
        let [ours, numpys] = [&ours[..], numpys].map(|file| file.escape_ascii().to_string());
        assert_eq!(ours, numpys.replace("), }", ")}  "));
    }
    Ok(())
}

#[test]
fn every_type_is_read_and_written_as_numpy_does() -> Outcome {
    for device in devices() {
        let mut stream = &include_bytes!("fixtures/types.npys")[..];
        macro_rules! read {
            ($($element:ty)*) => { $(read_both_orders::<$element>(&device, &mut stream)?;)* };
        }
        read!(bool u8 u16 u32 u64 i8 i16 i32 i64 f16 f32 f64);
        assert!(stream.is_empty());
    }
    Ok(())
}

#[test]
fn rank_zero_empty_and_rank_three() -> Outcome {
    for device in devices() {
        let mut stream = &include_bytes!("fixtures/shapes.npys")[..];
        for expected in [
            (vec![], vec![7]),
            (vec![2, 0, 3], vec![]),
            (vec![2, 3, 4], (0..24).collect()),
        ] {
            let array = npy::read::<i16>(&device, &mut stream)?;
            assert_eq!(
                (array.shape().to_vec(), array.to_vec()?),
                expected,
                "{device}"
            );
        }
    }
    Ok(())
}

fn views_survive_a_file<T: Sample>() -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a view é.npy");
    for device in devices() {
        for (seed, shape) in (0..).zip([&[][..], &[0, 2], &[5], &[3, 4, 5], &[301, 401]]) {
            let operand = Operand::<T>::input(&device, &mut Random::new(seed), shape)?;
            npy::save(&path, &operand.view())?;
            let stream = fs::File::open(&path).unwrap();
            for array in [npy::load::<T>(&device, &path)?, npy::read(&device, stream)?] {
                assert_eq!(array.shape(), shape);
                assert_bits(&array.to_vec()?, &operand.values, &operand);
            }
        }
    }
    Ok(())
}
for_types!(views_survive_a_file: bool f32);

#[test]
fn any_byte_but_zero_is_true() -> Outcome {
    let file = [file_of("|b1", "(3,)", 0), vec![0, 2, 255]].concat();
    assert_eq!(
        npy::read::<bool>(CPU, &file[..])?
            .cast::<u8>()
            .eval()?
            .to_vec()?,
        [0, 1, 1]
    );
    Ok(())
}

/// Asserts that loading and reading `bytes` as `f32` both fail, the first naming the file.
#[track_caller]
fn assert_refused(bytes: &[u8], kind: ErrorKind, quotes: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bad.npy");
    fs::write(&path, bytes).unwrap();
    assert_fails(
        npy::load::<f32>(CPU, path),
        kind,
        &[&["npy::load", "bad.npy"], quotes].concat(),
    );
    assert_fails(npy::read::<f32>(CPU, bytes), kind, quotes);
}

#[test]
fn other_types_are_refused() {
    assert_refused(
        &file_of("<f8", "(1,)", 8),
        Type,
        &["float64", "not f32", "as f64"],
    );
    assert_refused(&file_of("<i4", "(1,)", 4), Type, &["int32"]);
    assert_refused(&file_of("<c8", "(1,)", 8), Type, &["complex64"]);
    for dtype in ["<M8[ns]", "<m8[25s]", "<U2", "|S8"] {
        assert_refused(&file_of(dtype, "(1,)", 8), Type, &["holds dtype", dtype]);
    }
    assert_refused(include_bytes!("fixtures/objects.npy"), Type, &["pickled"]);
    assert_refused(
        include_bytes!("fixtures/structured.npy"),
        Type,
        &["structured"],
    );
    assert_fails(
        npy::read::<bf16>(CPU, &file_of("<f2", "(1,)", 2)[..]),
        Type,
        &["bf16"],
    );
}

#[test]
fn other_files_are_refused() {
    assert_refused(include_bytes!("fixtures/archive.npz"), Io, &[".npz"]);
    assert_refused(b"\x80\x04\x95\x05", Io, &["pickle"]);
    assert_refused(b"1,2,3\n", Io, &["not an .npy", "1,2,3"]);
    assert_refused(b"", Io, &["empty"]);
    assert_refused(b"\x93NUMPY\x04\x00", Io, &["version is 4.0"]);
    assert_fails(
        npy::load::<f32>(CPU, "no such file.npy"),
        Io,
        &["no such file.npy"],
    );
}

#[test]
fn a_bad_header_is_quoted_with_its_own_fault() {
    for (shape, fault) in [
        ("(np.int64(3), np.int64(5))", "has `np.int64` where"),
        ("torch.Size([3, 5])", "has `torch.Size` where"),
        ("(n,)", "has `n` where"),
        ("((3, 5),)", "not of the form"),
        ("(3)", "not of the form"),
        ("(1; 2)", "not of the form"),
        ("[3, 5]", "value for key shape"),
        ("(3.0,)", "value for key shape"),
        ("(-1,)", "value for key shape"),
        ("(3,), 'unit': 'm'", "unknown key: 'unit'"),
    ] {
        assert_refused(&file_of("<f4", shape, 60), Io, &[fault, shape]);
    }
    for (text, fault) in [
        (
            "{'descr': '<f4', 'fortran_order': np.False_, 'shape': ()}",
            "`np.False_`",
        ),
        (
            "{'descr': '<f4', 'fortran_order': false, 'shape': ()}",
            "`false`",
        ),
        (
            "{'descr': dtype('<f4'), 'fortran_order': False, 'shape': ()}",
            "`dtype`",
        ),
        (
            "{'descr': '<f4, 'fortran_order': False, 'shape': ()}",
            "not of the form",
        ),
        (
            "{'descr': '<f4', 'fortran_order': False}",
            "missing key: shape)",
        ),
        ("{'descr': '<f4'}", "missing key: fortran_order"),
    ] {
        assert_refused(&file_with(text, 4), Io, &[fault, text]);
    }
}

#[test]
fn shapes_from_python_2_are_read() -> Outcome {
    for (text, shape) in [("(6L,)", &[6][..]), ("(2L, 3L)", &[2, 3])] {
        let mut file = file_of("|u1", text, 0);
        file.extend(b"1L2L3L");
        let array = npy::read::<u8>(CPU, &file[..])?;
        assert_eq!(
            (array.shape(), &array.to_vec()?[..]),
            (shape, &b"1L2L3L"[..])
        );
    }
    Ok(())
}

#[test]
fn a_file_cut_anywhere_is_refused() -> Outcome {
    let whole = file_of("<f4", "(2, 3)", 24);
    assert_eq!(npy::read::<f32>(CPU, &whole[..])?.shape(), [2, 3]);
    (1..whole.len()).for_each(|len| assert_refused(&whole[..len], Io, &["truncated"]));
    Ok(())
}

/// Allocating any of these sizes would fail, with another error.
#[test]
fn a_headers_claims_are_not_believed() {
    assert_refused(
        &file_of("<f4", "(1000000000000000000,)", 200_000),
        Io,
        &["truncated", "4000000000000000000", "200000 follow"],
    );
    assert_refused(
        &file_of("<f4", "(9000000000000000000,)", 8),
        Io,
        &["truncated"],
    );
    assert_refused(
        &file_of("<f4", "(4294967296, 4294967296)", 8),
        TooLarge,
        &["overflows"],
    );
    assert_refused(
        &file_of("<f4", "(1,1,1,1,1,1,1,1,1)", 4),
        TooLarge,
        &["9 axes"],
    );
    assert_refused(b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", Io, &["4294967295"]);
    assert_refused(&file_with(&"(".repeat(9000), 0), Io, &["header"]);
    assert_refused(&file_with(&"-".repeat(9000), 0), Io, &["header"]);
    assert_refused(&file_with(&"M8[".repeat(3000), 0), Io, &["header"]);
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let [old, new] = ["old.npy", "new.npy"].map(|name| folder.path().join(name));
    fs::write(&old, "precious").unwrap();
    let one = Array::<u8>::zeros(CPU, [])?;
    for path in [&old, &new] {
        assert_fails(
            npy::save(path, &Array::<bf16>::zeros(CPU, [1])?),
            Type,
            &["bf16", ".npy"],
        );
        assert_fails(
            npy::save(path, &one.broadcast([1 << 58])?),
            ErrorKind::OutOfMemory,
            &["npy::save"],
        );
    }
    assert_fails(npy::save(folder.path(), &one), Io, &["npy::save"]);
    assert_fails(npy::save(new.join("deeper.npy"), &one), Io, &["deeper.npy"]);
    assert_fails(npy::write(&mut [0; 100][..], &one), Io, &["npy::write"]);
    assert_eq!(fs::read(&old).unwrap(), b"precious");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    Ok(())
}

#[cfg(unix)]
#[test]
fn saving_keeps_links_and_permissions() -> Outcome {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [file, link, plain] =
        ["file.npy", "link.npy", "plain"].map(|name| folder.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    symlink("file.npy", &link).unwrap();
    fs::write(&plain, "").unwrap();
    npy::save(&link, &Array::full(CPU, [1], 1u8)?)?;
    assert_eq!(mode(&file), mode(&plain));
    fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    npy::save(&link, &Array::full(CPU, [1], 2u8)?)?;
    assert_eq!(npy::load::<u8>(CPU, &file)?.to_vec()?, [2]);
    assert!(link.is_symlink() && mode(&file) == 0o640);
    Ok(())
}
