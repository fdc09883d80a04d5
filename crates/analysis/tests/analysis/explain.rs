//! Identities within one file.

use warpcount_analysis::{Verdict, explain};
use warpcount_profile::{Reading, Selection};

use crate::fixture::{launch, profile};

#[test]
fn the_unit_tells_whether_a_share_is_in_lanes_or_in_percent() {
    let verdict = |unit, share| {
        let values = [
            Reading::count("smsp__inst_executed.sum", "inst", 100),
            Reading::count("smsp__thread_inst_executed.sum", "inst", 2400),
            Reading::count("smsp__thread_inst_executed_per_inst_executed", unit, share),
        ];
        let sections = explain(&[&profile([launch(0, "copy", &values)])], &Selection::default()).unwrap();
        sections[0].points.iter().find(|(_, text)| text.contains("lanes on average")).unwrap().0
    };
    assert_eq!([verdict("", 24), verdict("%", 75)], [Verdict::Agrees; 2]);
    assert_eq!([verdict("", 75), verdict("%", 24)], [Verdict::Differs; 2]);
}
