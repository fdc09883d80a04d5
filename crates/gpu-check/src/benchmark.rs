//! The benchmark: what counting costs, as ratios of times that are taken side by side in one run.

mod process;
mod programs;
mod table;
mod train;

use std::thread;

use anyhow::{Result, anyhow, ensure};
use clap::{Args, ValueEnum};

use crate::workbench::Workbench;
use programs::Program;
use table::{Figure, Target};

/// The most that `bench.cu`'s geometric mean may be before the GPU check fails.
const CHECKED_LIMIT: f64 = 1.5;

#[derive(Args)]
pub struct Options {
    /// Measure only these
    rows: Vec<Row>,
    /// Each time is the best of so many
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Row {
    /// bench.cu's kernel time
    Kernels,
    /// 100,000 launches of a tiny kernel
    Launches,
    /// train.py's summed kernel time, kernel by kernel
    Train,
    /// train.py's whole process, and its memory on the host and the device
    Process,
    /// Nsight Compute, on the programs of the other chosen rows
    Nsight,
}

/// The best times of the same launches, in milliseconds.
struct Timing {
    name: String,
    native: f64,
    counted: f64,
}

/// Prints each part's details as it ends, and then the table. A missed target is no error.
pub fn run(bench: &Workbench, options: &Options) -> Result<()> {
    let has = |row| options.rows.is_empty() || options.rows.contains(&row);
    ensure!(options.rows != [Row::Nsight], "nsight needs a row to compare with: kernels, launches or train");
    let (kernels, launches) = thread::scope(|scope| {
        let warming = has(Row::Process).then(|| scope.spawn(|| process::warm_up(bench)));
        let launches = scope.spawn(|| has(Row::Launches).then(|| Program::tiny(bench)).transpose());
        let kernels = has(Row::Kernels).then(|| Program::kernels(bench)).transpose()?;
        let panicked = |_| anyhow!("a thread panicked");
        warming.map(|thread| thread.join().map_err(panicked)?).transpose()?;
        anyhow::Ok((kernels, launches.join().map_err(panicked)??))
    })?;

    let (mut figures, mut nsight) = (Vec::new(), Vec::new());
    for (program, summarize) in [(kernels, kernel_figures as fn(&[Timing]) -> _), (launches, launch_figures)] {
        let Some(program) = program else { continue };
        let timings = program.time(bench, options.repeat)?;
        println!("{}\n", table::timings(&timings));
        figures.extend(summarize(&timings));
        if has(Row::Nsight) {
            nsight.extend(program.against_nsight(&timings)?);
        }
    }
    if has(Row::Train) {
        let (figure, layer) = train::kernel_time(bench, options.repeat)?;
        figures.push(figure);
        if has(Row::Nsight) {
            nsight.push((layer.name, train::layer_under_nsight(bench)? / layer.counted));
        }
    }
    if has(Row::Process) {
        figures.extend(process::measure(bench, options.repeat)?);
    }
    if !nsight.is_empty() {
        nsight.iter().for_each(|(name, ratio)| println!("{name:12} {ratio:8.0} times as long under Nsight Compute"));
        let mean = geometric_mean(nsight.iter().map(|(_, ratio)| *ratio));
        figures.push(Figure::new(
            "Faster than Nsight Compute per launch, geometric mean",
            mean,
            Target::AtLeast(100.0),
        ));
    }
    println!("\n{}", table::figures(&figures));
    Ok(())
}

/// For the GPU check.
pub fn check(bench: &Workbench) -> Result<String> {
    let timings = Program::kernels(bench)?.time(bench, 1)?;
    let mean = geometric_mean(timings.iter().map(Timing::ratio));
    let text = format!("geometric mean {mean:.2}\n{}", table::timings(&timings));
    ensure!(mean <= CHECKED_LIMIT, "above {CHECKED_LIMIT}: {text}");
    Ok(text)
}

fn kernel_figures(timings: &[Timing]) -> Vec<Figure> {
    let ratios = || timings.iter().map(Timing::ratio);
    vec![
        Figure::new("bench.cu kernel time, geometric mean", geometric_mean(ratios()), Target::AtMost(1.2)),
        Figure::new("bench.cu, worst kernel", ratios().fold(0.0, f64::max), Target::AtMost(1.6)),
    ]
}

fn launch_figures(timings: &[Timing]) -> Vec<Figure> {
    let figure = |it: &Timing| Figure::new("100,000 launches of a tiny kernel", it.ratio(), Target::AtMost(2.0));
    timings.iter().map(figure).collect()
}

fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

impl Timing {
    fn ratio(&self) -> f64 {
        self.counted / self.native
    }
}
