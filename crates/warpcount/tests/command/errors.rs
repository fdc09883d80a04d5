//! Each mistake gets one clear line, as early as it can be known, and leaves nothing behind.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use warpcount_testkit::{ToolKind, nvcc_output, path, tool};

use crate::sandbox::{Said, Sandbox, closed_pipe, finish, outcome};

#[test]
fn a_program_without_cuda_keeps_its_streams_and_the_old_profile() {
    let sandbox = Sandbox::new();
    let old = fs::read(path("profiles/format-1.wcp")).unwrap();
    fs::write(sandbox.path("warpcount.wcp"), &old).unwrap();
    let mut child = sandbox.command("run sh -c 'cat; exit 5'").spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"hello").unwrap();
    let said = finish(child);
    said.is_one_line(5, "launched no CUDA kernel");
    assert_eq!(said.out, "hello");
    assert!(fs::read(sandbox.path("warpcount.wcp")).unwrap() == old);
    assert_eq!(sandbox.files(), ["app", "warpcount.wcp"]);
}

#[test]
fn a_program_that_cannot_start_is_named() {
    let sandbox = Sandbox::new();
    sandbox.run("run ./missing").is_one_line(127, "cannot run ./missing");
    sandbox.run("run missing.cu").is_one_line(127, "cannot run missing.cu");
    sandbox.run("run app").is_one_line(127, "write ./app");
    sandbox.run("run /dev/null").is_one_line(126, "cannot run /dev/null");
    assert_eq!(sandbox.files(), ["app"]);
}

#[test]
fn a_file_in_the_wrong_place_gets_the_command_that_takes_it() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("old.wcp"), "").unwrap();
    let mistakes = [
        ("./app", "`warpcount run ./app`"),
        ("old.wcp", "`warpcount report old.wcp`"),
        ("run add.cubin", "`warpcount launch`"),
        ("run add.ptx", "`warpcount launch`"),
    ];
    for (line, advice) in mistakes {
        let said = sandbox.run(line);
        assert!(said.status.code() == Some(2) && said.err.contains(advice), "{line}: {said:#?}");
    }
}

#[test]
fn the_output_is_checked_before_the_program_starts() {
    let sandbox = Sandbox::new();
    for output in ["missing/out.wcp", ".", "new/", "/dev/null", "/proc/out.wcp", "app/out.wcp"] {
        sandbox.run(&format!("run -o {output} touch started")).is_one_line(1, &format!("cannot write {output}: "));
    }
    sandbox.run("run -o app ./app").is_one_line(1, "cannot write app");
    assert_eq!(sandbox.files(), ["app"]);
}

#[test]
fn a_missing_nvdisasm_is_noticed_before_the_program_starts() {
    let sandbox = Sandbox::new();
    let without = |line| outcome(sandbox.command(line).env("WARPCOUNT_NVDISASM", "missing"));
    without("run touch started").is_one_line(1, "nvdisasm was not found");
    assert_eq!(sandbox.files(), ["app"]);
    assert_eq!(without("doctor").status.code(), Some(1));
    assert!(sandbox.succeed("doctor").out.contains(tool(ToolKind::Nvdisasm).path().to_str().unwrap()));
}

#[test]
fn a_trial_may_say_more_than_a_pipe_holds() {
    let said = outcome(Sandbox::new().command("doctor").env("LD_DEBUG", "symbols"));
    assert!(said.status.success() && said.out.contains("gave the right results"), "{}", said.out);
}

#[test]
fn a_reader_that_goes_away_does_not_turn_a_failure_into_a_success() {
    let sandbox = Sandbox::new();
    let mut fatbin = fs::read(nvcc_output("corpus/basics.cu", &["-fatbin", "-arch=sm_90"], "fatbin")).unwrap();
    let cubin = fatbin.windows(4).position(|bytes| bytes == b"\x7fELF").unwrap();
    fatbin[cubin] = 0;
    fs::write(sandbox.path("damaged"), fatbin).unwrap();
    for line in ["doctor", "inspect damaged"] {
        let said = outcome(sandbox.command(line).env("WARPCOUNT_NVDISASM", "missing").stdout(closed_pipe()));
        assert_eq!(said.status.code(), Some(1), "{line}: {said:#?}");
    }
}

