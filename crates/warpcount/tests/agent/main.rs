//! The agent against a mock driver, behind which the emulator runs the real twins and the real drain.

mod batches;
mod carveouts;
mod check;
mod conformance;
mod full;
mod graphs;
mod layers;
mod log;
mod measure;
mod newest;
// The agent exports `dlsym` and `_exit`, so it has no test program of its own.
#[path = "../../../agent/src/graphs/region.rs"]
mod region;
#[path = "../../../agent/src/counters/sm_totals.rs"]
#[allow(dead_code)]
mod sm_totals;
mod stalls;
mod stopping;
mod twins;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use tempfile::TempDir;
use warpcount_gpu_check::{Row, Table, audit, invariants};
use warpcount_testkit::{ToolKind, cubin, nvcc_output, path, tool};

const WARPCOUNT: &str = env!("CARGO_BIN_EXE_warpcount");

fn succeed(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// A folder with the mock `libcuda.so.1` and the `client` that links to it.
static MOCK: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mock-driver");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    let build = |compiler: &str, arguments: &str, source: &Path| {
        let include = tool(ToolKind::Nvcc).root().join("include");
        succeed(
            Command::new(compiler).current_dir(&folder).arg("-I").arg(include).arg(source).args(arguments.split(' ')),
        );
    };
    // The CPU engine's library calls itself libcuda.so.1, so the mock is linked to an empty one under another name.
    fs::write(folder.join("empty.c"), "").unwrap();
    build("gcc", "-shared -o libstandin.so", Path::new("empty.c"));
    build(
        "gcc",
        "-shared -fPIC -Wl,-soname,libcuda.so.1,--no-as-needed -L. -lstandin -o libcuda.so.1",
        &path("programs/agent/mock.c"),
    );
    build("gcc", "-shared -fPIC -o libsampler.so", &path("programs/agent/sampler.c"));
    let show = ["run", "--engine=cpu", "-o", "unused.wcp", "sh", "-c", "echo $LD_PRELOAD"];
    let preload =
        Command::new(WARPCOUNT).current_dir(&folder).env_remove("LD_PRELOAD").args(show).output().unwrap().stdout;
    fs::remove_file(folder.join("libstandin.so")).unwrap();
    symlink(String::from_utf8(preload).unwrap().trim(), folder.join("libstandin.so")).unwrap();
    build("g++", "-pthread libstandin.so -o client", &path("programs/agent/client.cpp"));
    for name in ["checked", "carveouts"] {
        let source = folder.join(format!("{name}.cpp"));
        fs::copy(path(format!("programs/gpu/{name}.cu")), &source).unwrap();
        build("g++", &format!("libstandin.so -o {name}"), &source);
    }
    folder
});

struct Run {
    folder: TempDir,
    output: Output,
}

impl Run {
    fn new(flags: &[&str], variables: &[(&str, &str)], arguments: &[&str]) -> Self {
        Self::of("programs/gpu/loads.cu", flags, variables, arguments)
    }

    fn of(module: &str, flags: &[&str], variables: &[(&str, &str)], arguments: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let output = Command::new(WARPCOUNT)
            .current_dir(folder.path())
            .env("LD_LIBRARY_PATH", &*MOCK)
            // For the emulator behind the mock.
            .env("WARPCOUNT_CUDA", tool(ToolKind::Nvcc).root())
            .envs(variables.iter().copied())
            .args(["run", "--engine=gpu"])
            .args(flags)
            .args([MOCK.join("client"), cubin(module, &["-arch=sm_90"])])
            .args(arguments)
            .output()
            .unwrap();
        Self { folder, output }
    }

    fn said(&self) -> String {
        String::from_utf8_lossy(&[&self.output.stdout[..], &self.output.stderr].concat()).into_owned()
    }

    /// The agent's rows. The emulator behind the mock records what it runs as a second process.
    fn table(&self, name: &str) -> Table {
        assert!(self.output.stdout == b"client: ok\n", "{}", self.said());
        let export = |name| {
            let mut command = Command::new(WARPCOUNT);
            Table::parse(&succeed(command.current_dir(self.folder.path()).args([
                "export",
                "warpcount.wcp",
                "--to=csv",
                "--table",
                name,
            ])))
            .unwrap()
        };
        let launches = export("launches");
        let agent = launches.rows().find(|row| &row["origin"] == "counted").unwrap();
        export(name).retain(|row| row["process"] == agent["process"])
    }
}

