//! The arguments of `merge`.

use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub struct Merge {
    /// Profiles, such as one for each rank of a job
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// The profile to write
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// Replace a file even if it is no profile, or holds a run that the merge lacks
    #[arg(long)]
    pub force: bool,
}
