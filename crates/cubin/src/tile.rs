//! Tile kernels, which a program launches as if each block had one thread. The driver does the rest.

use crate::{Cubin, Error, Function, attribute};

/// What the driver adds to a launch of a Tile kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TileKernel {
    /// The threads that the compiler has spread a tile over.
    pub block: [u32; 3],
    /// Whether more parameters follow the program's own. Host code in the cubin computes them, tensor maps above all,
    /// and the driver finds that code by the kernel's name.
    pub has_hidden_parameters: bool,
}

impl TileKernel {
    /// The block that runs when the program asks for `asked`.
    pub fn block_for(self, asked: [u32; 3]) -> [u32; 3] {
        if asked == [1; 3] { self.block } else { asked }
    }
}

impl Cubin<'_> {
    /// `None` for any other kernel.
    pub fn tile_kernel(&self, kernel: &Function<'_>) -> Result<Option<TileKernel>, Error> {
        let records = self.function_attributes(kernel)?;
        let record = |kind| records.iter().find(|record| record.kind == kind);
        if record(attribute::LANGUAGE).and_then(|language| language.exactly()) != Some([attribute::TILE_LANGUAGE]) {
            return Ok(None);
        }
        let bank = self.parameter_bank(kernel)?;
        let declared = bank.parameters.iter().map(|parameter| parameter.offset + parameter.size).max().unwrap_or(0);
        Ok(Some(TileKernel {
            block: record(attribute::REQUIRED_THREADS).and_then(|shape| shape.exactly()).unwrap_or([1; 3]),
            has_hidden_parameters: bank.size > declared,
        }))
    }
}
