//! Counts against a second opinion: the goldens, Nsight Compute, the CPU engine, or other forms of probe.

use std::fs;

use anyhow::{Context, Result, ensure};
use warpcount_gpu_check::goldens;
use warpcount_gpu_check::{Table, invariants, stress};

use super::{BUILDS, GOLDEN_FLAGS, STRESS_SEEDS, passes};
use crate::workbench::{Workbench, limited, succeeded};

/// Every form of probe, as `WARPCOUNT_PROBES` names them.
const PROBES: [&str; 7] = ["fastest", "dead", "borrowed", "saved", "vector", "spilled", "stackless"];
const STRESS_KERNELS: usize = 24;
/// The kernels of `shapes.cu` that do not call the driver's code.
const REPEATABLE_SHAPES: &str = "uniform_guard|collective|meeting|halves|virtual_call";
const LANE_COUNTS: [&str; 2] = ["thread_inst_executed", "thread_inst_executed_true"];
const HISTOGRAMS: [&str; 2] = ["active_histogram", "predicate_histogram"];

pub fn golden(bench: &Workbench, name: &str) -> Result<String> {
    let program = bench.compile(format!("corpus/{name}.cu"), GOLDEN_FLAGS)?;
    let (mut rows, mut figures) = (0, 0);
    for probes in PROBES {
        let run = bench.run(&["--strict", &format!("WARPCOUNT_PROBES={probes}")], &[&program])?;
        passes(&run).context(probes)?;
        rows = goldens::compare(&bench.tests.join("goldens"), name, &run.table("instructions")?).context(probes)?;
        invariants::sms_fit_the_totals(&run.table("launches")?, |names| run.metrics(names)).context(probes)?;
        figures =
            goldens::compare_metrics(&bench.tests.join("goldens"), name, |names| run.metrics(names)).context(probes)?;
    }
    Ok(format!("{rows} instructions and {figures} metrics equal Nsight Compute's, with each form of probe"))
}

pub fn generated(bench: &Workbench, seed: u64) -> Result<String> {
    let source = bench.new_file("stress.cu");
    fs::write(&source, stress::program(seed, STRESS_KERNELS, 600))?;
    let program = bench.compile(&source, "-arch=sm_90")?;
    let native = succeeded(&limited(&program).output()?)?;
    let mut first = None;
    for probes in PROBES {
        let run = bench.run(&["--strict", &format!("WARPCOUNT_PROBES={probes}")], &[&program])?;
        ensure!(run.printed().context(probes)? == native, "{probes} probes change the output");
        let counts = run.table("instructions")?;
        match &first {
            Some(first) => invariants::same_columns(first, &counts, &LANE_COUNTS).context(probes)?,
            None => first = Some(counts),
        }
    }
    Ok(format!("{STRESS_KERNELS} kernels, same output and lanes with each form of probe"))
}

/// The two engines count the same, in kernels that have no goldens.
pub fn engines(bench: &Workbench, flags: &str) -> Result<String> {
    let program = bench.compile("programs/shapes.cu", flags)?;
    let counts = |flags: &[&str]| {
        let run = bench.run(flags, &[&program])?;
        passes(&run).and_then(|_| run.table("instructions"))
    };
    let emulated = counts(&["--engine=cpu"]).context("cpu")?;
    for probes in PROBES {
        let counted = counts(&["--strict", &format!("WARPCOUNT_PROBES={probes}")]).context(probes)?;
        // The driver's allocator lets lanes return one by one, so behind it only the lanes' totals are fixed.
        invariants::same_columns(&emulated, &counted, &LANE_COUNTS).context(probes)?;
    }
    let only = &format!("--kernels={REPEATABLE_SHAPES}");
    invariants::same_columns(&counts(&["--engine=cpu", only])?, &counts(&["--strict", only])?, &HISTOGRAMS)?;
    Ok(format!("{} instructions", emulated.rows().len()))
}

/// Each launch's totals are those that Nsight Compute gets now, in kernels that have no goldens.
pub fn nsight(bench: &Workbench) -> Result<String> {
    const METRICS: [&str; 3] = [
        "smsp__sass_inst_executed.sum",
        "smsp__sass_thread_inst_executed.sum",
        "smsp__sass_thread_inst_executed_pred_on.sum",
    ];
    let generated = bench.new_file("stress.cu");
    fs::write(&generated, stress::program(STRESS_SEEDS, 8, 5))?;
    let shapes = bench.tests.join("programs/shapes.cu");
    let (mut launches, mut yielding) = (0, 0);
    for (source, flags) in [(&shapes, GOLDEN_FLAGS), (&shapes, BUILDS[0].1), (&generated, GOLDEN_FLAGS)] {
        let (program, kernels) = (bench.compile(source, flags)?, format!("stress|{REPEATABLE_SHAPES}"));
        let theirs = bench.nsight(&METRICS.join(","), &["-k", &format!("regex:{kernels}")], &program)?;
        let run = bench.run(&["--strict", &format!("--kernels={kernels}")], &[&program])?;
        let (ours, listing) = (run.table("launches")?, run.table("instructions")?);
        // Their first row holds the units.
        ensure!(theirs.rows().len() == ours.rows().len() + 1, "Nsight Compute saw {} rows", theirs.rows().len());
        for (theirs, ours) in theirs.rows().skip(1).zip(ours.rows()) {
            let (want, got) =
                (METRICS.map(|metric| theirs[metric].replace(',', "")), ours.counts()?.map(|count| count.to_string()));
            // Lanes may regroup at a YIELD, which Nsight Compute does not see, so there only the lanes are compared.
            let yields = listing.rows().any(|row| row["launch"] == ours["launch"] && &row["sass"] == "YIELD");
            let from = usize::from(yields);
            yielding += from;
            ensure!(want[from..] == got[from..], "{flags}, {}: {got:?} in place of {want:?}", &ours["kernel"]);
            launches += 1;
        }
    }
    Ok(format!("{launches} launches, {yielding} of them by lanes alone"))
}

/// `warpcount launch` counts the same on both engines, also where the driver has to link the cubin.
pub fn launch(bench: &Workbench) -> Result<String> {
    let [gpu, cpu] = [("gpu", "-arch=sm_90 -cubin -rdc=true"), ("cpu", "-arch=sm_90 -cubin -rdc=true -dlink")].map(|(engine, flags)| {
        let cubin = bench.compile("corpus/basics.cu", flags)?;
        let profile = bench.new_file("launch.wcp");
        let flags = format!("--engine={engine} --strict --kernel=predicated --grid=3 --block=33 --arg=random:u32:99:100 --arg=zeros:u32:198 -o");
        let words: Vec<_> = flags.split(' ').collect();
        let words = words.iter().map(|word| word as _);
        bench.warpcount(
            &[&"launch" as _, &cubin as _].into_iter().chain(words).chain([&profile as _]).collect::<Vec<_>>(),
        )?;
        Table::parse(bench.warpcount(&[&"export", &profile, &"--to=csv", &"--table=instructions"])?.as_bytes())
    });
    let (gpu, cpu) = (gpu?, cpu?);
    invariants::same_columns(&cpu, &gpu, &HISTOGRAMS).map(|()| format!("{} instructions", gpu.rows().len()))
}
