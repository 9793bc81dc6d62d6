//! `.npz` archives, against some that NumPy wrote: see `fixtures/write.py`.

use std::fs;
use std::io::{Cursor, Read, Write};

use ironwarp::ErrorKind::{InvalidArgument, Io, OutOfMemory, TooLarge, Type};
use ironwarp::npz::{self, AnyArray, Reader};
use ironwarp::prelude::*;
use ironwarp::{bf16, f16, npy};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use test_support::{Operand, Outcome, Random, assert_bits, assert_fails, devices};

const CPU: &Device = &Device::cpu();
const NUMPYS: [&[u8]; 2] = [
    include_bytes!("fixtures/archive.npz"),
    include_bytes!("fixtures/compressed.npz"),
];
/// The bytes of an `.npy` header for a small rank.
const HEADER: u64 = 128;

fn open(bytes: &[u8]) -> ironwarp::Result<Reader<Cursor<&[u8]>>> {
    Reader::new(Cursor::new(bytes))
}

fn npy_of_zeros(len: usize) -> Vec<u8> {
    let mut file = Vec::new();
    npy::write(&mut file, &Array::<u8>::zeros(CPU, [len]).unwrap()).unwrap();
    file
}

/// A compressed archive with one member, whose directory says that it has `size` bytes.
fn declaring(size: u32, content: &[u8]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("x.npy", SimpleFileOptions::default())
        .unwrap();
    zip.write_all(content).unwrap();
    let mut bytes = zip.finish().unwrap().into_inner();
    directory(&mut bytes)[24..28].copy_from_slice(&size.to_le_bytes());
    bytes
}

/// From the directory's last entry on.
fn directory(archive: &mut [u8]) -> &mut [u8] {
    let start = archive.windows(4).rposition(|bytes| bytes == b"PK\x01\x02");
    &mut archive[start.unwrap()..]
}

#[test]
fn numpys_archives_are_read() -> Outcome {
    for (device, bytes) in devices()
        .into_iter()
        .flat_map(|device| NUMPYS.map(|bytes| (device.clone(), bytes)))
    {
        let mut archive = open(bytes)?;
        assert_eq!(archive.names(), ["x", "layer/größe", "complex", "arr_0"]);
        assert_eq!(archive.dtype("layer/größe")?, "int16");
        assert_eq!(
            (archive.dtype("complex")?, archive.shape("complex")?),
            ("complex64".into(), vec![2])
        );
        assert_fails(
            archive.load::<f32>(&device, "complex"),
            Type,
            &["\"complex\"", "<c8"],
        );
        assert_fails(
            archive.load::<f64>(&device, "x"),
            Type,
            &["float32", "not f64"],
        );
        assert_fails(
            archive.load::<f32>(&device, "y"),
            InvalidArgument,
            &["no array \"y\"", "arr_0"],
        );
        for name in ["x", "x.npy"] {
            let x = archive.load::<f32>(&device, name)?;
            assert_eq!((x.shape(), x.device()), (&[2, 3][..], &device));
            assert_eq!(x.to_vec()?, [0.0, 1.0, 2.0, 3.0, 100.0, -5.0]);
        }
        assert_eq!(
            archive.load::<i16>(&device, "layer/größe")?.to_vec()?,
            [0, 1, 2, 3, 100, -5]
        );
        assert_eq!(archive.load::<bool>(&device, "arr_0")?.to_vec()?, [true]);
    }
    Ok(())
}

