//! The warp operations of `cuda_std` from git.

use cuda_std::prelude::*;
use cuda_std::warp::*;

#[kernel]
pub unsafe fn warp_operations(out: *mut [u64; 12]) {
    let lane = lane_id();
    let wide = u64::from(lane) << 40;
    *out.add(lane as usize) = [
        warp_shuffle_up(!0, lane, 2, 8).0.into(),
        warp_shuffle_up(!0, lane, 2, 8).1.into(),
        warp_shuffle_down(!0, wide, 3, 32).0,
        warp_shuffle_xor(!0, lane as u8, 5, 32).0.into(),
        warp_shuffle_idx(!0, f16::from_f32(lane as f32), 3, 16)
            .0
            .to_f32() as u64,
        warp_vote_ballot(!0, lane % 2 == 0).into(),
        u64::from(warp_vote_all(!0, lane < 31)) + 2 * u64::from(warp_vote_any(!0, lane == 31)),
        warp_match_any(!0, wide >> 42).into(),
        warp_match_all(!0, 7u32).unwrap_or(1).into(),
        warp_match_all(!0, wide).unwrap_or(1).into(),
        warp_reduce(!0, lane, WarpReductionOp::Add).into(),
        u64::from(activemask() >> lane & 1),
    ];
}
