//! Matrix instructions: a warp's, a warpgroup's, and Blackwell's, which work on tensor memory.

use super::operands::{A, B, C, D, Operands, P_IN, P_OUT, none};
use super::table::{Row, row};
use crate::Family::{Ampere, Blackwell, BlackwellRtx, Hopper, Turing};
use crate::Timing;

pub const ROWS: &[Row] = &[
    warp(row("HMMA", &[0x236], |o| o.write(D, 2).read(A, 2).read(B, 2).read(C, 2))).only(Turing),
    warp(row("HMMA", &[0x23c], half)),
    warp(row("IMMA", &[0x237], integer)).queued_on(&[Blackwell]),
    warp(row("BMMA", &[0x23d], boolean)).until(Hopper),
    row("DMMA", &[0x23f], double).queued().since(Ampere),
    row("QMMA", &[0x27a], quarter).timed(Timing::Tensor).only(Ampere),
    row("QMMA", &[0x27a], quarter).timed(Timing::Tensor).only(BlackwellRtx),
    row("QMMA", &[0x47a], scaled).timed(Timing::Tensor).only(BlackwellRtx),
    row("OMMA", &[0x47f], scaled).timed(Timing::Tensor).only(BlackwellRtx),
    row("MOVM", &[0x23a], |o| o.write(D, if o.bits(78, 2) == 0 { 1 } else { 2 }).read(A, 1)).queued(),
    // Hopper's warpgroups.
    warpgroup(row("HGMMA", &[0x19f0, 0x1df0], |o| {
        let has_tf32_depth = if o.bit(73) { !o.bit(59) } else { o.bit(58) };
        float_group(o.require(o.bit(75) || !has_tf32_depth))
    })),
    warpgroup(row("QGMMA", &[0x19f3, 0x1df3], float_group)),
    warpgroup(row("IGMMA", &[0x19f1, 0x1df1], |o| sparse_group(integer_group(o, o.bits(53, 6) / 3)))),
    warpgroup(row("BGMMA", &[0x19f2, 0x1df2], |o| integer_group(o, o.bits(53, 6)))),
    row("WARPGROUP", &[0x9c5], none).only(Hopper),
    row("WARPGROUPSET", &[0x1d5e], |o| o.read_uniform(B, 1)).queued().only(Hopper),
    // Tensor memory.
    tensor_memory(row("UTCHMMA", &[0x15ea, 0x19ea], tensor_multiply)),
    tensor_memory(row("UTCQMMA", &[0x1dea, 0x1fea], tensor_multiply)),
    tensor_memory(row("LDTM", &[0x19ee], |o| {
        let count = tensor_registers(o);
        o.write_general(D, count).read(B, 1)
    })),
    tensor_memory(row("LDTM", &[0x15ee], |o| {
        let count = tensor_registers(o);
        o.write_general(D, count).write_general(A, 1).read(B, 1)
    })),
    tensor_memory(row("STTM", &[0x19ed], |o| {
        let count = tensor_registers(o);
        o.read_general(B, count).read(C, 1)
    })),
    tensor_memory(row("UTCCP", &[0x19e7], |o| o.read(A, 1).read(B, 2))),
    tensor_memory(row("UTCSHIFT", &[0x19e6], |o| o.read(A, 1))),
    tensor_memory(row("UTCBAR", &[0x9e9], none)),
    tensor_memory(row("UTCBAR", &[0x13e9], |o| o.read(A, 1).read(B, 1).read(C, 1))),
    tensor_memory(row("UTCATOMSWS", &[0x13e3], |o| allocation(o.read(C, o.pair_if(85))).set(P_OUT))),
    tensor_memory(row("UTCATOMSWS", &[0x15e3], |o| o.write(D, 1).set(P_OUT).read(B, 1))),
    tensor_memory(row("UTCATOMSWS", &[0x19e3], allocation)),
];

/// Code for Turing and Ampere also serves chips that put these behind a queue, and so has scoreboards on them.
const fn warp(row: Row) -> Row {
    row.timed(Timing::Tensor).queued_on(&[Turing, Ampere])
}

const fn warpgroup(row: Row) -> Row {
    row.timed(Timing::Warpgroup).only(Hopper)
}

const fn tensor_memory(row: Row) -> Row {
    row.uniform().queued().only(Blackwell)
}

/// The field of the register that says which elements of a sparse `a` are present.
const SPARSITY: u32 = 40;

/// A warp's `d = a × b + c`, from the shape and the bits of an element of `a` and of `b`. A sparse `a` holds half.
fn multiply(o: &mut Operands, [m, k]: [u32; 2], [a_bits, b_bits]: [u32; 2], sparse: bool, sum: u32) -> &mut Operands {
    const N: u32 = 8;
    const WARP_BITS: u32 = 32 * 32;
    let a = (m * k * a_bits / WARP_BITS) >> u32::from(sparse);
    // What a false predicate operand does to the result is not known, so the old one may stay.
    let has_predicate = o.family >= Ampere && o.bits(P_IN, 4) != 0;
    o.when(has_predicate, |o| o.test_complemented(P_IN, true).read(D, sum))
        .write(D, sum)
        .read(A, a)
        .read(B, N * k * b_bits / WARP_BITS)
        .read(C, sum)
        .when(sparse, |o| o.read(SPARSITY, 1))
}

