//! The views of source, PTX and SASS: their figures, and how they look in a pipe and on a terminal.

use std::fs;

use warpcount_testkit::{GOLDEN_FLAGS, cubin, path};

use crate::sandbox::{Sandbox, has_line, lines, outcome};

const INLINED: &str = "programs/lines/inlined.cu";

fn launch_inlined(flags: &[&str], record: &str) -> Sandbox {
    let (sandbox, file) = (Sandbox::new(), cubin(INLINED, flags));
    sandbox.succeed(&format!(
        "launch {file:?} {record} --kernel inlined --grid 5 --block 32 --arg zeros:i64:32 --arg i64:3"
    ));
    sandbox
}

/// The numbers at the start of the row that ends so, after any mark of heat.
#[track_caller]
fn numbers(report: &str, end: &str) -> Vec<u64> {
    let row = report.lines().find(|line| line.ends_with(end)).unwrap_or_else(|| panic!("no {end:?} in\n{report}"));
    row.split_whitespace().filter_map(|word| word.replace(',', "").parse().ok()).collect()
}

#[test]
fn a_line_is_charged_for_the_headers_and_helpers_that_it_calls() {
    let sandbox = launch_inlined(GOLDEN_FLAGS, "");
    let report = sandbox.succeed("report --view source").out;
    let (users, libraries) = report.split_once("// Inlined from libraries").unwrap();
    let ends = ["~0u, x, 1);", "long long divisor) {", "neighbour(threadIdx.x);", "/ divisor;", " 10  }"];
    let [shuffle, entry, call, division, brace] = ends.map(|end| numbers(users, end));
    let total: u64 = sandbox.launches("inst_executed")[0].parse().unwrap();
    assert_eq!([&shuffle, &entry, &call, &division, &brace].map(|row| row[0]).iter().sum::<u64>(), total);
    assert_eq!((shuffle[0], call[1], brace[0]), (5, call[0] + 5, 5), "{report}");
    assert!(division[0] > total / 2 && libraries.contains("sm_30_intrinsics.hpp:"), "{report}");
    has_line(users, "8 // Nothing runs here.");

    let top = sandbox.succeed("report --view source --top 1").out;
    assert!(top.contains("inlined.cu:9") && !top.contains("neighbour") && top.contains("and 4 more"), "{top}");
    assert!(sandbox.succeed("report --view sass").out.contains("function __cuda_sm20_div_s64"));
}

#[test]
fn python_lines_and_their_ptx_stand_beside_the_sass() {
    let sandbox = Sandbox::new();
    for name in ["double.py", "double.ptx"] {
        fs::copy(path("programs/lines").join(name), sandbox.path(name)).unwrap();
    }
    sandbox.succeed("launch double.ptx --kernel double --grid 7 --block 32 --arg zeros:f32:32 --arg i32:32");
    let source = sandbox.succeed("report --view source").out;
    assert_eq!(numbers(&source, "offsets = tl.arange(0, 32)")[..4], [7, 224, 224, 5]);

    let (ptx, instructions) = (sandbox.succeed("report --view ptx").out, sandbox.export("--table instructions"));
    let beside = |text: &str, sass: &str| lines(&ptx).iter().any(|row| row.starts_with(text) && row.contains(sass));
    assert!(beside("15 7 mov.u32 %r1, %tid.x;", "SR_TID.X") && beside("22 7 add.f32", "FADD"), "{ptx}");
    has_line(&ptx, "// double.py:5: offsets = tl.arange(0, 32)");
    let ran = instructions.iter().filter(|row| row["inst_executed"] != "0").count();
    assert_eq!(ptx.matches(" 0x0").count() - ptx.matches(", 0x0").count(), ran, "{ptx}");
    has_line(&ptx, "PTX 10 70");
    has_line(&ptx, &format!("SASS {ran} {}", 7 * ran));
}

#[test]
fn what_is_missing_is_explained() {
    let report = |sandbox: &Sandbox, view| lines(&sandbox.succeed(&format!("report --view {view}")).out).join(" ");
    let plain = launch_inlined(&["-arch=sm_90"], "");
    assert!(report(&plain, "source").contains("No source lines for inlined. Compile with -lineinfo"));
    assert!(report(&plain, "ptx").contains("No PTX for inlined. Compile with -lineinfo or -G"));

    let secret = launch_inlined(GOLDEN_FLAGS, "--no-source");
    assert!(report(&secret, "source").contains("No text") && report(&secret, "ptx").contains("without --no-source"));
    assert!(!String::from_utf8_lossy(&fs::read(secret.path("warpcount.wcp")).unwrap()).contains("ld.param"));
}

#[test]
fn listings_fit_the_width_and_only_our_colours_reach_a_terminal() {
    let sandbox = Sandbox::new();
    let source = "namespace outer { namespace { template <class T, int N> struct Tile {};
        template <class T> __global__ void a_kernel_with_a_long_name(int *p) {
            if (threadIdx.x % 4) return; /* \x1b]0;title\x07 \u{202e} 計算する計算する計算する計算する計算する計算する計算する */
            for (int i = 0; i < 9; i++) atomicAdd(p + threadIdx.x, i);
        } } }
        int main() { int *p; cudaMalloc(&p, 128); using outer::Tile;
            outer::a_kernel_with_a_long_name<Tile<Tile<Tile<float, 128>, 64>, 32>><<<4, 32>>>(p); }";
    fs::write(sandbox.path("app.cu"), source).unwrap();
    sandbox.succeed("run app.cu");
    for view in ["kernels", "source", "ptx", "sass", "findings"] {
        let report = |variables: &[(&str, &str)]| {
            let mut command = sandbox.command(&format!("report --view {view}"));
            outcome(command.envs(variables.iter().copied())).out
        };
        let (piped, fitted) = (report(&[]), report(&[("COLUMNS", "90")]));
        let width = |line: &str| line.chars().count() + line.matches(['計', '算', 'す', 'る']).count();
        assert!(fitted.lines().all(|line| width(line) <= 90) && piped.lines().any(|it| width(it) > 90), "{fitted}");
        assert!(fitted.contains("a_kernel_with_a_long_name<") && piped.contains("outer::(anonymous"), "{fitted}");
        assert_eq!(piped.contains(r"\u{1b}]0;title\u{7} \u{202e}"), view != "kernels", "{piped}");
        assert_eq!(fitted.contains("·█······"), ["source", "sass"].contains(&view), "{fitted}");

        let coloured = report(&[("COLUMNS", "90"), ("CLICOLOR_FORCE", "1")]);
        let pieces = coloured.split("\x1b[").skip(1).map(|piece| piece.split_once('m').unwrap().1);
        let bare: String = coloured.split("\x1b[").take(1).chain(pieces).collect();
        assert!(lines(&bare) == lines(&fitted) && (view == "kernels" || coloured != fitted), "{coloured}");
        assert_eq!(report(&[("COLUMNS", "90"), ("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]), fitted);
        assert!(![piped, fitted].concat().contains(['\x1b', '\x07', '\u{202e}']));
    }
}
