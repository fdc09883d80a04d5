//! The operations of a matrix instruction, from the shape and the types in its modifiers.

use warpcount_profile::Level;

use crate::Unavailable;
use crate::instruction::Term;
use crate::quantity::{DataType, Quantity};

/// The warps that share one product of `HGMMA` and its like.
const WARP_GROUP: u64 = 4;

/// From the widest to the narrowest. A product of mixed types goes with the wider.
const FACTORS: [(&[&str], DataType); 7] = [
    (&["TF32"], DataType::Tf32),
    (&["BF16"], DataType::Bf16),
    (&["E4M3", "E5M2"], DataType::Fp8),
    (&["E2M3", "E3M2"], DataType::Fp6),
    (&["E2M1"], DataType::Fp4),
    (&["S8", "U8"], DataType::Int8),
    (&["S4", "U4"], DataType::Int4),
];

/// What one warp does. `name` is an opcode without its modifiers, and `result` its first operand if that is known.
pub(crate) fn term(name: &str, modifiers: &[&str], result: Option<&str>) -> Result<Option<Term>, Unavailable> {
    let usual = match name {
        "HMMA" | "HGMMA" => DataType::Fp16,
        "DMMA" => DataType::Fp64,
        "IMMA" | "IGMMA" => DataType::Int8,
        "BMMA" | "BGMMA" => DataType::Int1,
        "QMMA" | "QGMMA" => DataType::Fp8,
        "OMMA" => DataType::Fp4,
        // Blackwell's take their shape from a descriptor in registers.
        "UTCHMMA" | "UTCIMMA" | "UTCQMMA" | "UTCOMMA" => return Err(Unavailable::MatrixShape),
        _ => return Ok(None),
    };
    let in_groups = name.ends_with("GMMA");
    if in_groups && result == Some("RZ") {
        // The compiler closes a batch of products with an empty one.
        return Ok(None);
    }
    // The types of scale factors come after those of the factors.
    let types = modifiers.iter().filter_map(|it| FACTORS.iter().position(|(names, _)| names.contains(it))).take(2);
    let data = types.min().map_or(usual, |position| FACTORS[position].1);
    let operations = 2 * modifiers.iter().find_map(|it| volume(it)).ok_or(Unavailable::MatrixShape)?;
    let weight = match modifiers {
        _ if in_groups => operations / WARP_GROUP,
        // Volta's: four products at once, in four steps with single-precision sums and else in two.
        ["884", "F32", ..] if name == "HMMA" => operations,
        ["884", ..] if name == "HMMA" => 2 * operations,
        _ => operations,
    };
    Ok(Some(Term { quantity: Quantity::Tensor(data), level: Level::WarpTrue, weight }))
}

/// M × N × K of `64x128x16`, or of `16816`, where M is 8 or 16 and N is 8.
fn volume(shape: &str) -> Option<u64> {
    let side = |text: &str| text.parse::<u16>().ok().map(u64::from);
    match shape.split('x').collect::<Vec<_>>()[..] {
        [m, n, k] => Some(side(m)? * side(n)? * side(k)?),
        _ => [("168", 16 * 8), ("88", 8 * 8)]
            .into_iter()
            .find_map(|(mn, area)| Some(area * side(shape.strip_prefix(mn)?)?)),
    }
}
