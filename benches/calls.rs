//! What a call costs through the C library, beside the same call from Rust.
//!
//! ```sh
//! capi/install PREFIX && cargo bench --bench calls -- PREFIX/lib/libironwarp_capi.so
//! ```

use std::ffi::{CStr, c_char, c_void};
use std::hint::black_box;
use std::time::Instant;
use std::{env, ptr};

use anyhow::{Result, bail, ensure};
use ironwarp::ImageViewMut;
use ironwarp::prelude::*;
use libloading::Library;

/// The most that the boundary may add, in nanoseconds.
const ALLOWED: f64 = 1000.0;
/// The two take turns, so that both see the same machine.
const TURNS: usize = 301;
/// Few enough that a GPU's queue never fills.
const CALLS: usize = 100;
const SHAPE: [usize; 2] = [32, 32];
const LEN: usize = SHAPE[0] * SHAPE[1];

// From ironwarp.h.
const F32: i32 = 12;
const BINARY_ADD: i32 = 1;
const REDUCTION_SUM: i32 = 1;

type Handle = *mut c_void;

/// A closure that calls a function of the library, and gives its status.
macro_rules! c_call {
    ($library:expr, $name:ident($($argument:expr => $kind:ty),*) $(-> $output:ty)?) => {{
        // SAFETY: each use states the function's signature, as the header has it.
        let function = *unsafe {
            $library.get::<unsafe extern "C" fn($($kind),*) $(-> $output)?>(stringify!($name))?
        };
        // SAFETY: each use passes live handles, and pointers to what the header asks for.
        move || unsafe { function($($argument),*) }
    }};
}

/// The handle that a function of the library makes. It lives until the process ends.
macro_rules! c_new {
    ($library:expr, $name:ident($($argument:expr => $kind:ty),*)) => {{
        let mut handle: Handle = ptr::null_mut();
        let out = &raw mut handle;
        let status = c_call!($library, $name($($argument => $kind,)* out => *mut Handle) -> i32)();
        check($library, status)?;
        handle
    }};
}

fn check(library: &Library, status: i32) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    let message = c_call!(library, iw_last_error() -> *const c_char)();
    // SAFETY: it is never null, and ends in NUL.
    bail!("{:?}", unsafe { CStr::from_ptr(message) })
}

struct Table<'a> {
    library: &'a Library,
    device: Device,
    c_device: Handle,
    worst: f64,
}

