//! The views of a timed or a hardware profile, alone or joined with each other and with a counted one.
//!
//! All figures of a row are of the same launches. So launches that lack a result in one of the profiles get a row of
//! their own, with dashes there.

mod columns;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use warpcount_analysis::join::{Join, Role, first, with_result};
use warpcount_metrics::figures::{counted, grouped};
use warpcount_metrics::{Evaluator, Figures, Measure};
use warpcount_profile::{Launch, Profile};

use crate::chosen::Sheet;
use crate::launches::dimensions;
use crate::ranges::enclosing_ranges;
use crate::table::Column;
use crate::{Context, Error, View, write_warnings};
use columns::Columns;

/// The figures of some launches in each profile.
type Sides = Vec<Option<Figures>>;

struct Row {
    /// The cells before the figures.
    place: Vec<String>,
    name: String,
    sides: Sides,
}

/// At most one profile for each role, in the order of the roles, and not only counts.
pub struct Measured<'a> {
    sides: Vec<(Role, &'a Context<'a>)>,
}

impl<'a> Measured<'a> {
    pub const MOST_PROFILES: usize = 3;

    /// Whether these profiles can be shown together in this view.
    pub fn takes<'p>(profiles: impl IntoIterator<Item = &'p Profile>, view: View) -> bool {
        let mut roles = BTreeSet::new();
        profiles.into_iter().all(|profile| Role::of(profile).is_some_and(|role| roles.insert(role)))
            && roles.last() > Some(&Role::Counts)
            && matches!(view, View::Kernels | View::Launches | View::Ranges)
    }

    /// Of profiles that it [takes](Self::takes).
    pub fn new(contexts: &'a [Context<'a>]) -> Self {
        let mut sides: Vec<_> = contexts.iter().filter_map(|it| Some((Role::of(it.profile)?, it))).collect();
        sides.sort_by_key(|&(role, _)| role);
        Self { sides }
    }

    pub fn report(&self, view: View, out: &mut dyn Write) -> Result<(), Error> {
        let profiles: Vec<_> = self.contexts().map(|context| context.profile).collect();
        let join = Join::of(&profiles, &self.leader().options.selection)?;
        self.contexts().try_for_each(|context| context.write_heading(out))?;
        let mut warnings = Vec::new();
        if !join.launches.is_empty() {
            writeln!(out)?;
            match self.leader().options.metrics[..] {
                [] => self.write_table(&join, view, out)?,
                _ => warnings = self.write_chosen(&join, view, out)?,
            }
        }
        warnings.extend(self.contexts().flat_map(Context::warnings).chain(self.mismatches(&join)));
        write_warnings(&warnings, out)
    }

    /// The first profile. All have its options, and the others are held against it.
    fn leader(&self) -> &'a Context<'a> {
        self.sides[0].1
    }

    fn contexts(&self) -> impl Iterator<Item = &'a Context<'a>> {
        self.sides.iter().map(|&(_, context)| context)
    }

    /// Gives the sum of all launches.
    fn for_each_row(
        &self,
        join: &Join,
        view: View,
        measures: &[Measure],
        mut visit: impl FnMut(Row) -> Result<(), Error>,
    ) -> Result<Sides, Error> {
        let mut evaluators: Vec<_> = self.contexts().map(|it| Evaluator::new(it.profile, measures)).collect();
        let (mut groups, mut all) = (BTreeMap::new(), vec![None; self.sides.len()]);
        for launches in &join.launches {
            let Some((side, launch)) = first(launches) else { continue };
            let context = self.sides[side].1;
            let evaluate = |(evaluator, launch): (&mut Evaluator<'_>, _)| {
                with_result(launch).map(|it| evaluator.launch(it)).transpose()
            };
            let sides: Sides = evaluators.iter_mut().zip(launches).map(evaluate).collect::<Result<_, _>>()?;
            add(&mut all, &sides);
            let kernel = context.name(launch.kernel).to_owned();
            let names = match view {
                View::Launches => {
                    visit(Row { place: place(context.profile, launch), name: kernel, sides })?;
                    continue;
                }
                _ if sides.iter().all(Option::is_none) => continue,
                View::Ranges => enclosing_ranges(context.profile, launch)?,
                _ => vec![kernel],
            };
            let known: Vec<_> = sides.iter().map(Option::is_some).collect();
            for name in names {
                add(groups.entry((name, known.clone())).or_insert_with(|| vec![None; known.len()]), &sides);
            }
        }
        groups.into_iter().try_for_each(|((name, _), sides): (_, Sides)| {
            let launches = sides.iter().flatten().next().map_or(0, Figures::launches);
            visit(Row { place: vec![grouped(launches)], name, sides })
        })?;
        Ok(all)
    }

    /// Gives the reasons for the figures that are missing.
    fn write_chosen(&self, join: &Join, view: View, out: &mut dyn Write) -> Result<Vec<String>, Error> {
        let (places, last) = labels(view);
        let mut sheet = Sheet::new(self.leader().options, &[places, vec![last]].concat(), view == View::Launches, out);
        self.for_each_row(join, view, &sheet.measures.clone(), |Row { place, name, sides }| match joined(&sides) {
            Some(figures) => sheet.add([place, vec![name]].concat(), &figures.into()),
            None => Ok(()),
        })?;
        sheet.finish()
    }

    fn write_table(&self, join: &Join, view: View, out: &mut dyn Write) -> Result<(), Error> {
        let (options, mut rows) = (self.leader().options, Vec::new());
        let columns = Columns::new(self.sides.iter().map(|&(role, _)| role).collect(), options);
        let all = self.for_each_row(join, view, &columns.measures(), |row| {
            rows.push(columns.cells(row));
            Ok(())
        })?;
        let is_ranked = view != View::Launches || options.is_ranked();
        let left_out = if is_ranked { options.rank_by(&mut rows, |row| row.rank) } else { 0 };
        let (places, last) = labels(view);
        let titles: Vec<_> = places.into_iter().chain(columns.titles()).chain([last]).collect();
        let mut table = self.leader().table(out, &titles);
        let whole = columns.cells(Row { place: Vec::new(), name: String::new(), sides: all });
        rows.iter().try_for_each(|row| table.row(columns.text(row, &whole)))?;
        Ok(table.finish(left_out)?)
    }

    fn mismatches(&self, join: &Join) -> Vec<String> {
        let launches = |count| counted(count, "launch", "launches");
        let mut found = Vec::new();
        for (side, (role, _)) in self.sides.iter().enumerate() {
            let which = match role {
                Role::Counts => "counted",
                Role::Time => "timed",
                Role::Hardware => "hardware",
            };
            let missing = Some(join.missing_from(side)).filter(|&missing| missing != 0);
            found.extend(
                missing.map(|it| format!("the {which} profile lacks {}, so some rows have dashes", launches(it))),
            );
        }
        if join.renumbered != 0 {
            found.push(format!(
                "{} paired by kernel, shape and order, as the numbers differ",
                launches(join.renumbered)
            ));
        }
        let archs = |context: &Context<'_>| -> BTreeSet<_> {
            context.profile.processes().flat_map(|process| &process.devices).map(|device| device.arch).collect()
        };
        if self.contexts().any(|context| archs(context) != archs(self.leader())) {
            found.push("they ran on different architectures, so their machine code may differ".to_owned());
        }
        if self.contexts().any(|context| context.profile.run.command != self.leader().profile.run.command) {
            found.push("their commands differ".to_owned());
        }
        found.into_iter().map(|it| format!("The runs do not match: {it}")).collect()
    }
}

/// The columns before the figures, and the one behind them.
fn labels(view: View) -> (Vec<Column>, Column) {
    let places: &[_] = if view == View::Launches { &["launch", "grid", "block"] } else { &["launches"] };
    let last = Column::left(if view == View::Ranges { "range" } else { "kernel" });
    (places.iter().map(|&it| Column::right(it)).collect(), last)
}

fn joined(sides: &Sides) -> Option<Figures> {
    sides.iter().flatten().cloned().reduce(|mut joined, more| {
        joined.join(&more);
        joined
    })
}

fn add(sums: &mut Sides, more: &Sides) {
    for (sum, more) in sums.iter_mut().zip(more) {
        more.iter().for_each(|more| sum.get_or_insert_default().add(more));
    }
}

/// In a job of several processes a launch is `PROCESS:NUMBER`.
fn place(profile: &Profile, launch: &Launch) -> Vec<String> {
    let process = if profile.processes().len() > 1 { format!("{}:", launch.process.0) } else { String::new() };
    vec![format!("{process}{}", launch.number), dimensions(launch.grid), dimensions(launch.block)]
}
