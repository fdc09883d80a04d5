//! Lowers the arithmetic beyond plain 32-bit integers and singles. What each computes is in [`crate::arithmetic`].

mod convert;
mod double;
mod half;
mod matrix;
mod pack;
mod packed;
mod pairs;
mod special;

use warpcount_sass::listing::Value;

use super::{Lowered, Lowering};
use crate::arithmetic::convert::Integer;
use crate::arithmetic::format::Format;
use crate::arithmetic::single::SIGN;
use crate::rows::Source;

pub fn lower(l: &mut Lowering) -> Option<Lowered> {
    Some(match l.opcode {
        "DADD" => double::add(l),
        "DMUL" => double::multiply(l),
        "DFMA" => double::multiply_add(l),
        "DSETP" => double::compare(l),
        "FADD2" | "FMUL2" | "FFMA2" => pairs::arithmetic(l),
        "HADD2" | "HMUL2" | "HFMA2" => half::arithmetic(l),
        "FHADD" | "FHFMA" => half::into_single(l),
        "HMNMX2" => half::extreme(l),
        "HSET2" => half::set(l),
        "HSETP2" => half::compare(l),
        "F2F" => convert::float_to_float(l),
        "F2I" => convert::float_to_integer(l),
        "I2F" | "I2FP" => convert::integer_to_float(l),
        "I2I" => convert::integer_to_integer(l),
        "FRND" => convert::round(l),
        "F2FP" => pack::floats(l),
        "F2IP" => pack::floats_to_integers(l),
        "I2IP" => pack::integers(l),
        "MUFU" => special::approximate(l),
        "FCHK" => special::check_division(l),
        "HMMA" | "QMMA" => matrix::floats(l),
        "DMMA" => matrix::doubles(l),
        "IMMA" => matrix::integers(l),
        "BMMA" => matrix::bits(l),
        "MOVM" => matrix::rearrange(l),
        "IDP" => packed::dot_product(l),
        "VABSDIFF" | "VABSDIFF4" => packed::absolute_difference(l),
        "VIADD" => return packed::add(l),
        "VIMNMX" | "VIMNMX3" | "VIADDMNMX" => packed::extreme(l),
        "BMSK" => packed::bit_mask(l),
        "SGXT" => packed::extend(l),
        _ => return None,
    })
}

const FORMATS: [(&str, Format); 7] = [
    ("F64", Format::F64),
    ("F32", Format::F32),
    ("TF32", Format::TF32),
    ("BF16", Format::BF16),
    ("F16", Format::F16),
    ("E5M2", Format::E5M2),
    ("E4M3", Format::E4M3),
];

const INTEGERS: [(&str, Integer); 12] = [
    ("S2", Integer::signed(2)),
    ("U2", Integer::unsigned(2)),
    ("S4", Integer::signed(4)),
    ("U4", Integer::unsigned(4)),
    ("S8", Integer::signed(8)),
    ("U8", Integer::unsigned(8)),
    ("S16", Integer::signed(16)),
    ("U16", Integer::unsigned(16)),
    ("S32", Integer::S32),
    ("U32", Integer::U32),
    ("S64", Integer::signed(64)),
    ("U64", Integer::unsigned(64)),
];

/// The suffixes that pick a part of a register, and where that part starts.
const PARTS: [(&str, u32); 6] = [("H0", 0), ("H1", 16), ("B0", 0), ("B1", 8), ("B2", 16), ("B3", 24)];

impl Lowering<'_> {
    /// Consumes the next operand's suffix, if it is among `options`.
    fn suffix<T: Copy>(&mut self, options: &[(&str, T)]) -> Option<T> {
        let suffixes = &mut self.operands.front_mut()?.suffixes;
        let &(_, value) = options.iter().find(|(name, _)| suffixes.first() == Some(name))?;
        suffixes.remove(0);
        Some(value)
    }

    /// Consumes the next operand's `|x|` and `-x`: which of the bits in `signs` to clear, and which to flip.
    fn signs(&mut self, signs: u32) -> (u32, u32) {
        let bits = |present: &mut bool| if std::mem::take(present) { signs } else { 0 };
        self.operands.front_mut().map_or((0, 0), |next| (bits(&mut next.absolute), bits(&mut next.negated)))
    }

    /// An operand with the part that a suffix such as `.H1` picks moved to the low bits.
    fn part_source(&mut self) -> Lowered<Source> {
        let start = self.suffix(&PARTS).unwrap_or(0);
        let row = self.source()?;
        Ok(if start == 0 { row } else { self.derive([row], move |[word]| word >> start) })
    }

    /// A floating-point operand as a pair of words, of which a narrow format fills only the first.
    /// The sign of a NaN that may become a double's is left alone.
    fn source_in(&mut self, format: Format) -> Lowered<[Source; 2]> {
        match format {
            Format::F64 => self.double_source(),
            Format::F32 => {
                let ((clear, flip), row) = (self.signs(SIGN), self.source()?);
                let signed =
                    move |[bits]: [u32; 1]| if f32::from_bits(bits).is_nan() { bits } else { bits & !clear ^ flip };
                Ok([if clear | flip == 0 { row } else { self.derive([row], signed) }, Source::ZERO])
            }
            _ => {
                let (clear, flip) = self.signs(format.sign_bit() as u32);
                let row = if self.take_decimal() { self.immediate(self.immediate_bits()) } else { self.part_source()? };
                Ok([self.change_bits(row, clear | 0xffff_0000, flip), Source::ZERO])
            }
        }
    }

    /// Consumes the next operand if it is written in decimal, for the caller to read from the instruction's bits.
    fn take_decimal(&mut self) -> bool {
        self.operands.pop_front_if(|next| matches!(next.value, Value::Float(_))).is_some()
    }
}
