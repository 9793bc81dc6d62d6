//! The C functions that `core` calls, and that no library gives the GPU.

/// # Safety
/// `len` bytes can be read at each.
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, len: usize) -> i32 {
    for i in 0..len {
        // SAFETY: both ranges have this many bytes. Volatile, or the loop would become a call to itself.
        let (a, b) = unsafe { (left.add(i).read_volatile(), right.add(i).read_volatile()) };
        if a != b {
            return i32::from(a) - i32::from(b);
        }
    }
    0
}
