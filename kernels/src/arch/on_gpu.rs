//! The device API as the GPU runs it.

use core::arch::asm;
use core::sync::atomic::{Ordering, fence};

pub use super::post::print;
use super::{Shuffle, Update};
use crate::scalar::DType;
use crate::shared::{Addend, Number};
use crate::signature::Place;

macro_rules! special {
    ($($register:expr),*) => {{
        let value: u32;
        // SAFETY: reading a special register touches no memory, and its value never changes.
        unsafe { asm!(concat!("mov.u32 {}, %", $($register,)* ";"), out(reg32) value, options(pure, nomem, nostack)) };
        value
    }};
}

macro_rules! triples {
    ($($field:ident = $register:literal),*) => {
        $(
            #[inline(always)]
            pub(crate) fn $field(axis: usize) -> u32 {
                match axis {
                    0 => special!($register, ".x"),
                    1 => special!($register, ".y"),
                    _ => special!($register, ".z"),
                }
            }
        )*

        /// The optimiser drops the registers that nothing reads.
        #[inline(always)]
        pub fn place() -> Place {
            Place { $($field: [$field(0), $field(1), $field(2)]),* }
        }
    };
}
triples!(
    thread = "tid",
    block = "ctaid",
    threads = "ntid",
    blocks = "nctaid"
);

/// As a loop's counter, keeps both the compiler and the assembler from unrolling the loop, which
/// would take more registers.
#[inline(always)]
pub(crate) fn rolled(counter: u32) -> u32 {
    // SAFETY: the text is a directive to the assembler, and executes nothing.
    unsafe { asm!(".pragma \"nounroll\";", options(nomem, nostack)) };
    super::gpu::opaque(counter)
}

/// Not `bar.sync`, which is undefined unless all threads are at the same instruction.
#[inline(always)]
pub(crate) fn sync_threads() {
    // SAFETY: from sm_70 on, this form is defined for any threads at any places.
    unsafe { asm!("barrier.sync 0;", options(nostack)) }
}

#[inline(always)]
pub(crate) fn sync_warp() {
    // SAFETY: PTX requires that the mask holds this thread, and it holds all lanes.
    unsafe { asm!("bar.warp.sync -1;", options(nostack)) }
}

#[inline(always)]
pub(crate) fn shuffle(how: Shuffle, word: u32, operand: u32) -> u32 {
    let other;
    macro_rules! shuffle {
        ($mode:literal, $last_lane:literal) => {
            // SAFETY: the full mask holds this thread, as PTX requires. A lane that has ended gives
            // arbitrary bits, which are still a valid `u32`.
            unsafe {
                asm!(concat!("shfl.sync.", $mode, ".b32 {}, {}, {}, ", $last_lane, ", -1;"), out(reg32) other, in(reg32) word, in(reg32) operand, options(nomem, nostack))
            }
        };
    }
    match how {
        Shuffle::Lane => shuffle!("idx", 31),
        Shuffle::Up => shuffle!("up", 0),
        Shuffle::Down => shuffle!("down", 31),
        Shuffle::Xor => shuffle!("bfly", 31),
    }
    other
}

#[inline(always)]
pub(crate) fn ballot(vote: bool) -> u32 {
    let votes;
    // SAFETY: PTX requires that the mask holds this thread, and it holds all lanes.
    unsafe {
        asm!("{{ .reg .pred %vote; setp.ne.b32 %vote, {1}, 0; vote.sync.ballot.b32 {0}, %vote, -1; }}", out(reg32) votes, in(reg32) u32::from(vote), options(nomem, nostack));
    }
    votes
}

