//! Counts the program's streams that are being captured. Waiting for a whole context, or asking about one, spoils them.

use std::sync::atomic::{AtomicUsize, Ordering};

use warpcount_driver_api::cuda::{Status, Stream};

use super::stream::is_capturing;
use crate::error::Result;

#[derive(Default)]
pub struct Captures(AtomicUsize);

impl Captures {
    pub fn are_open(&self) -> bool {
        self.0.load(Ordering::Relaxed) > 0
    }

    /// Whether work for this stream would be captured. It fails if the driver would refuse such work.
    pub fn include(&self, stream: Stream) -> Result<bool> {
        // The legacy stream is never captured, and only another stream's capture can make the driver refuse it.
        if stream == Stream::LEGACY && !self.are_open() {
            return Ok(false);
        }
        is_capturing(stream)
    }

    /// `real` is the program's call.
    pub fn begin(&self, real: impl FnOnce() -> Status) -> Status {
        let status = real();
        self.0.fetch_add(usize::from(status == Status::SUCCESS), Ordering::Relaxed);
        status
    }

    /// The call also ends a capture that has been spoiled, although it then fails. So the stream is asked.
    pub fn end(&self, stream: Stream, real: impl FnOnce() -> Status) -> Status {
        let was_capturing = is_capturing(stream).is_ok_and(|is_capturing| is_capturing);
        let status = real();
        if was_capturing && is_capturing(stream).is_ok_and(|is_capturing| !is_capturing) {
            let _ = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |open| open.checked_sub(1));
        }
        status
    }
}
