//! `diff`, and the status that a build gets from it.

use serde_json::{Value, json};
use warpcount_testkit::{GOLDEN_FLAGS, executable};

use crate::forged::{HOSTILE, forge};
use crate::sandbox::{Sandbox, finish, has_line};

fn before_and_after(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["before", "after"] {
        let program = executable(format!("programs/diff/{name}.cu"), GOLDEN_FLAGS);
        sandbox.succeed(&format!("run {flags} -o {name}.wcp {}", program.display()));
    }
    sandbox
}

fn status(sandbox: &Sandbox, line: &str) -> i32 {
    sandbox.run(&format!("diff {line}")).status.code().unwrap()
}

fn document(sandbox: &Sandbox, line: &str) -> Value {
    serde_json::from_str(&sandbox.run(&format!("diff --format json {line}")).out).unwrap()
}

fn kernel<'a>(document: &'a Value, name: &str) -> &'a Value {
    document["kernels"].as_array().unwrap().iter().find(|kernel| kernel["name"] == name).unwrap()
}

fn growth(rows: &Value) -> i64 {
    rows.as_array().unwrap().iter().map(|row| row["new"].as_i64().unwrap() - row["old"].as_i64().unwrap()).sum()
}

#[test]
fn a_change_is_traced_to_its_line_although_all_has_moved() {
    for flags in ["", "--no-source"] {
        let sandbox = before_and_after(flags);
        let document = document(&sandbox, "before.wcp after.wcp");
        let hash = kernel(&document, "(anonymous namespace)::hash");
        assert_ne!(hash["old"]["names"], hash["new"]["names"]);
        let [old, new] = ["before", "after"].map(|name| {
            sandbox.export(&format!("{name}.wcp --kernels hash"))[0]["inst_executed"].parse::<i64>().unwrap()
        });
        let figures = &hash["per_launch"]["inst_executed"];
        assert_eq!([&figures["old"], &figures["new"]], [old, new]);
        assert_eq!(["classes", "opcodes", "lines"].map(|part| growth(&hash[part])), [new - old; 3]);
        let line = &hash["lines"][0];
        assert_eq!([&line["old_line"]["line"], &line["new_line"]["line"]], [6, 12], "{line}");
        for unchanged in ["steady", "repeated"].map(|name| kernel(&document, name)) {
            assert_eq!(unchanged["per_launch"]["inst_executed"]["change_percent"], 0.0);
            assert_eq!(unchanged["lines"], json!([]));
        }
    }
}

#[test]
fn launches_and_names_are_reported_apart_from_growth() {
    let sandbox = before_and_after("");
    let text = sandbox.succeed("diff before.wcp after.wcp").out;
    has_line(&text, "inst_executed per launch: 1 of 4 kernels changed");
    has_line(&text, "repeated: 2 → 6 launches");
    assert!(text.contains("Paired under another name:\n  first_name → second_name\n"), "{text}");
    let only = |kernel| sandbox.succeed(&format!("diff before.wcp after.wcp --kernels {kernel}")).out;
    assert!(only("second_name").contains("New kernels:\n  second_name: 1 launch"));
    assert!(only("first_name").contains("Vanished kernels:\n  first_name: 1 launch"));
    assert!(text.contains("after.cu:12 (was 6)  value = value * 3 / divisor;"), "{text}");

    let matched = document(&sandbox, "before.wcp after.wcp --match first_name=second_name");
    assert_eq!(kernel(&matched, "second_name")["status"], "compared");
    assert_eq!(kernel(&matched, "second_name")["former_name"], "first_name");
    sandbox.run("diff before.wcp after.wcp --match first=second_name").is_one_line(1, "no kernel \"first\"");

    let markdown = sandbox.run("diff before.wcp after.wcp --format markdown --fail-above 2");
    assert!(markdown.out.starts_with("### Instruction counts\n\n**Failed: more than 2% worse**"), "{markdown:#?}");
    assert!(markdown.out.contains("| 1 | `(anonymous namespace)::hash` |"), "{markdown:#?}");
    markdown.is_one_line(3, "after.wcp is more than 2% worse than before.wcp");

    let statuses = [
        ("before.wcp before.wcp --fail-above 0", 0),
        ("before.wcp after.wcp --fail-above 2", 3),
        ("after.wcp before.wcp --fail-above 2", 0),
        ("before.wcp after.wcp --fail-above 2 --kernels repeated", 3),
        ("before.wcp after.wcp --fail-above 2 --kernels repeated --per-launch", 0),
        ("before.wcp after.wcp --fail-above 2 --metrics efficiency --kernels steady", 0),
        ("before.wcp after.wcp --fail-above 2 --metrics inst_integer:max", 3),
        ("before.wcp after.wcp --fail-above 2 --metrics inst_issued", 1),
        ("before.wcp after.wcp --fail-above 2 --kernels _name", 0),
        ("before.wcp after.wcp --fail-above 2 --kernels first_name", 1),
        ("before.wcp after.wcp --metrics nonsense", 2),
        ("before.wcp after.wcp --fail-above nan", 2),
        ("before.wcp missing.wcp", 1),
    ];
    assert_eq!(statuses.map(|(line, _)| (line, status(&sandbox, line))), statuses);

    let mut unread = sandbox.command("diff before.wcp after.wcp --fail-above 2").spawn().unwrap();
    drop(unread.stdout.take());
    assert_eq!(finish(unread).status.code(), Some(3));
}

