//! The emulator's one kind of value: a row of 32 lanes.
//!
//! Every operand is a row. A uniform register, an immediate or a constant has the same word in all lanes, and a
//! predicate is [`TRUE`] or 0 in each. So one implementation serves all forms of an instruction.

use std::ops::{Deref, DerefMut};

pub const LANES: usize = 32;

/// A bit for each lane.
pub type Mask = u32;
pub const ALL_LANES: Mask = Mask::MAX;

/// A lane of a predicate that holds.
pub const TRUE: u32 = u32::MAX;

#[inline(always)]
pub fn truth(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
}

/// The lanes of a mask, in ascending order.
#[inline(always)]
pub fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first_lane(mask));
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[inline(always)]
pub fn first_lane(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % LANES
}

/// The value of a pair of registers.
#[inline(always)]
pub fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

#[inline(always)]
pub fn split(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Row(pub [u32; LANES]);

pub const ROW_BYTES: u32 = size_of::<Row>() as u32;

impl Row {
    pub const ZERO: Row = Row([0; LANES]);

    #[inline(always)]
    pub fn splat(value: u32) -> Row {
        Row([value; LANES])
    }

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> u32) -> Row {
        let mut row = Row::ZERO;
        for lane in 0..LANES {
            row.0[lane] = value(lane);
        }
        row
    }

    /// The predicate that holds in the lanes of `mask`.
    #[inline(always)]
    pub fn of_mask(mask: Mask) -> Row {
        // From a table, the compiler cannot see that a merge is a masked store, which AMD's processors do very slowly.
        static EIGHT_LANES: [[u32; 8]; 256] = {
            let (mut table, mut index) = ([[0; 8]; 256], 0);
            while index < 256 * 8 {
                table[index / 8][index % 8] = ((index / 8) as u32 >> (index % 8) & 1).wrapping_neg();
                index += 1;
            }
            table
        };
        Row(bytemuck::cast(mask.to_le_bytes().map(|byte| EIGHT_LANES[usize::from(byte)])))
    }

    /// The lanes in which this predicate holds.
    #[inline(always)]
    pub fn mask(&self) -> Mask {
        crate::simd::sign_bits(self)
    }

    /// The lanes that hold `value`.
    #[inline(always)]
    pub fn lanes_equal(&self, value: u32) -> Mask {
        Row::from_fn(|lane| truth(self.0[lane] == value)).mask()
    }

    #[inline(always)]
    pub fn is_zero_in(&self, mask: Mask) -> bool {
        let mut relevant = Row::ZERO;
        relevant.merge(self, mask);
        relevant.reduce(|a, b| a | b) == 0
    }

    /// Combines all lanes, by halves so that it takes few vector instructions.
    #[inline(always)]
    pub fn reduce(&self, combine: impl Fn(u32, u32) -> u32) -> u32 {
        let mut eight = [0; 8];
        for lane in 0..8 {
            eight[lane] = combine(combine(self[lane], self[lane + 8]), combine(self[lane + 16], self[lane + 24]));
        }
        eight.into_iter().reduce(combine).unwrap_or_default()
    }

    /// Takes over the lanes of `mask` from `new`.
    #[inline(always)]
    pub fn merge(&mut self, new: &Row, mask: Mask) {
        if mask == ALL_LANES {
            *self = *new;
        } else {
            let chosen = Row::of_mask(mask);
            *self = Row::from_fn(|lane| self.0[lane] ^ (self.0[lane] ^ new.0[lane]) & chosen.0[lane]);
        }
    }
}

impl Deref for Row {
    type Target = [u32; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// A row that an instruction reads: one of the warp's own, or one that is constant during the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    /// In bytes from the first row.
    pub(crate) offset: u32,
    pub(crate) constant: bool,
}

impl Source {
    /// `RZ`, `URZ`, `!PT`.
    pub const ZERO: Source = Source { offset: 0, constant: true };
    /// `PT`, `UPT`.
    pub const TRUE: Source = Source { offset: ROW_BYTES, constant: true };
}

/// A row of the warp that an instruction writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Destination {
    /// In bytes from the first row.
    pub(crate) offset: u32,
    /// The lanes that are written even if they are not enabled: all for a uniform register, else none.
    pub(crate) forced: Mask,
}

impl Destination {
    /// `RZ`, `PT`: a row that nothing reads.
    pub const DISCARD: Destination = Destination { offset: 0, forced: ALL_LANES };

    /// For reading back what was written, which makes no sense for [`Self::DISCARD`].
    pub fn source(self) -> Source {
        Source { offset: self.offset, constant: false }
    }
}
