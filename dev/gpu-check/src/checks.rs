//! The checks. Each gives a few words on what it compared, or fails.

mod counts;
mod forms;
mod libraries;
mod limits;
mod measured;
mod nested;
mod programs;
mod python;
mod reference;
mod reported;
mod sampled;
mod sectors;
mod sweep;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::workbench::{Run, Workbench};
use counts::{engines, generated, golden, launch};
use programs::{assertions, crashes, exec, filters, jit, loads, mpirun, program, queued, refused, stop_after};
use python::{children, framework, ranges, torchrun};
use sectors::MEMORY;

pub const GOLDEN_FLAGS: &str = "-arch=sm_90 -O2 -lineinfo";
const CORPUS: [&str; 4] = ["basics", "control", "compute", "runtime"];
const BUILDS: [(&str, &str); 3] =
    [("debug", "-arch=sm_90 -G"), ("rdc", "-arch=sm_90 -rdc=true"), ("ptx", "-arch=compute_90 -code=compute_90")];
const STRESS_SEEDS: u64 = 6;
/// The kernels of `shapes.cu` that do not call the driver's code.
const REPEATABLE_SHAPES: &str = "uniform_guard|collective|meeting|halves|virtual_call";
/// The names that `corpus/workloads.py` takes.
pub const WORKLOADS: [&str; 6] = ["decode", "decode_graph", "resnet", "flash", "gemm", "jax_loop"];
const USUAL_LIMIT: Duration = Duration::from_secs(180);

type Body = Box<dyn Fn(&Workbench) -> Result<String> + Send>;

pub struct Check {
    pub name: String,
    pub run: Body,
    /// How long all its commands may take together.
    pub limit: Duration,
}

impl Check {
    pub fn new(name: impl Into<String>, run: impl Fn(&Workbench) -> Result<String> + Send + 'static) -> Self {
        Self { name: name.into(), run: Box::new(run), limit: USUAL_LIMIT }
    }
}

/// The checks that run side by side, the slow ones first.
pub fn together() -> Vec<Check> {
    let mut all = vec![
        Check::new("libraries/cub", libraries::cub),
        Check::new("cupti", reference::sass_metrics),
        Check::new("python/train", crate::train::check),
        Check::new("python/wheel", measured::wheel),
    ];
    all.extend(
        WORKLOADS.map(|name| Check::new(format!("workloads/{name}"), move |bench| libraries::workload(bench, name))),
    );
    all.push(Check::new("libraries/cusparse", libraries::cusparse));
    for name in ["operators", "compile", "jax", "cupy", "numba", "profiler"] {
        all.push(Check::new(format!("python/{name}"), move |bench| passes(&framework(bench, &[], name)?)));
    }
    all.extend([
        Check::new("python/ranges", ranges),
        Check::new("python/torchrun", torchrun),
        Check::new("python/children", children),
    ]);
    all.extend(
        (0..STRESS_SEEDS).map(|seed| Check::new(format!("stress/{seed}"), move |bench| generated(bench, seed, &[]))),
    );
    all.extend(with_memory());
    for name in ["library", "launches", "graphs", "batches", "conditional"] {
        let source = format!("programs/gpu/{name}.cu");
        all.push(Check::new(format!("program/{name}"), move |bench| program(bench, &source, "-arch=sm_90", &[])));
    }
    all.extend(CORPUS.map(|name| Check::new(format!("goldens/{name}"), move |bench| golden(bench, name))));
    for (build, flags) in BUILDS {
        all.push(Check::new(format!("build/{build}"), move |bench| {
            let sources = ["corpus/control.cu", "corpus/runtime.cu", "programs/shapes.cu"];
            let run = |source| program(bench, source, flags, &[]).context(source);
            Ok(sources.into_iter().map(run).collect::<Result<Vec<_>>>()?.join("; "))
        }));
    }
    // Not `runtime.cu`, which relies on the legacy stream's waiting for others.
    let per_thread = "-arch=sm_90 -cudart shared -default-stream per-thread";
    all.push(Check::new("build/per-thread", move |bench| program(bench, "corpus/control.cu", per_thread, &[])));
    all.push(Check::new("build/eager", |bench| {
        program(bench, "corpus/runtime.cu", GOLDEN_FLAGS, &["CUDA_MODULE_LOADING=EAGER"])
    }));
    all.extend(
        [("optimised", GOLDEN_FLAGS), BUILDS[0]]
            .map(|(build, flags)| Check::new(format!("engines/{build}"), move |bench| engines(bench, flags))),
    );
    all.extend([
        Check::new("measure/numbers", measured::numbers),
        Check::new("program/reported", reported::reported),
        Check::new("occupancy", limits::occupancy),
        Check::new("program/loads", loads),
        Check::new("program/large", |bench| program(bench, "programs/gpu/large.cu", "-arch=sm_90 -lcuda", &[])),
        Check::new("program/nested", nested::nested),
        Check::new("program/jit", jit),
        Check::new("program/filters", filters),
        Check::new("program/mpirun", mpirun),
        Check::new("command/doctor", |bench| bench.warpcount(&[&"doctor"]).map(|_| "its trial passes".into())),
        Check::new("command/check", sweep::own_program),
        Check::new("command/launch", launch),
        Check::new("program/refused", refused),
        Check::new("program/exec", exec),
        Check::new("program/stop-after", stop_after),
        Check::new("crashes", crashes),
        Check::new("crashes/assertions", assertions),
        Check::new("crashes/queued", queued),
    ]);
    all
}

