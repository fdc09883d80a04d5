//! Which launches a report or an export is about.

use std::ops::Range;
use std::str::FromStr;

use regex_lite::Regex;

use crate::demangle;

/// The default selects everything.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub kernels: Option<KernelPattern>,
    pub launches: Option<Range<u64>>,
    /// The name of an NVTX range anywhere around the launch. What follows a comma in it may be left out.
    pub range: Option<String>,
}

/// A regular expression that is looked for in both the mangled and the demangled name.
#[derive(Clone, Debug)]
pub struct KernelPattern(Regex);

impl KernelPattern {
    pub fn matches(&self, mangled: &str) -> bool {
        self.0.is_match(mangled) || self.0.is_match(&demangle(mangled))
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

impl FromStr for KernelPattern {
    type Err = regex_lite::Error;

    fn from_str(pattern: &str) -> Result<Self, Self::Err> {
        Regex::new(pattern).map(Self)
    }
}
