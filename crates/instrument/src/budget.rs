//! What a whole kernel leaves to its probes.

use std::ffi::OsStr;

use warpcount_sass::encode::STACK_POINTER;
use warpcount_sass::{Family, Guard, Register, RegisterSet};

use crate::allocation::usable_everywhere;
use crate::scratch::{PREDICATES, dead_predicate};
use crate::unit::Unit;

/// The driver's functions count their uniform registers from the bottom, and stay far below this one.
const ABOVE_THE_DRIVER: u8 = 48;
/// The compiler leaves those below this one alone, so even a kernel that takes all others has two pairs to spare.
const FIRST_COMPILED: u8 = 4;

/// Makes probes do without what a kernel has to spare, so that tests reach the rare forms with any kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProbeForm {
    /// The fastest probe that fits.
    #[default]
    Fastest,
    /// The same with every forecast turned round, so that the paths that should be rare are the usual ones, and
    /// with the blocks out of order.
    Contrary,
    /// No register is set aside for the whole kernel, and from here on no guard has a filter.
    DeadRegisters,
    /// No general register counts as dead.
    BorrowedRegisters,
    /// No predicate counts as dead either, and no row's address is kept.
    SavedPredicate,
    /// No uniform register and no `BRA.U` is used, as on the architectures other than Hopper.
    Vector,
    /// The last resort everywhere: no uniform registers, and nothing counts as dead.
    Spilled,
    /// The same without the stack pointer, which hand-written kernels lack.
    Stackless,
}

impl ProbeForm {
    /// The environment variable that gives the agent one of [`Self::NAMES`].
    pub const VARIABLE: &str = "WARPCOUNT_PROBES";
    pub const NAMES: [(&str, ProbeForm); 8] = [
        ("fastest", Self::Fastest),
        ("contrary", Self::Contrary),
        ("dead", Self::DeadRegisters),
        ("borrowed", Self::BorrowedRegisters),
        ("saved", Self::SavedPredicate),
        ("vector", Self::Vector),
        ("spilled", Self::Spilled),
        ("stackless", Self::Stackless),
    ];

