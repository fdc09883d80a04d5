//! Reads what the recorder wrote: sections of hexadecimal words, each under a heading such as `# add_s32 b32 b32`.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// The operands `a`, `b` and `c`.
pub type Case = [u64; 3];

/// Ends the name of a kernel that takes one case as its parameters.
pub const TWIN: &str = "_uniform";

pub struct Check<'a> {
    pub cases: &'a [Case],
    pub results: &'a [u64],
    pub result_type: &'a str,
}

pub struct Answers {
    operands: BTreeMap<String, Section>,
    checks: BTreeMap<String, Section>,
}

struct Section {
    /// What follows the name in the heading.
    types: Vec<String>,
    words: Vec<u64>,
}

impl Answers {
    /// From `tests/semantics/answers`, or from the folder that `WARPCOUNT_TEST_ANSWERS` names.
    pub fn read(topic: &str) -> Answers {
        Answers { operands: sections("operands"), checks: sections(topic) }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.checks.keys().map(String::as_str)
    }

    /// A twin shares its check's answers. Where it has its own, they hold for the `recorded_code` only.
    pub fn of(&self, kernel: &str, recorded_code: bool) -> Option<Check<'_>> {
        let own = self.checks.get(kernel).filter(|_| recorded_code);
        let Section { types, words } = own.or_else(|| self.checks.get(kernel.trim_end_matches(TWIN)))?;
        let (cases, _) = self.operands[&types[0]].words.as_chunks();
        assert!(!cases.is_empty() && cases.len() == words.len(), "{kernel} needs one answer for each case");
        Some(Check { cases, results: words, result_type: &types[1] })
    }
}

fn sections(name: &str) -> BTreeMap<String, Section> {
    let recorded = || warpcount_testkit::path("semantics/answers");
    let path =
        std::env::var_os("WARPCOUNT_TEST_ANSWERS").map_or_else(recorded, PathBuf::from).join(format!("{name}.txt"));
    let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let section = |text: &str| {
        let (heading, body) = text.split_once('\n').unwrap();
        let mut heading = heading.split_whitespace().map(str::to_owned);
        let words = body.split_whitespace().map(|word| u64::from_str_radix(word, 16).unwrap()).collect();
        (heading.next().unwrap(), Section { types: heading.collect(), words })
    };
    text.split('#').skip(1).map(section).collect()
}
