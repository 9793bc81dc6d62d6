//! Launches that are recorded instead of run, and the CUDA graph that is built from them.
//!
//! The driver's stream capture is not used. With it, an allocation, a compilation or a wait on
//! another thread could spoil a capture, and a failure would leave the stream unusable.

use std::cell::RefCell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cust::sys::{
    CUDA_KERNEL_NODE_PARAMS, CUDA_MEMSET_NODE_PARAMS, CUgraph, CUgraphExec, CUgraphNode,
};

use super::buffer::Buffer;
use super::gpu::Gpu;
use super::kernel::Kernel;
use super::status::{Status, call};
use super::stream::Entered;
use crate::Result;
use crate::plan::Blocks;
use crate::plan::Usage;

pub(super) enum Node {
    Launch(Arc<Kernel>, Blocks, Vec<Vec<u8>>),
    Zero { address: u64, bytes: usize },
}

#[derive(Default)]
struct Recorded {
    nodes: Vec<Node>,
    /// Scratch memory that the nodes use.
    buffers: Vec<Buffer>,
}

/// How many threads are recording. While it is 0, no launch has to read its thread-local state.
static RECORDERS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static RECORDED: RefCell<Option<Recorded>> = const { RefCell::new(None) };
}

impl Entered<'_> {
    /// Whether this thread's launches are being recorded.
    #[inline]
    pub(crate) fn is_recording(&self) -> bool {
        RECORDERS.load(Ordering::Relaxed) > 0
            && RECORDED.try_with(|recorded| recorded.borrow().is_some()) == Ok(true)
    }

    #[cold]
    pub(super) fn record_node(&self, node: Node) {
        RECORDED.with_borrow_mut(|recorded| recorded.as_mut().map(|all| all.nodes.push(node)));
    }
}

impl Buffer {
    /// Drops scratch memory, or while recording, hands it to the graph.
    pub(crate) fn release_after_use(self) {
        if RECORDERS.load(Ordering::Relaxed) > 0 {
            let keep = |all: &mut Recorded| all.buffers.push(self);
            let _ = RECORDED.try_with(|recorded| recorded.borrow_mut().as_mut().map(keep));
        }
    }
}

/// Records this thread's launches until it is dropped. A thread has one at a time.
pub(crate) struct Recorder(PhantomData<*const ()>);

impl Recorder {
    pub(crate) fn start() -> Self {
        RECORDERS.fetch_add(1, Ordering::Relaxed);
        RECORDED.set(Some(Recorded::default()));
        Self(PhantomData)
    }

