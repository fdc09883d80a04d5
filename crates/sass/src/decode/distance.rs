//! Where instructions keep their distance to other code.

use crate::{Family, Field, Flow, Word};

/// A signed number of `unit`s, whose low bits may lie apart from the rest.
#[derive(Clone, Copy)]
pub struct Encoding {
    low: Field,
    high: Field,
    unit: i64,
}

const NO_BITS: Field = Field::new(0, 0);

impl Encoding {
    /// `BSSY`.
    pub const RECONVERGENCE: Self = Self { low: NO_BITS, high: Field::new(34, 30), unit: 4 };
    /// `LEPC` and `ULEPC`.
    pub const ADDRESS: Self = Self { low: NO_BITS, high: Field::new(24, 58), unit: 1 };

    /// Branches, calls, returns and `WARPSYNC.COLLECTIVE`.
    pub fn jump(family: Family) -> Self {
        let low = if family >= Family::Hopper { Field::new(16, 8) } else { NO_BITS };
        Self { low, high: Field::new(34, 48), unit: 4 }
    }

    pub fn of(flow: Flow, family: Family) -> Option<Self> {
        flow.distance().map(|_| match flow {
            Flow::PrepareReconvergence { .. } => Self::RECONVERGENCE,
            Flow::LoadAddress { .. } => Self::ADDRESS,
            _ => Self::jump(family),
        })
    }

    pub fn read(self, word: Word) -> i64 {
        (word.get_signed(self.high) << self.low.width | word.get(self.low) as i64) * self.unit
    }

    pub fn write(self, word: Word, distance: i64) -> Option<Word> {
        let units = (distance % self.unit == 0).then_some(distance / self.unit)?;
        let low = units.rem_euclid(1 << self.low.width);
        word.with(self.low, low as u64).with_signed(self.high, units >> self.low.width)
    }
}
