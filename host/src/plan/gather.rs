//! What both back ends know of gathers: which loads read rows of a table, and a bad index's error.
//!
//! A gather loads from `index * step + start`, where `start` is a counter, or such a sum itself.

use ironwarp_kernels::functions::{Function as _, InRange, MulAdd};
use ironwarp_kernels::mailbox::Stray;
use ironwarp_kernels::scalar::DType;
use smallvec::{SmallVec, smallvec};

use super::{Function, Nest, Program, Source, Step, Value};
use crate::{Error, ErrorKind};

/// Shorter rows are not worth finding.
pub(crate) const SHORTEST_ROW: usize = 8;
/// The alignment of a GPU's widest access.
const ALIGNMENT: u64 = 16;

impl Function {
    /// Whether it checks a gather's index. Its arguments are a position, the index and an extent.
    pub(crate) fn checks_index(&self) -> bool {
        self.user.is_none() && self.name == InRange::<u64>::NAME
    }
}

impl Step {
    /// The index, the step and the start, if it could give a gather's address.
    pub(crate) fn as_displacement(&self) -> Option<[Value; 3]> {
        match *self {
            Self::Call(function, arguments) if function == Function::of::<MulAdd<u64>>() => {
                Some(arguments)
            }
            _ => None,
        }
    }
}

/// What the later steps do with a value.
#[derive(Clone, Copy)]
enum Use {
    None,
    /// They only displace it and load from there. The number has a bit for each loop that changes an
    /// index, and the flag says whether every step keeps the alignment.
    Start(DType, u16, bool),
    Other,
}

impl Use {
    fn add(&mut self, other: Self) {
        *self = match (*self, other) {
            (Self::None, _) => other,
            (Self::Start(dtype, loops, aligned), Self::Start(same, more, also))
                if dtype == same =>
            {
                Self::Start(dtype, loops | more, aligned && also)
            }
            _ => Self::Other,
        };
    }
}

impl Nest {
    /// Makes a [`Source::Table`] of each counter from which `program` gathers whole rows.
    #[inline]
    pub(crate) fn find_tables(&mut self, program: &Program, scalars: &[u64]) {
        if program.has_loads() {
            self.find_tables_of_loads(program, scalars);
        }
    }

    #[inline(never)]
    fn find_tables_of_loads(&mut self, program: &Program, scalars: &[u64]) {
        let (steps, loops) = (&program.steps, self.changing_loops(program));
        let mut uses: SmallVec<[Use; 16]> = smallvec![Use::None; steps.len()];
        (program.results.iter()).for_each(|&result| uses[usize::from(result)] = Use::Other);
        for (position, step) in steps.iter().enumerate().rev() {
            let mut others = step.arguments();
            match (*step, uses[position]) {
                (Step::Load(dtype, address), _) => {
                    uses[usize::from(address)].add(Use::Start(dtype, 0, true));
                    continue;
                }
                (Step::Input(number, _), Use::Start(dtype, indexed, is_aligned)) => {
                    self.make_table(number.into(), dtype, indexed, is_aligned);
                }
                (_, Use::Start(dtype, indexed, is_aligned)) => {
                    let arguments = step.as_displacement().map(|all| all.map(usize::from));
                    if let Some([index, by, start]) = arguments
                        && let Step::Scalar(by, _) = steps[by]
                    {
                        let keeps = scalars[usize::from(by)].is_multiple_of(ALIGNMENT);
                        uses[start].add(Use::Start(
                            dtype,
                            indexed | loops[index],
                            is_aligned && keeps,
                        ));
                        others = &others[..2];
                    }
                }
                _ => {}
            }
            (others.iter()).for_each(|&value| uses[usize::from(value)] = Use::Other);
        }
    }

    /// For each step, a bit for each loop that may change its value.
    pub(crate) fn changing_loops(&self, program: &Program) -> SmallVec<[u16; 16]> {
        let mut loops = SmallVec::<[u16; 16]>::new();
        for step in &program.steps {
            let of_arguments = step.arguments().iter().map(|&it| loops[usize::from(it)]);
            loops.push(match *step {
                Step::Input(number, _) => {
                    let strides = self.walks[usize::from(number)].strides;
                    (0..self.rank)
                        .map(|axis| u16::from(strides[axis] != 0) << axis)
                        .sum()
                }
                Step::Fold(..) => u16::MAX,
                _ => of_arguments.fold(0, |all, its| all | its),
            });
        }
        loops
    }

    fn make_table(&mut self, input: usize, dtype: DType, indexed: u16, is_aligned: bool) {
        let (walk, size) = (&mut self.walks[input], dtype.size() as isize);
        let is_row = |axis: usize| {
            self.extents[axis] >= SHORTEST_ROW
                && walk.strides[axis].abs() == size
                && indexed >> axis & 1 == 0
        };
        if walk.source == Source::Counter
            && (0..self.rank).any(is_row)
            && walk.address.is_multiple_of(dtype.size())
            && walk.strides.iter().all(|stride| stride % size == 0)
        {
            walk.source = Source::Table { dtype, is_aligned };
            walk.strides = walk.strides.map(|stride| stride / size);
        }
    }
}

#[cold]
pub(crate) fn stray_error(stray: Stray) -> Error {
    let (position, extent) = (stray.position, stray.extent);
    let index = match stray.is_signed {
        0 => i128::from(stray.index),
        _ => i128::from(stray.index as i64),
    };
    let cause = format_args!(
        "index {index}, at position {position} of a gather's indices, is outside an axis of extent {extent}"
    );
    Error::new(ErrorKind::OutOfBounds, cause)
}
