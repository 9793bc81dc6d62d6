//! Elements as unsigned keys, in the order of a sort.

use core::ops::{BitAnd, BitXor, Shr};

use crate::arch::wire::{Registers, Wire, wired};
use crate::scalar::DType;
use crate::shared::Number;

/// How the bits of an element type are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// All of them.
    pub bits: u32,
    /// Those of a float's fraction, or 0 for an integer.
    pub fraction: u32,
    /// Whether the highest is a sign.
    pub is_signed: bool,
}
wired!(Format {
    bits,
    fraction,
    is_signed
});

impl Format {
    /// That of `dtype`.
    #[inline(always)]
    pub const fn of(dtype: DType) -> Self {
        use DType::*;
        Self {
            bits: 8 * dtype.size() as u32,
            fraction: match dtype {
                F16 => 10,
                Bf16 => 7,
                F32 => 23,
                F64 => 52,
                _ => 0,
            },
            is_signed: !matches!(dtype, Bool | U8 | U16 | U32 | U64),
        }
    }

    /// Whether it needs a `u64` as its [`Word`].
    #[inline(always)]
    pub const fn is_long(self) -> bool {
        self.bits > 32
    }
}

/// A register that holds a key: `u32` or `u64`.
pub trait Word:
    Number + Ord + Into<u64> + BitAnd<Output = Self> + BitXor<Output = Self> + Shr<u32, Output = Self>
{
    /// No bit is set.
    const NONE: Self;
    /// Every bit is set.
    const ALL: Self;

    /// The sum, which wraps.
    fn plus(self, other: Self) -> Self;
    /// The difference, which wraps.
    fn minus(self, other: Self) -> Self;
    /// The 32 bits from bit `start` on. It may lie outside the word, on either side.
    fn window(self, start: i32) -> u32;
}

macro_rules! words {
    ($($word:ty),*) => {$(
        impl Word for $word {
            const NONE: Self = 0;
            const ALL: Self = Self::MAX;

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            #[inline(always)]
            fn window(self, start: i32) -> u32 {
                self.unbounded_shr(start as u32) as u32 | (self as u32).unbounded_shl(-start as u32)
            }
        }
    )*};
}
words!(u32, u64);

/// The order of a sort: -0 equals +0, and all NaNs are equal and above infinity.
///
/// An element's *code* keeps all of its bits, and rises with it. Its *key* is what is compared.
#[derive(Clone, Copy)]
pub struct Order<W> {
    all: W,
    /// The number of the highest bit.
    top: u32,
    /// The bits below a float's sign, which fall as a negative one rises. None for an integer.
    magnitude: W,
    /// The code of 0.
    zero: W,
    /// The code of the first NaN, or of the highest integer.
    highest: W,
    /// What makes the last key one with all bits set, together with `reversal`.
    lift: W,
    reversal: W,
}

impl<W: Word> Wire for Order<W> {
    #[inline(always)]
    fn read(registers: &mut impl Registers) -> Self {
        Self::new(Wire::read(registers), Wire::read(registers))
    }

    fn write(self, _: &mut impl Registers) {
        unreachable!("an order is only an input")
    }
}

impl<W: Word> Order<W> {
    /// The order of elements that fit a `W`.
    #[inline(always)]
    pub fn new(format: Format, is_descending: bool) -> Self {
        let all = u64::MAX >> (64 - format.bits);
        let nans = (1u64 << format.fraction) - 1;
        let spare = (2 * nans).saturating_sub(1);
        let only_if = |holds: bool, bits: u64| W::from_register(if holds { bits } else { 0 });
        Self {
            all: W::from_register(all),
            top: format.bits - 1,
            magnitude: only_if(nans > 0, all >> 1),
            zero: only_if(format.is_signed, (all ^ all >> 1) - nans),
            highest: W::from_register(all - spare),
            lift: only_if(!is_descending, spare),
            reversal: only_if(is_descending, all),
        }
    }

    #[inline(always)]
    fn is_float(self) -> bool {
        self.magnitude != W::NONE
    }

    /// A negative float with the bits below its sign flipped, and any other element as it is.
    #[inline(always)]
    fn flipped(self, bits: W) -> W {
        bits ^ (W::NONE.minus(bits >> self.top) & self.magnitude)
    }

    /// -∞ has the code 0, so negative NaNs wrap around to the top.
    #[inline(always)]
    pub fn code(self, bits: u64) -> W {
        self.flipped(W::from_register(bits)).plus(self.zero) & self.all
    }

    /// The reverse of [`Self::code`].
    #[inline(always)]
    pub fn bits(self, code: W) -> u64 {
        self.flipped(code.minus(self.zero) & self.all).into()
    }

    /// [`Self::key`], except in the lowest byte of -0.
    #[inline(always)]
    pub fn rough_key(self, code: W) -> W {
        code.min(self.highest).plus(self.lift) ^ self.reversal
    }

    /// Keys are equal where their elements are, and the last has all of the format's bits set.
    #[inline(always)]
    pub fn key(self, code: W) -> W {
        let is_zero = self.is_float() & (code == self.zero.minus(W::from_register(1)));
        self.rough_key(if is_zero { self.zero } else { code })
    }

    /// The key of an element.
    #[inline(always)]
    pub fn key_of(self, bits: u64) -> W {
        self.key(self.code(bits))
    }

    /// The code of an element with this key.
    #[inline(always)]
    pub fn code_with(self, key: W) -> W {
        (key ^ self.reversal).minus(self.lift)
    }

    /// The code of an element that none comes after.
    #[inline(always)]
    pub fn last_code(self) -> W {
        self.code_with(self.all)
    }

    /// Whether this is the key of NaN.
    #[inline(always)]
    pub fn is_nan(self, key: W) -> bool {
        self.is_float() & (key == self.rough_key(self.all))
    }

    /// Whether elements with different bits have this key.
    #[inline(always)]
    pub fn is_shared(self, key: W) -> bool {
        self.is_nan(key) | (self.is_float() & (key == self.key_of(0)))
    }
}
