//! Threads that work together. racecheck runs the tests named `races`.

use cust::prelude::*;

use crate::{download, on_gpu, upload};

#[test]
fn races_in_a_tiled_product() {
    on_gpu(|module, stream| {
        let n = 45usize;
        let a: Vec<f32> = (0..n * n).map(|i| (i % 7) as f32 - 2.0).collect();
        let b: Vec<f32> = (0..n * n).map(|i| (i % 11) as f32).collect();
        let (left, right, out) = (upload(&a), upload(&b), upload(&a));
        unsafe {
            launch!(module.checked_product<<<(3, 3), (16, 16), 0, stream>>>(
                left.as_device_ptr(), a.len(), right.as_device_ptr(), b.len(), out.as_device_ptr(), n
            ))?;
        }
        let element = |i: usize| (0..n).map(|k| a[i / n * n + k] * b[k * n + i % n]).sum();
        assert_eq!(
            download(&out),
            (0..n * n).map(element).collect::<Vec<f32>>()
        );
        Ok(())
    });
}

#[test]
fn races_in_a_sum_with_shuffles() {
    on_gpu(|module, stream| {
        let x: Vec<f32> = (0..1000).map(|i| (i % 13) as f32).collect();
        let (values, sums) = (upload(&x), upload(&[0f32; 4]));
        unsafe {
            launch!(module.block_sums<<<4, 256, 32, stream>>>(values.as_device_ptr(), x.len(), sums.as_device_ptr()))?;
        }
        let expected: Vec<f32> = x.chunks(256).map(|block| block.iter().sum()).collect();
        assert_eq!(download(&sums), expected);
        Ok(())
    });
}

#[test]
fn races_through_an_address_that_escapes() {
    on_gpu(|module, stream| {
        let (global, out) = (upload(&[500u32; 32]), upload(&[0u32; 96]));
        for picks_shared in [true, false] {
            unsafe {
                launch!(module.escapes<<<3, 32, 0, stream>>>(global.as_device_ptr(), picks_shared, out.as_device_ptr()))?;
            }
            let picked = |i: u32| {
                if picks_shared {
                    1_000_000 + (i ^ 31)
                } else {
                    2_000_500
                }
            };
            let expected: Vec<u32> = (0..96).map(|i| picked(i) + 1000 * (i ^ 1)).collect();
            assert_eq!(download(&out), expected);
        }
        Ok(())
    });
}

#[test]
fn a_distance_in_shared_memory_indexes_global_memory() {
    on_gpu(|module, stream| {
        let out = upload(&[0u32; 4]);
        unsafe {
            launch!(module.distance<<<1, 1, 0, stream>>>(2u32, 5usize, out.as_device_ptr()))?
        };
        assert_eq!(download(&out), [0, 0, 0, 7]);
        Ok(())
    });
}

#[test]
fn races_around_barriers() {
    on_gpu(|module, stream| {
        let (out, votes) = (upload(&[0u32; 128]), upload(&[9u32; 4]));
        unsafe {
            launch!(module.around_a_barrier<<<1, 64, 0, stream>>>(out.as_device_ptr()))?;
            launch!(module.votes<<<1, 64, 0, stream>>>(votes.as_device_ptr()))?;
        }
        let expected: Vec<u32> = (0..64)
            .map(|own| 1 + u32::from((63 - own) % 3 == 0))
            .collect();
        assert_eq!(download(&out)[..64], expected);
        assert_eq!(download(&votes), [22, 0, 1, 1]);
        Ok(())
    });
}

#[test]
fn races_among_atomics() {
    on_gpu(|module, stream| {
        let (single, double, counts) = (upload(&[0f32]), upload(&[0f64]), upload(&[1f32; 3]));
        let (words, longs) = (upload(&[0u32; 5]), upload(&[0i64; 5]));
        unsafe {
            launch!(module.contend<<<7, 143, 0, stream>>>(
                single.as_device_ptr(), double.as_device_ptr(), words.as_device_ptr(), longs.as_device_ptr()
            ))?;
            launch!(module.count_in_shared<<<3, 100, 0, stream>>>(counts.as_device_ptr(), 3usize))?;
        }
        assert_eq!(
            (download(&single)[0], download(&double)[0]),
            (2002.0, 500.5)
        );
        let parity = (0..1001).fold(0, |all, own| all ^ own);
        assert_eq!(download(&words), [1000, 0xf_ffff, parity, 1001, 2002]);
        assert_eq!(download(&longs), [-3003, -1000, -1001, 5, 1]);
        assert_eq!(download(&counts), [101.0; 3]);
        Ok(())
    });
}

#[cfg(feature = "git")]
#[test]
fn races_within_a_warp() {
    on_gpu(|module, stream| {
        let out = upload(&[[0u64; 12]; 32]);
        unsafe { launch!(module.warp_operations<<<1, 32, 0, stream>>>(out.as_device_ptr()))? };
        for (lane, found) in (0u64..).zip(download(&out)) {
            let moves_up = lane % 8 >= 2;
            let shuffled = [
                if moves_up { lane - 2 } else { lane },
                moves_up.into(),
                (if lane < 29 { lane + 3 } else { lane }) << 40,
                lane ^ 5,
                lane / 16 * 16 + 3,
            ];
            assert_eq!(found[..5], shuffled);
            let agreed = [
                0x5555_5555,
                2,
                0xf << (lane / 4 * 4),
                0xffff_ffff,
                1,
                496,
                1,
            ];
            assert_eq!(found[5..], agreed);
        }
        Ok(())
    });
}
