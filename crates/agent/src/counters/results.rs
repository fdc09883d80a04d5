//! Turns the entries of a context's ring into outcomes in the spool.

use std::array;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use warpcount_instrument::Unbalanced;
use warpcount_recorder::{Recorder, lock};
use warpcount_spool::{SharedBins, TotalsPacker};

use super::pending_results::{Delivery, Receiver};
use super::ring::{Entry, Ring, Sums};
use super::slots::Slots;
use super::sm_totals::SmTotals;
use crate::error::{Error, Result};
use crate::targets::target::{Target, uncounted};
use crate::targets::tuner::Tuner;

/// So many words are taken from the ring at a time. They stay in the processor's cache while they are worked on.
const CHUNK_WORDS: usize = 16 << 10;
/// After so many chunks, other contexts have their turn.
const CHUNKS_IN_A_ROW: usize = 8;
/// A launch that finds its slot locked for more than a moment goes to sleep, and takes long to wake.
const ENTRIES_PER_LOCK: usize = 8;
/// The threads that can work on the ring's entries at once.
pub const DECODERS: usize = 3;
/// The memory that each has for remembering which counters gave which bins.
const MOST_REMEMBERED_BYTES: usize = 16 << 20;

pub struct Results {
    recorder: &'static Recorder,
    tuner: &'static Tuner,
    /// A result stays due until it has been recorded, so that nobody who waits for it ends the process too early.
    due: AtomicUsize,
    /// Entries that came before the launches of their graph were recorded. The ring is read under this lock.
    early: Mutex<Vec<(Delivery, Vec<u64>)>>,
    decoders: [Mutex<Decoder>; DECODERS],
}

/// What one thread needs to turn entries into outcomes.
struct Decoder {
    sm_totals: SmTotals,
    packer: TotalsPacker,
    derived: DerivedBins,
}

/// An entry whose launch is in the spool.
struct Arrival<'a> {
    number: u64,
    target: Arc<Target>,
    entry: Entry<'a>,
}

/// Most launches repeat an earlier one's counts, and deriving bins takes longer than all else that a launch needs here.
#[derive(Default)]
struct DerivedBins {
    /// The key is the target's id, followed by the cells as the ring has them.
    known: HashMap<Box<[u64]>, Arc<SharedBins>>,
    bytes: usize,
    key: Vec<u64>,
}

impl Results {
    pub fn new(recorder: &'static Recorder, tuner: &'static Tuner, sm_totals: SmTotals) -> Self {
        let decoder = |_| Decoder {
            sm_totals: sm_totals.clone(),
            packer: TotalsPacker::default(),
            derived: DerivedBins::default(),
        };
        let decoders = array::from_fn(decoder).map(Mutex::new);
        Self { recorder, tuner, due: AtomicUsize::new(0), early: Mutex::default(), decoders }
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

    /// Records results that have arrived, with the decoder of this number. Gives whether more may be waiting.
    pub fn collect(&self, decoder: usize, ring: &Ring, slots: &Slots) -> bool {
        let mut decoder = lock(&self.decoders[decoder]);
        let mut words = Vec::new();
        for _ in 0..CHUNKS_IN_A_ROW {
            let mut early = lock(&self.early);
            let (deliveries, entries): (Vec<_>, Vec<_>) =
                early.extract_if(.., |(delivery, _)| delivery.is_accepted()).unzip();
            words.clear();
            ring.take(&mut words, CHUNK_WORDS);
            let released = deliveries.into_iter().zip(entries.iter().map(|words| Entry(words)));
            let mut settled = 0;
            let mut arrivals = Vec::new();
            for (delivery, entry) in released.chain(find_launches(&words, slots)) {
                if delivery.is_accepted() {
                    settled += usize::from(!matches!(delivery.receiver, Receiver::EachExecution(..)));
                    arrivals.extend(self.arrival(delivery.receiver, entry));
                } else {
                    early.push((delivery, entry.0.to_vec()));
                }
            }
            drop(early);
            decoder.write(self.recorder, self.tuner, &arrivals);
            self.settle(settled);
            if words.len() < CHUNK_WORDS {
                return false;
            }
        }
        true
    }

    /// Runs `body` while no thread reads the ring, and gives back the memory for reading it.
    pub fn close(&self, body: impl FnOnce()) {
        self.decoders.iter().for_each(|decoder| lock(decoder).derived = DerivedBins::default());
        let _alone = lock(&self.early);
        body();
    }

    fn arrival<'a>(&self, receiver: Receiver, entry: Entry<'a>) -> Option<Arrival<'a>> {
        match receiver {
            Receiver::Nobody => None,
            Receiver::Launch(number, target) => Some(Arrival { number, target, entry }),
            // The node is disabled.
            Receiver::EachExecution(..) if entry.sums().low.is_empty() => None,
            Receiver::EachExecution(like, target) => {
                Some(Arrival { number: self.recorder.late_launch(&like)?, target, entry })
            }
        }
    }
}

fn find_launches<'a>(words: &'a [u64], slots: &Slots) -> Vec<(Delivery, Entry<'a>)> {
    let entries: Vec<_> = Entry::all(words).collect();
    let mut found = Vec::with_capacity(entries.len());
    for run in entries.chunk_by(|left, right| left.tag().slot() == right.tag().slot()) {
        let Some(slot) = slots.get(run[0].tag().slot()) else { continue };
        for few in run.chunks(ENTRIES_PER_LOCK) {
            let mut pending = slot.pending();
            found.extend(few.iter().filter_map(|&entry| Some((pending.deliver(entry)?, entry))));
        }
    }
    found
}

impl Decoder {
    fn write(&mut self, recorder: &Recorder, tuner: &Tuner, arrivals: &[Arrival<'_>]) {
        if arrivals.is_empty() {
            return;
        }
        let first_cell = self.sm_totals.sum_count();
        self.packer.clear();
        let decode = |arrival: &Arrival<'_>| {
            let (totals, cells) = arrival.entry.sums().split(first_cell);
            arrival.target.has_finished();
            self.packer.push(self.sm_totals.read(totals.iter()));
            let bins = self.derived.bins(&arrival.target, cells, first_cell)?;
            let probes = || cells.iter().map(|(_, count)| count).fold(0, u64::saturating_add);
            if arrival.target.countable()?.history.add(&bins, probes) {
                tuner.request(&arrival.target);
            }
            Ok(bins)
        };
        let all_bins: Vec<Result<_>> = arrivals.iter().map(decode).collect();

        let mut outcomes = recorder.outcomes();
        for ((arrival, bins), per_sm) in arrivals.iter().zip(all_bins).zip(self.packer.packed()) {
            match bins {
                Ok(bins) => outcomes.counted(arrival.number, &bins, per_sm),
                Err(reason) => outcomes.uncounted(arrival.number, reason.to_string()),
            }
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
