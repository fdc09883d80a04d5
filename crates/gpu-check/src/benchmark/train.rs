//! `train.py` from within: its kernels' times as PyTorch's profiler sees them, ours among them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use super::Timing;
use super::programs::{best, nsight, timings};
use super::table::{self, Figure, Target};
use crate::workbench::{Workbench, limited, shortened, succeeded};

const HARNESS: &str = "programs/gpu/timed_train.py";

#[derive(Clone, Copy, Default)]
struct Usage {
    launches: u32,
    milliseconds: f64,
}

/// Ten steps, by kernel.
type Window<'a> = BTreeMap<&'a str, Usage>;

/// Gives the figure, and the time of one layer's forward pass.
pub fn kernel_time(bench: &Workbench, repeat: u32) -> Result<(Figure, Timing)> {
    let arguments = [bench.tests.join(HARNESS).into_os_string(), "kernels".into(), repeat.to_string().into()];
    let native = succeeded(&limited("python").args(&arguments).output()?)?;
    let counted = succeeded(&bench.counting(&["--strict"]).0.arg("python").args(&arguments).output()?)?;

    let (alone, with_us) = (best_window(&native)?, best_window(&counted)?);
    ensure!(with_us.contains_key("warpcount_drain"), "the profiler did not see our own kernel");
    let timing = |name: &&str| {
        let [native, counted] = [&alone, &with_us].map(|window| window.get(name).copied().unwrap_or_default());
        let name = format!("{} × {}", counted.launches, shortened(name));
        Timing { name, native: native.milliseconds, counted: counted.milliseconds }
    };
    let mut kernels: Vec<_> = BTreeSet::from_iter(alone.keys().chain(with_us.keys())).into_iter().map(timing).collect();
    kernels.push(Timing { name: "All kernels of ten steps".into(), native: sum(&alone), counted: sum(&with_us) });
    kernels.sort_by(|left, right| (right.counted - right.native).total_cmp(&(left.counted - left.native)));
    println!("{}\n", table::timings(&kernels));

    let ratio = sum(&with_us) / sum(&alone);
    let figure = Figure::new("train.py, summed kernel time, ours included", ratio, Target::AtMost(1.3));
    Ok((figure, timings(&native, &counted)?.swap_remove(0)))
}

/// Of two passes, since Nsight Compute sets itself up in the first.
pub fn layer_under_nsight(bench: &Workbench) -> Result<f64> {
    let mut command = nsight();
    command.args(["--profile-from-start=off", "python"]).arg(bench.tests.join(HARNESS)).args(["nsight", "2"]);
    let printed = succeeded(&command.output()?)?;
    ensure!(printed.contains("==PROF== Profiling"), "Nsight Compute profiled no launch of train.py");
    best(&printed, "layer")
}

fn best_window(printed: &str) -> Result<Window<'_>> {
    let mut windows: BTreeMap<&str, Window<'_>> = BTreeMap::new();
    for line in printed.lines() {
        if let ["kernel", window, launches, nanoseconds, name] = line.splitn(5, ' ').collect::<Vec<_>>()[..] {
            let usage = Usage { launches: launches.parse()?, milliseconds: nanoseconds.parse::<f64>()? / 1e6 };
            windows.entry(window).or_default().insert(name, usage);
        }
    }
    windows.into_values().min_by(|left, right| sum(left).total_cmp(&sum(right))).context("no kernel was timed")
}

fn sum(window: &Window<'_>) -> f64 {
    window.values().map(|usage| usage.milliseconds).sum()
}
