//! Modules, launches and graphs. A launch uses whatever memory its parameters point into.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};

use crate::memory::Action;
use crate::require;
use crate::state::{Kind, State, Work};

const NOT_FOUND: u32 = 500;

#[derive(Default)]
pub struct Code {
    /// The text of each module.
    sources: BTreeMap<usize, String>,
    /// The address of each module's variable.
    pub variables: BTreeMap<usize, usize>,
    /// Each function's module, and the sizes of its parameters.
    functions: BTreeMap<usize, (usize, Vec<usize>)>,
    /// The functions named `panics`, which do.
    panicking: Vec<usize>,
    /// What each graph and executable does.
    graphs: BTreeMap<usize, Work>,
}

#[repr(C)]
struct Launch {
    function: usize,
    blocks: [u32; 3],
    threads: [u32; 3],
    shared_bytes: u32,
    parameters: *const *const u8,
}

#[repr(C)]
struct LaunchConfig {
    blocks: [u32; 3],
    threads: [u32; 3],
    shared_bytes: u32,
    stream: usize,
    /// The first attribute's name, its padding, and the start of its value.
    attribute: &'static [u32; 3],
    attribute_count: u32,
}

#[repr(C)]
struct Memset {
    address: usize,
    pitch: usize,
    value: u32,
    element_size: u32,
    width: usize,
    height: usize,
}

fn text<'a>(start: *const c_char) -> &'a str {
    // SAFETY: the driver's strings end in NUL.
    unsafe { CStr::from_ptr(start) }.to_str().unwrap()
}

/// The size of a declaration such as `.param .u32 a` or `.param .align 8 .b8 b[24]`.
fn size_of_declared(declaration: &str) -> Option<usize> {
    let bits = |word: &str| word.strip_prefix('.')?.get(1..)?.parse::<usize>().ok();
    let bytes = declaration.split_whitespace().find_map(bits)? / 8;
    let count = declaration.split(['[', ']']).nth(1);
    Some(bytes * count.map_or(1, |count| count.parse().unwrap()))
}

impl State {
    fn launching(&self, work: &mut Work, launch: &Launch) -> Result<(), u32> {
        let ([x, y, z], threads) = (launch.blocks, launch.threads.iter().product::<u32>());
        require((1..1 << 31).contains(&x) && [y, z].iter().all(|n| (1..1 << 16).contains(n)))?;
        require((1..=1024).contains(&threads) && launch.shared_bytes <= 48 << 10)?;
        let function = self.code.functions.get(&launch.function);
        self.insist(function.is_some(), "was given an unknown function");
        let (module, sizes) = function.unwrap();
        self.check_here(*module, Kind::Module);
        work.uses.push(*module);
        if self.code.panicking.contains(&launch.function) {
            work.actions
                .push(Action::Panic(self.code.variables[module]));
        }
        for (index, size) in sizes.iter().enumerate() {
            for word in 0..size / 8 {
                // SAFETY: each parameter is as long as the kernel declares.
                let word = unsafe {
                    let words = (*launch.parameters.add(index)).cast::<usize>();
                    words.add(word).read_unaligned()
                };
                if let Some((_, block)) = self.block_at(word) {
                    work.uses.push(block.handle);
                    work.borrows |= block.kind == Kind::Registration;
                }
            }
        }
        Ok(())
    }

    fn add_node(
        &mut self,
        graph: usize,
        add: impl FnOnce(&Self, &mut Work) -> Result<(), u32>,
    ) -> Result<usize, u32> {
        self.check_here(graph, Kind::Graph);
        let mut work = self.code.graphs.remove(&graph).unwrap_or_default();
        let added = add(self, &mut work);
        self.code.graphs.insert(graph, work);
        added.map(|()| self.next_number())
    }
}

