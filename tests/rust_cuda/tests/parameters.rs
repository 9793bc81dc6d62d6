//! Arguments, statics, and the builder's options.

use cust::memory::{DeviceCopy, DevicePointer};
use cust::prelude::*;

use crate::{PTX, WITH_OTHER_OPTIONS, download, on_gpu, upload, with_module};

#[derive(Clone, Copy)]
#[repr(C)]
struct Mixed(u16, u64, u128);

// SAFETY: it holds only integers.
unsafe impl DeviceCopy for Mixed {}

#[test]
fn every_kind_of_parameter_arrives() {
    on_gpu(|module, stream| {
        let (floats, text, referred) = (upload(&[1.0f32, 2.0, 4.0]), upload(b"abc"), upload(&[77]));
        let (out, mixed) = (upload(&[0u64; 10]), Mixed(1, 20, 3 << 64));
        unsafe {
            launch!(module.kinds<<<1, 1, 0, stream>>>(
                200u8, mixed, [10u32, 20, 30], false, floats.as_device_ptr(), 3usize,
                DevicePointer::<u64>::null(), 0usize, text.as_device_ptr(), 3usize,
                referred.as_device_ptr(), out.as_device_ptr()
            ))?;
        }
        let quotient = (mixed.2 / 200) as u64;
        assert_eq!(download(&out), [200, 21, 3, 40, 1, 7, 0, 294, 77, quotient]);
        Ok(())
    });
}

#[test]
fn the_host_sets_a_static_by_its_name() {
    on_gpu(|module, stream| {
        module.get_global::<u32>(c"WEIGHT")?.copy_from(&6)?;
        let out = upload(&[7u32]);
        unsafe { launch!(module.weigh<<<1, 1, 0, stream>>>(out.as_device_ptr()))? };
        assert_eq!(download(&out), [42]);
        Ok(())
    });
}

#[test]
fn each_thread_knows_its_place() {
    on_gpu(|module, stream| {
        let out = upload(&[[0u32; 3]; 720]);
        unsafe {
            launch!(module.places<<<(2, 3, 4), (5, 2, 3), 0, stream>>>(out.as_device_ptr()))?
        };
        for (i, found) in (0..).zip(download(&out)) {
            let (block, own) = (i / 30, i % 30);
            let [x, y, z] = [block % 2 * 5, block / 2 % 3 * 2, block / 6 * 3];
            assert_eq!(found, [x + own % 5, y + own / 5 % 2, z + own / 10]);
        }
        Ok(())
    });
}

#[test]
fn the_options_for_floats_take_effect() {
    let (near_one, tiny) = (1.0 + 2f32.powi(-12), 1e-20f32);
    for (ptx, is_default) in [(PTX, true), (WITH_OTHER_OPTIONS, false)] {
        assert_eq!(ptx.contains("div.full.ftz.f32"), !is_default);
        assert_eq!(ptx.contains("sqrt.approx.ftz.f32"), !is_default);
        with_module(ptx, |module, stream| {
            let x = upload(&[near_one, near_one, -1.0, tiny, tiny, 10.0, 3.0]);
            let out = upload(&[0f32; 4]);
            unsafe {
                launch!(module.arithmetic<<<1, 1, 0, stream>>>(x.as_device_ptr(), 7usize, out.as_device_ptr()))?;
            }
            let found = download(&out);
            let (exact, slack) = match is_default {
                true => ([near_one.mul_add(near_one, -1.0), tiny * tiny], 0),
                false => ([near_one * near_one - 1.0, 0.0], 2),
            };
            assert_eq!(found[..2], exact);
            for (found, expected) in found[2..].iter().zip([10.0 / 3.0, 10f32.sqrt()]) {
                assert!(
                    found.to_bits().abs_diff(expected.to_bits()) <= slack,
                    "{found}"
                );
            }
            Ok(())
        });
    }
}
