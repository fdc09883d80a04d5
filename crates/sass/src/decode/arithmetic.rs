//! Moves, logic, and integer and floating-point arithmetic, on both datapaths.

use super::operands::{A, B, C, D, Operands, P_IN, P_OUT, Q_IN, Q_OUT, R_IN, TRUE_PREDICATE, binary, ternary, unary};
use super::table::form::{ANY, ANY_B, ANY_C, B_IMMEDIATE, C_IMMEDIATE, C_UNIFORM};
use super::table::{Row, alu, row, uniform_alu};
use crate::Family::{self, Ampere, Blackwell, BlackwellRtx, Hopper, Turing};

const SHARED_DOUBLE_UNIT: &[Family] = &[Turing, Ampere, Blackwell, BlackwellRtx];
const SHARED_HALF_UNIT: &[Family] = &[Turing];

pub const ROWS: &[Row] = &[
    // Moves and predicates.
    alu("MOV", 0x002, ANY_B, masked_move),
    row("MOV", &[0x402], |o| o.write(D, 2)).only(BlackwellRtx),
    row("MOV64IUR", &[0x554, 0x1f54], |o| o.write(D, 2).source(2)).only(BlackwellRtx),
    row("UMOV", &[0x882, 0x1c82], mov).uniform(),
    row("UMOV", &[0x1482], |o| o.write(D, 2)).uniform().only(BlackwellRtx),
    alu("SEL", 0x007, ANY_B, select),
    row("SEL", &[0x407, 0x607, 0x1e07], select_pair).only(BlackwellRtx),
    uniform_alu("USEL", 0x087, ANY_B, select),
    row("USEL", &[0x1487, 0x1c87], select_pair).uniform().only(BlackwellRtx),
    alu("P2R", 0x003, ANY_B, pack_predicates),
    row("UP2UR", &[0x1883, 0x1c83], pack_predicates).uniform(),
    alu("R2P", 0x004, ANY_B, unpack_predicates),
    row("UR2UP", &[0x1884, 0x1c84], unpack_predicates).uniform(),
    row("PLOP3", &[0x81c], |o| {
        if o.bit(67) { o.test_uniform(R_IN) } else { o.test(R_IN) }.test(P_IN).test(Q_IN).set(P_OUT).set(Q_OUT)
    }),
    alu("PLOP3", 0x01d, ANY_B & !B_IMMEDIATE, one_sign),
    alu("PLOP3", 0x01e, ANY_B & !B_IMMEDIATE, two_signs),
    alu("PLOP3", 0x01f, ANY_B & !B_IMMEDIATE, three_signs),
    row("UPLOP3", &[0x89c], |o| o.test(P_IN).test(Q_IN).test(R_IN).set(P_OUT).set(Q_OUT)).uniform(),
    row("UPLOP3", &[0x129d], one_sign).uniform(),
    row("UPLOP3", &[0x129e], two_signs).uniform(),
    row("UPLOP3", &[0x129f], three_signs).uniform(),
    // Bits.
    alu("LOP3", 0x012, ANY_B, logic),
    uniform_alu("ULOP3", 0x092, ANY_B, logic),
    alu("PRMT", 0x016, ANY, ternary),
    uniform_alu("UPRMT", 0x096, ANY_B, ternary),
    alu("SHF", 0x019, ANY, ternary),
    uniform_alu("USHF", 0x099, ANY, ternary),
    alu("SGXT", 0x01a, ANY_B, binary),
    uniform_alu("USGXT", 0x09a, ANY_B, binary),
    alu("BMSK", 0x01b, ANY_B, binary),
    uniform_alu("UBMSK", 0x09b, ANY_B, binary),
    alu("FLO", 0x100, ANY_B, |o| unary(o).set(P_OUT)).queued(),
    uniform_alu("UFLO", 0x0bd, ANY_B, |o| unary(o).set(P_OUT)),
    alu("BREV", 0x101, ANY_B, unary).queued(),
    uniform_alu("UBREV", 0x0be, ANY_B, unary),
    alu("POPC", 0x109, ANY_B, unary).queued(),
    uniform_alu("UPOPC", 0x0bf, ANY_B, unary),
    // Integers.
    alu("ISETP", 0x00c, ANY_B, compare_integers),
    uniform_alu("UISETP", 0x08c, ANY_B, compare_integers),
    alu("IADD3", 0x010, ANY_B, |o| add_three(with_carries(o), 1)),
    uniform_alu("UIADD3", 0x090, ANY_B, |o| add_three(o, 1)),
    uniform_alu("UIADD3", 0x097, ANY_B, |o| add_three(o, 2)),
    alu("IADD", 0x035, ANY_B, |o| carry_in(sized_binary(o, o.pair_if(73))).set(P_OUT)).only(BlackwellRtx),
    alu("LEA", 0x011, ANY_B | C_IMMEDIATE, shift_and_add),
    uniform_alu("ULEA", 0x091, ANY, shift_and_add),
    row("UCLEA", &[0x18bc, 0x1cbc], |o| o.write(D, 2).set(P_OUT).read(A, 2).source(1)).uniform(),
    alu("IMAD", 0x024, ANY, |o| carry_in(ternary(with_carries(o)))),
    uniform_alu("UIMAD", 0x0a4, ANY, |o| carry_in(ternary(o))),
    alu("IMAD", 0x025, ANY & !C_IMMEDIATE, |o| multiply_wide(with_carries(o), 2)),
    uniform_alu("UIMAD", 0x0a5, ANY_B, |o| multiply_wide(o, 2)),
    alu("IMAD", 0x027, ANY & !C_IMMEDIATE, |o| multiply_wide(o, 1)),
    uniform_alu("UIMAD", 0x0a6, ANY_B, |o| multiply_wide(o, 1)).only(BlackwellRtx),
    alu("IDP", 0x026, ANY_B & !B_IMMEDIATE, ternary),
    alu("IABS", 0x013, ANY_B, unary),
    uniform_alu("UIABS", 0x04d, ANY_B, unary).only(BlackwellRtx),
    alu("IMNMX", 0x017, ANY_B, select).until(Blackwell),
    alu("IMNMX", 0x017, ANY_B, integer_extreme).only(BlackwellRtx),
    uniform_alu("UIMNMX", 0x085, ANY_B, integer_extreme).only(BlackwellRtx),
    alu("VABSDIFF", 0x014, ANY, |o| ternary(o).set(P_OUT)).until(Blackwell),
    alu("VABSDIFF4", 0x015, ANY, |o| ternary(o).set(P_OUT)).until(Blackwell),
    alu("VIADD", 0x036, ANY_B, binary).since(Hopper),
    uniform_alu("UVIADD", 0x049, ANY_B, binary).only(BlackwellRtx),
    alu("VIMNMX", 0x048, ANY_B, vector_extreme).since(Hopper).until(Blackwell),
    alu("VIMNMX", 0x048, ANY_B, select).only(BlackwellRtx),
    uniform_alu("UVIMNMX", 0x04a, ANY_B, select).only(BlackwellRtx),
    alu("VIMNMX3", 0x00f, ANY_B, select_of_three).since(Hopper).until(Blackwell),
    alu("VIADDMNMX", 0x046, ANY, select_of_three).since(Hopper).until(Blackwell),
    // Single precision.
    alu("FSEL", 0x008, ANY_B, select),
    uniform_alu("UFSEL", 0x051, ANY_B, select).only(BlackwellRtx),
    alu("FMNMX", 0x009, ANY_B, float_extreme),
    uniform_alu("UFMNMX", 0x050, ANY_B, float_extreme).only(BlackwellRtx),
    alu("FMNMX3", 0x076, ANY_B, select_of_three).only(Blackwell),
    alu("FSET", 0x00a, ANY_B, select),
    uniform_alu("UFSET", 0x052, ANY_B, select).only(BlackwellRtx),
    alu("FSETP", 0x00b, ANY_B, |o| compare(o, 1)),
    uniform_alu("UFSETP", 0x053, ANY_B, |o| compare(o, 1)).only(BlackwellRtx),
    alu("FMUL", 0x020, ANY_B, binary),
    uniform_alu("UFMUL", 0x056, ANY_B, binary).only(BlackwellRtx),
    alu("FADD", 0x021, ANY_C, |o| binary(mixed(o, "FHADD"))),
    uniform_alu("UFADD", 0x054, ANY_C, |o| mixed(o, "UFHADD").write(D, 1).read(A, 1).c(1)).only(BlackwellRtx),
    alu("FFMA", 0x023, ANY, |o| ternary(mixed(o, "FHFMA"))),
    uniform_alu("UFFMA", 0x055, ANY, |o| ternary(mixed(o, "UFHFMA"))).only(BlackwellRtx),
    row("FSWZADD", &[0x822], ternary),
    alu("FFMA2", 0x049, ANY, |o| {
        let (b, c) = (packed(o, 88), packed(o, 85));
        packed_start(o).b(b).c(c)
    })
    .only(Blackwell),
    alu("FMUL2", 0x04a, ANY_B, |o| packed_start(o.source(packed(o, 88)))).only(Blackwell),
    alu("FADD2", 0x04b, ANY_C, |o| packed_start(o.source(packed(o, 85)))).only(Blackwell),
    alu("FCHK", 0x102, ANY_B, |o| o.set(P_OUT).read(A, 1).source(1)).queued(),
    alu("MUFU", 0x108, ANY_B, unary).queued(),
    // Double precision.
    alu("DMUL", 0x028, ANY_B, |o| sized_binary(o, 2)).queued_on(SHARED_DOUBLE_UNIT),
    alu("DADD", 0x029, ANY_C, |o| o.write(D, 2).read(A, 2).c(2)).queued_on(SHARED_DOUBLE_UNIT),
    alu("DSETP", 0x02a, ANY_C, |o| compare(o, 2)).queued_on(SHARED_DOUBLE_UNIT),
    alu("DFMA", 0x02b, ANY, |o| sized_binary(o, 2).read(C, 2)).queued_on(SHARED_DOUBLE_UNIT),
    // Half and quarter precision.
    alu("HADD2", 0x030, ANY_C, binary).queued_on(SHARED_HALF_UNIT),
    alu("HFMA2", 0x031, ANY, half_multiply_add).queued_on(SHARED_HALF_UNIT),
    alu("HFMA2", 0x035, ANY, half_multiply_add).since(Ampere).until(Hopper),
    alu("HMUL2", 0x032, ANY_B, binary).queued_on(SHARED_HALF_UNIT),
    alu("HSET2", 0x033, ANY_C, select).queued_on(SHARED_HALF_UNIT),
    alu("HSETP2", 0x034, ANY_C, |o| compare(o, 1)).queued_on(SHARED_HALF_UNIT),
    alu("HMNMX2", 0x040, ANY_B, |o| float_extreme(o.when(says_which(o), |o| o.set(69)))).since(Ampere),
    alu("VHMNMX", 0x047, ANY_B, select_of_three).since(Hopper).until(Blackwell),
    alu("QFMA4", 0x07b, ANY & !C_UNIFORM, ternary).only(Blackwell),
    row("QFMA4", &[0x1e7b], |o| o.write(D, 1).read(A, 1).read(B, 1).read_uniform(C, 1)).only(Blackwell),
    alu("QMUL4", 0x07c, ANY_B, binary).only(Blackwell),
    alu("QADD4", 0x07d, ANY_C & !C_UNIFORM, |o| o.write(D, 1).read(A, 1).c(1)).only(Blackwell),
    row("QADD4", &[0x1e7d], |o| o.write(D, 1).read(A, 1).read_uniform(C, 1)).only(Blackwell),
];

