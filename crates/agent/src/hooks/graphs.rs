//! Every call that makes, changes, launches or destroys an executable graph.

use std::ffi::{c_char, c_void};

use warpcount_inject::cuda::{Context, Graph, GraphExec, GraphNode, Status, Stream};

use super::launches::named;
use super::{after, hooks};
use crate::agent::Agent;
use crate::driver::{call, graph};
use crate::error::Result;

/// The new parameters of a node, or its new event. Only the driver looks at them.
type Change = *const c_void;

/// Repeats a successful change on our copy of the graph, through the call that does the same to a plain graph.
macro_rules! repeat {
    ($status:expr, $agent:ident, $exec:ident, $name:ident($node:ident, $change:ident)) => {
        update($status, $agent, $exec, $node, |own| call!($name(own => GraphNode, $change => Change)))
    };
}

hooks! {
    cuGraphInstantiate @ 10000, cuGraphInstantiate_v2 @ 11000
    (exec: *mut GraphExec, graph: Graph, failed: *mut GraphNode, log: *mut c_char, log_size: usize) |agent, real|
        after(real(exec, graph, failed, log, log_size), || agent.graphs.instantiated(agent, *exec, graph));
    cuGraphInstantiateWithFlags @ 11040 (exec: *mut GraphExec, graph: Graph, flags: u64) |agent, real|
        after(real(exec, graph, flags), || agent.graphs.instantiated(agent, *exec, graph));
    cuGraphInstantiateWithParams @ 12000, cuGraphInstantiateWithParams_ptsz @ 12000
    (exec: *mut GraphExec, graph: Graph, parameters: *mut c_void) |agent, real|
        after(real(exec, graph, parameters), || agent.graphs.instantiated(agent, *exec, graph));
    cuGraphExecDestroy @ 10000 (exec: GraphExec) |agent, real| {
        // First, since another thread may be given the same handle as soon as it is free.
        agent.graphs.destroyed(exec);
        real(exec)
    };
    cuGraphLaunch @ 10000, cuGraphLaunch_ptsz @ 10000 (exec: GraphExec, stream: Stream) |agent, real, default| {
        let issue = || real(exec, stream);
        let place = agent.place(named(stream, default));
        place.and_then(|place| agent.graphs.with(exec, |replay| replay.launch(agent, &place, &issue))).unwrap_or_else(issue)
    };

    cuGraphExecUpdate @ 10020 (exec: GraphExec, graph: Graph, failed: *mut GraphNode, result: *mut c_void) |agent, real|
        after(real(exec, graph, failed, result), || _ = agent.graphs.with(exec, |replay| replay.follow(agent, graph)));
    cuGraphExecUpdate_v2 @ 12000 (exec: GraphExec, graph: Graph, result: *mut c_void) |agent, real|
        after(real(exec, graph, result), || _ = agent.graphs.with(exec, |replay| replay.follow(agent, graph)));
    cuGraphNodeSetEnabled @ 11060 (exec: GraphExec, node: GraphNode, enabled: u32) |agent, real|
        after(real(exec, node, enabled), || _ = agent.graphs.with(exec, |replay| replay.set_enabled(node, enabled != 0)));
    cuGraphExecChildGraphNodeSetParams @ 11010 (exec: GraphExec, node: GraphNode, child: Graph) |agent, real|
        update(real(exec, node, child), agent, exec, node, |own| graph::set_child_graph(own, child));
    cuGraphExecNodeSetParams @ 12020 (exec: GraphExec, node: GraphNode, change: Change) |agent, real|
        repeat!(real(exec, node, change), agent, exec, cuGraphNodeSetParams(node, change));
    cuGraphExecKernelNodeSetParams @ 10010 (exec: GraphExec, node: GraphNode, change: Change) |agent, real|
        repeat!(real(exec, node, change), agent, exec, cuGraphKernelNodeSetParams(node, change));
    cuGraphExecKernelNodeSetParams_v2 @ 12000 (exec: GraphExec, node: GraphNode, change: Change) |agent, real|
        repeat!(real(exec, node, change), agent, exec, cuGraphKernelNodeSetParams_v2(node, change));
    cuGraphExecMemcpyNodeSetParams @ 10020 (exec: GraphExec, node: GraphNode, change: Change, context: Context) |agent, real|
        repeat!(real(exec, node, change, context), agent, exec, cuGraphMemcpyNodeSetParams(node, change));
    cuGraphExecMemsetNodeSetParams @ 10020 (exec: GraphExec, node: GraphNode, change: Change, context: Context) |agent, real|
        repeat!(real(exec, node, change, context), agent, exec, cuGraphMemsetNodeSetParams(node, change));
    cuGraphExecHostNodeSetParams @ 10020 (exec: GraphExec, node: GraphNode, change: Change) |agent, real|
        repeat!(real(exec, node, change), agent, exec, cuGraphHostNodeSetParams(node, change));
    cuGraphExecEventRecordNodeSetEvent @ 11010 (exec: GraphExec, node: GraphNode, change: Change) |agent, real|
        repeat!(real(exec, node, change), agent, exec, cuGraphEventRecordNodeSetEvent(node, change));
    cuGraphExecEventWaitNodeSetEvent @ 11010 (exec: GraphExec, node: GraphNode, change: Change) |agent, real|
        repeat!(real(exec, node, change), agent, exec, cuGraphEventWaitNodeSetEvent(node, change));
    cuGraphExecExternalSemaphoresSignalNodeSetParams @ 11020 (exec: GraphExec, node: GraphNode, change: Change) |agent, real|
        repeat!(real(exec, node, change), agent, exec, cuGraphExternalSemaphoresSignalNodeSetParams(node, change));
    cuGraphExecExternalSemaphoresWaitNodeSetParams @ 11020 (exec: GraphExec, node: GraphNode, change: Change) |agent, real|
        repeat!(real(exec, node, change), agent, exec, cuGraphExternalSemaphoresWaitNodeSetParams(node, change));
    cuGraphExecBatchMemOpNodeSetParams @ 11070 (exec: GraphExec, node: GraphNode, change: Change) |agent, real|
        repeat!(real(exec, node, change), agent, exec, cuGraphBatchMemOpNodeSetParams(node, change));
}

fn update(
    status: Status,
    agent: &Agent,
    exec: GraphExec,
    node: GraphNode,
    change: impl FnOnce(GraphNode) -> Result<()>,
) -> Status {
    after(status, || _ = agent.graphs.with(exec, |replay| replay.update(agent, node, change)))
}
