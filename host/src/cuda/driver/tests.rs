//! Tests of the driver layer, which need a GPU.

use std::ffi::CStr;
use std::sync::{Arc, Barrier};
use std::{ptr, slice, thread};

use super::status::call;
use super::{Buffer, Entered, Gpu, Kernel, Stream};
use crate::ErrorKind;
use crate::cuda::test_gpu::on_gpu;
use crate::plan::{Direction, Rows, Usage};

/// Each thread of one block waits for some nanoseconds, then copies one byte.
const LATE_COPY: &CStr = c"
.version 7.0
.target sm_70
.address_size 64

.visible .entry late_copy(.param .align 8 .b8 args[24])
{
    .reg .u64 to, from, deadline, now, index;
    .reg .u32 thread, byte;
    .reg .pred early;

    ld.param.u64 to, [args];
    ld.param.u64 from, [args+8];
    ld.param.u64 deadline, [args+16];
    mov.u64 now, %globaltimer;
    add.u64 deadline, deadline, now;
WAIT:
    mov.u64 now, %globaltimer;
    setp.lt.u64 early, now, deadline;
    @early bra WAIT;

    mov.u32 thread, %tid.x;
    cvt.u64.u32 index, thread;
    add.u64 to, to, index;
    add.u64 from, from, index;
    ld.volatile.u8 byte, [from];
    st.u8 [to], byte;
    ret;
}
";

/// Long enough for unordered work on another stream to get ahead.
const LATE: u64 = 50_000_000;
const ONE_BLOCK: crate::plan::Blocks = crate::plan::Blocks {
    blocks: [1; 3],
    threads: [BYTES as u32, 1, 1],
    shared_bytes: 0,
};
const BYTES: usize = 256;

fn streams<const N: usize>(gpu: &'static Gpu) -> [Arc<Stream>; N] {
    [(); N].map(|()| Stream::new(gpu, super::context::Priority::Normal).unwrap())
}

fn pattern(bytes: usize) -> Vec<u8> {
    (0..bytes).map(|index| (index % 251 + 1) as u8).collect()
}

fn upload(on: &Entered<'_>, bytes: &[u8]) -> Buffer {
    let buffer = Buffer::new(on, bytes.len()).unwrap();
    // SAFETY: the buffer is as long as the bytes, and belongs to this stream.
    unsafe { on.upload(buffer.address(), bytes) }.unwrap();
    buffer
}

fn download(on: &Entered<'_>, buffer: &Buffer, bytes: usize) -> Vec<u8> {
    let mut out = vec![0xee; bytes];
    buffer.order(on, Usage::Read).unwrap();
    let rows = Rows::one(out.as_mut_ptr() as usize, buffer.address(), bytes);
    // SAFETY: the tests ask for no more than the buffer has.
    unsafe { on.copy(rows, Direction::Download) }.unwrap();
    out
}

fn load(on: &Entered<'_>) -> Arc<Kernel> {
    Kernel::load(on, LATE_COPY, c"late_copy").unwrap().into()
}

fn copy_after(delay: u64, on: &Entered<'_>, kernel: &Arc<Kernel>, to: &Buffer, from: &Buffer) {
    from.order(on, Usage::Read).unwrap();
    to.order(on, Usage::Write).unwrap();
    let args = [to.address(), from.address(), delay];
    // SAFETY: the tests' buffers have a byte for each thread.
    unsafe { on.launch_grid(kernel, ONE_BLOCK, &[bytemuck::cast_slice(&args)]) }.unwrap();
}

#[test]
fn bytes_go_up_and_come_back() {
    on_gpu(|gpu| {
        let on = gpu.stream().enter().unwrap();
        for bytes in [0, 1, 255, 257, (5 << 20) + 3] {
            let mut expected = pattern(bytes);
            let buffer = upload(&on, &expected);
            assert!(buffer.address().is_multiple_of(256));
            // SAFETY: the buffer has twice as many bytes.
            unsafe { on.zero(buffer.address(), bytes / 2) }.unwrap();
            expected[..bytes / 2].fill(0);
            assert!(download(&on, &buffer, bytes) == expected, "{bytes} bytes");
        }
    });
}

#[test]
fn pinned_memory_can_be_reused_right_after_an_upload() {
    on_gpu(|gpu| {
        let on = gpu.stream().enter().unwrap();
        let (kernel, scratch) = (load(&on), upload(&on, &[0; BYTES]));
        let mut pinned = ptr::null_mut();
        // SAFETY: the allocation has `BYTES` bytes, which are written before they are read.
        let buffer = unsafe {
            call!(cuMemAllocHost_v2(&raw mut pinned, BYTES)).unwrap();
            pinned.write_bytes(7, BYTES);
            copy_after(LATE, &on, &kernel, &scratch, &scratch);
            let buffer = upload(&on, slice::from_raw_parts(pinned.cast(), BYTES));
            pinned.write_bytes(9, BYTES);
            buffer
        };
        assert_eq!(download(&on, &buffer, BYTES), [7; BYTES]);
        // SAFETY: nothing uses the allocation any more.
        unsafe { call!(cuMemFreeHost(pinned)) }.unwrap();
    });
}

