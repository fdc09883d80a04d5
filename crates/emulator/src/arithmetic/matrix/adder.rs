//! How a tensor core adds floating-point products. Doubles hold every intermediate value exactly, and carry
//! infinities and NaNs through.

use super::Line;
use crate::arithmetic::format::{Format, Rounding};
use crate::arithmetic::host::power_of_two;

/// It takes several exact products and the running sum, aligns them to the largest exponent, truncates each, and rounds
/// only their total.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Adder {
    pub products: usize,
    /// The bits that survive below the largest exponent.
    pub fraction_bits: i32,
}

/// Eight numbers, and the exponents by which they are aligned. A subnormal number has its format's smallest.
#[derive(Clone, Copy)]
struct Terms {
    values: [f64; 8],
    exponents: [i32; 8],
}

impl Terms {
    /// So low that a product with zero never decides the alignment.
    const EXPONENT_OF_ZERO: i32 = -450;

    #[inline(always)]
    fn new(format: Format, line: &Line) -> Terms {
        // A tf32 number is the upper part of a single.
        let unused = format.width().next_power_of_two() - format.width();
        let mut terms = Terms { values: [0.0; 8], exponents: [0; 8] };
        for (index, &bits) in line.iter().enumerate() {
            let value = format.widen(bits as u32 >> unused);
            let exponent = (i32::from((value.to_bits() >> 23) as u8) - 127).max(1 - format.bias());
            terms.values[index] = value.into();
            terms.exponents[index] = if value == 0.0 { Terms::EXPONENT_OF_ZERO } else { exponent };
        }
        terms
    }
}

impl Adder {
    /// Adds the product of eight rows of A with B to those rows' `sums`.
    #[inline(always)]
    pub(super) fn accumulate(
        self,
        a: (Format, &[Line]),
        b: (Format, &[Line]),
        (format, sums): (Format, &mut [Line; 8]),
    ) {
        let mut factors = Vec::with_capacity(a.1.len());
        for (a_line, b_line) in a.1.iter().zip(b.1) {
            factors.push((Terms::new(a.0, a_line), Terms::new(b.0, b_line)));
        }
        for factors in factors.chunks(self.products) {
            let mut totals = [[0.0; 8]; 8];
            for row in 0..8 {
                totals[row] = self.add(factors, row, Terms::new(format, &sums[row]));
            }
            let (sums, totals) = (sums.as_flattened_mut(), totals.as_flattened());
            if format == Format::F32 {
                for (sum, &total) in sums.iter_mut().zip(totals) {
                    // Truncation would stop at the largest finite number.
                    let total = if total.abs() >= power_of_two(128) { total * f64::INFINITY } else { total };
                    *sum = unsigned_zero(Format::F32, Format::F32.round(total, Rounding::Zero));
                }
            } else {
                for (sum, &total) in sums.iter_mut().zip(totals) {
                    *sum = unsigned_zero(format, format.narrow(format.sum_to_round(total, 0.0) as f32).into());
                }
            }
        }
    }

    /// One row's totals before they are rounded.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "plain loops over the columns vectorize")]
    fn add(self, factors: &[(Terms, Terms)], row: usize, sums: Terms) -> [f64; 8] {
        let Terms { values: mut totals, exponents: mut largest } = sums;
        for (a, b) in factors {
            for column in 0..8 {
                largest[column] = largest[column].max(a.exponents[row] + b.exponents[column]);
            }
        }
        let mut scales = [0.0; 8];
        for column in 0..8 {
            scales[column] = power_of_two(self.fraction_bits - largest[column]);
            totals[column] = (totals[column] * scales[column]).trunc();
        }
        for (a, b) in factors {
            for column in 0..8 {
                totals[column] += (a.values[row] * b.values[column] * scales[column]).trunc();
            }
        }
        for column in 0..8 {
            totals[column] *= power_of_two(largest[column] - self.fraction_bits);
        }
        totals
    }
}

#[inline(always)]
fn unsigned_zero(format: Format, bits: u64) -> u64 {
    if format.magnitude(bits) == 0 { 0 } else { bits }
}