impl Table<'_> {
    fn row(
        &mut self,
        work: &str,
        mut from_rust: impl FnMut() -> ironwarp::Result<()>,
        mut from_c: impl FnMut() -> i32,
    ) -> Result<()> {
        let (library, c_device) = (self.library, self.c_device);
        let c_wait = c_call!(library, iw_device_synchronize(c_device => Handle) -> i32);
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..TURNS {
            times[0].push(per_call(|| Ok(from_rust()?))?);
            self.device.synchronize()?;
            times[1].push(per_call(|| check(library, from_c()))?);
            check(library, c_wait())?;
        }
        let [rust, c] =
            times.map(|mut times| *times.select_nth_unstable_by(TURNS / 2, f64::total_cmp).1);
        let place = if self.device.is_gpu() { "GPU" } else { "CPU" };
        println!(
            "| {work} | {place} | {rust:.0} | {c:.0} | {:+.0} |",
            c - rust
        );
        self.worst = self.worst.max(c - rust);
        Ok(())
    }

    fn host_pointers(&mut self) -> Result<()> {
        let (x, mut y, mut c_y) = ([1.0f32; LEN], [0.0f32; LEN], [0.0f32; LEN]);
        let (auto, from, to) = (Device::auto(), x.as_ptr(), c_y.as_mut_ptr());
        self.row(
            "SAXPY on host pointers",
            || {
                let mut y = ArrayViewMut::from(black_box(&mut y[..])).on_mut(&auto)?;
                blas::axpy(2.0, &ArrayView::from(&x[..]), &mut y)
            },
            c_call!(self.library, iw_saxpy(LEN => usize, 2.0 => f32, from => *const f32, to => *mut f32) -> i32),
        )?;
        ensure!(
            [y, c_y] == [[(2 * TURNS * CALLS) as f32; LEN]; 2],
            "SAXPY is wrong"
        );
        Ok(())
    }

    fn arrays(&mut self) -> Result<()> {
        let (library, c_device) = (self.library, self.c_device);
        let x = Array::full(&self.device, SHAPE, 1.0f32)?;
        let mut y = Array::<f32>::zeros(&self.device, SHAPE)?;
        let zeros = || -> Result<Handle> {
            Ok(
                c_new!(library, iw_array_zeros(c_device => Handle, F32 => i32, 2 => usize, &SHAPE => &[usize; 2])),
            )
        };
        let (c_x, c_y) = (zeros()?, zeros()?);
        let write = c_call!(library, iw_array_write(c_x => Handle, &[1.0; LEN] => &[f32; LEN], 4 * LEN => usize) -> i32);
        check(library, write())?;
        let leaf = c_new!(library, iw_expr_array(c_x => Handle));
        let c_formula =
            c_new!(library, iw_expr_binary(BINARY_ADD => i32, leaf => Handle, leaf => Handle));
        let formula = &x + &x;

        let mut node: Handle = ptr::null_mut();
        let out = &raw mut node;
        let build = c_call!(library, iw_expr_binary(BINARY_ADD => i32, leaf => Handle, leaf => Handle, out => *mut Handle) -> i32);
        let free = c_call!(library, iw_expr_free(*out => Handle));
        let elements = x.expr();
        let from_rust = || {
            drop(black_box(&elements + &elements));
            Ok(())
        };
        self.row("Building and freeing a sum", from_rust, || {
            (build(), free()).0
        })?;
        self.row(
            "Assigning an expression",
            || y.assign(&formula),
            c_call!(library, iw_expr_assign(c_formula => Handle, c_y => Handle) -> i32),
        )?;
        self.row(
            "axpy",
            || blas::axpy(2.0, &x, &mut y),
            c_call!(library, iw_blas_axpy(2.0 => f64, c_x => Handle, c_y => Handle) -> i32),
        )?;
        let mut image = ImageViewMut::from_array(y.view_mut())?;
        self.row(
            "Scale and bias of an image",
            || image.scale_bias(1.0, 1.0),
            c_call!(library, iw_image_scale_bias(c_y => Handle, 1.0 => f64, 1.0 => f64, c_y => Handle) -> i32),
        )?;
        let (mut sum, mut c_sum) = (0.0, 0.0f32);
        let (items, result) = (
            c_new!(library, iw_expr_array(c_y => Handle)),
            &raw mut c_sum,
        );
        self.row(
            "Sum, to the host",
            || black_box(&y).sum().map(|found| sum = found),
            c_call!(library, iw_reduce(REDUCTION_SUM => i32, items => Handle, F32 => i32, result => *mut f32) -> i32),
        )?;
        let wanted = (LEN * (2 + 3 * TURNS * CALLS)) as f32;
        ensure!(
            [sum, c_sum] == [wanted; 2],
            "the sums are {sum} and {c_sum}, not {wanted}"
        );
        Ok(())
    }
}

/// Nanoseconds.
fn per_call(mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    (0..CALLS).try_for_each(|_| call())?;
    Ok(start.elapsed().as_secs_f64() * 1e9 / CALLS as f64)
}

fn main() -> Result<()> {
    let is_library = |path: &std::ffi::OsString| path.to_string_lossy().contains("ironwarp_capi");
    let Some(path) = env::args_os().skip(1).find(is_library) else {
        println!("calls: skipped, as no argument is the path of libironwarp_capi.so");
        return Ok(());
    };
    // SAFETY: the library runs nothing when it is opened.
    let library = &unsafe { Library::new(path)? };
    println!(
        "| Call, on {LEN} floats | Device | Rust, ns | C, ns | Difference |\n|---|---|--:|--:|--:|"
    );
    let mut table = Table {
        library,
        device: Device::cpu(),
        c_device: c_new!(library, iw_device_cpu()),
        worst: f64::MIN,
    };
    table.host_pointers()?;
    table.arrays()?;
    match Device::cuda(0) {
        Ok(gpu) => {
            (table.device, table.c_device) = (gpu, c_new!(library, iw_device_cuda(0 => usize)));
            table.arrays()?;
        }
        Err(reason) => {
            ensure!(
                env::var_os("IRONWARP_REQUIRE_GPU").is_none_or(|value| value != "1"),
                reason
            );
            println!("No GPU rows: {reason}");
        }
    }
    ensure!(
        table.worst < ALLOWED,
        "C adds {:.0} ns, and may add {ALLOWED}",
        table.worst
    );
    Ok(())
}