#[test]
fn pitched_copies_leave_the_gaps_alone() {
    copy_pitched(&[(5, 5, 5, 9), (7, 13, 5, 9), (5, 512, 5, 1), (0, 8, 5, 3)]);
}

/// initcheck takes over a minute to track this many rows.
#[test]
fn a_pitched_copy_may_have_a_huge_number_of_rows() {
    copy_pitched(&[(3, 4, 3, 2_000_003)]);
}

fn copy_pitched(cases: &[(usize, usize, usize, usize)]) {
    on_gpu(|gpu| {
        let on = gpu.stream().enter().unwrap();
        for &(host_pitch, device_pitch, row_bytes, rows) in cases {
            // Neither side has a gap after its last row.
            let span = |pitch: usize| (rows - 1) * pitch + row_bytes;
            let source = pattern(span(host_pitch));
            let (mut on_device, mut on_host) = (vec![0; span(device_pitch)], vec![0; source.len()]);
            let (buffer, mut back) = (upload(&on, &on_device), on_host.clone());
            for row in 0..rows {
                let bytes = &source[row * host_pitch..][..row_bytes];
                on_device[row * device_pitch..][..row_bytes].copy_from_slice(bytes);
                on_host[row * host_pitch..][..row_bytes].copy_from_slice(bytes);
            }
            let at = |host: usize| Rows {
                host,
                host_pitch,
                device: buffer.address(),
                device_pitch,
                row_bytes,
                count: rows,
            };
            // SAFETY: all three spans hold their rows.
            unsafe {
                on.copy(at(source.as_ptr() as usize), Direction::Upload)
                    .unwrap();
                on.copy(at(back.as_mut_ptr() as usize), Direction::Download)
                    .unwrap();
            }
            let case = format!("{rows} rows, pitches {host_pitch} and {device_pitch}");
            assert!(
                download(&on, &buffer, on_device.len()) == on_device,
                "{case}"
            );
            assert!(back == on_host, "{case}");
        }
    });
}

#[test]
fn a_pitch_may_exceed_the_drivers_limit() {
    on_gpu(|gpu| {
        let on = gpu.stream().enter().unwrap();
        let pitch = gpu.max_pitch + 1;
        let buffer = Buffer::new(&on, pitch + 2).unwrap();
        let (address, source, mut second_row) = (buffer.address(), [1u8, 2, 3, 4], [0u8; 2]);
        let both = Rows {
            device_pitch: pitch,
            count: 2,
            ..Rows::one(source.as_ptr() as usize, address, 2)
        };
        let second = Rows::one(second_row.as_mut_ptr() as usize, address + pitch as u64, 2);
        // SAFETY: the buffer holds two rows of two bytes.
        unsafe {
            on.copy(both, Direction::Upload).unwrap();
            on.copy(second, Direction::Download).unwrap();
        }
        assert_eq!(second_row, [3, 4]);
    });
}

#[test]
fn a_reader_waits_for_a_write_on_another_stream() {
    on_gpu(|gpu| {
        let [writer, reader] = streams(gpu);
        let on = writer.enter().unwrap();
        let (kernel, from, to) = (
            load(&on),
            upload(&on, &[7; BYTES]),
            upload(&on, &[0; BYTES]),
        );
        copy_after(LATE, &on, &kernel, &to, &from);
        drop(on);
        assert_eq!(download(&reader.enter().unwrap(), &to, BYTES), [7; BYTES]);
    });
}

#[test]
fn a_slow_reader_survives_its_input_being_overwritten_or_dropped() {
    on_gpu(|gpu| {
        let [owner, reader] = streams(gpu);
        let (first, second) = (owner.enter().unwrap(), reader.enter().unwrap());
        let kernel = load(&second);
        for dropped in [false, true] {
            let (from, to) = (upload(&first, &[7; BYTES]), upload(&second, &[0; BYTES]));
            copy_after(LATE, &second, &kernel, &to, &from);
            if dropped {
                thread::spawn(move || drop(from)).join().unwrap();
                let _reused = [(); 8].map(|()| upload(&first, &[9; BYTES]));
            } else {
                from.order(&first, Usage::Write).unwrap();
                // SAFETY: the buffer has that many bytes.
                unsafe { first.zero(from.address(), BYTES) }.unwrap();
            }
            assert_eq!(download(&second, &to, BYTES), [7; BYTES]);
        }
    });
}

