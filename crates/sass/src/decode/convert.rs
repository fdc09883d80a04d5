//! Conversions between number formats.

use super::operands::{A, D, Operands, RESERVED, binary, ternary, unary};
use super::table::form::{ANY, ANY_B};
use super::table::{Row, alu, uniform_alu};
use crate::Family::{Ampere, BlackwellRtx, Hopper, Turing};

pub const ROWS: &[Row] = &[
    alu("F2F", 0x104, ANY_B, unary).queued(),
    alu("F2I", 0x105, ANY_B, unary).queued(),
    alu("I2F", 0x106, ANY_B, unary).queued(),
    alu("FRND", 0x107, ANY_B, unary).queued(),
    alu("F2F", 0x110, ANY_B, with_64_bits).queued(),
    alu("F2I", 0x111, ANY_B, with_64_bits).queued(),
    alu("I2F", 0x112, ANY_B, with_64_bits).queued(),
    alu("FRND", 0x113, ANY_B, |o| o.write(D, 2).source(2)).queued(),
    alu("I2I", 0x038, ANY_B, unary),
    alu("I2IP", 0x039, ANY_B, ternary),
    alu("F2FP", 0x03e, ANY_B, binary).only(Turing),
    alu("F2FP", 0x03e, ANY, pack_floats).since(Ampere),
    alu("F2IP", 0x043, ANY, ternary).since(Ampere),
    alu("I2FP", 0x045, ANY_B, unary).since(Ampere),
    uniform_alu("UF2FP", 0x0ba, ANY, pack_floats).since(Ampere),
    uniform_alu("UI2I", 0x04e, ANY_B, unary).only(BlackwellRtx),
    uniform_alu("UI2IP", 0x04f, ANY_B, ternary).only(BlackwellRtx),
    uniform_alu("UF2IP", 0x059, ANY, ternary).only(BlackwellRtx),
    uniform_alu("UI2F", 0x05a, ANY_B, unary).only(BlackwellRtx),
    uniform_alu("UF2F", 0x05b, ANY_B, unary).only(BlackwellRtx),
    uniform_alu("UF2I", 0x05c, ANY_B, unary).only(BlackwellRtx),
    uniform_alu("UFRND", 0x05d, ANY_B, unary).only(BlackwellRtx),
    uniform_alu("UI2FP", 0x05e, ANY_B, unary).only(BlackwellRtx),
];

/// The opcodes for conversions in which the source, the result or both have 64 bits.
fn with_64_bits(o: &mut Operands) -> &mut Operands {
    let count = |format| if o.bits(format, 2) == 3 { 2 } else { 1 };
    let (result, source) = (count(75), count(84));
    o.write(D, result).source(source)
}

/// Every mode converts `b`. `PACK_AB` converts `a` too, and `MERGE_C` fills the rest of the result from `c`.
/// Stochastic rounding takes its random bits from whichever is left.
fn pack_floats(o: &mut Operands) -> &mut Operands {
    const WITH_A: u32 = 1;
    const WITH_C: u32 = 2;
    let more_modes = if o.is_uniform() && o.family < BlackwellRtx { 0 } else { o.bits(89, 2) };
    let mode = o.bits(78, 1) | more_modes << 1;
    let sources = o.choose(mode, &[WITH_A, WITH_C, 0, 0, WITH_C, WITH_A | WITH_C, RESERVED]);
    let stochastic = o.family != Hopper && o.bits(79, 3) == 4;
    o.write(D, 1)
        .b(1)
        .when(sources & WITH_A != 0 || stochastic, |o| o.read(A, 1))
        .when(sources & WITH_C != 0 || stochastic, |o| o.c(1))
}