driver! { state;
    fn cuModuleLoadDataEx(module: &mut usize, ptx: *const c_char, _count: u32, _names: usize, _values: usize) {
        *module = state.create(Kind::Module);
        state.code.sources.insert(*module, text(ptx).into());
    }
    fn cuModuleUnload(module: usize) {
        state.destroy(module, Kind::Module);
        state.code.sources.remove(&module);
        if let Some(address) = state.code.variables.remove(&module) {
            state.free_now(address, Kind::DeviceMemory);
        }
    }
    fn cuModuleGetFunction(function: &mut usize, module: usize, name: *const c_char) {
        state.check_here(module, Kind::Module);
        let start = format!(".entry {}(", text(name));
        let (_, rest) = state.code.sources[&module].split_once(&start).ok_or(NOT_FOUND)?;
        let declarations = rest.split(')').next().unwrap().split(',');
        let sizes: Vec<_> = declarations.filter_map(size_of_declared).collect();
        require(sizes.iter().sum::<usize>() <= 4096)?;
        *function = state.next_number();
        state.code.functions.insert(*function, (module, sizes));
        state.code.panicking.extend((text(name) == "panics").then_some(*function));
    }
    fn cuModuleGetGlobal_v2(address: &mut usize, len: &mut usize, module: usize, name: *const c_char) {
        state.check_here(module, Kind::Module);
        let declares = |line: &&str| line.contains(".global .align") && line.contains(text(name));
        let line = state.code.sources[&module].lines().find(declares);
        *len = line.and_then(size_of_declared).ok_or(NOT_FOUND)?;
        *address = state.allocate(Kind::DeviceMemory, *len)?;
        let earlier = state.code.variables.insert(module, *address);
        state.insist(earlier.is_none(), "asks for a second variable, which the mock lacks");
    }

    fn cuLaunchKernel(
        function: usize, a: u32, b: u32, c: u32, d: u32, e: u32, f: u32, shared_bytes: u32,
        stream: usize, parameters: *const *const u8, extra: usize
    ) {
        let (blocks, threads) = ([a, b, c], [d, e, f]);
        // Function 1 only checks that its arguments arrive, in registers and on the stack.
        if function == 1 {
            let rest = (shared_bytes, stream, parameters as usize, extra);
            return require((blocks, threads, rest) == ([2, 3, 4], [5, 6, 7], (8, 9, 10, 11)));
        }
        let mut work = Work::default();
        state.launching(&mut work, &Launch { function, blocks, threads, shared_bytes, parameters })?;
        state.submit(stream, work);
    }

    fn cuGetProcAddress(name: *const c_char, function: &mut *const (), version: i32, _flags: u64) {
        require(version == 12030 && version <= crate::setting("version").unwrap_or(13000))?;
        *function = match text(name) {
            "cuLaunchKernelEx" => cuLaunchKernelEx as *const (),
            "cuGraphAddDependencies" => cuGraphAddDependencies_v2 as *const (),
            _ => return Err(NOT_FOUND),
        };
    }
    fn cuLaunchKernelEx(config: &LaunchConfig, function: usize, parameters: *const *const u8, extra: usize) {
        let &LaunchConfig { blocks, threads, shared_bytes, stream, attribute, attribute_count } = config;
        require((attribute[0], attribute[2], attribute_count, extra) == (6, 1, 1, 0))?;
        let mut work = Work::default();
        state.launching(&mut work, &Launch { function, blocks, threads, shared_bytes, parameters })?;
        let source = &state.code.sources[&state.code.functions[&function].0];
        let waits = source.split_once(".entry").and_then(|(_, entry)| entry.split_once("griddepcontrol.wait;"));
        let waits_first = waits.is_some_and(|(before, _)| !before.contains("\nld.") && !before.contains('\t'));
        state.insist(waits_first, "started a kernel early that does not begin by waiting");
        state.submit(stream, work);
    }

    fn cuGraphCreate(graph: &mut usize, _flags: u32) { *graph = state.create(Kind::Graph) }
    fn cuGraphDestroy(graph: usize) { state.destroy(graph, Kind::Graph) }
    fn cuGraphAddKernelNode(node: &mut usize, graph: usize, _after: usize, _count: usize, launch: &Launch) {
        *node = state.add_node(graph, |state, work| state.launching(work, launch))?;
    }
    fn cuGraphAddDependencies_v2(graph: usize, from: &usize, to: &usize, edge: &[u8; 8], count: usize) {
        state.check_here(graph, Kind::Graph);
        require(from < to && *edge == [1, 0, 1, 0, 0, 0, 0, 0] && count == 1)?;
    }
    fn cuGraphAddMemsetNode(
        node: &mut usize, graph: usize, _after: usize, _count: usize, set: &Memset, context: usize
    ) {
        require((set.element_size, set.height, context) == (1, 1, state.context()))?;
        *node = state.add_node(graph, |state, work| {
            state.setting_bytes(work, set.address, set.value as u8, set.width);
            Ok(())
        })?;
    }
    fn cuGraphInstantiate_v2(executable: &mut usize, graph: usize, _node: usize, _log: usize, _len: usize) {
        state.check_here(graph, Kind::Graph);
        let work = state.code.graphs.get(&graph).cloned().unwrap_or_default();
        *executable = state.create(Kind::Executable);
        state.code.graphs.insert(*executable, work);
    }
    fn cuGraphLaunch(executable: usize, stream: usize) {
        state.check_here(executable, Kind::Executable);
        state.submit(stream, state.code.graphs[&executable].clone());
    }
    fn cuGraphExecDestroy(executable: usize) { state.destroy(executable, Kind::Executable) }
}
