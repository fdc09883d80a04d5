//! Turns the entries of a context's ring into outcomes in the spool.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use warpcount_inject::{Outcomes, Recorder, lock};
use warpcount_instrument::Unbalanced;
use warpcount_spool::SharedBins;

use crate::error::{Error, Result};
use crate::pending::{Delivery, Receiver};
use crate::ring::{self, Entry, Ring, Sums};
use crate::slots::Slots;
use crate::sm_totals::SmTotals;
use crate::target::{Target, uncounted};

/// So many words are taken from the ring at a time. They stay in the processor's cache while they are worked on.
const CHUNK_WORDS: usize = 16 << 10;
/// The memory for remembering which counters gave which bins.
const MOST_REMEMBERED_BYTES: usize = 32 << 20;

pub struct Results {
    recorder: &'static Recorder,
    /// A result stays due until it has been recorded, so that nobody who waits for it ends the process too early.
    due: AtomicUsize,
    reader: Mutex<Reader>,
}

struct Reader {
    /// Entries that came before the launches of their graph were recorded.
    early: Vec<(Delivery, Vec<u64>)>,
    sm_totals: SmTotals,
    derived: DerivedBins,
}

/// Most launches repeat an earlier one's counts, and deriving bins takes longer than all else that a launch needs here.
#[derive(Default)]
struct DerivedBins {
    /// By the target's id, followed by the cells as the ring has them.
    known: HashMap<Box<[u64]>, Arc<SharedBins>>,
    bytes: usize,
    key: Vec<u64>,
}

impl Results {
    pub fn new(recorder: &'static Recorder, sm_totals: SmTotals) -> Self {
        let reader = Reader { early: Vec::new(), sm_totals, derived: DerivedBins::default() };
        Self { recorder, due: AtomicUsize::new(0), reader: Mutex::new(reader) }
    }

    pub fn due(&self) -> usize {
        self.due.load(Ordering::Acquire)
    }

    /// Call it before the results can come.
    pub fn expect(&self, count: usize) {
        self.due.fetch_add(count, Ordering::Release);
    }

    /// So many results have been recorded, or will never come.
    pub fn settle(&self, count: usize) {
        self.due.fetch_sub(count, Ordering::Release);
    }

    /// Records why these launches will have no result.
    pub fn fail(&self, receivers: Vec<Receiver>, reason: &Error) {
        for receiver in &receivers {
            if let Receiver::Launch(number, _) = receiver {
                self.recorder.outcome(*number, uncounted(reason));
            }
        }
        self.settle(receivers.len());
    }

    /// Records the results that have arrived. Gives whether more may have, since it stops after one ring's worth.
    pub fn collect(&self, ring: &Ring, slots: &Slots) -> bool {
        let mut reader = lock(&self.reader);
        let early = std::mem::take(&mut reader.early);
        let (deliveries, entries): (Vec<_>, Vec<_>) = early.into_iter().unzip();
        self.record(&mut reader, deliveries.into_iter().zip(entries.iter().map(|words| Entry(words))).collect());

        let mut words = Vec::new();
        for _ in 0..ring::WORDS / CHUNK_WORDS {
            words.clear();
            ring.take(&mut words, CHUNK_WORDS);
            if words.is_empty() {
                return false;
            }
            self.record(&mut reader, find_launches(&words, slots));
        }
        true
    }

    /// Runs `body` while no thread reads the ring, and gives back the memory for reading it.
    pub fn close(&self, body: impl FnOnce()) {
        let mut reader = lock(&self.reader);
        reader.derived = DerivedBins::default();
        body();
    }

    fn record(&self, reader: &mut Reader, results: Vec<(Delivery, Entry<'_>)>) {
        let mut settled = 0;
        let mut launches = Vec::with_capacity(results.len());
        for (delivery, entry) in results {
            if delivery.accepted.as_ref().is_some_and(|accepted| !accepted.load(Ordering::Acquire)) {
                reader.early.push((delivery, entry.0.to_vec()));
                continue;
            }
            settled += usize::from(!matches!(delivery.receiver, Receiver::EachExecution(..)));
            match delivery.receiver {
                Receiver::Nobody => {}
                Receiver::Launch(number, target) => launches.push((number, target, entry)),
                // The node is disabled.
                Receiver::EachExecution(..) if entry.sums().low.is_empty() => {}
                Receiver::EachExecution(like, target) => {
                    launches.extend(self.recorder.late_launch(&like).map(|number| (number, target, entry)));
                }
            }
        }
        if !launches.is_empty() {
            let mut outcomes = self.recorder.outcomes();
            launches.iter().for_each(|(number, target, entry)| reader.write(&mut outcomes, *number, target, *entry));
        }
        self.settle(settled);
    }
}

fn find_launches<'a>(words: &'a [u64], slots: &Slots) -> Vec<(Delivery, Entry<'a>)> {
    let entries: Vec<_> = Entry::all(words).collect();
    let mut found = Vec::with_capacity(entries.len());
    for run in entries.chunk_by(|left, right| left.tag().slot() == right.tag().slot()) {
        let Some(slot) = slots.get(run[0].tag().slot()) else { continue };
        let mut pending = slot.pending();
        found.extend(run.iter().filter_map(|&entry| Some((pending.deliver(entry)?, entry))));
    }
    found
}

impl Reader {
    fn write(&mut self, outcomes: &mut Outcomes<'_>, number: u64, target: &Target, entry: Entry<'_>) {
        let first_cell = self.sm_totals.sum_count();
        let (totals, cells) = entry.sums().split(first_cell);
        target.has_finished();
        match self.derived.bins(target, cells, first_cell) {
            Ok(bins) => outcomes.counted(number, &bins, self.sm_totals.read(totals.iter())),
            Err(reason) => outcomes.uncounted(number, reason.to_string()),
        }
    }
}

impl DerivedBins {
    fn bins(&mut self, target: &Target, cells: Sums<'_>, first_cell: u32) -> Result<Arc<SharedBins>> {
        let countable = target.countable()?;
        // Every launch has a warp, and every warp counts its start.
        if cells.low.is_empty() {
            return Err(Unbalanced.into());
        }
        self.key.clear();
        self.key.extend([countable.id, cells.low.len() as u64]);
        self.key.extend_from_slice(cells.low);
        self.key.extend_from_slice(cells.high);
        if let Some(bins) = self.known.get(&self.key[..]) {
            return Ok(Arc::clone(bins));
        }
        let counters: Vec<_> = cells.iter().map(|(number, count)| (number - first_cell, count)).collect();
        let bins = Arc::new(SharedBins::new(countable.histograms(&counters)?));
        if self.bytes > MOST_REMEMBERED_BYTES {
            self.known.clear();
            self.bytes = 0;
        }
        self.bytes += size_of_val(&self.key[..]) + bins.bytes();
        self.known.insert(self.key[..].into(), Arc::clone(&bins));
        Ok(bins)
    }
}
