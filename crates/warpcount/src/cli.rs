//! The command line. Scripts depend on it: add to it, and change nothing.

use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Args, Parser, Subcommand, ValueEnum};
use warpcount_metrics::Metric;
use warpcount_profile::{KernelPattern, Selection};
use warpcount_sass::Arch;

use crate::launch::Spec;

pub const DEFAULT_PROFILE: &str = "warpcount.wcp";

const EMULATED: [Arch; 7] = [Arch(75), Arch(80), Arch(86), Arch(89), Arch(90), Arch(100), Arch(120)];

#[derive(Parser)]
#[command(version, about, after_help = "Start with `warpcount run ./app`, or `warpcount run app.cu`.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a program and count the instructions of its kernels
    Run(Run),
    /// Run one kernel of a cubin or PTX file, and count its instructions
    Launch(Launch),
    /// Show a profile
    Report(Report),
    /// Write a profile's tables for other programs
    Export(Export),
    /// List the kernels in a file, and whether each can be counted
    Inspect(Inspect),
    /// Check the driver, the GPUs and NVIDIA's tools
    Doctor,
    /// Write the profile of a run whose warpcount was killed or failed
    Recover(Recover),
    /// What warpcount runs in a process of its own
    #[command(subcommand, hide = true)]
    Helper(Helper),
}

#[derive(Subcommand)]
pub enum Helper {
    Probe,
    Trial { ordinal: i32 },
    Launch { job: PathBuf },
}

#[derive(Args)]
pub struct Run {
    /// More flags for compiling a .cu file, split as by a shell
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    pub nvcc_flags: Vec<String>,
    /// A program or a .cu file, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub record: Record,
}

#[derive(Args)]
pub struct Launch {
    /// A cubin or a PTX file
    pub file: PathBuf,
    /// The kernel's plain or mangled name
    #[arg(long, value_name = "NAME")]
    pub kernel: String,
    /// Blocks in the grid
    #[arg(long, value_name = "X[,Y,Z]", value_parser = dimensions)]
    pub grid: [u32; 3],
    /// Threads in a block
    #[arg(long, value_name = "X[,Y,Z]", value_parser = dimensions)]
    pub block: [u32; 3],
    /// Dynamic shared memory
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    pub shared: u32,
    /// One for each parameter: i32:7, f32:0.5, zeros:f32:1024, random:u32:1024[:BELOW] or FILE.npy.
    /// A buffer followed by ,save=OUT.npy is saved after the launch
    #[arg(long = "arg", value_name = "SPEC")]
    pub arguments: Vec<Spec>,
    #[command(flatten)]
    pub record: Record,
}

/// The flags of every command that records.
#[derive(Args)]
pub struct Record {
    /// The profile to write
    #[arg(short, long, value_name = "FILE", default_value_os_t = default_output())]
    pub output: PathBuf,
    /// Where kernels run
    #[arg(long, value_enum, default_value_t)]
    pub engine: EngineChoice,
    /// The architecture to emulate, such as sm_86; with it, `auto` picks the CPU
    #[arg(long, value_name = "sm_NN", value_parser = emulated_arch)]
    pub arch: Option<Arch>,
    /// Fail if a launch went uncounted or the profile is incomplete
    #[arg(long)]
    pub strict: bool,
    /// A name to keep in the profile
    #[arg(long, value_name = "NAME")]
    pub label: Option<String>,
    /// Leave the text of source files out of the profile
    #[arg(long)]
    pub no_source: bool,
    #[command(flatten)]
    pub filters: Filters,
    #[command(flatten)]
    pub layout: Layout,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum EngineChoice {
    /// The GPU if there is one, else the CPU
    #[default]
    Auto,
    Gpu,
    /// Emulate the machine code; no GPU or driver is needed
    Cpu,
}

#[derive(Args)]
#[command(next_help_heading = "Choosing launches")]
pub struct Filters {
    /// Only kernels whose mangled or demangled name holds a match
    #[arg(long, value_name = "REGEX")]
    pub kernels: Option<KernelPattern>,
    /// Only these launches, numbered from 0 in each process; B is left out
    #[arg(long, value_name = "A..B", value_parser = launches)]
    pub launches: Option<Range<u64>>,
    /// Only launches inside an NVTX range of this name
    #[arg(long, value_name = "NAME")]
    pub range: Option<String>,
}

impl Filters {
    pub fn selection(&self) -> Selection {
        Selection { kernels: self.kernels.clone(), launches: self.launches.clone(), range: self.range.clone() }
    }

