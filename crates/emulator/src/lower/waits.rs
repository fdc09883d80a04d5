//! Instructions at which lanes wait for each other: convergence barriers, `WARPSYNC` and the barriers between warps.

use warpcount_sass::listing::{File, Value};

use super::control::{end, end_where_chosen, set_address, target};
use super::{Lowered, Lowering};
use crate::barrier::Poll;
use crate::convergence::CONVERGENCE_BARRIERS;
use crate::program::{Barrier, BarrierKind, Transfer};
use crate::rows::{Row, Source, first_lane, truth};

pub fn lower(l: &mut Lowering) -> Option<Lowered> {
    Some(match l.opcode {
        "BSSY" => join_barrier(l),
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
        _ => return None,
    })
}

fn convergence_barrier(l: &mut Lowering) -> Lowered<usize> {
    // Blackwell's promises about what happens before the barrier's `BSYNC`.
    l.ignore(&["RECONVERGENT", "RELIABLE"]);
    match l.plain()? {
        Value::Register(File::Barrier, Some(number)) if usize::from(number) < CONVERGENCE_BARRIERS => Ok(number.into()),
        _ => Err("this kind of barrier".into()),
    }
}

fn join_barrier(l: &mut Lowering) -> Lowered {
    let barrier = convergence_barrier(l)?;
    target(l)?;
    l.step(move |machine, mask| {
        machine.status.members[barrier] |= mask;
        Ok(())
    });
    Ok(())
}

fn leave_barrier(l: &mut Lowering) -> Lowered {
    let (condition, barrier) = (l.predicate_or(Source::TRUE)?, convergence_barrier(l)?);
    l.step(move |machine, mask| {
        machine.status.members[barrier] &= !(mask & machine.registers.read(condition).mask());
        Ok(())
    });
    Ok(())
}

/// Saves a convergence barrier around a call, or restores it from the first lane.
fn move_barrier(l: &mut Lowering) -> Lowered {
    l.required(&[("32", ())])?;
    if let Some(Value::Register(File::Barrier, _)) = l.peek() {
        let (barrier, saved) = (convergence_barrier(l)?, l.source()?);
        l.step(move |machine, mask| {
            machine.status.members[barrier] = machine.registers.read(saved)[first_lane(mask)];
            Ok(())
        });
    } else {
        let (clear, saved, barrier) = (l.flag("CLEAR"), l.destination()?, convergence_barrier(l)?);
        l.step(move |machine, mask| {
            machine.registers.write(saved, &Row::splat(machine.status.members[barrier]), mask);
            machine.status.members[barrier] &= truth(!clear);
            Ok(())
        });
    }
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
        // With both in one register, the count of threads is in its upper half.
        Some(second @ Value::Register(..)) if *second == first => {
            let both = l.source()?;
            Some(l.derive([both], |[both]| both >> 16 & 0xfff))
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
        let Poll { in_favour, passed } = machine.status.barrier_result;
        machine.registers.write(count, &Row::splat(in_favour), mask);
        machine.registers.write(outcome, &Row::splat(truth(passed)), mask);
        Ok(())
    });
    Ok(())
}
