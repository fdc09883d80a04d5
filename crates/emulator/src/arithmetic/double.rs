//! Double-precision arithmetic. Unlike the narrower formats, it keeps the payload of a NaN operand.

use super::format::{Format, Rounding};
use super::fused;

const F64: Format = Format::F64;
/// The fraction bit that makes a NaN quiet.
const QUIET: u64 = 1 << 51;
/// The result of an invalid operation, such as infinity times zero.
const INVALID: u64 = F64.infinity(true) | QUIET;

#[inline(always)]
pub fn add(a: u64, b: u64, rounding: Rounding) -> u64 {
    apply([a, F64.one(), b], rounding, |a, _, b| a + b)
}

/// The sum of an atomic addition, which passes a NaN on without making it quiet.
pub fn add_in_memory(old: u64, operand: u64) -> u64 {
    [operand, old].into_iter().find(|&bits| F64.is_nan(bits)).unwrap_or_else(|| add(old, operand, Rounding::Nearest))
}

#[inline(always)]
pub fn multiply(a: u64, b: u64, rounding: Rounding) -> u64 {
    apply([a, b, fused::neutral_zero(F64, rounding)], rounding, |a, b, _| a * b)
}

#[inline(always)]
pub fn multiply_add(a: u64, b: u64, c: u64, rounding: Rounding) -> u64 {
    apply([a, b, c], rounding, f64::mul_add)
}

/// Computes `a × b + c`, for which `nearest` is the host's shortcut.
#[inline(always)]
fn apply([a, b, c]: [u64; 3], rounding: Rounding, nearest: impl Fn(f64, f64, f64) -> f64) -> u64 {
    let result = match rounding {
        Rounding::Nearest => nearest(f64::from_bits(a), f64::from_bits(b), f64::from_bits(c)).to_bits(),
        directed => directed_multiply_add([a, b, c], directed),
    };
    let pick = |nan: u64, other: u64| if f64::from_bits(nan).is_nan() { nan | QUIET } else { other };
    if f64::from_bits(result).is_nan() { pick(b, pick(c, pick(a, INVALID))) } else { result }
}

#[inline(never)]
fn directed_multiply_add(operands: [u64; 3], rounding: Rounding) -> u64 {
    fused::multiply_add_in(F64, operands, rounding)
}
