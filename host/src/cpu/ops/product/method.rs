//! The loops that multiply each type. Nothing else is generic, so a program has only those it needs.

use half::{bf16, f16};
use ironwarp_kernels::functions::Cast;
use ironwarp_kernels::scalar::{Arithmetic, DType};

use crate::plan::ProductPlan;
use crate::simd::product::Microkernels;
use crate::simd::{Apply, Run, apply};

/// Converts contiguous elements to another type.
#[derive(Clone, Copy)]
pub(super) struct Conversion(Apply);

impl Conversion {
    /// # Safety
    /// Both sides hold `len` elements. They share no memory, or start together and `to` is narrower.
    pub(super) unsafe fn run(self, from: *const u8, to: *mut u8, len: usize) {
        // SAFETY: both hold `len` elements, and each is read before its place is written.
        unsafe { self.0(&[Run::at(from); 3], to, len) }
    }
}

/// How to multiply one type. Those of fewer than 32 bits are widened to that.
pub(super) struct Loops {
    microkernels: &'static [Microkernels],
    widen: Option<Conversion>,
    narrow: Option<Conversion>,
}

impl Loops {
    /// Integers wrap, so signed and unsigned ones give the same bits, and share their loops.
    pub(super) const fn of<T: Arithmetic>() -> Self {
        match T::DTYPE {
            DType::Bool | DType::I8 | DType::U8 => Self::widened::<i8, i32>(),
            DType::I16 | DType::U16 => Self::widened::<i16, i32>(),
            DType::I32 | DType::U32 => Self::direct::<i32>(),
            DType::I64 | DType::U64 => Self::direct::<i64>(),
            DType::F16 => Self::widened::<f16, f32>(),
            DType::Bf16 => Self::widened::<bf16, f32>(),
            DType::F32 => Self::direct::<f32>(),
            DType::F64 => Self::direct::<f64>(),
            DType::ComplexF32 | DType::ComplexF64 => panic!("no scalar is complex"),
        }
    }

    const fn direct<T: Arithmetic>() -> Self {
        Self {
            microkernels: Microkernels::all::<T>(),
            widen: None,
            narrow: None,
        }
    }

    const fn widened<T: Arithmetic, Wide: Arithmetic>() -> Self {
        Self {
            widen: Some(Conversion(apply::<Cast<T, Wide>>)),
            narrow: Some(Conversion(apply::<Cast<Wide, T>>)),
            ..Self::direct::<Wide>()
        }
    }

    /// A method for each instruction set, from the fastest.
    pub(super) fn methods(&self, plan: &ProductPlan<'_>) -> impl Iterator<Item = Method> {
        let narrow = self.narrow.filter(|_| plan.sum_dtype() == plan.dtype());
        self.microkernels.iter().map(move |kernels| Method {
            kernels,
            widen: self.widen,
            narrow,
        })
    }

    pub(super) fn fastest(&self, plan: &ProductPlan<'_>) -> Method {
        (self.methods(plan).find(Method::is_supported)).expect("the portable form runs anywhere")
    }
}

/// The loops for one product with one instruction set.
pub(super) struct Method {
    pub(super) kernels: &'static Microkernels,
    /// From the factors to the microkernels' type.
    pub(super) widen: Option<Conversion>,
    /// From that to the type in which the program takes the sums.
    pub(super) narrow: Option<Conversion>,
}

impl Method {
    pub(super) fn is_supported(&self) -> bool {
        (self.kernels.is_supported)()
    }
}
