//! What lies beyond an image's edge.

use crate::arch::wire::wired;

/// How an index outside an axis is brought back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extension {
    /// To the nearest end.
    Clamp,
    /// `c b a | a b c`.
    Reflect,
    /// `c b | a b c`.
    Mirror,
}

/// A border, in the form that kernels take.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Edge {
    /// An [`Extension`].
    pub extension: u32,
    /// Whether a constant replaces what is outside.
    pub is_constant: bool,
    /// Whether an index that matters can be as far outside as the axis is long.
    pub is_far: bool,
}
wired!(Edge {
    extension,
    is_constant,
    is_far
});

impl Edge {
    /// The longest axis.
    pub const LONGEST: usize = (1 << 30) - 1;

    /// The index that stands for `index`, which is always inside.
    #[inline(always)]
    pub fn locate(self, index: i32, len: u32) -> u32 {
        let last = len as i32 - 1;
        if self.extension == Extension::Clamp as u32 {
            return index.max(0).min(last) as u32;
        }
        // Both reflections are symmetric about the start, so no negative number is divided.
        let repeats_end = i32::from(self.extension == Extension::Reflect as u32);
        let mut phase = index.max(-index - repeats_end);
        if self.is_far {
            phase = (phase as u32 % (2 * (last + repeats_end)).max(1) as u32) as i32;
        }
        phase.min(2 * last + repeats_end - phase).max(0) as u32
    }

    /// Whether the constant stands for `index`.
    #[inline(always)]
    pub fn replaces(self, index: i32, len: u32) -> bool {
        self.is_constant & (index as u32 >= len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extensions_repeat_as_drawn() {
        let drawn = |extension: Extension, len: u32| {
            let edge = Edge {
                extension: extension as u32,
                is_constant: false,
                is_far: true,
            };
            core::array::from_fn::<_, 13, _>(|i| edge.locate(i as i32 - 5, len))
        };
        assert_eq!(
            drawn(Extension::Clamp, 3),
            [0, 0, 0, 0, 0, 0, 1, 2, 2, 2, 2, 2, 2]
        );
        assert_eq!(
            drawn(Extension::Reflect, 3),
            [1, 2, 2, 1, 0, 0, 1, 2, 2, 1, 0, 0, 1]
        );
        assert_eq!(
            drawn(Extension::Mirror, 3),
            [1, 0, 1, 2, 1, 0, 1, 2, 1, 0, 1, 2, 1]
        );
        assert_eq!(drawn(Extension::Reflect, 1), [0; 13]);
        assert_eq!(drawn(Extension::Mirror, 1), [0; 13]);
    }
}
