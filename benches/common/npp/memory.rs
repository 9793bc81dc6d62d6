//! Images that NPP allocates, and ironwarp's views of them.

use std::ffi::{c_int, c_void};
use std::mem::transmute;

use anyhow::{Result, ensure};
use ironwarp::{Device, ImageView, ImageViewMut, Size};

use super::Npp;
use super::arguments::Extent;

type Malloc = unsafe extern "C" fn(width: c_int, height: c_int, pitch: *mut c_int) -> *mut f32;
type Free = unsafe extern "C" fn(first: *mut c_void);

/// One channel of `f32` from `nppiMalloc`.
pub struct NppImage {
    device: Device,
    first: *mut f32,
    size: Size,
    pitch_bytes: usize,
    free: Free,
}

impl NppImage {
    /// The context of `device` is current.
    pub fn new(npp: &Npp, device: &Device, size: Size) -> Result<Self> {
        let (Extent { width, height }, mut pitch) = (Extent::of(size)?, 0);
        // SAFETY: the types follow NPP's header, and `pitch` is a place for the answer.
        let (first, free) = unsafe {
            let malloc: Malloc = transmute(npp.address("nppiMalloc_32f_C1")?);
            let free: Free = transmute(npp.address("nppiFree")?);
            (malloc(width, height, &raw mut pitch), free)
        };
        ensure!(!first.is_null(), "nppiMalloc gave no {size} image");
        Ok(Self {
            device: device.clone(),
            first,
            size,
            pitch_bytes: pitch as usize,
            free,
        })
    }

    pub fn view(&self) -> ironwarp::Result<ImageView<'_, f32>> {
        // SAFETY: any bits are an `f32`, NPP works on our stream, and `drop` waits for that.
        unsafe {
            ImageView::from_raw_parts(&self.device, self.first, self.size, 1, self.pitch_bytes)
        }
    }

    pub fn view_mut(&mut self) -> ironwarp::Result<ImageViewMut<'_, f32>> {
        // SAFETY: any bits are an `f32`, `&mut self` excludes other views, and NPP works on our
        // stream, which `drop` waits for.
        unsafe {
            ImageViewMut::from_raw_parts(&self.device, self.first, self.size, 1, self.pitch_bytes)
        }
    }
}

impl Drop for NppImage {
    fn drop(&mut self) {
        if self.device.synchronize().is_ok() {
            // SAFETY: this came from `nppiMalloc`, and no work on it is left.
            unsafe { (self.free)(self.first.cast()) }
        }
    }
}
