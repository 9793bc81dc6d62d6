//! Modules and launches. A launch uses whatever memory its parameters point into.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};

use crate::graphs::ADD_DEPENDENCIES;
use crate::memory::Action;
use crate::require;
use crate::state::{Kind, State, Work};

const NOT_FOUND: u32 = 500;
pub const MOST_SHARED_BYTES: i32 = 227 << 10;

#[derive(Default)]
pub struct Code {
    /// The text of each module.
    sources: BTreeMap<usize, String>,
    /// The address of each module's variable.
    pub variables: BTreeMap<usize, usize>,
    /// Each function's module, and the sizes of its parameters.
    functions: BTreeMap<usize, (usize, Vec<usize>)>,
    /// The dynamic shared memory that some functions may have, in the place of 48 KiB.
    shared_limits: BTreeMap<usize, u32>,
    /// The functions named `panics`, which do.
    panicking: Vec<usize>,
}

#[repr(C)]
pub struct Launch {
    pub function: usize,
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
    pub fn launching(&self, work: &mut Work, launch: &Launch) -> Result<(), u32> {
        let ([x, y, z], threads) = (launch.blocks, launch.threads.iter().product::<u32>());
        require((1..1 << 31).contains(&x) && [y, z].iter().all(|n| (1..1 << 16).contains(n)))?;
        let limit = self.code.shared_limits.get(&launch.function);
        require(launch.shared_bytes <= *limit.unwrap_or(&(48 << 10)))?;
        require((1..=1024).contains(&threads))?;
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

    pub fn check_may_start_early(&self, function: usize) {
        let source = &self.code.sources[&self.code.functions[&function].0];
        let waits = (source.split_once(".entry"))
            .and_then(|(_, entry)| entry.split_once("griddepcontrol.wait;"));
        let waits_first =
            waits.is_some_and(|(before, _)| !before.contains("\nld.") && !before.contains('\t'));
        self.insist(
            waits_first,
            "started a kernel early that does not begin by waiting",
        );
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
    fn cuFuncSetAttribute(function: usize, attribute: u32, bytes: i32) {
        state.insist(state.code.functions.contains_key(&function), "was given an unknown function");
        require(attribute == 8 && (0..=MOST_SHARED_BYTES).contains(&bytes))?;
        state.code.shared_limits.insert(function, bytes as u32);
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
            "cuTensorMapEncodeTiled" => cuTensorMapEncodeTiled as *const (),
            "cuGraphAddDependencies" => ADD_DEPENDENCIES,
            _ => return Err(NOT_FOUND),
        };
    }
    fn cuTensorMapEncodeTiled(
        map: &mut [usize; 16], dtype: u32, rank: u32, address: usize, extents: &[u64; 5], steps: &[u64; 4], sides: &[u32; 5]
    ) {
        require(map.as_ptr().addr() % 64 == 0 && address % 16 == 0 && rank == 5 && dtype <= 1)?;
        require(extents.iter().all(|extent| (1..=1 << 32).contains(extent)))?;
        require(steps.iter().all(|&step| step % 16 == 0 && step < 1 << 40))?;
        require(sides.iter().all(|side| (1..=256).contains(side)) && sides[0] << dtype == 128)?;
        // So a launch that is given the map uses the array.
        map[0] = address;
    }
    fn cuLaunchKernelEx(config: &LaunchConfig, function: usize, parameters: *const *const u8, extra: usize) {
        let &LaunchConfig { blocks, threads, shared_bytes, stream, attribute, attribute_count } = config;
        require((attribute[0], attribute[2], attribute_count, extra) == (6, 1, 1, 0))?;
        let mut work = Work::default();
        state.launching(&mut work, &Launch { function, blocks, threads, shared_bytes, parameters })?;
        state.check_may_start_early(function);
        state.submit(stream, work);
    }
}
