//! A run of operations that is recorded once and replayed with one call.

mod arrays;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

pub use arrays::{ArrayList, Arrays};

use crate::cuda;
use crate::dispatch::capture::{self, Capture, Captured, HostStep};
use crate::dispatch::job::check_same_device;
use crate::error::{during, fail};
use crate::memory::device::Backend;
use crate::memory::storage::Storage;
use crate::plan::Usage;
use crate::{Device, Result};

/// Arrays, and a run of operations on them that can be replayed.
///
/// On a GPU the operations become a CUDA graph, which starts them all with one call. That pays where
/// they are many and small. On the CPU a replay runs the same recorded steps.
///
/// A replay repeats what was captured: the same shapes and the same scalars. A value that changes
/// belongs in an array of rank 0.
///
/// ```
/// use ironwarp::Graph;
/// use ironwarp::prelude::*;
///
/// let device = Device::best();
/// let (x, rate) = (Array::full(&device, [1000], 1.0f32)?, Array::zeros(&device, [])?);
/// let mut graph = Graph::new(&device, (x, rate));
/// graph.capture(|(x, rate)| (0..3).try_for_each(|_| x.update(|x| x * &*rate)))?;
/// for rate in [2.0, 10.0] {
///     graph.arrays_mut().1.fill(rate)?;
///     graph.replay()?;
/// }
/// assert_eq!(graph.arrays().0.get([0])?, 8000.0);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub struct Graph<A> {
    recording: Option<Recording>,
    arrays: A,
    device: Device,
}

struct Recording {
    work: Work,
    /// The storages of the graph's arrays, in their order.
    owned: Vec<Arc<Storage>>,
    temporaries: Vec<Arc<Storage>>,
    constants: Vec<Arc<Storage>>,
}

enum Work {
    Host(Vec<HostStep>),
    Cuda(cuda::Graph),
}

impl<A: Arrays> Graph<A> {
    /// A graph that owns `arrays` and has captured nothing yet. Replays go to `device`'s stream.
    pub fn new(device: &Device, arrays: A) -> Self {
        Self {
            recording: None,
            arrays,
            device: device.clone(),
        }
    }

    /// Calls `operations` once, and records what it does on this thread instead of running it.
    /// That replaces an earlier recording. Work that it hands to other threads runs at once and is
    /// not recorded, so don't call rayon in it.
    ///
    /// Arrays that it makes, with `eval` for instance, are temporaries. The graph keeps them all,
    /// and each replay computes them anew.
    ///
    /// # Errors
    ///
    /// That of `operations`. After an error or a panic the graph is as it was, and the device can
    /// be used as ever. These fail with [`ErrorKind::Capture`](crate::ErrorKind::Capture), on every
    /// device:
    ///
    /// - a call that waits or involves the host, such as `sum`, `to_vec` and `from_slice`;
    /// - an operand that is neither one of the graph's arrays nor a temporary;
    /// - keeping a temporary, and replacing or swapping the graph's arrays.
    pub fn capture(&mut self, operations: impl FnOnce(&mut A) -> Result<()>) -> Result<()> {
        const NAME: &str = "Graph::capture";
        let listed = ArrayList::of(&mut self.arrays).storages;
        let owned: Vec<_> = listed.into_iter().cloned().collect();
        let capture = during(NAME, || {
            let check = |storage: &Arc<Storage>| check_same_device(&self.device, storage.device());
            owned.iter().try_for_each(check)?;
            Capture::start(&self.device, &owned)
        })?;
        let recorder = cuda::Recorder::start();
        // Its errors keep the names of their own operations.
        operations(&mut self.arrays)?;
        let Captured {
            temporaries,
            constants,
            steps,
            ..
        } = capture.finish();

        during(NAME, || {
            let work = match self.device.backend() {
                Backend::Cpu => Work::Host(steps),
                Backend::Cuda(stream) => Work::Cuda(recorder.finish(&stream.enter()?)?),
            };
            if !ArrayList::of(&mut self.arrays).is(&owned) {
                fail!(
                    Capture,
                    "the graph's arrays were replaced or swapped, which a replay can't repeat; \
                     write into them with `assign`, `update` or an `_into` method"
                );
            }
            if temporaries.iter().any(|kept| Arc::strong_count(kept) > 1) {
                fail!(
                    Capture,
                    "an array that was made during the capture outlives it; make it before, and \
                     give it to `Graph::new`"
                );
            }
            // Another thread may have written a temporary before it dropped it.
            fence(Ordering::Acquire);
            self.recording = Some(Recording {
                work,
                owned,
                temporaries,
                constants,
            });
            Ok(())
        })
    }

    /// Runs the captured operations. On a GPU it queues them and returns.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Capture`](crate::ErrorKind::Capture) if nothing has been captured, or if an
    /// array has been replaced since.
    pub fn replay(&mut self) -> Result<()> {
        during("Graph::replay", || {
            capture::refuse("replaying a graph")?;
            let Some(recording) = &mut self.recording else {
                fail!(Capture, "nothing has been captured");
            };
            // Held to the end: it is the proof that nothing else is using the arrays.
            let listed = ArrayList::of(&mut self.arrays);
            if !listed.is(&recording.owned) {
                fail!(
                    Capture,
                    "the graph's arrays are not those that were captured; write into them instead \
                     of replacing them, or capture again"
                );
            }
            let mut storages = recording.owned.iter().chain(&recording.temporaries);
            match (&mut recording.work, self.device.backend()) {
                (Work::Host(steps), _) => {
                    storages.try_for_each(|storage| storage.settle(Usage::Write))?;
                    steps.iter().try_for_each(|step| step())
                }
                (Work::Cuda(graph), Backend::Cuda(stream)) => {
                    let on = stream.enter()?;
                    for buffer in storages.filter_map(|storage| storage.cuda_buffer()) {
                        buffer.order(&on, Usage::Write)?;
                    }
                    for buffer in recording
                        .constants
                        .iter()
                        .filter_map(|table| table.cuda_buffer())
                    {
                        buffer.order(&on, Usage::Read)?;
                    }
                    // SAFETY: the launches touch only those buffers, which the recording keeps.
                    unsafe { graph.launch(&on) }
                }
                (Work::Cuda(_), Backend::Cpu) => unreachable!("a graph keeps its device"),
            }
        })
    }
}

impl<A> Graph<A> {
    /// The arrays, to read results from.
    pub fn arrays(&self) -> &A {
        &self.arrays
    }

    /// The arrays, to write inputs into.
    pub fn arrays_mut(&mut self) -> &mut A {
        &mut self.arrays
    }

    /// Gives the arrays back.
    pub fn into_arrays(self) -> A {
        self.arrays
    }

    /// The device that replays run on.
    pub fn device(&self) -> &Device {
        &self.device
    }
}

impl<A> fmt::Debug for Graph<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph")
            .field("device", &self.device)
            .field("captured", &self.recording.is_some())
            .finish_non_exhaustive()
    }
}
