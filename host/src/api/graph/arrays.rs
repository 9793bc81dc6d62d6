//! How a graph finds the arrays that it was given.

use std::marker::PhantomData;
use std::sync::Arc;

use crate::memory::storage::Storage;
use crate::{Array, Image, Pixel, Storable};

/// A collection of arrays and images that a [`Graph`](crate::Graph) can own.
///
/// Arrays and images are such collections, and so are tuples, arrays, vectors, boxes, options and
/// mutable references of them. For a struct, list its fields:
///
/// ```
/// use ironwarp::{Array, ArrayList, Arrays};
///
/// struct Particles {
///     positions: Array<f32>,
///     speeds: Array<f32>,
/// }
///
/// impl Arrays for Particles {
///     fn list<'a>(&'a mut self, list: &mut ArrayList<'a>) {
///         self.positions.list(list);
///         self.speeds.list(list);
///     }
/// }
/// ```
pub trait Arrays {
    /// Adds every array and image, in the same order each time.
    fn list<'a>(&'a mut self, list: &mut ArrayList<'a>);
}

/// Arrays that are borrowed exclusively for `'a`. See [`Arrays`].
///
/// ```compile_fail,E0597
/// # use ironwarp::{Array, ArrayList, Arrays};
/// # use std::sync::{Arc, Mutex};
/// struct Shared(Arc<Mutex<Array<f32>>>);
///
/// impl Arrays for Shared {
///     fn list<'a>(&'a mut self, list: &mut ArrayList<'a>) {
///         let mut array = self.0.lock().unwrap();
///         array.list(list); // another thread could use it during the replay
///     }
/// }
/// ```
pub struct ArrayList<'a> {
    pub(super) storages: Vec<&'a Arc<Storage>>,
    exclusive: PhantomData<&'a mut &'a ()>,
}

impl<'a> ArrayList<'a> {
    pub(super) fn of(arrays: &'a mut impl Arrays) -> Self {
        let mut list = Self {
            storages: Vec::new(),
            exclusive: PhantomData,
        };
        arrays.list(&mut list);
        list
    }

    /// Whether these are the same arrays, in the same order.
    pub(super) fn is(&self, known: &[Arc<Storage>]) -> bool {
        let listed = self.storages.iter().copied().map(Arc::as_ptr);
        listed.eq(known.iter().map(Arc::as_ptr))
    }
}

impl std::fmt::Debug for ArrayList<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ArrayList({} arrays)", self.storages.len())
    }
}

impl<T: Storable> Arrays for Array<T> {
    fn list<'a>(&'a mut self, list: &mut ArrayList<'a>) {
        list.storages.push(self.storage());
    }
}

impl<T: Pixel> Arrays for Image<T> {
    fn list<'a>(&'a mut self, list: &mut ArrayList<'a>) {
        list.storages.push(self.storage());
    }
}

macro_rules! sequences {
    ($([$($parameter:tt)*] $sequence:ty),*) => {$(
        impl<A: Arrays, $($parameter)*> Arrays for $sequence {
            fn list<'a>(&'a mut self, list: &mut ArrayList<'a>) {
                self.iter_mut().for_each(|arrays| arrays.list(list));
            }
        }
    )*};
}
sequences!([] [A], [const N: usize] [A; N], [] Vec<A>, [] Option<A>);

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<A: Arrays + ?Sized> Arrays for $pointer {
            fn list<'a>(&'a mut self, list: &mut ArrayList<'a>) {
                A::list(self, list);
            }
        }
    )*};
}
pointers!(&mut A, Box<A>);

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Arrays, $($rest: Arrays),*> Arrays for ($first, $($rest),*) {
            #[expect(non_snake_case)]
            fn list<'a>(&'a mut self, list: &mut ArrayList<'a>) {
                let ($first, $($rest),*) = self;
                $first.list(list);
                $($rest.list(list);)*
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L);
