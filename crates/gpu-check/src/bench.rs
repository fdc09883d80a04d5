//! The overhead table: `bench.cu`'s own timings, alone and counted, side by side.

use std::fmt::Write;

use anyhow::{Result, ensure};

use crate::checks::GOLDEN_FLAGS;
use crate::workbench::{Workbench, limited, succeeded};

/// The most that the geometric mean may be.
const LIMIT: f64 = 1.5;

fn times(output: &str) -> Vec<(&str, f64)> {
    output
        .lines()
        .filter_map(|line| line.strip_suffix(" ms")?.split_once(' '))
        .filter_map(|(name, time)| Some((name, time.trim().parse().ok()?)))
        .collect()
}

pub fn overhead(workbench: &Workbench) -> Result<String> {
    let program = workbench.compile("corpus/bench.cu", GOLDEN_FLAGS)?;
    let native = succeeded(&limited(&program).output()?)?;
    let counted = workbench.run(&["--strict"], &[&program])?.printed()?;
    let (native, counted) = (times(&native), times(&counted));
    ensure!(!native.is_empty() && native.len() == counted.len(), "bench printed no times");

    let mut table = String::from("\nkernel      native ms  counted ms  ratio\n");
    let mut product = 1.0;
    for ((name, native), (_, counted)) in native.iter().zip(&counted) {
        writeln!(table, "{name:11} {native:9.4} {counted:11.4} {:6.2}", counted / native)?;
        product *= counted / native;
    }
    let mean = product.powf(1.0 / native.len() as f64);
    write!(table, "geometric mean {mean:25.2}")?;
    ensure!(mean <= LIMIT, "above {LIMIT}{table}");
    Ok(table)
}
