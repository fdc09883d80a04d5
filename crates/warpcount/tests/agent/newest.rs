//! The agent with the newest toolkit's fatbins, Tile kernels and attributes.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use warpcount_gpu_check::{Table, audit};
use warpcount_testkit::{newest, path};

use crate::{MOCK, WARPCOUNT, succeed};

static CLIENT: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut compiler = Command::new("g++");
    compiler.current_dir(&*MOCK).arg("-I").arg(newest::root().join("include"));
    succeed(compiler.arg(path("programs/agent/one_launch.cpp")).args(["libstandin.so", "-o", "one_launch"]));
    MOCK.join("one_launch")
});

/// What the client printed, and the agent's launches.
fn run(image: &Path, arguments: &[&str], setting: Option<&str>) -> (String, Vec<[String; 2]>) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(WARPCOUNT);
    command.current_dir(&folder).env("LD_LIBRARY_PATH", &*MOCK).env("WARPCOUNT_CUDA", newest::root());
    command.env("MOCK_UNRECORDED", "1").envs(setting.map(|name| (name, "1")));
    let output = command.args(["run", "--engine=gpu"]).args([&*CLIENT, image]).args(arguments).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap().trim().to_owned();
    let profile = folder.path().join("warpcount.wcp");
    if !profile.exists() {
        return (printed, Vec::new());
    }
    audit::counted_launches(&profile).unwrap();
    let launches = Table::parse(&succeed(Command::new(WARPCOUNT).arg("export").arg(profile).arg("--to=csv"))).unwrap();
    (printed, launches.rows().map(|row| [row["block"].to_owned(), row["uncounted"].to_owned()]).collect())
}

fn counted(printed: impl ToString, block: &str) -> (String, Vec<[String; 2]>) {
    (printed.to_string(), vec![[block.to_owned(), String::new()]])
}

fn concatenated() -> PathBuf {
    let codes = ["-gencode=arch=compute_80,code=[sm_80,compute_80]", "-gencode=arch=compute_90,code=sm_90"];
    newest::nvcc_output("programs/newest/which.cu", &[&codes[..], &["--concat", "-fatbin"]].concat(), "fatbin")
}

#[test]
fn concatenated_machine_code_is_counted_and_not_the_ptx_beside_it() {
    assert_eq!(run(&concatenated(), &["which"], None), counted(900, "1x1x1"));
}

#[test]
fn forced_ptx_is_counted_in_place_of_the_machine_code() {
    assert_eq!(run(&concatenated(), &["which"], Some("CUDA_FORCE_PTX_JIT")), counted(800, "1x1x1"));
}

#[test]
fn a_program_whose_ptx_is_forbidden_gets_the_drivers_error() {
    let ptx = newest::nvcc_output("programs/newest/which.cu", &["-arch=compute_80", "-ptx"], "ptx");
    assert_eq!(run(&ptx, &["which"], Some("CUDA_DISABLE_PTX_JIT")), ("error 223".to_owned(), Vec::new()));
    assert_eq!(run(&concatenated(), &["which"], Some("CUDA_DISABLE_PTX_JIT")).0, "900");
}

#[test]
fn a_tile_kernel_is_recorded_with_the_block_that_ran() {
    let flags = ["--enable-tile", "-std=c++20", "-arch=sm_90", "--tilefatbin"];
    let image = newest::nvcc_output("programs/newest/tile.cu", &flags, "fatbin");
    assert_eq!(run(&image, &["twice"], None), counted(10f32.to_bits(), "128x1x1"));
}

#[test]
fn a_twin_gets_its_kernels_mode_of_shared_memory() {
    assert_eq!(run(&concatenated(), &["which", "large"], None), counted(900, "1x1x1"));
}
