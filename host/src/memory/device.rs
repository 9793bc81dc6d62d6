//! The processors that arrays live on, and the choice between them.

use std::sync::Arc;
use std::{env, fmt};

use crate::cuda::{Gpu, Lease, Stream};
use crate::error::{Result, during};

/// The environment variable that steers [`Device::best`].
const VARIABLE: &str = "IRONWARP_DEVICE";

/// The CPU, or one NVIDIA GPU.
///
/// A device also says how work is run: on which [stream](Self::new_stream) of a GPU, and whether
/// host data [may go through one](Self::auto). Two devices are equal when they have the same memory,
/// and their arrays can then be mixed. Work is run by the device of its output, and `eval` and
/// reductions by that of their first input.
///
/// Clones are cheap. `Display` names the processor, and says why if [`Device::best`] ended on the
/// CPU.
///
/// ```
/// use ironwarp::Device;
///
/// let device = Device::best();
/// println!("running on {device}");
/// assert_eq!(device.is_gpu(), device != Device::cpu());
/// ```
#[derive(Clone)]
pub struct Device(Processor);

#[derive(Clone)]
enum Processor {
    Cpu {
        /// Why [`Device::best`] gave no GPU.
        reason: Option<Arc<String>>,
    },
    /// The host's memory, whose work may go elsewhere.
    Offloading(Offload),
    Cuda(
        Arc<Stream>,
        #[expect(dead_code, reason = "held for its lifetime")] Option<Arc<Lease>>,
    ),
}

/// When work on host data goes through a GPU.
#[derive(Clone, Copy)]
pub(crate) enum Offload {
    IfFaster,
    Always(&'static Gpu),
}

/// Where a device's work goes. Two are equal when they are the same processor.
#[derive(Clone, Copy)]
pub(crate) enum Backend<'a> {
    Cpu,
    Cuda(&'a Arc<Stream>),
}

impl Device {
    /// The CPU. This never opens the CUDA driver.
    pub const fn cpu() -> Self {
        Self(Processor::Cpu { reason: None })
    }

    /// The GPU with this ordinal, counted from 0 as `CUDA_VISIBLE_DEVICES` leaves them.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unavailable`](crate::ErrorKind::Unavailable), with the reason: the `cuda`
    /// feature is off; the driver is missing, a stub, or older than CUDA 11.2; there is no such
    /// device; its compute capability is below 7.0 or it has no memory pools; or the process was
    /// forked after CUDA had started.
    ///
    /// ```
    /// match ironwarp::Device::cuda(0) {
    ///     Ok(gpu) => assert!(gpu.is_gpu()),
    ///     Err(reason) => println!("{reason}"),
    /// }
    /// ```
    pub fn cuda(ordinal: usize) -> Result<Self> {
        during("Device::cuda", || Self::gpu(Some(ordinal)))
    }

    /// The first usable GPU, or else the CPU, whose `Display` text then gives the reason.
    ///
    /// The environment variable `IRONWARP_DEVICE` steers the choice. Case and surrounding spaces
    /// don't matter.
    ///
    /// | Value | Choice |
    /// |---|---|
    /// | unset, empty or `cuda` | The first usable GPU, or else the CPU |
    /// | `cuda:N` | GPU number `N`, or else the CPU |
    /// | `cpu`, or anything else | The CPU, without opening the driver |
    pub fn best() -> Self {
        let value = env::var_os(VARIABLE).unwrap_or_default();
        let value = value.to_string_lossy();
        let reason = match Request::parse(&value) {
            Some(Request::Gpu(ordinal)) => match Self::gpu(ordinal) {
                Ok(device) => return device,
                Err(error) => error.to_string(),
            },
            Some(Request::Cpu) => format!("asked for by {VARIABLE}"),
            None => format!("{VARIABLE}={value:?} is not understood; use cpu, cuda or cuda:N"),
        };
        Self(Processor::Cpu {
            reason: Some(Arc::new(reason)),
        })
    }

    /// The host's memory, with each operation run on the CPU or through the GPU of
    /// [`best`](Self::best), whichever is faster. The bits are the same, and so matrix products of
    /// 16-bit floats stay on the CPU.
    ///
    /// Small work never starts the driver, and larger work only once the time that it would have
    /// saved repays the start. [`Decision`](crate::offload::Decision) explains a choice, and each one that
    /// is not trivial is logged at the debug level, under the target `ironwarp::offload`.
    ///
    /// ```
    /// use ironwarp::prelude::*;
    ///
    /// let (x, mut y) = (vec![0.0f32; 1000], vec![1.0f32; 1000]);
    /// let (x, auto) = (ArrayView::from(&x[..]), Device::auto());
    /// ArrayViewMut::from(&mut y[..]).on_mut(&auto)?.update(|y| y + x.exp())?;
    /// assert_eq!(y, [2.0; 1000]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub const fn auto() -> Self {
        Self(Processor::Offloading(Offload::IfFaster))
    }

