//! The text beside the counts is found whatever a file is called, and does not pass for what was compiled if it is not.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use warpcount_testkit::{GOLDEN_FLAGS, ToolKind, tool};

use crate::sandbox::Sandbox;

const PROGRAM: &str = r#"#include "né.h"
__global__ void k(int *p) { p[1] = first(p) + 111; }
int main() { int *p; cudaMalloc(&p, 8); k<<<1, 1>>>(p); return cudaDeviceSynchronize(); }
"#;
const HEADER: &str = "__device__ int first(int *p) { return p[0] * 7; }\n";
const DOUBT: &str = "changed after the build";

fn with_program(folder: &str, name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path(folder)).unwrap();
    fs::write(sandbox.path(folder).join("né.h"), HEADER).unwrap();
    fs::write(sandbox.path(folder).join(name), PROGRAM).unwrap();
    sandbox
}

#[track_caller]
fn shows_source(sandbox: &Sandbox, file: &str) {
    let text = sandbox.succeed("report --view source").out;
    let wanted = [file, "né.h", "first(p) + 111", "p[0] * 7"];
    assert!(wanted.iter().all(|part| text.contains(part)) && !text.contains(DOUBT), "{text}");
}

#[test]
fn a_path_need_not_be_ascii() {
    let sandbox = with_program("josé", "größe.cu");
    sandbox.succeed("run josé/größe.cu");
    shows_source(&sandbox, "/josé/größe.cu");
}

#[test]
fn a_name_may_hold_a_comma() {
    let sandbox = with_program("a,b", "c,d.cu");
    fs::write(sandbox.path("e,f.cu"), "__global__ void other() {}\n").unwrap();
    sandbox.succeed("run --nvcc-flags e,f.cu a,b/c,d.cu");
    shows_source(&sandbox, "/a,b/c,d.cu");
}

#[test]
fn an_edit_of_the_same_size_is_named() {
    for folder in ["plain", "josé"] {
        let sandbox = with_program(folder, "k.cu");
        let source = sandbox.path(folder).join("k.cu");
        let mut nvcc = tool(ToolKind::Nvcc).command();
        assert!(nvcc.args(GOLDEN_FLAGS).arg(&source).arg("-o").arg(sandbox.path("built")).status().unwrap().success());
        sandbox.succeed("run ./built");
        let fresh = sandbox.succeed("report --view source").out;
        assert!(fresh.contains("first(p) + 111") && !fresh.contains(DOUBT), "{fresh}");

        fs::write(&source, PROGRAM.replace("111", "222")).unwrap();
        // Line tables have whole seconds.
        File::open(&source).unwrap().set_modified(SystemTime::now() + Duration::from_secs(1)).unwrap();
        let doubt = format!("{folder}/k.cu {DOUBT}");
        assert!(sandbox.succeed("run --strict ./built").err.contains(&doubt));
        assert!(sandbox.succeed("report --view source").out.contains(&doubt));
    }
}
