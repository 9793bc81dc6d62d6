//! Launches the kernels through `cust`, for the example and its benchmark.

use cust::error::CudaResult;
use cust::prelude::*;
// It opens the driver on first use. Without it, the program would need one to start.
use ironwarp as _;

pub static PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

const THREADS: u32 = 256;

/// The rows of an image, in floats.
#[derive(Clone, Copy)]
pub struct Rows {
    pub width: usize,
    pub height: usize,
    pub stride: usize,
}

pub struct Gpu {
    module: Module,
    pub stream: Stream,
    /// Dropped last.
    _context: Context,
}

fn blocks(len: usize, threads: u32) -> u32 {
    let len = u32::try_from(len).expect("the kernels count in 32 bits");
    len.div_ceil(threads).max(1)
}

impl Gpu {
    /// `None`, with a notice, if there is no GPU.
    pub fn open() -> CudaResult<Option<Self>> {
        let context = match cust::quick_init() {
            Ok(context) => context,
            Err(why) => {
                println!(
                    "There is no usable GPU ({why:?}), so the kernels were built but not run."
                );
                return Ok(None);
            }
        };
        Ok(Some(Self {
            module: Module::from_ptx(PTX, &[])?,
            stream: Stream::new(StreamFlags::DEFAULT, None)?,
            _context: context,
        }))
    }

    pub fn saxpy(
        &self,
        a: f32,
        x: &DeviceBuffer<f32>,
        y: &mut DeviceBuffer<f32>,
    ) -> CudaResult<()> {
        assert_eq!(x.len(), y.len());
        let (module, stream, grid) = (&self.module, &self.stream, blocks(x.len(), THREADS));
        // SAFETY: the lengths are equal. A slice is two arguments.
        unsafe {
            launch!(module.saxpy<<<grid, THREADS, 0, stream>>>(a, x.as_device_ptr(), x.len(), y.as_device_ptr()))
        }
    }

    pub fn fill(&self, y: &mut DeviceBuffer<f32>, value: f32) -> CudaResult<()> {
        let (module, stream, grid) = (&self.module, &self.stream, blocks(y.len(), THREADS));
        // SAFETY: the length is the buffer's.
        unsafe {
            launch!(module.fill<<<grid, THREADS, 0, stream>>>(y.as_device_ptr(), y.len(), value))
        }
    }

    pub fn scale_bias(
        &self,
        image: &mut DeviceBuffer<f32>,
        rows: Rows,
        (scale, bias): (f32, f32),
    ) -> CudaResult<()> {
        assert!(
            rows.width <= rows.stride && rows.stride.checked_mul(rows.height) == Some(image.len())
        );
        let (module, stream) = (&self.module, &self.stream);
        let grid = (blocks(rows.width, 64), blocks(rows.height, 4));
        let (pitch, width, height) = (4 * rows.stride, rows.width as u32, rows.height as u32);
        // SAFETY: the rows lie in the buffer.
        unsafe {
            launch!(module.scale_bias<<<grid, (64, 4), 0, stream>>>(image.as_device_ptr(), pitch, width, height, scale, bias))
        }
    }
}
