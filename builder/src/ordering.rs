//! Mends the atomics of `core`, whose ordering LLVM leaves out of swaps, additions and the like.
//!
//! The PTX no longer says which ordering was asked for, so each gets the strongest. The atomics of
//! `ironwarp_kernels` state their own, and keep their speed.

use crate::ptx::Module;

const ORDERINGS: [&str; 4] = [".relaxed", ".acquire", ".release", ".acq_rel"];

pub(crate) fn strengthen(module: &mut Module) {
    let mend = |line: &str| match line.strip_prefix("\tatom") {
        Some(rest) if !ORDERINGS.iter().any(|ordering| rest.contains(ordering)) => {
            format!("\tfence.sc.gpu;\n\tatom.acq_rel{rest}")
        }
        _ => line.to_owned(),
    };
    for item in module
        .items
        .iter_mut()
        .filter(|item| item.text.contains("\tatom"))
    {
        item.text = item.text.split_inclusive('\n').map(mend).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_atomic_with_no_ordering_changes() {
        let ptx = ".entry k()\n{\n\tatom.exch.b32 %r1, [a], 1;\n\tatom.relaxed.gpu.add.u32 %r1, [a], 1;\n}\n";
        let mut module = Module::parse(ptx).unwrap();
        strengthen(&mut module);
        let expected = ptx.replace("\tatom.exch", "\tfence.sc.gpu;\n\tatom.acq_rel.exch");
        assert_eq!(module.items[0].text, expected);
    }
}
