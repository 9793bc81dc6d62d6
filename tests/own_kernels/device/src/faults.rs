//! Kernels that print, panic or trap.

use ironwarp_kernels::prelude::*;
use ironwarp_kernels::{print, println};

pub const OUT_OF_RANGE_LINE: u32 = line!() + 3;
#[kernel]
pub fn out_of_range(x: &[f32], shift: usize, mut out: Output<f32>) {
    out.set(x[thread::index_1d() + shift]);
}

/// The panics that `which` picks, from 0 to 9, with values that the compiler can't know.
#[inline(always)]
pub fn fail(which: u32, x: &[f32]) {
    let (len, first) = (x.len(), x[0]);
    match which {
        0 => panic!("plain"),
        1 => assert!(first < 0.0),
        2 => assert!(first < 0.0, "{first:+.2} is not below {:#06x}", len),
        3 => assert_eq!(len, 1),
        4 => assert_eq!(x[..2], [0.0; 2][..], "of {len}"),
        5 => _ = x.get(len).expect("no such element"),
        6 => _ = core::hint::black_box(&x[1..len + 2]),
        7 => _ = core::hint::black_box(len / (len - 3 * (first as usize))),
        8 => unreachable!(
            "{:?} and {}",
            first > 0.0,
            if first > 0.0 { 'é' } else { 'e' }
        ),
        _ => _ = x.get(len).unwrap(),
    }
}

#[kernel]
pub fn panics(which: u32, x: &[f32]) {
    fail(which, x);
}

#[kernel]
pub fn outside_view(x: View<f32, 2>, row: usize, mut out: Output<f32>) {
    out.set(x[[row, 1]]);
}

#[kernel]
pub fn outside_shared(index: usize) {
    shared_array![u32; 8].set(index, 1);
}

#[derive(Debug)]
pub struct Opaque(pub f32);

#[kernel]
pub fn greet(x: &[f32]) {
    let (i, place) = (thread::index_1d(), if is_gpu() { "gpu" } else { "cpu" });
    println!(
        "> {i:02} in block {} on the {place}: {:>6.2}",
        thread::block_idx_x(),
        x[i]
    );
    if i == 0 {
        println!("> {:?} {:?}", &x[..3], Opaque(x[1]));
    }
}

#[kernel]
pub fn count_aloud(first: usize) {
    print!("# {}\n", first + thread::index_1d());
}

/// # Safety
/// None: it is for a process that is about to lose its GPU.
#[kernel]
pub unsafe fn wild_write(address: usize) {
    println!("> about to write at {address:#x}");
    // SAFETY: none. The write is meant to trap, in a child process that then ends.
    unsafe { (address as *mut u32).write_volatile(1) };
}
