//! How time and memory grow with the number of launches, of profiles and of kernels. docs/performance.md has the figures.

mod cost;
mod spool;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cost::Cost;
use warpcount_metrics::figures::grouped;
use warpcount_testkit::{GOLDEN_FLAGS, executable};

const WARPCOUNT: &str = env!("CARGO_BIN_EXE_warpcount");
/// An unoptimised build, as by `cargo test --bench scale`, only shows that the benchmark works.
const SHRINK: u32 = if cfg!(debug_assertions) { 100 } else { 1 };
const LAUNCHES: [u64; 2] = [100_000 / SHRINK as u64, 1_000_000 / SHRINK as u64];
const PROFILES: [u32; 2] = [100 / SHRINK, 1_000 / SHRINK];
const LAUNCHES_OF_A_RANK: u64 = 1_000;
const KERNELS: [u64; 2] = [20_000 / SHRINK as u64, 200_000 / SHRINK as u64];
/// Arguments choose among them.
const PARTS: [&str; 4] = ["identical", "varied", "merge", "diff"];
/// For ten times the work.
const MOST_TIME: f64 = 12.0;

fn main() {
    // Ingest runs in a process of its own, so that its memory can be told from that of making the spool.
    if let [_, task, folder, profile] = &Vec::from_iter(std::env::args())[..]
        && task == "ingest"
    {
        return spool::ingest(folder.as_ref(), profile.as_ref());
    }
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = scratch.path();
    println!(
        "| Task | Small: time, memory | Ten times as much | Ratio of times (at most {MOST_TIME}) |\n|---|---|---|---|"
    );
    let chosen = Vec::from_iter(std::env::args().filter(|argument| PARTS.contains(&argument.as_str())));
    let is_chosen = |part: &str| chosen.is_empty() || chosen.iter().any(|each| each == part);
    // The largest profile of each part, with its launches.
    let mut sizes = Vec::new();
    if is_chosen("identical") {
        let profiles = record(folder);
        report("identical", &profiles, "kernels");
        sizes.push(("identical", profiles[1].clone(), LAUNCHES[1]));
    }
    if is_chosen("varied") {
        let profiles = ingest(folder);
        // The other views take about as long as one of the first two.
        ["kernels", "opcodes", "findings", "launches"].iter().for_each(|view| report("varied", &profiles, view));
        sizes.push(("varied", profiles[1].clone(), LAUNCHES[1]));
    }
    if is_chosen("merge") {
        sizes.push(("merge", merge(folder), u64::from(PROFILES[1]) * LAUNCHES_OF_A_RANK));
    }
    if is_chosen("diff") {
        diff(folder);
    }
    for (part, profile, launches) in sizes {
        println!("\n{part}: {:.2} bytes for a launch", profile.metadata().unwrap().len() as f64 / launches as f64);
    }
}

fn record(folder: &Path) -> [PathBuf; 2] {
    let program = executable("programs/gpu/tiny.cu", GOLDEN_FLAGS);
    let profile = |launches: u64| folder.join(format!("identical-{launches}.wcp"));
    let run = |launches: u64| {
        let mut run = Command::new(WARPCOUNT);
        run.args(["run", "--engine=cpu", "--strict", "-o"])
            .arg(profile(launches))
            .arg(&program)
            .arg(launches.to_string());
        run
    };
    row(&format!("`run`, {} identical launches", grouped(LAUNCHES[0])), LAUNCHES.map(run));
    LAUNCHES.map(profile)
}

fn ingest(folder: &Path) -> [PathBuf; 2] {
    let (spools, code) = (tempfile::tempdir_in(folder).unwrap(), spool::Code::compile());
    let profile = |launches: u64| folder.join(format!("varied-{launches}.wcp"));
    let ingest = |launches: u64| {
        let spool = spools.path().join(launches.to_string());
        code.write_spool(&spool, 0, launches);
        let mut ingest = Command::new(std::env::current_exe().unwrap());
        ingest.arg("ingest").arg(spool).arg(profile(launches));
        ingest
    };
    row(&format!("Spool to profile, {} varied launches", grouped(LAUNCHES[0])), LAUNCHES.map(ingest));
    LAUNCHES.map(profile)
}

fn report(kind: &str, profiles: &[PathBuf; 2], view: &str) {
    let report = |profile: &PathBuf| {
        let mut report = Command::new(WARPCOUNT);
        report.args(["report", "--view", view]).arg(profile);
        report
    };
    row(&format!("`report --view {view}`, {} {kind} launches", grouped(LAUNCHES[0])), profiles.each_ref().map(report));
}

fn merge(folder: &Path) -> PathBuf {
    let (code, spool, merged) = (spool::Code::compile(), folder.join("spool"), folder.join("job.wcp"));
    let rank = |rank| {
        let profile = folder.join(format!("rank-{rank}.wcp"));
        code.write_spool(&spool, rank, LAUNCHES_OF_A_RANK);
        spool::ingest(&spool, &profile);
        fs::remove_dir_all(&spool).unwrap();
        profile
    };
    let ranks = Vec::from_iter((0..PROFILES[1]).map(rank));
    let over_ranks = |words: &[&str], output: &Path| {
        PROFILES.map(|count| {
            let mut command = Command::new(WARPCOUNT);
            command.args(words).args(&ranks[..count as usize]).arg("-o").arg(output);
            command
        })
    };
    let task = format!("`merge`, {} profiles of {} varied launches", PROFILES[0], grouped(LAUNCHES_OF_A_RANK));
    row(&task, over_ranks(&["merge", "--force"], &merged));
    row("Their `launches` as a Parquet data set", over_ranks(&["export", "--to=parquet"], &folder.join("launches")));
    merged
}

/// Each side is a table of Nsight Compute's with one launch of every kernel, and every count has changed.
fn diff(folder: &Path) {
    let table = |kernels: u64, name: &str, instructions: u64| {
        let mut text = String::from("ID,Kernel Name,smsp__inst_executed.sum,smsp__thread_inst_executed.sum\n");
        for number in 0..kernels {
            let kernel = format!("void library::{name}_{number}<(int)128, float>(const float *, float *, int)");
            let count = instructions + number;
            text += &format!("{number},\"{kernel}\",{count},{}\n", 32 * count);
        }
        let path = folder.join(format!("{name}-{instructions}-{kernels}.csv"));
        fs::write(&path, text).unwrap();
        path
    };
    let tasks =
        [("`diff`", "tile", "text"), ("The same as JSON", "tile", "json"), ("All of them renamed", "block", "text")];
    for (task, new_name, format) in tasks {
        let compare = |kernels| {
            let mut command = Command::new(WARPCOUNT);
            command.args(["diff", "--format", format]).arg(table(kernels, "tile", 1000));
            command.arg(table(kernels, new_name, 1100));
            command
        };
        row(&format!("{task}, {} imported kernels", grouped(KERNELS[0])), KERNELS.map(compare));
    }
}

fn row(task: &str, commands: [Command; 2]) {
    let [small, large] = Cost::best_of_each(&commands);
    let ratio = large.seconds / small.seconds;
    println!("| {task} | {small} | {large} | {ratio:.1}{} |", if ratio > MOST_TIME { ", missed" } else { "" });
}
