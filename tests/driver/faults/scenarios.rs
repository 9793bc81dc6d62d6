//! Uses of the library that between them make every driver call. Kernels compute nothing here, so
//! only copies have their results checked.

use std::ffi::c_void;
use std::pin::pin;
use std::ptr;
use std::sync::{Arc, OnceLock, mpsc};
use std::task::{Context, Poll, Wake, Waker};

use ironwarp::dlpack::{self, Export, Tensor};
use ironwarp::kernel::RawArgument;
use ironwarp::prelude::*;
use ironwarp::{Border, Graph, Grid, Module, Result};

use crate::control;

/// Just enough for a copy to be staged.
const LARGE: usize = 66_000;
const SMALL: usize = 400;
/// Its rows are long enough for a pitched copy, and get padding.
const SIZE: Size = Size {
    width: 100,
    height: 4,
};

/// What the caller has before a scenario, and has to find intact after it.
pub struct Inputs {
    pub gpu: Device,
    /// The ordinal of a GPU that is not open.
    other: usize,
    host: Vec<f32>,
    x: Array<f32>,
}

fn values(len: usize) -> Vec<f32> {
    (0..len as i32).map(|index| index as f32).collect()
}

fn are_values(found: &[f32]) -> bool {
    (0..)
        .zip(found)
        .all(|(index, &found)| found == index as f32)
}

impl Inputs {
    pub fn new(ordinal: usize) -> Self {
        let (gpu, host) = (Device::cuda(ordinal).unwrap(), values(LARGE));
        Self {
            x: Array::from_slice(&gpu, &host[..SMALL]).unwrap(),
            other: ordinal + 1,
            gpu,
            host,
        }
    }

    pub fn check_host(&self) {
        assert!(are_values(&self.host), "the caller's slice changed");
    }

    pub fn check_device(&self) {
        assert!(are_values(&self.x.to_vec().unwrap()), "an input changed");
    }
}

pub fn opening(inputs: &mut Inputs) -> Result<()> {
    Device::cuda(inputs.other)?.synchronize()
}

pub fn allocation(Inputs { gpu, .. }: &mut Inputs) -> Result<()> {
    assert_eq!(Array::<u8>::zeros(gpu, [3])?.to_vec()?, [0; 3]);
    let pool = gpu.pool().unwrap();
    pool.set_limit(Some(1 << 29))?;
    assert!(pool.stats()?.reserved >= 4 * SMALL);
    pool.trim()
}

pub fn small_copies(inputs: &mut Inputs) -> Result<()> {
    let Inputs { gpu, host, x, .. } = inputs;
    let image = Image::from_slice(gpu, &host[..SMALL], SIZE, 1)?;
    assert!(are_values(&image.to_vec()?));
    // SAFETY: `x` has these elements, and outlives the view.
    let foreign = unsafe { ArrayView::from_raw_parts(gpu, x.as_ptr(), [SMALL], [1]) }?;
    assert_eq!(foreign.get([7])?, 7.0);
    // Packed on the GPU first.
    x.flip(0)?.to_vec().map(drop)
}

pub fn staged_copies(Inputs { gpu, host, .. }: &mut Inputs) -> Result<()> {
    assert!(are_values(&Array::from_slice(gpu, host)?.to_vec()?));
    gpu.pool().unwrap().trim()
}

pub fn between_gpus(inputs: &mut Inputs) -> Result<()> {
    let there = inputs.x.to_device(&Device::cuda(inputs.other)?)?;
    assert!(are_values(&there.to_vec()?));
    Ok(())
}

pub fn pinned_arrays(Inputs { gpu, x, .. }: &mut Inputs) -> Result<()> {
    let (mut pinned, side) = (Array::pinned(gpu, [SMALL])?, gpu.new_stream()?);
    pinned.copy_from(x)?;
    let copy = pinned.to_device(&side)?;
    assert!(pinned.as_slice().is_none_or(are_values));
    pinned.copy_from(&copy)?;
    assert_eq!(pinned.get([9])?, 9.0);
    // It is dropped with this in flight.
    pinned.copy_from(x)
}

pub fn locked_slices(Inputs { gpu, host, .. }: &mut Inputs) -> Result<()> {
    gpu.with_pinned(host, |host| {
        Array::from_slice(gpu, host)?.copy_to_slice(host)?;
        let through = gpu.for_host_data();
        ArrayView::from(&*host).on(&through)?.sum().map(drop)
    })
}

pub fn expressions(Inputs { x, .. }: &mut Inputs) -> Result<()> {
    let mut y = (&*x * 2.0).eval()?;
    // So many scalars go in a table.
    y.update(|y| (0..520).fold(y, |sum, term| sum + term as f32))
}

pub fn reductions(Inputs { gpu, x, .. }: &mut Inputs) -> Result<()> {
    Expr::index(gpu, [1 << 20]).sum()?;
    Expr::index(gpu, [1 << 16]).cumsum_axis(0)?;
    x.histogram(4, 0.0..=4.0).map(drop)
}

pub fn filters(Inputs { gpu, .. }: &mut Inputs) -> Result<()> {
    let (source, mut out) = (
        Image::<u8>::zeros(gpu, SIZE, 1)?,
        Image::<u8>::zeros(gpu, SIZE, 1)?,
    );
    source.sobel_x_into(&mut out, Border::Replicate)
}

/// Both factors go through scratch, and then the copy engine.
pub fn products(Inputs { x, .. }: &mut Inputs) -> Result<()> {
    let odd_rows = x.slice(1..)?.broadcast([1024, SMALL - 1])?;
    let halves = odd_rows.cast::<ironwarp::bf16>().eval()?;
    halves.matmul(halves.t()).eval().map(drop)
}