#[test]
fn a_broken_driver_stops_only_the_gpu_engine() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("libcuda.so.1"), "not a library").unwrap();
    let broken = |line| outcome(sandbox.command(line).env("LD_LIBRARY_PATH", sandbox.path("")));
    broken("run --engine gpu ./app").is_one_line(1, "the CUDA driver cannot be loaded");
    assert!(broken("run ./app").err.contains("emulated on the CPU"));
}

#[test]
fn counts_survive_a_failure_to_write_the_profile() {
    let sandbox = Sandbox::new();
    sandbox.run("run sh -c './app && mkdir warpcount.wcp'").is_one_line(1, "the counts are kept");
    sandbox.succeed("recover");
    assert_eq!(sandbox.export("warpcount.recovered-1.wcp").len(), 3);
    assert_eq!(sandbox.files(), ["app", "warpcount.recovered-1.wcp", "warpcount.wcp"]);
}

/// Runs with an nvdisasm that serves the emulator, but not the profile.
fn with_flawed_nvdisasm(sandbox: &Sandbox, line: &str) -> Said {
    let (flawed, real) = (sandbox.path("flawed"), tool(ToolKind::Nvdisasm));
    let script =
        format!("#!/bin/sh\n[ -n \"$WARPCOUNT_SPOOL\" -o $1 = --version ] || exit 1\nexec {:?} \"$@\"\n", real.path());
    fs::write(&flawed, script).unwrap();
    fs::set_permissions(&flawed, fs::Permissions::from_mode(0o755)).unwrap();
    outcome(sandbox.command(line).env("WARPCOUNT_NVDISASM", flawed))
}

#[test]
fn the_advice_to_recover_spares_the_profile_of_another_run() {
    let sandbox = Sandbox::new();
    let said = with_flawed_nvdisasm(&sandbox, "run sh -c './app; echo other > warpcount.wcp'");
    let advice = said.err.split('`').find_map(|part| part.strip_prefix("warpcount recover ")).unwrap();
    sandbox.succeed(&format!("recover {advice}"));
    assert!(fs::read(sandbox.path("warpcount.wcp")).unwrap() == b"other\n");
}

#[test]
fn text_that_nvdisasm_failed_to_give_can_be_recovered() {
    let sandbox = Sandbox::new();
    let said = with_flawed_nvdisasm(&sandbox, "run ./app");
    assert!(said.status.success() && said.err.contains("SASS text of some kernels is missing"), "{said:#?}");
    assert_eq!(sandbox.export("--table instructions")[0]["sass"], "?");
    sandbox.succeed("recover -o warpcount.wcp");
    assert_eq!(sandbox.export("--table instructions")[0]["sass"], "LDC R1, c[0x0][0x28]");
}

#[test]
fn what_is_no_profile_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.run("report").is_one_line(1, "cannot read warpcount.wcp: No such file");
    sandbox.run("export app --to csv").is_one_line(1, "not a warpcount profile");
    sandbox.run("recover").is_one_line(1, "no abandoned spool");
    sandbox.succeed("run ./app");
    sandbox.run("export --to csv -o ./warpcount.wcp").is_one_line(1, "it is the profile");
    let whole = fs::read(sandbox.path("warpcount.wcp")).unwrap();
    fs::write(sandbox.path("cut.wcp"), &whole[..whole.len() / 2]).unwrap();
    sandbox.run("report cut.wcp").is_one_line(1, "cannot read cut.wcp");
}

#[test]
fn wrong_usage_exits_with_two() {
    let sandbox = Sandbox::new();
    let flags = [
        "--kernels (",
        "--launches 5..2",
        "--arch sm_50",
        "--sort speed",
        "--engine gpu --arch sm_90",
        "--nvcc-flags -G",
    ];
    for flag in flags {
        assert_eq!(sandbox.run(&format!("run {flag} ./app")).status.code(), Some(2), "{flag}");
    }
    // This one shows only after the spool and the log have been made.
    let source = path("programs/scenarios.cu");
    assert_eq!(sandbox.run(&format!("run --log-file log --nvcc-flags '\"' {source:?}")).status.code(), Some(2));
    assert_eq!(sandbox.files(), ["app"]);
}
