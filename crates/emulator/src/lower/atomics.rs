//! Atomics and reductions. The lanes of a warp take effect in ascending order.

use warpcount_sass::listing::Value;

use super::{Lowered, Lowering};
use crate::arithmetic::format::Format;
use crate::arithmetic::{double, half, single};
use crate::memory::atomic::update;
use crate::memory::locate::Addressing;
use crate::rows::{Destination, Row, Source, TRUE, lanes, split, truth};

pub fn lower(l: &mut Lowering) -> Option<Lowered> {
    Some(match l.opcode {
        "ATOM" | "RED" => atomic(l, Addressing::Generic),
        "ATOMG" | "REDG" => atomic(l, Addressing::Global),
        "ATOMS" => atomic(l, Addressing::Shared),
        _ => return None,
    })
}

/// The new value, from the old one and the operand.
type Change = fn(u64, u64) -> u64;

#[derive(Clone, Copy)]
struct Type {
    /// Of one atomic update.
    bytes: u32,
    /// How many of those make up the operand.
    count: u8,
    add: Change,
    /// `None` for floating point.
    key: Option<fn(u64) -> i128>,
}

fn value_type(l: &mut Lowering) -> Type {
    fn add_halves(format: Format, a: u64, b: u64) -> u64 {
        half::both([a as u32, b as u32], |[a, b]| half::add(a, b, half::Mode::plain(format))).into()
    }
    let integer = |bytes, key| Type { bytes, count: 1, add: u64::wrapping_add, key: Some(key) };
    let float = |bytes, count, add| Type { bytes, count, add, key: None };
    let add_single: Change =
        |a, b| single::add(a as u32, b as u32, single::Mode { flush: true, ..single::Mode::PLAIN }).into();
    let (add_half, add_brain): (Change, Change) =
        (|a, b| add_halves(Format::F16, a, b), |a, b| add_halves(Format::BF16, a, b));
    let found = l.named(|modifier| {
        Some(match modifier {
            "32" | "U32" => integer(4, i128::from),
            "S32" => integer(4, |value| (value as i32).into()),
            "64" | "U64" => integer(8, i128::from),
            "S64" => integer(8, |value| (value as i64).into()),
            "F32" => float(4, 1, add_single),
            "F32x2" => float(4, 2, add_single),
            "F32x4" => float(4, 4, add_single),
            "F64" => float(8, 1, double::add_in_memory),
            "F16x2" => float(4, 1, add_half),
            "F16x4" => float(4, 2, add_half),
            "F16x8" => float(4, 4, add_half),
            "BF16x2" => float(4, 1, add_brain),
            "BF16x4" => float(4, 2, add_brain),
            "BF16x8" => float(4, 4, add_brain),
            _ => return None,
        })
    });
    if found.is_some_and(|found| found.key.is_none()) {
        // Each floating-point type has just one mode, which the listing spells out.
        l.ignore(&["RN", "FTZ"]);
    }
    found.unwrap_or(integer(4, i128::from))
}

/// The new value, from the old one and two operands.
type Update = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;

fn operation(name: &str, Type { add, key, .. }: Type) -> Option<Update> {
    Some(match (name, key) {
        ("ADD", _) => Box::new(move |old, value, _| add(old, value)),
        ("MIN", Some(key)) => Box::new(move |old, value, _| if key(value) < key(old) { value } else { old }),
        ("MAX", Some(key)) => Box::new(move |old, value, _| if key(value) > key(old) { value } else { old }),
        ("INC", Some(_)) => Box::new(|old, limit, _| if old >= limit { 0 } else { old + 1 }),
        ("DEC", Some(_)) => Box::new(|old, limit, _| if old == 0 || old > limit { limit } else { old - 1 }),
        ("AND", Some(_)) => Box::new(|old, value, _| old & value),
        ("OR", Some(_)) => Box::new(|old, value, _| old | value),
        ("XOR", Some(_)) => Box::new(|old, value, _| old ^ value),
        ("EXCH", Some(_)) => Box::new(|_, value, _| value),
        ("CAS", Some(_)) => Box::new(|old, expected, new| if old == expected { new } else { old }),
        _ => return None,
    })
}

