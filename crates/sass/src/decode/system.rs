//! Special registers, exchanges between lanes, fences, and the resources of a block.

use super::operands::{A, B, C, D, Operands, P_IN, P_OUT, none};
use super::table::{Row, row};
use crate::Family::{Ampere, Blackwell, BlackwellRtx, Hopper};

pub const ROWS: &[Row] = &[
    row("NOP", &[0x918], none),
    row("PMTRIG", &[0x801], |o| o.test(P_IN)),
    // Special registers.
    row("S2R", &[0x919], |o| o.write(D, 1)).queued(),
    row("S2UR", &[0x9c3], |o| o.write(D, 1)).uniform().queued(),
    row("CS2R", &[0x805], |o| o.write(D, o.pair_if(80))),
    row("CS2UR", &[0x8cb], |o| o.write(D, o.pair_if(80))).uniform().queued().only(BlackwellRtx),
    row("GETLMEMBASE", &[0x3c0], |o| o.write(D, 2)).queued(),
    row("SETLMEMBASE", &[0x3c1], |o| o.read(A, 2)).queued(),
    row("SETCTAID", &[0x31f], |o| o.read(A, if o.bits(78, 2) == 3 { 2 } else { 1 })).queued(),
    // Between lanes.
    row("VOTE", &[0x806], |o| o.write(D, 1).set(P_OUT).test(P_IN)),
    row("VOTEU", &[0x886], |o| o.write_uniform(D, 1).set_uniform(P_OUT).test(P_IN)),
    row("ELECT", &[0x82f], |o| o.write_uniform(D, 1).set(P_OUT).test(P_IN)).since(Hopper),
    row("ELECT", &[0x182f], |o| o.write_uniform(D, 1).set(P_OUT).read_uniform(A, 1)).since(Hopper),
    row("R2UR", &[0x3c2], |o| to_uniform(o).set(P_OUT)).queued().until(Ampere),
    row("R2UR", &[0x2ca], |o| to_uniform(o).set(P_OUT)).since(Hopper),
    row("REDUX", &[0x3c4], to_uniform).queued().since(Ampere),
    row("CREDUX", &[0x2cc], to_uniform).only(Blackwell),
    row("SHFL", &[0x389], |o| shuffle(o).read(B, 1).read(C, 1)).queued(),
    row("SHFL", &[0x589], |o| shuffle(o).read(B, 1)).queued(),
    row("SHFL", &[0x989], |o| shuffle(o).read(C, 1)).queued(),
    row("SHFL", &[0xf89], shuffle).queued(),
    row("MATCH", &[0x3a1], |o| {
        let (count, any) = (o.pair_if(73), o.bit(79));
        o.write(D, 1).read(A, count).when(!any, |o| o.set(P_OUT))
    })
    .queued(),
    // Ordering.
    row("DEPBAR", &[0x91a], none),
    row("DEPBAR", &[0x1d1a], |o| o.read_uniform(B, 1)).since(Hopper),
    row("MEMBAR", &[0x992], none).queued(),
    row("ERRBAR", &[0x9ab], none).queued(),
    row("CGAERRBAR", &[0x5ab], none).queued().since(Hopper),
    row("FENCE", &[0x3c6], none).queued().since(Hopper),
    row("PREEXIT", &[0x82d], none).since(Hopper),
    row("ACQBULK", &[0x82e], none).since(Hopper),
    row("ACQSHMINIT", &[0x877], none).since(Blackwell),
    // Resources.
    row("USETMAXREG", &[0x13c8, 0x19c8], |o| o.source(1).when_bit(73, |o| o.set(P_OUT)))
        .uniform()
        .queued()
        .since(Hopper),
    row("USETSHMSZ", &[0x13c9, 0x19c9], |o| o.source(1)).uniform().queued().since(Hopper),
    row("UVIRTCOUNT", &[0x84c], none).uniform().queued().since(Blackwell),
    row("UVIRTCOUNT", &[0x144c], |o| o.read(A, 1)).uniform().queued().since(Blackwell),
    row("UGETNEXTWORKID", &[0x13ca], |o| o.read(A, 2)).uniform().queued().since(Blackwell),
];

fn to_uniform(o: &mut Operands) -> &mut Operands {
    o.write_uniform(D, 1).read(A, 1)
}

fn shuffle(o: &mut Operands) -> &mut Operands {
    o.write(D, 1).set(P_OUT).read(A, 1)
}
