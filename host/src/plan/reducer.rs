//! How a line of elements is folded.

use std::hash::{Hash, Hasher};

use ironwarp_kernels::reducers;
use ironwarp_kernels::scalar::{DType, Scalar, Stored};

use crate::simd::fold::FoldLoops;

/// A reducer of the kernels crate, with its types erased.
#[derive(Debug)]
pub(crate) struct Reducer {
    pub(crate) name: &'static str,
    pub(crate) item: DType,
    pub(crate) output: DType,
    pub(crate) any_order: bool,
    pub(crate) counts: bool,
    pub(crate) indexes: bool,
    sizes: [usize; 3],
    identity: fn() -> [u64; 3],
    pub(crate) loops: FoldLoops,
}

impl Reducer {
    #[inline(always)]
    pub(crate) const fn of<R: reducers::Reducer>() -> &'static Self {
        &const {
            Self {
                name: R::NAME,
                item: R::Item::DTYPE,
                output: R::Output::DTYPE,
                any_order: R::ANY_ORDER,
                counts: R::COUNTS,
                indexes: R::INDEXES,
                sizes: [size_of::<R::A>(), size_of::<R::B>(), size_of::<R::C>()],
                identity: || {
                    [
                        R::IDENTITY.0.to_register(),
                        R::IDENTITY.1.to_register(),
                        R::IDENTITY.2.to_register(),
                    ]
                },
                loops: FoldLoops::of::<R>(),
            }
        }
    }

    /// The 32-bit words of its state.
    pub(crate) fn words(&self) -> usize {
        self.fields().map(|(dtype, _)| dtype.size() / 4).sum()
    }

    /// Each number of its state: an unsigned type of that size, and the bits of the identity.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (DType, u64)> + use<> {
        let present = self
            .sizes
            .into_iter()
            .zip((self.identity)())
            .filter(|&(size, _)| size > 0);
        present.map(|(size, identity)| (if size == 8 { DType::U64 } else { DType::U32 }, identity))
    }
}

// Not by address: each crate that uses a reducer has its own copy.
impl PartialEq for Reducer {
    fn eq(&self, other: &Self) -> bool {
        (self.name, self.item) == (other.name, other.item)
    }
}

impl Eq for Reducer {}

impl Hash for Reducer {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.name, self.item).hash(state);
    }
}