#[test]
fn two_threads_write_the_halves_of_a_buffer() {
    on_gpu(|gpu| {
        let [slow, fast] = streams(gpu);
        let on = gpu.stream().enter().unwrap();
        let (kernel, from, to) = (
            load(&on),
            upload(&on, &[7; BYTES]),
            upload(&on, &[0; 2 * BYTES]),
        );
        drop(on);
        let barrier = Barrier::new(2);
        let write = |on: &Entered<'_>, offset: usize, delay| {
            let args = [to.address() + offset as u64, from.address(), delay];
            // SAFETY: each half has a byte for each thread, and the callers order both buffers.
            unsafe { on.launch_grid(&kernel, ONE_BLOCK, &[bytemuck::cast_slice(&args)]) }.unwrap();
        };
        // The slow write is announced before the fast one, and submitted after it.
        thread::scope(|scope| {
            scope.spawn(|| {
                let on = slow.enter().unwrap();
                from.order(&on, Usage::Read).unwrap();
                to.order(&on, Usage::Write).unwrap();
                barrier.wait();
                barrier.wait();
                write(&on, 0, LATE);
            });
            barrier.wait();
            let on = fast.enter().unwrap();
            from.order(&on, Usage::Read).unwrap();
            to.order(&on, Usage::Write).unwrap();
            write(&on, BYTES, 0);
            barrier.wait();
        });
        assert_eq!(
            download(&fast.enter().unwrap(), &to, 2 * BYTES),
            [7; 2 * BYTES]
        );
    });
}

#[test]
fn a_kernel_can_be_dropped_in_flight() {
    on_gpu(|gpu| {
        let home = gpu.stream().enter().unwrap();
        let (kernel, from, to) = (
            load(&home),
            upload(&home, &[7; BYTES]),
            upload(&home, &[0; BYTES]),
        );
        let [side] = streams(gpu);
        copy_after(LATE, &side.enter().unwrap(), &kernel, &to, &from);
        drop((side, kernel));
        assert_eq!(download(&home, &to, BYTES), [7; BYTES]);
    });
}

#[test]
fn the_device_works_after_running_out_of_memory() {
    on_gpu(|gpu| {
        let on = gpu.stream().enter().unwrap();
        // The first is refused at once. The second can't fit beside the context.
        for bytes in [usize::MAX, gpu.total_bytes] {
            let error = Buffer::new(&on, bytes).err().unwrap();
            assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
            let text = error.to_string();
            assert!(
                text.contains(&format!("{bytes} bytes")) && text.contains("cuda:0"),
                "{text}"
            );
            assert_eq!(download(&on, &upload(&on, &[7; BYTES]), BYTES), [7; BYTES]);
        }
    });
}

#[test]
fn a_compiler_error_carries_its_log() {
    on_gpu(|gpu| {
        let on = gpu.stream().enter().unwrap();
        let ptx = c".version 7.0\n.target sm_70\n.address_size 64\n\
                    .visible .entry broken()\n{\nmov.u32 undeclared, 1;\nret;\n}\n";
        let error = Kernel::load(&on, ptx, c"broken").err().unwrap().to_string();
        assert!(
            error.contains("cuModuleLoadDataEx failed with error 218"),
            "{error}"
        );
        assert!(
            error.contains("CUDA_ERROR_INVALID_PTX") && error.contains("undeclared"),
            "{error}"
        );

        let error = Kernel::load(&on, LATE_COPY, c"absent")
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.contains("absent") && error.contains("CUDA_ERROR_NOT_FOUND"),
            "{error}"
        );
    });
}

#[test]
fn drops_leave_the_thread_without_a_context() {
    on_gpu(|gpu| {
        let work = move || {
            let [stream] = streams(gpu);
            let on = stream.enter().unwrap();
            let resources = (load(&on), upload(&on, &[7]));
            drop(on);
            drop((stream, resources));
            let mut current = ptr::dangling_mut();
            // SAFETY: `current` is a place for the answer.
            unsafe { call!(cuCtxGetCurrent(&raw mut current)) }.unwrap();
            assert!(current.is_null());
            gpu.stream().synchronize().unwrap();
        };
        thread::spawn(work).join().unwrap();
    });
}

/// If the driver rounded to pages, a neighbour could be used in place just as it is unlocked.
#[test]
fn only_the_bytes_that_were_locked_count_as_pinned() {
    on_gpu(|gpu| {
        let mut memory = vec![0u8; 1 << 16];
        let start = memory.as_mut_ptr().addr().next_multiple_of(4096) + 1000;
        // SAFETY: the bytes are inside the vector, which outlives the registration.
        let _locked = unsafe { super::Registration::new(gpu, start..start + 9000) }.unwrap();
        let is_pinned =
            |first: usize, len: usize| gpu.address_of_pinned(first..first + len).unwrap().is_some();
        assert!(is_pinned(start, 9000) && is_pinned(start + 8999, 1));
        assert!(
            !is_pinned(start - 100, 100)
                && !is_pinned(start + 9000, 100)
                && !is_pinned(start, 9001)
        );
    });
}
