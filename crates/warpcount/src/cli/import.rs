//! The arguments of `import`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::DEFAULT_PROFILE;

#[derive(Args)]
pub struct Import {
    /// What nvprof, Nsight Compute or NVBit printed, as text or CSV; `-` is the standard input
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// The profile to write
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_PROFILE)]
    pub output: PathBuf,
    /// Replace a file even if it is of another kind than the one to be written
    #[arg(long)]
    pub force: bool,
    /// The mark before a fraction, for numbers such as 1,234 in a file that does not settle it
    #[arg(long, value_enum, value_name = "MARK")]
    pub decimal: Option<Decimal>,
    /// A name for the profile's reports
    #[arg(long, value_name = "NAME")]
    pub label: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Decimal {
    Point,
    Comma,
}
