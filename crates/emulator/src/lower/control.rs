//! Branches, calls, convergence barriers, block barriers and fences.

use std::sync::atomic::{Ordering, fence};

use warpcount_sass::INSTRUCTION_BYTES;
use warpcount_sass::listing::{File, Value};

use super::{Lowered, Lowering};
use crate::Cause;
use crate::convergence::leave;
use crate::machine::MaskIndex;
use crate::program::{Barrier, BarrierKind, Ending, Transfer};
use crate::rows::{Destination, Mask, Row, Source, first_lane, split, truth};

pub fn lower(l: &mut Lowering) -> Option<Lowered> {
    Some(match l.opcode {
        "BRA" => branch(l),
        "BRX" | "BRXU" | "CALL" | "RET" => computed_jump(l),
        "EXIT" => end_where_chosen(l, |_| Ok(Transfer::Exit)),
        "YIELD" => end_where_chosen(l, |_| Ok(Transfer::Yield)),
        "NANOSLEEP" => sleep(l),
        "LEPC" => load_address(l),
        "BSSY" => set_barrier(l),
        "BSYNC" => end_where_chosen(l, |l| Ok(Transfer::Converge(convergence_barrier(l)?))),
        "BREAK" => leave_barrier(l),
        "BMOV" => move_barrier(l),
        "WARPSYNC" => gather(l),
        "ENDCOLLECTIVE" => {
            let distance = [0, 1].map(|part| l.layout.saved_address(part).source());
            end(l, Transfer::Computed { base: 0, distance, anywhere: false }, false)
        }
        "BAR" => block_barrier(l),
        "B2R" => barrier_result(l),
        "UCGABAR_ARV" => end(l, Transfer::ClusterArrive, false),
        "UCGABAR_WAIT" => end(l, Transfer::ClusterWait, false),
        "BPT" => trap(l),
        "MEMBAR" => memory_barrier(l),
        // Every instruction here finishes before the next starts, and there are no caches to manage.
        "NOP" | "ERRBAR" | "CGAERRBAR" | "DEPBAR" | "LDGDEPBAR" | "CCTL" | "CCTLL" | "FENCE" | "PMTRIG" | "ACQBULK"
        | "PREEXIT" | "UTMACMDFLUSH" => {
            l.without_effect();
            Ok(())
        }
        _ => return None,
    })
}

fn end(l: &mut Lowering, transfer: Transfer, conditional: bool) -> Lowered {
    l.effects.ending = Some(Ending { transfer, conditional });
    Ok(())
}

/// Consumes the predicate that may narrow a control instruction's lanes beyond its guard. Tells if there was one.
fn second_condition(l: &mut Lowering) -> Lowered<bool> {
    if !l.next_is_predicate() {
        return Ok(false);
    }
    let (predicate, flip) = l.invertible()?;
    l.vector_step(
        #[inline(always)]
        move |machine, mask| {
            machine.chosen = mask & (machine.registers.read(predicate).mask() ^ flip);
            Ok(())
        },
    );
    Ok(true)
}

fn end_where_chosen(l: &mut Lowering, transfer: impl FnOnce(&mut Lowering) -> Lowered<Transfer>) -> Lowered {
    let conditional = second_condition(l)?;
    let transfer = transfer(l)?;
    end(l, transfer, conditional)
}

/// The code address that the next operand names.
fn target(l: &mut Lowering) -> Lowered<u64> {
    Ok(l.site.listing_origin.wrapping_add_signed(l.integer()?))
}

/// A branch that all active lanes take or none.
#[derive(Clone, Copy, PartialEq)]
enum Unanimous {
    All,
    Any,
    /// If some lanes of a mask are elsewhere, or the condition holds in some lanes only.
    Diverged,
    Converged,
}

fn branch(l: &mut Lowering) -> Lowered {
    let mode = match l.choice(&[("U", Unanimous::All), ("DIV", Unanimous::Diverged), ("CONV", Unanimous::Converged)]) {
        Some(Unanimous::All) if l.flag("ANY") => Some(Unanimous::Any),
        mode => mode,
    };
    let narrowed = second_condition(l)?;
    if let Some(mode) = mode {
        let members = if l.remaining().len() > 1 { l.inverted_source()? } else { Source::TRUE };
        l.step(move |machine, mask| {
            let active = machine.masks[MaskIndex::ACTIVE];
            let willing = if narrowed { machine.chosen } else { mask };
            let expected = machine.registers.read(members)[first_lane(mask)] & machine.live | active;
            let diverged = expected != willing;
            machine.chosen = match mode {
                Unanimous::All => willing & truth(willing == active),
                Unanimous::Any => active & truth(willing != 0),
                Unanimous::Diverged => active & truth(diverged),
                Unanimous::Converged => willing & truth(!diverged),
            };
            Ok(())
        });
    }
    let base = target(l)?;
    end(l, Transfer::Computed { base, distance: [Source::ZERO; 2], anywhere: false }, narrowed || mode.is_some())
}

/// Calls keep no state of their own: the compiler passes return addresses in registers.
fn computed_jump(l: &mut Lowering) -> Lowered {
    l.ignore(&["NOINC", "NODEC"]);
    let (absolute, relative) = (l.flag("ABS"), l.flag("REL"));
    end_where_chosen(l, |l| {
        let is_fixed = matches!(l.peek(), Some(Value::Integer(_)));
        let distance = if is_fixed { [Source::ZERO; 2] } else { l.source_pair()? };
        let number = if l.remaining().len() > 0 { l.integer()? } else { 0 };
        let origin = match (absolute, relative) {
            (true, _) => 0,
            (_, true) => l.site.listing_origin,
            _ => l.site.address + INSTRUCTION_BYTES as u64,
        };
        let anywhere = !(is_fixed || absolute || l.opcode == "RET");
        Ok(Transfer::Computed { base: origin.wrapping_add_signed(number), distance, anywhere })
    })
}

