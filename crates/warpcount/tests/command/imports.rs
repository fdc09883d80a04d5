//! `import`, `explain`, and other tools' files in place of a profile.

use std::fs;
use std::io::Write;

use warpcount_testkit::{GOLDEN_FLAGS, executable, files_under, path};

use crate::sandbox::{Sandbox, finish, has_line, lines, make_pipe};

fn with_fixtures() -> Sandbox {
    let sandbox = Sandbox::new();
    for file in files_under(&path("imports")) {
        fs::copy(&file, sandbox.path(file.file_name().unwrap().to_str().unwrap())).unwrap();
    }
    sandbox
}

/// Some line starts with the verdict and has the words.
#[track_caller]
fn says(text: &str, verdict: &str, words: &str) {
    assert!(
        lines(text).iter().any(|line| line.starts_with(verdict) && line.contains(words)),
        "{verdict}, {words}:\n{text}"
    );
}

#[test]
fn a_file_reads_the_same_imported_or_not() {
    let sandbox = with_fixtures();
    let said = sandbox.succeed("import ncu-raw.csv nvprof-old.txt ncu-raw.csv -o both.wcp");
    assert!(said.err.contains("repeats an earlier file") && said.err.contains("saved 2 launches"), "{said:#?}");
    let table = |files: &str| sandbox.succeed(&format!("export {files} --to csv --table metrics")).out;
    assert_eq!(table("both.wcp"), table("ncu-raw.csv nvprof-old.txt"));
    has_line(&table("nvprof-old.txt"), ",,inst_issued2,max,20,imported");
    assert!(table("nvbit.log").contains(",smsp__inst_executed.sum,value,83,imported"));
    for table in ["launches", "kernels"] {
        assert_eq!(sandbox.export(&format!("ncu-raw.csv --table {table}"))[0]["thread_inst_executed"], "2536");
    }

    let mut child = sandbox.command("import - -o piped.wcp").spawn().unwrap();
    child.stdin.take().unwrap().write_all(&fs::read(sandbox.path("nvbit.log")).unwrap()).unwrap();
    assert!(finish(child).status.success());
    assert_eq!(table("piped.wcp"), table("nvbit.log"));
}

#[test]
fn a_failed_import_destroys_nothing() {
    let sandbox = with_fixtures();
    fs::write(sandbox.path("doubt.txt"), "smsp__inst_executed.avg inst 1,234\n").unwrap();
    let before = (sandbox.files(), fs::read(sandbox.path("nvbit.log")).unwrap());
    sandbox.run("import nvbit.log -o ./nvbit.log").is_one_line(1, "being imported");
    sandbox.run("import ncu-raw.csv README.md --force -o nvbit.log").is_one_line(1, "cannot read README.md");
    sandbox.run("report doubt.txt").is_one_line(1, "line 1: `1,234`");
    assert_eq!((sandbox.files(), fs::read(sandbox.path("nvbit.log")).unwrap()), before);
    sandbox.succeed("import doubt.txt --decimal comma");
    assert_eq!(sandbox.export("--table metrics")[0]["value"], "1.234");
}

#[test]
fn views_show_what_the_file_has() {
    let sandbox = with_fixtures();
    let report = |flags: &str| sandbox.succeed(&format!("report {flags}")).out;
    has_line(&report("ncu-raw.csv"), "1 launch of 1 kernel, imported from Nsight Compute (sm_86)");
    has_line(&report("ncu-raw.csv"), "1 83 2,536 2,336 95.5% 88.0% saxpy");
    has_line(&report("ncu-details.txt --view launches"), "0 0 7 4 64 83 90 95.5% ~2,050 saxpy");
    has_line(&report("nvbit.log --view opcodes --top 1"), "S2R 16 19.3%");
    has_line(&report("nvbit.log --view classes"), "memory 21 25.3%");
    has_line(&report("nvprof-summary.txt --view classes"), "memory 600 25.7%");
    has_line(&report("ncu-source.csv --view sass"), "0x0050 8 256 56 9.6% 21.9% @P0 EXIT");
    assert!(report("nvbit.log --view sass").contains("no counts by instruction"));
    sandbox.succeed("import nvbit.log ncu-old.txt");
    has_line(&report(""), "1 83 - - - - saxpy(int, float, float*, float*) [NVBit]");
    fs::write(sandbox.path("twice.txt"), "dram__bytes.sum byte 64\n".repeat(2)).unwrap();
    has_line(&report("twice.txt --metrics dram__bytes.sum"), "2 128 (unnamed)");
    fs::write(sandbox.path("part.txt"), "  Kernel: k(int)\n 3 inst_integer Integer Instructions 10 90 40\n").unwrap();
    has_line(&report("part.txt"), "inst_integer 10 90 40");
}