#[test]
fn a_fall_of_efficiency_is_a_regression() {
    let sandbox = Sandbox::new();
    sandbox.succeed("run -o full.wcp --launches 0 ./app");
    sandbox.succeed("run -o partial.wcp --launches 2 ./app");
    let status = |files| status(&sandbox, &format!("{files} --metrics efficiency --fail-above 2"));
    assert_eq!(["full.wcp partial.wcp", "partial.wcp full.wcp"].map(status), [3, 0]);
}

#[test]
fn an_incomplete_profile_does_not_pass() {
    let sandbox = Sandbox::new();
    sandbox.succeed("run -o whole.wcp ./app");
    sandbox.run("run -o cut.wcp ./app kill");
    assert!(sandbox.succeed("diff whole.wcp cut.wcp").out.contains("the new profile is incomplete"));
    let lines = ["whole.wcp cut.wcp", "cut.wcp whole.wcp", "whole.wcp cut.wcp --lenient"];
    assert_eq!(lines.map(|line| status(&sandbox, &format!("{line} --fail-above 2"))), [1, 1, 0]);
}

#[test]
fn limits_are_exact_and_gaps_are_named() {
    let sandbox = Sandbox::new();
    let (vast, always_uncounted) = (50 << 44, (HOSTILE, None));
    let profiles = [
        ("base", 90, Some(vast)),
        ("limit", 90, Some(vast + vast / 50)),
        ("beyond", 90, Some(vast + vast / 50 + 1)),
        ("other", 80, Some(vast)),
        ("lost", 90, None),
    ];
    for (name, arch, warps) in profiles {
        let launches = [("work", warps.map(|it| [it, 0, 0, 0])), ("rest", Some([1; 4])), always_uncounted];
        forge(&sandbox.path(&format!("{name}.wcp")), arch, &launches);
    }
    let against_base = |(name, ..): (&str, _, _)| status(&sandbox, &format!("base.wcp {name}.wcp --fail-above 2"));
    assert_eq!(profiles.map(against_base), [0, 0, 3, 1, 1]);
    assert_eq!(document(&sandbox, "base.wcp other.wcp")["doubts"][0]["kind"], "architecture");
    assert_eq!(kernel(&document(&sandbox, "base.wcp lost.wcp"), "work")["status"], "uncounted");

    let [text, markdown, json] = ["text", "markdown", "json"]
        .map(|format| sandbox.succeed(&format!("diff base.wcp beyond.wcp --format {format}")).out);
    assert!(text.contains("Not counted:\n  =1+1</script><b>|`\\u{1b}[2J: 1 of 1 launch in the old profile"), "{text}");
    assert!(markdown.contains("- `` =1+1</script><b>|`\\u{1b}[2J ``: 1 of 1 launch"), "{markdown}");
    assert!(!json.contains("</script>") && ![text, markdown, json].concat().contains('\x1b'));
}
