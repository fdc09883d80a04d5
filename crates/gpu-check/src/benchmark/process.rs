//! `train.py 200` from without: the time until the profile is written, the memory of all processes together, and
//! that on the device.

use std::collections::HashMap;
use std::fs;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use super::table::{Figure, Target};
use crate::workbench::{Workbench, limited, succeeded};

const SCRIPT: &str = "corpus/train.py";
const HARNESS: &str = "programs/gpu/device_memory.py";
const STEPS: &str = "200";
const SAMPLING: Duration = Duration::from_millis(25);
const PAGE_BYTES: u64 = 4096;

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    host_megabytes: f64,
    device_megabytes: f64,
}

/// Brings PyTorch's files into memory and fills Triton's cache, which the first timed run would otherwise pay for.
pub fn warm_up(bench: &Workbench) -> Result<()> {
    succeeded(&limited("python").arg(bench.tests.join(SCRIPT)).arg("1").output()?).map(drop)
}

pub fn measure(bench: &Workbench, repeat: u32) -> Result<Vec<Figure>> {
    let arguments = [bench.tests.join(HARNESS), bench.tests.join(SCRIPT), STEPS.into()];
    let mut rounds = Vec::new();
    for round in 1..=repeat {
        let cache = bench.new_file("cache");
        let counted = || {
            let (mut command, profile) = bench.counting(&["--strict"]);
            let cost = cost(command.env("WARPCOUNT_CACHE", &cache).arg("python").args(&arguments))?;
            // It must exist, and ten of them are large.
            fs::remove_file(profile)?;
            anyhow::Ok(cost)
        };
        let costs = [cost(limited("python").args(&arguments))?, counted()?, counted()?];
        let [native, empty, warm] = costs.map(|Cost { seconds, host_megabytes, device_megabytes }| {
            format!("{seconds:.2} s, {host_megabytes:.0} and {device_megabytes:.0} MB")
        });
        println!("train.py {STEPS}, round {round}: native {native}; empty cache {empty}; warm cache {warm}");
        rounds.push(costs);
    }
    let least = |which: usize, of: fn(Cost) -> f64| rounds.iter().map(|it| of(it[which])).fold(f64::INFINITY, f64::min);
    let [native, empty, warm] = [0, 1, 2].map(|which| least(which, |cost| cost.seconds));
    let most = |of: fn(Cost) -> f64| rounds.iter().flat_map(|it| &it[1..]).copied().map(of).fold(0.0, f64::max);
    let extra = |of: fn(Cost) -> f64| most(of) - least(0, of);
    Ok(vec![
        Figure::new("train.py 200, whole process, empty cache", empty / native, Target::AtMost(1.5)),
        Figure::new("train.py 200, whole process, warm cache", warm / native, Target::AtMost(1.3)),
        Figure::new("train.py, extra memory on the host", extra(|it| it.host_megabytes), Target::Megabytes(500.0)),
        Figure::new("train.py, extra memory on the device", extra(|it| it.device_megabytes), Target::Megabytes(256.0)),
    ])
}

fn cost(command: &mut Command) -> Result<Cost> {
    let started = Instant::now();
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (root, (running, ended)) = (child.id(), mpsc::channel::<()>());
    let sampler = thread::spawn(move || {
        let sample = || (ended.recv_timeout(SAMPLING) == Err(RecvTimeoutError::Timeout)).then(|| resident_bytes(root));
        std::iter::from_fn(sample).max().unwrap_or(0)
    });
    let (output, seconds) = (child.wait_with_output()?, started.elapsed().as_secs_f64());
    drop(running);
    let printed = succeeded(&output)?;
    let on_device = printed.lines().find_map(|line| line.strip_prefix("device ")?.parse::<f64>().ok());
    let on_host = sampler.join().map_err(|_| anyhow!("the sampler panicked"))? as f64;
    Ok(Cost {
        seconds,
        host_megabytes: on_host / 1e6,
        device_megabytes: on_device.context("no memory was printed")? / 1e6,
    })
}

/// Of a process and all its descendants.
fn resident_bytes(root: u32) -> u64 {
    let read = |pid: u32| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        // A child that has not called `exec` yet shows its parent's pages as its own.
        const FORKED_ONLY: u32 = 0x40;
        let is_own = fields.get(6)?.parse::<u32>().ok()? & FORKED_ONLY == 0;
        Some((pid, (fields.get(1)?.parse().ok()?, if is_own { fields.get(21)?.parse().ok()? } else { 0 })))
    };
    let pids = fs::read_dir("/proc").into_iter().flatten().filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok());
    let processes: HashMap<u32, (u32, u64)> = pids.filter_map(read).collect();
    let ancestors = |pid| std::iter::successors(Some(pid), |pid| Some(processes.get(pid)?.0)).take(processes.len());
    let ours = processes.iter().filter(|(pid, _)| ancestors(**pid).any(|ancestor| ancestor == root));
    ours.map(|(_, (_, pages))| pages * PAGE_BYTES).sum()
}
