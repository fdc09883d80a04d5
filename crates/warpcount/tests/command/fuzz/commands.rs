//! What every command owes to its user, whatever it is given.

use crate::sandbox::{Said, Sandbox};

/// It ends by itself, with a result or with an error of its own. No text from the input steers the terminal.
#[track_caller]
pub fn survives(sandbox: &Sandbox, line: &str) -> Said {
    let said = sandbox.run(line);
    let explained = match said.status.code() {
        Some(0 | 3) => true,
        Some(1) => said.err.contains("warpcount: "),
        _ => false,
    };
    let shown = if line.starts_with("export") { "" } else { &said.out };
    let plain = ![shown, &said.err].iter().any(|text| text.contains('\x1b'));
    assert!(explained && plain && !said.err.contains("internal error"), "{line}: {said:#?}");
    said
}

/// Every way to read the file `input`. The choices come from the command's own help, so that none is forgotten.
pub fn readers(sandbox: &Sandbox) -> Vec<String> {
    let choices = |line: &str| -> Vec<String> {
        let complaint = sandbox.run(&format!("{line} ?")).err;
        let list = complaint.split_once("[possible values: ").and_then(|(_, rest)| rest.split_once(']'));
        list.unwrap_or_else(|| panic!("{complaint}")).0.split(", ").map(|choice| format!("{line} {choice}")).collect()
    };
    let with_choices = [
        "report input --view",
        "report input --style",
        "export input --to",
        "export input --to csv --table",
        "diff good.wcp input --format",
    ];
    let others = [
        "report input --range step --kernels fill --launches 1..",
        "report input --style nvprof --print-gpu-trace",
        "report input --metrics inst_executed,branch_efficiency,flop_count_sp --view launches",
        "report input good.wcp",
        "diff input good.wcp",
        "html input -o page.html",
        "explain input",
        "explain input good.wcp",
        "merge input --force -o merged.wcp",
    ];
    with_choices.into_iter().flat_map(choices).chain(others.map(String::from)).collect()
}
