//! `train.py`: the same loss, every launch counted, and each kernel's first launch equal to Nsight Compute's by opcode.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use warpcount_gpu_check::goldens::WAITING_LAUNCHES;
use warpcount_gpu_check::{Row, Table};

use crate::workbench::{Run, Workbench, limited, succeeded};

/// What a wait loop repeats, and what it would not.
const POLLS: [&str; 4] = ["TRYWAIT", "TRY_ALLOC", "LDG.E.STRONG", "NANOSLEEP"];
const WORK: [&str; 5] = ["GMMA", "UTMA", "EXIT", "STG", "BAR.SYNC"];

/// cuBLAS picks these kernels by the GPU's model, and the goldens are this one's.
const CUBLAS: &str = "nvjet";
const GOLDEN_MODEL: &str = "H200";

/// How one opcode compares with the golden.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Agreement {
    Equal,
    /// It stands in a wait loop.
    Waiting,
    /// The same lanes ran it, in other groups, having left a wait loop one by one.
    Regrouped,
    /// Only its guard differs, in a kernel whose blocks race for their tiles.
    Raced,
}

pub fn check(bench: &Workbench) -> Result<String> {
    let script = bench.tests.join("corpus/train.py");
    // The gradients are summed by atomics, so now and then a value takes a slow path. A second run settles that.
    let (native, run, again) = thread::scope(|scope| {
        let native = scope.spawn(|| succeeded(&limited("python").arg(&script).output()?));
        let again = scope.spawn(|| bench.run(&["--strict"], &[&"python", &script, &"2"]));
        let panicked = || anyhow!("a thread panicked");
        let run = bench.run(&["--strict"], &[&"python", &script])?;
        anyhow::Ok((native.join().map_err(|_| panicked())??, run, again.join().map_err(|_| panicked())??))
    })?;
    let (native, counted) = (loss(&native)?, loss(&run.printed()?)?);
    ensure!((native - counted).abs() <= 0.01, "the loss is {counted} in place of {native}");

    let goldens = bench.tests.join("goldens");
    let (kernels, opcodes) =
        (Table::read(&goldens.join("train.launches.csv"))?, Table::read(&goldens.join("train.opcodes.csv"))?);
    let launches = [run.table("launches")?, again.table("launches")?];
    let mut tally: BTreeMap<Agreement, usize> = BTreeMap::new();
    let is_golden_model = succeeded(&run.command("report", &["--launches=0"])?)?.contains(GOLDEN_MODEL);
    let mut left_out = 0;
    for kernel in kernels.rows() {
        // From cuBLAS's first other choice on, one kernel may also serve another product.
        let differs = left_out > 0 || launches[0].rows().all(|row| row["kernel"] != kernel["kernel"]);
        if !is_golden_model && differs && kernel["kernel"].starts_with(CUBLAS) {
            left_out += 1;
            continue;
        }
        let compare = |run, launches| compare(kernel, &opcodes, run, launches);
        let agreements = compare(&run, &launches[0]).or_else(|_| compare(&again, &launches[1]));
        for agreement in agreements.with_context(|| format!("kernel {}", &kernel["launch"]))? {
            *tally.entry(agreement).or_default() += 1;
        }
    }
    let (launches, kernels) = (launches[0].rows().len(), kernels.rows().len() - left_out);
    Ok(format!(
        "{launches} launches, loss {counted} (alone {native}); opcodes of {kernels} kernels: {tally:?}; {left_out} left out, \
         where cuBLAS chose otherwise than on an {GOLDEN_MODEL}"
    ))
}

/// Compares a kernel's first launch with the golden, opcode by opcode.
fn compare(kernel: Row<'_>, golden: &Table, run: &Run<'_>, launches: &Table) -> Result<Vec<Agreement>> {
    let number = kernel.text("launch");
    let first = launches.rows().find(|row| row["kernel"] == kernel["kernel"]).context("it never ran")?;
    let listing = run.export(&["--table", "instructions", "--launches", first.text("launch")])?;
    let expected =
        by_opcode(golden.rows().filter(|row| &row["launch"] == number).map(|row| (row.text("opcode"), row)))?;
    let found = by_opcode(listing.rows().map(|row| (opcode(row), row)))?;

    let waits = WAITING_LAUNCHES.contains(&number);
    let timed = if waits { timed_opcodes(&listing)? } else { BTreeSet::new() };
    let races = waits && found.keys().any(|name| name.starts_with("ATOMG"));
    let judge = |name: &&str| {
        let (want, got) =
            (expected.get(name).copied().unwrap_or_default(), found.get(name).copied().unwrap_or_default());
        match (want, got) {
            _ if want == got => Ok(Agreement::Equal),
            _ if timed.contains(name) => Ok(Agreement::Waiting),
            _ if waits && want[1..] == got[1..] && got[1] < 32 * got[0] => Ok(Agreement::Regrouped),
            _ if races && want[..2] == got[..2] => Ok(Agreement::Raced),
            _ => Err(anyhow!("{name}: {got:?} in place of {want:?}")),
        }
    };
    expected.keys().chain(found.keys()).collect::<BTreeSet<_>>().into_iter().map(judge).collect()
}

fn loss(printed: &str) -> Result<f64> {
    printed.strip_prefix("loss ").and_then(|rest| rest.split(',').next()?.parse().ok()).context("it printed no loss")
}

/// With its modifiers.
fn opcode(row: Row<'_>) -> &str {
    row.text("sass").split(' ').find(|word| !word.contains('@')).unwrap_or_default()
}

fn by_opcode<'a>(rows: impl Iterator<Item = (&'a str, Row<'a>)>) -> Result<BTreeMap<&'a str, [u64; 3]>> {
    let mut sums: BTreeMap<_, [u64; 3]> = BTreeMap::new();
    for (opcode, row) in rows.filter(|(_, row)| &row["inst_executed"] != "0") {
        sums.entry(opcode).or_default().iter_mut().zip(row.counts()?).for_each(|(sum, count)| *sum += count);
    }
    Ok(sums)
}

/// The opcodes in loops that poll and do no work.
fn timed_opcodes(listing: &Table) -> Result<BTreeSet<&str>> {
    let index = |text: &str| usize::from_str_radix(text.trim_start_matches("0x"), 16).map(|offset| offset / 16);
    let rows: Vec<_> = listing.rows().collect();
    let has = |body: &RangeInclusive<usize>, marks: &[&str]| {
        rows[body.clone()].iter().any(|&row| marks.iter().any(|mark| opcode(row).contains(mark)))
    };
    let mut timed = BTreeSet::new();
    for (end, &branch) in rows.iter().enumerate().filter(|&(_, &row)| opcode(row).starts_with("BRA")) {
        let start = index(branch["sass"].rsplit(' ').next().unwrap_or_default())?;
        if start <= end && has(&(start..=end), &POLLS) && !has(&(start..=end), &WORK) {
            timed.extend(rows[start..=end].iter().map(|&row| opcode(row)));
        }
    }
    Ok(timed)
}
