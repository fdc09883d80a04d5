//! A short way for the launches that `--every` leaves out, which must cost next to nothing.
//!
//! Such a launch only needs its number and its kernel's turn. Each thread remembers the kernels that it has launched, so
//! that it takes no lock and asks the driver at most whether the stream is capturing.

use std::cell::RefCell;
use std::sync::Arc;

use warpcount_driver_api::cuda::{Function, Status, Stream};
use warpcount_recorder::Recorder;

use crate::contexts::context::ContextState;
use crate::driver::captures::Captures;
use crate::targets::target::Target;

/// Kernels whose handles have the same hash take each other's place.
const PLACES: usize = 1024;

struct Known {
    function: Function,
    context: &'static ContextState,
    /// What [`crate::targets::table::Targets::generation`] was before the target was found.
    generation: u64,
    target: Arc<Target>,
}

thread_local! {
    static KNOWN: RefCell<Vec<Option<Known>>> = const { RefCell::new(Vec::new()) };
}

fn place_of(function: Function) -> usize {
    function.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - PLACES.ilog2())
}

/// Lets this thread's next launches of the kernel take the short way.
pub fn remember(function: Function, context: &'static ContextState, generation: u64, target: Arc<Target>) {
    // A thread that is ending remembers nothing.
    let _ = KNOWN.try_with(|known| {
        let mut known = known.borrow_mut();
        known.resize_with(PLACES, || None);
        known[place_of(function)] = Some(Known { function, context, generation, target });
    });
}

/// Makes the program's call if it is certainly not this launch's turn. `None` means that nothing has been done.
pub fn try_skip(
    recorder: &Recorder,
    captures: &Captures,
    function: Function,
    stream: Stream,
    issue: impl FnOnce() -> Status,
) -> Option<Status> {
    let take_number = |known: &Known| {
        let entry = known.target.entry();
        let turns = known.target.turns();
        if known.function != function
            || turns.is_next()
            || known.generation != known.context.targets.generation()
            || known.context.ends_with_counted_launch()
            || captures.include(stream).ok()?
        {
            return None;
        }
        let numbers = recorder.take_numbers(1);
        // Another thread has just used up the launches to skip, or a warm-up has ended. The next launch gets the turn.
        if recorder.selects(entry, numbers.start) && recorder.takes_turn(turns) {
            turns.give_back();
            // With the number given back, this launch can be that next one.
            if recorder.return_numbers(numbers.clone()) {
                return None;
            }
        }
        Some(numbers)
    };
    let numbers = KNOWN.try_with(|known| take_number(known.borrow().get(place_of(function))?.as_ref()?)).ok()??;
    let status = issue();
    if status != Status::SUCCESS {
        recorder.return_numbers(numbers);
    }
    Some(status)
}
