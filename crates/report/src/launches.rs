//! One row for each launch. Unless they are to be ranked, rows are streamed.

use std::collections::hash_map::Entry;
use std::io::Write;

use foldhash::HashMap;
use warpcount_profile::{Launch, Outcome, ProcessId, Profile, Totals};

use crate::context::COUNT_COLUMNS;
use crate::table::{Column, Table};
use crate::{Context, Error};

const PLACES: [&str; 8] = ["process", "pid", "rank", "launch", "device", "stream", "grid", "block"];
/// How many of them tell the process.
const PROCESS_PLACES: usize = 3;
/// Past this many kinds of launch, their cells are made anew.
const REMEMBERED_KINDS: usize = 1 << 12;

/// The columns that say which launch a row is.
pub(crate) struct Places {
    skipped: usize,
}

impl Places {
    /// The process is left out if there is only one, and it has no rank.
    pub fn of(profile: &Profile) -> Self {
        let with_process = profile.processes().len() > 1 || profile.processes().any(|process| process.rank.is_some());
        Self { skipped: if with_process { 0 } else { PROCESS_PLACES } }
    }

    pub fn columns(&self) -> impl Iterator<Item = Column> {
        PLACES.into_iter().skip(self.skipped).map(Column::right)
    }

    /// Of the cells for all of [`PLACES`], those that are shown.
    pub fn cells(&self, all: [String; PLACES.len()]) -> impl Iterator<Item = String> {
        all.into_iter().skip(self.skipped)
    }
}

/// All that a row shows, but for the launch's number and its kernel.
#[derive(PartialEq, Eq, Hash)]
struct Likeness {
    process: ProcessId,
    device: u32,
    stream: u64,
    grid: [u32; 3],
    block: [u32; 3],
    totals: Option<Totals>,
}

/// Writes rows. Most launches are like earlier ones, whose cells it remembers.
struct Rows<'a> {
    context: &'a Context<'a>,
    places: Places,
    table: Table<'a>,
    known: HashMap<Likeness, Vec<String>>,
}

impl Rows<'_> {
    fn add(&mut self, launch: &Launch) -> Result<(), Error> {
        if self.known.len() == REMEMBERED_KINDS {
            self.known.clear();
        }
        let &Launch { process, device, stream, grid, block, .. } = launch;
        let cells = match self.known.entry(Likeness { process, device, stream, grid, block, totals: totals(launch) }) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(cells(self.context, &self.places, launch)?),
        };
        cells[PROCESS_PLACES - self.places.skipped] = launch.number.to_string();
        Ok(self.table.row(cells.iter().map(String::as_str).chain([self.context.name(launch.kernel)]))?)
    }
}

/// Those before the kernel's name. The launch's number, which follows the process, is left empty.
fn cells(context: &Context<'_>, places: &Places, launch: &Launch) -> Result<Vec<String>, Error> {
    let process = context.profile.process(launch.process)?;
    let place = places.cells([
        process.id.0.to_string(),
        process.pid.to_string(),
        process.rank.map_or("-".to_owned(), |rank| rank.to_string()),
        String::new(),
        launch.device.to_string(),
        launch.stream.to_string(),
        dimensions(launch.grid),
        dimensions(launch.block),
    ]);
    let counts = totals(launch).map_or_else(|| COUNT_COLUMNS.map(|_| "-".into()), |it| context.count_cells(&it));
    Ok(place.chain(counts).collect())
}

pub(crate) fn write(context: &Context<'_>, out: &mut dyn Write) -> Result<(), Error> {
    let (profile, options, places) = (context.profile, context.options, Places::of(context.profile));
    let columns: Vec<_> = places.columns().chain(COUNT_COLUMNS).chain([Column::left("kernel")]).collect();
    let mut rows = Rows { context, places, table: Table::new(out, &columns, options.width), known: HashMap::default() };
    if !options.is_ranked() {
        profile.for_each_launch(&options.selection, |launch| rows.add(launch))?;
        return Ok(rows.table.finish(0)?);
    }
    let rank = |launches: &mut Vec<Launch>| context.rank(launches, |launch| totals(launch).unwrap_or_default());
    let (mut launches, mut left_out) = (Vec::new(), 0);
    profile.for_each_launch(&options.selection, |launch| {
        launches.push(launch.clone());
        if options.is_batch_full(launches.len()) {
            left_out += rank(&mut launches);
        }
        Ok::<_, Error>(())
    })?;
    left_out += rank(&mut launches);
    launches.iter().try_for_each(|launch| rows.add(launch))?;
    Ok(rows.table.finish(left_out)?)
}

fn totals(launch: &Launch) -> Option<Totals> {
    match launch.outcome {
        Outcome::Counted { totals, .. } => Some(totals),
        Outcome::Uncounted { .. } | Outcome::Read { .. } => None,
    }
}

pub(crate) fn dimensions(size: [u32; 3]) -> String {
    match size {
        [x, 1, 1] => x.to_string(),
        [x, y, 1] => format!("{x}x{y}"),
        [x, y, z] => format!("{x}x{y}x{z}"),
    }
}
