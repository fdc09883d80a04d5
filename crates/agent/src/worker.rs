//! Our threads in the program's process. They get none of its signals.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{OnceLock, mpsc};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{io, mem, ptr};

use warpcount_recorder::guard;

use crate::symbol::real_dlsym;

pub const POLL: Duration = Duration::from_millis(1);
const MOST_HELPERS: usize = 8;
const STARTING_TIME: Duration = Duration::from_millis(20);
/// Most waits are over within this time, and sleeping would make them longer.
const SPINNING: Duration = Duration::from_millis(20);

/// Polls while there is something to do, and otherwise sleeps until it is woken.
#[derive(Default)]
pub struct Worker {
    thread: OnceLock<Thread>,
    /// The thread parks only after a whole round without a call, so a busy launch path makes no system call.
    called: AtomicBool,
}

impl Worker {
    /// `pass` gives whether to come back unasked.
    pub fn spawn(&'static self, pass: impl Fn() -> bool + Send + 'static) -> io::Result<()> {
        without_signals(|| thread::Builder::new().name("warpcount".into()).spawn(move || self.run(pass)).map(drop))
    }

    /// Takes no lock, so a signal handler may call it.
    pub fn wake(&self) {
        // A call that the thread has yet to see brings two more passes, and reading costs a launch less than swapping.
        if self.called.load(Ordering::SeqCst) {
            return;
        }
        if let (false, Some(thread)) = (self.called.swap(true, Ordering::AcqRel), self.thread.get()) {
            thread.unpark();
        }
    }

    fn run(&self, pass: impl Fn() -> bool) {
        self.thread.get_or_init(thread::current);
        loop {
            let was_called = self.called.swap(false, Ordering::AcqRel);
            if guard(&pass).unwrap_or(true) || was_called {
                thread::sleep(POLL);
            } else {
                thread::park();
            }
        }
    }
}

/// Asks until the answer is `Some`, or the time is up.
pub fn poll<T>(limit: Duration, mut ask: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        match (ask(), started.elapsed()) {
            (Some(answer), _) => return Some(answer),
            (None, waited) if waited > limit => return None,
            (None, waited) if waited > SPINNING => thread::sleep(POLL),
            (None, _) => thread::yield_now(),
        }
    }
}

/// Asks until the answer is yes or an error. Gives false if the time is up first.
pub fn poll_until<E>(limit: Duration, mut is_done: impl FnMut() -> Result<bool, E>) -> Result<bool, E> {
    poll(limit, || Some(is_done()).filter(|answer| !matches!(answer, Ok(false)))).unwrap_or(Ok(false))
}

/// Tells `work` how many threads it may use. They end with it, so a fork finds no pool that has lost its threads.
pub fn with_helpers<T>(work: impl FnOnce(usize) -> T) -> T {
    without_signals(|| {
        let cores = thread::available_parallelism().map_or(1, usize::from).min(MOST_HELPERS);
        work(if cores > 1 && can_wait_for_threads() { cores } else { 1 })
    })
}

/// A new thread needs the loader's lock, which this one holds if it is running a library's constructor.
fn can_wait_for_threads() -> bool {
    let (started, news) = mpsc::channel();
    let scout = move || {
        // SAFETY: the name is a string.
        unsafe { real_dlsym()(libc::RTLD_DEFAULT, c"malloc".as_ptr()) };
        started.send(())
    };
    thread::Builder::new().spawn(scout).is_ok() && news.recv_timeout(STARTING_TIME).is_ok()
}

/// Threads that `body` starts inherit its mask.
pub fn without_signals<T>(body: impl FnOnce() -> T) -> T {
    struct Restore(libc::sigset_t);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: it is the set that the thread had.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const self.0, ptr::null_mut()) };
        }
    }
    // SAFETY: plain calls on our own signal sets.
    let _restore = unsafe {
        let mut all = mem::zeroed();
        let mut before = mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut before);
        Restore(before)
    };
    body()
}
