//! A kernel for each kind of parameter.

use bytemuck::{Pod, Zeroable};
use ironwarp_kernels::atomic::{
    AtomicF32, AtomicF64, AtomicI32, AtomicI64, AtomicU32, AtomicU64, Ordering,
};
use ironwarp_kernels::prelude::*;

#[kernel]
pub fn saxpy(a: f32, x: &[f32], mut y: Output<f32>) {
    if let Some(y) = y.get_mut() {
        *y += a * x[thread::index_1d()];
    }
}

/// # Safety
/// Both have `len` elements.
#[kernel]
pub unsafe fn raw_saxpy(a: f32, x: *const f32, y: *mut f32, len: usize) {
    let i = thread::index_1d();
    if i < len {
        // SAFETY: `i` is below `len`, the length of both arrays. The grid has one axis, so no other
        // thread has this `i`.
        unsafe { *y.add(i) += a * *x.add(i) };
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Mixed {
    pub wide: f64,
    pub word: u32,
    pub bytes: [u8; 4],
}

// SAFETY: all fields are numbers, for which zero is a value.
unsafe impl Zeroable for Mixed {}
// SAFETY: it is `repr(C)`, and its fields are numbers with no padding between or after them.
unsafe impl Pod for Mixed {}

#[kernel]
pub fn values(a: u8, b: Mixed, c: i16, d: [u8; 3], e: u128, f: [f32; 2], mut out: Output<f64>) {
    let seen = [
        a.into(),
        b.wide,
        b.word.into(),
        b.bytes[3].into(),
        c.into(),
        d[2].into(),
        (e >> 64) as u64 as f64,
        f[1].into(),
    ];
    out.set(seen[thread::index_1d()]);
}

/// Adds, so that an element that two threads hold would show.
#[kernel]
pub fn visit(mut counts: Output<u32, 2>) {
    if let Some(count) = counts.get_mut() {
        *count += 1;
    }
}

#[kernel]
pub fn places(mut out: Output<[u64; 6], 3>) {
    let [z, y, x] = thread::index_3d();
    let built_x = thread::block_idx_x() * thread::block_dim_x() + thread::thread_idx_x();
    let built_y = thread::block_idx_y() * thread::block_dim_y() + thread::thread_idx_y();
    let built_z = thread::block_idx_z() * thread::block_dim_z() + thread::thread_idx_z();
    let sums = [z + 100 * built_z, y + 100 * built_y, x + 100 * built_x];
    let blocks = thread::grid_dim_x() + 10 * thread::grid_dim_y() + 100 * thread::grid_dim_z();
    let rest = [blocks, warp::lane_id(), is_gpu().into()];
    out.set([sums[0], sums[1], sums[2], rest[0], rest[1], rest[2]].map(|n| n as u64));
}

/// The index of each block's first thread, which passes 2^32 in a large grid.
#[kernel]
pub fn first_indices(mut out: BlockOutput<u64>) {
    out.set(thread::index_1d() as u64);
}

#[kernel]
pub fn copy_matrix(from: View<'_, i32, 2>, mut to: Output<'_, i32, 2>) {
    if let Some(&value) = from.get(thread::index_2d()) {
        to.set(value);
    }
}

#[kernel]
pub fn to_gray(rgb: View<[u8; 3], 2>, mut gray: Output<u16, 2>) {
    if let Some(gray) = gray.get_mut() {
        let [r, g, b] = rgb[thread::index_2d()].map(u16::from);
        *gray = r + 2 * g + 4 * b;
    }
}

#[kernel]
pub fn match_triples(triples: &[[u8; 3]], wanted: &[u8], mut found: Output<bool>) {
    if let Some(triple) = triples.get(thread::index_1d()) {
        found.set(triple[..wanted.len()] == *wanted);
    }
}

/// # Safety
/// No index comes twice, and the grid has one axis.
#[kernel]
pub unsafe fn scatter(indices: &[u32], out: ViewMut<u32>) {
    for i in (thread::index_1d()..indices.len()).step_by(thread::num_threads_1d()) {
        let at = [indices[i] as usize];
        // SAFETY: no index comes twice and the grid has one axis, so no other thread uses `at`.
        unsafe { out.write(at, out.read(at) + i as u32) };
    }
}

#[kernel]
pub fn tally(
    x: &[u8],
    bins: &[AtomicU32],
    least: &[AtomicI64],
    single: &[AtomicF32],
    double: &[AtomicF64],
) {
    if let Some(&x) = x.get(thread::index_1d()) {
        bins[usize::from(x)].fetch_add(1, Ordering::Relaxed);
        least[0].fetch_min(-i64::from(x), Ordering::Relaxed);
        single[0].fetch_add(x.into(), Ordering::Relaxed);
        double[0].fetch_add(f64::from(x) / 4.0, Ordering::AcqRel);
    }
}

/// Each of 32 threads makes each kind of update once.
#[kernel]
pub fn updates(narrow: &[AtomicI32], wide: &[AtomicU64]) {
    let (i, order) = (thread::index_1d() as i32, Ordering::AcqRel);
    narrow[0].fetch_sub(i, order);
    narrow[1].fetch_max(i - 16, Ordering::SeqCst);
    narrow[2].fetch_and(!(1 << (i % 4)), Ordering::Release);
    narrow[3].fetch_add(narrow[4].swap(i, order), Ordering::Relaxed);
    wide[0].fetch_max(1 << (32 + i), order);
    wide[1].fetch_or(1 << (2 * i), Ordering::Acquire);
    wide[2].fetch_xor(3 << i, order);
    let mut seen = wide[3].load(Ordering::Acquire);
    while let Err(other) = wide[3].compare_exchange(seen, 2 * seen, order, Ordering::Acquire) {
        seen = other;
    }
}

#[kernel]
pub fn halve(single: &[AtomicF32], double: &[AtomicF64]) {
    single[0].store(single[0].load(Ordering::Acquire) / 2.0, Ordering::Release);
    double[0].store(double[0].load(Ordering::SeqCst) / 2.0, Ordering::SeqCst);
}

/// Shared memory as each thread's own notepad, which needs no barrier.
#[kernel]
pub fn notepads(mut out: Output<[i64; 4]>) {
    let (first, second) = (shared_array![i16; 64], shared_array![i16; 64]);
    let (dynamic, i) = (
        ironwarp_kernels::shared::dynamic::<i64>(),
        thread::thread_idx_x(),
    );
    first.set(i, -(i as i16));
    second.set(i, 7);
    dynamic.set(i, 1 << 40);
    dynamic.fetch_add(i, i as i64);
    out.set([
        first.get(i).into(),
        second.get(i).into(),
        dynamic.get(i),
        dynamic.len() as i64,
    ]);
}

#[kernel]
pub fn scalar_math(x: &[f64], mut out: Output<[f64; 8]>) {
    use math::double::*;
    if let Some(&x) = x.get(thread::index_1d()) {
        let rounded = [floor(x), ceil(x), trunc(x), round(x), round_ties_even(x)];
        let [a, b, c, d, e] = rounded;
        out.set([
            a,
            b,
            c,
            d,
            e,
            sqrt(maximum(x, 0.0)),
            mul_add(x, x, minimum(x, 0.1)),
            sin(x),
        ]);
    }
}
