//! Floating-point operations, by the other tools' formula and on tensor cores.

use warpcount_profile::Level;

use super::Topic;
use crate::Metric;
use crate::metric::Formula::{Counted, Share, Sum};
use crate::quantity::{DataType, Operation, Precision, Quantity};

/// Defines the total of one precision and its three parts.
macro_rules! precision {
    ($precision:ident, $word:literal, $name:literal, $letter:literal, $opcodes:literal, $total:ident, $parts:ident
     $(, $more:expr)*) => {
        const $parts: [&Metric; 3] = [
    &precision!(@ $precision, Add, $name, "add", concat!($letter, "add"), $word, "Add", "additions"),
    &precision!(@ $precision, Multiply, $name, "mul", concat!($letter, "mul"), $word, "Mul", "multiplications"),
    &precision!(@ $precision, Fused, $name, "fma", concat!($letter, "fma"), $word, "FMA", "multiply-adds"),
        ];
        pub const $total: Metric = Metric::new($name, "flop", Sum(&[(1, $parts[0]), (1, $parts[1]), (2, $parts[2]) $(, $more)*]))
            .at(Level::ThreadTrue)
            .titled(concat!("Floating Point Operations(", $word, " Precision)"))
            .means(concat!($word, "-precision operations outside tensor cores. ", $opcodes));
    };
    (@ $precision:ident, $operation:ident, $total:literal, $suffix:literal, $nsight:expr, $word:literal,
     $title:literal, $what:literal) => {
        Metric::new(
            concat!($total, "_", $suffix),
            "inst",
            Counted(Quantity::Arithmetic(Precision::$precision, Operation::$operation), "the opcode's true lanes"),
        )
        .at(Level::ThreadTrue)
        .in_nsight(concat!("sass_thread_inst_executed_op_", $nsight, "_pred_on"))
        .titled(concat!("Floating Point Operations(", $word, " Precision ", $title, ")"))
        .means(concat!($word, "-precision ", $what, "."))
    };
}

/// Blackwell's instructions on two singles, which NVIDIA counts apart from those on one.
macro_rules! pair {
    ($operation:ident, $suffix:literal, $opcode:literal, $what:literal) => {
        &Metric::new(
            concat!("flop_count_sp_", $suffix, "2"),
            "inst",
            Counted(Quantity::Arithmetic(Precision::SinglePair, Operation::$operation), "the opcode's true lanes"),
        )
        .at(Level::ThreadTrue)
        .in_nsight(concat!("sass_thread_inst_executed_op_f", $suffix, "2_pred_on"))
        .means(concat!("Pairs of single-precision ", $what, ", by `", $opcode, "`."))
    };
}

pub const SP_PAIRS: [&Metric; 3] = [
    pair!(Add, "add", "FADD2", "additions"),
    pair!(Multiply, "mul", "FMUL2", "multiplications"),
    pair!(Fused, "fma", "FFMA2", "multiply-adds"),
];

precision!(
    Single,
    "Single",
    "flop_count_sp",
    "f",
    "Pairs that an imported file does not list count as none.",
    FLOP_COUNT_SP,
    SP,
    (2, SP_PAIRS[0]),
    (2, SP_PAIRS[1]),
    (4, SP_PAIRS[2])
);
precision!(Double, "Double", "flop_count_dp", "d", "A division counts as its steps.", FLOP_COUNT_DP, DP);
precision!(Half, "Half", "flop_count_hp", "h", "A pair counts once, and constant moves count.", FLOP_COUNT_HP, HP);

pub const SCALAR: Topic = Topic {
    title: "Floating-point operations",
    metrics: &[
        &FLOP_COUNT,
        &FLOP_COUNT_SP,
        SP[0],
        SP[1],
        SP[2],
        SP_PAIRS[0],
        SP_PAIRS[1],
        SP_PAIRS[2],
        &FLOP_COUNT_DP,
        DP[0],
        DP[1],
        DP[2],
        &FLOP_COUNT_HP,
        HP[0],
        HP[1],
        HP[2],
        &CONSTANT_MOVES,
        &CONSTANT_MOVE_SHARE,
    ],
};

pub const FLOP_COUNT: Metric = Metric::new(
    "flop_count",
    "flop",
    Sum(&[
        (1, &FLOP_COUNT_SP),
        (1, &FLOP_COUNT_DP),
        (1, &FLOP_COUNT_HP),
        (1, &FLOP_COUNT_TENSOR),
        (-2, &CONSTANT_MOVES),
    ]),
)
.at(Level::ThreadTrue)
.means("All operations, tensor cores included and constant moves left out.");

pub const CONSTANT_MOVES: Metric = Metric::new(
    "hp_fma_constant_moves",
    "inst",
    Counted(Quantity::ConstantMoves, "the true lanes of `HFMA2 Rd, -RZ, RZ, constant`"),
)
.at(Level::ThreadTrue)
.means("Half-precision multiply-adds that only load a constant. The compiler uses them in integer code too.");

pub const CONSTANT_MOVE_SHARE: Metric =
    Metric::new("hp_fma_constant_move_share", "%", Share { part: &CONSTANT_MOVES, whole: HP[2], full: 1, empty: None })
        .at(Level::ThreadTrue)
        .means("How much of `flop_count_hp_fma` is no arithmetic.");

/// Defines the topic and its total from one list of data types.
macro_rules! tensor {
    ($($data:ident $suffix:literal $opcodes:literal $($nsight:literal)?,)*) => {
        pub const TENSOR: Topic = Topic {
            title: "Tensor cores",
            metrics: &[&FLOP_COUNT_TENSOR, $(&tensor!(@ $data $suffix $opcodes) $(.in_nsight(concat!("sm__ops_path_tensor_src_", $nsight)))?),*],
        };
        pub const FLOP_COUNT_TENSOR: Metric =
            Metric::new("flop_count_tensor", "flop", Sum(&[$((1, &tensor!(@ $data $suffix $opcodes))),*]))
                .at(Level::WarpTrue)
                .means("Operations of matrix instructions, integer ones included. Sparse ones count as if dense.");
    };
    (@ $data:ident $suffix:literal $opcodes:literal) => {
        Metric::new(
            concat!("flop_count_tensor_", $suffix),
            "flop",
            Counted(Quantity::Tensor(DataType::$data), "2 × M × N × K for each product"),
        )
        .at(Level::WarpTrue)
        .means(concat!("Operations on ", $suffix, " factors, by ", $opcodes, "."))
    };
}

tensor! {
    Fp64 "fp64" "`DMMA`" "fp64",
    Tf32 "tf32" "`HMMA` and `HGMMA`" "tf32_dst_fp32",
    Fp16 "fp16" "`HMMA` and `HGMMA`" "fp16",
    Bf16 "bf16" "`HMMA` and `HGMMA`" "bf16_dst_fp32",
    Fp8 "fp8" "`QMMA` and `QGMMA`" "fp8",
    Fp6 "fp6" "`QMMA`",
    Fp4 "fp4" "`QMMA` and `OMMA`",
    Int8 "int8" "`IMMA` and `IGMMA`" "int8",
    Int4 "int4" "`IMMA`" "int4",
    Int1 "int1" "`BMMA` and `BGMMA`" "int1",
}