fn half(o: &mut Operands) -> &mut Operands {
    let (sparse, bits) = (o.bit(73), if o.bit(83) { 32 } else { 16 });
    let k = o.choose(o.bits(75, 1) | o.bits(78, 1) << 1, &[8, 16, 4, 32]);
    let depth = (k * bits) >> u32::from(sparse);
    o.require(if o.family == Turing { (k, bits, sparse) == (8, 16, false) } else { matches!(depth, 128 | 256) });
    multiply(o, [16, k], [bits; 2], sparse, 2 * o.pair_if(76))
}

fn integer(o: &mut Operands) -> &mut Operands {
    let shape = o.bits(75, 1) | o.bits(85, 2) << 1;
    let (m, k) = (if shape < 4 { 8 } else { 16 }, o.choose(shape, &[16, 32, 32, 64, 16, 32, 64, 128]));
    let bits = [83, 84].map(|nibbles| if o.bit(nibbles) { 4 } else { 8 });
    let sparse = o.bit(72);
    let known_shape = o.family > Turing || m == 8 && !sparse;
    let depths = bits.map(|bits| (k * bits) >> u32::from(sparse));
    o.require(depths == [128; 2] || depths == [256; 2] && m == 16).require(known_shape);
    multiply(o, [m, k], bits, sparse, m / 4)
}

fn boolean(o: &mut Operands) -> &mut Operands {
    let shape = o.bits(75, 2);
    let (m, k) = (if shape == 0 { 8 } else { 16 }, o.choose(shape, &[128, 128, 256]));
    multiply(o.require(o.family > Turing || m == 8), [m, k], [1; 2], false, m / 4)
}

fn double(o: &mut Operands) -> &mut Operands {
    let shape = if o.family == Hopper { o.bits(76, 2) } else { 0 };
    let (m, k) = (if shape == 0 { 8 } else { 16 }, o.choose(shape, &[4, 4, 8, 16]));
    multiply(o, [m, k], [64; 2], false, m / 2)
}

fn quarter(o: &mut Operands) -> &mut Operands {
    let k = o.choose(o.bits(75, 2), &[16, 32, 64]);
    multiply(o, [16, k], [8; 2], o.bit(80), 2 * o.pair_if(77))
}

/// `.SF`: with scale factors for `a` and `b`, and a uniform register that selects among them.
fn scaled(o: &mut Operands) -> &mut Operands {
    let k = 32 * o.pair_if(80);
    let selector = o.bits(60, 3) | o.bits(73, 5) << 3;
    multiply(o, [16, k], [8; 2], o.bit(80), 4).read(SPARSITY, k / 32).read(52, 1).read_uniform_number(selector)
}

/// A warpgroup's product, with `a` in registers or, like `b`, behind a descriptor.
fn group(o: &mut Operands, sum: u32) -> &mut Operands {
    if o.form() == 6 { o.read(A, 4).read_uniform(B, 4) } else { o.read_uniform(A, 4) }
        .write(D, sum)
        .read(C, sum)
        .test_complemented(P_IN, true)
}

fn sparse_group(o: &mut Operands) -> &mut Operands {
    o.when_bit(73, |o| o.read(SPARSITY, 1))
}

/// The width is 8 to 256 in steps of 8, and a register holds two sums unless they are `.F32`.
fn float_group(o: &mut Operands) -> &mut Operands {
    sparse_group(group(o, (o.bits(53, 5) + 1) * 2 * o.pair_if(75)))
}

/// The widths are 8, 16, 24, and then 32 to 256 in steps of 16.
fn integer_group(o: &mut Operands, step: u32) -> &mut Operands {
    let width = if step < 4 { 8 * (step + 1) } else { 16 * (step - 1) };
    group(o.require(width <= 256), width / 2)
}

fn tensor_multiply(o: &mut Operands) -> &mut Operands {
    let scaled = o.form() >= 6 || o.bit(63);
    let name = if o.bit(63) { "UTCOMMA" } else { ["UTCHMMA", "UTCIMMA", "UTCHMMA", "UTCQMMA"][o.bits(72, 2) as usize] };
    // Scale factors, a mask of columns for `.WS`, or a mask of the lanes of one or two blocks.
    let extra = if scaled || o.bit(83) { 2 } else { 4 * o.pair_if(85) };
    let a = if matches!(o.form(), 2 | 6) { 2 } else { 1 };
    o.require(scaled || !o.bit(83) || !o.bit(85));
    o.when(o.form() < 6, |o| o.named(name)).read(A, a).read(B, 2).read(C, 1).read(40, 2).read(48, extra).test(P_IN)
}

/// A thread's share of one access of the shape, times the repeats.
fn tensor_registers(o: &mut Operands) -> u32 {
    let count = o.choose(o.bits(81, 2) | o.bits(87, 1) << 2, &[2, 4, 1, 1, 1, 1]) << o.bits(83, 3);
    o.require(count <= 128);
    count
}

/// `.2CTA` works on a mask for each block.
fn allocation(o: &mut Operands) -> &mut Operands {
    let count = o.pair_if(85);
    o.write(D, count).read(B, count)
}