    /// A graph of the launches, which are all of `on`'s GPU, to be run on `on`'s stream.
    pub(crate) fn finish(self, on: &Entered<'_>) -> Result<Graph> {
        let Recorded { nodes, buffers } = RECORDED.take().unwrap_or_default();
        let gpu = on.stream().gpu();
        let mut graph = Graph {
            gpu,
            executable: ptr::null_mut(),
            kernels: Vec::new(),
            may_panic: false,
            buffers,
        };
        if nodes.is_empty() {
            return Ok(graph);
        }
        let mut draft = ptr::null_mut();
        // SAFETY: `draft` is a place for the graph, which is destroyed once it has been used.
        unsafe {
            call!(cuGraphCreate(&raw mut draft, 0))?;
            let built = graph.build(on, draft, nodes);
            built.and(call!(cuGraphDestroy(draft)))?;
        }
        graph.may_panic = graph.kernels.iter().any(|kernel| kernel.may_panic());
        Ok(graph)
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        drop(RECORDED.take());
        RECORDERS.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Launches that run one after another, and that one driver call starts.
pub(crate) struct Graph {
    gpu: &'static Gpu,
    /// Null if there are no launches.
    executable: CUgraphExec,
    kernels: Vec<Arc<Kernel>>,
    may_panic: bool,
    buffers: Vec<Buffer>,
}

// SAFETY: any thread may use a graph, one at a time, and every use takes `&mut`.
unsafe impl Send for Graph {}
// SAFETY: a shared reference has no method that uses the handle.
unsafe impl Sync for Graph {}

impl Graph {
    /// # Safety
    ///
    /// `draft` is an empty graph.
    unsafe fn build(&mut self, on: &Entered<'_>, draft: CUgraph, nodes: Vec<Node>) -> Status {
        let (mut last, mut last_launch) = (None, None);
        for node in nodes {
            let early = match &node {
                Node::Launch(kernel, ..) => kernel.early_launch.zip(last_launch),
                Node::Zero { .. } => None,
            };
            let after = last.filter(|_| early.is_none());
            // SAFETY: the earlier nodes are in `draft`, and a kernel that starts early waits first.
            unsafe {
                let added = add(self.gpu, draft, after.as_slice(), &node)?;
                if let Some((early, before)) = early {
                    early.chain(draft, before, added)?;
                }
                last = Some(added);
            }
            last_launch = last.filter(|_| matches!(node, Node::Launch(..)));
            if let Node::Launch(kernel, ..) = node {
                kernel.remember(on.stream());
                self.kernels.push(kernel);
            }
        }
        self.executable = self.gpu.pool.making_room(&on.current, || {
            let mut executable = ptr::null_mut();
            // SAFETY: `executable` is a place for the result, and the rest is optional.
            unsafe {
                call!(cuGraphInstantiate_v2(
                    &raw mut executable,
                    draft,
                    ptr::null_mut(),
                    ptr::null_mut(),
                    0
                ))
            }?;
            Ok(executable)
        })?;
        Ok(())
    }

    /// # Safety
    ///
    /// `on` is the stream that the graph was made for. The arrays that the launches touch are
    /// still allocated, and have been ordered on it for writing.
    pub(crate) unsafe fn launch(&mut self, on: &Entered<'_>) -> Result<()> {
        for buffer in &self.buffers {
            buffer.order(on, Usage::Write)?;
        }
        if !self.executable.is_null() {
            // SAFETY: the executable is live, and all memory that its launches touch is ordered on
            // this stream.
            let launch = || unsafe { call!(cuGraphLaunch(self.executable, on.stream().handle)) };
            on.start_code(self.may_panic, launch)?;
        }
        Ok(())
    }
}

/// # Safety
///
/// `after` are nodes of `draft`.
unsafe fn add(
    gpu: &Gpu,
    draft: CUgraph,
    after: &[CUgraphNode],
    node: &Node,
) -> Status<CUgraphNode> {
    let mut added = ptr::null_mut();
    let (place, count) = (&raw mut added, after.len());
    let after = after.first().map_or(ptr::null(), |_| after.as_ptr());
    match *node {
        Node::Launch(ref kernel, grid, ref parameters) => {
            let start = |bytes: &Vec<u8>| bytes.as_ptr().cast_mut().cast::<c_void>();
            let mut parameters: Vec<_> = parameters.iter().map(start).collect();
            let launch = CUDA_KERNEL_NODE_PARAMS {
                func: kernel.function(),
                gridDimX: grid.blocks[0],
                gridDimY: grid.blocks[1],
                gridDimZ: grid.blocks[2],
                blockDimX: grid.threads[0],
                blockDimY: grid.threads[1],
                blockDimZ: grid.threads[2],
                sharedMemBytes: grid.shared_bytes,
                kernelParams: parameters.as_mut_ptr(),
                extra: ptr::null_mut(),
            };
            // SAFETY: `after` are nodes of `draft`, and the driver copies the parameters before it
            // returns.
            unsafe { call!(cuGraphAddKernelNode(place, draft, after, count, &launch)) }?;
        }
        Node::Zero { address, bytes } => {
            let zero = CUDA_MEMSET_NODE_PARAMS {
                dst: address,
                pitch: 0,
                value: 0,
                elementSize: 1,
                width: bytes,
                height: 1,
            };
            let context = gpu.context.raw();
            // SAFETY: `after` are nodes of `draft`, and the driver copies `zero` before it returns.
            unsafe {
                call!(cuGraphAddMemsetNode(
                    place, draft, after, count, &zero, context
                ))
            }?;
        }
    }
    Ok(added)
}

impl Drop for Graph {
    fn drop(&mut self) {
        if !self.executable.is_null() {
            // SAFETY: the handle is ours. A launch in flight still completes.
            self.gpu
                .release(|_| unsafe { call!(cuGraphExecDestroy(self.executable)) });
        }
    }
}
