//! Lays part of a factor out for the microkernels, in their type.
//!
//! The rows of A or columns of B are its lines, which are cut into panels. A panel has its first terms
//! side by side, then its second ones, and so on.

use super::method::Conversion;
use super::problem::Problem;
use super::tiling::{Part, Strides};
use crate::simd::copy::{Loop, by_size, copy};

/// Where terms lie further apart than lines, all panels take this many before any takes more. The
/// factor is then read nearly in memory's order.
const TERMS_AT_ONCE: usize = 16;
/// This many contiguous elements repay a call of their own to widen them.
const LONG_STRETCH: usize = 128;

/// Some terms of some lines.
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
        let Some(panel) = self.panel else {
            return Part::even(section.start, self.strides, self.tile);
        };
        let is_broadcast = self.strides.batch == 0;
        if is_broadcast {
            section.matrices = 1;
        }
        if self.last.replace(section) != Some(section) {
            // SAFETY: the section is valid, and there is room for it.
            unsafe {
                match self.problem.method.widen {
                    Some(widen) => self.widen(section, panel, widen),
                    None => self.copy(section, panel, self.packed),
                }
            }
        }
        let size = self.problem.method.kernels.size as isize;
        let (line, lines) = (
            size * section.depth as isize,
            section.lines.next_multiple_of(panel),
        );
        Part {
            start: self.packed,
            strides: Strides {
                batch: if is_broadcast {
                    0
                } else {
                    line * lines as isize
                },
                line: if panel == 1 { line } else { size },
                term: size * panel as isize,
            },
            tile: if panel > self.tile { size } else { line } * self.tile as isize,
        }
    }

    /// # Safety
    /// As for [`Self::part`].
    unsafe fn widen(&self, section: Section, panel: usize, widen: Conversion) {
        let (Strides { batch, line, term }, size) = (self.strides, self.problem.size);
        // Stretches that are contiguous on both sides: how many a matrix has, their pitch and length.
        let (count, pitch, len) = match panel {
            1 if term == size as isize => (section.lines, line, section.depth),
            _ if panel == section.lines && line == size as isize => (section.depth, term, panel),
            _ => (0, 0, 0),
        };
        // SAFETY: each stretch lies in the section, and both buffers have room for all of that.
        unsafe {
            if len >= LONG_STRETCH {
                for i in 0..section.matrices * count {
                    let from = (i / count) as isize * batch + (i % count) as isize * pitch;
                    let to = self.packed.add(i * len * self.problem.method.kernels.size);
                    widen.run(section.start.offset(from), to, len);
                }
                return;
            }
            let len = section.matrices * section.lines.next_multiple_of(panel) * section.depth;
            if !section.lines.is_multiple_of(panel) {
                // No microkernel reads the padding, but it is widened with the rest.
                self.staging.write_bytes(0, len * size);
            }
            self.copy(section, panel, self.staging);
            widen.run(self.staging, self.packed, len);
        }
    }

    /// # Safety
    /// The section is valid, and `to` has room for it in whole panels.
    unsafe fn copy(&self, section: Section, panel: usize, to: *mut u8) {
        let (Strides { batch, line, term }, size) = (self.strides, self.problem.size);
        let (whole, rest) = (section.lines / panel, section.lines % panel);
        let panel_len = panel * section.depth;
        let step = match section.matrices == 1 && whole > 1 && term.abs() > line.abs() {
            true => TERMS_AT_ONCE,
            false => section.depth,
        };
        let each = |count, from: isize, to: usize| Loop {
            count,
            from: from >> size.trailing_zeros(),
            to: to as isize,
        };
        for first in (0..section.depth).step_by(step) {
            for (skipped, panels, lines) in [(0, whole, panel), (whole, 1, rest)] {
                let loops = [
                    each(section.matrices, batch, panel_len * (whole + rest.min(1))),
                    each(panels, line * panel as isize, panel_len),
                    each(step.min(section.depth - first), term, panel),
                    each(lines, line, 1),
                ];
                let from = (skipped * panel) as isize * line + first as isize * term;
                if panels * lines > 0 {
                    // SAFETY: the loops reach part of the section, and its places in `to`.
                    unsafe {
                        let to = to.add((skipped * panel_len + first * panel) * size);
                        copy_joined(loops, size, section.start.offset(from), to);
                    }
                }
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