fn with_memory() -> Vec<Check> {
    let mut all = Vec::new();
    for name in ["bench", "memory"] {
        all.push(Check::new(format!("sectors/{name}"), move |bench| sectors::golden(bench, name)));
    }
    for (build, flags) in [("optimised", GOLDEN_FLAGS), BUILDS[0]] {
        let check = move |bench: &Workbench| sectors::engines(bench, "programs/accesses.cu", flags);
        all.push(Check::new(format!("sectors/engines/{build}"), check));
    }
    for seed in STRESS_SEEDS..STRESS_SEEDS + 2 {
        all.push(Check::new(format!("sectors/stress/{seed}"), move |bench| generated(bench, seed, &[MEMORY])));
    }
    for (name, source) in [("graphs", "programs/gpu/graphs.cu"), ("shapes", "programs/shapes.cu")] {
        all.push(Check::new(format!("sectors/{name}"), move |bench| sectors::program(bench, source, "-arch=sm_90")));
    }
    all
}

/// The checks that run alone. A GPU's counters serve one process at a time, and other work would disturb the times.
pub fn alone() -> Vec<Check> {
    vec![
        // It reads shared memory that it never wrote, which other processes would change.
        Check::new("sectors/patterns", sectors::patterns),
        Check::new("measure/hardware", measured::hardware),
        Check::new("measure/time", measured::time),
        Check::new("stalls/reasons", sampled::reasons),
        Check::new("stalls/every", sampled::every),
        Check::new("stalls/places", sampled::places),
        Check::new("stalls/endings", sampled::endings),
        Check { limit: Duration::from_secs(60), ..Check::new("stalls/own", sampled::own) },
        Check::new("full/limits", limits::limits),
        Check::new("full/pairs", limits::pairs),
        Check::new("bench", crate::benchmark::check),
        // These take all cores themselves.
        Check { limit: sweep::LIMIT, ..Check::new("sweep/plain", |bench| sweep::sweep(bench, &[])) },
        Check { limit: sweep::LIMIT, ..Check::new("sweep/memory", |bench| sweep::sweep(bench, &[MEMORY])) },
    ]
}

/// The program says that it is ok, every launch has its own counts, and there are as many as it says, if it does.
fn passes(run: &Run<'_>) -> Result<String> {
    let printed = run.printed()?;
    let (_, claim) = printed.split_once(": ok").with_context(|| format!("it printed {printed:?}"))?;
    let counted = run.counted()?;
    let summary = format!("{counted} launches");
    ensure!(
        counted > 0 && (!claim.starts_with(", ") || claim.starts_with(&format!(", {summary}"))),
        "{summary} counted, and it says: ok{claim}"
    );
    Ok(summary)
}

fn distinct(run: &Run<'_>, column: &str) -> Result<BTreeSet<String>> {
    passes(run)?;
    Ok(run.table("launches")?.rows().map(|row| row[column].to_owned()).collect())
}
