//! Lays part of a factor out for the microkernels, in their type.
//!
//! The rows of A or columns of B are cut into panels. A panel has its first terms side by side, then
//! its second ones, and so on.

use super::blocking::{Problem, Strides};
use super::tiling::Part;
use crate::simd::copy::{Loop, by_size, copy};

/// Some terms of some rows of A or columns of B.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Section {
    pub(super) start: *const u8,
    pub(super) matrices: usize,
    pub(super) lines: usize,
    pub(super) depth: usize,
}

/// Gives one thread the sections of one factor.
pub(super) struct Packer<'p> {
    pub(super) problem: &'p Problem<'p>,
    pub(super) strides: Strides,
    /// The lines of a whole tile.
    pub(super) tile: usize,
    /// The lines of a panel: one, those of a tile, or at least all. `None` if nothing is packed.
    pub(super) panel: Option<usize>,
    pub(super) packed: *mut u8,
    /// For a section that is yet to be widened.
    pub(super) staging: *mut u8,
    /// What `packed` holds.
    pub(super) last: Option<Section>,
}

impl Packer<'_> {
    /// # Safety
    /// The section is valid, and the buffers have room for it in whole panels.
    pub(super) unsafe fn part(&mut self, mut section: Section) -> Part {
        let Strides { batch, line, term } = self.strides;
        let Some(panel) = self.panel else {
            return Part {
                start: section.start,
                batch,
                line,
                tile: line * self.tile as isize,
                term,
            };
        };
        if batch == 0 {
            section.matrices = 1;
        }
        if self.last.replace(section) != Some(section) {
            // SAFETY: the section is valid, and there is room for it.
            unsafe { self.pack(section, panel) };
        }
        let size = self.problem.method.kernels.size as isize;
        let line = size * section.depth as isize;
        let lines = section.lines.next_multiple_of(panel) as isize;
        Part {
            start: self.packed,
            batch: if batch == 0 { 0 } else { line * lines },
            line: if panel == 1 { line } else { size },
            tile: line * self.tile as isize,
            term: size * panel as isize,
        }
    }

    /// # Safety
    /// As for [`Self::part`].
    unsafe fn pack(&self, section: Section, panel: usize) {
        let (size, widen) = (self.problem.size, self.problem.method.widen);
        let Strides { batch, line, term } = self.strides;
        let (whole, rest) = (section.lines / panel, section.lines % panel);
        let panel_len = panel * section.depth;
        let matrix_len = panel_len * section.lines.div_ceil(panel);
        let to = widen.map_or(self.packed, |_| self.staging);
        let each = |count, from: isize, to: usize| Loop {
            count,
            from: from >> size.trailing_zeros(),
            to: to as isize,
        };
        let loops = |panels, lines| {
            [
                each(section.matrices, batch, matrix_len),
                each(panels, line * panel as isize, panel_len),
                each(section.depth, term, panel),
                each(lines, line, 1),
            ]
        };
        // SAFETY: the loops reach the section, and its places in the buffers.
        unsafe {
            if whole > 0 {
                copy_joined(loops(whole, panel), size, section.start, to);
            }
            if rest > 0 {
                let from = section.start.offset((whole * panel) as isize * line);
                let to = to.add(whole * panel_len * size);
                // No microkernel reads the padding, but it is widened with the rest.
                for matrix in (0..section.matrices).filter(|_| widen.is_some()) {
                    (to.add(matrix * matrix_len * size)).write_bytes(0, panel_len * size);
                }
                copy_joined(loops(1, rest), size, from, to);
            }
            if let Some(widen) = widen {
                widen.run(to, self.packed, section.matrices * matrix_len);
            }
        }
    }
}

/// [`copy`] for elements of `size` bytes, after joining the loops that continue each other.
///
/// # Safety
/// As for [`copy`].
unsafe fn copy_joined(mut loops: [Loop; 4], size: usize, from: *const u8, to: *mut u8) {
    let mut first = loops.len();
    for i in (0..loops.len()).rev() {
        let outer = loops[i];
        match loops.get_mut(first) {
            Some(inner) if inner.is_continued_by(outer) => inner.count *= outer.count,
            _ if outer.count == 1 => {}
            _ => {
                first -= 1;
                loops[first] = outer;
            }
        }
    }
    // SAFETY: the joined loops reach the same elements.
    unsafe { by_size!(size, copy(&mut loops[first..], from, to)) }
}
