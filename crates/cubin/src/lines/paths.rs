//! The path of a source file, from the folder and the name in a line table.
//!
//! PTX spells a path as a C string, with `é` as `\303\251`. ptxas does not undo that, and parts the folder from the name
//! at the last slash or backslash, even if that backslash begins an escape.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

pub(super) fn join(folder: &[u8], name: &[u8]) -> PathBuf {
    let with_slash = if folder.is_empty() || name.starts_with(b"/") {
        name.to_vec()
    } else {
        [folder.strip_suffix(b"/").unwrap_or(folder), b"/", name].concat()
    };
    let readings = [unescape(&with_slash), unescape(&[folder, b"\\", name].concat())];
    // Only the right separator leaves whole escapes that make whole characters.
    let text = readings.iter().flatten().find(|path| str::from_utf8(path).is_ok());
    let path = text.or(readings[0].as_ref()).unwrap_or(&with_slash);
    OsString::from_vec(path.clone()).into()
}

/// `None` if a backslash begins no escape.
fn unescape(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (byte, rest) = match *text {
            [] => return Some(bytes),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ref rest @ ..] => {
                ((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'), rest)
            }
            [b'\\', quoted @ (b'\\' | b'"'), ref rest @ ..] => (quoted, rest),
            [b'\\', b't', ref rest @ ..] => (b'\t', rest),
            [b'\\', b'n', ref rest @ ..] => (b'\n', rest),
            [b'\\', ..] => return None,
            [byte, ref rest @ ..] => (byte, rest),
        };
        bytes.push(byte);
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_undone_wherever_the_path_was_parted() {
        let cases: [(&str, &str, &[u8]); 9] = [
            ("/home", "251.cu", b"/home/251.cu"),
            ("", "app.cu", b"app.cu"),
            ("/home", "/app.cu", b"/app.cu"),
            (r"/jos\303\251", "251.cu", "/josé/251.cu".as_bytes()),
            (r"/jos\303\251/n\303", "251.cu", "/josé/né.cu".as_bytes()),
            (r"/jos\351", "app.cu", b"/jos\xe9/app.cu"),
            (r"/a\\b", "app.cu", br"/a\b/app.cu"),
            (r"/home/a\", "b.cu", br"/home/a\b.cu"),
            (r"/not\escaped", "app.cu", br"/not\escaped/app.cu"),
        ];
        for (folder, name, path) in cases {
            let joined = join(folder.as_bytes(), name.as_bytes());
            assert_eq!(joined.as_os_str().as_encoded_bytes(), path, "{folder} {name}");
        }
    }
}
