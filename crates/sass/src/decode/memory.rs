//! Loads, stores, atomics and cache control. All but `ULDC` are queued.

use super::operands::{A, B, C, D, Operands, P_IN, P_OUT, RESERVED, data_size, none};
use super::table::{Row, row};
use crate::Family::{Ampere, Blackwell, BlackwellRtx, Hopper, Turing};

pub const ROWS: &[Row] = &[
    // Global and generic addresses.
    row("LD", &[0x980, 0x1980], load_global).queued(),
    row("LDG", &[0x381, 0x1981], |o| load_global(o).set(P_OUT)).queued(),
    row("LDG", &[0x197e], load_256_bits).queued().since(Blackwell),
    row("ST", &[0x385], |o| global_address(store(o, C), C, WIDE)).queued(),
    row("ST", &[0x1985], store_global).queued(),
    row("STG", &[0x386, 0x1986], store_global).queued(),
    row("STG", &[0x197f], store_256_bits).queued().since(Blackwell),
    row("QSPC", &[0x3aa, 0x19aa], |o| global_address(o, B, WIDE).write(D, 1).set(P_OUT)).queued(),
    // Local and shared memory.
    row("LDL", &[0x983, 0x1983], |o| local_address(load(o), B)).queued(),
    row("STL", &[0x387, 0x1987], |o| local_address(store(o, B), C)).queued(),
    row("LDS", &[0x984, 0x1984], |o| shared_address(load(o), B)).queued(),
    row("STS", &[0x388, 0x1988], |o| shared_address(store(o, B), C)).queued(),
    row("LDSM", &[0x83b, 0x183b], |o| {
        let count = matrices(o) << u32::from(o.family >= Blackwell && o.bit(80));
        shared_address(o, B).write(D, count)
    })
    .queued(),
    row("STSM", &[0x844, 0x1844], |o| {
        let count = matrices(o);
        shared_address(o, C).read(B, count)
    })
    .queued()
    .since(Hopper),
    row("UMEMSETS", &[0x13cb], |o| o.read(A, 1).read(C, 1)).uniform().queued().since(Blackwell),
    // Constant banks.
    row("LDC", &[0xb82], |o| load(o).read(A, 1)).queued(),
    row("LDC", &[0x1582], |o| load(o).read_uniform(A, 2).read(C, 1)).queued(),
    row("ULDC", &[0xab9], load).uniform().until(Hopper),
    row("ULDC", &[0x1ab9], |o| load(o).read(A, 2)).uniform().until(Hopper),
    row("ULDC", &[0x1abb], |o| load(o).read(A, 1)).uniform().until(Hopper),
    row("ULDC", &[0x18b8], |o| load(o).read(A, 2).test(P_IN)).uniform().until(Hopper),
    row("LDCU", &[0x17ac], |o| load(o).read(A, 1)).uniform().queued().since(Blackwell),
    row("LDCU", &[0x19ac], |o| load(o).read(A, 2).test(P_IN)).uniform().queued().since(Blackwell),
    row("LDCU", &[0x1bac], |o| load(o).read(A, 2)).uniform().queued().only(Blackwell),
    row("LDCU", &[0x1bac], |o| load(o).read(A, 2).read(C, 1)).uniform().queued().only(BlackwellRtx),
    // Atomics. From Hopper on, those on floats have opcodes of their own.
    row("ATOM", &[0x38a, 0x198a], |o| atomic(o, atomic_size)).queued(),
    row("ATOM", &[0x3a2, 0x19a2], |o| atomic(o, float_size)).queued().since(Hopper),
    row("ATOM", &[0x38b], |o| compare_and_swap(atomic(o, atomic_size))).queued(),
    row("ATOMG", &[0x3a8, 0x19a8], |o| atomic(o, atomic_size)).queued(),
    row("ATOMG", &[0x3a3, 0x19a3], |o| atomic(o, float_size)).queued().since(Hopper),
    row("ATOMG", &[0x3a9], |o| compare_and_swap(atomic(o, atomic_size))).queued(),
    row("RED", &[0x98e, 0x198e], |o| reduce(o, atomic_size)).queued().until(Ampere),
    row("REDG", &[0x98e, 0x198e], |o| reduce(o, atomic_size)).queued().since(Hopper),
    row("REDG", &[0x9a6, 0x19a6], |o| reduce(o, float_size)).queued().since(Hopper),
    row("ATOMS", &[0x38c, 0x198c], shared_atomic).queued(),
    row("ATOMS", &[0x38d], |o| compare_and_swap(shared_atomic(o))).queued(),
    row("ATOMS", &[0x58d], |o| {
        let count = atomic_size(o);
        compare_and_swap(o).set(P_OUT).read(A, 1).read(B, count)
    })
    .queued()
    .since(Blackwell),
    // `.ARRIVE` and `.POPC.INC`, which have no data.
    row("ATOMS", &[0x1f8c], |o| {
        let count = atomic_size(o);
        shared_address(o, C).write(D, count)
    })
    .queued()
    .since(Ampere),
    // Caches.
    row("CCTL", &[0x98f, 0x1d8f], |o| cache_line(o, o.pair_if(EXTENDED))).queued(),
    row("CCTLL", &[0x990, 0x1d90], |o| cache_line(o, 1)).queued(),
    row("CCTL", &[0x33f], none).queued().since(Blackwell),
    row("CCTL", &[0x340], none).queued().since(Blackwell),
];

