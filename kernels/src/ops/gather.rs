//! How a kernel reports a gather's index that is out of range.

use crate::arch::ports::template;
use crate::arch::post;
use crate::mailbox::Stray;

// Over a thread's elements, it keeps the position and the index of one that is out of range. So one
// branch serves them all.
template!("keep_stray", |kept: [u64; 2],
                         live: bool,
                         position: u64,
                         index: u64,
                         extent: u64| {
    let is_stray = live & (index >= extent);
    let either = |new, old| core::hint::select_unpredictable(is_stray, new, old);
    [either(position, kept[0]), either(index, kept[1])]
});

template!("report_stray", |position: u64,
                           index: u64,
                           extent: u64,
                           is_signed: bool| {
    if index >= extent {
        post::report_stray(Stray {
            position,
            index,
            extent,
            is_signed: is_signed.into(),
        });
    }
});
