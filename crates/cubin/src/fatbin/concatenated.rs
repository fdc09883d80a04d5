//! The entries that `nvcc --concat` makes, in which several members are packed as one payload.
//!
//! Behind the entry's own header stands a table: the number of members, the table's size, and a header for each member.
//! That is an entry's usual header, but where it would give its own size it gives the member's offset in the unpacked
//! payload.

use super::{ENTRY_HEADER_BYTES, EXTRAS, HEADER_SIZE, NAME, NAME_SIZE, VERSION, number};

pub(super) const KIND: u16 = 0x100;
pub(super) const MEMBER_OFFSET: usize = HEADER_SIZE;
/// The only layout that we know.
const KNOWN_VERSION: u64 = 1;
const TABLE_HEADER_BYTES: usize = 8;
const ALIGNMENT: usize = 8;

/// The headers of the members; `None` unless the table is exactly as we expect it.
pub(super) fn members(header: &[u8]) -> Option<Vec<&[u8]>> {
    let table = header.get(table_start(header)..)?;
    let mut rest = table.get(TABLE_HEADER_BYTES..)?;
    if number::<4>(header, VERSION) != KNOWN_VERSION || table_start(header) < ENTRY_HEADER_BYTES as usize {
        return None;
    }
    let mut members = Vec::new();
    while !rest.is_empty() {
        let member;
        (member, rest) = rest.split_at_checked(member_length(rest)?)?;
        members.push(member);
    }
    let stated = (number::<4>(table, 0), number::<4>(table, 4));
    (stated == (members.len() as u64, table.len() as u64)).then_some(members)
}

/// The header of an entry like `header`'s, with only these members.
pub(super) fn header_with(header: &[u8], members: &[&[u8]]) -> Vec<u8> {
    let records = members.concat();
    let mut written = header[..table_start(header)].to_vec();
    written.extend((members.len() as u32).to_le_bytes());
    written.extend(((TABLE_HEADER_BYTES + records.len()) as u32).to_le_bytes());
    written.extend(records);
    let size = written.len() as u32;
    written[HEADER_SIZE..][..4].copy_from_slice(&size.to_le_bytes());
    written
}

fn table_start(header: &[u8]) -> usize {
    number::<4>(header, EXTRAS) as usize
}

/// A member's header ends with the last of its strings: the source's name, and the compiler's options or notes.
fn member_length(member: &[u8]) -> Option<usize> {
    let fixed = member.get(..ENTRY_HEADER_BYTES as usize)?;
    let end_of_string = |offset: u64, size: u64| if offset == 0 { 0 } else { (offset + size + 1) as usize };
    let name_end = end_of_string(number::<4>(fixed, NAME), number::<4>(fixed, NAME_SIZE));
    let extras_end = match number::<4>(fixed, EXTRAS) as usize {
        0 => 0,
        at => {
            let place = member.get(at..at + 8)?;
            end_of_string(number::<4>(place, 0), number::<4>(place, 4)).max(at + 8)
        }
    };
    Some(fixed.len().max(name_end).max(extras_end).next_multiple_of(ALIGNMENT))
}
