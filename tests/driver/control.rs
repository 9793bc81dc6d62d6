//! The mock's own functions, for a child that has opened it.

use std::ffi::CStr;
use std::sync::LazyLock;
use std::{slice, str};

use libloading::Library;

/// Which later calls fail with the chosen one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub enum Reach {
    None,
    SameFunction,
    All,
}

/// What [`live`] counts.
pub const KINDS: [&str; 10] = [
    "pools",
    "streams",
    "events",
    "device allocations",
    "host allocations",
    "registrations",
    "modules",
    "graphs",
    "executables",
    "contexts",
];

/// `F` is the function's type in the mock.
fn function<F: Copy>(name: &CStr) -> F {
    // SAFETY: the mock has no initialisers.
    static MOCK: LazyLock<Library> =
        LazyLock::new(|| unsafe { Library::new("libcuda.so.1") }.unwrap());
    // SAFETY: each use in this file gives the signature that `mock/control.rs` has for `name`.
    *unsafe { MOCK.get(name) }.unwrap()
}

/// Starts a new trace, in which call number `chosen` fails.
pub fn arm(chosen: usize, code: u32, reach: Reach) {
    function::<extern "C" fn(usize, u32, Reach)>(c"ironwarp_mock_arm")(chosen, code, reach);
}

pub fn disarm() {
    function::<extern "C" fn()>(c"ironwarp_mock_disarm")();
}

/// The name of a call of the last trace.
pub fn traced(number: usize) -> Option<&'static str> {
    let (ask, mut len) = (function(c"ironwarp_mock_traced"), 0);
    let ask: extern "C" fn(usize, &mut usize) -> *const u8 = ask;
    let start = ask(number, &mut len);
    // SAFETY: it is a static string of that length.
    (!start.is_null())
        .then(|| str::from_utf8(unsafe { slice::from_raw_parts(start, len) }).unwrap())
}

/// The driver calls of `body`.
pub fn trace(body: impl FnOnce()) -> Vec<&'static str> {
    arm(usize::MAX, 0, Reach::None);
    body();
    disarm();
    (0..).map_while(traced).collect()
}

/// How many of each of [`KINDS`] exist.
pub fn live() -> [i32; 10] {
    let mut counts = [0; 10];
    function::<extern "C" fn(&mut [i32; 10])>(c"ironwarp_mock_live")(&mut counts);
    counts
}

/// How much queued work touches the program's own memory.
pub fn borrowing() -> usize {
    function::<extern "C" fn() -> usize>(c"ironwarp_mock_borrowing")()
}

/// How much work is queued.
pub fn queued() -> usize {
    function::<extern "C" fn() -> usize>(c"ironwarp_mock_queued")()
}

/// Runs the test's own driver calls, which are neither traced nor failed.
pub fn unseen(calls: impl FnOnce()) {
    let look_away = function::<extern "C" fn(bool)>(c"ironwarp_mock_look_away");
    look_away(true);
    calls();
    look_away(false);
}

/// Runs all queued work to its end.
pub fn run_all() {
    function::<extern "C" fn()>(c"ironwarp_mock_run_all")();
}