#[test]
fn mixed_types_views_and_devices_survive_each_way_of_writing() -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mixed.npz");
    for device in devices() {
        let view = Operand::<f32>::input(&device, &mut Random::new(1), &[101, 401])?;
        let host = Array::from_slice(CPU, &[u64::MAX, 1])?;
        let empty = Array::<f16>::zeros(&device, [2, 0])?;
        let arrays: [(&str, &dyn AnyArray); 3] =
            [("é", &view.view()), ("é.npy", &host), ("", &&empty)];
        let mut files = [const { Vec::new() }; 4];
        npz::save(&path, &arrays)?;
        files[0] = fs::read(&path).unwrap();
        npz::save_compressed(&path, &arrays)?;
        files[1] = fs::read(&path).unwrap();
        npz::write(&mut files[2], &arrays)?;
        npz::write_compressed(&mut files[3], &arrays)?;
        let methods = [CompressionMethod::Stored, CompressionMethod::Deflated];
        for (file, method) in files.iter().zip(methods.repeat(2)) {
            let mut archive = open(file)?;
            assert_eq!(archive.names(), ["é", "é.npy", ""]);
            assert_bits(
                &archive.load::<f32>(&device, "é")?.to_vec()?,
                &view.values,
                &view,
            );
            assert_eq!(
                archive.load::<u64>(&device, "é.npy")?.to_vec()?,
                [u64::MAX, 1]
            );
            assert_eq!(archive.load::<f16>(&device, "")?.shape(), [2, 0]);

            let (mut member, mut alone) = (Vec::new(), Vec::new());
            let mut zip = ZipArchive::new(Cursor::new(file)).unwrap();
            let mut entry = zip.by_name("é.npy.npy").unwrap();
            entry.read_to_end(&mut member).unwrap();
            npy::write(&mut alone, &host)?;
            assert_eq!((entry.compression(), member), (method, alone));
        }
    }
    npz::save(&path, &[])?;
    assert!(Reader::open(&path)?.names().is_empty());
    Ok(())
}

#[test]
fn the_limit_holds_for_all_arrays_together_and_counts_each_once() -> Outcome {
    let (x, mut file) = (Array::<u8>::zeros(CPU, [1000])?, Vec::new());
    npz::write_compressed(&mut file, &[("a", &x), ("b", &x), ("c", &x)])?;
    let size = 1000 + HEADER;
    assert_fails(
        open(&file)?.with_limit(size - 1).load::<u8>(CPU, "a"),
        TooLarge,
        &["1128 bytes", "limit of 1127", "with_limit"],
    );
    let mut archive = open(&file)?.with_limit(2 * size);
    for name in ["a", "b", "a", "b"] {
        assert_eq!(archive.load::<u8>(CPU, name)?.shape(), [1000]);
    }
    assert_fails(archive.load::<u8>(CPU, "c"), TooLarge, &["\"c\"", "2256"]);
    assert_eq!(archive.shape("c")?, [1000]);
    Ok(())
}

#[test]
fn there_is_a_limit_by_default() -> Outcome {
    let mut file = Vec::new();
    npz::write_compressed(&mut file, &[("x", &Array::<u8>::zeros(CPU, [1])?)])?;
    // The 64-bit size follows the name, and the tag and length of its field.
    directory(&mut file)[46 + "x.npy".len() + 4..][..8]
        .copy_from_slice(&(5u64 << 30).to_le_bytes());
    let limit = ((4 << 30) + file.len() as u64).to_string();
    assert_fails(
        open(&file)?.load::<u8>(CPU, "x"),
        TooLarge,
        &["5368709120", &limit],
    );
    Ok(())
}

#[test]
fn declared_sizes_are_not_believed() -> Outcome {
    let load = |file: Vec<u8>| open(&file)?.with_limit(2000).load::<u8>(CPU, "x");
    let (small, large) = (npy_of_zeros(1000), npy_of_zeros(100_000));
    assert_eq!(load(declaring(1128, &small))?.shape(), [1000]);
    assert_fails(load(declaring(1128, &large)), Io, &["needs 100000 bytes"]);
    assert_fails(
        load(declaring(1128, &[small.clone(), large].concat())),
        Io,
        &["declared"],
    );
    assert_fails(load(declaring(1128, &small[..500])), Io, &["truncated"]);
    Ok(())
}

