//! Formats a kernel's `printf`. As with CUDA, the host's C library formats each conversion.
#![allow(unsafe_code)]

use std::ffi::{CString, c_int};

use super::Caller;
use crate::fault::Step;

/// Wider fields would not fit CUDA's own buffer.
const MAX_FIELD: u32 = 1 << 20;

enum Value {
    Int(c_int),
    Long(u64),
    Double(f64),
    Text(CString),
}

/// The arguments, each aligned to its size.
struct Arguments<'c, 'm, 'a> {
    caller: &'c mut Caller<'m, 'a>,
    next: u64,
    count: i32,
}

impl Arguments<'_, '_, '_> {
    fn take(&mut self, bytes: u32) -> Step<u64> {
        let address = self.next.checked_next_multiple_of(bytes.into()).unwrap_or(self.next);
        self.next = address.wrapping_add(bytes.into());
        self.count += 1;
        self.caller.read(address, bytes)
    }

    /// A width or a precision: digits, or `*` for an argument.
    fn number(&mut self, format: &mut &[u8]) -> Step<Option<i32>> {
        let number = match take_while(format, |byte| byte.is_ascii_digit()) {
            [] if skip(format, b'*') => self.take(4)? as i32,
            [] => return Ok(None),
            digits => String::from_utf8_lossy(digits).parse().unwrap_or(i32::MAX),
        };
        Ok(Some(number.clamp(-(MAX_FIELD as i32), MAX_FIELD as i32)))
    }

    /// Formats the conversion whose `%` has just been read. `None` if it is not one.
    fn convert(&mut self, format: &mut &[u8]) -> Step<Option<Vec<u8>>> {
        let flags = String::from_utf8_lossy(take_while(format, |byte| b"-+ #0".contains(&byte)));
        let width = self.number(format)?.unwrap_or(0);
        let precision = if skip(format, b'.') { self.number(format)?.unwrap_or(0) } else { -1 };
        let length = take_while(format, |byte| b"hljzt".contains(&byte));
        let Some(&conversion) = format.split_off_first() else { return Ok(None) };
        let (length, value) = match (conversion, length) {
            (b'%', _) => return Ok(Some(vec![b'%'])),
            (b'c', _) | (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', b"") => ("", Value::Int(self.take(4)? as c_int)),
            (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', b"h") => ("h", Value::Int(self.take(4)? as c_int)),
            (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', b"hh") => ("hh", Value::Int(self.take(4)? as c_int)),
            (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', _) => ("ll", Value::Long(self.take(8)?)),
            (b'p', _) => ("", Value::Long(self.take(8)?)),
            (b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G', _) => {
                ("", Value::Double(f64::from_bits(self.take(8)?)))
            }
            (b's', _) => {
                let text = match self.take(8)? {
                    0 => b"(null)".to_vec(),
                    address => self.caller.string(address, usize::try_from(precision).unwrap_or(usize::MAX))?,
                };
                ("", Value::Text(CString::new(text).unwrap_or_default()))
            }
            _ => return Ok(None),
        };
        let specification = CString::new(format!("%{flags}*.*{length}{}", char::from(conversion))).unwrap_or_default();
        let print = |buffer: &mut [u8]| {
            let (start, size, format) = (buffer.as_mut_ptr().cast(), buffer.len(), specification.as_ptr());
            // SAFETY: the specification was built above for a width, a precision and one value of this very type.
            unsafe {
                match &value {
                    Value::Int(value) => libc::snprintf(start, size, format, width, precision, *value),
                    Value::Long(value) => libc::snprintf(start, size, format, width, precision, *value),
                    Value::Double(value) => libc::snprintf(start, size, format, width, precision, *value),
                    Value::Text(value) => libc::snprintf(start, size, format, width, precision, value.as_ptr()),
                }
            }
        };
        let mut text = vec![0; usize::try_from(print(&mut [])).unwrap_or(0) + 1];
        print(&mut text);
        text.pop();
        Ok(Some(text))
    }
}

/// The text, and the number of arguments that went into it.
pub(super) fn format(caller: &mut Caller, format: u64, arguments: u64) -> Step<(Vec<u8>, i32)> {
    let format = caller.string(format, usize::MAX)?;
    let (mut rest, mut text) = (&format[..], Vec::new());
    let mut arguments = Arguments { caller, next: arguments, count: 0 };
    loop {
        text.extend(take_while(&mut rest, |byte| byte != b'%'));
        let start = rest;
        if !skip(&mut rest, b'%') {
            return Ok((text, arguments.count));
        }
        let converted = arguments.convert(&mut rest)?;
        text.extend(converted.as_deref().unwrap_or(&start[..start.len() - rest.len()]));
    }
}

fn take_while<'a>(text: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|&&byte| wanted(byte)).count());
    taken
}

fn skip(text: &mut &[u8], byte: u8) -> bool {
    text.strip_prefix(&[byte]).map(|rest| *text = rest).is_some()
}
