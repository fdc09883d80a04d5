//! Waits for the program and for what it leaves running, and passes signals in and the exit status out.
//!
//! None of the signals that ask a program to stop ends the recorder before the profile is written. One that was ignored
//! when we started, as under nohup or a script's `&`, stays ignored, by us and by the program.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus};
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use anyhow::{Result, ensure};
use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitOptions};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ};
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use signal_hook::iterator::{Pending, SignalsInfo};
use signal_hook::low_level;
use warpcount_profile::{Notice, NoticeKind};

use super::witness::Witness;
use crate::recording::Recording;
use crate::terminal;

/// Catching SIGXFSZ also turns a limit on the size of files into an ordinary error.
const PASSED_ON: [i32; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ];

/// How long processes that outlive the program get to begin using CUDA. After it they are taken for daemons.
const GRACE: Duration = Duration::from_secs(10);
/// With `__WNOTHREAD`, which leaves the tools that our other threads run for them to wait for.
const REAPING: WaitOptions = WaitOptions::NOHANG.union(WaitOptions::from_bits_retain(0x2000_0000));
/// How long a signal is held back. Slurm and systemd signal the processes of a job in turn, and may come to us first.
const SPREADING: Duration = Duration::from_millis(50);
const SILENT_WAIT: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub struct CannotStart {
    pub program: PathBuf,
    pub error: io::Error,
}

impl CannotStart {
    /// As a shell would give it.
    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(if self.error.kind() == ErrorKind::NotFound { 127 } else { 126 })
    }
}

impl fmt::Display for CannotStart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let program = self.program.display();
        write!(f, "cannot run {program}: {}", self.error)?;
        let not_on_path = self.error.kind() == ErrorKind::NotFound && self.program.components().count() == 1;
        if not_on_path && self.program.is_file() { write!(f, "; write ./{program}") } else { Ok(()) }
    }
}

impl std::error::Error for CannotStart {}

pub struct Ending {
    pub status: ExitStatus,
    pub notices: Vec<Notice>,
}

pub struct Supervisor {
    signals: SignalsInfo<WithRawSiginfo>,
    /// Whoever started us may have left SIGCHLD blocked. Then nothing tells us that the program has ended.
    must_poll: bool,
}

impl Supervisor {
    pub fn new() -> Result<Self> {
        let (ignored, blocked) = (SignalSet::own("SigIgn:"), SignalSet::own("SigBlk:"));
        let caught = PASSED_ON.into_iter().filter(|&signal| !ignored.contains(signal));
        // Orphans then become our children. If the system refuses, only those that already record are waited for.
        let _ = process::set_child_subreaper(Some(process::getpid()));
        Ok(Self { signals: SignalsInfo::new(caught.chain([SIGCHLD]))?, must_poll: blocked.contains(SIGCHLD) })
    }

    /// An error means that the program never started.
    pub fn run(&mut self, command: &mut Command, recording: &Recording) -> Result<Ending> {
        // Without one, as in a container that has no shell, a signal to the group is passed on like any other.
        let witness = Witness::start(&PASSED_ON).ok();
        // A shell may have left us children of its own, such as the `tee` of `2> >(tee log)`.
        let inherited = live_children();
        ensure!(!self.interrupted(), "interrupted before the program started");
        let child = command.spawn().map_err(|error| CannotStart { program: command.get_program().into(), error })?;
        let status = self.wait_for_program(Pid::from_child(&child), witness);
        let mut notices = Vec::new();
        if let Some(signal) = status.signal() {
            let name = low_level::signal_name(signal).map_or_else(|| format!("signal {signal}"), str::to_owned);
            let message = format!("the program was killed by {name}");
            notices.push(Notice { kind: NoticeKind::Incomplete, process: None, message });
        }
        notices.extend(self.wait_for_orphans(recording, &inherited));
        Ok(Ending { status, notices })
    }

    fn wait_for_program(&mut self, program: Pid, mut witness: Option<Witness>) -> ExitStatus {
        loop {
            while let Ok(Some((pid, status))) = process::wait(REAPING) {
                if pid == program {
                    // The Ctrl-C that ended it must not also end the wait for its children.
                    self.interrupted();
                    return ExitStatus::from_raw(status.as_raw());
                }
            }
            let arrived = if self.must_poll {
                thread::sleep(POLL);
                self.signals.pending()
            } else {
                self.signals.wait()
            };
            let mut arrived = requests(arrived);
            if !arrived.is_empty() {
                thread::sleep(SPREADING);
                arrived.extend(requests(self.signals.pending()));
                relay(&arrived, program, &mut witness);
            }
        }
    }

