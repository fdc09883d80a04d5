//! What single instructions add, for forms that the measured kernels lack.

use warpcount_metrics::{Figures, Unavailable, Value};
use warpcount_profile::{Histogram, InstructionCounts};

/// It ran three times in full warps, and its guard was true in 32, 8 and no lanes.
fn value(sass: &str, metric: &str) -> Result<u64, Unavailable> {
    let (mut active, mut predicate) = (Histogram::default(), Histogram::default());
    (active.0[32], predicate.0[32], predicate.0[8], predicate.0[0]) = (3, 1, 1, 1);
    let counts = InstructionCounts { active, predicate: Some(predicate), ..InstructionCounts::default() };
    Figures::of_instruction(sass, &counts).value(&metric.parse().unwrap()).map(|value| match value {
        Value::Count(count) => count,
        other => panic!("{metric} is {other:?}"),
    })
}

#[test]
fn accesses_ask_for_their_width_in_each_true_lane() {
    let cases = [
        ("LDG.E R0, desc[UR4][R2.64]", "global_load", 4),
        ("LDG.E.U16.STRONG.GPU R0, [R2.64]", "global_load", 2),
        ("LDG.E.ENL2.256 R0, R4, desc[UR4][R2.64]", "global_load", 32),
        ("LDGSTS.E.BYPASS.LTC128B.128 [R0], desc[UR4][R2.64]", "global_load", 16),
        ("LDGSTS.E.LTC128B [R0], desc[UR4][R2.64]", "shared_store", 4),
        ("STG.E.S8 [R2.64], R0", "global_store", 1),
        ("REDG.E.ADD.F64.RN.STRONG.GPU desc[UR4][R2.64], R4", "global_atomic", 8),
        ("ATOMG.E.ADD.F32x4.FTZ.RN PT, R0, [R2.64], R4", "global_atomic", 16),
        ("RED.E.ADD.BF16x2.RN [R2.64], R4", "global_atomic", 4),
        ("ATOMS.POPC.INC.32 RZ, [R0]", "shared_atomic", 4),
        ("LDSM.16.MT88.4 R0, [R4]", "shared_load", 16),
        ("STSM.16.M88 [R4], R0", "shared_store", 4),
        ("LDL.LU.64 R0, [R1]", "local_load", 8),
        ("ST.E.128 [R2.64], R4", "generic_store", 16),
        ("LDC.U8 R0, c[0x0][0x210]", "constant_load", 1),
    ];
    for (sass, metric, width) in cases {
        assert_eq!(
            [value(sass, &format!("{metric}s")), value(sass, &format!("{metric}_bytes"))],
            [Ok(2), Ok(40 * width)],
            "{sass}"
        );
    }
    assert_eq!(value("ULDC.64 UR4, c[0x0][0x208]", "constant_load_bytes"), Ok(2 * 8));
    assert_eq!(value("UTMALDG.3D [UR8], [UR4]", "bulk_copies"), Ok(2));
}

#[test]
fn matrix_products_of_other_architectures() {
    let cases = [
        ("HMMA.884.F32.F32.STEP0 R0, R2.ROW, R4.COL, R0", "fp16", 4 * 2 * 8 * 8 * 4 / 4),
        ("HMMA.884.F16.F16.STEP1 R0, R2.ROW, R4.COL, R0", "fp16", 4 * 2 * 8 * 8 * 4 / 2),
        ("IMMA.8832.S4.U4 R0, R2.ROW, R4.COL, R0", "int4", 2 * 8 * 8 * 32),
        ("BMMA.88128.POPC R0, R2.ROW, R4.COL, R0", "int1", 2 * 8 * 8 * 128),
        ("DMMA.884 R0, R4, R6, R0", "fp64", 2 * 8 * 8 * 4),
        ("QMMA.16832.F32.E2M1.E3M2 R0, R4, R8, R0", "fp6", 2 * 16 * 8 * 32),
        ("OMMA.SF.16864.F32.E2M1.E2M1.UE4M3.4X R0, R4, R8, R0", "fp4", 2 * 16 * 8 * 64),
        ("HGMMA.64x8x16.F16 RZ, gdesc[URZ], RZ, !UPT, gsb0", "fp16", 0),
    ];
    for (sass, data, operations) in cases {
        let found = ["flop_count_tensor".to_owned(), format!("flop_count_tensor_{data}")].map(|it| value(sass, &it));
        assert_eq!(found, [Ok(2 * operations); 2], "{sass}");
    }
    assert_eq!(value("UTCHMMA gdesc[UR4], gdesc[UR6], tmem[UR8]", "flop_count"), Err(Unavailable::MatrixShape));
}

#[test]
fn a_constant_move_is_a_half_precision_operation_only_for_compatibility() {
    let metrics = ["flop_count_hp", "hp_fma_constant_moves", "flop_count"];
    assert_eq!(metrics.map(|it| value("@P0 HFMA2.MMA R3, -RZ, RZ, 0, 5.96e-08", it)), [Ok(80), Ok(40), Ok(0)]);
    assert_eq!(metrics.map(|it| value("@P0 HFMA2.MMA R3, R1, R2, R3", it)), [Ok(80), Ok(0), Ok(80)]);
}

#[test]
fn pairs_of_singles_count_apart_and_twice_in_the_total() {
    for (opcode, operations) in [("FADD", 80), ("FMUL", 80), ("FFMA", 160)] {
        let sass = format!("{opcode}2 R0, R2.F32x2.HI_LO, R4, R0");
        let name = |pair| format!("smsp__sass_thread_inst_executed_op_{}{pair}_pred_on.sum", opcode.to_lowercase());
        let found = [name(""), name("2"), "flop_count_sp".to_owned()].map(|metric| value(&sass, &metric));
        assert_eq!(found, [Ok(0), Ok(40), Ok(operations)], "{opcode}");
    }
}

#[test]
fn what_the_engine_did_not_record_is_unavailable() {
    assert_eq!(value("@P0 BRA 0x100", "branches"), Ok(3));
    assert_eq!(value("@P0 BRA 0x100", "branch_targets"), Err(Unavailable::BranchNotFollowed));
    assert_eq!(value("@P0 EXIT", "branch_targets"), Ok(0));
    assert_eq!(value("@P0 EXIT", "diverged_lanes"), Err(Unavailable::NeedsEmulator));
    assert_eq!([value("?", "inst_integer"), value("?", "inst_executed")], [Err(Unavailable::NoText), Ok(3)]);
}
