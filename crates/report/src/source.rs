//! Each kernel's source, with the counts of each line in the margin.
//!
//! A line of the user's includes what it inlined from libraries, so those lines add up to the kernel. The libraries'
//! own lines follow apart.

use std::io::Write;

use warpcount_metrics::figures::{grouped, percent};
use warpcount_metrics::{LineCounts, LineSums, Share, SourceLine, Sources, is_library};

use crate::fit::cut_start;
use crate::listing::{Lack, Margin, Sections, place, without_tabs};
use crate::paint::{CYAN, GREY, PLAIN, Painted, heat};
use crate::table::{Column, Table};
use crate::{Context, Error};

/// Between two lines with code, up to this many without are shown.
const LONGEST_GAP: u32 = 6;
const NO_LINES: Lack = Lack { what: "source lines", advice: "Compile with -lineinfo, which leaves the code as it is." };

pub(crate) fn write(context: &Context<'_>, out: &mut dyn Write) -> Result<(), Error> {
    let (mut sources, mut sections, mut without_lines) =
        (Sources::new(context.profile), Sections::default(), Vec::new());
    context.profile.for_each_kernel_sum(&context.options.selection, |kernel, counts| {
        let sums = LineSums::of(&mut sources, &context.profile.functions(kernel)?, &counts)?;
        if sums.lines.is_empty() {
            without_lines.push(kernel);
            return Ok(());
        }
        context.write_kernel_heading(kernel, &mut sections, out)?;
        write_kernel(context, &sums, &mut sources, out)
    })?;
    if !sections.is_empty() {
        context.write_legend(out)?;
    }
    Ok(context.write_lack(NO_LINES, &without_lines, &mut sections, out)?)
}

struct Listing<'a, 's> {
    table: Table<'a>,
    sources: &'a mut Sources<'s>,
    margin: Margin,
    width: usize,
    /// The kernel's warp instructions, and those of its hottest line.
    total: u64,
    hottest: u64,
    shows_inclusive: bool,
}

#[derive(Clone, Copy)]
struct Row<'a> {
    line: &'a SourceLine,
    /// The counts to show.
    share: &'a Share,
    /// The warp instructions of all that the line inlined.
    inclusive: u64,
}

fn write_kernel(
    context: &Context<'_>,
    sums: &LineSums,
    sources: &mut Sources<'_>,
    out: &mut dyn Write,
) -> Result<(), Error> {
    let executed = |share: &Share| share.totals.inst_executed;
    let is_users = |line: &SourceLine, counts: &LineCounts| counts.charged.instructions != 0 || !is_library(&line.path);
    let (mut users, mut libraries) = (Vec::<Row<'_>>::new(), Vec::<Row<'_>>::new());
    for (line, counts) in &sums.lines {
        if is_users(line, counts) {
            users.push(Row { line, share: &counts.charged, inclusive: executed(&counts.inclusive) });
        } else if executed(&counts.own) != 0 {
            libraries.push(Row { line, share: &counts.own, inclusive: executed(&counts.inclusive) });
        }
    }
    let margin = Margin::new(context.options.width);
    let shows_inclusive = users.iter().any(|row| executed(row.share) != row.inclusive);
    let mut columns = vec![Column::left(""), Column::right("warp inst"), Column::right("share").optional()];
    columns.extend(shows_inclusive.then_some(Column::right("inclusive")));
    columns.extend(margin.columns().into_iter().chain([Column::right("line"), Column::code("source")]));
    let charged = users.iter().map(|row| executed(row.share)).chain([executed(&sums.unplaced)]);
    let mut listing = Listing {
        table: context.table(out, &columns),
        sources,
        margin,
        width: context.options.width.unwrap_or(usize::MAX),
        total: charged.clone().fold(0, u64::saturating_add),
        hottest: charged.max().unwrap_or(0),
        shows_inclusive,
    };

    let mut left_out = 0;
    if context.options.is_ranked() {
        left_out = context.rank(&mut users, |row| row.share.totals);
        users.iter().try_for_each(|row| listing.write_apart(row))?;
    } else {
        users.sort_by_cached_key(|row| is_library(&row.line.path));
        users
            .chunk_by(|left, right| left.line.file == right.line.file)
            .try_for_each(|file| listing.write_file(file))?;
    }
    if executed(&sums.unplaced) != 0 {
        listing.write_row(&sums.unplaced, 0, String::new(), "(code that belongs to no one line)")?;
    }
    if !context.options.is_ranked() && !libraries.is_empty() {
        listing.table.note(Painted::new(CYAN, "// Inlined from libraries, and included above"));
        libraries.iter().try_for_each(|row| listing.write_library(row))?;
    }
    Ok(listing.table.finish(left_out)?)
}

impl Listing<'_, '_> {
    fn write_file(&mut self, rows: &[Row<'_>]) -> Result<(), Error> {
        let SourceLine { path, file, .. } = rows[0].line;
        let texts = self.sources.lines(*file)?;
        self.table.note(Painted::new(CYAN, "// ").then(CYAN.bold(), path).fitted(self.width, cut_start));
        if texts.is_empty() {
            self.table
                .note(Painted::new(CYAN, "// No text: it was left out, missing, or changed since it was compiled"));
        }
        let text = |line: u32| texts.get(line as usize - 1).map(|text| without_tabs(text));
        let mut last = None;
        for &Row { line, share, inclusive } in rows {
            match last.replace(line.line).filter(|_| !texts.is_empty()) {
                Some(last) if line.line - last > LONGEST_GAP + 1 => self.write_bare("⋮".to_owned(), "")?,
                Some(last) => (last + 1..line.line)
                    .try_for_each(|between| self.write_bare(between.to_string(), &text(between).unwrap_or_default()))?,
                None => {}
            }
            self.write_row(share, inclusive, line.line.to_string(), &text(line.line).unwrap_or_default())?;
        }
        Ok(())
    }

    /// A line away from its neighbours, which must name its file.
    fn write_apart(&mut self, &Row { line, share, inclusive }: &Row<'_>) -> Result<(), Error> {
        let text = self.sources.line(line.file, line.line)?.unwrap_or_default();
        self.write_row(share, inclusive, place(&line.path, line.line), without_tabs(&text).trim_start())
    }

    /// Headers have long names, which must not widen the column of line numbers.
    fn write_library(&mut self, &Row { line, share, inclusive }: &Row<'_>) -> Result<(), Error> {
        let text = without_tabs(&self.sources.line(line.file, line.line)?.unwrap_or_default());
        let text = format!("{}  {}", place(&line.path, line.line), text.trim_start());
        self.write_row(share, inclusive, String::new(), &text)
    }

    fn write_row(&mut self, share: &Share, inclusive: u64, number: String, text: &str) -> Result<(), Error> {
        let executed = share.totals.inst_executed;
        let part = percent(100.0 * executed as f64 / self.total.max(1) as f64);
        let mut cells = vec![heat(executed, self.hottest), grouped(executed).into(), part.into()];
        let inclusive = if inclusive > executed { grouped(inclusive) } else { String::new() };
        cells.extend(self.shows_inclusive.then(|| inclusive.into()));
        cells.extend(self.margin.cells(share));
        Ok(self.table.painted_row(cells.into_iter().chain([Painted::new(GREY, number), Painted::new(PLAIN, text)]))?)
    }

    fn write_bare(&mut self, number: String, text: &str) -> Result<(), Error> {
        Ok(self.table.last_cells([Painted::new(GREY, number), Painted::new(GREY, text)])?)
    }
}
