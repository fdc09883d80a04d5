//! Registers of all four files, sets of them, and guards.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// A register that holds state. The constants `RZ`, `URZ`, `PT` and `UPT` are not registers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Register {
    /// `R0` to `R254`.
    General(u8),
    /// `UR0` to `UR62`, or to `UR79` on Blackwell.
    Uniform(u8),
    /// `P0` to `P6`.
    Predicate(u8),
    /// `UP0` to `UP6`.
    UniformPredicate(u8),
}

// Where each file starts in a set. All but the general registers share the last 128 bits.
const UNIFORM: usize = 256;
const PREDICATE: usize = 368;
const UNIFORM_PREDICATE: usize = 376;

impl Register {
    /// No architecture has this many uniform registers, and a [`RegisterSet`] has no room for more.
    pub const UNIFORM_LIMIT: u8 = (PREDICATE - UNIFORM) as u8;

    #[inline]
    fn position(self) -> usize {
        match self {
            Register::General(n) => usize::from(n),
            Register::Uniform(n) => UNIFORM + usize::from(n.min(Self::UNIFORM_LIMIT - 1)),
            Register::Predicate(n) => PREDICATE + usize::from(n & 7),
            Register::UniformPredicate(n) => UNIFORM_PREDICATE + usize::from(n & 7),
        }
    }

    fn at(position: usize) -> Register {
        match position {
            ..UNIFORM => Register::General(position as u8),
            UNIFORM..PREDICATE => Register::Uniform((position - UNIFORM) as u8),
            PREDICATE..UNIFORM_PREDICATE => Register::Predicate((position - PREDICATE) as u8),
            _ => Register::UniformPredicate((position - UNIFORM_PREDICATE) as u8),
        }
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Register::General(n) => write!(f, "R{n}"),
            Register::Uniform(n) => write!(f, "UR{n}"),
            Register::Predicate(n) => write!(f, "P{n}"),
            Register::UniformPredicate(n) => write!(f, "UP{n}"),
        }
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet([u64; 6]);

impl RegisterSet {
    pub const EMPTY: RegisterSet = RegisterSet([0; 6]);
    pub const GENERAL: RegisterSet = RegisterSet([u64::MAX, u64::MAX, u64::MAX, u64::MAX, 0, 0]);
    /// `P0` to `P6`.
    pub const PREDICATES: RegisterSet = RegisterSet([0, 0, 0, 0, 0, 0x7f << (PREDICATE % 64)]);
    pub const ALL: RegisterSet = RegisterSet([u64::MAX; 6]);

    #[inline]
    pub fn insert(&mut self, register: Register) {
        let position = register.position();
        self.0[position / 64] |= 1 << (position % 64);
    }

    /// The quick form of [`Self::insert_bits`], for general registers that lie within one run of 64. Leaves `RZ` out.
    #[inline]
    pub(crate) fn insert_general(&mut self, first: u8, bits: u64) {
        let part = usize::from(first / 64);
        self.0[part] |= bits << (first % 64) & [u64::MAX, u64::MAX, u64::MAX, u64::MAX >> 1][part];
    }

    /// Inserts the register `first + i` for each set bit `i`. The caller keeps them within one file.
    #[inline]
    pub(crate) fn insert_bits(&mut self, first: Register, bits: u64) {
        let position = first.position();
        let spread = u128::from(bits) << (position % 64);
        self.0[position / 64] |= spread as u64;
        self.0[(position / 64 + 1).min(self.0.len() - 1)] |= (spread >> 64) as u64;
    }

    #[inline]
    pub fn contains(&self, register: Register) -> bool {
        let position = register.position();
        self.0[position / 64] >> (position % 64) & 1 != 0
    }

    /// The even register of the highest pair that is in this set, and neither half of it in `taken`.
    #[inline]
    pub fn highest_pair(&self, taken: RegisterSet) -> Option<u8> {
        (0..UNIFORM / 64).rev().find_map(|part| {
            let free = self.0[part] & !taken.0[part];
            (free & free >> 1 & (u64::MAX / 3)).checked_ilog2().map(|bit| (part * 64) as u8 + bit as u8)
        })
    }

    #[inline]
    pub fn remove_pair(&mut self, even: u8) {
        self.0[usize::from(even / 64)] &= !(0b11 << (even % 64));
    }

    /// The general registers from `R0` up to this one, which is left out.
    pub fn general_below(end: u8) -> Self {
        let part = |first: u32| u64::MAX.unbounded_shr(64u32.saturating_sub(u32::from(end).saturating_sub(first)));
        Self([part(0), part(64), part(128), part(192), 0, 0])
    }

    /// A bit for each of `P0` to `P6`.
    #[inline]
    pub fn predicates(&self) -> u8 {
        (self.0[PREDICATE / 64] >> (PREDICATE % 64)) as u8
    }

    /// Of either file.
    #[inline]
    pub fn has_predicate(&self) -> bool {
        self.0[PREDICATE / 64] >> (PREDICATE % 64) != 0
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, bits| any | bits) == 0
    }

    #[inline]
    pub fn intersects(&self, other: RegisterSet) -> bool {
        !(*self & other).is_empty()
    }

    /// The members, in the order of [`Register`].
    pub fn iter(self) -> impl Iterator<Item = Register> {
        self.0.into_iter().enumerate().flat_map(|(index, bits)| {
            std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)))
                .take_while(|&bits| bits != 0)
                .map(move |bits| Register::at(index * 64 + bits.trailing_zeros() as usize))
        })
    }

    #[inline]
    fn combine(self, other: Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|i| operation(self.0[i], other.0[i])))
    }
}

impl FromIterator<Register> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Self {
        let mut set = Self::EMPTY;
        registers.into_iter().for_each(|register| set.insert(register));
        set
    }
}

impl BitOr for RegisterSet {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.combine(other, |a, b| a | b)
    }
}

impl BitOrAssign for RegisterSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;
    #[inline]
    fn bitand(self, other: Self) -> Self {
        self.combine(other, |a, b| a & b)
    }
}

impl Sub for RegisterSet {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        self.combine(other, |a, b| a & !b)
    }
}

impl fmt::Debug for RegisterSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

/// The condition in front of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    Always,
    /// `@!PT` or `@!UPT`.
    Never,
    /// `@P0`, `@!P0`.
    Lane {
        predicate: u8,
        negated: bool,
    },
    /// `@UP0`, `@!UP0`.
    Uniform {
        predicate: u8,
        negated: bool,
    },
}

impl Guard {
    /// The guard that holds wherever this one does not.
    #[must_use]
    pub fn opposite(self) -> Self {
        match self {
            Guard::Always => Guard::Never,
            Guard::Never => Guard::Always,
            Guard::Lane { predicate, negated } => Guard::Lane { predicate, negated: !negated },
            Guard::Uniform { predicate, negated } => Guard::Uniform { predicate, negated: !negated },
        }
    }

    #[inline]
    pub fn register(self) -> Option<Register> {
        match self {
            Guard::Always | Guard::Never => None,
            Guard::Lane { predicate, .. } => Some(Register::Predicate(predicate)),
            Guard::Uniform { predicate, .. } => Some(Register::UniformPredicate(predicate)),
        }
    }
}
