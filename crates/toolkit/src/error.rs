//! What can go wrong with a tool. Every message is one line.

use std::io;
use std::path::{Path, PathBuf};

use crate::ToolKind;

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("{0} was not found; install it with `pip install {package}`, or set WARPCOUNT_CUDA to a CUDA toolkit's folder", package = .0.package())]
    Missing(ToolKind),
    #[error("{kind} was not found at {}, where {variable} points", path.display())]
    Misplaced { kind: ToolKind, variable: &'static str, path: PathBuf },
    #[error("{} failed: {message}", path.display())]
    Failed { path: PathBuf, message: String },
    #[error("{}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
    #[error("there is no private folder to work in; set WARPCOUNT_CACHE to one that only you can write to")]
    NoCache,
    #[error("the cubin cannot be read: {0}")]
    Cubin(#[from] object::Error),
    #[error("the cubin has no function {0}")]
    NoFunction(String),
    #[error("nvdisasm listed {listed} of the {expected} instructions of {function}")]
    ShortListing { function: String, listed: usize, expected: usize },
}

impl ToolError {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Io { path: path.to_owned(), error }
    }
}
