//! The operands of a listed instruction.

#[derive(Clone, Debug, PartialEq)]
pub struct Operand<'a> {
    pub value: Value<'a>,
    /// `-R0`. A number keeps its own sign.
    pub negated: bool,
    /// `~R0`, `!P0`.
    pub inverted: bool,
    /// `|R0|`.
    pub absolute: bool,
    /// `H0_H0` of `R0.H0_H0`. `reuse`, a hint to the operand cache, is left out.
    pub suffixes: Vec<&'a str>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    /// Without a number, the file's constant: `RZ`, `URZ`, `PT` or `UPT`.
    Register(File, Option<u8>),
    /// Written in hexadecimal.
    Integer(i64),
    /// Written in decimal. The listing does not show a NaN's payload.
    Float(f64),
    /// `c[bank][address]`.
    Constant(u8, Address<'a>),
    /// `[address]`. A descriptor in front of it, which only holds caching policy, is left out.
    Memory(Address<'a>),
    /// `desc[UR4]` on its own.
    Descriptor,
    /// `SR_TID.X`, `PR`, `SB0`, or a list of scoreboards such as `{1,0}`.
    Name(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    General,
    Uniform,
    Predicate,
    UniformPredicate,
    /// `B0` to `B15`, the convergence barriers.
    Barrier,
}

/// A sum of registers and a number.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Address<'a> {
    pub registers: Vec<Operand<'a>>,
    pub offset: i64,
}

impl<'a> Operand<'a> {
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        let plain = |value| Self { value, negated: false, inverted: false, absolute: false, suffixes: Vec::new() };
        if let Some(number) = number(text) {
            return Some(plain(number));
        }
        let (negated, text) = strip(text, &['-']);
        let (inverted, text) = strip(text, &['~', '!']);
        let (absolute, text) = strip(text, &['|']);
        if absolute && !text.contains('|') {
            return None;
        }
        let end = text.rfind(']').map(|at| at + 1).or_else(|| text.find(['.', '|'])).unwrap_or(text.len());
        let (core, rest) = text.split_at(end);
        let value = if core.ends_with(']') {
            bracketed(core)?
        } else if let Some((file, name)) = register_file(core) {
            Value::Register(file, if matches!(name, "Z" | "T") { None } else { Some(name.parse().ok()?) })
        } else {
            let is_name =
                text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '{') && !(negated || inverted || absolute);
            return is_name.then(|| plain(Value::Name(text)));
        };
        let suffixes = rest.split(['.', '|']).filter(|suffix| !matches!(*suffix, "" | "reuse")).collect();
        Some(Self { value, negated, inverted, absolute, suffixes })
    }

    pub fn is_plain(&self) -> bool {
        !(self.negated || self.inverted || self.absolute) && self.suffixes.is_empty()
    }

    pub fn is_predicate(&self) -> bool {
        matches!(self.value, Value::Register(File::Predicate | File::UniformPredicate, _))
    }
}

fn strip<'a>(text: &'a str, signs: &[char]) -> (bool, &'a str) {
    text.strip_prefix(signs).map_or((false, text), |rest| (true, rest))
}

fn register_file(text: &str) -> Option<(File, &str)> {
    const FILES: [(&str, File, Option<&str>); 5] = [
        ("R", File::General, Some("Z")),
        ("UR", File::Uniform, Some("Z")),
        ("P", File::Predicate, Some("T")),
        ("UP", File::UniformPredicate, Some("T")),
        ("B", File::Barrier, None),
    ];
    FILES.into_iter().find_map(|(prefix, file, constant)| {
        let name = text.strip_prefix(prefix)?;
        (Some(name) == constant || name.starts_with(|c: char| c.is_ascii_digit())).then_some((file, name))
    })
}

fn integer(text: &str) -> Option<i64> {
    let (negative, text) = strip(text, &['-']);
    let magnitude = u64::from_str_radix(text.strip_prefix("0x")?, 16).ok()? as i64;
    Some(if negative { magnitude.wrapping_neg() } else { magnitude })
}

fn number(text: &str) -> Option<Value<'static>> {
    if matches!(text.trim_start_matches(['+', '-']), "QNAN" | "SNAN") {
        return Some(Value::Float(if text.starts_with('-') { -f64::NAN } else { f64::NAN }));
    }
    integer(text).map(Value::Integer).or_else(|| text.parse().ok().map(Value::Float))
}

fn bracketed(text: &str) -> Option<Value<'_>> {
    let (front, inner) = text.strip_suffix(']')?.rsplit_once('[')?;
    if front == "desc" {
        return Some(Value::Descriptor);
    }
    let mut address = Address::default();
    for term in inner.split('+') {
        match integer(term) {
            Some(offset) => address.offset = address.offset.wrapping_add(offset),
            None => address.registers.push(Operand::parse(term)?),
        }
    }
    match front.trim_end().strip_prefix("c[") {
        Some(bank) => Some(Value::Constant(integer(bank.strip_suffix(']')?)?.try_into().ok()?, address)),
        None => (front.is_empty() || front.starts_with("desc[")).then_some(Value::Memory(address)),
    }
}
