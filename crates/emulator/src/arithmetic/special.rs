//! `MUFU`, the multi-function unit's approximations.

use super::format::{Format, Rounding};
use super::single;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Reciprocal,
    SquareRoot,
    ReciprocalSquareRoot,
    Exp2,
    Log2,
    /// Of an angle in turns.
    Sine,
    Cosine,
    Tanh,
    /// From and to the upper word of a double.
    ReciprocalOfDouble,
    ReciprocalSquareRootOfDouble,
}

impl Function {
    fn exact(self, x: f64) -> f64 {
        match self {
            Function::Reciprocal | Function::ReciprocalOfDouble => x.recip(),
            Function::SquareRoot => x.sqrt(),
            Function::ReciprocalSquareRoot | Function::ReciprocalSquareRootOfDouble => x.sqrt().recip(),
            Function::Exp2 => x.exp2(),
            Function::Log2 => x.log2(),
            Function::Sine => (x % 1.0 * std::f64::consts::TAU).sin(),
            Function::Cosine => (x % 1.0 * std::f64::consts::TAU).cos(),
            Function::Tanh => x.tanh(),
        }
    }

    pub fn of_word(self, bits: u32) -> u32 {
        match self {
            Function::ReciprocalOfDouble | Function::ReciprocalSquareRootOfDouble => {
                let result = self.exact(f64::from_bits(Format::F64.flush(u64::from(bits) << 32)));
                (Format::F64.flush(Format::F64.round(result, Rounding::Nearest)) >> 32) as u32
            }
            _ => single::flush(single::canonical(self.exact(f32::from_bits(single::flush(bits)).into()) as f32)),
        }
    }

    pub fn of_half(self, format: Format, bits: u32) -> u32 {
        format.round(self.exact(format.value(bits.into())), Rounding::Nearest) as u32
    }
}