fn sized_binary(o: &mut Operands, count: u32) -> &mut Operands {
    o.write(D, count).read(A, count).source(count)
}

/// `.64` on sm_120's moves and comparisons.
fn rtx_size(o: &Operands) -> u32 {
    if o.family == BlackwellRtx { o.pair_if(80) } else { 1 }
}

fn move_size(o: &Operands) -> u32 {
    if o.form() == 4 { 1 } else { rtx_size(o) }
}

fn mov(o: &mut Operands) -> &mut Operands {
    let count = move_size(o);
    o.write(D, count).source(count)
}

/// A mask may leave some lanes of each four as they are. Which lanes `.SPILL` writes is not known.
fn masked_move(o: &mut Operands) -> &mut Operands {
    let spills = o.family >= Blackwell && o.has_uniform() && o.bit(88);
    let count = move_size(o);
    mov(o.when(count == 1 && o.bits(72, 4) != 0xf || spills, |o| o.read(D, count)))
}

fn select(o: &mut Operands) -> &mut Operands {
    binary(o).test(P_IN)
}

fn select_pair(o: &mut Operands) -> &mut Operands {
    sized_binary(o.when(o.form() == 3, |o| o.read(B, 2)), 2).test(P_IN)
}

fn select_of_three(o: &mut Operands) -> &mut Operands {
    ternary(o).test(P_IN)
}