    pub fn any(&self) -> bool {
        self.kernels.is_some() || self.launches.is_some() || self.range.is_some()
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Showing counts")]
pub struct Layout {
    /// What a row is [default: kernels]
    #[arg(long, value_enum)]
    pub view: Option<View>,
    /// Largest count or lowest percentage first: inst_executed, thread_inst_executed, thread_inst_executed_true,
    /// active, efficiency or lost_lanes
    #[arg(long, value_name = "METRIC", value_parser = Metric::named)]
    pub sort: Option<&'static Metric>,
    /// Only the first N rows of the ranking
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum View {
    Kernels,
    Launches,
    Ranges,
    Opcodes,
    Sass,
}

#[derive(Args)]
pub struct Report {
    /// Profiles
    #[arg(value_name = "FILE", default_value = DEFAULT_PROFILE)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub filters: Filters,
    #[command(flatten)]
    pub layout: Layout,
}

#[derive(Args)]
pub struct Export {
    /// Profiles
    #[arg(value_name = "FILE", default_value = DEFAULT_PROFILE)]
    pub files: Vec<PathBuf>,
    /// The format
    #[arg(long, value_enum)]
    pub to: Format,
    /// What a row is
    #[arg(long, value_enum, default_value = "launches")]
    pub table: Table,
    /// The file to write, instead of the standard output
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub filters: Filters,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Csv,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Table {
    Launches,
    Instructions,
    Opcodes,
}

#[derive(Args)]
pub struct Inspect {
    /// An executable, a library, an object file, a fatbin or a cubin
    pub binary: PathBuf,
    /// Also check each rewritten kernel by rule
    #[arg(long)]
    pub verify: bool,
    /// Only code for this architecture
    #[arg(long, value_name = "sm_NN")]
    pub arch: Option<Arch>,
    /// Only kernels whose mangled or demangled name holds a match
    #[arg(long, value_name = "REGEX")]
    pub kernels: Option<KernelPattern>,
    /// Leave out the list of kernels
    #[arg(long)]
    pub summary: bool,
    /// How many of the most frequent opcodes to show
    #[arg(long, value_name = "N", default_value_t = 4)]
    pub opcodes: usize,
}

#[derive(Args)]
pub struct Recover {
    /// A spool, or the folder that the profile was to be written in
    #[arg(value_name = "FOLDER", default_value = ".")]
    pub folder: PathBuf,
    /// The profile to write, instead of the one that the run named
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

/// Ends the process as clap does, for a mistake that it cannot see.
pub fn wrong_usage(message: &str) -> ! {
    clap::Error::raw(ErrorKind::ArgumentConflict, format!("{message}\n")).exit()
}

/// A launcher may start one recorder for each rank, and they must not replace each other's profiles.
fn default_output() -> PathBuf {
    match warpcount_inject::rank() {
        None | Some(0) => DEFAULT_PROFILE.into(),
        Some(rank) => format!("warpcount.rank{rank}.wcp").into(),
    }
}

fn launches(text: &str) -> Result<Range<u64>, &'static str> {
    warpcount_spool::parse_launches(text).ok_or("write A..B with A below B, or A.., ..B or one number")
}

fn dimensions(text: &str) -> Result<[u32; 3], &'static str> {
    match text.split(',').map(|side| side.parse().ok().filter(|&side| side != 0)).collect::<Option<Vec<_>>>().as_deref()
    {
        Some(&[x]) => Ok([x, 1, 1]),
        Some(&[x, y]) => Ok([x, y, 1]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("write one to three positive numbers, like 16,16"),
    }
}

fn emulated_arch(text: &str) -> Result<Arch, String> {
    let known = || format!("the CPU engine emulates {}", EMULATED.map(|arch| arch.to_string()).join(", "));
    text.parse().ok().filter(|arch| EMULATED.contains(arch)).ok_or_else(known)
}
