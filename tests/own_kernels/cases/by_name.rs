//! What is checked of PTX from elsewhere.

use ironwarp::ErrorKind::{InvalidArgument, Unavailable};
use ironwarp::kernel::RawArgument;
use ironwarp::prelude::*;
use ironwarp::{Grid, Module};

use super::refused;
use crate::kernels::{arguments::visit, functions::gelu};
use crate::on_each_device;

const STORE: &str = "// @kernel visit fingerprint=0
.version 7.0
.target sm_70
.address_size 64
.visible .entry store(.param .u64 place, .param .u32 value)
{
    .reg .b64 %place;
    .reg .b32 %value;
    ld.param.u64 %place, [place];
    ld.param.u32 %value, [value];
    st.u32 [%place], %value;
    ret;
}";

#[test]
fn the_name_the_count_and_the_sizes_are_checked() {
    on_each_device(|device| {
        let (module, mut out) = (Module::from_ptx(STORE)?, Array::<u32>::zeros(device, [2])?);
        let mut launch = |name: &str, value: Option<RawArgument<'_>>| {
            let mut second = out.slice_mut(1..)?;
            let arguments: Vec<_> = [RawArgument::pointer_mut(&mut second)]
                .into_iter()
                .chain(value)
                .collect();
            // SAFETY: one thread writes one `u32`.
            unsafe { module.launch_by_name(name, device, Grid::new(1, 1), &arguments) }
        };
        refused(
            launch("stork", None),
            InvalidArgument,
            &["no kernel named \"stork\"", "[\"store\"]"],
        );
        refused(
            launch("store", None),
            InvalidArgument,
            &["takes 2 arguments, not 1"],
        );
        let too_wide = launch("store", Some(RawArgument::value(&7u64)));
        refused(
            too_wide,
            InvalidArgument,
            &["argument 1", "has 4 bytes, not 8"],
        );

        let launched = launch("store", Some(RawArgument::value(&7u32)));
        if device.is_gpu() {
            launched?;
            assert_eq!(out.to_vec()?, [0, 7]);
        } else {
            refused(launched, Unavailable, &["needs a GPU"]);
        }
        Ok(())
    });
}

#[test]
fn other_texts_are_refused() {
    for (text, reason) in [
        ("", "does not start with `.version`"),
        ("\x7fELF .version", "does not start with `.version`"),
        (".version 7.0\0", "NUL"),
        (
            ".version 7.0 .entry k(.param .texref t) {}",
            "`.param .texref t`",
        ),
    ] {
        refused(Module::from_ptx(text), InvalidArgument, &[reason]);
    }
}

#[test]
fn safe_calls_never_trust_a_text() {
    static FROM_TEXT: std::sync::LazyLock<Module> =
        std::sync::LazyLock::new(|| Module::from_ptx(STORE).unwrap());
    on_each_device(|device| {
        let mut counts = Array::<u32>::zeros(device, [1, 1])?;
        let launched = FROM_TEXT.launch::<visit>(device, Grid::new(1, 1), (&mut counts,));
        refused(launched, InvalidArgument, &["takes no handles"]);
        refused(
            FROM_TEXT.apply::<gelu>(1.0).eval(),
            InvalidArgument,
            &["takes no handles"],
        );
        Ok(())
    });
}
