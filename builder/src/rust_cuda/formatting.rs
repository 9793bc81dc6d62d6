//! Lets a kernel that runs `core::fmt` launch with any block, and with the driver's default stack.
//!
//! Formatting is recursive, so the assembler can't add up its frames. The driver then provides only
//! the kernel's own frame or its limit of 1 KiB, and one float takes 3 KiB. So the kernel's frame gets
//! a large array, and the stack pointer moves up to that array's end: calls grow down through it.

use crate::ptx::Item;
use crate::toolchain::Target;

const STACK_BYTES: usize = 8192;
/// Above the stack pointer lie the arguments that don't fit in registers.
const ARGUMENT_BYTES: usize = 512;
/// What a block of 1,024 threads may have. Left alone, formatting a float takes 255.
const REGISTERS: usize = 64;
/// The first version of PTX with `stackrestore`.
const VERSION: u32 = 73;

/// `heading` holds the module's directives.
pub(super) fn make_room(kernel: &mut Item, heading: &mut String, target: Target) {
    let start = format!(
        "\n.maxnreg {REGISTERS}\n{{\n\t.local .align 16 .b8 __stack[{STACK_BYTES}];\n\
         \t.reg .b64 %stack;\n\tmov.u64 %stack, __stack;\n\tadd.u64 %stack, %stack, {};\n\
         \tstackrestore.u64 %stack;\n",
        STACK_BYTES - ARGUMENT_BYTES
    );
    kernel.text = kernel.text.replacen("\n{\n", &start, 1);
    let directive = |version: u32| format!(".version {}.{}", version / 10, version % 10);
    let (old, new) = (target.ptx_version, target.ptx_version.max(VERSION));
    *heading = heading.replace(&directive(old), &directive(new));
}
