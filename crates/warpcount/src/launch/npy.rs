//! NumPy's `.npy` files. A kernel sees only bytes, so of the header we check just that they mean what they seem to.

use anyhow::{Context, Result, bail, ensure};

use super::element::{Element, Kind};

pub const MAGIC: &[u8] = b"\x93NUMPY";
const ALIGNMENT: usize = 64;

/// Splits a file into all that precedes the data, and the data.
pub fn split(file: &[u8]) -> Result<(&[u8], &[u8])> {
    let (start, length) = match file.strip_prefix(MAGIC) {
        Some(&[1, _, a, b, ..]) => (MAGIC.len() + 4, u16::from_le_bytes([a, b]).into()),
        Some(&[2 | 3, _, a, b, c, d, ..]) => (MAGIC.len() + 6, u32::from_le_bytes([a, b, c, d])),
        _ => bail!("it is not a .npy file"),
    };
    let (head, data) = file.split_at_checked(start + length as usize).context("its header is cut short")?;
    let header = String::from_utf8_lossy(&head[start..]).replace(' ', "");
    let field = |opening: &str, closing: char| header.split_once(opening)?.1.split(closing).next();

    let description = field("'descr':'", '\'').context("only arrays of plain numbers can be read")?;
    let size = description.strip_prefix(['<', '|']).and_then(|it| it.strip_prefix(['b', 'i', 'u', 'f', 'c', 'V']));
    let size: usize = size.and_then(|size| size.parse().ok()).context("only little-endian numbers can be read")?;
    let mut sides = field("'shape':(", ')').context("it has no shape")?.split(',').filter(|side| !side.is_empty());
    let bytes = sides.try_fold(size, |bytes, side| bytes.checked_mul(side.parse().ok()?));
    ensure!(bytes == Some(data.len()), "its shape does not match its {} bytes of data", data.len());
    Ok((head, data))
}

/// What precedes the data of a one-dimensional array. NumPy has no bfloat16, so that is saved as its bits.
pub fn head(element: Element, count: usize) -> Vec<u8> {
    let letter = match element.kind {
        Kind::Signed => 'i',
        Kind::Unsigned | Kind::BrainFloat => 'u',
        Kind::Float => 'f',
    };
    let header = format!("{{'descr': '<{letter}{}', 'fortran_order': False, 'shape': ({count},), }}", element.bytes);
    let start = MAGIC.len() + 4;
    let length = (start + header.len() + 1).next_multiple_of(ALIGNMENT) - start;
    [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), format!("{header:0$}\n", length - 1).as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_only_if_its_header_describes_its_data() {
        let file = [head("u16".parse().unwrap(), 2), vec![1, 0, 2, 0]].concat();
        assert_eq!(split(&file).unwrap(), (&file[..128], &[1, 0, 2, 0][..]));
        assert!((0..file.len()).all(|length| split(&file[..length]).is_err()));
        let big_endian: Vec<_> = file.iter().map(|&byte| if byte == b'<' { b'>' } else { byte }).collect();
        assert!(split(&big_endian).is_err());
    }
}
