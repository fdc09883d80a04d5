//! One line of nvdisasm's listing as a typed instruction.
//!
//! Only the syntax is known here, and nothing that bears on a result is dropped: what an opcode, a modifier or a
//! suffix means is for the reader to decide. Branch targets must be numbers, as `nvdisasm --binary` prints them.

mod operand;

pub use operand::{Address, File, Operand, Value};

use crate::Guard;

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction<'a> {
    pub guard: Guard,
    /// `IMAD` of `IMAD.WIDE.U32`.
    pub opcode: &'a str,
    /// `WIDE` and `U32`, in that order.
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot read {0:?}")]
pub struct SyntaxError(String);

impl<'a> Instruction<'a> {
    /// Reads text such as `@!P0 LDG.E R3, desc[UR4][R2.64+0x8] ;`.
    pub fn parse(text: &'a str) -> Result<Self, SyntaxError> {
        let error = |part: &str| SyntaxError(part.to_owned());
        let unannotated = text.split_once("(*").map_or(text, |(before, _)| before);
        let mut tokens = tokens(unannotated).peekable();
        let guard = match tokens.next_if(|token| token.starts_with('@')) {
            Some(token) => guard(&token[1..]).ok_or_else(|| error(token))?,
            None => Guard::Always,
        };
        let mut name = tokens.next().ok_or_else(|| error(text))?.split('.');
        Ok(Self {
            guard,
            opcode: name.next().unwrap_or_default(),
            modifiers: name.collect(),
            operands: tokens
                .map(|token| Operand::parse(token).ok_or_else(|| error(token)))
                .collect::<Result<_, _>>()?,
        })
    }
}

/// Splits at commas and spaces, but not within `c[0x0] [0x168]` or `{1,0}`.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    let separates = |c: char| c == ',' || c == ';' || c.is_ascii_whitespace();
    std::iter::from_fn(move || {
        text = text.trim_start_matches(separates);
        let inside_constant = |at: usize| text[..at].ends_with(']') && text[at..].starts_with(" [");
        let inside_list = |at: usize| text.starts_with('{') && !text[..at].ends_with('}');
        let end = text.match_indices(separates).map(|(at, _)| at).find(|&at| !inside_constant(at) && !inside_list(at));
        let token;
        (token, text) = text.split_at(end.unwrap_or(text.len()));
        Some(token).filter(|token| !token.is_empty())
    })
}

fn guard(text: &str) -> Option<Guard> {
    let Operand { value, inverted: negated, .. } = Operand::parse(text)?;
    match value {
        Value::Register(File::Predicate, Some(predicate)) => Some(Guard::Lane { predicate, negated }),
        Value::Register(File::UniformPredicate, Some(predicate)) => Some(Guard::Uniform { predicate, negated }),
        Value::Register(File::Predicate | File::UniformPredicate, None) => {
            Some(if negated { Guard::Never } else { Guard::Always })
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Vec<Value<'_>> {
        Instruction::parse(text).unwrap().operands.into_iter().map(|operand| operand.value).collect()
    }

    #[test]
    fn reads_guard_modifiers_and_decorations() {
        let instruction = Instruction::parse("@!UP1 FSETP.GTU.AND P0, PT, -|R4|.reuse, +INF , !P2 ;").unwrap();
        assert_eq!(instruction.guard, Guard::Uniform { predicate: 1, negated: true });
        assert_eq!((instruction.opcode, &instruction.modifiers[..]), ("FSETP", &["GTU", "AND"][..]));
        let [_, always, a, b, combined] = &instruction.operands[..] else { panic!("{instruction:?}") };
        assert_eq!(always.value, Value::Register(File::Predicate, None));
        assert!(a.negated && a.absolute && a.suffixes.is_empty());
        assert_eq!(b.value, Value::Float(f64::INFINITY));
        assert!(combined.inverted);
    }

    #[test]
    fn reads_addresses() {
        let [_, Value::Memory(address)] = &values("LDG.E R0, desc[UR4][R2.64+UR6+-0x4]")[..] else { panic!() };
        assert_eq!(address.offset, -4);
        assert_eq!(address.registers[0].suffixes, ["64"]);
        assert_eq!(address.registers[1].value, Value::Register(File::Uniform, Some(6)));

        let instruction = Instruction::parse("HADD2 R0, R1, -c[0x3] [0x168].H0_H0").unwrap();
        let constant = &instruction.operands[2];
        assert_eq!(constant.value, Value::Constant(3, Address { registers: vec![], offset: 0x168 }));
        assert!(constant.negated && constant.suffixes == ["H0_H0"]);
    }

    #[test]
    fn reads_numbers_and_names() {
        let branch = values("BRX R4 -0xd0 (*\"BRANCH_TARGETS .L_x_1,.L_x_2\"*);");
        assert_eq!(branch, [Value::Register(File::General, Some(4)), Value::Integer(-0xd0)]);
        assert_eq!(values("S2R R0, SR_TID.X")[1], Value::Name("SR_TID.X"));
        assert_eq!(values("DEPBAR.LE SB0, 0x0, {1,0}")[2], Value::Name("{1,0}"));
        assert_eq!(values("FADD R0, R0, -1.5e+01")[2], Value::Float(-15.0));
        assert_eq!(values("MOV.64 R0, 0xffffffffffffffff")[1], Value::Integer(-1));
    }

    #[test]
    fn refuses_what_it_cannot_read() {
        for text in ["", "@R0 EXIT", "MOV R0, 0xzz", "LDS R0, [R1", "MOV R300, RZ", "BRA `(.L_x_0)", "FADD R0, |R1"] {
            assert!(Instruction::parse(text).is_err(), "{text}");
        }
    }
}
