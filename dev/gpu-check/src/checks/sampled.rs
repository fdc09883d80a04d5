//! `--stalls`: the reasons that it finds, and the kernels that it charges them to.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use warpcount_gpu_check::stalls::Stalls;

use super::{GOLDEN_FLAGS, passes};
use crate::cupti::Cupti;
use crate::deadline::side_by_side;
use crate::workbench::{Run, Workbench};

const PROGRAM: &str = "programs/gpu/sampled.cu";
const FLAGS: [&str; 2] = ["-arch=sm_90 -lcuda", "-arch=sm_90 -lcuda -rdc=true"];
/// The commonest stall of each kernel of `bench.cu` is one of these, by CUPTI's samples of an H200 without warpcount.
const COMMONEST: [(&str, &[&str]); 6] = [
    ("triad", &["long_scoreboard"]),
    ("stencil", &["long_scoreboard"]),
    ("sgemm", &["mio_throttle"]),
    ("mandelbrot", &["not_selected"]),
    ("collatz", &["not_selected", "math_pipe_throttle"]),
    ("gather", &["long_scoreboard"]),
];

fn stalls(run: &Run<'_>) -> Result<Stalls> {
    run.printed()?;
    Stalls::read(&run.profile)
}

fn code_hashes(run: &Run<'_>) -> Result<BTreeSet<String>> {
    Ok(run.table("launches")?.rows().map(|row| row["code_hash"].to_owned()).collect())
}

/// `bench.cu` waits for what it is known to.
pub fn reasons(bench: &Workbench) -> Result<String> {
    let run = bench.run(&["--strict", "--stalls"], &[&bench.compile("corpus/bench.cu", GOLDEN_FLAGS)?])?;
    let stalls = stalls(&run)?;
    let mut wrong = Vec::new();
    for (name, expected) in COMMONEST {
        let reasons = stalls.of(name)?.reasons();
        if !expected.contains(&reasons[0].0) {
            wrong.push(format!("{name} has {:?} in place of {expected:?}", &reasons[..reasons.len().min(3)]));
        }
    }
    ensure!(
        wrong.is_empty(),
        "{} of {} kernels agree, but {}",
        COMMONEST.len() - wrong.len(),
        COMMONEST.len(),
        wrong.join("; ")
    );
    Ok(stalls.notes)
}

/// With `--every`, one run of `bench.cu` gives counts, and the code and the samples that `--stalls` gives alone.
pub fn every(bench: &Workbench) -> Result<String> {
    let program = bench.compile("corpus/bench.cu", GOLDEN_FLAGS)?;
    let alone = bench.run(&["--strict", "--stalls"], &[&program])?;
    let mixed = bench.run(&["--strict", "--stalls", "--every=5"], &[&program])?;
    for run in [&alone, &mixed] {
        let stalls = stalls(run)?;
        COMMONEST.iter().try_for_each(|(name, _)| stalls.of(name).map(drop))?;
        // With shifted offsets, the wait for memory would not fall on the first instruction that uses the loads.
        let busiest = stalls.of("triad")?.places.iter().max_by_key(|place| place.samples).context("triad")?;
        ensure!(busiest.sass.starts_with("FFMA"), "triad waits most at {}", busiest.sass);
    }
    ensure!(mixed.counted()? == COMMONEST.len(), "--every counted {} launches", mixed.counted()?);
    let hashes = code_hashes(&alone)?;
    ensure!(hashes.len() == COMMONEST.len() && hashes == code_hashes(&mixed)?, "timed and counted code differ");
    Ok(stalls(&mixed)?.notes)
}

/// Samples find their kernels in graphs, callees, unloaded modules, namesakes and later contexts.
pub fn places(bench: &Workbench) -> Result<String> {
    let mut text = String::new();
    for (program, flags) in side_by_side(FLAGS, |flags| bench.compile(PROGRAM, flags)).into_iter().zip(FLAGS) {
        let program = program?;
        let run = bench.run(&["--strict", "--stalls"], &[&program])?;
        let stalls = stalls(&run)?;
        stalls.of("in_graph").and(stalls.of("after_reset")).context(flags)?;
        let in_callee = stalls.of("caller").context(flags)?.places.iter().any(|place| place.function > 0);
        ensure!(in_callee == flags.contains("-rdc"), "{flags}: a separate function has samples: {in_callee}");
        let namesakes = stalls.kernels.iter().filter(|kernel| kernel.name == "namesake");
        let reasons = Vec::from_iter(namesakes.map(|kernel| kernel.reasons()[0].0));
        ensure!(reasons == ["sleeping", "long_scoreboard"], "{flags}: the namesakes wait for {reasons:?}");
        let is_sampled = stalls.of("in_second_context").is_ok();
        ensure!(!is_sampled && stalls.notes.contains("a further context"), "{flags}: {}", stalls.notes);
        ensure!(code_hashes(&run)? == code_hashes(&bench.run(&["--strict"], &[&program])?)?, "{flags}: code differs");
        text += &format!("\n{}", stalls.notes);
    }
    let eager = bench.run(&["--stalls", "CUDA_MODULE_LOADING=EAGER"], &[&bench.compile(PROGRAM, FLAGS[1])?])?;
    let eager = stalls(&eager)?;
    eager.of("in_graph").and(eager.of("after_reset")).context("loaded eagerly")?;
    ensure!(eager.notes.contains("loaded eagerly"), "{}", eager.notes);
    Ok(text)
}

/// The samples of finished kernels survive a kill, a fault, and an exit beside a kernel that never ends or a thread that
/// still launches.
pub fn endings(bench: &Workbench) -> Result<String> {
    let program = bench.compile(PROGRAM, FLAGS[0])?;
    let mut failures = Vec::new();
    let mut text = String::new();
    for ending in ["killed", "fault", "endless", "launching"] {
        let run = bench.run(&["--stalls", "--kernels=in_graph|caller"], &[&program, &ending])?;
        let ended = if ending == "killed" { Ok(String::new()) } else { run.printed() };
        let stalls = ended.and_then(|_| Stalls::read(&run.profile));
        match stalls.and_then(|stalls| stalls.of("in_graph").map(drop).map(|()| stalls)) {
            Ok(stalls) => text += &format!("\n{ending}: {} samples. {}", stalls.total(), stalls.notes),
            Err(error) => failures.push(format!("{ending}: {error:#}")),
        }
    }
    ensure!(failures.is_empty(), "{}{text}", failures.join("\n"));
    Ok(text)
}

/// A counted program can start and stop a sampler of its own.
pub fn own(bench: &Workbench) -> Result<String> {
    let (program, search_path) = Cupti::find()?.own_sampler(bench)?;
    passes(&bench.run(&["--strict", &search_path], &[&program])?)
}