#[test]
fn what_would_mislead_is_said() {
    let sandbox = with_fixtures();
    sandbox.succeed("import nvbit.log ncu-raw.csv");
    let warns =
        |flags| sandbox.succeed(&format!("report {flags}")).out.contains("adds up the figures of several tools");
    assert_eq!(["--view opcodes", "--metrics inst_executed"].map(warns), [true; 2]);
    assert_eq!(["", "--view launches --metrics inst_executed", "nvbit.log --view opcodes"].map(warns), [false; 3]);

    sandbox.run("export ncu-source.csv --to callgrind").is_one_line(0, "no place in this format");
    make_pipe(&sandbox.path("pipe"));
    sandbox.run("report pipe").is_one_line(1, "only `warpcount import` reads");
}

#[test]
fn explain_checks_one_file() {
    let sandbox = with_fixtures();
    let explain = |file: &str| sandbox.succeed(&format!("explain {file}")).out;
    let lanes = explain("ncu-summary.txt");
    says(&lanes, "follows", "2,536 / 83 = 30.55 lanes on average were active, 95.5% of 32");
    says(&lanes, "follows", "2,536 − 2,336 = 200 active lanes were predicated off");
    says(&lanes, "accounted for", "32 × 83 − 2,536 = 120 lanes were inactive");
    let issue = explain("nvprof-old.txt");
    says(&issue, "follows", "50 + 2 × 20 = 90");
    says(&issue, "accounted for", "exceeds inst_issued1 + inst_issued2 = 70");
    says(&issue, "follows", "90 − 83 = 7 replays; executed / issued = 0.922");
    let passes =
        fs::read_to_string(sandbox.path("nvprof-old.txt")).unwrap() + "1 0.085 0.085 0.085 inst_replay_overhead";
    fs::write(sandbox.path("passes.txt"), passes).unwrap();
    says(&explain("passes.txt"), "consistent", "replays vary from pass to pass");
    says(&explain("ncu-details.txt"), "agrees", "× 8 sub-partitions");
    says(&explain("nvprof-summary.txt"), "agrees", "2,336 / 83 = 28.14");

    let wrong = fs::read_to_string(sandbox.path("nvprof-summary.txt")).unwrap().replace("87.95", "87.97");
    fs::write(sandbox.path("wrong.txt"), wrong).unwrap();
    says(&explain("wrong.txt"), "differs", "87.97%");
    let per_sm = "k (20, 1, 1)x(256, 1, 1), Context 1, Stream 7\nlaunch__sm_count SM 16\n\
                  sm__inst_executed.avg inst 100\nsm__inst_issued.avg inst 130\n";
    fs::write(sandbox.path("per-sm.txt"), per_sm).unwrap();
    says(&explain("per-sm.txt"), "follows", "130 − 100 = 30 replays per SM");
    says(&explain("per-sm.txt"), "follows", "1,600 / 160 = 10 SASS instructions per warp, with 10 warps per SM");
}

