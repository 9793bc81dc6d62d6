//! Makes a panic leave an elementwise function, and not end its thread.
//!
//! The function is joined into kernels whose other threads count on this one: to fill a new array,
//! or to post a total that they wait for. So once the panic is recorded, each function on the stack
//! returns at once, and the template keeps the zero that it wrote first.
//!
//! A function with no `ret` only ever comes back that way. Any other that may panic gets one more
//! parameter: the address of a flag to raise.

use std::collections::BTreeMap;

use crate::link::Linked;
use crate::ptx::{self, Item};

const DECLARATIONS: &str = "\t.local .align 4 .b32 __panicked;\n\t.reg .b64 %flag;\n\
    \t.reg .b32 %raised;\n\t.reg .pred %leave;\n";
const LOWER_FLAG: &str = "\tcvta.local.u64 %flag, __panicked;\n\tst.u32 [%flag], 0;\n";
const TEST_FLAG: &str =
    "\tld.u32 %raised, [%flag];\n\tsetp.ne.b32 %leave, %raised, 0;\n\t@%leave bra $Lpanicked;\n";
const RAISE_FLAG: &str = "\tld.param.b64 %flag, [__flag];\n\tst.u32 [%flag], 1;\n";
const LEAVE: &str = "\tbra $Lpanicked;\n";

fn ends_thread(line: &str) -> bool {
    matches!(line.trim(), "trap;" | "exit;" | "trap; exit;")
}

pub(crate) fn return_from_panics(linked: &mut Linked) {
    // The functions that may panic, and whether each takes a flag.
    let mut panicking = BTreeMap::<String, bool>::new();
    let may_panic = |item: &Item, panicking: &BTreeMap<String, bool>| {
        let calls_one = |line| ptx::callee(line).is_some_and(|name| panicking.contains_key(name));
        item.text
            .lines()
            .any(|line| ends_thread(line) || calls_one(line))
    };
    while let Some(found) = (linked.functions.iter())
        .find(|item| !panicking.contains_key(&item.name) && may_panic(item, &panicking))
    {
        panicking.insert(found.name.clone(), found.text.contains("\tret;"));
    }
    for item in linked.roots.iter_mut().chain(&mut linked.functions) {
        if may_panic(item, &panicking) {
            item.text = rewritten(item, &panicking);
        }
    }
}

fn rewritten(item: &Item, panicking: &BTreeMap<String, bool>) -> String {
    let takes_flag = panicking.get(&item.name) == Some(&true);
    let (head, body) = item.text.split_once("\n{\n").unwrap_or_default();
    let mut head = head.replace("\n.noreturn", "").replace(" .noreturn", "");
    if takes_flag {
        let name = &item.name;
        head = with_first(&head, &format!("{name}("), ".param .b64 __flag");
    }

    let (mut text, mut after_call, mut passes_flag) = (String::new(), "", false);
    for line in body
        .strip_suffix("}\n")
        .unwrap_or(body)
        .split_inclusive('\n')
    {
        match ptx::callee(line).and_then(|name| panicking.get_key_value(name)) {
            Some((callee, true)) => {
                // Nothing may stand between a call and the moves of its parameters, in their scope.
                let scope = text.rfind("\t{\n").unwrap_or(text.len());
                text.insert_str(scope, LOWER_FLAG);
                text += &with_first(line, &format!("{callee}, ("), "%flag");
                (after_call, passes_flag) = (TEST_FLAG, true);
            }
            Some((_, false)) => {
                text += line;
                after_call = LEAVE;
            }
            None if ends_thread(line) => text += LEAVE,
            None => text += line,
        }
        if line == "\t}\n" {
            text += std::mem::take(&mut after_call);
        }
    }
    let declarations = if takes_flag || passes_flag {
        DECLARATIONS
    } else {
        ""
    };
    let raise = if takes_flag { RAISE_FLAG } else { "" };
    format!("{head}\n{{\n{declarations}{text}$Lpanicked:\n{raise}\tret;\n}}\n")
}

/// `text`, with `first` at the start of the list that `opening` opens.
fn with_first(text: &str, opening: &str, first: &str) -> String {
    let (before, after) = text.split_once(opening).unwrap_or((text, ""));
    let comma = if after.trim_start().starts_with(')') {
        ""
    } else {
        ", "
    };
    format!("{before}{opening}{first}{comma}{after}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::Symbols;
    use crate::ptx::{Kind, Module};

    #[test]
    fn a_panic_passes_through_a_helper_to_the_template() {
        let module = Module::parse(
            ".func fail()\n.noreturn\n{\n\texit;\n}\n\
             .func calm()\n{\n\tret;\n}\n\
             .func look(\n\t.param .b32 i\n)\n{\n\t@%p1 bra $L1;\n\tret;\n\
             $L1:\n\t{\n\tcall.uni fail, ();\n\t}\n\ttrap;\n}\n\
             .func template_f()\n{\n\t{\n\tcall.uni calm, ();\n\t}\n\
             \t{\n\tst.param.b32 [a], 1;\n\tcall.uni look, (a);\n\t}\n\tret;\n}\n",
        )
        .unwrap();
        let roots: Vec<_> = module.of_kind(Kind::Template).collect();
        let mut linked = Symbols::of(&module).link(&roots).unwrap();
        return_from_panics(&mut linked);

        let [fail, calm, look] = [0, 1, 2].map(|position| &linked.functions[position].text);
        assert_eq!(
            fail,
            ".func fail()\n{\n\tbra $Lpanicked;\n$Lpanicked:\n\tret;\n}\n"
        );
        assert_eq!(calm, ".func calm()\n{\n\tret;\n}\n");
        assert!(look.starts_with(".func look(.param .b64 __flag, \n\t.param .b32 i\n)"));
        assert!(look.ends_with(&format!("$Lpanicked:\n{RAISE_FLAG}\tret;\n}}\n")));
        let call = "\t{\n\tst.param.b32 [a], 1;\n\tcall.uni look, (%flag, a);\n\t}\n";
        let guarded = format!("\tcall.uni calm, ();\n\t}}\n{LOWER_FLAG}{call}{TEST_FLAG}");
        assert!(
            linked.roots[0].text.contains(&guarded),
            "{:?}",
            linked.roots
        );
    }
}
