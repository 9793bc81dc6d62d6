//! Products of 8- and 16-bit elements on sm_90a. Blocks stay for many tiles, and their warpgroups
//! have roles: one has the copy engine fill stages, two multiply 64 rows each, and two run the
//! epilogue of one tile while the next is multiplied.

/// The rows of a tile.
pub const HEIGHT: u32 = 128;
/// Those that come first in a block. The epilogue's follow, and then a warp that copies.
pub const MULTIPLYING_THREADS: u32 = 256;
/// The most bytes of a row of sums that shared memory holds at once.
pub const STASHED_BYTES: u32 = 512;
/// The shared memory after the stages and the sums.
pub const BARRIER_BYTES: u32 = 256;
