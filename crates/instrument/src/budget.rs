//! What a whole kernel leaves to its probes.
//!
//! The twin never needs a larger register allocation than the kernel, so the same launches fit, cooperative ones too.

use std::str::FromStr;

use warpcount_sass::encode::STACK_POINTER;
use warpcount_sass::{Family, Guard, Register, RegisterSet};

use crate::scratch::dead_predicate;
use crate::unit::Unit;

/// A function's register count is this much above the registers that it may use.
pub const HARDWARE_REGISTERS: u32 = 2;
const ALLOCATION_STEP: u32 = 8;
/// Up to here registers never limit how many threads an SM holds.
const FREE_ALLOCATION: u32 = 32;
const MOST_REGISTERS: u32 = 255;
/// `USETMAXREG` can shrink a warp to this many.
const SMALLEST_RESIZE: u32 = 24;

/// The driver's functions count their uniform registers from the bottom, and stay far below this one.
const ABOVE_THE_DRIVER: u8 = 48;

/// Makes probes do without what a kernel has to spare, so that tests reach the rare forms with any kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Frugality {
    /// The fastest probe that fits.
    #[default]
    Fastest,
    /// No register is set aside for the whole kernel.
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

impl Frugality {
    /// The environment variable that gives the agent one of [`Self::NAMES`].
    pub const VARIABLE: &str = "WARPCOUNT_PROBES";
    pub const NAMES: [(&str, Frugality); 7] = [
        ("fastest", Self::Fastest),
        ("dead", Self::DeadRegisters),
        ("borrowed", Self::BorrowedRegisters),
        ("saved", Self::SavedPredicate),
        ("vector", Self::Vector),
        ("spilled", Self::Spilled),
        ("stackless", Self::Stackless),
    ];
}

impl FromStr for Frugality {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        Self::NAMES.iter().find(|(known, _)| *known == name).map(|&(_, frugality)| frugality).ok_or(())
    }
}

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
    /// The general registers that a probe may take, a pair at a time.
    pub pairs: RegisterSet,
    /// What a probe must treat as live everywhere.
    pub withheld: RegisterSet,
    pub stack: Option<Stack>,
}

pub fn pair(even: u8) -> RegisterSet {
    [Register::General(even), Register::General(even + 1)].into_iter().collect()
}

/// The largest register count that takes no more of an SM than the kernel's.
pub fn allocation(unit: &Unit<'_>) -> u32 {
    unit.kernel().registers.min(MOST_REGISTERS).next_multiple_of(ALLOCATION_STEP).clamp(FREE_ALLOCATION, MOST_REGISTERS)
}

/// How many general registers exist at every instruction.
pub fn usable_registers(unit: &Unit<'_>) -> u32 {
    (if unit.resizes { SMALLEST_RESIZE } else { allocation(unit) }) - HARDWARE_REGISTERS
}

impl Budget {
    pub fn new(unit: &Unit<'_>, frugality: Frugality) -> Self {
        let (used, untouchable) = (unit.used, unit.untouchable);
        // R0 shares its pair with the stack pointer.
        let mut pairs = RegisterSet::general_below(usable_registers(unit) as u8) - pair(0) - untouchable;
        let is_hopper = unit.family == Family::Hopper && frugality < Frugality::Vector;
        let mut free = unused_uniform_pairs(used).filter(|&even| !unit.leaves || even >= ABOVE_THE_DRIVER);
        let needed = (is_hopper && free.clone().count() >= 2).then(|| free.next().zip(free.next())).flatten();
        let may_reserve = needed.is_some() && frugality == Frugality::Fastest;
        let mut reserve = || {
            let is_unused = |&even: &u8| (pairs - used) & pair(even) == pair(even);
            (0..u8::MAX - 1).step_by(2).find(is_unused).inspect(|&even| pairs.remove_pair(even))
        };
        let (one, second) = if may_reserve { (reserve(), reserve()) } else { (None, None) };
        let elected = dead_predicate(used).filter(|_| may_reserve);

        // The driver's code may use any register that it wants, and only probes of the lanes set theirs up again.
        let may_hold_top = || unit.family < Family::Blackwell && !unit.leaves && !uses_stack(unit);
        let pointer = stack_setup(unit).map(|setup| Stack::Pointer { setup });
        let spare = needed.filter(|_| one.is_none()).and_then(|_| free.next());
        let wants_top = (pointer.is_none() || frugality == Frugality::Stackless) && may_hold_top();
        let stack = wants_top.then(|| free.next()).flatten().map(Stack::Top).or(pointer);
        let active_row = free.next().filter(|_| frugality < Frugality::SavedPredicate);
        let uniforms = needed.map(|(address, base)| Uniforms { address, base, spare, active_row });
        let mut rounds =
            || Some(Rounds { carrier: second?, row: active_row?, count: free.next()?, step: free.next()? });
        let rounds = rounds().filter(|_| elected.is_some() && !unit.leaves);
        pairs |= second.filter(|_| rounds.is_none()).map(pair).unwrap_or_default();

        let withheld = match frugality {
            Frugality::Fastest | Frugality::DeadRegisters | Frugality::Vector => RegisterSet::EMPTY,
            Frugality::BorrowedRegisters => RegisterSet::GENERAL,
            Frugality::SavedPredicate | Frugality::Spilled | Frugality::Stackless => RegisterSet::ALL,
        };
        Budget { uniforms, one, elected, rounds, has_unanimous_branches: is_hopper, pairs, withheld, stack }
    }

    /// The predicate that probes share.
    pub fn reserved(&self) -> RegisterSet {
        self.elected.map(Register::Predicate).into_iter().collect()
    }
}

fn unused_uniform_pairs(used: RegisterSet) -> impl Iterator<Item = u8> + Clone {
    let unused = move |number| !used.contains(Register::Uniform(number));
    // The first four belong to the system.
    (2..31).rev().map(|half| half * 2).filter(move |&even| unused(even) && unused(even + 1))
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