/// The mask of `P2R` and `R2P`, if it is in the word.
fn predicate_mask(o: &Operands) -> Option<u32> {
    (o.form() == 4).then(|| o.bits(B, 8))
}

fn pack_predicates(o: &mut Operands) -> &mut Operands {
    binary(o.test_all(predicate_mask(o).unwrap_or(u32::MAX)))
}

fn unpack_predicates(o: &mut Operands) -> &mut Operands {
    match predicate_mask(o) {
        Some(mask) => o.set_all(mask),
        None => o.set_all(u32::MAX).test_all(u32::MAX),
    }
    .read(A, 1)
    .source(1)
}

// `PLOP3` with the sign bits of registers in place of predicates.
fn one_sign(o: &mut Operands) -> &mut Operands {
    o.set(P_OUT).set(Q_OUT).test(P_IN).source(1).test(R_IN)
}

fn two_signs(o: &mut Operands) -> &mut Operands {
    o.set(P_OUT).set(Q_OUT).test(P_IN).source(1).read(C, 1)
}

fn three_signs(o: &mut Operands) -> &mut Operands {
    o.set(P_OUT).set(Q_OUT).read(A, 1).source(1).read(C, 1)
}

fn logic(o: &mut Operands) -> &mut Operands {
    ternary(o).set(P_OUT).test(P_IN)
}

