//! Streams the records of one file, up to the first that is torn or damaged.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use crate::frame::{Header, MAGIC};
use crate::{Record, SpoolError};

/// Reads the file as it was when opened, even if its process is still writing.
pub struct Reader {
    path: PathBuf,
    input: BufReader<File>,
    /// The bytes after the last whole record.
    remaining: u64,
    stopped: bool,
    payload: Vec<u8>,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self, SpoolError> {
        let file = File::open(path).map_err(SpoolError::at(path))?;
        let remaining = file.metadata().map_err(SpoolError::at(path))?.len();
        let stopped = remaining < MAGIC.len() as u64;
        let mut reader =
            Self { path: path.to_owned(), input: BufReader::new(file), remaining, stopped, payload: Vec::new() };
        if !stopped {
            if reader.read_array()? != MAGIC {
                return Err(SpoolError::Version(reader.path));
            }
            reader.remaining -= MAGIC.len() as u64;
        }
        Ok(reader)
    }

    /// `None` at the end of the whole records.
    pub fn next_record(&mut self) -> Result<Option<Record>, SpoolError> {
        let record = if self.stopped { None } else { self.read_frame()? };
        self.stopped = record.is_none();
        Ok(record)
    }

    /// Once [`Self::next_record`] has given `None`: how many bytes at the end were not whole records.
    pub fn torn_bytes(&self) -> u64 {
        self.remaining
    }

    fn read_frame(&mut self) -> Result<Option<Record>, SpoolError> {
        let Some(after_header) = self.remaining.checked_sub(Header::BYTES as u64) else { return Ok(None) };
        let header = Header::from_bytes(self.read_array()?);
        let Some(after_payload) = after_header.checked_sub(header.length.into()) else { return Ok(None) };
        self.payload.resize(header.length as usize, 0);
        self.input.read_exact(&mut self.payload).map_err(SpoolError::at(&self.path))?;
        if Header::of(&self.payload) != header {
            return Ok(None);
        }
        let Ok(record) = postcard::from_bytes(&self.payload) else { return Ok(None) };
        self.remaining = after_payload;
        Ok(Some(record))
    }

    fn read_array<const N: usize>(&mut self) -> Result<[u8; N], SpoolError> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes).map_err(SpoolError::at(&self.path))?;
        Ok(bytes)
    }
}
