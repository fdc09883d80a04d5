//! Memory operands, and the modifiers that all accesses share.

use warpcount_sass::listing::{Address, File, Value};

use super::add::add_pairs;
use super::operands::{is_zero, suffixed};
use super::{Lowered, Lowering};
use crate::memory::locate::{Addressing, Pointer};
use crate::rows::Source;

/// Caching and ordering. Every access here is as strongly ordered as any of them asks.
const POLICIES: &[&str] = &[
    "CONSTANT", "STRONG", "MMIO", "PRIVATE", "CTA", "SM", "GPU", "SYS", "U", "EF", "EL", "EN", "EU", "LU", "NA",
    "BYPASS", "LTC64B", "LTC128B", "LTC256B", "EFL2", "ENL2", "ELL2",
];

#[derive(Clone, Copy, PartialEq)]
enum Register {
    /// As wide as the space's addresses.
    Natural,
    Narrow,
    Wide,
    /// Narrow, and shifted left.
    Scaled(u32),
}

/// What each lane moves.
#[derive(Clone, Copy)]
pub struct AccessSize {
    pub bytes: u32,
    /// Whether a narrow value is extended with its sign.
    pub signed: bool,
}

impl AccessSize {
    pub const fn unsigned(bytes: u32) -> Self {
        Self { bytes, signed: false }
    }

    pub fn registers(self) -> u8 {
        self.bytes.div_ceil(4) as u8
    }
}

impl Lowering<'_> {
    /// The next operand, `[…]`.
    pub fn pointer(&mut self, addressing: Addressing) -> Lowered<Pointer> {
        let Value::Memory(address) = self.plain()? else { return Err("an operand that is not an address".into()) };
        self.pointer_to(addressing, address)
    }

    pub fn pointer_to(&mut self, addressing: Addressing, address: Address) -> Lowered<Pointer> {
        self.ignore(POLICIES);
        let wide = matches!(addressing, Addressing::Global | Addressing::Generic);
        // A bulk copy's addresses have 64 bits without saying so.
        if wide && self.opcode != "UBLKCP" {
            self.required(&[("E", ())])?;
        }
        let mut terms = Vec::new();
        for register in address.registers.into_iter().filter(|register| !is_zero(register)) {
            let suffixes = [
                ("U32", Register::Narrow),
                ("64", Register::Wide),
                ("X4", Register::Scaled(2)),
                ("X8", Register::Scaled(3)),
                ("X16", Register::Scaled(4)),
            ];
            let (value @ Value::Register(File::General | File::Uniform, _), kind) =
                suffixed(register, &suffixes, Some(Register::Natural))?
            else {
                return Err("this kind of address".into());
            };
            let low = self.row(&value, 0)?;
            terms.push(match kind {
                Register::Scaled(shift) => [self.derive([low], move |[index]| index.wrapping_shl(shift)), Source::ZERO],
                Register::Natural | Register::Wide if wide => [low, self.row(&value, 1)?],
                _ => [low, Source::ZERO],
            });
        }
        let base = terms.into_iter().reduce(|[a0, a1], [b0, b1]| {
            if !wide {
                return [self.derive([a0, b0], |[a, b]| a.wrapping_add(b)), Source::ZERO];
            }
            let sum = [self.temporary(), self.temporary()];
            self.vectorized([a0, a1, b0, b1], sum, |[a0, a1, b0, b1]| add_pairs([a0, a1], [b0, b1]));
            sum.map(|word| word.source())
        });
        Ok(Pointer {
            addressing,
            base: base.unwrap_or([Source::ZERO; 2]),
            offset: address.offset,
            site: self.layout.memory_site(),
        })
    }

    pub fn access_size(&mut self) -> AccessSize {
        if let Some(bytes) = self.choice(&[("S8", 1), ("S16", 2)]) {
            return AccessSize { bytes, signed: true };
        }
        AccessSize::unsigned(self.choice(&[("U8", 1), ("U16", 2), ("32", 4), ("64", 8), ("128", 16)]).unwrap_or(4))
    }
}
