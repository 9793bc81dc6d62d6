//! Graphs. Their nodes run in the order of adding, so the edges have to say the same.

use std::mem;

use crate::kernels::Launch;
use crate::state::{Kind, State, Work};
use crate::{INVALID_VALUE, require};

#[derive(Clone, Default)]
pub struct Graph {
    work: Work,
    nodes: Vec<Node>,
}

#[derive(Clone)]
struct Node {
    handle: usize,
    /// A memset has none.
    function: Option<usize>,
    after: Vec<usize>,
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

/// For `cuGetProcAddress`.
pub const ADD_DEPENDENCIES: *const () = cuGraphAddDependencies_v2 as *const ();

impl State {
    fn graph(&mut self, handle: usize) -> &mut Graph {
        self.check_here(handle, Kind::Graph);
        self.graphs.entry(handle).or_default()
    }

    fn add_node(
        &mut self,
        graph: usize,
        function: Option<usize>,
        (after, count): (*const usize, usize),
        add: impl FnOnce(&Self, &mut Work) -> Result<(), u32>,
    ) -> Result<usize, u32> {
        let mut work = mem::take(&mut self.graph(graph).work);
        let added = add(self, &mut work);
        self.graph(graph).work = work;
        added?;
        let handle = self.next_number();
        // SAFETY: the driver's API has `after` point to `count` handles, and `index` is below that.
        let after = (0..count)
            .map(|index| unsafe { *after.add(index) })
            .collect();
        self.graph(graph).nodes.push(Node {
            handle,
            function,
            after,
        });
        Ok(handle)
    }
}

driver! { state;
    fn cuGraphCreate(graph: &mut usize, _flags: u32) { *graph = state.create(Kind::Graph) }
    fn cuGraphDestroy(graph: usize) { state.destroy(graph, Kind::Graph) }
    fn cuGraphAddKernelNode(node: &mut usize, graph: usize, after: *const usize, count: usize, launch: &Launch) {
        let function = Some(launch.function);
        *node = state.add_node(graph, function, (after, count), |state, work| state.launching(work, launch))?;
    }
    fn cuGraphAddMemsetNode(
        node: &mut usize, graph: usize, after: *const usize, count: usize, set: &Memset, context: usize
    ) {
        require((set.element_size, set.height, context) == (1, 1, state.context()))?;
        *node = state.add_node(graph, None, (after, count), |state, work| {
            state.setting_bytes(work, set.address, set.value as u8, set.width);
            Ok(())
        })?;
    }
    fn cuGraphAddDependencies_v2(graph: usize, from: &usize, to: &usize, edge: &[u8; 8], count: usize) {
        require(*edge == [1, 0, 1, 0, 0, 0, 0, 0] && count == 1)?;
        let nodes = &mut state.graph(graph).nodes;
        let find = |handle| nodes.iter().position(|node| node.handle == handle && node.function.is_some());
        let (Some(_), Some(target)) = (find(*from), find(*to)) else { return Err(INVALID_VALUE) };
        let target = &mut nodes[target];
        target.after.push(*from);
        let function = target.function.unwrap();
        state.check_may_start_early(function);
    }
    fn cuGraphInstantiate_v2(executable: &mut usize, graph: usize, _node: usize, _log: usize, _len: usize) {
        let graph = state.graph(graph).clone();
        let is_chain = graph.nodes.windows(2).all(|pair| pair[1].after == [pair[0].handle]);
        state.insist(is_chain, "has a node whose edges are not just one from the node before");
        *executable = state.create(Kind::Executable);
        state.graphs.insert(*executable, graph);
    }
    fn cuGraphLaunch(executable: usize, stream: usize) {
        state.check_here(executable, Kind::Executable);
        state.submit(stream, state.graphs[&executable].work.clone());
    }
    fn cuGraphExecDestroy(executable: usize) { state.destroy(executable, Kind::Executable) }
}
