//! Failures while the host collects a kernel's panic.

use ironwarp::{Device, ErrorKind, Grid, Module};

use super::scenarios::PTX;
use super::sweep::CODES;
use crate::child::{self, Driver};
use crate::control::{self, Reach};

#[test]
fn neither_that_panic_nor_the_next_is_lost() {
    child::run(Driver::Mock(""), None, || {
        let (gpu, module) = (Device::cuda(0).unwrap(), Module::from_ptx(PTX).unwrap());
        // SAFETY: the kernel touches only the mailbox.
        let launch = || unsafe { module.launch_by_name("panics", &gpu, Grid::new(1, 1), &[]) };
        let wait = || gpu.synchronize().err().map(|error| error.kind());
        launch().unwrap();
        let calls = control::trace(|| assert_eq!(wait(), Some(ErrorKind::Panic)));
        assert!(calls.contains(&"cuMemcpyHtoDAsync_v2"));
        // A failed pop would leave the context current, and so change the calls of later rounds.
        let calls = (calls.iter().enumerate()).filter(|(_, call)| !call.starts_with("cuCtxPop"));
        for (number, call) in calls {
            for code in CODES {
                launch().unwrap();
                control::arm(number, code, Reach::None);
                let first = wait();
                control::disarm();
                let told: Vec<_> = [first, wait(), wait()].into_iter().flatten().collect();
                let panics = told.iter().filter(|&&kind| kind == ErrorKind::Panic);
                assert_eq!((panics.count(), told.len()), (1, 2), "{call}: {told:?}");
            }
        }
    });
}
