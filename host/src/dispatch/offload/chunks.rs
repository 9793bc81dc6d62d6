//! Cuts a pass over host memory into chunks that a GPU can run one by one. No driver calls.

use std::ops::Range;

use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use super::Pass;
use super::routes::{Route, Routes, Traffic};
use crate::cpu;
use crate::plan::{AxisPlan, AxisWork, Lines, MapPlan, Nest, Reducer, Source, Step, Walk};

/// Each operand's part of a slot starts on a multiple of this.
const ALIGNMENT: usize = 256;
/// The most elements of a launch. It bounds a reduction's partial results, and keeps a kernel well
/// under a display's watchdog.
const MOST_ELEMENTS: usize = 1 << 26;

impl<'p> Routes<'p> {
    /// Chunks of about `chunk_bytes(bytes to stage)`, in slots of `slot_bytes`.
    pub(super) fn cut(
        self,
        chunk_bytes: impl FnOnce(usize) -> usize,
        slot_bytes: usize,
    ) -> Result<Chunks<'p>, &'static str> {
        let count = self.pass.nest().len() / self.line;
        let usable = slot_bytes - ALIGNMENT * (self.routes.len() + 1);
        let wanted = chunk_bytes(self.staged_bytes(count, self.line)).min(usable);
        let fitting = |bytes: usize| wanted.checked_div(bytes).unwrap_or(usize::MAX);
        let line_bytes = self.staged_bytes(1, self.line);
        let carries = self.carries(usable);
        let is_long = line_bytes > wanted || self.line > MOST_ELEMENTS;
        let (lines, len) = if carries || (self.reducer().is_some() && is_long) {
            let per_element = self.staged_bytes(1, 1) - self.staged_bytes(1, 0);
            (1, 1 << fitting(per_element).clamp(1, MOST_ELEMENTS).ilog2())
        } else if line_bytes > usable {
            return Err("its lines are too long for a chunk");
        } else {
            let lines = fitting(line_bytes).min(MOST_ELEMENTS / self.line).max(1);
            // So that every chunk lies alike in the cache lines, and one kernel serves them all.
            (
                if lines > ALIGNMENT {
                    lines - lines % ALIGNMENT
                } else {
                    lines
                },
                self.line,
            )
        };
        let (lines, len) = (lines.min(count), len.min(self.line));
        // A slot starts with the room for a state.
        let (mut offsets, mut end) = (SmallVec::<[usize; 6]>::new(), ALIGNMENT);
        for (operand, &route) in self.routes.iter().enumerate() {
            offsets.push(if let Route::Over(input) = route {
                offsets[input]
            } else {
                end
            });
            end += self.room(operand, lines, len).next_multiple_of(ALIGNMENT);
        }
        assert!(end <= slot_bytes, "a chunk fits its slot");
        Ok(Chunks {
            all: self,
            offsets,
            count,
            lines,
            len,
            carries,
        })
    }
}

/// A pass in chunks. Each is some whole lines, or a subtree of one line.
pub(crate) struct Chunks<'p> {
    all: Routes<'p>,
    /// Where each operand is in a slot.
    offsets: SmallVec<[usize; 6]>,
    /// The lines of the pass.
    count: usize,
    /// The most lines of a chunk, and the most elements of each.
    lines: usize,
    len: usize,
    carries: bool,
}

/// What is wanted of a chunk.
#[derive(Clone, Copy)]
pub(super) enum Phase {
    /// Its results, as it is whole lines.
    Whole,
    /// Its state, or the count of the elements that it keeps.
    Total,
    /// Its results, given that of the chunks before it in its line, and its own.
    Results { before: u64, own: u64 },
}

