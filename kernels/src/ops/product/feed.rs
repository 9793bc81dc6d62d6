//! A thread's share in copying a factor to shared memory, a stage at a time.

use super::tile::split;
use crate::arch::wire::wired;

/// A factor's part of a stage. Its *lines* are the left one's rows, or the right one's columns.
#[derive(Clone, Copy)]
pub(super) struct Staged {
    /// Its place in the stage. This and the pitches are in bytes.
    pub(super) offset: u32,
    pub(super) line_pitch: u32,
    pub(super) term_pitch: u32,
}

wired!(Staged {
    offset,
    line_pitch,
    term_pitch
});

impl Staged {
    /// The place of an element in the stage.
    #[inline(always)]
    pub(super) fn at(self, line: u32, term: u32) -> u32 {
        self.offset + line * self.line_pitch + term * self.term_pitch
    }
}

/// A factor of one matrix of the batch.
#[derive(Clone, Copy)]
pub(super) struct Factor {
    /// Where the term after the last one of line 0 would be. The steps are in bytes.
    end: u64,
    line_step: u64,
    term_step: u64,
    stage_step: u64,
    /// What is added to that, once in each `period` stages.
    gap: u64,
    period: u32,
    /// Whether neighbouring threads copy from one line, and not from one term.
    is_deep: bool,
    /// The elements of a copy, and the threads whose copies are neighbours.
    run: u32,
    threads_along: u32,
    pub(super) staged: Staged,
}

wired!(Factor {
    end,
    line_step,
    term_step,
    stage_step,
    gap,
    period,
    is_deep,
    run,
    threads_along,
    staged
});

/// A thread's first copy for a stage. The hole makes the others at fixed distances from it.
#[derive(Clone, Copy)]
pub(super) struct Feed {
    from: u64,
    /// Its place in the stage.
    to: u32,
    term: u32,
    /// The tile's lines from this one on.
    lines_left: u32,
}

wired!(Feed {
    from,
    to,
    term,
    lines_left
});

impl Factor {
    /// For `lines` lines from `first`, and a first stage that starts `depth` terms before the end.
    #[inline(always)]
    pub(super) fn feed(self, thread: u32, (first, lines): (u64, u32), depth: u32) -> Feed {
        let (slow, fast) = split(thread, self.threads_along);
        let (line, term) = match self.is_deep {
            true => (slow, fast * self.run),
            false => (fast * self.run, slow),
        };
        let back = i64::from(term) - i64::from(depth);
        Feed {
            from: (self.end)
                .wrapping_add((first + u64::from(line)).wrapping_mul(self.line_step))
                .wrapping_add(back.cast_unsigned().wrapping_mul(self.term_step)),
            to: self.staged.at(line, term),
            term,
            lines_left: lines.saturating_sub(line),
        }
    }

    /// Moves `feed` on to the next stage. Unless that `exists`, its copies read nothing. It has taken `since_gap` stages.
    #[inline(always)]
    pub(super) fn advance(self, feed: &mut Feed, since_gap: &mut u32, exists: bool) {
        let is_at_gap = *since_gap == self.period;
        *since_gap = if is_at_gap { 1 } else { *since_gap + 1 };
        // A product, which the assembler drops where there is no gap.
        let gap = self.gap.wrapping_mul(is_at_gap.into());
        feed.from = feed.from.wrapping_add(self.stage_step).wrapping_add(gap);
        feed.lines_left = if exists { feed.lines_left } else { 0 };
    }
}
