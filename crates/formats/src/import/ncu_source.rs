//! Nsight Compute's source page, as CSV or as text: the counts of each SASS instruction of a launch.
//!
//! Beside CUDA source an instruction is listed under every line that it was inlined into, so it is known by its address.

use std::collections::HashSet;
use std::rc::Rc;

use warpcount_profile::{Level, Partial};

use super::draft::{Draft, kernel_name, word};
use super::fields::Ruler;
use super::ncu_listing::{self, Listed, Listing};
use super::table::{Header, SEPARATORS, cell, number, split};
use super::text::Line;
use super::{names, numeral};

/// Each level's label, and its name under `--metrics`.
const COUNTS: [(Level, [&str; 2]); 3] = [
    (Level::Warp, ["Instructions Executed", "inst_executed"]),
    (Level::Thread, ["Thread Instructions Executed", "thread_inst_executed"]),
    (Level::ThreadTrue, ["Predicated-On Thread Instructions Executed", "thread_inst_executed_true"]),
];

pub(super) struct Table {
    address: usize,
    sass: usize,
    samples: Option<usize>,
    counts: Vec<(Level, &'static str, usize)>,
}

impl Table {
    pub fn of(header: &Header) -> Option<Self> {
        let address = header.find(&["Address"])?;
        // With CUDA source there are two such columns.
        let after = Some(address + 1).filter(|&next| cell(&header.0, Some(next)).eq_ignore_ascii_case("Source"));
        let sass = after.or(header.find(&["Source", "SASS"]))?;
        // Text wraps its titles anywhere, and so loses spaces.
        let squeeze = |title: &str| title.replace([' ', '-'], "");
        let squeezed = Header(header.0.iter().map(|title| squeeze(title)).collect());
        let column = |&(level, names): &(Level, [&'static str; 2])| {
            names.into_iter().find_map(|name| Some((level, name, squeezed.find(&[&squeeze(name)])?)))
        };
        let counts: Vec<_> = COUNTS.iter().filter_map(column).collect();
        let samples = squeezed.find(&["#Samples", "WarpStallSampling(AllSamples)"]);
        (!counts.is_empty()).then_some(Self { address, sass, samples, counts })
    }
}

#[derive(Default)]
pub(super) struct Reader {
    kernel: Rc<str>,
    /// The source file of the next table, and those that this launch has had tables for.
    file: Option<Rc<str>>,
    files: HashSet<Option<Rc<str>>>,
    listing: Listing,
    listings: Vec<Listing>,
    text: Option<Text>,
}

/// A table as text. A row, or the header, is held back until it is clear that the next line does not continue it.
struct Text {
    ruler: Ruler,
    table: Option<Table>,
    held: (usize, Vec<String>),
}

impl Reader {
    /// `"Kernel Name","..."`, or beside source `"File Path","..."` and `"Function Name","..."`.
    pub fn read_title(&mut self, line: Line<'_>) -> bool {
        let start = line.text.trim_start_matches(['"', ' ']);
        let Some(title) = ["Kernel Name", "Function Name", "File Path"].into_iter().find(|it| start.starts_with(it))
        else {
            return false;
        };
        let Some(separator) = start[title.len()..].trim_start_matches(['"', ' ']).chars().next() else { return false };
        let cells = if SEPARATORS.contains(&separator) { split(line.text, separator) } else { return false };
        let [_, name, rest @ ..] = &cells[..] else { return false };
        if rest.iter().any(|cell| !cell.is_empty()) || names::is_ncu_metric(name) && name.contains('.') {
            return false;
        }
        match title {
            "File Path" => self.file = Some(word(name)),
            "Function Name" if *self.kernel == *name.as_str() => {}
            _ => self.begin_kernel(name),
        }
        true
    }

    /// A launch has one table for each source file, or just one.
    pub fn begin_table(&mut self) {
        let file = self.file.take();
        if self.files.contains(&file) {
            self.store();
        }
        self.files.insert(file);
    }

    pub fn read_row(&mut self, table: &Table, line: usize, cells: &[String], draft: &mut Draft) -> bool {
        let Some(address) = address(cell(cells, Some(table.address))) else {
            return table.counts.iter().all(|&(_, _, column)| column < cells.len());
        };
        let sass = word(&cell(cells, Some(table.sass)).split_whitespace().collect::<Vec<_>>().join(" "));
        let mut counts = Partial::default();
        for &(level, _, column) in &table.counts {
            counts[level] = cells.get(column).and_then(|it| if it.is_empty() { Some(0) } else { numeral::whole(it) });
            if counts[level].is_none() || sass.is_empty() {
                draft.remarks.unreadable(line, &sass);
                return true;
            }
        }
        if self.listing.instructions.is_empty() {
            self.listing.line = line;
            self.listing.names = table.counts.iter().map(|&(level, name, _)| (level, name)).collect();
        }
        draft.size += 1;
        let samples = number(cells, table.samples).unwrap_or(0);
        self.listing.instructions.insert(address, Listed { sass, counts, samples });
        true
    }

    pub fn read_text(&mut self, line: Line<'_>, draft: &mut Draft) -> bool {
        if let Some(ruler) = Ruler::parse(line.text) {
            self.release(draft);
            self.text = Some(Text { ruler, table: None, held: Default::default() });
            return false;
        }
        let Some(text) = &mut self.text else { return false };
        if let Some(name) = line.text.trim_start().strip_prefix("Kernel Name  ") {
            self.begin_kernel(name);
            return true;
        }
        let Some(cut) = text.ruler.cut(line.text).filter(|cut| !cut.is_empty()) else { return false };
        let (first, held) = (cut[0].trim(), &mut text.held.1);
        if first.is_empty() && !held.is_empty() {
            held.iter_mut().zip(cut).for_each(|(cell, more)| *cell += more.trim());
        } else if first == "Address" || first.starts_with("0x") && !held.is_empty() {
            let next = (line.number, cut.iter().map(|cell| cell.trim().to_owned()).collect());
            self.release(draft);
            if let Some(text) = &mut self.text {
                text.held = next;
            }
        } else {
            return false;
        }
        true
    }

    pub fn finish(mut self, draft: &mut Draft) {
        self.release(draft);
        self.store();
        ncu_listing::add_all(self.listings, draft);
    }

    fn release(&mut self, draft: &mut Draft) {
        let Some(mut text) = self.text.take() else { return };
        let (line, cells) = std::mem::take(&mut text.held);
        match &text.table {
            Some(table) => _ = self.read_row(table, line, &cells, draft),
            None => text.table = Table::of(&Header(cells)).inspect(|_| self.begin_table()),
        }
        self.text = Some(text);
    }

    fn begin_kernel(&mut self, name: &str) {
        self.store();
        self.kernel = kernel_name(name);
    }

    fn store(&mut self) {
        self.files = HashSet::new();
        let listing = std::mem::take(&mut self.listing);
        if !listing.instructions.is_empty() {
            self.listings.push(Listing { kernel: self.kernel.clone(), ..listing });
        }
    }
}

/// The window exports it as `00007f12 3456ab00`.
fn address(text: &str) -> Option<u64> {
    const FEWEST_BARE_DIGITS: usize = 8;
    let digits = text.strip_prefix("0x").or((text.len() >= FEWEST_BARE_DIGITS).then_some(text))?;
    u64::from_str_radix(&digits.replace(' ', ""), 16).ok()
}