fn describe(launches: &Table, column: &str) -> Vec<String> {
    launches.rows().map(|row: Row<'_>| format!("{} {}", &row["launch"], &row[column])).collect()
}

#[test]
fn each_launch_has_its_own_counts() {
    let run = Run::new(&["--strict"], &[], &["more"]);
    let launches = run.table("launches");
    assert!(run.output.status.success(), "{}", run.said());
    assert_eq!(invariants::launches_are_apart(&launches, &run.table("instructions")).unwrap(), 16);
    let blocks =
        ["0 33", "1 33", "2 5", "3 40", "4 7", "5 9", "6 7", "7 9", "8 70", "9 9"].map(|row| format!("{row}x1x1"));
    assert_eq!(describe(&launches, "block")[..10], blocks);
    // One block runs on one SM, so the drain's total for that SM is the launch's.
    let first = launches.rows().next().unwrap();
    assert_eq!((&first["sm__inst_executed.min"], &first["sm__inst_executed.max"]), ("0", &first["inst_executed"]));
}

#[test]
fn a_launch_that_the_driver_refuses_has_no_number_and_fails_a_strict_run() {
    let run = Run::new(&["--strict"], &[("MOCK_UNRECORDED", "1")], &["refused"]);
    assert_eq!(describe(&run.table("launches"), "block"), ["0 33x1x1", "1 5x1x1"]);
    assert!(run.said().contains("a launch of count was refused, with CUDA_ERROR_"), "{}", run.said());
    assert_eq!(run.output.status.code(), Some(1));
}

/// The mock refuses any code of ours that holds the kernel that never runs.
#[test]
fn of_a_large_module_only_the_kernels_that_run_are_rewritten() {
    let run = Run::of("programs/gpu/large.cu", &["--strict"], &[], &["more"]);
    assert!(run.output.status.success(), "{}", run.said());
    assert_eq!(invariants::launches_are_apart(&run.table("launches"), &run.table("instructions")).unwrap(), 16);
}

#[test]
fn ptx_that_ends_without_a_new_line_is_counted() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let ptx = fs::read(nvcc_output("programs/gpu/loads.cu", &["-ptx", "-arch=sm_90"], "ptx")).unwrap();
    fs::write(&file, ptx.trim_ascii_end()).unwrap();
    let script = format!("exec \"$0\" {}", file.path().display());
    let run = Run::new(&["--strict", "sh", "-c", &script], &[], &[]);
    assert_eq!(describe(&run.table("launches"), "uncounted"), ["0 "]);
}

#[test]
fn the_sms_totals_add_up_to_each_launchs() {
    let run = Run::new(&["--strict"], &[("MOCK_UNRECORDED", "1")], &["more"]);
    assert_eq!(audit::counted_launches(&run.folder.path().join("warpcount.wcp")).unwrap(), 16);
}

#[test]
fn kernels_are_disassembled_while_the_program_runs() {
    let cache = tempfile::tempdir().unwrap();
    let script = r#""$@" && until find "$WARPCOUNT_CACHE" -name '*.sass' | grep -q .; do sleep 0.1; done"#;
    // The emulator behind the mock fills a cache of its own.
    let own = format!("WARPCOUNT_CACHE={}", MOCK.join("cache").display());
    let flags = ["--strict", "timeout", "120", "sh", "-c", script, "sh", "env", &own];
    let run = Run::new(&flags, &[("WARPCOUNT_CACHE", cache.path().to_str().unwrap())], &[]);
    assert!(run.output.status.success(), "{}", run.said());
}

#[test]
fn launches_that_are_left_out_keep_their_numbers() {
    let run = Run::new(&["--launches=5..8"], &[], &["more"]);
    assert_eq!(describe(&run.table("launches"), "grid"), ["5 2x1x1", "6 1x1x1", "7 2x1x1"]);
}

#[test]
fn the_program_survives_each_failure_and_the_report_names_it() {
    let faults = [
        ("load", "loading its rewritten module"),
        ("memory", "cuMemAlloc_v2"),
        ("twin", "launch of its twin"),
        ("drain", "cuLaunchKernel"),
    ];
    for (fault, reason) in faults {
        let run = Run::new(&["--strict"], &[("MOCK_FAULT", fault)], &[]);
        let reasons = describe(&run.table("launches"), "uncounted");
        assert!(matches!(&reasons[..], [only] if only.contains(reason)), "{fault}: {reasons:?}");
        assert!(!run.output.status.success() && run.said().contains(reason), "{fault}: {}", run.said());
    }
}

#[test]
fn a_broken_driver_gets_one_line() {
    let run = Run::new(&[], &[("MOCK_FAULT", "init")], &[]);
    let errors = String::from_utf8_lossy(&run.output.stderr);
    assert!(
        !run.output.status.success() && errors.lines().count() == 1 && errors.contains("cuInit failed"),
        "{errors}"
    );
}

#[test]
fn no_drain_is_launched_while_the_program_stops_its_own_sampler() {
    for call in ["cuptiPCSamplingDisable", "stop_sampling"] {
        let run = Run::new(&["--strict"], &[("MOCK_UNRECORDED", "1")], &["sampler", call]);
        assert_eq!(describe(&run.table("launches"), "block"), ["0 33x1x1", "1 5x1x1"], "{call}");
    }
}

#[test]
fn a_program_without_cuda_does_not_notice_the_agent() {
    for sanitizer in ["-fno-sanitize=all", "-fsanitize=address"] {
        let folder = tempfile::tempdir().unwrap();
        succeed(Command::new("gcc").current_dir(&folder).arg(path("programs/agent/bystander.c")).arg(sanitizer));
        let mut run = Command::new(WARPCOUNT);
        let output = run
            .current_dir(&folder)
            .env("LD_LIBRARY_PATH", &*MOCK)
            .args(["run", "--engine=gpu", "./a.out"])
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.stdout == b"1 1\n" && output.status.success(), "{sanitizer}: {output:?}");
        assert!(errors.lines().count() == 1 && errors.contains("launched no CUDA kernel"), "{errors}");
    }
}
