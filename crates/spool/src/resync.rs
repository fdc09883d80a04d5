//! Finds the next whole record after damage. Records have no marker, so it tries every position in turn.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use crate::Record;
use crate::frame::Header;
use crate::packed::Unpacker;

/// A longer record that follows damage directly may be taken for part of it.
const LONGEST_FOUND: u64 = 8 << 20;
/// The same for a packed one. Only its checksum tells it from other bytes, so this bounds the work at each position.
const LONGEST_PACKED: usize = 64 << 10;

/// Holds a stretch of the file, which serves all the damaged places in it.
#[derive(Default)]
pub(crate) struct Resync {
    start: u64,
    bytes: Vec<u8>,
}

impl Resync {
    /// Where the first whole record after `damage` begins, in the first `length` bytes of the file.
    pub fn next_record(&mut self, file: &File, damage: u64, length: u64) -> io::Result<Option<u64>> {
        for position in damage + 1..length {
            if self.start + (self.bytes.len() as u64) < length.min(position + LONGEST_FOUND) {
                self.start = position;
                self.bytes.resize((length - position).min(2 * LONGEST_FOUND) as usize, 0);
                file.read_exact_at(&mut self.bytes, position)?;
            }
            if begins_with_record(&self.bytes[(position - self.start) as usize..]) {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }
}

fn begins_with_record(bytes: &[u8]) -> bool {
    let Some((&header, rest)) = bytes.split_first_chunk() else { return false };
    let header = Header::from_bytes(header);
    // Decoding gives up on other bytes within a few, whereas the checksum would read all of the length they claim.
    rest.get(..header.length as usize).is_some_and(|payload| {
        let is_packed = Unpacker::is_packed(payload) && payload.len() <= LONGEST_PACKED;
        let is_plausible = is_packed || matches!(postcard::take_from_bytes::<Record>(payload), Ok((_, [])));
        is_plausible && Header::of(payload) == header
    })
}
