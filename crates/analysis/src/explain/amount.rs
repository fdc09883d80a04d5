//! A number that knows how far the truth may lie from it. Counts stay exact through sums and multiples.

use std::fmt;
use std::ops::{Add, Mul, Sub};

use warpcount_metrics::figures::{decimal, grouped};
use warpcount_profile::Figure;

/// The rounding of a figure with two decimals. Nsight Compute drops them where they are 0.
pub(super) const TWO_DECIMALS: f64 = 0.005;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Amount {
    Exact(i128),
    Near { value: f64, slack: f64 },
}

impl Amount {
    pub const ZERO: Self = Self::Exact(0);

    pub fn of(figure: &Figure) -> Option<Self> {
        match *figure {
            Figure::Count(count) => Some(count.into()),
            Figure::Real { value, rounding } => Some(Self::Near { value, slack: rounding }),
            Figure::Text(_) => None,
        }
    }

    pub fn value(self) -> f64 {
        match self {
            Self::Exact(count) => count as f64,
            Self::Near { value, .. } => value,
        }
    }

    fn slack(self) -> f64 {
        if let Self::Near { slack, .. } = self { slack } else { 0.0 }
    }

    pub fn loosened(self, slack: f64) -> Self {
        Self::Near { value: self.value(), slack: self.slack() + slack }
    }

    /// Anywhere between the two.
    pub fn between(low: Self, high: Self) -> Self {
        if low == high { low } else { (low + high).scaled(0.5).loosened((high - low).value().abs() / 2.0) }
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self::Near { value: self.value() * factor, slack: self.slack() * factor }
    }

    /// `None` if the divisor may be 0.
    pub fn per(self, whole: Self) -> Option<Self> {
        let least = Some(whole.value() - whole.slack()).filter(|&least| least > 0.0)?;
        let value = self.value() / whole.value();
        Some(match (self, whole) {
            (Self::Exact(part), Self::Exact(whole)) if part % whole == 0 => Self::Exact(part / whole),
            _ => Self::Near { value, slack: (self.slack() + value.abs() * whole.slack()) / least },
        })
    }

    /// Whether it may be no more than the other.
    pub fn within(self, other: Self) -> bool {
        const FLOATING_POINT: f64 = 1e-12;
        match self - other {
            Self::Exact(excess) => excess <= 0,
            Self::Near { value, slack } => value <= slack + FLOATING_POINT * self.value().abs(),
        }
    }

    pub fn agrees(self, other: Self) -> bool {
        self.within(other) && other.within(self)
    }

    pub fn abs(self) -> Self {
        if self.value() < 0.0 { Self::ZERO - self } else { self }
    }
}

impl From<u64> for Amount {
    fn from(count: u64) -> Self {
        Self::Exact(count.into())
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self, other) {
            (Self::Exact(left), Self::Exact(right)) => Self::Exact(left.saturating_add(right)),
            _ => Self::Near { value: self.value() + other.value(), slack: self.slack() + other.slack() },
        }
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        match (self, other) {
            (Self::Exact(left), Self::Exact(right)) => Self::Exact(left.saturating_sub(right)),
            _ => Self::Near { value: self.value() - other.value(), slack: self.slack() + other.slack() },
        }
    }
}

impl Mul<u64> for Amount {
    type Output = Self;

    fn mul(self, factor: u64) -> Self {
        match self {
            Self::Exact(count) => Self::Exact(count.saturating_mul(factor.into())),
            Self::Near { .. } => self.scaled(factor as f64),
        }
    }
}

/// With `~` if not even its units are sure.
impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LARGE: f64 = 1000.0;
        let sign = if self.value() < 0.0 { "−" } else { "" };
        match self.abs() {
            Self::Exact(count) => write!(f, "{sign}{}", grouped(count.try_into().unwrap_or(u64::MAX))),
            Self::Near { value, slack } if slack >= 0.5 && value >= LARGE => {
                write!(f, "~{sign}{}", grouped(value.round() as u64))
            }
            Self::Near { value, .. } => write!(f, "{sign}{}", decimal(value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_exact_beyond_a_double_and_rounded_figures_agree_within_their_rounding() {
        let large = Amount::from(1 << 60);
        assert!(!large.agrees(large + Amount::Exact(1)));
        let rounded = Amount::Near { value: 1_230_000.0, slack: 5000.0 };
        assert_eq!([1_234_999, 1_235_001].map(|count| rounded.agrees(count.into())), [true, false]);
        assert_eq!(Amount::Exact(1).per(Amount::ZERO), None);
    }
}
