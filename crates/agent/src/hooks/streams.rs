//! The calls after which our threads must not name a stream: it may be gone, or capturing.

use std::ffi::{c_int, c_void};

use warpcount_driver_api::cuda::{Event, Graph, GraphNode, Status, Stream};

use super::wrapper::{hooks, named};
use crate::agent::Agent;

hooks! {
    cuStreamDestroy @ 2000, cuStreamDestroy_v2 @ 4000 (stream: Stream) |agent, real| leave(agent, stream, true, || real(stream));
    cuStreamBeginCapture @ 10000, cuStreamBeginCapture_ptsz @ 10000 (stream: Stream) |agent, real|
        begin_capture(agent, stream, || real(stream));
    cuStreamBeginCapture_v2 @ 10010, cuStreamBeginCapture_v2_ptsz @ 10010 (stream: Stream, mode: c_int) |agent, real|
        begin_capture(agent, stream, || real(stream, mode));
    cuStreamBeginCaptureToGraph @ 12030, cuStreamBeginCaptureToGraph_ptsz @ 12030
    (stream: Stream, graph: Graph, after: *const GraphNode, edges: *const c_void, count: usize, mode: c_int) |agent, real|
        begin_capture(agent, stream, || real(stream, graph, after, edges, count, mode));
    cuStreamBeginRecaptureToGraph @ 13030, cuStreamBeginRecaptureToGraph_ptsz @ 13030
    (stream: Stream, mode: c_int, graph: Graph, callback: *const c_void, data: *mut c_void) |agent, real|
        begin_capture(agent, stream, || real(stream, mode, graph, callback, data));
    cuStreamBeginCaptureToCig @ 13010, cuStreamBeginCaptureToCig_ptsz @ 13010 (stream: Stream, parameters: *mut c_void) |agent, real|
        begin_capture(agent, stream, || real(stream, parameters));
    cuStreamEndCapture @ 10000, cuStreamEndCapture_ptsz @ 10000 (stream: Stream, graph: *mut Graph) |agent, real, default|
        agent.captures.end(named(stream, default), || real(stream, graph));
    // A stream joins a capture by waiting for one of its events.
    cuStreamWaitEvent @ 3020, cuStreamWaitEvent_ptsz @ 7000 (stream: Stream, event: Event, flags: u32) |agent, real| {
        let _changing = agent.contexts.stream_guard.change();
        real(stream, event, flags)
    };
}

fn begin_capture(agent: &Agent, stream: Stream, real: impl FnOnce() -> Status) -> Status {
    agent.prepare_meter();
    let _no_load = agent.tuner.quiet.hold_off();
    agent.between_comparisons(|| agent.captures.begin(|| leave(agent, stream, false, real)))
}

fn leave(agent: &Agent, stream: Stream, is_ending: bool, real: impl FnOnce() -> Status) -> Status {
    let _changing = agent.contexts.stream_guard.change();
    // The driver refuses these calls for the legacy stream.
    if stream != Stream::LEGACY {
        agent.contexts.all().iter().for_each(|context| context.leave_stream(stream, is_ending));
    }
    real()
}
