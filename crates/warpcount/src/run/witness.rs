//! Tells a signal that was sent to warpcount alone from one that was sent to its whole process group or job.
//!
//! The program has had the second kind already, but nothing in a signal says which kind it is. So an idle process stands
//! beside the program, and whatever reaches that has reached the program too. It is a shell and no copy of warpcount,
//! which `pkill warpcount` would hit as well.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// Prints the number of each signal among its arguments that it gets, and answers each line of input with an empty one.
/// A signal makes `read` fail, as the end of the input does.
const SCRIPT: &str = r#"
for signal; do trap "echo $signal; interrupted=yes" "$signal"; done
while :; do
    interrupted=
    if read -r line; then echo; elif [ -z "$interrupted" ]; then exit; fi
done"#;

/// A witness that takes longer has been stopped.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Witness {
    process: Child,
    socket: BufReader<UnixStream>,
    /// The signals that it has reported, and that have not yet been matched with ours.
    seen: HashSet<i32>,
}

impl Witness {
    /// Returns once it is ready for these signals.
    pub fn start(signals: &[i32]) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        let process = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "witness"])
            .args(signals.iter().map(i32::to_string))
            .env_clear()
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::null())
            .spawn()?;
        let mut witness = Self { process, socket: BufReader::new(ours), seen: HashSet::new() };
        witness.ask().map(|()| witness)
    }

    /// Gives those of `signals` that have reached it too, and forgets them. After an error it is of no use.
    pub fn take_seen(&mut self, signals: impl Iterator<Item = i32>) -> io::Result<HashSet<i32>> {
        self.ask()?;
        Ok(signals.filter(|signal| self.seen.remove(signal)).collect())
    }

    /// A shell runs its traps before its next command, so the answer follows the reports of all earlier signals.
    fn ask(&mut self) -> io::Result<()> {
        self.socket.get_mut().write_all(b"\n")?;
        for line in (&mut self.socket).lines() {
            match line?.parse() {
                Ok(signal) => _ = self.seen.insert(signal),
                Err(_) => return Ok(()),
            }
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // If it has been reaped with our other children, its number may be another process's by now.
        if let Ok(None) = self.process.try_wait() {
            let _ = self.process.kill();
            let _ = self.process.wait();
        }
    }
}
