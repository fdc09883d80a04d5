//! A warp's local memory: the stacks of its lanes, kept as rows so that a spill is one copy. It grows with use.

use crate::Cause;
use crate::rows::Row;

/// Where a thread's stack pointer starts.
pub const STACK_TOP: u32 = 0xff_fc00;
/// A GPU gives a thread at most 512 KiB.
pub const STACK_BOTTOM: u32 = STACK_TOP - (512 << 10);

#[derive(Default)]
pub struct Local {
    /// The word just below [`STACK_TOP`] comes first.
    words: Vec<Row>,
}

impl Local {
    /// The word that holds the byte at `address`, in all lanes.
    #[inline(always)]
    pub fn word(&mut self, address: u32) -> Option<&mut Row> {
        if !(STACK_BOTTOM..STACK_TOP).contains(&address) {
            return None;
        }
        let depth = (STACK_TOP - 1 - address) as usize / 4;
        if depth >= self.words.len() {
            self.grow(depth);
        }
        self.words.get_mut(depth)
    }

    #[cold]
    fn grow(&mut self, depth: usize) {
        self.words.resize(depth + 1, Row::ZERO);
    }

    /// The cause of a fault just below a full stack.
    pub fn overflow(&self, address: u32) -> Option<Cause> {
        let half_used = self.words.len() * 4 > (STACK_TOP - STACK_BOTTOM) as usize / 2;
        (address < STACK_BOTTOM && half_used).then_some(Cause::StackOverflow)
    }

    pub fn clear(&mut self) {
        self.words.clear();
    }

    pub fn rows(&self) -> &[Row] {
        &self.words
    }
}