#[test]
fn explain_converts_levels_and_tells_a_range_from_a_sum() {
    let sandbox = with_fixtures();
    let levels = sandbox.succeed("explain nvbit.log nvprof-summary.txt").out;
    says(&levels, "agrees", "inst_integer: 32 × 16 = 512 lanes in NVBit, 512 true lanes in nvprof");
    says(
        &levels,
        "accounted for",
        "32 × 15 = 480 lanes in NVBit, 256 true lanes in nvprof; the other 224 lanes of EXIT",
    );
    assert!(!levels.contains("differs"), "{levels}");
    says(&sandbox.succeed("explain nvbit.log ncu-raw.csv").out, "agrees", "the counts of 8 opcodes");

    let many = "Kernel: _Z5saxpyifPfS_\n9 inst_integer Integer 500 9000 700\n9 inst_misc Misc 800 9000 900\n";
    fs::write(sandbox.path("many.txt"), many).unwrap();
    let range = sandbox.succeed("explain nvbit.log many.txt").out;
    says(&range, "consistent", "512 lanes in NVBit, Min 500 to Max 9,000");
    says(&range, "differs", "768 lanes in NVBit, Min 800 to Max 9,000");
}

#[test]
fn explain_tells_active_lanes_from_true_ones() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("lanes.txt"), "smsp__thread_inst_executed.sum inst 300\n").unwrap();
    fs::write(sandbox.path("warps.txt"), "smsp__inst_executed.sum inst 10\n").unwrap();
    let text = sandbox.succeed("explain lanes.txt warps.txt").out;
    says(&text, "accounted for", "300 active lanes in the first file; the other 20 lanes were inactive");
}

#[test]
fn a_called_function_is_part_of_its_kernel_and_not_the_drivers_code() {
    let sandbox = Sandbox::new();
    let header = "Address,Source,Instructions Executed";
    let kernel =
        format!("Kernel Name,apply\n{header}\n0x7f0000001000,CALL.ABS.NOINC 0x7f0000002000,4\n0x7f0000001010,EXIT,4\n");
    let function = format!("Kernel Name,square(int)\n{header}\n0x7f0000002000,RET.ABS.NODEC R20 0x0,4\n");
    fs::write(sandbox.path("whole.csv"), kernel.clone() + &function).unwrap();
    fs::write(sandbox.path("part.csv"), kernel).unwrap();
    has_line(&sandbox.succeed("report whole.csv --view sass").out, "square+0x0000 4 33.3% RET.ABS.NODEC R20 0x0");

    let against_hardware = |file: &str, count: u64| {
        fs::write(sandbox.path("hardware.csv"), format!("Kernel Name,smsp__inst_executed.sum\napply,{count}\n"))
            .unwrap();
        sandbox.succeed(&format!("explain {file} hardware.csv")).out
    };
    says(&against_hardware("whole.csv", 12), "agrees", "12 in the first file, 12 in the second");
    says(&against_hardware("part.csv", 12), "cannot be told", "a function whose listing is missing");
    assert!(!against_hardware("whole.csv", 20).contains("driver"));
}

#[test]
fn explain_knows_why_the_hardware_counts_more() {
    let sandbox = Sandbox::new();
    let program = executable("corpus/runtime.cu", GOLDEN_FLAGS);
    sandbox.succeed(&format!("run --kernels indexed_branch|speak {}", program.display()));
    let golden = fs::read_to_string(path("goldens/runtime.launches.csv")).unwrap();
    fs::write(sandbox.path("ncu.csv"), golden.replacen("launch,kernel", "ID,Kernel Name", 1)).unwrap();
    let text = sandbox.succeed("explain warpcount.wcp ncu.csv --kernels indexed_branch|speak").out;
    says(&text, "agrees", "inst_executed: 180 in the emulator's counts, 180 in Nsight Compute");
    says(&text, "accounted for", "12 or 6.67% more: the hardware runs a divergent indirect jump");
    says(&text, "accounted for", "more: the kernel calls the driver's code");
    assert!(!text.contains("differs") && !sandbox.succeed("explain").out.contains("differs"), "{text}");
}
