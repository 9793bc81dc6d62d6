//! How values reach a kernel.

use core::marker::PhantomData;

use cuda_std::address_space;
use cuda_std::prelude::*;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Mixed(u16, u64, u128);

type Floats<'a> = &'a [f32];

#[kernel]
#[allow(clippy::too_many_arguments, clippy::needless_lifetimes)]
pub unsafe fn kinds<'a>(
    small: u8,
    mixed: Mixed,
    _nothing: PhantomData<Result<u8, fn(u8) -> u8>>,
    [first, _, third]: [u32; 3],
    mut flag: bool,
    aliased: Floats,
    empty: &'a [u64],
    text: &str,
    referred: &i32,
    out: *mut [u64; 10],
) {
    flag = !flag;
    *out = [
        small.into(),
        u64::from(mixed.0) + mixed.1,
        (mixed.2 >> 64) as u64,
        (first + third).into(),
        flag.into(),
        aliased.iter().sum::<f32>() as u64,
        empty.iter().sum(),
        text.bytes().map(u64::from).sum(),
        *referred as u64,
        (mixed.2 / u128::from(small)) as u64,
    ];
}

#[no_mangle]
#[address_space(constant)]
pub static mut WEIGHT: u32 = 1;

#[kernel]
pub unsafe fn weigh(out: *mut u32) {
    *out *= WEIGHT;
}

#[kernel]
pub unsafe fn saxpy(a: f32, x: &[f32], y: *mut f32) {
    let i = thread::index_1d() as usize;
    if i < x.len() {
        *y.add(i) += a * x[i];
    }
}

#[kernel]
pub unsafe fn invert(image: *mut u8, pitch: usize, width: u32, height: u32) {
    let at = thread::index_2d();
    if at.x < width && at.y < height {
        *image.add(at.y as usize * pitch + at.x as usize) ^= 0xff;
    }
}

#[kernel]
pub unsafe fn places(out: *mut [u32; 3]) {
    let at = thread::index_3d();
    *out.add(thread::index() as usize) = [at.x, at.y, at.z];
}
