//! The text of many functions, from any number of cubins, for the price of one start of nvdisasm.
//!
//! Their words are laid end to end and read as raw code. nvdisasm then counts relative targets from the start of the
//! batch, and our decoder says which operands those are.

use warpcount_sass::{Arch, INSTRUCTION_BYTES, Word, decode};
use xxhash_rust::xxh3::xxh3_128;

use crate::{Disassembler, ToolError};

/// The code of a function whose text needs nothing from its cubin.
pub struct Standalone {
    code: Vec<u8>,
    /// The index of each instruction with a relative operand, and the offset that it leads to.
    targets: Vec<(usize, i64)>,
}

impl Standalone {
    /// `None` if our decoder does not know all of it. Code with relocations would lose the names of its symbols.
    pub fn new(code: &[u8], arch: Arch) -> Option<Self> {
        let (family, mut targets) = (arch.family()?, Vec::new());
        for (index, word) in Word::all(code).enumerate() {
            let end = ((index + 1) * INSTRUCTION_BYTES) as i64;
            targets.extend(decode(word, family).ok()?.flow.distance().map(|distance| (index, end + distance)));
        }
        let inside = targets.iter().all(|&(_, target)| (0..=code.len() as i64).contains(&target));
        (inside && code.len().is_multiple_of(INSTRUCTION_BYTES)).then(|| Self { code: code.to_vec(), targets })
    }

    pub fn bytes(&self) -> usize {
        self.code.len()
    }

    /// An indexed branch shows its distance instead of its target, and so needs no change.
    fn rebase(&self, texts: &mut [String], base: usize) {
        for &(index, target) in &self.targets {
            if let Some(rest) = texts[index].strip_suffix(&format!(" {:#x}", base as i64 + target)) {
                texts[index] = format!("{rest} {target:#x}");
            }
        }
    }
}

impl Disassembler {
    /// For each function, the same texts as [`Self::disassemble`] gives. Each is cached by its own code.
    pub fn disassemble_batch(&self, arch: Arch, functions: &[&Standalone]) -> Result<Vec<Vec<String>>, ToolError> {
        let part = arch.to_string();
        let mut found: Vec<Option<Vec<String>>> =
            functions.iter().map(|function| self.recall(xxh3_128(&function.code), &part)).collect();
        let missing: Vec<_> = functions.iter().zip(&mut found).filter(|(_, texts)| texts.is_none()).collect();
        let code = Vec::from_iter(missing.iter().map(|(function, _)| function.code.as_slice())).concat();
        let all = if code.is_empty() { Vec::new() } else { self.run_raw(arch.0, &code)? };

        let (mut all, mut base) = (all.into_iter(), 0);
        for (function, place) in missing {
            let mut texts: Vec<_> = all.by_ref().take(function.bytes() / INSTRUCTION_BYTES).collect();
            function.rebase(&mut texts, base);
            self.remember(xxh3_128(&function.code), &part, &texts);
            *place = Some(texts);
            base += function.bytes();
        }
        Ok(found.into_iter().flatten().collect())
    }
}
