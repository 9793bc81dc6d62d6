//! Arguments that a kernel writes without `unsafe`, as no two threads get the same item.

use crate::device::view::{Item, Strided};
use crate::signature::{ArrayForm, Parameter, Passing, Place, Writes};

/// An array or image of rank `N`, from 1 to 3, of which each thread holds its own item.
///
/// The grid's x runs along the last axis, y along the one before it, and z along the one before
/// that. So the item's index is [`index_1d`](crate::thread::index_1d),
/// [`index_2d`](crate::thread::index_2d) or [`index_3d`](crate::thread::index_3d). A launch with too
/// few threads is refused. Spare threads hold nothing.
#[derive(Debug)]
pub struct Output<'a, T, const N: usize = 1> {
    own: Option<&'a mut T>,
    shape: [usize; N],
}

/// As [`Output`], with an item for each block, which that block's first thread holds.
#[derive(Debug)]
pub struct BlockOutput<'a, T, const N: usize = 1> {
    own: Option<&'a mut T>,
    shape: [usize; N],
}

/// The item of the thread or block at `coordinates`. Different ones never get the same item.
#[inline(always)]
fn own_item<T, const N: usize>(array: &Strided<N>, coordinates: [usize; 3]) -> Option<*mut T> {
    let is_spare = (N < 2 && coordinates[1] != 0) || (N < 3 && coordinates[2] != 0);
    let index = core::array::from_fn(|axis| coordinates[N - 1 - axis]);
    array.locate(index).filter(|_| !is_spare)
}

#[inline(always)]
fn of_thread<T, const N: usize>(array: &Strided<N>, place: &Place) -> Option<*mut T> {
    own_item(array, [place.index(0), place.index(1), place.index(2)])
}

#[inline(always)]
fn of_block<T, const N: usize>(array: &Strided<N>, place: &Place) -> Option<*mut T> {
    let ([x, y, z], [i, j, k]) = (place.block, place.thread);
    own_item(array, [x as usize, y as usize, z as usize]).filter(|_| i | j | k == 0)
}

macro_rules! outputs {
    ($($output:ident: $passing:ident, $own:ident;)*) => {$(
        impl<T: Item, const N: usize> $output<'_, T, N> {
            /// The extent of each axis of the whole argument.
            #[inline(always)]
            pub fn shape(&self) -> [usize; N] {
                self.shape
            }

            /// This thread's item, if it holds one.
            #[inline(always)]
            pub fn get_mut(&mut self) -> Option<&mut T> {
                self.own.as_deref_mut()
            }

            /// Sets this thread's item, if it holds one.
            #[inline(always)]
            pub fn set(&mut self, value: T) {
                if let Some(own) = self.get_mut() {
                    *own = value;
                }
            }
        }

        // SAFETY: a thread reaches one item, inside the shape, whatever the grid.
        unsafe impl<T: Item, const N: usize> Parameter for $output<'_, T, N> {
            type Kind = Writes<T::Element>;
            type Raw = Strided<N>;
            type Borrowed<'a> = $output<'a, T, N>;
            const ARRAY: Option<ArrayForm> = {
                assert!(matches!(N, 1..=3), "an output has one to three axes, as the grid has");
                Some(ArrayForm::of::<T>(Passing::$passing, N, true))
            };

            #[inline(always)]
            unsafe fn from_raw<'a>(raw: &'a Strided<N>, place: &Place) -> $output<'a, T, N> {
                $output {
                    // SAFETY: the item is inside an argument that only this parameter writes. A
                    // mutable argument never overlaps itself, no other place gets this index, and
                    // each place comes once.
                    own: $own(raw, place).map(|item| unsafe { &mut *item }),
                    shape: raw.shape(),
                }
            }
        }
    )*};
}

outputs! {
    Output: PerThread, of_thread;
    BlockOutput: PerBlock, of_block;
}
