//! What is computed for each element.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

use ironwarp_kernels::functions;
use ironwarp_kernels::scalar::{DType, Scalar};
use smallvec::SmallVec;

use super::{Reducer, UserTemplate};
use crate::simd;

/// A step's result, by the step's position.
pub(crate) type Value = u16;

/// A scalar function of the kernels crate, with its types erased.
///
/// These are made where an expression is built, so a program contains CPU code only for the
/// functions and types that it uses.
#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) name: &'static str,
    pub(crate) types: &'static [DType],
    /// The name and the types, packed. Not the address: each crate that uses it has its own copy.
    id: [u64; 2],
    pub(crate) arity: usize,
    pub(crate) output: DType,
    pub(crate) cost: u16,
    pub(crate) apply: simd::Apply,
    /// `None` for one of ours.
    pub(crate) user: Option<UserTemplate>,
}

impl Function {
    #[inline(always)]
    pub(crate) const fn of<F: functions::Function>() -> &'static Self {
        &const {
            Self {
                name: F::NAME,
                types: F::TYPES,
                id: packed(F::NAME.as_bytes(), F::TYPES),
                arity: arity::<F>(),
                output: F::Output::DTYPE,
                cost: F::COST,
                apply: simd::apply::<F>,
                user: None,
            }
        }
    }

    /// `F`, with another loop for the CPU.
    pub(crate) const fn with_loop<F: functions::Function>(apply: simd::Apply) -> Self {
        Self {
            apply,
            ..*Self::of::<F>()
        }
    }

    /// A user's function. It equals no other, whatever its name.
    pub(crate) fn of_user<F: functions::Function>(
        template: UserTemplate,
        cost: u16,
        apply: simd::Apply,
    ) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self {
            name: F::NAME,
            types: F::TYPES,
            // No packed name has a byte with all bits set.
            id: [MADE.fetch_add(1, Ordering::Relaxed), u64::MAX],
            arity: arity::<F>(),
            output: F::Output::DTYPE,
            cost,
            apply,
            user: Some(template),
        }
    }
}

const fn arity<F: functions::Function>() -> usize {
    1 + (size_of::<F::B>() > 0) as usize + (size_of::<F::C>() > 0) as usize
}

const fn packed(name: &[u8], types: &[DType]) -> [u64; 2] {
    assert!(
        name.len() + types.len() <= 16,
        "the function's name is too long"
    );
    let (mut bits, mut i) = (0u128, 0);
    while i < name.len() + types.len() {
        bits = bits << 8
            | if i < name.len() {
                name[i]
            } else {
                types[i - name.len()] as u8
            } as u128;
        i += 1;
    }
    [bits as u64, (bits >> 64) as u64]
}

impl PartialEq for Function {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Function {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// The element of the nest's input with this number.
    Input(u16, DType),
    /// The scalar with this number. Its value is not part of the program.
    Scalar(u16, DType),
    /// A function of earlier steps. Arguments past its arity repeat the first.
    Call(&'static Function, [Value; 3]),
    /// The element at the address that an earlier step gives.
    Load(DType, Value),
    /// The result of an earlier step's whole line, for each element of that line.
    Fold(&'static Reducer, Value),
}

impl Step {
    #[inline]
    pub(crate) fn call(function: &'static Function, arguments: &[Value]) -> Self {
        debug_assert_eq!(arguments.len(), function.arity);
        Self::Call(
            function,
            std::array::from_fn(|i| *arguments.get(i).unwrap_or(&arguments[0])),
        )
    }

    /// The type of its result.
    #[inline]
    pub(crate) fn dtype(&self) -> DType {
        match *self {
            Self::Input(_, dtype) | Self::Scalar(_, dtype) | Self::Load(dtype, _) => dtype,
            Self::Call(function, _) => function.output,
            Self::Fold(reducer, _) => reducer.output,
        }
    }

    pub(crate) fn arguments(&self) -> &[Value] {
        match self {
            Self::Call(function, arguments) => &arguments[..function.arity],
            Self::Load(_, argument) | Self::Fold(_, argument) => std::slice::from_ref(argument),
            Self::Input(..) | Self::Scalar(..) => &[],
        }
    }
}

// In few words, as every launch looks its kernel up by them.
impl Hash for Step {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let mut head =
            |kind: u16, [a, b, c]: [u16; 3]| state.write_u64(bytemuck::cast([kind, a, b, c]));
        match *self {
            Self::Input(number, dtype) => head(0, [number, dtype as u16, 0]),
            Self::Scalar(number, dtype) => head(1, [number, dtype as u16, 0]),
            Self::Load(dtype, addresses) => head(2, [addresses, dtype as u16, 0]),
            Self::Call(function, arguments) => {
                head(3, arguments);
                function.id.iter().for_each(|&word| state.write_u64(word));
            }
            Self::Fold(reducer, items) => {
                head(4, [items, 0, 0]);
                reducer.hash(state);
            }
        }
    }
}

/// Steps in an order where each follows its arguments.
#[derive(Clone, Debug, Default, Hash)]
pub(crate) struct Program {
    pub(crate) steps: SmallVec<[Step; 16]>,
    pub(crate) results: SmallVec<[Value; 4]>,
}

impl Program {
    pub(crate) const EMPTY: Self = Self {
        steps: SmallVec::new_const(),
        results: SmallVec::new_const(),
    };

