//! The command's own words. They go to the standard error, and a closed one is no reason to stop.

use std::fmt::Display;
use std::io::{self, Write};
use std::os::fd::AsFd;

use warpcount_report::table::printable;

/// One line, whatever the message holds.
pub fn say(message: impl Display) {
    let line = format!("warpcount: {}\n", printable(&message.to_string()));
    let _ = io::stderr().write_all(line.as_bytes());
}

/// `None` if the stream is no terminal.
pub fn width(stream: impl AsFd) -> Option<usize> {
    rustix::termios::tcgetwinsize(stream).ok().map(|size| size.ws_col.into()).filter(|&columns| columns != 0)
}

/// Whether the reader of our output went away, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
