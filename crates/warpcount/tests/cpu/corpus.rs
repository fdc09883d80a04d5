//! The corpus equals the goldens on sm_90, and gives right results on every other architecture and at `-G`.

use warpcount_gpu_check::goldens;
use warpcount_testkit::{GOLDEN_FLAGS, GOLDEN_PROGRAMS, executable, path};

use crate::run::{Run, program};

fn run(name: &str, nvcc_flags: &[&str], flags: &[&str]) -> Run {
    Run::new(&[&["--strict"], flags].concat(), &executable(format!("corpus/{name}.cu"), nvcc_flags), &[]).ok()
}

fn equals_the_goldens(name: &str) {
    let export = run(name, GOLDEN_FLAGS, &[]).table("instructions");
    assert!(goldens::compare(&path("goldens"), name, &export).unwrap() > 0);
}

fn corpus_runs_on(arch: &str) {
    for name in GOLDEN_PROGRAMS {
        run(name, &[&format!("-arch={arch}"), "-O2", "-lineinfo"], &["--arch", arch]).says(arch);
    }
}

fn thrust_runs_on(arch: &str) {
    Run::new(&["--strict"], &program("thrust.cu", &[&format!("-arch={arch}")]), &[]).ok().says(arch);
}

fn rarer_instructions_run_on(arch: &str) {
    for name in ["warps", "integers", "memory", "asynchronous"] {
        Run::new(&["--strict"], &executable(format!("programs/emulator/{name}.cu"), &[&format!("-arch={arch}")]), &[])
            .ok();
    }
}

fn runs_as_a_debug_build(name: &str) {
    run(name, &["-arch=sm_90", "-G"], &[]);
}

for_each!(equals_the_goldens: basics control compute runtime);
for_each!(runs_as_a_debug_build: basics control compute runtime);
for_each!(corpus_runs_on: sm_75 sm_80 sm_86 sm_89 sm_100 sm_120);
for_each!(rarer_instructions_run_on: sm_75 sm_80 sm_90 sm_100 sm_120);
for_each!(thrust_runs_on: sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120);
