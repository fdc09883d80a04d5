//! What must hold for any program, so that programs without goldens are checked too.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};

use crate::{Row, Table};

fn volume(row: Row<'_>, column: &str) -> Result<u64> {
    row[column]
        .split('x')
        .map(|side| side.parse::<u64>().with_context(|| format!("{column} is {}", &row[column])))
        .product()
}

/// Every thread of a counted launch ran the first instruction once, so no count has gone to another launch.
/// Gives the number of counted launches.
pub fn launches_are_apart(launches: &Table, instructions: &Table) -> Result<usize> {
    let mut firsts = HashMap::new();
    for row in instructions.rows() {
        firsts.entry((row.text("process"), row.text("launch"))).or_insert(row);
    }
    let counted = launches.rows().filter(|row| row["uncounted"].is_empty());
    for launch in counted.clone() {
        let (blocks, threads) = (volume(launch, "grid")?, volume(launch, "block")?);
        let place = || format!("launch {} of {}", &launch["launch"], &launch["kernel"]);
        let [warps, lanes, _] =
            firsts.get(&(launch.text("process"), launch.text("launch"))).with_context(place)?.counts()?;
        let expected = (blocks * threads.div_ceil(32), blocks * threads);
        ensure!((warps, lanes) == expected, "{} began with {:?} in place of {expected:?}", place(), (warps, lanes));
    }
    Ok(counted.count())
}

/// The drain finds each SM's totals in its own way. In a launch of one block the busiest SM must have all, and in any
/// other the mean must lie between the least and the most. `export` gives the table of a list of metrics.
pub fn sms_fit_the_totals(launches: &Table, export: impl Fn(&str) -> Result<Table>) -> Result<()> {
    const COUNTS: [&str; 3] = ["sm__inst_executed", "sm__thread_inst_executed", "sm__thread_inst_executed_pred_on"];
    const ROLL_UPS: [&str; 4] = ["sum", "min", "avg", "max"];
    let table = export(&COUNTS.map(|count| ROLL_UPS.map(|it| format!("{count}.{it}"))).as_flattened().join(","))?;
    let values: HashMap<_, _> =
        table.rows().map(|row| ((row.text("launch"), row.text("metric")), row.text("value"))).collect();
    for (launch, count) in launches.rows().flat_map(|launch| COUNTS.map(|count| (launch, count))) {
        let value = |roll_up| values.get(&(launch.text("launch"), &format!("{count}.{roll_up}")))?.parse::<f64>().ok();
        let (found, is_one_block) = (ROLL_UPS.map(value), volume(launch, "grid")? == 1);
        let fits = matches!(found, [Some(sum), Some(min), Some(mean), Some(max)]
            if (min..=max).contains(&mean) && if is_one_block { max == sum } else { max <= sum });
        ensure!(fits, "launch {} of {}: {count}'s {ROLL_UPS:?} are {found:?}", &launch["launch"], &launch["kernel"]);
    }
    Ok(())
}

/// Two exports of instructions agree in these columns, row by row.
pub fn same_columns(expected: &Table, found: &Table, columns: &[&str]) -> Result<()> {
    ensure!(
        expected.rows().len() == found.rows().len(),
        "{} rows in place of {}",
        found.rows().len(),
        expected.rows().len()
    );
    for (want, got) in expected.rows().zip(found.rows()) {
        for &column in columns {
            let place = || format!("{} at {} ({})", &want["function"], &want["offset"], &want["sass"]);
            ensure!(
                want[column] == got[column],
                "{}: {column} is {} in place of {}",
                place(),
                &got[column],
                &want[column]
            );
        }
    }
    Ok(())
}