/// `.E`: the address has 64 bits.
const EXTENDED: u32 = 72;
/// Beside a uniform base or descriptor, the general part of the address has 64 bits too.
const WIDE: u32 = 90;

/// The uniform pair is a base or a descriptor, which makes no difference here.
fn global_address(o: &mut Operands, uniform_field: u32, wide_bit: u32) -> &mut Operands {
    let count = o.pair_if(EXTENDED);
    if o.has_uniform() { o.read(A, o.pair_if(wide_bit)).read_uniform(uniform_field, count) } else { o.read(A, count) }
}

pub fn shared_address(o: &mut Operands, uniform_field: u32) -> &mut Operands {
    o.when(o.has_uniform(), |o| o.read_uniform(uniform_field, 1)).read(A, 1)
}

/// Bit 76 turns the uniform offset into a descriptor.
fn local_address(o: &mut Operands, uniform_field: u32) -> &mut Operands {
    let described = o.family > Turing && o.has_uniform() && o.bit(76);
    shared_address(o, uniform_field).when(described, |o| o.read(A, 2).read_uniform(uniform_field, 2))
}

fn load(o: &mut Operands) -> &mut Operands {
    let count = data_size(o);
    o.write(D, count)
}

fn store(o: &mut Operands, field: u32) -> &mut Operands {
    let count = data_size(o);
    o.read(field, count)
}

/// From Ampere on, a false predicate makes the load give zeros.
fn load_global(o: &mut Operands) -> &mut Operands {
    load(global_address(o.when(o.family >= Ampere, |o| o.test_complemented(C, false)), B, WIDE))
}

fn store_global(o: &mut Operands) -> &mut Operands {
    global_address(store(o, B), C, WIDE)
}

fn load_256_bits(o: &mut Operands) -> &mut Operands {
    o.read(A, o.pair_if(75)).read_uniform(B, 2).test_complemented(P_IN, false).write(D, 4).write(C, 4)
}

fn store_256_bits(o: &mut Operands) -> &mut Operands {
    o.read(A, o.pair_if(75)).read_uniform(C, 2).read(B, 4).read(D, 4)
}

fn matrices(o: &mut Operands) -> u32 {
    o.choose(o.bits(72, 2), &[1, 2, 4])
}

fn atomic_size(o: &mut Operands) -> u32 {
    let counts: &[u32] = if o.family >= Hopper { &[1, 1, 2, 2, 4] } else { &[1, 1, 2, 1, 1, 2, 2] };
    o.choose(o.bits(73, 3), counts)
}

/// Vectors of halves, bfloats and floats, then a double.
fn float_size(o: &mut Operands) -> u32 {
    o.choose(o.bits(73, 4), &[1, 2, 4, 1, 2, 4, RESERVED, RESERVED, RESERVED, 1, 2, 4, 1, 2, 4, 2])
}

fn atomic(o: &mut Operands, size: fn(&mut Operands) -> u32) -> &mut Operands {
    let (count, wide_bit) = (size(o), if o.family >= Blackwell { 63 } else { 70 });
    global_address(o, C, wide_bit).write(D, count).set(P_OUT).read(B, count)
}

fn reduce(o: &mut Operands, size: fn(&mut Operands) -> u32) -> &mut Operands {
    let count = size(o);
    global_address(o, C, WIDE).read(B, count)
}

fn shared_atomic(o: &mut Operands) -> &mut Operands {
    let count = atomic_size(o);
    shared_address(o, C).write(D, count).read(B, count)
}

fn compare_and_swap(o: &mut Operands) -> &mut Operands {
    let count = atomic_size(o);
    o.read(C, count)
}

fn cache_line(o: &mut Operands, count: u32) -> &mut Operands {
    o.when(o.has_uniform(), |o| o.read_uniform(B, count)).read(A, count)
}
