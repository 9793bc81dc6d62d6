//! The exactly rounded float operations that `core` lacks on stable Rust.

/// IEEE 754 operations whose result is fully specified, and so equal on every device.
pub trait Ieee: Copy {
    /// `self * a + b`, rounded once.
    fn fma(self, a: Self, b: Self) -> Self;
    /// The square root.
    fn root(self) -> Self;
    /// The nearest integer towards negative infinity.
    fn round_down(self) -> Self;
    /// The nearest integer towards positive infinity.
    fn round_up(self) -> Self;
    /// The nearest integer towards zero.
    fn round_to_zero(self) -> Self;
    /// The nearest integer; ties go to the even one.
    fn round_to_even(self) -> Self;
}

// The GPU's go by LLVM's names, which last, where rustc's intrinsics are renamed at will. Inline
// assembly would keep the optimiser from folding constants and from turning branches into selections.
macro_rules! ieee {
    ($($name:ident($($arg:ident),*) = $cpu:ident | $llvm:literal;)*) => {
        ieee!(f32: $($name($($arg),*) = $cpu | $llvm;)*);
        ieee!(f64: $($name($($arg),*) = $cpu | $llvm;)*);
    };
    ($float:ident: $($name:ident($($arg:ident),*) = $cpu:ident | $llvm:literal;)*) => {
        impl Ieee for $float {$(
            #[cfg(not(target_arch = "nvptx64"))]
            #[inline(always)]
            fn $name(self $(, $arg: Self)*) -> Self {
                self.$cpu($($arg),*)
            }

            #[cfg(target_arch = "nvptx64")]
            #[inline(always)]
            fn $name(self $(, $arg: Self)*) -> Self {
                unsafe extern "C" {
                    #[link_name = concat!("llvm.", $llvm, ".", stringify!($float))]
                    safe fn $name(x: $float $(, $arg: $float)*) -> $float;
                }
                $name(self $(, $arg)*)
            }
        )*}
    };
}

ieee! {
    fma(a, b) = mul_add | "fma";
    root() = sqrt | "sqrt";
    round_down() = floor | "floor";
    round_up() = ceil | "ceil";
    round_to_zero() = trunc | "trunc";
    round_to_even() = round_ties_even | "rint";
}