    fn wait_for_orphans(&mut self, recording: &Recording, inherited: &HashSet<u32>) -> Option<Notice> {
        let (start, mut announced) = (Instant::now(), false);
        let notice = |kind, message: &str| Some(Notice { kind, process: None, message: message.to_owned() });
        loop {
            let (children, writers) = (!live_children().is_subset(inherited), recording.has_live_writers());
            if !children && !writers {
                return None;
            }
            if self.interrupted() {
                return notice(NoticeKind::Incomplete, "processes that outlived the program were still running");
            }
            if !writers && start.elapsed() > GRACE {
                let message = "processes that outlived the program had launched nothing, and were left running";
                return notice(NoticeKind::Note, message);
            }
            if start.elapsed() > SILENT_WAIT && !std::mem::replace(&mut announced, true) {
                terminal::say("waiting for processes that have outlived the program; Ctrl-C saves the profile now");
            }
            thread::sleep(POLL);
        }
    }

    /// Takes the signals that have come.
    fn interrupted(&mut self) -> bool {
        self.signals.pending().filter(|signal| signal.si_signo != SIGCHLD).count() != 0
    }
}

/// A signal that has come to us.
struct Request {
    signal: i32,
    is_from_kernel: bool,
}

impl Request {
    /// The terminal's keys signal the whole group. A terminal that hangs up tells only its session's leader, which we
    /// are under `ssh -t` or in a tmux window.
    fn is_known_to_reach_group(&self) -> bool {
        self.is_from_kernel && !(self.signal == SIGHUP && process::getsid(None) == Ok(process::getpid()))
    }
}

fn requests(signals: Pending<WithRawSiginfo>) -> Vec<Request> {
    let signals = signals.filter(|signal| signal.si_signo != SIGCHLD);
    signals.map(|signal| Request { signal: signal.si_signo, is_from_kernel: signal.si_code > 0 }).collect()
}

/// Sends the program the signals that it has not had already.
fn relay(requests: &[Request], program: Pid, witness: &mut Option<Witness>) {
    let seen = witness.as_mut().and_then(|witness| witness.take_seen(requests.iter().map(|it| it.signal)).ok());
    if seen.is_none() {
        *witness = None;
    }
    let seen = seen.unwrap_or_default();
    // Some programs, `timeout` among them, make a group of their own.
    let is_in_our_group = process::getpgid(Some(program)) == Ok(process::getpgrp());
    let has_had =
        |request: &Request| is_in_our_group && (request.is_known_to_reach_group() || seen.contains(&request.signal));
    for request in requests.iter().filter(|request| !has_had(request)) {
        // It fails only if the program has just ended.
        let _ = Signal::from_named_raw(request.signal).map(|signal| process::kill_process(program, signal));
    }
}

/// The children that are still running. It reaps the others.
fn live_children() -> HashSet<u32> {
    loop {
        match process::wait(REAPING) {
            Ok(Some(_)) => {}
            Ok(None) => break,
            Err(_) => return HashSet::new(),
        }
    }
    let ours = |pid: &u32| status_field(&pid.to_string(), "PPid:") == Some(std::process::id().to_string());
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(ours).collect()
}

fn status_field(process: &str, name: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    String::from_utf8_lossy(&status).lines().find_map(|line| Some(line.strip_prefix(name)?.trim().to_owned()))
}

/// Bit 0 is signal 1.
struct SignalSet(u64);

impl SignalSet {
    /// A field of this process's status. It is empty if the system does not say.
    fn own(field: &str) -> Self {
        Self(status_field("self", field).and_then(|mask| u64::from_str_radix(&mask, 16).ok()).unwrap_or(0))
    }

    fn contains(&self, signal: i32) -> bool {
        self.0 >> (signal - 1) & 1 != 0
    }
}

/// Ends as the program did. Dying of the same signal is what makes a shell's loop stop at Ctrl-C.
pub fn pass_on(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else { return ExitCode::from(status.code().unwrap_or(1) as u8) };
    // Our core must not overwrite the program's.
    let _ = process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    let _ = low_level::emulate_default_handler(signal);
    ExitCode::from(128 + signal as u8)
}
