//! The kernels of elementwise launches: what they hold, and what the assembler makes of them.

use super::*;

#[test]
fn new_scalars_and_sizes_reuse_the_kernel() {
    let key = |len: usize, factor: f32| {
        let (x, y, mut key) = (zeros::<f32>(&[len]), zeros::<f32>(&[len]), Key::default());
        with_launch(&(factor * &x + 2.0), &y.view(), |launch| {
            launch.describe(&mut key)
        });
        std::hash::Hasher::finish(&key)
    };
    for (len, factor) in [(1, 2.0), (3, 0.0), (1025, f32::NAN), (1 << 20, 2.0)] {
        assert_eq!(key(len, factor), key(1000, 1.5), "{len} elements");
    }
}

#[test]
fn a_shared_value_is_computed_once() {
    let x = zeros::<f32>(&[64]);
    let count = |value: Expr<'_, f32>| source(value).matches("fma.rn.f32").count();
    let (once, shared) = (count(x.exp()), x.exp());
    assert!(once > 0);
    assert_eq!(count(&shared + &shared), once);
    assert_eq!(count(x.exp() + x.exp()), once);
}

#[test]
fn contiguous_and_pitched_data_take_16_byte_accesses() {
    let (x, pitched) = (zeros::<f32>(&[8, 64]), zeros::<f32>(&[8, 80]));
    let source = &source(&x + pitched.slice_axis(1, 4..68).unwrap());
    assert_eq!(
        source.matches("ld.global.v4").count(),
        2 * source.matches("st.global.v4").count()
    );
    assert!(source.contains("st.global.v4"));
}

#[test]
fn only_many_frames_that_fit_the_cache_go_plane_by_plane() {
    for (frames, pixels, is_streamed) in [
        (8, 2048, true),
        (8, 2051, true),
        (2, 2048, false),
        (32, 512, false),
        (8, 8192, false),
    ] {
        let batch = zeros::<u8>(&[frames, pixels, 3]);
        let source = &source(batch.permute([0, 2, 1]).unwrap().cast::<f32>());
        assert_eq!(
            source.contains("st.global.cs"),
            is_streamed,
            "{frames} of {pixels}"
        );
        ptxas::assembles_cleanly("frames", source);
    }
    let batch = zeros::<u8>(&[8, 2048, 3]);
    let planes = batch.permute([0, 2, 1]).unwrap().cast::<f32>();
    assert!(!source((planes / 255.0 - 0.5) / 0.2).contains("st.global.cs"));
}

#[test]
fn normalizing_is_light_enough_to_go_plane_by_plane() {
    let (batch, planes) = (zeros::<u8>(&[8, 2048, 3]), zeros::<f32>(&[8, 3, 2048]));
    let value: Expr<'_, f32> = scaled(
        batch.device(),
        batch.expr(),
        &[0.1, 0.2, 0.3],
        &[1.0, 2.0, 3.0],
    );
    let mut is_streamed = false;
    with_launch(&value, &planes.permute([0, 2, 1]).unwrap(), |launch| {
        is_streamed |= launch.joined().finish().contains("st.global.cs");
    });
    assert!(is_streamed);
}

#[test]
fn ptxas_takes_a_kernel_that_starts_early() {
    let (x, out) = (zeros::<f32>(&[64]), zeros::<f32>(&[64]));
    with_launch(&x.sin(), &out.view(), |launch| {
        let mut ptx = launch.joined();
        ptx.wait_for_earlier_kernels();
        let source = ptx.finish();
        assert!(source.contains("griddepcontrol.wait"));
        ptxas::assembles_cleanly("an early start", &source);
    });
}

#[test]
fn ptxas_takes_formulas_without_spills() {
    let (x, y, d) = (
        zeros::<f32>(&[64, 64]),
        zeros::<f32>(&[64]),
        zeros::<f64>(&[64, 64]),
    );
    let (bytes, halves, pixels) = (
        zeros::<u8>(&[64, 64]),
        zeros::<f16>(&[64, 1]),
        zeros::<u8>(&[2, 64, 64, 3]),
    );
    let t = 1.23 * &x + &y;
    let mixed = (x.sin() + bytes.cast::<f32>() * halves.cast::<f32>()).cast::<f64>() / d.t()
        + y.cast::<f64>();
    let channels = zeros::<f32>(&[3, 1, 1]);
    let noise = Expr::<f64>::normal(&Device::cpu(), [64, 64], 1);
    let modules = [
        source((-t.square()).exp() * &x + &y),
        source(mixed.tan()),
        source(
            Expr::select(x.gt(0.0) & bytes.ne(3), x.powf(&y), x.erf() % 3.0)
                .saturating_cast::<u8>(),
        ),
        source((pixels.permute([0, 3, 1, 2]).unwrap().cast::<f32>() - &channels).cast::<f16>()),
        source((noise * d.ln()).exp().atan2(&d)),
        source(bytes.t() / &bytes),
    ];
    let _ = modules
        .iter()
        .all(|source| ptxas::assembles_cleanly("a formula", source));
}

#[test]
fn ptxas_takes_random_layouts_without_spills() {
    fn of_type<T: Element>() {
        let mut modules = HashMap::new();
        random_copies::<T>(24, |from, to, _| {
            with_launch(&from.maximum(T::default()), &to, |launch| {
                let known = modules.insert(launch.key(), launch.source());
                assert!(
                    known.is_none_or(|known| known == launch.source()),
                    "two kernels have one key"
                );
            });
        });
        let _ = modules
            .values()
            .all(|source| ptxas::assembles_cleanly("a layout", source));
    }
    of_type::<u8>();
    of_type::<f16>();
    of_type::<f32>();
    of_type::<i64>();
}

#[test]
fn ptxas_takes_a_formula_at_the_limits() {
    let arrays: Vec<_> = (0..MAX_INPUTS).map(|_| zeros::<f32>(&[64])).collect();
    let chain = arrays
        .iter()
        .cycle()
        .take(MAX_OPERATIONS / 4)
        .fold(arrays[0].expr(), |sum, x| (sum * 0.5 + x).sin().abs());
    ptxas::assemble("the longest formula", &source(chain));
}
