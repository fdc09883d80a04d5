//! The tensor cores' instructions. All lanes of a warp run them together.

use warpcount_sass::Arch;
use warpcount_sass::listing::{Operand, Value};

use super::{FORMATS, INTEGERS};
use crate::arithmetic::format::Format;
use crate::arithmetic::matrix::{self, Adder, Elements, Product};
use crate::lower::{Lowered, Lowering, float};
use crate::rows::Row;

/// Each shape's rows and depth.
const SHAPES: [(&str, (usize, usize)); 15] = [
    ("884", (8, 4)),
    ("8x8x4", (8, 4)),
    ("8816", (8, 16)),
    ("8832", (8, 32)),
    ("88128", (8, 128)),
    ("1684", (16, 4)),
    ("16x8x4", (16, 4)),
    ("1688", (16, 8)),
    ("16x8x8", (16, 8)),
    ("16816", (16, 16)),
    ("16x8x16", (16, 16)),
    ("16832", (16, 32)),
    ("16864", (16, 64)),
    ("168128", (16, 128)),
    ("168256", (16, 256)),
];

pub fn floats(l: &mut Lowering) -> Lowered {
    let sum = l.required(&[("F32", Format::F32), ("F16", Format::F16)])?;
    let a = l.choice(&FORMATS).unwrap_or(Format::F16);
    let b = l.choice(&FORMATS).unwrap_or(a);
    product(l, Elements::Floats { a, b, sum, adder: adder(l.site.arch, a) })
}

/// Hopper's is checked against a GPU. The others follow Microsoft's published model, MMA-Sim.
fn adder(arch: Arch, factors: Format) -> Adder {
    let bits = factors.width().next_power_of_two() as usize;
    match arch.major() {
        9.. => Adder { products: 256 / bits, fraction_bits: 25 },
        _ => Adder { products: 128 / bits, fraction_bits: if bits == 8 { 13 } else { 24 } },
    }
}

pub fn doubles(l: &mut Lowering) -> Lowered {
    let rounding = float::rounding(l);
    product(l, Elements::Doubles(rounding))
}

pub fn integers(l: &mut Lowering) -> Lowered {
    let elements = Elements::Integers { a: l.required(&INTEGERS)?, b: l.required(&INTEGERS)?, saturate: l.flag("SAT") };
    product(l, elements)
}

pub fn bits(l: &mut Lowering) -> Lowered {
    l.required(&[("POPC", ())])?;
    let xor = l.required(&[("AND", false), ("XOR", true)])?;
    product(l, Elements::Bits { xor })
}

fn product(l: &mut Lowering, elements: Elements) -> Lowered {
    let (rows, depth) = l.required(&SHAPES)?;
    let product = Product { rows, depth, elements };
    let [a, b, c] = product.registers().map(|count| count as u8);
    if b == 0 {
        return Err("this shape".into());
    }
    let outputs = l.destinations(c)?;
    let mut inputs = Vec::new();
    for (count, layout) in [(a, &[("ROW", ())][..]), (b, &[("COL", ())]), (c, &[])] {
        l.suffix(layout);
        if let Elements::Doubles(_) = elements {
            let first = l.operand()?;
            for pair in 0..count / 2 {
                l.operands.push_front(later_registers(&first, 2 * pair)?);
                inputs.extend(l.double_source()?);
            }
        } else {
            inputs.extend(l.sources(count)?);
        }
    }
    l.vector_step(
        #[inline(always)]
        move |machine, mask| {
            let operands: Vec<_> = inputs.iter().map(|&input| machine.registers.read(input).0).collect();
            let mut results = vec![Row::ZERO.0; outputs.len()];
            product.apply(&operands, &mut results);
            outputs
                .iter()
                .zip(results)
                .for_each(|(&output, result)| machine.registers.write(output, &Row(result), mask));
            Ok(())
        },
    );
    Ok(())
}

/// The operand `distance` registers after `first`, with the same signs.
fn later_registers<'a>(first: &Operand<'a>, distance: u8) -> Lowered<Operand<'a>> {
    let Value::Register(file, number) = first.value else { return Err("a fragment outside registers".into()) };
    Ok(Operand { value: Value::Register(file, number.map(|number| number.wrapping_add(distance))), ..first.clone() })
}

/// `MOVM`.
pub fn rearrange(l: &mut Lowering) -> Lowered {
    if l.flag("16") && l.flag("MT88") {
        let (output, input) = (l.destinations(1)?, l.sources(1)?);
        l.warpwide(input, output, |input, output, _| output[0].0 = matrix::transpose(&input[0]));
    } else if l.flag("U4TO8") && l.flag("M832") {
        let (outputs, input) = (l.destinations(2)?, l.sources(1)?);
        l.warpwide(input, outputs, |input, outputs, _| {
            [outputs[0].0, outputs[1].0] = matrix::widen_nibbles(&input[0]);
        });
    } else {
        return Err("this variant".into());
    }
    Ok(())
}
