//! Starts kernels on a stream, or adds them to the graph that is being recorded.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use smallvec::SmallVec;

use super::graph::Node;
use super::kernel::Kernel;
use super::status::call;
use super::stream::Entered;
use crate::Result;
use crate::plan::Blocks;

impl Entered<'_> {
    /// Launches a grid, or while a graph is being recorded, adds it to that. With no blocks it does
    /// nothing.
    ///
    /// # Safety
    ///
    /// The kernel was loaded on this GPU. `parameters` has the bytes of each of its own, and it is
    /// sound with those on this grid. Every buffer that it touches has been ordered on `self`.
    #[inline]
    pub(crate) unsafe fn launch_grid(
        &self,
        kernel: &Arc<Kernel>,
        grid: Blocks,
        parameters: &[&[u8]],
    ) -> Result<()> {
        let (
            stream,
            Blocks {
                blocks, threads, ..
            },
        ) = (self.stream(), grid);
        debug_assert!(ptr::eq(stream.gpu(), kernel.gpu));
        if blocks.contains(&0) {
            return Ok(());
        }
        if self.is_recording() {
            let parameters = parameters.iter().map(|bytes| bytes.to_vec()).collect();
            self.record_node(Node::Launch(Arc::clone(kernel), grid, parameters));
            return Ok(());
        }
        kernel.remember(stream);
        let start = |bytes: &&[u8]| bytes.as_ptr().cast_mut().cast::<c_void>();
        let mut parameters: SmallVec<[_; 16]> = parameters.iter().map(start).collect();
        // SAFETY: the stream is live, and this function requires a kernel that is sound with these
        // parameters. The driver only reads them, before it returns.
        self.start_code(kernel.may_panic(), || unsafe {
            if let Some(early) = kernel.early_launch {
                return early.start(
                    kernel.function(),
                    grid,
                    stream.handle,
                    parameters.as_mut_ptr(),
                );
            }
            call!(cuLaunchKernel(
                kernel.function(),
                blocks[0],
                blocks[1],
                blocks[2],
                threads[0],
                threads[1],
                threads[2],
                grid.shared_bytes,
                stream.handle,
                parameters.as_mut_ptr(),
                ptr::null_mut(),
            ))
        })?;
        Ok(())
    }
}