/// Updates a value in one step, and returns what it was.
///
/// # Safety
/// It is aligned and in global memory, and all accesses that race with this one are atomic.
#[inline(always)]
pub(crate) unsafe fn update<T: Addend>(
    place: *mut T,
    update: Update,
    operand: T,
    order: Ordering,
) -> T {
    let mut bits = operand.to_register();
    macro_rules! atom {
        ($operation:literal, $class:literal) => {
            // SAFETY: `place` is an aligned `T` in global memory, the instruction has `T`'s width,
            // and the caller allows only atomic accesses to race with it.
            unsafe {
                if size_of::<T>() == 8 {
                    asm!(concat!("atom.relaxed.gpu.", $operation, ".", $class, "64 {0}, [{1}], {0};"), inout(reg64) bits, in(reg64) place, options(nostack));
                } else {
                    let mut word = bits as u32;
                    asm!(concat!("atom.relaxed.gpu.", $operation, ".", $class, "32 {0}, [{1}], {0};"), inout(reg32) word, in(reg64) place, options(nostack));
                    bits = word.into();
                }
            }
        };
    }
    if matches!(
        order,
        Ordering::Release | Ordering::AcqRel | Ordering::SeqCst
    ) {
        fence(order);
    }
    match (update, <T as crate::Item>::DTYPE) {
        (Update::Add, DType::F32 | DType::F64) => atom!("add", "f"),
        (Update::Add, _) => atom!("add", "u"),
        (Update::Min, DType::I32 | DType::I64) => atom!("min", "s"),
        (Update::Min, _) => atom!("min", "u"),
        (Update::Max, DType::I32 | DType::I64) => atom!("max", "s"),
        (Update::Max, _) => atom!("max", "u"),
        (Update::Swap, _) => atom!("exch", "b"),
        (Update::And, _) => atom!("and", "b"),
        (Update::Or, _) => atom!("or", "b"),
        (Update::Xor, _) => atom!("xor", "b"),
    }
    if matches!(
        order,
        Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst
    ) {
        fence(order);
    }
    T::from_register(bits)
}

/// The address of an array in shared memory.
#[derive(Clone, Copy)]
pub(crate) struct Region(pub(crate) u32);

/// The builder declares an array for each name of this form.
#[inline(always)]
pub(crate) fn static_shared<Array, const SITE: u64>() -> Region {
    let start;
    // SAFETY: it only takes the address of a symbol, which the builder declares.
    unsafe {
        asm!("mov.u32 {}, ironwarp_shared_{}_{};", out(reg32) start, const size_of::<Array>(), const SITE, options(pure, nomem, nostack));
    }
    Region(start)
}

/// The builder declares the array.
#[inline(always)]
pub(crate) fn dynamic_shared() -> (Region, usize) {
    let start;
    // SAFETY: it only takes the address of a symbol, which the builder declares.
    unsafe {
        asm!("mov.u32 {}, ironwarp_dynamic_shared;", out(reg32) start, options(pure, nomem, nostack));
    }
    (Region(start), special!("dynamic_smem_size") as usize)
}

impl Region {
    /// # Safety
    /// An aligned `T` at `offset` lies in the region.
    #[inline(always)]
    pub(crate) unsafe fn load<T: Number>(self, offset: usize) -> T {
        macro_rules! load {
            ($kind:literal, $word:ty, $class:ident) => {{
                let word: $word;
                // SAFETY: the caller keeps an aligned `T` at `offset` inside the region. The load
                // has `T`'s width, and is atomic, so it can't race.
                unsafe {
                    asm!(concat!("ld.relaxed.cta.shared.", $kind, " {}, [{}];"), out($class) word, in(reg32) self.0 + offset as u32, options(nostack));
                }
                u64::from(word)
            }};
        }
        T::from_register(match size_of::<T>() {
            1 => load!("u8", u32, reg32),
            2 => load!("u16", u32, reg32),
            4 => load!("b32", u32, reg32),
            _ => load!("b64", u64, reg64),
        })
    }

    /// # Safety
    /// As for [`Self::load`].
    #[inline(always)]
    pub(crate) unsafe fn store<T: Number>(self, offset: usize, value: T) {
        macro_rules! store {
            ($kind:literal, $word:expr, $class:ident) => {
                // SAFETY: the caller keeps an aligned `T` at `offset` inside the region. The store
                // has `T`'s width, and is atomic, so it can't race.
                unsafe {
                    asm!(concat!("st.relaxed.cta.shared.", $kind, " [{}], {};"), in(reg32) self.0 + offset as u32, in($class) $word, options(nostack))
                }
            };
        }
        let bits = value.to_register();
        match size_of::<T>() {
            1 => store!("u8", bits as u32, reg32),
            2 => store!("u16", bits as u32, reg32),
            4 => store!("b32", bits as u32, reg32),
            _ => store!("b64", bits, reg64),
        }
    }

