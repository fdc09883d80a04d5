//! Programs from the newest toolkit, read with that toolkit's own tools, as a user who installs today has them.

use std::fs;
use std::path::{Path, PathBuf};

use warpcount_cubin::fatbin;
use warpcount_testkit::newest;

use crate::run::Run;

const TILES: &[&str] = &["--enable-tile", "-std=c++20", "-arch=sm_90"];
const TWO_CUBINS_AND_PTX: [&str; 2] =
    ["-gencode=arch=compute_80,code=[sm_80,compute_80]", "-gencode=arch=compute_90,code=sm_90"];

fn program(name: &str, flags: &[&str]) -> PathBuf {
    newest::nvcc_output(format!("programs/newest/{name}.cu"), flags, "")
}

fn run(program: &Path, flags: &[&str], setting: Option<&str>) -> Run {
    let root = newest::root();
    let variables = [("WARPCOUNT_CUDA", root.as_os_str())].into_iter().chain(setting.map(|name| (name, "1".as_ref())));
    Run::with_environment(&Vec::from_iter(variables), flags, program, &[])
}

fn concatenated() -> PathBuf {
    program("which", &[&TWO_CUBINS_AND_PTX[..], &["--concat"]].concat())
}

#[test]
fn concatenated_machine_code_runs_and_not_the_ptx_beside_it() {
    assert_eq!(run(&concatenated(), &["--strict"], None).ok().out, "900: ok\n");
}

#[test]
fn ptx_does_not_run_in_place_of_code_that_cannot_be_read() {
    let mut bytes = fs::read(concatenated()).unwrap();
    // The kind and the version of the concatenated entry become those of a kind that does not exist yet.
    let starts = (0..bytes.len()).filter(|&at| fatbin::is_likely_start(&bytes[at..]));
    let entry = |start: usize| {
        let length = fatbin::length(&bytes[start..]).unwrap() as usize;
        (start..start + length).step_by(8).find(|&at| bytes[at..].starts_with(&[0, 1, 1, 1]))
    };
    let entries: Vec<_> = starts.filter_map(entry).collect();
    entries.iter().for_each(|&at| bytes[at + 1] = 0x40);
    let folder = tempfile::tempdir().unwrap();
    let changed = folder.path().join("which");
    fs::copy(concatenated(), &changed).unwrap();
    fs::write(&changed, bytes).unwrap();

    let run = run(&changed, &["--arch=sm_90"], None);
    assert!(run.code == Some(1) && run.out.is_empty(), "{run:?}");
    run.says("a fatbin entry of kind 0x4000, which warpcount cannot read");
}

#[test]
fn the_drivers_variables_force_and_forbid_ptx() {
    let which = concatenated();
    for variable in ["CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"] {
        assert_eq!(run(&which, &["--strict", "--arch=sm_90"], Some(variable)).ok().out, "800: ok\n");
    }
    assert_eq!(run(&which, &["--strict"], Some("CUDA_DISABLE_PTX_JIT")).ok().out, "900: ok\n");
    let without_code = run(&which, &["--arch=sm_120"], Some("CUDA_DISABLE_PTX_JIT"));
    assert_eq!(without_code.code, Some(1));
    without_code.says("CUDA_DISABLE_PTX_JIT forbids");
}

#[test]
fn a_tile_kernel_runs_with_the_block_that_it_was_compiled_for() {
    assert_eq!(run(&program("tile", TILES), &["--strict"], None).ok().launches("block"), ["32x1x1", "128x1x1"]);
}

#[test]
fn a_tile_kernel_with_tensor_maps_stops_the_program() {
    let run = run(&program("tile_maps", TILES), &[], None);
    assert_eq!(run.code, Some(1));
    run.says("Tile kernels that use tensor maps, such as square");
}

#[test]
fn the_new_calls_and_attributes_work() {
    assert_eq!(run(&program("calls", &["-arch=sm_90"]), &[], None).ok().launches("dynamic_shared_bytes").len(), 3);
}

#[test]
fn pairs_of_singles_have_metrics_of_their_own() {
    let names = ["ffma", "ffma2"].map(|opcode| format!("smsp__sass_thread_inst_executed_op_{opcode}_pred_on.sum"));
    let run = run(&program("pairs", &["-arch=sm_100"]), &["--strict"], None).ok();
    let table = run.metrics(&format!("{},flop_count_sp", names.join(",")));
    assert_eq!(Vec::from_iter(table.rows().map(|row| row.text("value"))), ["0", "32", "128"]);
}

/// One build for three families of architecture serves the emulator, and the rewriter with its verifier.
fn the_corpus_runs_and_can_be_rewritten(name: &str) {
    let archs = ["80", "90", "120"];
    let targets = archs.map(|arch| format!("-gencode=arch=compute_{arch},code=sm_{arch}"));
    let flags = Vec::from_iter(targets.iter().map(String::as_str).chain(["-O2", "-lineinfo"]));
    let program = newest::nvcc_output(format!("corpus/{name}.cu"), &flags, "");
    for arch in archs {
        run(&program, &["--strict", &format!("--arch=sm_{arch}")], None).ok();
    }
    let report = Run::inspect(&program);
    assert!(report.contains("sm_120") && !report.contains("Refused"), "{report}");
}

for_each!(the_corpus_runs_and_can_be_rewritten: basics control compute runtime);

#[test]
fn the_rewriter_takes_tile_kernels_unless_the_driver_adds_parameters() {
    assert!(!Run::inspect(&program("tile", TILES)).contains("Refused"));
    let report = Run::inspect(&program("tile_maps", TILES));
    assert!(report.contains("Refused: 1 kernel for sm_90, such as square: it is a Tile kernel with"), "{report}");
}
