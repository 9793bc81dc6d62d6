//! The pieces that the host joins into a transform's kernel.
//!
//! A block holds some lines in shared memory. In each step a thread takes a *task*: it reads the points
//! of one butterfly, and writes the results to the same cells.

use super::{Point, butterfly, times};
use crate::arch::gpu::{self, shared};
use crate::arch::ports::{Call, hole, template};
use crate::arch::wire::wired;
use crate::ops::{block, deal_out};

/// The most steps that a kernel has.
pub const MOST_STEPS: usize = 5;

/// How the tasks of one step lie in a block.
#[derive(Clone, Copy)]
struct Tasks {
    lines: u32,
    per_line: u32,
    /// Whether neighbouring threads take neighbouring lines.
    is_across: bool,
    /// In words, as are the other pitches.
    line_pitch: u32,
    point_pitch: u32,
    /// The radix of each earlier step, and the pitch of its results. Radix 1 stands for no step.
    earlier: [[u32; 2]; MOST_STEPS - 1],
}
wired!(Tasks {
    lines,
    per_line,
    is_across,
    line_pitch,
    point_pitch,
    earlier
});

#[inline(always)]
fn divided(number: u32, divisor: u32) -> (u32, u32) {
    (number / divisor.max(1), number % divisor.max(1))
}

impl Tasks {
    /// A task's line in the grid, the frequency that the earlier steps have fixed, its position among the
    /// points that they have left, and the address of its first cell.
    #[inline(always)]
    fn place(self, task: u32) -> (u64, u64, u64, u32) {
        let (line, own) = match self.is_across {
            true => (divided(task, self.lines).1, divided(task, self.lines).0),
            false => divided(task, self.per_line),
        };
        let (mut word, mut position, mut frequencies) = (line * self.line_pitch, own, 1);
        for [radix, pitch] in self.earlier {
            let digit;
            (position, digit) = divided(position, radix);
            (word, frequencies) = (word + digit * pitch, frequencies * radix);
        }
        let line = u64::from(block()) * u64::from(self.lines) + u64::from(line);
        let address = shared::address(word + position * self.point_pitch);
        (
            line,
            (own - position * frequencies).into(),
            position.into(),
            address,
        )
    }
}

macro_rules! butterflies {
    ($call:ident $float:ident $($radix:literal)*) => {$(
        template!($call: concat!("transform_butterfly_", $radix, "_", stringify!($float)), |_none: ()| {
            let mut points: [Point<$float>; $radix] = hole!($call: "points")(());
            butterfly(&mut points);
            let () = hole!($call: "results")(points);
        });
    )*};
}

macro_rules! of_floats {
    ($call:ident $($float:ident)*) => {$(
        crate::with_radices!(butterflies $call $float);
        template!($call: concat!("transform_times_", stringify!($float)), |a: Point<$float>, b: Point<$float>| times(a, b));
        template!($call: concat!("transform_read_", stringify!($float)), |address: u32, offset: u32| {
            // SAFETY: the host sizes the block's memory, and puts a barrier between steps.
            unsafe { shared::read::<$float, 2>(address + offset) }
        });
        template!($call: concat!("transform_write_", stringify!($float)), |address: u32, offset: u32, point: Point<$float>| {
            // SAFETY: the cell exists, and in each step it is one task's.
            unsafe { shared::write(address + offset, point) }
        });
    )*};
}

/// Exports the templates on the GPU. On the CPU, it runs the one that `call` names, if it is here.
///
/// # Safety
/// The call is part of a launch that the host planned, whose addresses can be used here.
#[inline]
pub unsafe fn run(call: &Call<'_>) {
    of_floats!(call f32 f64);
    template!(call: "transform_step", |tasks: u32, threads: u32| deal_out(tasks, threads, hole!(call: "task")));
    template!(call: "transform_place", |task: u32, tasks: Tasks| tasks.place(task));
    template!(call: "transform_split", |number: u64, divisor: u32| {
        let (quotient, remainder) = divided(number as u32, divisor);
        [u64::from(quotient), u64::from(remainder)]
    });
    template!(call: "transform_barrier", |_none: ()| {
        // SAFETY: the host joins it between steps, where every thread of the block comes.
        unsafe { gpu::barrier() }
    });
}
