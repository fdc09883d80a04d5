//! The layouts of nvprof, Nsight Compute and NVBit: as those tools print them, and as `import` reads them back.

use std::collections::BTreeSet;
use std::fs;

use crate::forged::{HOSTILE, forge};
use crate::metrics::profiled;
use crate::sandbox::{Sandbox, has_line, outcome};

const METRICS: &str = "--metrics inst_integer,smsp__inst_executed.sum";

#[track_caller]
fn has_lines(text: &str, expected: &str) {
    assert!(text.contains(expected), "no\n{expected}\nin\n{text}");
}

fn nvbit(sandbox: &Sandbox, variables: &[(&str, &str)]) -> String {
    outcome(sandbox.command("report --style nvbit").envs(variables.iter().copied())).out
}

#[test]
fn nvprof() {
    let sandbox = profiled("basics");
    let report =
        |flags: &str| sandbox.succeed(&format!("report --metrics inst_integer,warp_execution_efficiency {flags}")).out;
    let summary = report("--style nvprof");
    has_lines(&summary, "== Metric result:
Invocations                               Metric Name                        Metric Description         Min         Max         Avg
Device \"");
    has_lines(&summary, "
    Kernel: copy(float const*, float*)
          3                              inst_integer                      Integer Instructions           3       15360        5601
          3                 warp_execution_efficiency                 Warp Execution Efficiency       3.12%     100.00%      59.38%
");
    has_lines(
        &report("--csv"),
        r#""copy(float const*, float*)",3,"warp_execution_efficiency","Warp Execution Efficiency",3.125000%,"#,
    );
    let trace = report("--csv --print-gpu-trace");
    has_lines(&trace, "\"Kernel\",\"Correlation_ID\",\"inst_integer\",\"warp_execution_efficiency\"\n,,,,,,%\n");
    has_lines(&trace, "\"copy(float const*, float*)\",2,1440,75.000000\n");
    let all = sandbox.succeed("report --style nvprof --metrics all");
    assert!(
        all.out.contains("flop_count_dp_add") && !all.out.contains("inst_issued") && !all.err.contains("Unavailable")
    );
}

#[test]
fn nsight_compute() {
    let sandbox = profiled("basics");
    let report = |flags: &str| {
        sandbox.succeed(&format!("report --metrics smsp__inst_executed.sum,sm__inst_executed.avg {flags}")).out
    };
    has_lines(
        &report("--style ncu"),
        ", Device 0, CC 9.0
    Section: Command line profiler metrics
    ----------------------- ----------- ------------
    Metric Name             Metric Unit Metric Value
    ----------------------- ----------- ------------
    sm__inst_executed.avg          inst       474.15
    smsp__inst_executed.sum        inst       62,588
    ----------------------- ----------- ------------

  copy(float const*, float*) (1, 1, 1)x(1, 1, 1), Context 1, Stream ",
    );
    let summary = report("--print-summary per-kernel");
    has_line(&summary, "copy(float const*, float*) (80, 1, 1)x(64, 1, 1), Device 0, CC 9.0, Invocations 1");
    has_line(&summary, "smsp__inst_executed.sum inst 2,080.00 2,080.00 2,080.00");
    let csv = r#""(1024, 1, 1)","(98, 1, 1)","0","9.0","Command line profiler metrics","smsp__inst_executed.sum","inst","62,588""#;
    has_lines(&report("--style ncu --csv"), csv);
    let expanded = sandbox.succeed("report --style ncu --metrics sm__inst_executed");
    has_line(&expanded.out, "sm__inst_executed.max inst n/a");
    assert!(expanded.err.contains("==warpcount== Unavailable") && expanded.err.contains("emulated"), "{expanded:#?}");
}

#[test]
fn nvbit_and_its_variables() {
    let sandbox = profiled("basics");
    let first =
        "kernel 0 - _Z7vec_addPKdS0_Pdi - #thread-blocks 98,  kernel instructions 62588, total instructions 62588\n";
    has_lines(&nvbit(&sandbox, &[]), &format!("{first}  DADD = 3125\n  EXIT = 6261\n"));
    // 3,125 warps pass the first EXIT with no lane, and leave whole at the second; 11 leave at the first.
    for (level, exclude, exits) in [("1", "1", 3136), ("0", "0", 200_352), ("0", "1", 100_352)] {
        let text =
            nvbit(&sandbox, &[("COUNT_WARP_LEVEL", level), ("EXCLUDE_PRED_OFF", exclude), ("MANGLED_NAMES", "0")]);
        has_lines(&text, &format!("  EXIT = {exits}\n"));
        has_lines(&text, "kernel 0 - vec_add(double const*, ");
    }
    has_lines(
        &nvbit(&sandbox, &[("INSTR_BEGIN", "7"), ("INSTR_END", "8")]),
        "total instructions 3136\n  EXIT = 3136\nkernel 1 ",
    );
    for [begin, end] in [["KERNEL_BEGIN", "KERNEL_END"], ["START_GRID_NUM", "END_GRID_NUM"]] {
        let text = nvbit(&sandbox, &[(begin, "1"), (end, "3")]);
        assert!(text.ends_with("kernel instructions 0, total instructions 273\n") && !text.contains("DADD"), "{text}");
    }
    let wrong = outcome(sandbox.command("report --style nvbit").env("INSTR_END", "ten"));
    assert!(wrong.status.code() == Some(2) && wrong.err.contains("INSTR_END"), "{wrong:#?}");
}

#[test]
fn import_reads_every_style_back() {
    let sandbox = profiled("basics");
    let values = |file: &str, flags: &str| -> BTreeSet<_> {
        let rows = sandbox.export(&format!("{file} --table metrics --kernels 'vec_add|early' {flags}"));
        rows.into_iter().map(|row| (row["metric"].clone(), row["value"].clone())).collect()
    };
    let expected = values("warpcount.wcp", METRICS);
    assert_eq!(expected.len(), 4);
    for style in ["--style nvprof", "--print-gpu-trace", "--style ncu", "--print-summary per-kernel"] {
        for (form, metrics) in [("", METRICS), ("--csv", METRICS), ("", ""), ("--csv", "")] {
            sandbox.succeed(&format!("report {style} {form} {metrics} --log-file styled.log"));
            assert_eq!(values("styled.log", METRICS), expected, "{style} {form} {metrics}");
        }
    }
    let lanes = [("COUNT_WARP_LEVEL", "0"), ("EXCLUDE_PRED_OFF", "1")];
    for (variables, metrics) in [(&[][..], "--metrics inst_executed"), (&lanes, "--metrics inst_integer,inst_misc")] {
        fs::write(sandbox.path("nvbit.log"), nvbit(&sandbox, variables)).unwrap();
        assert_eq!(values("nvbit.log", metrics), values("warpcount.wcp", metrics));
    }
}

#[test]
fn run_takes_the_flags_of_nvprof_and_leaves_the_output_of_the_program_alone() {
    let sandbox = Sandbox::new();
    let plain = sandbox.succeed("run ./app");
    let styled = sandbox.succeed("run --metrics inst_executed --print-gpu-trace --csv ./app");
    assert!(styled.out == plain.out && styled.err.lines().all(|line| line.starts_with(['=', '"', ','])), "{styled:#?}");
    let logged = sandbox.succeed("run --metrics inst_executed --csv --log-file 100%%.csv ./app");
    assert!(!logged.err.contains("inst_executed"));
    has_lines(&fs::read_to_string(sandbox.path("100%.csv")).unwrap(), r#""inst_executed","Instructions Executed","#);

    let profile = fs::read(sandbox.path("warpcount.wcp")).unwrap();
    for line in
        ["run --log-file warpcount.wcp ./app", "report --log-file ./warpcount.wcp", "run --style nvbit --csv ./app"]
    {
        assert_eq!(sandbox.run(line).status.code(), Some(2), "{line}");
    }
    sandbox.run("run --log-file missing/log ./app").is_one_line(1, "cannot write missing/log");
    assert!(profile == fs::read(sandbox.path("warpcount.wcp")).unwrap());
}

#[test]
fn names_stay_text_and_uncounted_launches_are_named() {
    let sandbox = Sandbox::new();
    forge(&sandbox.path("warpcount.wcp"), 90, &[(HOSTILE, Some([1; 4])), ("refused", None)]);
    for style in
        ["--style nvprof", "--csv", "--print-gpu-trace --csv", "--style ncu", "--style ncu --csv", "--style nvbit"]
    {
        let said = sandbox.succeed(&format!("report {style}"));
        assert!(said.out.contains("=1+1") && !(said.out.clone() + &said.err).contains('\x1b'));
        assert!(!style.contains("csv") || !said.out.contains("\"=1+1"), "{style}: {}", said.out);
        assert!(said.err.contains("Not counted: 1 launch of refused") && !said.out.contains("refused"), "{said:#?}");
    }
}

#[test]
fn processes_with_one_pid_each_get_their_heading() {
    let sandbox = Sandbox::new();
    let run = |host| format!("[7] app@{host}\nk (1, 1, 1)x(1, 1, 1), Context 1, Stream 7\ninst_executed inst 5\n");
    fs::write(sandbox.path("job.txt"), run("one") + &run("other")).unwrap();
    let report = sandbox.succeed("report job.txt --style ncu").out;
    ["[7] app@one", "[7] app@other"].iter().for_each(|heading| has_line(&report, heading));
}
