//! NPP's types, and ironwarp's images in those terms.

use std::any::type_name;
use std::ffi::{c_int, c_void};
use std::mem::transmute;

use anyhow::Result;
use ironwarp::{AsImage, AsImageMut, Pixel, Size};

use super::Context;

/// `NppiSize`.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct Extent {
    pub width: c_int,
    pub height: c_int,
}

/// `NppiPoint`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Point {
    pub x: c_int,
    pub y: c_int,
}

/// `NppiRect`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Region(Point, Extent);

pub const ORIGIN: Point = Point { x: 0, y: 0 };

impl Extent {
    pub fn of(size: Size) -> Result<Self> {
        Ok(Self {
            width: size.width.try_into()?,
            height: size.height.try_into()?,
        })
    }

    pub fn whole(self) -> Region {
        Region(ORIGIN, self)
    }
}

/// An image as NPP takes it. `P` is a pointer.
#[derive(Clone, Copy)]
pub struct Plane<P> {
    pub first: P,
    pub pitch: c_int,
    pub size: Extent,
}

impl<T: Pixel> Plane<*const T> {
    pub fn source(image: &impl AsImage<T>) -> Result<Self> {
        let image = image.as_image();
        Ok(Self {
            first: image.as_ptr(),
            pitch: image.pitch_bytes().try_into()?,
            size: Extent::of(image.size())?,
        })
    }
}

impl<T: Pixel> Plane<*mut T> {
    pub fn target(image: &mut impl AsImageMut<T>) -> Result<Self> {
        let Plane { pitch, size, .. } = Plane::source(image)?;
        Ok(Self {
            first: image.as_image_mut().as_mut_ptr(),
            pitch,
            size,
        })
    }
}

/// The part of a function's name that stands for this kind of image, such as `8u_C3`.
pub fn format_of<T: Pixel>(image: &impl AsImage<T>) -> String {
    let name = type_name::<T>();
    let (kind, bits) = name.rsplit(':').next().unwrap_or(name).split_at(1);
    format!(
        "{bits}{}_C{}",
        kind.replace('i', "s"),
        image.as_image().channels()
    )
}

/// A tuple of a C function's arguments.
pub trait Arguments {
    /// # Safety
    /// `function` takes these and a context, and returns a status. They keep its rules.
    unsafe fn pass(self, function: *const c_void, context: Context) -> c_int;
}

macro_rules! tuples {
    () => {};
    ($($value:ident: $kind:ident),+) => {
        impl<$($kind),+> Arguments for ($($kind,)+) {
            unsafe fn pass(self, function: *const c_void, context: Context) -> c_int {
                let ($($value,)+) = self;
                // SAFETY: `pass` requires that `function` has this signature, and that the tuple
                // holds valid arguments for it.
                unsafe {
                    let function: unsafe extern "C" fn($($kind,)+ Context) -> c_int = transmute(function);
                    function($($value,)+ context)
                }
            }
        }
        tuples!(@shorter $($value: $kind),+);
    };
    (@shorter $_value:ident: $_kind:ident $(, $value:ident: $kind:ident)*) => {
        tuples!($($value: $kind),*);
    };
}
tuples!(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I, j: J, k: K, l: L);
