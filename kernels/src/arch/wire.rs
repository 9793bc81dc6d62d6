//! How values pass between a template and the host's code: field by field, in registers.

use crate::scalar::Stored;

/// A sequence of 32-bit and 64-bit registers.
pub(crate) trait Registers {
    fn read_word(&mut self) -> u32;
    fn read_long(&mut self) -> u64;
    fn write_word(&mut self, value: u32);
    fn write_long(&mut self, value: u64);

    /// Reads one element: from a 64-bit register if it needs one, and otherwise from a 32-bit one.
    #[inline(always)]
    fn read_stored<T: Stored>(&mut self) -> T {
        T::from_register(match size_of::<T>() {
            0 => 0,
            8 => self.read_long(),
            _ => self.read_word().into(),
        })
    }

    #[inline(always)]
    fn write_stored<T: Stored>(&mut self, value: T) {
        match size_of::<T>() {
            0 => {}
            8 => self.write_long(value.to_register()),
            _ => self.write_word(value.to_register() as u32),
        }
    }
}

/// A value that passes through registers.
pub(crate) trait Wire: Sized {
    fn read(registers: &mut impl Registers) -> Self;
    fn write(self, registers: &mut impl Registers);
}

impl<T: Stored> Wire for T {
    #[inline(always)]
    fn read(registers: &mut impl Registers) -> Self {
        registers.read_stored()
    }
    #[inline(always)]
    fn write(self, registers: &mut impl Registers) {
        registers.write_stored(self);
    }
}

impl<T: Wire, const N: usize> Wire for [T; N] {
    #[inline(always)]
    fn read(registers: &mut impl Registers) -> Self {
        core::array::from_fn(
            #[inline(always)]
            |_| T::read(registers),
        )
    }
    #[inline(always)]
    fn write(self, registers: &mut impl Registers) {
        for item in self {
            item.write(registers);
        }
    }
}

macro_rules! tuples {
    ($(($($item:ident $index:tt),*))*) => {$(
        impl<$($item: Wire),*> Wire for ($($item,)*) {
            #[inline(always)]
            fn read(registers: &mut impl Registers) -> Self {
                ($($item::read(registers),)*)
            }
            #[inline(always)]
            fn write(self, registers: &mut impl Registers) {
                $(self.$index.write(registers);)*
            }
        }
    )*};
}
tuples!((A 0)(A 0, B 1)(A 0, B 1, C 2)(A 0, B 1, C 2, D 3)(A 0, B 1, C 2, D 3, E 4));

/// Implements [`Wire`] for a struct, with its fields in this order.
macro_rules! wired {
    ($name:ident { $($field:ident),* }) => {
        impl $crate::arch::wire::Wire for $name {
            #[inline(always)]
            fn read(registers: &mut impl $crate::arch::wire::Registers) -> Self {
                Self { $($field: $crate::arch::wire::Wire::read(registers)),* }
            }
            #[inline(always)]
            fn write(self, registers: &mut impl $crate::arch::wire::Registers) {
                $($crate::arch::wire::Wire::write(self.$field, registers);)*
            }
        }
    };
}
pub(crate) use wired;
