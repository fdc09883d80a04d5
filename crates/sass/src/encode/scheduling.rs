//! Changes to one field of a word's [`Control`](crate::Control).

use crate::{Field, Word};

impl Word {
    /// Sets the stall count. A long one lets other warps go first.
    #[must_use]
    #[inline]
    pub fn stalling(self, stall: u8) -> Word {
        self.set(Field::STALL, stall).set(Field::KEEP_ISSUING, stall < 3)
    }

    /// Adds to the wait mask.
    #[must_use]
    #[inline]
    pub fn waiting(self, scoreboards: u8) -> Word {
        self.set(Field::WAIT, self.get(Field::WAIT) | u64::from(scoreboards))
    }

    #[must_use]
    #[inline]
    pub fn holding_until_read(self, scoreboard: u8) -> Word {
        self.set(Field::READ_SCOREBOARD, scoreboard)
    }

    #[must_use]
    #[inline]
    pub fn holding_until_written(self, scoreboard: u8) -> Word {
        self.set(Field::WRITE_SCOREBOARD, scoreboard)
    }

    #[must_use]
    #[inline]
    pub fn without_reuse(self) -> Word {
        self.set(Field::REUSE, 0u8)
    }
}
