//! Gives instructions the stalls that make each one issue no sooner than it may.

use warpcount_sass::{Word, encode};

const LONGEST_STALL: u8 = 15;

/// Cycles count from the start of one probe. A wait for a scoreboard can only make things later.
pub struct Timeline<'t> {
    out: &'t mut Vec<Word>,
    /// Where the probe starts in `out`.
    start: usize,
    /// When the next instruction would issue.
    now: u8,
}

impl<'t> Timeline<'t> {
    pub fn new(out: &'t mut Vec<Word>) -> Self {
        Self { start: out.len(), out, now: 0 }
    }

    /// Gives the cycle in which the instruction issues.
    pub fn push(&mut self, word: Word) -> u8 {
        self.at(0, word)
    }

    /// The same, but not before this cycle.
    pub fn at(&mut self, cycle: u8, word: Word) -> u8 {
        self.stall_until(cycle);
        self.out.push(word);
        let issued = self.now;
        self.now += word.control().stall;
        issued
    }

    pub fn stall_until(&mut self, cycle: u8) {
        while self.now < cycle {
            match self.out[self.start..].last_mut().filter(|last| last.control().stall < LONGEST_STALL) {
                Some(last) => {
                    let more = (cycle - self.now).min(LONGEST_STALL - last.control().stall);
                    *last = last.stalling(last.control().stall + more);
                    self.now += more;
                }
                None => _ = self.push(encode::nop()),
            }
        }
    }
}
