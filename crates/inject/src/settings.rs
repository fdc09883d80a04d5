//! What the command asks of an injected library. It travels in the environment, so child processes get it too.

use std::ops::Range;

const KERNELS: &str = "WARPCOUNT_KERNELS";
const LAUNCHES: &str = "WARPCOUNT_LAUNCHES";
const RANGE: &str = "WARPCOUNT_RANGE";
const ARCH: &str = "WARPCOUNT_ARCH";

/// Names the library that `NVTX_INJECTION64_PATH` named before the command put ours there.
pub const NVTX_NEXT_VARIABLE: &str = "WARPCOUNT_NVTX_NEXT";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// A `regex_lite` pattern for mangled and demangled kernel names.
    pub kernels: Option<String>,
    pub launches: Option<Range<u64>>,
    /// The name of an NVTX range.
    pub range: Option<String>,
    /// The device that the CPU engine stands in for: 90 for sm_90.
    pub arch: Option<u32>,
}

impl Settings {
    /// Every variable with its value, or `None` if it must be removed.
    pub fn to_env(&self) -> [(&'static str, Option<String>); 4] {
        [
            (KERNELS, self.kernels.clone()),
            (LAUNCHES, self.launches.as_ref().map(|launches| format!("{launches:?}"))),
            (RANGE, self.range.clone()),
            (ARCH, self.arch.map(|arch| arch.to_string())),
        ]
    }

    pub(crate) fn from_env() -> Self {
        Self::read(|name| std::env::var(name).ok())
    }

    fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let parse_range = |text: String| {
            let (start, end) = text.split_once("..")?;
            Some(start.parse().ok()?..end.parse().ok()?)
        };
        Self {
            kernels: variable(KERNELS),
            launches: variable(LAUNCHES).and_then(parse_range),
            range: variable(RANGE),
            arch: variable(ARCH).and_then(|arch| arch.parse().ok()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_survive_the_environment() {
        let full =
            Settings { kernels: Some("a|b".into()), launches: Some(3..u64::MAX), range: Some("x".into()), arch: Some(86) };
        for settings in [Settings::default(), full] {
            let variables = settings.to_env();
            assert_eq!(Settings::read(|name| variables.iter().find(|(key, _)| *key == name)?.1.clone()), settings);
        }
    }
}
