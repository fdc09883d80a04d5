//! `--memory`: against CUPTI's goldens and against the CPU engine, with each form of probe.

use std::path::Path;

use anyhow::{Context, Result};
use warpcount_gpu_check::sectors::Sectors;

use super::forms::{with_all_forms_at_once, with_each_form};
use super::{GOLDEN_FLAGS, passes};
use crate::workbench::Workbench;

pub const MEMORY: &str = "--memory";

pub fn golden(bench: &Workbench, name: &str) -> Result<String> {
    compare_with_goldens(bench, name, &bench.compile(format!("corpus/{name}.cu"), GOLDEN_FLAGS)?, &[MEMORY])
}

/// These kernels take an address from shared memory that they never wrote. For the goldens each ran in a fresh process, and
/// here what the earlier ones have left is cleared.
pub fn patterns(bench: &Workbench) -> Result<String> {
    let clearing =
        [bench.tests.join("programs/gpu/clear_shared.cu").into(), "-Xlinker=--wrap=__cudaLaunchKernel".into()];
    let program = bench.compile_with("corpus/patterns.cu", GOLDEN_FLAGS, &clearing)?;
    // The program's own kernels all have these parameters.
    compare_with_goldens(bench, "patterns", &program, &[MEMORY, "--kernels=PKiPcPj$"])
}

fn compare_with_goldens(bench: &Workbench, name: &str, program: &Path, options: &[&str]) -> Result<String> {
    let rows = with_each_form(|flags| {
        let run = bench.run(&[flags, options].concat(), &[&program])?;
        passes(&run)?;
        Sectors::read(&run.profile)?.compare_with_goldens(&bench.tests.join("goldens"), name)
    })?;
    Ok(format!("{} rows equal the goldens, with each form of probe", rows[0]))
}

/// The two engines count the same, for the kinds of access that have no goldens too.
pub fn engines(bench: &Workbench, source: &str, flags: &str) -> Result<String> {
    let program = bench.compile(source, flags)?;
    let sectors = |flags: &[&str]| {
        let run = bench.run(&[flags, &[MEMORY]].concat(), &[&program])?;
        passes(&run).and_then(|_| Sectors::read(&run.profile))
    };
    let emulated = sectors(&["--engine=cpu"]).context("cpu")?;
    let compared = with_all_forms_at_once(|flags| sectors(flags)?.compare_with(&emulated))?;
    Ok(format!("{} instructions, with each form of probe", compared[0]))
}

/// A program that checks itself passes, and all its kernels have the figures.
pub fn program(bench: &Workbench, source: &str, flags: &str) -> Result<String> {
    let run = bench.run(&["--strict", MEMORY], &[&bench.compile(source, flags)?])?;
    let summary = passes(&run)?;
    Sectors::read(&run.profile).map(|_| summary)
}
