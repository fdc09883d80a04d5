//! The memory that a launch from the host shares with all its descendants, as `children.ptx` reads and writes it.
//!
//! It has a [`Header`], room for a [`Record`] of each launch from the device, and counters that start as zeros. The word
//! before each launch's counters holds the header's address. The host writes that for the first launch.

use crate::{COUNTER_ALIGNMENT, Twin};

pub const RECORD_BYTES: usize = 48;
/// Stands between two launches' counters, and ends with the header's address.
pub const GAP_BYTES: u64 = COUNTER_ALIGNMENT as u64;
/// The driver gives a launch from the device no more room for its parameters.
const MOST_PARAMETER_BYTES: usize = 4096;

/// All places are addresses on the device.
pub struct Header<'a> {
    /// Where the first child's counters go.
    pub next: u64,
    pub end: u64,
    pub records: u64,
    pub most_records: u64,
    /// The variable that [`redirect`](super::redirect) has added.
    pub table: u64,
    /// The twin of each kernel in that table, if it is to be launched.
    pub twins: &'a [Option<&'a Twin>],
    /// SMs are numbered below this.
    pub sm_limit: u32,
}

/// What the launches have made of the first two words of the header.
pub struct Usage {
    /// It may exceed the room for records.
    pub launches: u64,
    /// It may lie behind the end.
    pub next: u64,
}

/// One request of device code for a launch.
#[derive(Debug, PartialEq, Eq)]
pub struct Record {
    /// `None` if the kernel itself was launched.
    pub counters: Option<u64>,
    /// Its index in the table, or the table's length if it is not there.
    pub kernel: usize,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    /// Whether the driver gave a buffer for the parameters. Without one there is no launch.
    pub is_granted: bool,
}

/// What one launch takes of the pool: its counters, and the gap behind them.
pub fn bytes_for(twin: &Twin, sm_limit: u32) -> u64 {
    (u64::from(twin.stride()) * u64::from(sm_limit)).next_multiple_of(GAP_BYTES) + GAP_BYTES
}

/// Whether the helper can pass this twin its counters.
pub fn can_be_child(twin: &Twin, sm_limit: u32) -> bool {
    twin.parameter_offset + size_of::<u64>() <= MOST_PARAMETER_BYTES && bytes_for(twin, sm_limit) <= u32::MAX.into()
}

impl Header<'_> {
    pub fn to_bytes(&self) -> Vec<u8> {
        let fixed = [0, self.next, self.end, self.most_records, self.records, self.table, self.twins.len() as u64];
        let describe = |twin: &Twin| (twin.parameter_offset as u64) << 32 | bytes_for(twin, self.sm_limit);
        let usable = self.twins.iter().map(|twin| twin.filter(|twin| can_be_child(twin, self.sm_limit)));
        fixed.into_iter().chain(usable.map(|twin| twin.map_or(0, describe))).flat_map(u64::to_le_bytes).collect()
    }
}

impl Usage {
    pub const BYTES: usize = 16;

    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        let both = u128::from_le_bytes(bytes);
        Self { launches: both as u64, next: (both >> 64) as u64 }
    }
}

impl Record {
    pub fn from_bytes(bytes: &[u8; RECORD_BYTES]) -> Self {
        let words = bytes.as_chunks::<4>().0;
        let word = |index: usize| u32::from_le_bytes(words[index]);
        let counters = u64::from(word(1)) << 32 | u64::from(word(0));
        Self {
            counters: (counters != 0).then_some(counters),
            kernel: word(2) as usize,
            grid: [word(4), word(5), word(6)],
            block: [word(7), word(8), word(9)],
            shared_bytes: word(10),
            is_granted: word(11) != 0,
        }
    }
}
