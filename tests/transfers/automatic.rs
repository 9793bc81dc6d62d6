//! The automatic choice between the CPU and a GPU. Which side is faster is for the benchmarks.

use std::sync::Mutex;

use ironwarp::ErrorKind;
use ironwarp::offload::{Basis, Decision, Reason};
use ironwarp::prelude::*;
use rayon::prelude::*;

use test_support::{Outcome, Random, assert_bits, assert_fails, gpus};

fn heavy(x: Expr<'_, f32>) -> Expr<'_, f32> {
    (0..6).fold(x, |x, _| (x.sin() + 2.0).ln())
}

#[test]
fn a_result_is_on_the_device_of_its_first_input() -> Outcome {
    let (cpu, auto) = (Device::cpu(), Device::auto());
    for (first, second) in [(&cpu, &auto), (&auto, &cpu)] {
        let (x, y) = (Array::full(first, [3], 2)?, Array::full(second, [3], 1)?);
        let devices = [x.lt(&y), x.le(&y), x.gt(&y), x.ge(&y), x.eq(&y)]
            .map(|compared| compared.eval().unwrap().device().to_string());
        assert_eq!(devices, [(); 5].map(|()| first.to_string()));
        assert_eq!(x.filter(y.gt(0))?.device().to_string(), first.to_string());
    }
    assert_ne!(cpu.to_string(), auto.to_string());
    Ok(())
}

#[test]
fn a_decision_gives_its_reason_as_data_and_as_text() -> Outcome {
    let (auto, cpu) = (Device::auto(), Device::cpu());
    let x = Array::<f32>::zeros(&auto, [1 << 22])?;
    let (few, none) = (x.slice(..100)?, x.slice(..0)?);
    let light = if cfg!(feature = "cuda") {
        [Reason::CopyBound, Reason::NoGpu]
    } else {
        [Reason::NoGpu; 2]
    };
    for (decision, reasons) in [
        (
            Decision::for_assign(&few, heavy(few.expr()))?,
            [Reason::Small; 2],
        ),
        (Decision::for_assign(&none, none + 1.0)?, [Reason::Small; 2]),
        (
            Decision::for_assign(&x.on(&cpu)?, heavy(x.expr()))?,
            [Reason::Forced; 2],
        ),
        (Decision::for_assign(&x, &x * 2.0)?, light),
        (Decision::for_sum(&x)?, light),
    ] {
        assert!(
            !decision.uses_gpu && reasons.contains(&decision.reason),
            "{decision:?}"
        );
        assert_eq!(
            (decision.cpu.basis, decision.gpu),
            (Basis::AssumedRates, None)
        );
        assert!(
            decision.to_string().starts_with("on the CPU, as "),
            "{decision}"
        );
    }
    assert_fails(
        Decision::for_assign(&few, &x),
        ErrorKind::Shape,
        &["for_assign", "[100]"],
    );
    for gpu in gpus() {
        let forced = Decision::for_sum(x.on(&gpu.for_host_data())?)?;
        assert_eq!((forced.uses_gpu, forced.reason), (true, Reason::Forced));
        assert!(forced.to_string().contains("; GPU "), "{forced}");
        let there = few.to_device(&gpu)?;
        assert_fails(
            Decision::for_sum(&there),
            ErrorKind::InvalidArgument,
            &["cuda:"],
        );
    }
    Ok(())
}

#[test]
fn both_sides_are_tried_and_logged_with_equal_bits_at_full_speed() -> Outcome {
    static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());
    struct Collector;
    impl log::Log for Collector {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, record: &log::Record<'_>) {
            if record.target() == "ironwarp::offload" {
                LINES.lock().unwrap().push(record.args().to_string());
            }
        }
        fn flush(&self) {}
    }
    log::set_logger(&Collector).unwrap();
    log::set_max_level(log::LevelFilter::Debug);
    let logged = |side: &str| {
        LINES
            .lock()
            .unwrap()
            .iter()
            .any(|line| line.starts_with(&format!("200003 elements go {side}")))
    };

    let (auto, values) = (
        Device::auto(),
        Random::new(5).between::<f32>(0.0, 1.0, 200_003),
    );
    let expected = heavy(ArrayView::from(&values[..]).expr())
        .eval()?
        .to_vec()?;
    let (mut x, has_gpu) = (Array::pinned(&auto, [values.len()])?, !gpus().is_empty());
    x.copy_from_slice(&values)?;
    // From rayon's threads, which may each be the one that measures.
    for _ in 0..if has_gpu { 2000 } else { 1 } {
        (0..4).into_par_iter().try_for_each(|_| -> Outcome {
            assert_bits(&heavy(x.expr()).eval()?.to_vec()?, &expected, "automatic");
            Ok(())
        })?;
        if logged("through the GPU") {
            break;
        }
    }
    assert_eq!(logged("on the CPU"), cfg!(feature = "cuda"));
    assert_eq!(logged("through the GPU"), has_gpu);
    Ok(())
}