fn compare(o: &mut Operands, count: u32) -> &mut Operands {
    o.set(P_OUT).set(Q_OUT).read(A, count).source(count).test(P_IN)
}

/// `.EX` takes the result for the lower words. Turing has the operand without it too.
fn compare_integers(o: &mut Operands) -> &mut Operands {
    let chained = o.bit(72) || o.family == Turing && !o.is_uniform();
    compare(o, rtx_size(o)).when(chained, |o| o.test(R_IN))
}

/// `.X`.
fn carry_in(o: &mut Operands) -> &mut Operands {
    o.when_bit(74, |o| o.test(P_IN))
}

/// Refuses sm_100's carry-less `IADD.XOR` and `IMUL.XOR`.
fn with_carries(o: &mut Operands) -> &mut Operands {
    o.require(o.family != Blackwell || !o.bit(76))
}

fn add_three(o: &mut Operands, count: u32) -> &mut Operands {
    carry_in(sized_binary(o, count)).read(C, count).set(P_OUT).set(Q_OUT).when_bit(74, |o| o.test(Q_IN))
}

/// Only `.HI` without `.SX32` has a third source.
fn shift_and_add(o: &mut Operands) -> &mut Operands {
    let third = o.bit(80) && !o.bit(73);
    carry_in(o).write(D, 1).set(P_OUT).read(A, 1).b(1).when(third, |o| o.c(1))
}

/// `.WIDE` and `.HI`, which add to 64 bits.
fn multiply_wide(o: &mut Operands, result: u32) -> &mut Operands {
    carry_in(o).write(D, result).set(P_OUT).read(A, 1).b(1).c(2)
}

fn integer_extreme(o: &mut Operands) -> &mut Operands {
    sized_binary(o, o.pair_if(74)).set(P_OUT).set(Q_OUT).test(P_IN).test(Q_IN)
}

/// It has both results or neither.
fn vector_extreme(o: &mut Operands) -> &mut Operands {
    let absent = |field| o.bits(field, 3) == u32::from(TRUE_PREDICATE);
    let known = !absent(P_OUT) || absent(Q_OUT);
    select(o.require(known)).set(P_OUT).set(Q_OUT)
}

/// `.IS_A`: the instruction also tells which source it chose.
fn says_which(o: &Operands) -> bool {
    o.family >= Hopper && o.bit(65)
}

fn float_extreme(o: &mut Operands) -> &mut Operands {
    select(o.when(says_which(o), |o| o.set(66)))
}

/// Blackwell's forms that take some of their sources as halves have names of their own.
fn mixed<'o>(o: &'o mut Operands, mnemonic: &'static str) -> &'o mut Operands {
    o.when(o.family >= Blackwell && o.bit(81) && !matches!(o.form(), 2 | 4), |o| o.named(mnemonic))
}

/// A source of two floats, unless its `.F32` bit makes one serve twice.
fn packed(o: &Operands, scalar_bit: u32) -> u32 {
    if o.bit(scalar_bit) { 1 } else { 2 }
}

fn packed_start(o: &mut Operands) -> &mut Operands {
    o.read(A, packed(o, 82)).write(D, 2)
}

/// `.RELU` has a predicate.
fn half_multiply_add(o: &mut Operands) -> &mut Operands {
    ternary(o.when(o.family >= Ampere && o.bit(79), |o| o.test(P_IN)))
}
