//! A shorter form of the outcomes of counted launches, of which a GPU gives hundreds of thousands a second.
//!
//! Most launches repeat the bins of an earlier one, so bins are written once and then named by a number. Most SMs have
//! the totals of another, so each distinct triple is written once in a launch. The reader turns this form back into
//! [`Record::Outcome`]. A number is never used for other bins, so a lost record can lose counts but not change them.

use std::array;
use std::collections::HashMap;
use std::hint::select_unpredictable;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Counts, Outcome, Record, Totals};

/// The first byte of the two kinds of payload. No [`Record`] begins with either.
const BINS_MARK: u8 = 0x7e;
const OUTCOME_MARK: u8 = 0x7f;
/// Writer and reader both remember the latest bins for each remainder of their number by this.
const REMEMBERED_BINS: u64 = 4096;
/// Stands for an SM whose totals follow. Any other byte is the index of earlier totals, where 0 means an idle SM.
const NEW_TOTALS: u8 = u8::MAX;
/// Each of the three totals takes as many bytes as its largest value in the launch needs.
const MOST_SM_BYTES: usize = 1 + 3 * 8;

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

    pub fn as_slice(&self) -> &[(u32, u64)] {
        &self.bins
    }

    /// The memory that they take.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.bins[..])
    }
}

#[derive(Debug)]
pub(crate) struct Packer {
    /// The numbers of the bins that the reader will remember, by their remainders.
    written: Vec<Option<u64>>,
}

impl Default for Packer {
    fn default() -> Self {
        Self { written: vec![None; REMEMBERED_BINS as usize] }
    }
}

impl Packer {
    /// Appends the payload that defines these bins, and gives false if the reader needs none.
    pub fn bins(&mut self, bins: &SharedBins, payload: &mut Vec<u8>) -> bool {
        if self.written[(bins.number % REMEMBERED_BINS) as usize].replace(bins.number) == Some(bins.number) {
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

    pub fn outcome(launch: u64, bins: &SharedBins, per_sm: PackedTotals<'_>, payload: &mut Vec<u8>) {
        payload.push(OUTCOME_MARK);
        push_number(payload, launch);
        push_number(payload, bins.number);
        payload.extend_from_slice(per_sm.0);
    }
}

/// The totals of one launch's SMs, as the spool has them.
#[derive(Clone, Copy)]
pub struct PackedTotals<'a>(&'a [u8]);

/// Packs the totals of many launches. That needs no writer, so several threads can do it at once.
pub struct TotalsPacker {
    bytes: Vec<u8>,
    /// Where each launch's bytes end.
    ends: Vec<usize>,
    /// The totals of the present launch by their index.
    distinct: Box<[[u64; 3]; 256]>,
}

impl Default for TotalsPacker {
    fn default() -> Self {
        Self { bytes: Vec::new(), ends: Vec::new(), distinct: Box::new([[0; 3]; 256]) }
    }
}

impl TotalsPacker {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    /// Those of each launch that was pushed, in order.
    pub fn packed(&self) -> impl Iterator<Item = PackedTotals<'_>> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| PackedTotals(&self.bytes[start..end]))
    }

    pub fn push(&mut self, per_sm: &[Totals]) {
        let payload = &mut self.bytes;
        let all = per_sm.iter().fold([0; 3], |all, totals| array::from_fn(|at| all[at] | fields(totals)[at]));
        let widths = all.map(|bits: u64| (u64::BITS - bits.leading_zeros()).div_ceil(8) as usize);
        payload.extend(widths.map(|width| width as u8));

        // Whether an SM's totals are new cannot be foreseen, so the loop has no branch on it. They are always written,
        // and the next SM overwrites them if they were known.
        let mut end = payload.len();
        payload.resize(end + per_sm.len() * MOST_SM_BYTES, 0);
        // The latest index for each hash. A collision only repeats an entry.
        let mut recent = [0u8; 256];
        let mut next_index = 1;
        for totals in per_sm {
            let fields = fields(totals);
            let mixed = fields[0] ^ fields[2].rotate_left(24);
            let index = &mut recent[(mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize];
            let known = self.distinct[usize::from(*index)];
            let is_new = (known[0] ^ fields[0]) | (known[1] ^ fields[1]) | (known[2] ^ fields[2]) != 0;
            let bytes = &mut payload[end..end + MOST_SM_BYTES];
            bytes[0] = select_unpredictable(is_new, NEW_TOTALS, *index);
            let mut length = 1;
            for (field, width) in fields.into_iter().zip(widths) {
                bytes[length..length + 8].copy_from_slice(&field.to_le_bytes());
                length += width;
            }
            end += select_unpredictable(is_new, length, 1);
            let is_kept = is_new & (next_index < NEW_TOTALS);
            self.distinct[usize::from(next_index)] = fields;
            *index = select_unpredictable(is_kept, next_index, *index);
            next_index += u8::from(is_kept);
        }
        payload.truncate(end);
        self.ends.push(end);
    }
}

fn fields(totals: &Totals) -> [u64; 3] {
    [totals.inst_executed, totals.thread_inst_executed, totals.thread_inst_executed_true]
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

fn read_totals(bytes: &[u8]) -> Option<Vec<Totals>> {
    let (&widths, mut bytes) = bytes.split_first_chunk::<3>()?;
    let mut distinct = vec![Totals::default()];
    let mut per_sm = Vec::new();
    while let Some(&index) = bytes.split_off_first() {
        if index == NEW_TOTALS {
            let [executed, active, on] = widths.map(|width| {
                let field = bytes.split_off(..usize::from(width))?;
                Some(field.iter().rfold(0, |higher: u64, &byte| higher << 8 | u64::from(byte)))
            });
            let totals =
                Totals { inst_executed: executed?, thread_inst_executed: active?, thread_inst_executed_true: on? };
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
        let mut totals = TotalsPacker::default();
        totals.push(&[Totals { inst_executed: 1, ..Totals::default() }]);
        totals.push(per_sm);
        Packer::outcome(launch, bins, totals.packed().last().unwrap(), &mut outcome);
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
