//! rust-cuda's names for generations of GPU.

use std::fmt;
use std::str::FromStr;

use anyhow::Result;

use crate::toolchain::Target;

macro_rules! arches {
    ($($(#[$mark:meta])? $name:ident)*) => {
        /// The oldest GPU that a [`CudaBuilder`](super::CudaBuilder)'s PTX is for.
        ///
        /// One before `Compute70` counts as that: older cards lack the barrier that rustc's PTX needs.
        ///
        /// ```
        /// # use ironwarp_build::NvvmArch;
        /// assert_eq!("compute_75".parse(), Ok(NvvmArch::Compute75));
        /// ```
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        #[non_exhaustive]
        pub enum NvvmArch { $($(#[$mark])? $name),* }

        const ALL: &[NvvmArch] = &[$(NvvmArch::$name),*];
    };
}

arches! {
    Compute35 Compute37 Compute50 Compute52 Compute53 Compute60 Compute61 Compute62
    #[default] Compute70 Compute72 Compute73 Compute75 Compute80 Compute86 Compute87 Compute88 Compute89
    Compute90 Compute90a Compute100 Compute100f Compute100a Compute101 Compute101f Compute101a
    Compute103 Compute103f Compute103a Compute110 Compute110f Compute110a
    Compute120 Compute120f Compute120a Compute121 Compute121f Compute121a
}

impl NvvmArch {
    /// `90a` for `Compute90a`.
    fn suffix(self) -> String {
        format!("{self:?}").replace("Compute", "")
    }

    /// 90 for `Compute90` and `Compute90a`.
    ///
    /// ```
    /// # use ironwarp_build::NvvmArch;
    /// assert_eq!(NvvmArch::Compute90a.capability_value(), 90);
    /// ```
    pub fn capability_value(&self) -> u32 {
        let number = self.suffix().replace(['a', 'f'], "").parse();
        number.expect("every name has a number")
    }

    pub(super) fn target(self) -> Result<Target> {
        match self.capability_value() {
            ..70 => Target::named("sm_70"),
            _ => Target::named(&format!("sm_{}", self.suffix())),
        }
    }

    /// The values of `target_feature` that `cuda_std` from git looks for: one for each generation
    /// whose instructions the PTX may use.
    pub(super) fn features(self) -> impl Iterator<Item = String> {
        let own = self.capability_value().max(70);
        let is_usable = move |other: &&Self| match other.suffix().chars().last() {
            Some('a') => **other == self,
            Some('f') => {
                let number = other.capability_value();
                self.suffix().ends_with(['a', 'f']) && number / 10 == own / 10 && number <= own
            }
            _ => other.capability_value() <= own,
        };
        ALL.iter().filter(is_usable).map(Self::to_string)
    }

    /// The value of `CUDA_ARCH`. `cuda_std` 0.2.2 panics on one that it does not know.
    pub(super) fn variable(self) -> String {
        format!("{}0", self.capability_value().clamp(70, 80))
    }
}

/// Writes `compute_75` for `Compute75`.
impl fmt::Display for NvvmArch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "compute_{}", self.suffix())
    }
}

impl FromStr for NvvmArch {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = ALL.iter().find(|arch| arch.to_string() == name);
        found.copied().ok_or("that is no name such as `compute_75`")
    }
}

#[cfg(test)]
mod tests {
    use super::NvvmArch::*;

    #[test]
    fn each_generation_has_its_target_and_features() {
        for (arch, target, variable, last_features) in [
            (Compute61, "sm_70", "700", "compute_62 compute_70"),
            (Compute90, "sm_90", "800", "compute_89 compute_90"),
            (Compute90a, "sm_90a", "800", "compute_90 compute_90a"),
            (
                Compute103f,
                "sm_103f",
                "800",
                "compute_101f compute_103 compute_103f",
            ),
        ] {
            assert_eq!(arch.target().unwrap().name, target);
            assert_eq!(arch.variable(), variable);
            let features = arch.features().collect::<Vec<_>>().join(" ");
            assert!(features.ends_with(last_features), "{features}");
            assert_eq!(arch.to_string().parse(), Ok(arch));
        }
    }
}
