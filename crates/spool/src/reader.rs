//! Streams the records of one file, passing over those that are torn or damaged.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::frame::{Header, MAGIC, is_other_version};
use crate::resync::Resync;
use crate::{Counts, Outcome, Record, SpoolError};

const BUFFER_BYTES: usize = 128 << 10;

/// Reads the file as it was when opened, even if its process is still writing.
pub struct Reader {
    path: PathBuf,
    input: BufReader<File>,
    length: u64,
    /// The bytes after the last whole record.
    remaining: u64,
    /// The damaged bytes before it.
    skipped: u64,
    resync: Resync,
    stopped: bool,
    damaged_magic: bool,
    /// The first byte of the records to pass over.
    unwanted: Option<u8>,
    payload: Vec<u8>,
}

impl Reader {
    /// Damage to the file's first bytes is no error, since each record has its own checksum.
    pub fn open(path: &Path) -> Result<Self, SpoolError> {
        let file = File::open(path).map_err(SpoolError::at(path))?;
        let length = file.metadata().map_err(SpoolError::at(path))?.len();
        let mut reader = Self {
            path: path.to_owned(),
            input: BufReader::with_capacity(BUFFER_BYTES, file),
            length,
            remaining: length,
            skipped: 0,
            resync: Resync::default(),
            stopped: length < MAGIC.len() as u64,
            damaged_magic: false,
            unwanted: None,
            payload: Vec::new(),
        };
        if !reader.stopped {
            let magic = reader.read_array()?;
            if is_other_version(magic) {
                return Err(SpoolError::Version(reader.path));
            }
            reader.damaged_magic = magic != MAGIC;
            reader.remaining -= MAGIC.len() as u64;
        }
        Ok(reader)
    }

    /// Whether the bytes before the first record are not those that were written.
    pub fn has_damaged_magic(&self) -> bool {
        self.damaged_magic
    }

    /// Outcomes are then checked but not decoded, which is most of the work.
    pub fn without_outcomes(self) -> Self {
        let sample = Record::Outcome { launch: 0, outcome: Outcome::Counted(Counts::default()) };
        Self { unwanted: postcard::to_stdvec(&sample).ok().and_then(|bytes| bytes.first().copied()), ..self }
    }

    /// Goes on from an earlier reader's [`Self::position`].
    pub fn resume(mut self, position: u64) -> Result<Self, SpoolError> {
        if (self.position()..=self.length).contains(&position) {
            self.input.seek(SeekFrom::Start(position)).map_err(SpoolError::at(&self.path))?;
            self.remaining = self.length - position;
        }
        Ok(self)
    }

    /// Where the last whole record that has been read ends.
    pub fn position(&self) -> u64 {
        self.length - self.remaining
    }

    /// `None` at the end of the whole records.
    pub fn next_record(&mut self) -> Result<Option<Record>, SpoolError> {
        let record = if self.stopped { None } else { self.read_record()? };
        self.stopped = record.is_none();
        Ok(record)
    }

    /// Once [`Self::next_record`] has given `None`: how many bytes at the end were not whole records.
    pub fn torn_bytes(&self) -> u64 {
        self.remaining
    }

    /// How many damaged bytes have been passed over on the way to whole records.
    pub fn skipped_bytes(&self) -> u64 {
        self.skipped
    }

    fn read_record(&mut self) -> Result<Option<Record>, SpoolError> {
        loop {
            if let Some(remaining) = self.read_payload()? {
                if self.unwanted.is_some_and(|unwanted| self.payload.first() == Some(&unwanted)) {
                    self.remaining = remaining;
                    continue;
                }
                if let Ok(record) = postcard::from_bytes(&self.payload) {
                    self.remaining = remaining;
                    return Ok(Some(record));
                }
            }
            if !self.skip_damage()? {
                return Ok(None);
            }
        }
    }

    /// Gives whether a whole record follows.
    fn skip_damage(&mut self) -> Result<bool, SpoolError> {
        let damage = self.position();
        let next = self.resync.next_record(self.input.get_ref(), damage, self.length);
        let Some(next) = next.map_err(SpoolError::at(&self.path))? else { return Ok(false) };
        self.input.seek(SeekFrom::Start(next)).map_err(SpoolError::at(&self.path))?;
        self.skipped += next - damage;
        self.remaining = self.length - next;
        Ok(true)
    }

    /// Gives how many bytes follow it, if it is whole.
    fn read_payload(&mut self) -> Result<Option<u64>, SpoolError> {
        let Some(after_header) = self.remaining.checked_sub(Header::BYTES as u64) else { return Ok(None) };
        let header = Header::from_bytes(self.read_array()?);
        let Some(after_payload) = after_header.checked_sub(header.length.into()) else { return Ok(None) };
        self.payload.resize(header.length as usize, 0);
        self.input.read_exact(&mut self.payload).map_err(SpoolError::at(&self.path))?;
        Ok((Header::of(&self.payload) == header).then_some(after_payload))
    }

    fn read_array<const N: usize>(&mut self) -> Result<[u8; N], SpoolError> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes).map_err(SpoolError::at(&self.path))?;
        Ok(bytes)
    }
}
