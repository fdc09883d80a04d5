//! `doctor`: what was found, and what to do about what was not. It fails only if no engine could record.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use warpcount_report::table::{Column, Table};
use warpcount_spool::Engine;
use warpcount_toolkit::{Tool, ToolKind};

use crate::driver;
use crate::run::libraries;

pub fn run() -> Result<ExitCode> {
    let gpus = driver::probe().map(|found| {
        let gpus: Vec<_> = found.gpus.iter().map(|gpu| format!("{} (sm_{})", gpu.name, gpu.arch)).collect();
        format!("{}; the driver is for CUDA {}.{}", gpus.join(", "), found.version / 1000, found.version % 1000 / 10)
    });
    let engine = if gpus.is_ok() { Engine::Gpu } else { Engine::Cpu };
    let cache = libraries::unpack(engine).map(|library| library.display().to_string()).map_err(|it| format!("{it:#}"));
    let nvdisasm = tool(ToolKind::Nvdisasm);
    let usable = nvdisasm.is_ok() && cache.is_ok();
    let checks = [
        ("GPU", "the GPU engine", gpus),
        ("nvdisasm", "every run", nvdisasm),
        ("ptxas", "PTX without machine code", tool(ToolKind::Ptxas)),
        ("nvcc", "`run FILE.cu`", tool(ToolKind::Nvcc)),
        ("library", "every run", cache),
    ];

    let mut out = io::stdout().lock();
    let mut table = Table::new(&mut out, &["check", "needed for", "state", "details"].map(Column::left), None);
    for (name, purpose, result) in checks {
        let state = if result.is_ok() { "ok" } else { "missing" };
        table.row([name.into(), purpose.into(), state.into(), result.unwrap_or_else(|reason| reason)])?;
    }
    table.finish(0)?;
    let verdict = match engine {
        _ if !usable => "cannot record until what every run needs is there",
        Engine::Gpu => "will count on the GPU",
        Engine::Cpu if driver::has_gpu_device() => "needs `--engine cpu` until the driver works",
        Engine::Cpu => "will emulate kernels on the CPU",
    };
    writeln!(out, "\n`warpcount run` {verdict}.")?;
    Ok(if usable { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn tool(kind: ToolKind) -> Result<String, String> {
    let describe = |tool: Tool| Ok(format!("{} at {}", tool.version()?, tool.path().display()));
    Tool::find(kind).and_then(describe).map_err(|error| error.to_string())
}
