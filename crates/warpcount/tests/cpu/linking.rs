//! Every way in which a program gets at CUDA, and in which its code arrives.

use std::path::Path;

use warpcount_testkit::{GOLDEN_FLAGS, cuda_12, executable, nvcc_output};

use crate::run::{Run, program, shared_library};

#[test]
fn shared_runtime_with_per_thread_streams() {
    let flags = ["-arch=sm_90", "-cudart=shared", "-default-stream=per-thread"];
    let run = Run::new(&["--strict"], &executable("corpus/runtime.cu", &flags), &[]).ok();
    assert_eq!(run.launches("launch").len(), 14);
}

#[test]
fn the_runtime_of_cuda_12() {
    let (root, image) =
        (cuda_12().display().to_string(), nvcc_output("programs/runtime/module.cu", &["-ptx"], "image"));
    let flags = [
        "-cudart=none",
        &format!("-I{root}/include"),
        &format!("-Xlinker=-rpath={root}/lib,--no-as-needed,{root}/lib/libcudart.so.12"),
    ];
    let run = Run::new(&[], &program("cuda12.cpp", &flags), &[image.to_str().unwrap()]).ok();
    assert_eq!(run.launches("kernel"), ["scale"; 2]);
    // The program provokes this refusal, and nothing else may be amiss.
    run.says("Problem: a launch of scale was refused");
    assert!(run.err.matches("Problem").count() == 1 && !run.err.contains("incomplete"), "{}", run.err);
    assert_eq!(run.launches("uncounted"), [""; 2]);
}

#[test]
fn separate_compilation() {
    Run::new(&["--strict"], &program("calls.cu", &["-arch=sm_90", "-rdc=true"]), &["variables"]).ok();
}

#[test]
fn plain_nvcc_runs_on_its_own_architecture_or_through_ptx() {
    let calls = program("calls.cu", &[]);
    Run::new(&["--strict"], &calls, &["variables"]).ok().says("sm_75");
    Run::new(&["--strict", "--arch", "sm_120"], &calls, &["variables"]).ok().says("sm_120");
}

#[test]
fn a_librarys_constructor_may_launch() {
    let library = shared_library("library.cu", GOLDEN_FLAGS);
    let path = library.to_str().unwrap();
    let load = |flags: &[&str]| {
        Run::new(&["--strict"], &program("loader.cpp", &[&["-cudart=none"], flags].concat()), &[path]).ok()
    };
    // A linked library stays loaded between the rounds.
    assert_eq!(load(&[&format!("-Xlinker=--no-as-needed,{path}")]).out, "42\n44\nloader: ok\n");
    assert_eq!(load(&[]).out, "42\n42\nloader: ok\n");
}

fn drive(driver: &Path, image_flags: &[&str], arch: &str) {
    let image = nvcc_output("programs/runtime/module.cu", image_flags, "image");
    let run = Run::new(&[], driver, &[image.to_str().unwrap()]).ok();
    run.says(arch);
    assert_eq!(run.launches("kernel"), ["scale"; 3]);
}

#[test]
fn a_program_linked_to_the_driver() {
    let stub = shared_library("driver.cpp", &["-DSTUB", "-cudart=none", "-Xlinker=-soname,libcuda.so.1"]);
    let driver =
        program("driver.cpp", &["-cudart=none", &format!("-Xlinker=-z,now,--no-as-needed,{}", stub.display())]);
    drive(&driver, &["-cubin", "-arch=sm_86"], "sm_86");
    drive(&driver, &["-ptx"], "sm_90");
}

#[test]
fn a_program_that_looks_up_the_drivers_functions() {
    drive(&program("driver.cpp", &["-cudart=none", "-DLOOKUP"]), &["-fatbin"], "sm_75");
}
