//! What a twin's counters are divided by.
//!
//! Each SM needs a *plane* of counters to itself, or its totals could not be told apart. A grid of a few blocks would use
//! few of them, but nobody knows which beforehand. So a twin for such grids has a plane for each block, and notes there
//! which SM the block runs on.

use warpcount_sass::encode::Special;

/// Beyond this, planes for blocks would save little.
const MOST_BLOCKS: u32 = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Planes {
    #[default]
    BySm,
    /// For a grid that extends only along this axis, and only on Hopper.
    ByBlock(Axis),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Planes {
    /// The kind that takes the least memory for this grid.
    pub fn for_grid(grid: [u32; 3]) -> Self {
        let mut kinds = [Axis::X, Axis::Y, Axis::Z].into_iter().map(Self::ByBlock);
        kinds.find(|planes| planes.blocks(grid).is_some()).unwrap_or_default()
    }

    /// How many planes this grid needs. `None` unless they are by block and the grid suits them.
    pub fn blocks(self, mut grid: [u32; 3]) -> Option<u8> {
        let Self::ByBlock(axis) = self else { return None };
        let blocks = std::mem::replace(&mut grid[axis as usize], 1);
        // Rounding up lets a graph's grid change a little without changing where anything counts.
        (grid == [1; 3] && blocks <= MOST_BLOCKS).then(|| blocks.next_power_of_two() as u8)
    }

    /// Where a warp reads the number of its plane.
    pub(crate) fn number(self) -> Special {
        match self {
            Self::BySm => Special::Sm,
            Self::ByBlock(Axis::X) => Special::BlockX,
            Self::ByBlock(Axis::Y) => Special::BlockY,
            Self::ByBlock(Axis::Z) => Special::BlockZ,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_short_line_of_blocks_has_planes_by_block() {
        let blocks = |grid| Planes::for_grid(grid).blocks(grid);
        assert_eq!([[1, 1, 1], [64, 1, 1], [1, 14, 1], [1, 1, 3]].map(blocks), [1, 64, 16, 4].map(Some));
        assert_eq!([[65, 1, 1], [2, 2, 1], [1, u32::MAX, 1]].map(Planes::for_grid), [Planes::BySm; 3]);
        assert_eq!(Planes::ByBlock(Axis::X).blocks([1, 2, 1]), None);
    }
}
