//! Instructions that move lanes to other code, regroup them, or hold a code address.
//!
//! The absolute jumps (`JMP`, `JMX`, `JMXU`) have no rows: [`Flow`] cannot tell where they lead.

use super::distance::Encoding;
use super::operands::{A, B, D, Operands, P_IN, P_OUT, TRUE_PREDICATE, ZERO_REGISTER, none};
use super::table::form::ANY_B;
use super::table::{Row, alu, row};
use crate::Family::{Ampere, Hopper};
use crate::Flow;

pub const ROWS: &[Row] = &[
    row("BRA", &[0x947], |o| branch(o, has_condition(o) || has_mode(o))),
    row("BRA", &[0x1547], |o| branch(o, true).test_uniform(A)).since(Ampere),
    row("BRA", &[0x1947], |o| branch(o, true).read_uniform(A, 1)).since(Ampere),
    row("BRX", &[0x949], |o| indexed_branch(o, has_condition(o))),
    row("BRXU", &[0x1958], |o| indexed_branch(o, has_condition(o) || has_mode(o))),
    row("CALL", &[0x944], |o| o.flow(Flow::Call { distance: distance(o), conditional: has_condition(o) }).test(P_IN)),
    row("CALL", &[0x344, 0x1944], |o| {
        let unconditional = !has_condition(o);
        base_address(o.flow(Flow::IndexedCall { distance: distance(o) }).require(unconditional))
    }),
    row("CALL", &[0x343], |o| {
        let register = Some(o.bits(A, 8) as u8).filter(|&register| register != ZERO_REGISTER);
        absolute_call(base_address(o.require(register.is_none() || distance(o) == 0)), register)
    }),
    row("CALL", &[0x1943], |o| absolute_call(base_address(o), None)),
    row("CALL", &[0x943], |o| absolute_call(o, None)),
    row("CALL", &[0xb43], |o| absolute_call(o, None)).until(Hopper),
    row("RET", &[0x950, 0x1950], |o| {
        let flow = Flow::Return { distance: (!o.bit(85)).then(|| distance(o)), conditional: has_condition(o) };
        base_address(o).test(P_IN).flow(flow)
    }),
    row("EXIT", &[0x94d], exit),
    row("KILL", &[0x95b], exit),
    row("LEPC", &[0x34e], own_address),
    row("LEPC", &[0x94e], relative_address).since(Hopper),
    row("ULEPC", &[0x13ce], own_address).uniform().since(Hopper),
    row("ULEPC", &[0x19ce], relative_address).uniform().since(Hopper),
    // Convergence.
    row("BSSY", &[0x945], |o| {
        o.flow(Flow::PrepareReconvergence { distance: Encoding::RECONVERGENCE.read(o.word()) }).test(P_IN)
    }),
    row("BSYNC", &[0x941], regroup),
    row("BREAK", &[0x942], |o| o.test(P_IN)),
    row("YIELD", &[0x946], regroup),
    alu("WARPSYNC", 0x148, ANY_B, |o| regroup(o).source(1)).until(Ampere),
    row("WARPSYNC", &[0x348], |o| warp_sync(o).read(A, 1)).since(Hopper),
    row("WARPSYNC", &[0x948], warp_sync).since(Hopper),
    row("ENDCOLLECTIVE", &[0x91b], |o| o.test(P_IN).flow(Flow::EndCollective)).since(Hopper),
    row("BMOV", &[0x355], |o| o.write(D, 1)).queued(),
    row("BMOV", &[0xf55], none).queued(),
    alu("BMOV", 0x156, ANY_B, |o| set_state(o).source(1)).queued(),
    row("BMOV", &[0xf56], set_state).queued(),
    alu("BMOV", 0x157, ANY_B, |o| o.source(2)).queued(),
    // sm_100's code parks a register in the low half of the address at which a waiting lane will resume.
    row("RPCMOV", &[0x352], |o| o.read(B, 1)),
    row("RPCMOV", &[0x353], |o| o.write(D, 1)),
    // Waiting.
    alu("NANOSLEEP", 0x15d, ANY_B, |o| regroup(o).source(1)),
    row("BPT", &[0x95c], |o| o.flow(Flow::Regroup)),
    row("BAR", &[0x31d, 0x51d, 0x91d], |o| barrier(o).read(B, 1)).queued(),
    row("BAR", &[0xb1d], barrier).queued(),
    row("B2R", &[0x31c], |o| o.write(D, 1).when_bit(78, |o| o.set(P_OUT))).queued(),
    row("UCGABAR_ARV", &[0x19c7], none).uniform().since(Hopper),
    row("UCGABAR_WAIT", &[0x1dc7], |o| o.flow(Flow::Regroup)).uniform().since(Hopper),
];

fn distance(o: &Operands) -> i64 {
    Encoding::jump(o.family).read(o.word())
}

/// Whether the predicate operand is anything but `PT`.
fn has_condition(o: &Operands) -> bool {
    o.bits(P_IN, 4) != TRUE_PREDICATE.into()
}

/// `.U`, `.DIV` or `.CONV`, with which a branch depends on the warp's other lanes.
fn has_mode(o: &Operands) -> bool {
    o.bits(32, 2) != 0
}

fn base_address(o: &mut Operands) -> &mut Operands {
    if o.has_uniform() { o.read_uniform(A, 2) } else { o.read(A, 2) }
}

fn branch(o: &mut Operands, conditional: bool) -> &mut Operands {
    o.flow(Flow::Branch { distance: distance(o), conditional }).test(P_IN)
}

fn indexed_branch(o: &mut Operands, conditional: bool) -> &mut Operands {
    base_address(o.flow(Flow::IndexedBranch { distance: distance(o), conditional })).test(P_IN)
}

fn absolute_call(o: &mut Operands, register: Option<u8>) -> &mut Operands {
    o.require(!has_condition(o)).flow(Flow::AbsoluteCall { register })
}

fn exit(o: &mut Operands) -> &mut Operands {
    o.flow(Flow::Exit { conditional: has_condition(o) }).test(P_IN)
}

fn own_address(o: &mut Operands) -> &mut Operands {
    o.write(D, 2).flow(Flow::LoadAddress { distance: None })
}

fn relative_address(o: &mut Operands) -> &mut Operands {
    o.flow(Flow::LoadAddress { distance: Some(Encoding::ADDRESS.read(o.word())) }).write(D, 2)
}

fn regroup(o: &mut Operands) -> &mut Operands {
    o.test(P_IN).flow(Flow::Regroup)
}

fn warp_sync(o: &mut Operands) -> &mut Operands {
    regroup(o).when_bit(86, |o| o.flow(Flow::BeginCollective { distance: distance(o) }))
}

/// Beyond the 16 convergence barriers lies the warp's other state, which includes its active mask.
fn set_state(o: &mut Operands) -> &mut Operands {
    o.when(o.bits(A, 6) >= 16, |o| o.flow(Flow::Regroup))
}

/// `.RED` and `.SCAN` take a predicate from every thread.
fn barrier(o: &mut Operands) -> &mut Operands {
    o.flow(Flow::Regroup).when_bit(78, |o| o.test(P_IN))
}
