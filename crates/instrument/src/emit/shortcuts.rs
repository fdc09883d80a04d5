//! The branches that let a whole group pass the end of a block, and send any other to the original instruction.

use warpcount_sass::encode::{self, Condition, hopper};
use warpcount_sass::{Control, Word};

use super::{Emitter, Label, Target};
use crate::endings::{Ending, Taking};
use crate::plan::Place;
use crate::probe::{PREDICATE_REST, SLOW_RESULT};

impl Emitter<'_, '_> {
    pub(super) fn shortcut(&mut self, block: usize, last: usize) {
        let (missed, detour) = (Target::Block(block, Label::Missed), Target::Block(block, Label::Detour));
        let taking = Taking::of(self.unit, last);
        let has_detour = self.plan.has(block, Place::Taken);
        let taken = |target| if has_detour { detour } else { Target::Block(target, Label::Body) };
        match self.plan.endings[block] {
            Ending::Splits { target, vote: Some(agree) } => {
                let (wait, condition) = (self.unit.words[last].control().wait, taking.single());
                self.interrupt();
                self.code.words.extend([
                    encode::nop().waiting(wait).stalling(PREDICATE_REST),
                    encode::agree(agree, condition.unwrap_or(Condition::TRUE)).stalling(SLOW_RESULT),
                ]);
                self.jump(encode::branch().guarded(Condition::is_not(agree)), missed, last);
                self.copy(last..last + 1);
                self.link_last(taken(target));
            }
            // The detour tells a split from a branch that all take, so falling through costs nothing.
            Ending::Splits { .. } if self.tests_in_detour(block).is_some() => {
                self.stand_in(hopper::branch_if_any(taking.0), detour, last);
            }
            Ending::Splits { target, .. } => {
                self.stand_in(hopper::branch_if_all(taking.0), taken(target), last);
                self.probes(block, Place::Untaken, last);
                // The branch before it has waited and stalled for the instruction.
                self.quick_jump(hopper::branch_if_any(taking.0), missed, last);
            }
            Ending::Thins => self.stand_in(hopper::branch_if_any(taking.0), detour, last),
            _ => {
                self.jump(hopper::branch_unless_whole(), missed, last);
                self.copy(last..last + 1);
            }
        }
    }

    pub(super) fn detour(&mut self, block: usize) {
        let Some(target) = self.plan.endings[block].target().filter(|_| self.plan.has(block, Place::Taken)) else {
            return;
        };
        self.label(block, Label::Detour);
        if let Some(condition) = self.tests_in_detour(block) {
            let stays = [condition.negation(), Condition::TRUE];
            let last = self.blocks.all[block].range.end - 1;
            self.stand_in(hopper::branch_if_any(stays), Target::Block(block, Label::Missed), last);
        }
        self.probes(block, Place::Taken, self.blocks.all[target].range.start);
        self.jump_to_body(target);
    }

    /// Some lanes exit. If all do, the group needs none of the probes that tell how it parted.
    pub(super) fn whole_exit(&mut self, block: usize, last: usize) {
        self.label(block, Label::Detour);
        let stays = [Condition::of(self.unit.decoded[last].guard).negation(), Condition::TRUE];
        self.stand_in(hopper::branch_if_any(stays), Target::Block(block, Label::Missed), last);
        self.probes(block, Place::Taken, last);
        self.jump(encode::branch(), Target::Block(block, Label::Original), last);
    }

    /// The branch's condition, if its detour is for every group in which some lanes have it.
    fn tests_in_detour(&self, block: usize) -> Option<Condition> {
        let condition = Taking::of(self.unit, self.blocks.all[block].range.end - 1).single();
        let is_direct = matches!(self.plan.endings[block], Ending::Splits { vote: None, .. });
        condition.filter(|_| is_direct && self.plan.has(block, Place::Taken))
    }

    /// A branch that may run in place of the instruction `last`, and so waits and stalls as that does.
    fn stand_in(&mut self, branch: Word, target: Target, last: usize) {
        self.jump(branch.with_control(Control { reuse: 0, ..self.unit.words[last].control() }), target, last);
    }
}