    /// The bytes of one element of `value`.
    #[inline]
    pub(crate) fn size_of(&self, value: Value) -> usize {
        self.steps[usize::from(value)].dtype().size()
    }

    /// The program whose results are its inputs.
    pub(crate) fn copying(dtypes: impl IntoIterator<Item = DType>) -> Self {
        let steps: SmallVec<_> = (0..)
            .zip(dtypes)
            .map(|(number, dtype)| Step::Input(number, dtype))
            .collect();
        Self {
            results: (0..steps.len() as u16).collect(),
            steps,
        }
    }

    /// Has the other steps read `function` of the first in its place.
    pub(crate) fn insert_after_first(&mut self, function: &'static Function) {
        for step in &mut self.steps {
            match step {
                Step::Call(_, arguments) => *arguments = arguments.map(|argument| argument + 1),
                Step::Load(_, argument) | Step::Fold(_, argument) => *argument += 1,
                Step::Input(..) | Step::Scalar(..) => {}
            }
        }
        self.results.iter_mut().for_each(|result| *result += 1);
        self.steps.insert(1, Step::call(function, &[0]));
    }

    /// `next` of this program's one result, in place of its input 0. The scalars of each move up by so many.
    pub(crate) fn then(&self, next: &Self, moved: [usize; 2]) -> Self {
        let mut joined = Self::EMPTY;
        for (nth, part) in [self, next].into_iter().enumerate() {
            let mut places = SmallVec::<[Value; 16]>::new();
            for &step in &part.steps {
                let place = |value: Value| places[usize::from(value)];
                joined.steps.push(match step {
                    Step::Input(0, _) if nth == 1 => {
                        places.push(joined.results[0]);
                        continue;
                    }
                    Step::Input(..) => step,
                    Step::Scalar(number, dtype) => Step::Scalar(number + moved[nth] as u16, dtype),
                    Step::Call(function, arguments) => Step::Call(function, arguments.map(place)),
                    Step::Load(dtype, address) => Step::Load(dtype, place(address)),
                    Step::Fold(reducer, items) => Step::Fold(reducer, place(items)),
                });
                places.push(joined.steps.len() as Value - 1);
            }
            joined.results = part
                .results
                .iter()
                .map(|&value| places[usize::from(value)])
                .collect();
        }
        joined
    }

    /// Whether it loads from addresses that it computes.
    pub(crate) fn has_loads(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Load(..)))
    }

    /// Whether it calls a user's function, which may give other results each time.
    pub(crate) fn has_user_functions(&self) -> bool {
        (self.steps.iter())
            .any(|step| matches!(step, Step::Call(function, _) if function.user.is_some()))
    }

    /// Whether an element may end in an error: a user's function may panic, and an index be out of range.
    pub(crate) fn may_fail(&self) -> bool {
        let may_fail = |function: &Function| function.user.is_some() || function.checks_index();
        (self.steps.iter())
            .any(|step| matches!(step, Step::Call(function, _) if may_fail(function)))
    }

    /// The inputs that only name a random function's block. Any value with the same quotient by 4
    /// would do for them.
    pub(crate) fn block_inputs(&self) -> impl Iterator<Item = usize> + '_ {
        use functions::{Function as _, NormalDraw, Uniform};
        let mates = self.steps.iter().filter_map(|step| match *step {
            Step::Call(function, [_, mate, _]) if function.user.is_none() => {
                [Uniform::<f32>::NAME, NormalDraw::<f32>::NAME]
                    .contains(&function.name)
                    .then_some(mate)
            }
            _ => None,
        });
        mates.filter_map(|mate| match self.steps[usize::from(mate)] {
            Step::Input(number, _) => Some(number.into()),
            _ => None,
        })
    }

    /// Whether its result is the key of an element of one or two bytes, and so no longer than that.
    pub(crate) fn gives_short_keys(&self) -> bool {
        use functions::{FallingKey, Function as _, RisingKey};
        matches!(self.steps[usize::from(self.results[0])], Step::Call(function, _)
            if function.user.is_none()
                && [RisingKey::<u8>::NAME, FallingKey::<u8>::NAME].contains(&function.name)
                && function.types[0].size() <= 2)
    }

    /// About how many instructions an element takes.
    pub(crate) fn cost(&self) -> usize {
        let cost = |step: &Step| match step {
            Step::Input(..) | Step::Load(..) | Step::Fold(..) => 4,
            Step::Scalar(..) => 0,
            Step::Call(function, _) => usize::from(function.cost),
        };
        self.steps.iter().map(cost).sum::<usize>().max(1)
    }
}
