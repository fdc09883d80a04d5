//! Consumes an instruction's operands, from left to right, and finds their rows.

use warpcount_sass::Field;
use warpcount_sass::listing::{File, Operand, Value};

use super::lowering::look_up;
use super::{Lowered, Lowering};
use crate::arithmetic::single::SIGN;
use crate::rows::{Destination, Source, join, split};

impl<'a> Lowering<'a> {
    /// The operands that are left.
    pub fn remaining(&self) -> impl ExactSizeIterator<Item = &Operand<'a>> {
        self.operands.iter()
    }

    pub fn peek(&self) -> Option<&Value<'a>> {
        self.operands.front().map(|operand| &operand.value)
    }

    pub fn next_is_predicate(&self) -> bool {
        self.operands.front().is_some_and(Operand::is_predicate)
    }

    /// The next operand as it is written. Its signs and suffixes are the caller's to honour or to refuse.
    pub fn operand(&mut self) -> Lowered<Operand<'a>> {
        self.operands.pop_front().ok_or_else(|| "a missing operand".into())
    }

    /// The next operand, which must have no sign or suffix.
    pub fn plain(&mut self) -> Lowered<Value<'a>> {
        plain(self.operand()?)
    }

    /// The next operand, which must be a number.
    pub fn integer(&mut self) -> Lowered<i64> {
        match self.plain()? {
            Value::Integer(value) => Ok(value),
            _ => Err("an operand that is not a number".into()),
        }
    }

    /// The bits of the instruction's 32-bit immediate. The text loses a NaN's payload.
    pub fn immediate_bits(&self) -> u32 {
        self.site.word.get(Field::new(32, 32)) as u32
    }

    /// The row of word `part` of a value: 1 for the upper register of a pair.
    pub fn row(&mut self, value: &Value, part: u8) -> Lowered<Source> {
        match *value {
            Value::Register(File::Predicate | File::UniformPredicate, None) => Ok(Source::TRUE),
            Value::Register(_, None) => Ok(Source::ZERO),
            Value::Register(file, Some(number)) if file != File::Barrier => {
                Ok(self.layout.value_of(file, number, part))
            }
            Value::Integer(value) if part < 2 => Ok(self.immediate(split(value as u64)[usize::from(part)])),
            Value::Float(value) if part == 0 => {
                Ok(self.immediate(if value.is_nan() { self.immediate_bits() } else { (value as f32).to_bits() }))
            }
            Value::Constant(bank, ref address) if address.registers.iter().all(is_zero) => {
                self.layout.constant(bank, address.offset.wrapping_add(4 * i64::from(part)))
            }
            _ => Err("this kind of operand".into()),
        }
    }

    /// `count` consecutive registers or constants.
    pub fn sources(&mut self, count: u8) -> Lowered<Vec<Source>> {
        let value = self.plain()?;
        (0..count).map(|part| self.row(&value, part)).collect()
    }

    pub fn source(&mut self) -> Lowered<Source> {
        let value = self.plain()?;
        self.row(&value, 0)
    }

    pub fn source_pair(&mut self) -> Lowered<[Source; 2]> {
        let value = self.plain()?;
        Ok([self.row(&value, 0)?, self.row(&value, 1)?])
    }

    /// An operand with one of `suffixes`, or with none if there is a `default`.
    pub fn suffixed_source<T: Copy>(&mut self, suffixes: &[(&str, T)], default: Option<T>) -> Lowered<(Source, T)> {
        let (value, meaning) = suffixed(self.operand()?, suffixes, default)?;
        Ok((self.row(&value, 0)?, meaning))
    }

    /// A single-precision operand, with `|x|` and `-x` applied to its sign bit.
    pub fn float_source(&mut self) -> Lowered<Source> {
        let operand = self.operand()?;
        let row = self.row(&operand.value, 0)?;
        let (clear, flip) = sign_changes(operand)?;
        Ok(self.change_bits(row, clear, flip))
    }

    /// A double-precision operand, likewise, except that a NaN keeps its sign.
    pub fn double_source(&mut self) -> Lowered<[Source; 2]> {
        let operand = self.operand()?;
        let [low, high] = match operand.value {
            Value::Float(value) if value.is_nan() => [Source::ZERO, self.immediate(self.immediate_bits())],
            Value::Float(value) => split(value.to_bits()).map(|word| self.immediate(word)),
            ref value => [self.row(value, 0)?, self.row(value, 1)?],
        };
        let (clear, flip) = sign_changes(operand)?;
        if clear | flip == 0 {
            return Ok([low, high]);
        }
        let signed = move |[low, high]: [u32; 2]| {
            if f64::from_bits(join(low, high)).is_nan() { high } else { high & !clear ^ flip }
        };
        Ok([low, self.derive([low, high], signed)])
    }

    /// `row` with the bits of `clear` cleared and then those of `flip` flipped.
    pub fn change_bits(&mut self, row: Source, clear: u32, flip: u32) -> Source {
        match self.layout.immediate_value(row) {
            Some(value) => self.immediate(value & !clear ^ flip),
            None if clear | flip == 0 => row,
            None => self.derive([row], move |[value]| value & !clear ^ flip),
        }
    }

    /// An operand that may be inverted with `~` or `!`, and the bits to flip in it.
    pub fn invertible(&mut self) -> Lowered<(Source, u32)> {
        let operand = self.operand()?;
        let flip = if operand.inverted { u32::MAX } else { 0 };
        let value = plain(Operand { inverted: false, ..operand })?;
        Ok((self.row(&value, 0)?, flip))
    }

    /// An operand with its `~` or `!` applied.
    pub fn inverted_source(&mut self) -> Lowered<Source> {
        let (row, flip) = self.invertible()?;
        Ok(self.change_bits(row, 0, flip))
    }

    /// A predicate with its `!` applied.
    pub fn predicate(&mut self) -> Lowered<Source> {
        if self.next_is_predicate() { self.inverted_source() } else { Err("a missing predicate".into()) }
    }

    /// The next operand if it is a predicate, else `default`.
    pub fn predicate_or(&mut self, default: Source) -> Lowered<Source> {
        if self.next_is_predicate() { self.inverted_source() } else { Ok(default) }
    }

    /// `count` consecutive registers.
    pub fn destinations(&mut self, count: u8) -> Lowered<Vec<Destination>> {
        match self.plain()? {
            Value::Register(_, None) => Ok(vec![Destination::DISCARD; count.into()]),
            Value::Register(file, Some(number)) if file != File::Barrier => {
                Ok((0..count).map(|part| self.written_register(file, number, part)).collect())
            }
            _ => Err("a destination that is not a register".into()),
        }
    }

    pub fn written_register(&mut self, file: File, number: u8, part: u8) -> Destination {
        let register = self.layout.register(file, number, part);
        self.effects.written.push(register);
        if matches!(file, File::General | File::Uniform) {
            self.data_registers.push(register);
        }
        register
    }

    /// A register or a predicate.
    pub fn destination(&mut self) -> Lowered<Destination> {
        Ok(self.destinations(1)?[0])
    }

    pub fn destination_pair(&mut self) -> Lowered<[Destination; 2]> {
        self.destinations(2).map(|pair| [pair[0], pair[1]])
    }

    /// The next operand if it is a predicate. The listing often leaves out one that is `PT`.
    pub fn optional_predicate_destination(&mut self) -> Lowered<Destination> {
        if self.next_is_predicate() { self.destination() } else { Ok(Destination::DISCARD) }
    }
}

/// The bits that `|x|` clears and that `-x` flips.
fn sign_changes(operand: Operand) -> Lowered<(u32, u32)> {
    let changes = (if operand.absolute { SIGN } else { 0 }, if operand.negated { SIGN } else { 0 });
    plain(Operand { negated: false, absolute: false, ..operand }).map(|_| changes)
}

pub fn plain(operand: Operand) -> Lowered<Value> {
    if operand.is_plain() { Ok(operand.value) } else { Err("a sign or suffix of an operand".into()) }
}

pub fn suffixed<'a, T: Copy>(
    mut operand: Operand<'a>,
    suffixes: &[(&str, T)],
    default: Option<T>,
) -> Lowered<(Value<'a>, T)> {
    let meaning = operand.suffixes.pop().map_or(default, |suffix| look_up(suffixes, suffix));
    Ok((plain(operand)?, meaning.ok_or("a suffix of an operand")?))
}

pub fn is_zero(operand: &Operand) -> bool {
    matches!(operand.value, Value::Register(File::General | File::Uniform, None))
}
