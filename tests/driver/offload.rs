//! When `Device::auto` starts the driver, and what it does when that fails.

use ironwarp::offload::{Decision, Reason};
use ironwarp::prelude::*;

use crate::child::{self, Driver};

fn heavy(x: Expr<'_, f32>) -> Expr<'_, f32> {
    (0..10).fold(x, |x, _| x.sin())
}

#[test]
fn small_and_light_work_never_opens_the_driver() {
    child::run(Driver::Mock(""), None, || {
        let mut x = Array::full(&Device::auto(), [1 << 23], 1.0f32).unwrap();
        for _ in 0..20 {
            blas::scal(2.0, &mut x).unwrap();
        }
        for _ in 0..2000 {
            x.slice_mut(..256).unwrap().update(heavy).unwrap();
        }
        assert_eq!(x.slice(256..).unwrap().min().unwrap(), Some(1_048_576.0));
        assert!(!child::driver_is_loaded());
    });
}

#[test]
fn large_work_stays_on_the_cpu_if_the_gpu_is_missing_or_fails() {
    for driver in [
        Driver::Missing,
        Driver::Mock("cuInit=100"),
        Driver::Mock("cuMemHostAlloc=2"),
    ] {
        child::run(driver, None, || {
            let auto = Device::auto();
            // Hours of work, so that the GPU is worth measuring. It is decided on, and never run.
            let endless = heavy(Expr::uniform(&auto, [1 << 44], 1));
            let decision = Decision::for_sum(endless).unwrap();
            assert_eq!((decision.uses_gpu, decision.reason), (false, Reason::NoGpu));
            let x = Array::<f32>::zeros(&auto, [1 << 18]).unwrap();
            assert_eq!(heavy(x.expr()).cos().sum().unwrap(), 262_144.0);
        });
    }
}

#[test]
fn a_product_takes_gathers_and_rolls_wherever_it_runs() {
    child::run(Driver::Missing, None, || {
        let auto = Device::auto();
        let a = Array::from_slice(&auto, &[1, 2, 3, 4]).unwrap();
        let a = a.reshape([2, 2]).unwrap();
        let mut y = Array::full(&auto, [2, 2], 1000).unwrap();
        y.update(|y| y + a.matmul(a) + 100 * a.gather(0, 1) - a.roll(1, 1))
            .unwrap();
        assert_eq!(y.to_vec().unwrap(), [1305, 1409, 1311, 1419]);
    });
}
