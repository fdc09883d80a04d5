//! Special registers: where a thread is, and what time it is.

use warpcount_sass::listing::Value;

use super::{Lowered, Lowering};
use crate::Unsupported;
use crate::machine::Machine;
use crate::memory::SHARED_WINDOW;
use crate::memory::local::STACK_BOTTOM;
use crate::rows::{Destination, LANES, Row, Source, split};

/// So that two readings of the clock always differ.
const CYCLES_PER_READING: u64 = 16;

pub fn lower(l: &mut Lowering) -> Option<Lowered> {
    matches!(l.opcode, "S2R" | "S2UR" | "CS2R" | "CS2UR").then(|| read(l))
}

fn read(l: &mut Lowering) -> Lowered {
    let wide = l.opcode.starts_with('C') && !l.flag("32");
    let results = l.destinations(1 + u8::from(wide))?;
    let Value::Name(name) = l.plain()? else { return Err("this kind of operand".into()) };
    let axis = |prefix: &str| ["X", "Y", "Z"].iter().position(|axis| name.strip_prefix(prefix) == Some(axis));

    if name == "SRZ" {
        results.into_iter().for_each(|result| l.copy(Source::ZERO, result));
    } else if let Some((nanoseconds, first_word)) = timer(name) {
        l.step(move |machine, mask| {
            machine.status.clock += CYCLES_PER_READING;
            let (cycles, kilohertz) = (machine.status.clock, machine.context.device.properties().clock_khz);
            let time =
                if nanoseconds { (u128::from(cycles) * 1_000_000 / u128::from(kilohertz)) as u64 } else { cycles };
            for (&result, &word) in results.iter().zip(&split(time)[first_word..]) {
                machine.registers.write(result, &Row::splat(word), mask);
            }
            Ok(())
        });
    } else if wide {
        return Err(Unsupported(format!("64 bits of {name}")));
    } else if let Some(axis) = axis("SR_TID.") {
        fill(l, results[0], move |machine| machine.context.thread_indices[machine.status.warp as usize][axis]);
    } else if let Some(axis) = axis("SR_CTAID.") {
        fill(l, results[0], move |machine| Row::splat(machine.status.block[axis]));
    } else if let Some(value) = of_lane(name) {
        let row = Row::from_fn(|lane| value(lane as u32));
        fill(l, results[0], move |_| row);
    } else {
        let value = of_warp(name).ok_or_else(|| Unsupported(format!("the special register {name}")))?;
        fill(l, results[0], move |machine| Row::splat(value(machine)));
    }
    Ok(())
}

fn fill(l: &mut Lowering, result: Destination, value: impl Fn(&Machine) -> Row + Send + Sync + Copy + 'static) {
    l.vector_step(
        #[inline(always)]
        move |machine, mask| {
            machine.registers.write(result, &value(machine), mask);
            Ok(())
        },
    );
}

/// Whether it counts nanoseconds and not cycles, and which word of the count it is.
fn timer(name: &str) -> Option<(bool, usize)> {
    Some(match name {
        "SR_CLOCKLO" => (false, 0),
        "SR_CLOCKHI" => (false, 1),
        "SR_GLOBALTIMERLO" => (true, 0),
        "SR_GLOBALTIMERHI" => (true, 1),
        _ => return None,
    })
}

fn of_lane(name: &str) -> Option<fn(u32) -> u32> {
    Some(match name {
        "SR_LANEID" => |lane| lane,
        "SR_EQMASK" => |lane| 1 << lane,
        "SR_LTMASK" => |lane| !(!0 << lane),
        "SR_LEMASK" => |lane| !(!1 << lane),
        "SR_GTMASK" => |lane| !1 << lane,
        "SR_GEMASK" => |lane| !0 << lane,
        _ => return None,
    })
}

fn of_warp(name: &str) -> Option<fn(&Machine) -> u32> {
    Some(match name {
        "SR_CgaCtaId" => |machine| machine.status.rank,
        // Blackwell code uses it to pick one of two copies of the driver's constants. There is only the first here.
        "SR_CgaSize" => |_| 0,
        "SR_VIRTUALSMID" => |machine| machine.status.sm,
        "SR_VIRTID" => |machine| machine.status.warp << 8,
        "SR_VIRTCFG" => |machine| (machine.context.device.properties().max_threads_per_sm / LANES as u32) << 8,
        "SR_SMEMSZ" => |machine| machine.context.shape.shared_bytes,
        "SR_SWINHI" => |_| SHARED_WINDOW,
        "SR_LMEMHIOFF" => |_| STACK_BOTTOM,
        _ => return None,
    })
}