fn set_address(l: &mut Lowering, pair: [Destination; 2], address: u64) {
    for (register, word) in pair.into_iter().zip(split(address)) {
        let word = l.immediate(word);
        l.copy(word, register);
    }
}

fn load_address(l: &mut Lowering) -> Lowered {
    let result = l.destination_pair()?;
    let address = if l.remaining().len() > 0 { target(l)? } else { l.site.address };
    set_address(l, result, address);
    Ok(())
}

fn sleep(l: &mut Lowering) -> Lowered {
    l.ignore(&["WARP", "RAND", "SYNCS"]);
    end_where_chosen(l, |l| {
        let nanoseconds = l.source()?;
        l.step(move |machine, mask| {
            let nanoseconds = u64::from(machine.registers.read(nanoseconds)[first_lane(mask)]);
            machine.status.clock += nanoseconds * u64::from(machine.context.device.properties().clock_khz) / 1_000_000;
            Ok(())
        });
        Ok(Transfer::Yield)
    })
}

fn convergence_barrier(l: &mut Lowering) -> Lowered<Destination> {
    // Blackwell's promises about what happens before the barrier's `BSYNC`.
    l.ignore(&["RECONVERGENT", "RELIABLE"]);
    match l.plain()? {
        Value::Register(File::Barrier, Some(number)) => Ok(l.layout.register(File::Barrier, number, 0)),
        _ => Err("this kind of barrier".into()),
    }
}

fn set_barrier(l: &mut Lowering) -> Lowered {
    let barrier = convergence_barrier(l)?;
    target(l)?;
    l.vector_step(
        #[inline(always)]
        move |machine, mask| {
            machine.registers.write(barrier, &Row::splat(mask), mask);
            Ok(())
        },
    );
    Ok(())
}

fn leave_barrier(l: &mut Lowering) -> Lowered {
    let (condition, barrier) = (l.predicate_or(Source::TRUE)?, convergence_barrier(l)?);
    l.step(move |machine, mask| {
        let leaving: Mask = mask & machine.registers.read(condition).mask();
        if leaving != 0 {
            leave(&mut machine.registers, barrier, leaving, machine.live);
        }
        Ok(())
    });
    Ok(())
}

/// Saves or restores a convergence barrier around a call.
fn move_barrier(l: &mut Lowering) -> Lowered {
    l.required(&[("32", ())])?;
    l.ignore(&["PQUAD"]);
    let (clear, to) = (l.flag("CLEAR"), l.destination()?);
    let from = if clear { Some(convergence_barrier(l)?) } else { None };
    let value = from.map_or_else(|| l.source(), |barrier| Ok(barrier.source()))?;
    l.copy(value, to);
    from.into_iter().for_each(|barrier| l.copy(Source::ZERO, barrier));
    Ok(())
}

fn gather(l: &mut Lowering) -> Lowered {
    let (collective, exclusive, all) = (l.flag("COLLECTIVE"), l.flag("EXCLUSIVE"), l.flag("ALL"));
    end_where_chosen(l, |l| {
        let members = if all { Source::TRUE } else { l.inverted_source()? };
        if !collective {
            return Ok(Transfer::Gather { members, exclusive });
        }
        let (saved, resumption) = ([0, 1].map(|part| l.layout.saved_address(part)), target(l)?);
        set_address(l, saved, resumption);
        Ok(Transfer::Collective { members })
    })
}

fn block_barrier(l: &mut Lowering) -> Lowered {
    l.ignore(&["DEFER_BLOCKING"]);
    let kind = match l.choice(&[("SYNC", BarrierKind::Sync), ("ARV", BarrierKind::Arrive)]) {
        Some(kind) => kind,
        None => {
            l.required(&[("RED", ())])?;
            l.required(&[("AND", BarrierKind::All), ("OR", BarrierKind::Any), ("POPC", BarrierKind::Any)])?
        }
    };
    let first = l.plain()?;
    let number = l.row(&first, 0)?;
    let threads = match l.peek() {
        // With both in one register, the count of threads is above the barrier's number.
        Some(second @ Value::Register(..)) if *second == first => {
            let both = l.source()?;
            Some(l.derive([both], |[both]| both >> 4 & 0xfff))
        }
        Some(_) if !l.next_is_predicate() => Some(l.source()?),
        _ => None,
    };
    let (vote, flip) = if l.next_is_predicate() { l.invertible()? } else { (Source::ZERO, 0) };
    end(l, Transfer::Barrier(Barrier { number, threads, vote, flip, kind }), false)
}

fn barrier_result(l: &mut Lowering) -> Lowered {
    l.required(&[("RESULT", ())])?;
    let (count, outcome) = (l.destination()?, l.optional_predicate_destination()?);
    l.step(move |machine, mask| {
        let (votes, passed) = machine.status.barrier_result;
        machine.registers.write(count, &Row::splat(votes), mask);
        machine.registers.write(outcome, &Row::splat(truth(passed)), mask);
        Ok(())
    });
    Ok(())
}

fn trap(l: &mut Lowering) -> Lowered {
    l.required(&[("TRAP", ()), ("INT", ())])?;
    l.operands.clear();
    l.step(|_, mask| Err(Cause::Trap.in_lane(first_lane(mask))));
    Ok(())
}

fn memory_barrier(l: &mut Lowering) -> Lowered {
    // A block stays on one host thread at a time. The strongest fence serves for every wider scope and order.
    if !l.flag("CTA") {
        l.step(|_, _| {
            fence(Ordering::SeqCst);
            Ok(())
        });
    }
    l.without_effect();
    Ok(())
}
