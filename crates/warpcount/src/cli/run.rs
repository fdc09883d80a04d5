//! The arguments of `run`.

use std::ffi::OsString;

use clap::Args;

use super::Record;

#[derive(Args)]
pub struct Run {
    /// More flags or source files for compiling a .cu file, such as '-DN=4 util.cu'
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    pub nvcc_flags: Vec<String>,
    /// A program or a .cu file, and then its own arguments. The flags of warpcount go before it
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub record: Record,
}