#[test]
fn a_damaged_archive_never_gives_other_values() -> Outcome {
    let values = [1.5f32, -2.0, 3.25];
    let x = Array::from_slice(CPU, &values)?;
    let [mut stored, mut compressed] = [const { Vec::new() }; 2];
    npz::write(&mut stored, &[("x", &x)])?;
    npz::write_compressed(&mut compressed, &[("x", &x)])?;
    for whole in [&stored, &compressed] {
        for place in 1..whole.len() {
            assert_fails(open(&whole[..place]), Io, &["truncated"]);
            let mut file = whole.clone();
            file[place] ^= 1 << (place % 8);
            if let Ok(found) = open(&file).and_then(|mut archive| archive.load::<f32>(CPU, "x")) {
                assert_eq!(found.to_vec()?, values, "{place}");
            }
        }
    }
    let value = stored
        .windows(4)
        .position(|bytes| bytes == 3.25f32.to_le_bytes());
    stored[value.unwrap()] ^= 1;
    assert_fails(open(&stored)?.load::<f32>(CPU, "x"), Io, &["checksum"]);
    Ok(())
}

#[test]
fn other_files_are_refused() -> Outcome {
    assert_fails(open(b""), Io, &["empty"]);
    assert_fails(open(b"1,2,3\n"), Io, &["not an .npz", "1,2,3"]);
    assert_fails(open(&npy_of_zeros(1)), Io, &["npy::load"]);
    assert_fails(
        Reader::open("no such.npz"),
        Io,
        &["npz::Reader::open", "no such.npz"],
    );
    let mut bzip2 = declaring(129, &npy_of_zeros(1));
    directory(&mut bzip2)[10] = 12;
    assert_fails(open(&bzip2)?.load::<u8>(CPU, "x"), Io, &["not deflate"]);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("text.npz");
    fs::write(&path, declaring(4, b"text")).unwrap();
    assert_fails(
        Reader::open(&path)?.load::<u8>(CPU, "x"),
        Io,
        &["npz::Reader::load", "text.npz", "\"x\"", "not an .npy"],
    );
    Ok(())
}

#[test]
fn a_failed_save_leaves_the_old_file_and_no_valid_part() -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.npz");
    fs::write(&path, "precious").unwrap();
    let (one, brain) = (
        Array::<u8>::zeros(CPU, [])?,
        Array::<bf16>::zeros(CPU, [1])?,
    );
    let (huge, long) = (one.broadcast([1 << 58])?, "n".repeat(65_532));
    let faults: [((&str, &dyn AnyArray), _, _); 5] = [
        (("a", &one), InvalidArgument, "two arrays are named \"a\""),
        (("b\0", &one), InvalidArgument, "NUL"),
        ((&long, &one), InvalidArgument, "65532"),
        (("b", &brain), Type, "\"b\": NumPy has no bf16"),
        (("b", &huge), OutOfMemory, "\"b\""),
    ];
    for (second, kind, quote) in faults {
        let arrays = [("a", &one as &dyn AnyArray), second];
        assert_fails(npz::save(&path, &arrays), kind, &["old.npz", quote]);
        assert_fails(npz::save_compressed(&path, &arrays), kind, &[quote]);
        let mut stream = Vec::new();
        assert_fails(npz::write(&mut stream, &arrays), kind, &[quote]);
        assert_fails(open(&stream), Io, &[]);
    }
    assert_eq!(fs::read(&path).unwrap(), b"precious");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    Ok(())
}

#[test]
fn a_stream_that_fills_up_anywhere_is_an_error() -> Outcome {
    let (x, mut whole) = (Array::<u8>::zeros(CPU, [5])?, Vec::new());
    npz::write_compressed(&mut whole, &[("x", &x)])?;
    for room in 0..whole.len() {
        let result = npz::write_compressed(&mut whole[..room], &[("x", &x)]);
        assert_fails(result, Io, &["npz::write_compressed"]);
    }
    Ok(())
}
