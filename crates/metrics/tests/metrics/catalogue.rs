//! Names, roll-ups, suggestions and rankings.

use warpcount_metrics::{EFFICIENCY, Figures, INST_EXECUTED, Measure, Metric, Unavailable, Value, near_names};
use warpcount_profile::Totals;

const fn totals(inst_executed: u64, thread_inst_executed: u64, thread_inst_executed_true: u64) -> Totals {
    Totals { inst_executed, thread_inst_executed, thread_inst_executed_true }
}

#[test]
fn every_name_leads_to_its_own_metric() {
    for metric in Metric::all() {
        let names =
            [metric.name].into_iter().chain(metric.nvprof.map(|it| it.name)).chain(metric.aliases.iter().copied());
        for name in names.map(str::to_owned).chain(metric.nsight_name()) {
            assert_eq!(Metric::named(&name).unwrap().name, metric.name, "{name}");
        }
        assert_eq!(Metric::all().filter(|other| *other == metric).count(), 1, "{}", metric.name);
        assert!(metric.description.ends_with('.') && !metric.formula().is_empty(), "{}", metric.name);
    }
}

#[test]
fn the_three_counts_give_their_ratios_under_every_spelling() {
    let value = |name: &str| Figures::from(totals(4, 96, 32)).value(&name.parse().unwrap());
    assert_eq!(value("warp_execution_efficiency"), Ok(Value::Percent(Some(75.0))));
    assert_eq!(value("smsp__thread_inst_executed_per_inst_executed.ratio"), Ok(Value::Real(Some(24.0))));
    assert_eq!(value("smsp__average_thread_inst_executed_per_inst_executed.ratio"), Ok(Value::Real(Some(24.0))));
    assert_eq!(value("smsp__average_thread_inst_executed_pred_on_per_inst_executed"), Ok(Value::Real(Some(8.0))));
    assert_eq!(value("sm__thread_inst_executed_pred_on_per_inst_executed.pct"), Ok(Value::Percent(Some(25.0))));
    assert_eq!(
        ["lost_lanes", "inactive_lanes", "predicated_off_lanes"].map(value),
        [96, 32, 64].map(|it| Ok(Value::Count(it)))
    );
    assert_eq!(value("inst_replay_overhead"), Err(Unavailable::NeedsHardware));
    assert_eq!(value("smsp__inst_executed.sum.per_second"), Err(Unavailable::NeedsTime));
}

#[test]
fn a_wrong_name_gets_near_ones_and_a_wrong_roll_up_the_right_ones() {
    let nearest = |name| near_names(name).into_iter().next().unwrap_or_default();
    assert_eq!(near_names("inst_exectued"), ["inst_executed"]);
    assert_eq!(nearest("smsp__inst_isued.sum"), "smsp__inst_issued.sum");
    assert_eq!(nearest("Branch Efficiency"), "branch_efficiency");
    assert_eq!(nearest("flop_sp"), "flop_count_sp");
    assert_eq!(nearest("tensor"), "flop_count_tensor");
    assert_eq!([nearest("zebra"), nearest(""), nearest(&"x".repeat(100_000))], ["", "", ""]);
    assert!("efficiency.sum".parse::<Measure>().unwrap_err().to_string().ends_with("it takes .pct and .ratio"));
}

#[test]
fn what_never_ran_ranks_last() {
    let (idle, poor, large) = (totals(0, 0, 0), totals(1, 8, 8), totals(2, 64, 64));
    let ranked = |metric: &'static Metric| {
        let mut all = [idle, large, poor];
        all.sort_by(|left, right| Measure::rank(Some(metric.of(left)), Some(metric.of(right))));
        all
    };
    assert_eq!(ranked(&EFFICIENCY), [poor, large, idle]);
    assert_eq!(ranked(&INST_EXECUTED), [large, poor, idle]);
}

#[test]
fn vast_counts_stop_at_the_end_of_their_range() {
    let figures = Figures::from(totals(u64::MAX, u64::MAX, 0));
    assert_eq!(figures.value(&"lost_lanes".parse().unwrap()), Ok(Value::Count(u64::MAX)));
}