/// The words of each update, as pairs.
fn pairs<T: Copy>(words: Vec<T>, bytes: u32, filler: T) -> Vec<[T; 2]> {
    words.chunks(bytes as usize / 4).map(|words| [words[0], words.get(1).copied().unwrap_or(filler)]).collect()
}

fn atomic(l: &mut Lowering, addressing: Addressing) -> Lowered {
    let kind @ Type { bytes, count, .. } = value_type(l);
    let words = count * bytes as u8 / 4;
    // `.POPC.INC` adds one for each lane.
    let counts_lanes = l.flag("POPC") && l.flag("INC");
    if l.flag("CAST") {
        return compare_and_store(l, addressing, bytes);
    }
    let change = if counts_lanes { operation("ADD", kind) } else { l.named(|name| operation(name, kind)) };
    let change = change.ok_or("this operation")?;
    let (done, results) = if l.opcode.starts_with("RED") {
        (Destination::DISCARD, vec![Destination::DISCARD; words.into()])
    } else {
        (l.optional_predicate_destination()?, l.destinations(words)?)
    };
    let pointer = l.pointer(addressing)?;
    let first = if counts_lanes { vec![l.immediate(1)] } else { l.sources(words)? };
    let second = if l.remaining().len() > 0 { l.sources(words)? } else { first.clone() };

    let (first, second) = (pairs(first, bytes, Source::ZERO), pairs(second, bytes, Source::ZERO));
    let results = pairs(results, bytes, Destination::DISCARD);
    l.step(move |machine, mask| {
        let (mut old, mut served) = ([[Row::ZERO; 2]; 4], Row::ZERO);
        for lane in lanes(mask) {
            let address = pointer.address(machine, lane);
            // Compilers ask whether it was done only for what shared memory cannot do, and then do that in a loop.
            if done != Destination::DISCARD && pointer.resolve(address) != Addressing::Global {
                continue;
            }
            served[lane] = TRUE;
            for part in 0..results.len() {
                let (a, b) = (machine.registers.wide(first[part], lane), machine.registers.wide(second[part], lane));
                let address = address.wrapping_add(part as u64 * u64::from(bytes));
                let [low, high] = &mut old[part];
                [low[lane], high[lane]] =
                    split(update(machine, &pointer, lane, address, bytes, |old| change(old, a, b))?);
            }
        }
        for (&register, old) in results.as_flattened().iter().zip(old.as_flattened()) {
            machine.registers.write(register, old, mask);
        }
        machine.registers.write(done, &served, mask);
        Ok(())
    });
    Ok(())
}

/// `.CAST` tells only whether it stored. With `.SPIN`, just one lane for each bank of shared memory even tries.
fn compare_and_store(l: &mut Lowering, addressing: Addressing, bytes: u32) -> Lowered {
    let spin = l.flag("SPIN");
    let predicate = l.optional_predicate_destination()?;
    let registers = if let Some(Value::Memory(_)) = l.peek() { vec![] } else { l.destinations(bytes as u8 / 4)? };
    let pointer = l.pointer(addressing)?;
    let mut operand = || Lowered::Ok(pairs(l.sources(bytes as u8 / 4)?, bytes, Source::ZERO)[0]);
    let (expected, new) = (operand()?, operand()?);
    l.step(move |machine, mask| {
        let (mut stored, mut busy_banks) = (Row::ZERO, 0u32);
        for lane in lanes(mask) {
            let address = pointer.address(machine, lane);
            let bank = 1 << (address / 4 % 32);
            if !spin || busy_banks & bank == 0 {
                busy_banks |= bank;
                let (expected, new) = (machine.registers.wide(expected, lane), machine.registers.wide(new, lane));
                let old =
                    update(machine, &pointer, lane, address, bytes, |old| if old == expected { new } else { old })?;
                stored[lane] = truth(old == expected);
            }
        }
        machine.registers.write(predicate, &stored, mask);
        for (&register, word) in registers.iter().zip([Row::from_fn(|lane| stored[lane] & 1), Row::ZERO]) {
            machine.registers.write(register, &word, mask);
        }
        Ok(())
    });
    Ok(())
}
