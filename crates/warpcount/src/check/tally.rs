//! Reads the agent's comparisons from the spool, and puts each launch in one class by the worst of its verdicts.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use warpcount_spool::{Comparison, Launch, Reader, Record, Spool, SpoolError, Verdict};

/// Numbers of launches, by the mangled name of their kernel.
pub type Launches = BTreeMap<String, u64>;

#[derive(Default)]
pub struct Tally {
    /// The launches on which a twin was shown to be wrong, in each process's order.
    pub wrong: Vec<Case>,
    /// Those on which a twin differed too seldom to be blamed.
    pub seldom: Vec<Case>,
    pub unsteady: Launches,
    pub same_where_steady: Launches,
    pub same: Launches,
    /// By the reason.
    pub impossible: BTreeMap<String, Launches>,
    /// The launches that were compared, but not in all forms, by the reason.
    pub forms_missing: BTreeMap<String, Launches>,
    pub repeats: u64,
    /// The forms of probe that have run.
    pub forms: BTreeSet<String>,
    pub problems: BTreeSet<String>,
}

/// A launch, and the verdicts that speak against its twins, each with its form of probe.
pub struct Case {
    pub process: u32,
    pub kernel: String,
    pub launch: Launch,
    pub verdicts: Vec<(String, Verdict)>,
}

impl Tally {
    pub fn read(spool: &Spool) -> Result<Self, SpoolError> {
        let mut tally = Self::default();
        for path in spool.record_files()? {
            tally.read_process(&path)?;
        }
        let stopped = spool.stopped()?.into_iter();
        tally.problems.extend(stopped.map(|pid| format!("process {pid} could not write all of its records")));
        Ok(tally)
    }

    fn read_process(&mut self, path: &Path) -> Result<(), SpoolError> {
        let mut reader = Reader::open(path)?;
        let mut process = 0;
        let mut names = HashMap::new();
        // Most launches are repeats, and leave this as soon as that is known.
        let mut open: BTreeMap<u64, Case> = BTreeMap::new();
        while let Some(record) = reader.next_record()? {
            match record {
                Record::Process(described) => process = described.pid,
                Record::Kernel(kernel) => _ = names.insert(kernel.id, kernel.name),
                Record::Launch(launch) => {
                    let kernel = names.get(&launch.kernel).cloned().unwrap_or_default();
                    open.insert(launch.number, Case { process, kernel, launch, verdicts: Vec::new() });
                }
                Record::Compared { launch, comparison } => self.note(&mut open, launch, comparison),
                Record::Problem(problem) => _ = self.problems.insert(problem),
                _ => {}
            }
        }
        // A launch with no news of any kind is not the agent's, but that of an emulator in the driver's place.
        open.into_values().filter(|case| !case.verdicts.is_empty()).for_each(|case| self.classify(case));
        Ok(())
    }

    fn note(&mut self, open: &mut BTreeMap<u64, Case>, launch: u64, comparison: Comparison) {
        let Some(case) = open.get_mut(&launch) else { return };
        match comparison {
            Comparison::Repeat => {
                self.repeats += 1;
                open.remove(&launch);
            }
            Comparison::Impossible { reason } => {
                count(self.impossible.entry(reason).or_default(), &case.kernel);
                open.remove(&launch);
            }
            // This stands until the verdict replaces it.
            Comparison::Trying { form } => {
                case.verdicts.push((form, Verdict::Broken { reason: "was being tried when its process ended".into() }));
            }
            Comparison::Tried { form, verdict } => {
                case.verdicts.pop();
                case.verdicts.push((form, verdict));
            }
        }
    }

    fn classify(&mut self, mut case: Case) {
        let mut untried = Vec::new();
        case.verdicts.retain(|(form, verdict)| match verdict {
            Verdict::Untried { reason } => {
                untried.push(format!("with {form} probes, {reason}"));
                false
            }
            _ => true,
        });
        if case.verdicts.is_empty() {
            return count(self.impossible.entry(untried.swap_remove(0)).or_default(), &case.kernel);
        }
        untried.into_iter().for_each(|reason| count(self.forms_missing.entry(reason).or_default(), &case.kernel));
        self.forms.extend(case.verdicts.iter().map(|(form, _)| form.clone()));

        let has = |wanted: fn(&Verdict) -> bool| case.verdicts.iter().any(|(_, verdict)| wanted(verdict));
        let is_wrong = |verdict: &Verdict| matches!(verdict, Verdict::Differs(_) | Verdict::Broken { .. });
        let is_seldom = |verdict: &Verdict| matches!(verdict, Verdict::Seldom(_));
        if has(is_wrong) {
            case.verdicts.retain(|(_, verdict)| is_wrong(verdict));
            self.wrong.push(case);
        } else if has(|verdict| *verdict == Verdict::Unsteady) {
            count(&mut self.unsteady, &case.kernel);
        } else if has(is_seldom) {
            case.verdicts.retain(|(_, verdict)| is_seldom(verdict));
            self.seldom.push(case);
        } else if has(|verdict| *verdict == Verdict::SameWhereSteady) {
            count(&mut self.same_where_steady, &case.kernel);
        } else {
            count(&mut self.same, &case.kernel);
        }
    }
}

pub fn count(launches: &mut Launches, kernel: &str) {
    *launches.entry(kernel.to_owned()).or_default() += 1;
}