    /// # Safety
    /// As for [`Self::load`].
    #[inline(always)]
    pub(crate) unsafe fn fetch_add<T: Addend>(self, offset: usize, amount: T) -> T {
        macro_rules! add {
            ($kind:literal, $word:ty, $class:ident) => {{
                let mut word = amount.to_register() as $word;
                // SAFETY: the caller keeps an aligned `T` at `offset` inside the region. The
                // addition has `T`'s width, and is atomic, so it can't race.
                unsafe {
                    asm!(concat!("atom.relaxed.cta.shared.add.", $kind, " {0}, [{1}], {0};"), inout($class) word, in(reg32) self.0 + offset as u32, options(nostack));
                }
                u64::from(word)
            }};
        }
        T::from_register(match <T as crate::Item>::DTYPE {
            DType::F32 => add!("f32", u32, reg32),
            DType::F64 => add!("f64", u64, reg64),
            DType::U32 | DType::I32 => add!("u32", u32, reg32),
            _ => add!("u64", u64, reg64),
        })
    }
}

/// The version of the interface between this crate and the builder: the symbols that the builder
/// defines, its table of formatters, and its two output files.
const FORMAT: u32 = 1;

/// Writes a comment for the builder, which says what the function around it was compiled from.
#[inline(always)]
pub fn mark<const FINGERPRINT: u64>() {
    // SAFETY: the text is two comments, and executes nothing.
    unsafe {
        asm!("// @fingerprint {}", "\t// @format {}", const FINGERPRINT, const FORMAT, options(nomem, nostack))
    }
}

/// Writes a comment that the builder turns into a kernel's launch bounds.
#[inline(always)]
pub fn mark_bounds<K: crate::Kernel>() {
    // SAFETY: the text is a comment, and executes nothing.
    unsafe {
        asm!("// @bounds {} {}", const K::MAX_THREADS, const K::MIN_BLOCKS, options(nomem, nostack))
    }
}

/// Gives every parameter one layout in the PTX: that of its bytes.
#[repr(C)]
pub struct Bytes<T>(pub T);

/// The entry point of a kernel.
#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(abi_ptx)]
macro_rules! export_kernel {
    ($kernel:ty, $name:literal, $($parameter:ident: $kind:ty),*) => {
        const _: () = {
            #[unsafe(export_name = $name)]
            unsafe extern "ptx-kernel" fn __entry(
                $($parameter: $crate::arch::current::Bytes<<$kind as $crate::signature::Parameter>::Raw>),*
            ) {
                $crate::arch::current::mark::<{ <$kernel as $crate::Kernel>::FINGERPRINT }>();
                $crate::arch::current::mark_bounds::<$kernel>();
                let place = $crate::arch::current::place();
                // SAFETY: the host launches only with arguments that fit this fingerprint, and each
                // GPU thread calls this once, with its own place.
                unsafe { <$kernel as $crate::Kernel>::run(&($($parameter.0,)*), &place) }
            }
        };
    };
}

/// The body of a user's template.
#[inline(always)]
pub fn template<F: crate::Elementwise>() {
    use super::{ports::Ports, wire::Registers};
    let inputs = &mut Ports(0);
    let (a, b, c) = (
        inputs.read_stored(),
        inputs.read_stored(),
        inputs.read_stored(),
    );
    // Writes zero first, so that the result is defined if the function panics. The assembler drops
    // this write if it can't.
    Ports(0).write_stored(<F::Output as crate::scalar::Stored>::from_register(0));
    Ports(0).write_stored(F::call(a, b, c));
}

/// The template of an elementwise function. Functions of one name in two modules stay apart.
#[doc(hidden)]
#[macro_export]
macro_rules! export_elementwise {
    ($function:ty, $name:literal) => {
        const _: () = {
            #[unsafe(export_name = ::core::concat!(
                "template_", $name, "$", ::core::line!(), "$", ::core::env!("CARGO_CRATE_NAME")
            ))]
            extern "C" fn __entry() {
                $crate::arch::current::mark::<{ <$function as $crate::Elementwise>::FINGERPRINT }>();
                $crate::arch::current::template::<$function>();
            }
        };
    };
}
