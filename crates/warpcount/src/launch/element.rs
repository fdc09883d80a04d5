//! The types of scalars and of the elements of buffers.

use std::str::FromStr;

use half::{bf16, f16};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
    BrainFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Element {
    pub kind: Kind,
    pub bytes: usize,
}

impl FromStr for Element {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, bits) = match text.split_at(text.find(|it: char| it.is_ascii_digit()).unwrap_or(0)) {
            ("i", bits @ ("8" | "16" | "32" | "64")) => (Kind::Signed, bits),
            ("u", bits @ ("8" | "16" | "32" | "64")) => (Kind::Unsigned, bits),
            ("f", bits @ ("16" | "32" | "64")) => (Kind::Float, bits),
            ("bf", bits @ "16") => (Kind::BrainFloat, bits),
            _ => return Err(format!("{text} is no type; there are i8 to i64, u8 to u64, f16, bf16, f32 and f64")),
        };
        Ok(Self { kind, bytes: bits.parse::<usize>().map_err(|error| error.to_string())? / 8 })
    }
}

impl Element {
    /// The little-endian bytes of a number; `None` if it is none or does not fit.
    pub fn parse(self, text: &str) -> Option<Vec<u8>> {
        let bits = match self.integers() {
            Some(range) => parse_integer(text).filter(|number| range.contains(number))? as u64,
            None => self.parse_float(text)?,
        };
        Some(bits.to_le_bytes()[..self.bytes].to_vec())
    }

    fn parse_float(self, text: &str) -> Option<u64> {
        // An f32 does not go by way of f64, which would round twice.
        let bits = match self.bytes {
            4 => text.parse::<f32>().ok()?.to_bits().into(),
            _ => self.float_bits(text.parse().ok()?),
        };
        let is_infinite = [f64::INFINITY, f64::NEG_INFINITY].map(|it| self.float_bits(it)).contains(&bits);
        let has_digits = text.contains(|it: char| it.is_ascii_digit());
        (!is_infinite || !has_digits).then_some(bits)
    }

    /// Whether random numbers below `limit` fit the type.
    pub fn holds_below(self, limit: u64) -> bool {
        limit != 0 && self.integers().is_none_or(|range| i128::from(limit) <= range.end)
    }

    /// From 0 up to `limit`. Without one, floats stay below 1 and integers take any value.
    pub fn fill(self, buffer: &mut [u8], limit: Option<u64>, random: &mut fastrand::Rng) {
        for element in buffer.chunks_exact_mut(self.bytes) {
            let bits = match (self.integers(), limit) {
                (Some(_), Some(limit)) => random.u64(..limit),
                (Some(_), None) => random.u64(..),
                (None, _) => {
                    let limit = limit.unwrap_or(1) as f64;
                    // Rounding to a narrow type may reach the limit. The bits of positive floats are in order.
                    self.float_bits(random.f64() * limit).min(self.float_bits(limit) - 1)
                }
            };
            element.copy_from_slice(&bits.to_le_bytes()[..self.bytes]);
        }
    }

    fn integers(self) -> Option<std::ops::Range<i128>> {
        let count = 1_i128 << (8 * self.bytes);
        match self.kind {
            Kind::Signed => Some(-count / 2..count / 2),
            Kind::Unsigned => Some(0..count),
            Kind::Float | Kind::BrainFloat => None,
        }
    }

    fn float_bits(self, value: f64) -> u64 {
        match (self.kind, self.bytes) {
            (Kind::BrainFloat, _) => bf16::from_f64(value).to_bits().into(),
            (_, 2) => f16::from_f64(value).to_bits().into(),
            (_, 4) => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }
}

fn parse_integer(text: &str) -> Option<i128> {
    text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |digits| i128::from_str_radix(digits, 16).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn element(name: &str) -> Element {
        name.parse().unwrap()
    }

    #[test]
    fn scalars_must_fit_their_type() {
        assert_eq!(element("i16").parse("-2"), Some(vec![0xfe, 0xff]));
        assert_eq!(element("u8").parse("0xff"), Some(vec![0xff]));
        assert_eq!(element("bf16").parse("1.5"), Some(vec![0xc0, 0x3f]));
        assert_eq!(element("f32").parse("2"), Some(2_f32.to_le_bytes().to_vec()));
        assert_eq!(
            [("i8", "128"), ("u32", "-1"), ("i32", "1.5")].map(|(name, text)| element(name).parse(text)),
            [None, None, None]
        );
        for (name, too_large) in [("f16", "70000"), ("bf16", "-1e39"), ("f32", "1e39"), ("f64", "1e309")] {
            assert_eq!(element(name).parse(too_large), None, "{name}");
        }
        assert_eq!(element("f16").parse("-inf"), Some(vec![0x00, 0xfc]));
    }

    #[test]
    fn random_floats_stay_below_their_limit() {
        let mut buffer = vec![0; 20_000];
        element("bf16").fill(&mut buffer, None, &mut fastrand::Rng::with_seed(0));
        let values = buffer.as_chunks().0.iter().map(|&bytes| bf16::from_le_bytes(bytes).to_f32());
        assert!((0.99..1.0).contains(&values.fold(0.0, f32::max)));
    }
}