    /// The host's memory, with each operation run on this processor.
    ///
    /// A GPU streams the data through in chunks, so it may be larger than the card. Each call has
    /// finished when it returns. That works for expressions, reductions and BLAS, and for matrix
    /// products, which go in panels. Any other operation that needs more than a chunk at a time is an
    /// error: `take`, `filter`, `histogram`, running sums of long lines, and images' filters, resizes
    /// and look-ups. If the driver fails part way, the output may be partly written.
    #[must_use = "this gives a new device, and leaves `self` as it was"]
    pub fn for_host_data(&self) -> Self {
        match self.backend() {
            Backend::Cpu => self.clone(),
            Backend::Cuda(stream) => Self(Processor::Offloading(Offload::Always(stream.gpu()))),
        }
    }

    /// Whether this is the CPU, and does its own work.
    #[inline(always)]
    pub(crate) fn is_plain_cpu(&self) -> bool {
        matches!(self.0, Processor::Cpu { .. })
    }

    #[inline]
    pub(crate) fn offload(&self) -> Option<Offload> {
        match self.0 {
            Processor::Offloading(offload) => Some(offload),
            _ => None,
        }
    }

    /// The GPU that this device is or may use. It starts the driver if need be.
    pub(crate) fn related_gpu(&self) -> Option<&'static Gpu> {
        match &self.0 {
            Processor::Cpu { .. } => None,
            Processor::Offloading(Offload::IfFaster) => Self::best().related_gpu(),
            Processor::Offloading(Offload::Always(gpu)) => Some(gpu),
            Processor::Cuda(stream, _) => Some(stream.gpu()),
        }
    }

    /// The plain device with the same memory. Its stream is ours, and lasts as long as the process.
    pub(crate) fn home(&self) -> Self {
        match self.backend() {
            Backend::Cpu => Self::cpu(),
            Backend::Cuda(stream) => Self::of_gpu(stream.gpu()),
        }
    }

    pub(crate) fn of_gpu(gpu: &'static Gpu) -> Self {
        Self(Processor::Cuda(Arc::clone(gpu.stream()), None))
    }

    /// The given GPU or the first usable one. If none is, the error is that of the first.
    fn gpu(ordinal: Option<usize>) -> Result<Self> {
        let gpu = match ordinal {
            Some(ordinal) => Gpu::open(ordinal)?,
            None => {
                let mut others = (1..Gpu::count()?).map(Gpu::open);
                Gpu::open(0).or_else(|error| others.find_map(Result::ok).ok_or(error))?
            }
        };
        Ok(Self::of_gpu(gpu))
    }

    /// A GPU whose work goes to the stream of `lease`.
    pub(crate) fn leasing(lease: Lease) -> Self {
        Self(Processor::Cuda(
            Arc::clone(lease.stream()),
            Some(Arc::new(lease)),
        ))
    }

    /// Whether its memory is that of a GPU.
    #[inline]
    pub fn is_gpu(&self) -> bool {
        self.backend() != Backend::Cpu
    }

    /// Whether its blocks can form clusters, which came with early starts.
    pub(crate) fn has_clusters(&self) -> bool {
        matches!(self.backend(), Backend::Cuda(stream) if stream.gpu().can_start_early())
    }

    #[inline]
    pub(crate) fn backend(&self) -> Backend<'_> {
        match &self.0 {
            Processor::Cpu { .. } | Processor::Offloading(_) => Backend::Cpu,
            Processor::Cuda(stream, _) => Backend::Cuda(stream),
        }
    }

    /// The short name for error messages: `cpu` or `cuda:0`.
    pub(crate) fn label(&self) -> impl fmt::Display + use<> {
        let ordinal = self.backend().ordinal();
        fmt::from_fn(move |f| match ordinal {
            None => f.write_str("cpu"),
            Some(ordinal) => write!(f, "cuda:{ordinal}"),
        })
    }
}

impl Backend<'_> {
    #[inline]
    fn ordinal(self) -> Option<usize> {
        match self {
            Self::Cpu => None,
            Self::Cuda(stream) => Some(stream.gpu().ordinal()),
        }
    }
}

impl PartialEq for Backend<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.ordinal() == other.ordinal()
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.backend() == other.backend()
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let detail = match &self.0 {
            Processor::Cpu { reason } => reason.as_deref().cloned(),
            Processor::Offloading(Offload::IfFaster) => {
                Some("through a GPU where that is faster".into())
            }
            Processor::Offloading(Offload::Always(gpu)) => {
                Some(format!("through cuda:{}", gpu.ordinal()))
            }
            Processor::Cuda(stream, _) => Some(stream.gpu().name().into()),
        };
        f.pad(&match detail {
            Some(detail) => format!("{} ({detail})", self.label()),
            None => self.label().to_string(),
        })
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.label())
    }
}

/// A value of [`VARIABLE`].
#[derive(Debug, PartialEq)]
enum Request {
    Cpu,
    Gpu(Option<usize>),
}

impl Request {
    fn parse(value: &str) -> Option<Self> {
        match value.trim().to_ascii_lowercase().as_str() {
            "cpu" => Some(Self::Cpu),
            "" | "cuda" => Some(Self::Gpu(None)),
            other => {
                let ordinal = other.strip_prefix("cuda:")?.trim().parse().ok()?;
                Some(Self::Gpu(Some(ordinal)))
            }
        }
    }
}
