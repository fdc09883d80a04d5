//! A shorter form of the outcomes of counted launches, of which a GPU gives hundreds of thousands a second.
//!
//! Most launches repeat the bins of an earlier one, so bins are written once and then named by a number. Most SMs have
//! the totals of another, so each distinct triple is written once in a launch. The reader turns this form back into
//! [`Record::Outcome`]. A number is never used for other bins, so a lost record can lose counts but not change them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Counts, Outcome, Record, Totals};

/// The first byte of the two kinds of payload. No [`Record`] begins with either.
const BINS_MARK: u8 = 0x7e;
const OUTCOME_MARK: u8 = 0x7f;
/// Writer and reader both remember the latest bins for each remainder of their number by this.
const REMEMBERED_BINS: u64 = 4096;
/// Stands for an SM whose totals follow. Any other byte is the index of earlier totals, where 0 means an idle SM.
const NEW_TOTALS: u8 = u8::MAX;

/// The bins of [`Counts`], which any number of launches may share.
#[derive(Debug)]
pub struct SharedBins {
    number: u64,
    bins: Vec<(u32, u64)>,
}

impl SharedBins {
    pub fn new(bins: Vec<(u32, u64)>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { number: NEXT.fetch_add(1, Ordering::Relaxed), bins }
    }

    /// The memory that they take.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.bins[..])
    }
}

#[derive(Debug, Default)]
pub(crate) struct Packer {
    /// The numbers of the bins that the reader will remember, by their remainders.
    written: HashMap<u64, u64>,
    distinct: Vec<Totals>,
}

impl Packer {
    /// Appends the payload that defines these bins, and gives false if the reader needs none.
    pub fn bins(&mut self, bins: &SharedBins, payload: &mut Vec<u8>) -> bool {
        if self.written.insert(bins.number % REMEMBERED_BINS, bins.number) == Some(bins.number) {
            return false;
        }
        payload.push(BINS_MARK);
        push_number(payload, bins.number);
        push_number(payload, bins.bins.len() as u64);
        for &(bin, count) in &bins.bins {
            push_number(payload, bin.into());
            push_number(payload, count);
        }
        true
    }

    pub fn outcome(&mut self, launch: u64, bins: &SharedBins, per_sm: &[Totals], payload: &mut Vec<u8>) {
        payload.push(OUTCOME_MARK);
        push_number(payload, launch);
        push_number(payload, bins.number);
        self.distinct.clear();
        self.distinct.push(Totals::default());
        // The latest index for each hash. A collision only repeats an entry.
        let mut recent = [0u8; 256];
        for totals in per_sm {
            let mixed = totals.inst_executed ^ totals.thread_inst_executed_true.rotate_left(24);
            let index = &mut recent[(mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize];
            if self.distinct[usize::from(*index)] == *totals {
                payload.push(*index);
                continue;
            }
            payload.push(NEW_TOTALS);
            push_number(payload, totals.inst_executed);
            push_number(payload, totals.thread_inst_executed);
            push_number(payload, totals.thread_inst_executed_true);
            if self.distinct.len() < usize::from(NEW_TOTALS) {
                *index = self.distinct.len() as u8;
                self.distinct.push(*totals);
            }
        }
    }
}

/// Seven bits in each byte, the lowest first, which is how postcard reads a number.
fn push_number(payload: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        payload.push(number as u8 | 0x80);
        number >>= 7;
    }
    payload.push(number as u8);
}

#[derive(Default)]
pub(crate) struct Unpacker {
    /// By the remainder of their number.
    bins: HashMap<u64, SharedBins>,
}

impl Unpacker {
    pub fn is_packed(payload: &[u8]) -> bool {
        matches!(payload.first(), Some(&(BINS_MARK | OUTCOME_MARK)))
    }

    /// `None` for a payload that only defines bins, and for an outcome that cannot be read, whose launch is then lost.
    pub fn read(&mut self, payload: &[u8]) -> Option<Record> {
        let (&mark, rest) = payload.split_first()?;
        if mark == BINS_MARK {
            let (number, bins) = postcard::from_bytes(rest).ok()?;
            self.bins.insert(number % REMEMBERED_BINS, SharedBins { number, bins });
            return None;
        }
        let ((launch, number), rest) = postcard::take_from_bytes::<(u64, u64)>(rest).ok()?;
        let shared = self.bins.get(&(number % REMEMBERED_BINS)).filter(|shared| shared.number == number)?;
        let counts = Counts { bins: shared.bins.clone(), per_sm: read_totals(rest)? };
        Some(Record::Outcome { launch, outcome: Outcome::Counted(counts) })
    }
}

fn read_totals(mut bytes: &[u8]) -> Option<Vec<Totals>> {
    let mut distinct = vec![Totals::default()];
    let mut per_sm = Vec::new();
    while let Some(&index) = bytes.split_off_first() {
        if index == NEW_TOTALS {
            let totals;
            (totals, bytes) = postcard::take_from_bytes(bytes).ok()?;
            distinct.push(totals);
            per_sm.push(totals);
        } else {
            per_sm.push(*distinct.get(usize::from(index))?);
        }
    }
    Some(per_sm)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn payloads(packer: &mut Packer, launch: u64, bins: &SharedBins, per_sm: &[Totals]) -> Vec<Vec<u8>> {
        let mut definition = Vec::new();
        let mut outcome = Vec::new();
        packer.bins(bins, &mut definition);
        packer.outcome(launch, bins, per_sm, &mut outcome);
        [definition, outcome].into_iter().filter(|payload| !payload.is_empty()).collect()
    }

    #[test]
    fn outcomes_survive_however_many_bins_and_totals_differ() {
        let totals = |n| Totals { inst_executed: n, thread_inst_executed: n << 50, thread_inst_executed_true: n / 2 };
        let all: Vec<_> = (0..REMEMBERED_BINS + 9).map(|n| SharedBins::new(vec![(n as u32, u64::MAX - n)])).collect();
        let mut packer = Packer::default();
        let mut unpacker = Unpacker::default();
        for (launch, bins) in (0..).zip(all.iter().chain(&all[..20])) {
            let per_sm: Vec<_> = (0..launch % 600).map(|sm| totals(sm % (1 + launch % 400))).collect();
            let written = payloads(&mut packer, launch, bins, &per_sm);
            let read: Vec<_> = written.iter().filter_map(|payload| unpacker.read(payload)).collect();
            let outcome = Outcome::Counted(Counts { bins: bins.bins.clone(), per_sm });
            assert_eq!(read, [Record::Outcome { launch, outcome }]);
        }
    }

    #[test]
    fn an_outcome_whose_bins_were_lost_gets_no_others() {
        let mut packer = Packer::default();
        let mut unpacker = Unpacker::default();
        let first = SharedBins { number: 1, bins: vec![(1, 1)] };
        let second = SharedBins { number: 1 + REMEMBERED_BINS, bins: vec![(2, 2)] };
        assert_eq!(payloads(&mut packer, 0, &first, &[]).iter().filter_map(|it| unpacker.read(it)).count(), 1);
        assert_eq!(payloads(&mut packer, 1, &first, &[]).len(), 1);
        assert_eq!(unpacker.read(&payloads(&mut packer, 2, &second, &[])[1]), None);
    }
}