    /// From the value of [`Self::VARIABLE`], if it has one.
    pub fn named(name: Option<&OsStr>) -> Result<Self, UnknownForm> {
        let Some(name) = name.filter(|name| !name.is_empty()) else { return Ok(Self::default()) };
        let found = Self::NAMES.iter().find(|(known, _)| *known == name);
        found.map(|&(_, probe_form)| probe_form).ok_or_else(|| UnknownForm(name.to_string_lossy().into_owned()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} is {:?}, which is none of {}", ProbeForm::VARIABLE, .0, ProbeForm::NAMES.map(|(name, _)| name).join(", "))]
pub struct UnknownForm(String);

/// The uniform registers of the fast probe. The kernel uses none of them.
#[derive(Clone, Copy, Debug)]
pub struct Uniforms {
    /// A pair for the address of a row.
    pub address: u8,
    /// A pair with the address of this SM's counters.
    pub base: u8,
    /// A pair that can keep one lane's borrowed registers.
    pub spare: Option<u8>,
    /// A pair that keeps the address of the active lanes' row.
    pub active_row: Option<u8>,
}

/// The registers in which short loops count their rounds. The kernel uses none of them.
#[derive(Clone, Copy, Debug)]
pub struct Rounds {
    /// A uniform pair, which is 0 outside such a loop.
    pub count: u8,
    /// A uniform register that holds 1.
    pub step: u8,
    /// The general pair through which the count reaches memory.
    pub carrier: u8,
    /// [`Uniforms::active_row`].
    pub row: u8,
}

/// How a probe finds the free end of the stack.
#[derive(Clone, Copy, Debug)]
pub enum Stack {
    /// The kernel keeps a stack pointer, which the instruction of this index loads.
    Pointer { setup: usize },
    /// The kernel has no stack, and this uniform register can hold where one would start.
    Top(u8),
}

pub struct Budget {
    pub uniforms: Option<Uniforms>,
    /// A pair that the kernel never uses, and that holds 1 throughout. Only with `uniforms`.
    pub one: Option<u8>,
    /// A predicate that the kernel never uses, and that is true in one active lane throughout. Only with `uniforms`.
    pub elected: Option<u8>,
    /// Only with all of the above.
    pub rounds: Option<Rounds>,
    /// Whether shortcuts may use `BRA.U` and `BRA.DIV`, which have been measured only on Hopper.
    pub has_unanimous_branches: bool,
    /// The general registers that a probe may take, a pair at a time, where they exist.
    pub pairs: RegisterSet,
    /// What a probe must treat as live everywhere.
    pub withheld: RegisterSet,
    pub stack: Option<Stack>,
    /// A uniform predicate that no lane of the warp can be using.
    pub uniform_predicate: Option<u8>,
}

pub fn pair(even: u8) -> RegisterSet {
    [Register::General(even), Register::General(even + 1)].into_iter().collect()
}

impl Budget {
    pub fn new(unit: &Unit<'_>, probe_form: ProbeForm) -> Self {
        let (used, untouchable) = (unit.used, unit.untouchable);
        // R0 shares its pair with the stack pointer.
        let mut pairs = RegisterSet::general_below(u8::MAX) - pair(0) - untouchable;
        let is_hopper = unit.family == Family::Hopper && probe_form < ProbeForm::Vector;
        // Nothing promises that the driver spares the first ones too, so they are taken only if its call ends the launch.
        let spares_the_driver = |&even: &u8| even >= ABOVE_THE_DRIVER || even < FIRST_COMPILED && unit.only_asserts;
        let mut free = unused_uniform_pairs(used).filter(|even| !unit.leaves || spares_the_driver(even));
        let needed = (is_hopper && free.clone().count() >= 2).then(|| free.next().zip(free.next())).flatten();
        let may_reserve = needed.is_some() && probe_form < ProbeForm::DeadRegisters;
        let mut reserve = || {
            let is_unused = |&even: &u8| (pairs - used) & pair(even) == pair(even);
            (0..usable_everywhere(unit) - 1).step_by(2).find(is_unused).inspect(|&even| pairs.remove_pair(even))
        };
        let (one, second) = if may_reserve { (reserve(), reserve()) } else { (None, None) };
        let elected = dead_predicate(used).filter(|_| may_reserve);

        // The driver's code may use any register that it wants, and only probes of the lanes set theirs up again.
        let may_hold_top = || unit.family < Family::Blackwell && !unit.leaves && !uses_stack(unit);
        let pointer = stack_setup(unit).map(|setup| Stack::Pointer { setup });
        let spare = needed.filter(|_| one.is_none()).and_then(|_| free.next());
        let wants_top = (pointer.is_none() || probe_form == ProbeForm::Stackless) && may_hold_top();
        let stack = wants_top.then(|| free.next()).flatten().map(Stack::Top).or(pointer);
        let active_row = free.next().filter(|_| probe_form < ProbeForm::SavedPredicate);
        let uniforms = needed.map(|(address, base)| Uniforms { address, base, spare, active_row });
        let mut rounds =
            || Some(Rounds { carrier: second?, row: active_row?, count: free.next()?, step: free.next()? });
        let rounds = rounds().filter(|_| elected.is_some() && !unit.leaves);
        pairs |= second.filter(|_| rounds.is_none()).map(pair).unwrap_or_default();

        let withheld = match probe_form {
            ProbeForm::Fastest | ProbeForm::Contrary | ProbeForm::DeadRegisters | ProbeForm::Vector => {
                RegisterSet::EMPTY
            }
            ProbeForm::BorrowedRegisters => RegisterSet::GENERAL,
            ProbeForm::SavedPredicate | ProbeForm::Spilled | ProbeForm::Stackless => RegisterSet::ALL,
        };
        let is_free = |&number: &u8| !unit.leaves && !used.contains(Register::UniformPredicate(number));
        let uniform_predicate = (0..PREDICATES).rev().find(is_free);
        Budget {
            uniforms,
            one,
            elected,
            rounds,
            has_unanimous_branches: is_hopper,
            pairs,
            withheld,
            stack,
            uniform_predicate,
        }
    }

    /// The predicate that probes share.
    pub fn reserved(&self) -> RegisterSet {
        self.elected.map(Register::Predicate).into_iter().collect()
    }
}

fn unused_uniform_pairs(used: RegisterSet) -> impl Iterator<Item = u8> + Clone {
    let unused = move |number| !used.contains(Register::Uniform(number));
    (0..31).rev().map(|half| half * 2).filter(move |&even| unused(even) && unused(even + 1))
}

/// Recursive code may declare a stack of no bytes.
fn uses_stack(unit: &Unit<'_>) -> bool {
    unit.kernel().stack_bytes != Some(0) || unit.decoded.iter().any(|decoded| matches!(decoded.mnemonic, "STL" | "LDL"))
}

fn stack_setup(unit: &Unit<'_>) -> Option<usize> {
    let writes_pointer = |&index: &usize| unit.decoded[index].writes.contains(Register::General(STACK_POINTER));
    unit.pieces[0].range.clone().find(writes_pointer).filter(|&index| {
        let decoded = &unit.decoded[index];
        decoded.guard == Guard::Always
            && matches!(decoded.mnemonic, "LDC" | "MOV" | "IMAD")
            && decoded.reads.is_empty()
            && unit.words[index].names_stack_top(unit.family)
    })
}
