//! Gives kernels the launch bounds that their attributes state. rustc has no way to write them.

use crate::ptx::{Kind, Module};

/// The attribute's comment, before the most threads and the least blocks. 0 stands for no bound.
const MARK: &str = "\t// @bounds ";

pub(crate) fn declare(module: &mut Module) {
    for kernel in (module.items.iter_mut()).filter(|item| item.kind == Kind::Kernel) {
        let marked = kernel.text.lines().find_map(|line| line.strip_prefix(MARK));
        let values = marked.unwrap_or_default().split_whitespace();
        let directives: String = ([".maxntid", ".minnctapersm"].into_iter().zip(values))
            .filter(|&(_, value)| value != "0")
            .map(|(name, value)| format!("\n{name} {value}"))
            .collect();
        kernel.text = (kernel.text).replacen("\n{\n", &format!("{directives}\n{{\n"), 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_stated_bounds_are_declared() {
        for (mark, directives) in [
            ("\t// @bounds 256 2\n", ".maxntid 256\n.minnctapersm 2\n"),
            ("\t// @bounds 96 0\n", ".maxntid 96\n"),
            ("\t// @bounds 0 0\n", ""),
            ("", ""),
        ] {
            let kernel = |directives| format!(".entry k()\n{directives}{{\n{mark}\tret;\n}}\n");
            let mut module = Module::parse(&kernel("")).unwrap();
            declare(&mut module);
            assert_eq!(module.items[0].text, kernel(directives));
        }
    }
}
