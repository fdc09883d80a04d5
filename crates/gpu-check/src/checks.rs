//! The checks. Each gives a few words on what it compared, or fails.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::process::ExitStatusExt;

use anyhow::{Context, Result, ensure};
use warpcount_gpu_check::goldens::{self, Engine};
use warpcount_gpu_check::{Table, invariants, stress};

use crate::workbench::{Run, Workbench, limited, succeeded};

pub const GOLDEN_FLAGS: &str = "-arch=sm_90 -O2 -lineinfo";
const CORPUS: [&str; 4] = ["basics", "control", "compute", "runtime"];
/// Every form of probe, as `WARPCOUNT_PROBES` names them.
const PROBES: [&str; 7] = ["fastest", "dead", "borrowed", "saved", "vector", "spilled", "stackless"];
const BUILDS: [(&str, &str); 3] =
    [("debug", "-arch=sm_90 -G"), ("rdc", "-arch=sm_90 -rdc=true"), ("ptx", "-arch=compute_90 -code=compute_90")];
const STRESS_SEEDS: u64 = 6;
const STRESS_KERNELS: usize = 24;
const FRAMEWORKS: &str = "programs/gpu/frameworks.py";
/// The kernels of `shapes.cu` that do not call the driver's code.
const REPEATABLE_SHAPES: &str = "uniform_guard|collective|meeting|virtual_call";
const LANE_COUNTS: [&str; 2] = ["thread_inst_executed", "thread_inst_executed_true"];
const HISTOGRAMS: [&str; 2] = ["active_histogram", "predicate_histogram"];

type Body = Box<dyn Fn(&Workbench) -> Result<String> + Send>;

pub struct Check {
    pub name: String,
    pub run: Body,
}

impl Check {
    pub fn new(name: impl Into<String>, run: impl Fn(&Workbench) -> Result<String> + Send + 'static) -> Self {
        Self { name: name.into(), run: Box::new(run) }
    }
}

/// The slow ones first.
pub fn all() -> Vec<Check> {
    let mut all = vec![Check::new("python/train", crate::train::check)];
    for name in ["compile", "jax", "cupy", "numba", "profiler"] {
        all.push(Check::new(format!("python/{name}"), move |bench| passes(&framework(bench, &[], name)?)));
    }
    all.extend([
        Check::new("python/ranges", ranges),
        Check::new("python/torchrun", torchrun),
        Check::new("python/children", children),
    ]);
    all.extend((0..STRESS_SEEDS).map(|seed| Check::new(format!("stress/{seed}"), move |bench| generated(bench, seed))));
    for name in ["library", "launches", "graphs"] {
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
        Check::new("nsight", nsight),
        Check::new("program/loads", loads),
        Check::new("program/nested", nested),
        Check::new("program/filters", filters),
        Check::new("program/mpirun", mpirun),
        Check::new("command/doctor", |bench| bench.warpcount(&[&"doctor"]).map(|_| "its trial passes".into())),
        Check::new("command/launch", launch),
        Check::new("crashes", crashes),
    ]);
    all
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

fn program(bench: &Workbench, source: &str, nvcc_flags: &str, flags: &[&str]) -> Result<String> {
    passes(&bench.run(&[&["--strict"], flags].concat(), &[&bench.compile(source, nvcc_flags)?])?)
}

fn golden(bench: &Workbench, name: &str) -> Result<String> {
    let program = bench.compile(format!("corpus/{name}.cu"), GOLDEN_FLAGS)?;
    let mut rows = 0;
    for probes in PROBES {
        let run = bench.run(&["--strict", &format!("WARPCOUNT_PROBES={probes}")], &[&program])?;
        passes(&run).context(probes)?;
        rows = goldens::compare(&bench.tests.join("goldens"), name, &run.table("instructions")?, Engine::Gpu)
            .context(probes)?;
    }
    Ok(format!("{rows} instructions equal Nsight Compute's, with each form of probe"))
}

