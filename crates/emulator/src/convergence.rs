//! Which lanes of a warp run together, and which wait.
//!
//! A branch that lanes disagree on splits their group. A group runs until it waits, yields or exits. Groups join only
//! where they have waited for each other; meeting at the same instruction by chance does not join them. Every live
//! lane is in exactly one group: the running one, a ready one or a waiting one.

use std::collections::VecDeque;

use crate::program::{Barrier, Pc};
use crate::registers::Registers;
use crate::rows::{Destination, Mask, Row, first_lane};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Group {
    pub pc: Pc,
    pub lanes: Mask,
}

#[derive(Clone, Copy, Debug)]
pub enum Wait {
    /// At `BSYNC`. A convergence barrier is a row: each lane holds the lanes that it is to meet.
    Converge(Destination),
    /// At `WARPSYNC`, for these members.
    Gather(Mask),
    Collective(Mask),
    /// At `BAR`, for the rest of the warp and then for other warps.
    Barrier(Barrier),
    ClusterArrive,
    ClusterPhase,
}

#[derive(Default)]
pub struct Convergence {
    pub live: Mask,
    /// The last runs next.
    ready: VecDeque<Group>,
    /// Each group's `pc` is the instruction after the one it waits at. The latest to arrive is last.
    waiting: Vec<(Group, Wait)>,
    /// Ready lanes that convergence barriers do not wait for.
    yielded: Mask,
}

impl Convergence {
    pub fn start(&mut self, lanes: Mask) {
        (self.live, self.yielded) = (lanes, 0);
        self.waiting.clear();
        self.ready.clear();
        self.ready.push_back(Group { pc: 0, lanes });
    }

    /// Makes a group ready to run before all others.
    #[inline]
    pub fn push(&mut self, group: Group) {
        if group.lanes != 0 {
            self.ready.push_back(group);
        }
    }

    /// Makes a group ready to run after all others, which need not wait for it at convergence barriers.
    pub fn give_way(&mut self, group: Group) {
        self.yielded |= group.lanes;
        self.ready.push_front(group);
    }

    /// Makes the group that would run next give way.
    pub fn rotate(&mut self) {
        if let Some(group) = self.ready.pop_back() {
            self.give_way(group);
        }
    }

    pub fn wait(&mut self, group: Group, wait: Wait, registers: &Registers) {
        // Lanes that leave a loop one by one pile up at one instruction. Keeping them as one group keeps this cheap.
        if let Wait::Converge(barrier) = wait {
            let expected = registers.read(barrier.source());
            let alike = |other: Mask| expected[first_lane(other)] == expected[first_lane(group.lanes)];
            if let Some((known, _)) = self.waiting.iter_mut().find(|(it, _)| it.pc == group.pc && alike(it.lanes)) {
                known.lanes |= group.lanes;
                return;
            }
        }
        self.waiting.push((group, wait));
    }

    /// The group to run now. `None` if all lanes have exited or wait for something outside the warp.
    #[inline]
    pub fn next(&mut self, registers: &mut Registers) -> Option<Group> {
        if !self.waiting.is_empty() {
            self.release_complete(registers);
        }
        let group = self.ready.pop_back()?;
        self.yielded &= !group.lanes;
        Some(group)
    }

    fn release_complete(&mut self, registers: &mut Registers) {
        while let Some((wait, arrived)) = self.find_complete(registers) {
            self.release(wait, arrived, registers);
        }
        // A convergence barrier is only a wish: it opens when the lanes that it waits for are stuck themselves.
        let converging = self.waiting.iter().rfind(|(_, wait)| matches!(wait, Wait::Converge(_)));
        if let Some(&(group, wait)) = converging.filter(|_| self.ready.is_empty()) {
            self.release(wait, group.lanes, registers);
        }
    }

    /// A wait that everybody has arrived at, and their lanes.
    fn find_complete(&self, registers: &Registers) -> Option<(Wait, Mask)> {
        self.waiting.iter().rev().find_map(|&(group, wait)| {
            let (members, excused) = match wait {
                Wait::Converge(barrier) => (registers.read(barrier.source())[first_lane(group.lanes)], self.yielded),
                Wait::Gather(members) | Wait::Collective(members) => (members, 0),
                _ => return None,
            };
            let alike = |other: Wait| match (wait, other) {
                (Wait::Converge(a), Wait::Converge(b)) => a == b,
                (Wait::Gather(a), Wait::Gather(b)) | (Wait::Collective(a), Wait::Collective(b)) => {
                    (a ^ b) & self.live == 0
                }
                _ => false,
            };
            let others = self.waiting.iter().filter(|(other, wait)| other.lanes & members != 0 && alike(*wait));
            let arrived = others.fold(group.lanes, |arrived, (other, _)| arrived | other.lanes);
            (members & self.live & !excused & !arrived == 0).then_some((wait, arrived))
        })
    }

    fn release(&mut self, wait: Wait, lanes: Mask, registers: &mut Registers) {
        if let Wait::Converge(barrier) = wait {
            leave(registers, barrier, lanes, self.live);
        }
        self.resume(lanes, matches!(wait, Wait::Collective(_)));
    }

    /// Makes the waiting groups within `lanes` ready. Those at one instruction join; with `together` all do, at
    /// the instruction of the last to arrive.
    pub fn resume(&mut self, lanes: Mask, together: bool) {
        let first_resumed = self.ready.len();
        for (group, _) in self.waiting.extract_if(.., |(group, _)| group.lanes & lanes != 0) {
            match self.ready.range_mut(first_resumed..).find(|other| together || other.pc == group.pc) {
                Some(other) => *other = Group { lanes: other.lanes | group.lanes, ..group },
                None => self.ready.push_back(group),
            }
        }
    }

    pub fn waiting(&self) -> &[(Group, Wait)] {
        &self.waiting
    }

    /// The groups that wait, then those that are ready.
    pub fn groups(&self) -> impl Iterator<Item = Group> {
        self.waiting.iter().map(|&(group, _)| group).chain(self.ready.iter().copied())
    }
}

/// Takes `lanes` out of a convergence barrier, so that its other members no longer expect them.
pub fn leave(registers: &mut Registers, barrier: Destination, lanes: Mask, live: Mask) {
    let expected = registers.read(barrier.source());
    let staying = expected[first_lane(lanes)] & live & !lanes;
    if staying != 0 {
        let rest = Row::from_fn(|lane| expected[lane] & !lanes);
        registers.write(barrier, &rest, staying);
    }
}
