//! A panic becomes a status and a message, and prints nothing.

use std::env;
use std::ffi::CStr;
use std::process::Command;

use crate::boundary::{Code, IW_OK, Status, guard, iw_last_error};

fn last_error() -> String {
    // SAFETY: it is never null, and ends in NUL.
    let message = unsafe { CStr::from_ptr(iw_last_error()) };
    message.to_str().unwrap().to_owned()
}

/// In a process of its own, as it replaces the panic hook.
#[test]
fn a_panic_stops_at_the_boundary() {
    const IN_CHILD: &str = "IRONWARP_TEST_CHILD";
    let long = "é".repeat(2000);
    if env::var_os(IN_CHILD).is_some() {
        let statuses = [
            (guard("iw_one", || panic!("a literal")), last_error()),
            (guard("iw_two", || Ok(())), last_error()),
            (guard("iw_three", || panic!("{long}")), last_error()),
        ];
        statuses
            .iter()
            .for_each(|(status, text)| println!("\n{status} {text}"));
        return;
    }
    let child = Command::new(env::current_exe().unwrap())
        .args(["a_panic_stops_at_the_boundary", "--nocapture"])
        .env(IN_CHILD, "1")
        .output()
        .unwrap();
    assert!(
        child.status.success() && child.stderr.is_empty(),
        "{child:?}"
    );
    let (printed, internal) = (
        String::from_utf8(child.stdout).unwrap(),
        Code::Internal as Status,
    );
    for line in [
        format!("{internal} iw_one: a defect in ironwarp: a literal"),
        format!("{IW_OK} iw_one: a defect in ironwarp: a literal"),
        // 32 bytes, and as many whole characters as fit in 1,023.
        format!(
            "{internal} iw_three: a defect in ironwarp: {}",
            &long[..990]
        ),
    ] {
        assert!(
            printed.lines().any(|found| found == line),
            "no {line:?} in {printed}"
        );
    }
}