/// What the GPU does with a chunk.
pub(super) enum Piece<'p> {
    Map(MapPlan<'p>),
    /// Whole lines.
    Lines(AxisPlan<'p>),
    /// A part of a line, to be folded to its state.
    Subtree(AxisPlan<'p>, &'static Reducer),
    /// A part of a line, to be scanned from the state in this walk.
    Continued(AxisPlan<'p>, Walk),
}

impl<'p> Chunks<'p> {
    pub(super) fn pass(&self) -> Pass<'p> {
        self.all.pass
    }

    pub(super) fn traffic(&self) -> Traffic {
        self.all.traffic()
    }

    fn per_line(&self) -> usize {
        self.all.line.div_ceil(self.len)
    }

    pub(super) fn number(&self) -> usize {
        self.count.div_ceil(self.lines) * self.per_line()
    }

    /// Whether the host has much to copy.
    pub(super) fn are_staged(&self) -> bool {
        self.all.staged_bytes(self.lines, self.len) > ALIGNMENT
    }

    /// For a scan or a compaction that goes in two phases, the chunks of each line.
    pub(super) fn carried_along(&self) -> Option<usize> {
        self.carries.then(|| self.per_line())
    }

    /// The reducer, if the chunks are subtrees of a reduction.
    pub(super) fn split_by(&self) -> Option<&'static Reducer> {
        self.all.reducer().filter(|_| self.per_line() > 1)
    }

    /// A chunk's lines, and its elements in each.
    fn bounds(&self, chunk: usize) -> (Range<usize>, Range<usize>) {
        let (line, first) = (
            chunk / self.per_line() * self.lines,
            chunk % self.per_line() * self.len,
        );
        (
            line..self.count.min(line + self.lines),
            first..self.all.line.min(first + self.len),
        )
    }

    /// The row-major numbers of an operand's elements in a chunk.
    fn numbers(&self, operand: usize, chunk: usize) -> Range<usize> {
        let ((lines, along), line) = (self.bounds(chunk), self.all.line);
        match self.all.routes[operand] {
            Route::Single => 0..1,
            _ if self.all.is_reduced(operand) => lines,
            _ => lines.start * line + along.start..(lines.end - 1) * line + along.end,
        }
    }

    /// Packs a chunk's inputs into the slot at `slot`, and gives the GPU's part.
    ///
    /// # Safety
    /// The host may use the pass's operands, and the caller has the chunk and the slot to itself.
    pub(super) unsafe fn stage(&self, chunk: usize, phase: Phase, slot: usize) -> Piece<'p> {
        let (all, (lines, along)) = (&self.all, self.bounds(chunk));
        let whole = all.pass.nest();
        let mut nest = Nest {
            rank: 2,
            extents: std::array::from_fn(|axis| {
                *[lines.len(), along.len()].get(axis).unwrap_or(&1)
            }),
            walks: SmallVec::new(),
            inputs: whole.inputs,
        };
        let operands = if matches!(phase, Phase::Total) || all.is_packed(whole.inputs) {
            whole.inputs
        } else {
            whole.walks.len()
        };
        for (operand, walk) in whole.walks[..operands].iter().enumerate() {
            let (numbers, staged) = (self.numbers(operand, chunk), slot + self.offsets[operand]);
            let (source, address, stride) = match all.routes[operand] {
                Route::Direct(address, stride) => {
                    let offset =
                        (numbers.start as isize).wrapping_mul(stride * walk.source.size() as isize);
                    (walk.source, address.wrapping_add_signed(offset), stride)
                }
                route => {
                    if operand < whole.inputs || self.reads_output() {
                        // SAFETY: the pass may read the operand, and `cut` left room for it in the slot.
                        unsafe { cpu::pack(walk, all.extents_of(operand), numbers, staged) };
                    }
                    (
                        Source::Memory(walk.source.dtype()),
                        staged,
                        isize::from(route != Route::Single),
                    )
                }
            };
            let steps = if all.is_reduced(operand) {
                [1, 0]
            } else {
                [along.len() as isize, 1]
            };
            let strides = std::array::from_fn(|axis| match nest.extents[axis] {
                1 => 0,
                _ => stride.wrapping_mul(steps[axis]),
            });
            nest.walks.push(Walk {
                source,
                address,
                strides,
            });
        }
        if let Phase::Results { before, .. } = phase {
            // SAFETY: a slot starts with room for a state.
            unsafe { (slot as *mut u64).write(before) };
        }
        self.piece(nest, phase, slot)
    }

    /// Whether a finishing program uses the output's old elements.
    fn reads_output(&self) -> bool {
        let is_old = |step: &Step| matches!(step, Step::Input(1, _));
        matches!(self.all.pass, Pass::Lines(plan)
            if plan.work.finish().is_some_and(|finish| finish.steps.iter().any(is_old)))
    }

    fn piece(&self, mut nest: Nest, phase: Phase, slot: usize) -> Piece<'p> {
        let plan = match self.all.pass {
            Pass::Map(&MapPlan {
                program, scalars, ..
            }) => {
                nest.follow_output();
                return Piece::Map(MapPlan {
                    program,
                    scalars,
                    nest,
                });
            }
            Pass::Lines(plan) => plan,
            Pass::Product(_) | Pass::Transform(_) => unreachable!("it has no routes"),
        };
        let cell = |dtype, address| Walk {
            source: Source::Memory(dtype),
            address,
            strides: Default::default(),
        };
        let of = |nest, work| AxisPlan {
            lines: Lines::new(nest, 0b10, false),
            work,
            ..*plan
        };
        match (plan.work, phase) {
            (AxisWork::Compact, _) => {
                let output = nest.inputs;
                let room = match phase {
                    Phase::Results { own, .. } => own as usize,
                    _ => 0,
                };
                let dtype = plan.lines.nest.walks[output].source.dtype();
                nest.walks.extend([
                    cell(dtype, slot + self.offsets[output]),
                    cell(DType::U64, slot),
                ]);
                Piece::Lines(of(nest, AxisWork::Pack { room, one_in: 1 }))
            }
            (AxisWork::Reduce { reducer, .. } | AxisWork::Scan { reducer, .. }, Phase::Total) => {
                let fields = reducer.fields().zip((slot..).step_by(size_of::<u64>()));
                nest.walks
                    .extend(fields.map(|((dtype, _), address)| cell(dtype, address)));
                Piece::Subtree(of(nest, plan.work), reducer)
            }
            (AxisWork::Scan { reducer, .. }, Phase::Results { .. }) => {
                Piece::Continued(of(nest, plan.work), cell(reducer.item, slot))
            }
            (work, _) => Piece::Lines(of(nest, work)),
        }
    }

    /// Copies a chunk's results out of its slot.
    ///
    /// # Safety
    /// As for [`Self::stage`], and the GPU's part is done.
    pub(super) unsafe fn unstage(&self, chunk: usize, phase: Phase, slot: usize) {
        let nest = self.all.pass.nest();
        for (operand, walk) in nest.walks.iter().enumerate().skip(nest.inputs) {
            if let (true, Phase::Results { before, own }) = (self.all.is_packed(operand), phase) {
                let [skipped, bytes] =
                    [before, own].map(|count| count as usize * walk.source.size());
                let (from, to) = (slot + self.offsets[operand], walk.address + skipped);
                // SAFETY: the output has room for all that is kept, of which this is the chunk's part.
                unsafe { (to as *mut u8).copy_from_nonoverlapping(from as *const u8, bytes) };
            } else if !matches!(self.all.routes[operand], Route::Direct(..)) {
                let (extents, staged) =
                    (self.all.extents_of(operand), slot + self.offsets[operand]);
                // SAFETY: the GPU has filled the slot, and no other thread writes these elements.
                unsafe { cpu::unpack(walk, extents, self.numbers(operand, chunk), staged) };
            }
        }
    }

    /// The numbers of a chunk's total.
    ///
    /// # Safety
    /// As for [`Self::unstage`].
    pub(super) unsafe fn total(&self, chunk: usize, slot: usize) -> [u64; 3] {
        let Some(AxisWork::Reduce { reducer, .. } | AxisWork::Scan { reducer, .. }) =
            self.all.work()
        else {
            // SAFETY: the GPU has written the count.
            return [unsafe { (slot as *const u64).read() }, 0, 0];
        };
        let mut numbers = [0; 3];
        for (field, (dtype, _)) in reducer.fields().enumerate() {
            let address = slot + field * size_of::<u64>();
            // SAFETY: the GPU has written the field.
            numbers[field] = unsafe {
                match dtype {
                    DType::U64 => (address as *const u64).read(),
                    _ => (address as *const u32).read().into(),
                }
            };
        }
        if reducer.indexes {
            numbers[1] += self.bounds(chunk).1.start as u64;
        }
        numbers
    }
}