pub fn streams(Inputs { gpu, x, .. }: &mut Inputs) -> Result<()> {
    let side = gpu.new_stream()?;
    let (mut y, z) = (Array::<f32>::zeros(gpu, [SMALL])?, x.to_array()?);
    y.on_mut(&side)?.copy_from(&z)?;
    // One is dropped with two live streams, and the other with a retired one.
    drop(z);
    drop(side);
    Ok(())
}

unsafe extern "C" {
    safe fn cuCtxPushCurrent_v2(context: usize) -> u32;
    safe fn cuCtxPopCurrent_v2(context: &mut usize) -> u32;
    safe fn cuStreamCreateWithPriority(stream: &mut usize, flags: u32, priority: i32) -> u32;
    safe fn cuStreamDestroy_v2(stream: usize) -> u32;
}

pub fn callers_streams(inputs: &mut Inputs) -> Result<()> {
    // The mock's handle of the primary context.
    let context = 0x1000 + inputs.other - 1;
    let as_caller = |call: &mut dyn FnMut() -> u32| {
        control::unseen(|| {
            assert_eq!(cuCtxPushCurrent_v2(context), 0);
            assert_eq!((call(), cuCtxPopCurrent_v2(&mut 0)), (0, 0));
        });
    };
    let (y, mut raw) = (Array::<f32>::zeros(&inputs.gpu, [SMALL])?, 0);
    as_caller(&mut || cuStreamCreateWithPriority(&mut raw, 1, 0));
    let handle = ptr::without_provenance_mut::<c_void>(raw);
    // SAFETY: it is a stream, and outlives the device.
    let own = unsafe { inputs.gpu.with_cuda_stream(handle) };
    let used = own.and_then(|own| (y.on(&own)? + inputs.x.on(&own)?).eval().map(drop));
    // The arrays that were used on it live on.
    as_caller(&mut || cuStreamDestroy_v2(raw));
    used
}

pub fn block_on<F: Future>(future: F) -> F::Output {
    struct Bell(mpsc::Sender<()>);
    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            self.0.send(()).unwrap();
        }
    }
    let ((bell, rung), mut future) = (mpsc::channel(), pin!(future));
    let waker = Waker::from(Arc::new(Bell(bell)));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => rung.recv().unwrap(),
        }
    }
}

pub fn events(Inputs { gpu, .. }: &mut Inputs) -> Result<()> {
    let start = gpu.record()?;
    let y = Array::<f32>::zeros(gpu, [SMALL])?;
    block_on(y.ready()?)?;
    gpu.wait_for(&start)?;
    assert_eq!(gpu.record()?.since(&start)?.as_micros(), 1000);
    Ok(())
}

pub fn graphs(Inputs { gpu, x, .. }: &mut Inputs) -> Result<()> {
    let mut graph = Graph::new(gpu, x);
    graph.capture(|x| {
        x.square().eval()?.sqrt().eval()?;
        Expr::index(gpu, [1 << 16]).cumsum_axis(0).map(drop)
    })?;
    graph.replay()
}

pub fn streamed(Inputs { gpu, host, .. }: &mut Inputs) -> Result<()> {
    let through = gpu.for_host_data();
    let x = ArrayView::from(&host[..]).on(&through)?;
    (x + 1.0).eval()?;
    x.sum().map(drop)
}

pub const PTX: &str = "
.version 7.0
.visible .global .align 8 .u64 ironwarp_mailbox[2];
.visible .entry reads(.param .u64 x) {}
.visible .entry panics() {}
";

pub fn own_kernels(Inputs { gpu, x, .. }: &mut Inputs) -> Result<()> {
    let module = Module::from_ptx(PTX)?;
    // SAFETY: the kernel does nothing. Its module is dropped with it in flight.
    unsafe { module.launch_by_name("reads", gpu, Grid::new(1, 1), &[RawArgument::pointer(x)]) }
}

type Deleter = extern "C" fn(*mut c_void);

/// Zeros for `consumer`, with the place of their deleter, which follows the version and the context.
fn export(gpu: &Device, consumer: &Device) -> Result<(*mut c_void, *mut Deleter, *mut f32)> {
    let mut array = Array::<f32>::zeros(gpu, [SMALL])?;
    let (first, stream) = (array.as_mut_ptr(), dlpack::stream_number(consumer).unwrap());
    // SAFETY: the stream is live.
    let tensor = unsafe { Export::new(array).into_raw(stream) }?;
    Ok((tensor, tensor.wrapping_byte_add(16).cast(), first))
}

pub fn exports(Inputs { gpu, .. }: &mut Inputs) -> Result<()> {
    let side = gpu.new_stream()?;
    let (tensor, deleter, first) = export(gpu, &side)?;
    // SAFETY: the tensor lends these elements until it is deleted, once.
    unsafe {
        let view = ArrayViewMut::from_raw_parts(&side, first, [SMALL], [1]);
        let filled = view.and_then(|mut view| view.fill(1.0));
        (*deleter)(tensor);
        filled
    }
}

pub fn imports(Inputs { gpu, .. }: &mut Inputs) -> Result<()> {
    static OURS: OnceLock<Deleter> = OnceLock::new();
    /// Other producers reuse the memory at once.
    extern "C" fn impatient(tensor: *mut c_void) {
        assert_eq!(control::queued(), 0, "a tensor in use was deleted");
        OURS.get().unwrap()(tensor);
    }
    let (tensor, deleter, _) = export(gpu, gpu)?;
    // So that only the consumer's work can be left.
    control::run_all();
    // SAFETY: the tensor is ours, and has one consumer.
    let mut tensor = unsafe {
        let ours = deleter.replace(impatient);
        OURS.get_or_init(|| ours);
        Tensor::from_raw(tensor, Some(gpu))
    }?;
    tensor.view_mut::<f32>()?.fill(1.0)
}
