//! Lays out memory probes: the screens in line, the calls behind the copy, and the routines behind the table.

use warpcount_sass::encode::{self, Condition, hopper};

use super::{Emitter, Target};
use crate::memory::{MemoryProbe, call, routine, screen};

impl<'u> Emitter<'u, '_> {
    pub(super) fn next_memory_probe(&self) -> Option<&'u MemoryProbe> {
        self.plan.memory.probes.get(self.next_screen)
    }

    pub(super) fn screens_before(&mut self, index: usize) {
        while let Some(probe) = self.next_memory_probe().filter(|probe| probe.before == index) {
            let number = self.next_screen;
            self.next_screen += 1;
            let start = self.code.words.len();
            self.interrupt();
            if probe.skips_idle {
                let if_idle = hopper::branch_if_all([Condition::of(probe.subject.guard).negation(), Condition::TRUE]);
                self.quick_jump(if_idle.waiting(probe.wait), Target::BehindScreen(number), index);
            }
            match &probe.screen {
                Some(loan) => {
                    screen::write(probe, loan, &self.plan.budget, &mut self.code.words);
                    self.link_last(Target::Call(number));
                    self.claim(index);
                }
                None => self.jump(encode::branch(), Target::Call(number), index),
            }
            self.code.memory[number].in_line = start..self.code.words.len();
        }
    }

    pub(super) fn calls(&mut self) {
        let memory = &self.plan.memory;
        for (number, probe) in memory.probes.iter().enumerate() {
            let start = self.code.words.len();
            let column = memory.first_column + probe.column;
            let call = call::write(probe, column, self.unit.family, &self.plan.budget, &mut self.code.words);
            self.link(call, Target::Routine(probe.routine));
            self.link_last(Target::BehindScreen(number));
            self.claim(probe.before);
            self.code.memory[number].out_of_line = start..self.code.words.len();
        }
    }

    pub(super) fn routines(&mut self) {
        for &routine in &self.plan.memory.routines {
            self.routines.push(self.code.words.len());
            routine::write(routine, self.unit, self.plan.derivation.columns.len(), &mut self.code.words);
            self.link_last(Target::Fixed(0));
        }
    }
}
