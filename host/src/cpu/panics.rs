//! Turns a panic in a user's kernel or function into an error, with the place that it came from.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::{env, thread};

use super::strays;
use crate::Result;
use crate::plan::Panic;
use crate::plan::gather::stray_error;

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    static LOCATION: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Installs a panic hook, as only a hook is told a panic's location. It passes a panic on to the
/// earlier hook unless that panic becomes an error and no backtrace is wanted.
fn install_hook() {
    static INSTALLED: Once = Once::new();
    // A thread that is unwinding may not change the hook.
    if INSTALLED.is_completed() || thread::panicking() {
        return;
    }
    INSTALLED.call_once(|| {
        let wants_backtrace = env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0");
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            let is_caught = IS_CATCHING.get();
            if is_caught {
                let location = panic.location().map(ToString::to_string);
                let _ = LOCATION.try_with(|last| last.replace(location));
            }
            if !is_caught || wants_backtrace || cfg!(panic = "abort") {
                earlier(panic);
            }
        }));
    });
}

#[inline(always)]
pub(crate) fn catch(body: impl FnOnce()) -> Result<(), Panic> {
    install_hook();
    let before = IS_CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    IS_CATCHING.set(before);
    outcome.map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        Panic {
            location: LOCATION.try_with(RefCell::take).ok().flatten(),
            thread: None,
            message: text.unwrap_or("a value that is not text").to_owned(),
        }
    })
}

/// Unwinds to [`guard_pass`]. The loops of a pass have no way to return an error.
#[cold]
pub(crate) fn abandon_pass(panic: Panic) -> ! {
    panic::resume_unwind(Box::new(panic))
}

/// Runs a pass that a user's function may abandon, and in which a gather's index may be out of range.
#[inline(always)]
pub(crate) fn guard_pass(pass: impl FnOnce() -> Result<()>) -> Result<()> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(pass));
    let stray = strays::take();
    outcome.unwrap_or_else(|payload| match payload.downcast::<Panic>() {
        Ok(panic) => Err(panic.into_error("cpu")),
        Err(other) => panic::resume_unwind(other),
    })?;
    stray.map_or(Ok(()), |stray| Err(stray_error(stray)))
}