fn generated(bench: &Workbench, seed: u64) -> Result<String> {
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
fn engines(bench: &Workbench, flags: &str) -> Result<String> {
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
fn nsight(bench: &Workbench) -> Result<String> {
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
        let mut ncu = limited("ncu");
        ncu.args([
            "--clock-control=none",
            "--csv",
            "--page=raw",
            "--print-units=base",
            "--metrics",
            &METRICS.join(","),
        ]);
        let printed = succeeded(&ncu.args(["-k", &format!("regex:{kernels}")]).arg(&program).output()?)?;
        let csv = printed.lines().filter(|line| line.starts_with('"')).collect::<Vec<_>>().join("\n");
        let run = bench.run(&["--strict", &format!("--kernels={kernels}")], &[&program])?;
        let (theirs, ours, listing) =
            (Table::parse(csv.as_bytes())?, run.table("launches")?, run.table("instructions")?);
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

fn loads(bench: &Workbench) -> Result<String> {
    let build = |flags| bench.compile("programs/gpu/loads.cu", flags);
    let images = ["-arch=sm_90 -cubin", "-arch=all-major -fatbin", "-arch=sm_90 -ptx"].map(build);
    let images = images.into_iter().collect::<Result<Vec<_>>>()?;
    passes(&bench.run(&["--strict"], &[&build("-arch=sm_90 -lcuda")?, &images[0], &images[1], &images[2]])?)
}

fn nested(bench: &Workbench) -> Result<String> {
    let run = bench.run(&[], &[&bench.compile("programs/gpu/nested.cu", "-arch=sm_90 -rdc=true")?])?;
    run.printed()?;
    let launches = run.table("launches")?;
    let reasons: Vec<_> = launches.rows().map(|row| row.text("uncounted")).collect();
    ensure!(matches!(reasons[..], ["", reason] if reason.contains("from the device")), "the reasons are {reasons:?}");
    Ok("the launch from the device is named as uncounted".into())
}

fn filters(bench: &Workbench) -> Result<String> {
    let program = bench.compile("corpus/runtime.cu", GOLDEN_FLAGS)?;
    for (flag, expected) in [("--launches=5..8", "5 6 7"), ("--kernels=speak|shuffle", "11 12")] {
        let run = bench.run(&["--strict", flag], &[&program])?;
        passes(&run)?;
        let launches = run.table("launches")?;
        let numbers = launches.rows().map(|row| row.text("launch")).collect::<Vec<_>>().join(" ");
        ensure!(numbers == expected, "{flag} recorded launches {numbers}");
    }
    Ok("by number, within graphs too, and by name".into())
}

fn crashes(bench: &Workbench) -> Result<String> {
    let program = bench.compile("programs/gpu/crash.cu", "-arch=sm_90")?;
    let endings = [
        ("assert", 9),
        ("illegal", 9),
        ("_exit", 7),
        ("segfault", 128 + 11),
        ("interrupt", 128 + 2),
        ("kill", 128 + 9),
    ];
    for (how, expected) in endings {
        let run = bench.run(&[], &[&program, &how])?;
        let status = run.output.status.code().or(run.output.status.signal().map(|signal| 128 + signal));
        ensure!(status == Some(expected), "{how}: the status is {status:?}");
        ensure!(run.counted().context(how)? == 3, "{how}: launches were lost");
        let report = run.command("report", &[])?;
        let says = |bytes: &[u8]| String::from_utf8_lossy(bytes).to_lowercase().contains("incomplete");
        ensure!(says(&report.stdout) || says(&report.stderr), "{how}: the report does not say that it is incomplete");
    }
    Ok(format!("{} endings", endings.len()))
}

fn framework<'a>(bench: &'a Workbench, flags: &[&str], name: &str) -> Result<Run<'a>> {
    bench.run(&[&["--strict"], flags].concat(), &[&"python", &bench.tests.join(FRAMEWORKS), &name])
}

fn distinct(run: &Run<'_>, column: &str) -> Result<BTreeSet<String>> {
    passes(run)?;
    Ok(run.table("launches")?.rows().map(|row| row[column].to_owned()).collect())
}

fn ranges(bench: &Workbench) -> Result<String> {
    let ranges = distinct(&framework(bench, &["--range=step"], "ranges")?, "ranges")?;
    let is_right =
        ranges.iter().all(|path| path.starts_with("step")) && ranges.iter().any(|path| path.contains("aten::linear"));
    ensure!(is_right, "the ranges are {ranges:?}");
    Ok(format!("{} ranges", ranges.len()))
}

fn torchrun(bench: &Workbench) -> Result<String> {
    let script = bench.tests.join(FRAMEWORKS);
    let local = ["--nproc-per-node=2", "--master-addr=127.0.0.1"];
    let run = bench
        .run(&["--strict"], &[&"python", &"-m", &"torch.distributed.run", &local[0], &local[1], &script, &"rank"])?;
    let ranks = distinct(&run, "rank")?;
    ensure!(ranks.iter().eq(["0", "1"]), "the ranks are {ranks:?}");
    Ok("2 ranks".into())
}

fn mpirun(bench: &Workbench) -> Result<String> {
    let program = bench.compile("corpus/basics.cu", GOLDEN_FLAGS)?;
    let flags = ["--strict", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"];
    let ranks = distinct(&bench.run(&flags, &[&"mpirun", &"--host", &"localhost:2", &"-n", &"2", &program])?, "rank")?;
    ensure!(ranks.iter().eq(["0", "1"]), "the ranks are {ranks:?}");
    Ok("2 ranks".into())
}

/// `warpcount launch` counts the same on both engines, also where the driver has to link the cubin.
fn launch(bench: &Workbench) -> Result<String> {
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

fn children(bench: &Workbench) -> Result<String> {
    let processes = distinct(&framework(bench, &[], "children")?, "pid")?;
    ensure!(processes.len() == 2, "the processes are {processes:?}");
    Ok("a forked and a spawned child".into())
}
