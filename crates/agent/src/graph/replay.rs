//! Follows one of the program's executable graphs through its updates and launches.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use warpcount_inject::LaunchShape;
use warpcount_inject::cuda::{Event, Graph, GraphExec, GraphNode, Status};

use super::layout::{Kind, Layout, launched};
use super::patched::Patched;
use super::private::Private;
use crate::agent::{Agent, Place};
use crate::context::ContextState;
use crate::driver::graph::{self, OwnGraph};
use crate::driver::{self, RelaxedCapture};
use crate::due::{Receiver, Unrecorded};
use crate::error::{Error, Result};
use crate::measure::{Source, Work};
use crate::slots::Claim;
use crate::target::{Target, uncounted};

const DEVICE_LAUNCH: u64 = 4;
const UNFOLLOWED: Error = Error::Graph("was updated in a way that cannot be followed");

pub struct Replay {
    flags: u64,
    /// What the program's graph runs now, or why we cannot have a copy of that.
    source: Result<OwnGraph>,
    /// The program names a node by its handle in the graph that it first instantiated. We name it by its place in
    /// [`Layout::flatten`], which no update changes.
    places: HashMap<GraphNode, usize>,
    /// The nodes of `source`, by place.
    handles: Vec<GraphNode>,
    disabled: HashSet<usize>,
    kernels: Vec<KernelNode>,
    /// As [`Source::Graph`] means it.
    as_built: bool,
    is_stale: bool,
    private: Option<(Arc<ContextState>, Result<Private>)>,
    /// The private graph from before the latest changes.
    outdated: Option<(Arc<ContextState>, Private)>,
    /// Only where there is no `source`.
    patched: Option<Patched>,
    slots: Vec<Claim>,
    /// The end of the latest launch. The driver orders the launches of one graph, but here there are several.
    latest: Option<Event>,
}

struct KernelNode {
    place: usize,
    target: Arc<Target>,
    shape: LaunchShape,
}

impl Replay {
    pub fn new(agent: &'static Agent, exec: GraphExec, graph: Graph) -> Self {
        let (places, handles, disabled, kernels, private, patched, slots, latest) = Default::default();
        let (flags, source) = (graph::flags(exec).unwrap_or(0), Err(Error::Graph("cannot be read")));
        let mut replay = Self {
            flags,
            source,
            places,
            handles,
            disabled,
            kernels,
            as_built: false,
            is_stale: false,
            private,
            outdated: None,
            patched,
            slots,
            latest,
        };
        replay.places = replay.follow(agent, graph).into_iter().zip(0..).collect();
        if replay.source.is_err() && flags & DEVICE_LAUNCH == 0 && agent.meter.is_none() && agent.checker.is_none() {
            let _relaxed = RelaxedCapture::new();
            replay.patched =
                Patched::new(agent, exec, graph).inspect_err(|error| replay.source = Err(error.clone())).ok();
        }
        replay
    }

    /// The program's graph now runs what `graph` says. Gives the nodes of `graph` by place.
    pub fn follow(&mut self, agent: &Agent, graph: Graph) -> Vec<GraphNode> {
        self.outdate();
        if let Some(patched) = &mut self.patched {
            patched.lose(|_| true);
        }
        self.source = match self.flags & DEVICE_LAUNCH {
            0 => OwnGraph::clone_of(graph).map_err(|_| Error::Graph("cannot be cloned")),
            _ => Err(Error::Graph("can be launched from the device")),
        };
        self.is_stale = true;
        self.handles.clear();
        match Layout::read(graph) {
            Ok(layout) => {
                if self.source.is_err() {
                    self.survey(agent, &layout);
                }
                layout.flatten().iter().map(|node| node.handle).collect()
            }
            Err(error) => {
                agent.recorder.problem(format!("a graph's launches are not recorded: {error}"));
                Vec::new()
            }
        }
    }

    /// Repeats on our copy what the program has done to one node.
    pub fn update(&mut self, agent: &Agent, node: GraphNode, change: impl FnOnce(GraphNode) -> Result<()>) {
        if self.handles.is_empty() {
            self.refresh(agent);
        }
        if let Some(patched) = &mut self.patched {
            let changed = self.places.get(&node).copied();
            // A child graph's nodes follow its own.
            let is_child = graph::node_kind(node).is_ok_and(|kind| kind == graph::CHILD_GRAPH_NODE);
            patched.lose(|place| changed.is_none_or(|changed| place == changed || is_child && place > changed));
        }
        if self.source.is_err() {
            return;
        }
        let own = self.places.get(&node).and_then(|&place| self.handles.get(place)).copied();
        let changed = own.ok_or(UNFOLLOWED).and_then(|own| {
            // A new child graph brings new nodes.
            if graph::node_kind(own)? == graph::CHILD_GRAPH_NODE {
                self.handles.clear();
            }
            change(own)
        });
        match changed {
            Ok(()) => self.is_stale = true,
            Err(error) => self.source = Err(error),
        }
        self.outdate();
    }

    pub fn set_enabled(&mut self, node: GraphNode, enabled: bool) {
        self.outdate();
        match self.places.get(&node) {
            Some(place) if enabled => _ = self.disabled.remove(place),
            Some(&place) => _ = self.disabled.insert(place),
            None => self.source = Err(UNFOLLOWED),
        }
    }

    /// `issue` launches the program's own graph.
    pub fn launch(&mut self, agent: &'static Agent, place: &Place, issue: &dyn Fn() -> Status) -> Status {
        let _relaxed = RelaxedCapture::new();
        self.refresh(agent);
        let running: Vec<_> =
            (0..self.kernels.len()).filter(|&index| !self.disabled.contains(&self.kernels[index].place)).collect();
        if let Some(checker) = &agent.checker {
            let kernels = running.iter().map(|&index| (&*self.kernels[index].target, self.kernels[index].shape));
            return checker.launch_graph(agent, place, kernels, issue);
        }
        if let Some(meter) = &agent.meter {
            let kernels = running.iter().map(|&index| &self.kernels[index]);
            let kernels = kernels.map(|kernel| (Arc::clone(&kernel.target), kernel.shape)).collect();
            return meter.launch(
                agent,
                place,
                &Work { kernels, source: Source::Graph { as_built: self.as_built } },
                issue,
            );
        }
        let numbers = agent.recorder.take_numbers(running.len() as u64);
        let is_selected =
            |&(index, number): &(usize, u64)| agent.recorder.selects(self.kernels[index].target.entry(), number);
        let selected: Vec<_> = running.into_iter().zip(numbers.clone()).filter(is_selected).collect();

        if let Some(latest) = self.latest {
            // If this fails, so does the launch.
            let _ = driver::wait_for_event(place.stream, latest);
        }
        // A result may arrive at once, and must not reach the spool before its launch does.
        let unrecorded = Arc::new(Unrecorded::default());
        let numbered: HashMap<_, _> =
            selected.iter().map(|&(index, number)| (self.kernels[index].place, number)).collect();
        let receiver = |place| Some(Receiver::Graph(*numbered.get(&place)?, Arc::clone(&unrecorded)));
        let (status, counting) = match &mut self.patched {
            Some(patched) => (patched.launch(agent, place, issue, &receiver), Ok(())),
            None if selected.is_empty() => (issue(), Ok(())),
            None => match self.launch_private(agent, place, &receiver) {
                Ok(()) => (Status::SUCCESS, Ok(())),
                failure => (issue(), failure),
            },
        };
        if status != Status::SUCCESS {
            agent.recorder.return_numbers(numbers);
            return status;
        }
        for &(index, number) in &selected {
            self.record(agent, place, &self.kernels[index], number, &counting);
        }
        unrecorded.release(agent.recorder);
        self.latest = self
            .latest
            .or_else(|| driver::create_event().ok())
            .filter(|&event| driver::record_event(event, place.stream).is_ok());
        if !selected.is_empty() || self.patched.is_some() {
            agent.collector.launched(agent, &place.context);
        }
        status
    }

    /// Writes a selected launch to the spool, and why it will have no counts, if so. `counting` is for the whole graph.
    fn record(&self, agent: &Agent, place: &Place, kernel: &KernelNode, number: u64, counting: &Result<()>) {
        kernel.target.record(agent, &place.context, number, LaunchShape { stream: place.stream_id, ..kernel.shape });
        let private = || Some(&self.private.as_ref()?.1.as_ref().ok()?.twins);
        let twins = self.patched.as_ref().map(|patched| &patched.twins).or_else(private);
        if let Some(reason) = counting.clone().err().or_else(|| twins?.refusal(kernel.place)) {
            agent.recorder.outcome(number, uncounted(&reason));
        }
    }

    /// An error means that nothing was launched.
    fn launch_private(
        &mut self,
        agent: &'static Agent,
        place: &Place,
        receiver: &dyn Fn(usize) -> Option<Receiver>,
    ) -> Result<()> {
        let (source, context) = (self.source.as_ref().map_err(Clone::clone)?.0, &place.context);
        let (built_in, private) = self.private.get_or_insert_with(|| {
            let outdated = self.outdated.take().filter(|(built_in, _)| Arc::ptr_eq(built_in, context)).map(|it| it.1);
            let built = Private::build(agent, context, source, self.flags, &self.disabled, &mut self.slots, outdated);
            (Arc::clone(context), built)
        });
        let Private { exec, twins, .. } = private.as_ref().map_err(Clone::clone)?;
        twins.prepare(agent, built_in, place, &self.slots)?;
        twins.probed().for_each(|(at, node)| node.expect(context, &self.slots, receiver(at)));
        exec.launch(place.stream)
            .inspect_err(|_| twins.probed().for_each(|(_, node)| _ = context.due.withdraw(node.tag)))
    }

    fn outdate(&mut self) {
        if let Some((context, Ok(private))) = self.private.take() {
            self.outdated = Some((context, private));
        }
    }

    fn refresh(&mut self, agent: &Agent) {
        let Some(source) = self.source.as_ref().ok().filter(|_| self.is_stale) else { return };
        match Layout::read(source.0) {
            Ok(layout) => {
                self.handles = layout.flatten().iter().map(|node| node.handle).collect();
                self.survey(agent, &layout);
            }
            Err(error) => self.source = Err(error),
        }
        self.is_stale = false;
    }

    fn survey(&mut self, agent: &Agent, layout: &Layout) {
        let context =
            driver::current_context().ok_or(Error::Graph("has no context")).and_then(|handle| agent.context(handle));
        let unknown = |name: &str, reason| Arc::new(Target::Uncountable { entry: agent.recorder.kernel(name), reason });
        self.kernels.clear();
        self.as_built = agent.meter.is_some() && layout.is_as_built();
        for (place, node) in layout.flatten().into_iter().enumerate() {
            let mut shape = LaunchShape { stream: 0, grid: [0; 3], block: [0; 3], dynamic_shared_bytes: 0 };
            let target = match &node.kind {
                Kind::Kernel(parameters) => {
                    (shape.grid, shape.block, shape.dynamic_shared_bytes) =
                        (parameters.v1.grid, parameters.v1.block, parameters.v1.shared_bytes);
                    let found = context.clone().and_then(|context| context.target(agent, launched(parameters)));
                    found.unwrap_or_else(|reason| {
                        unknown(&driver::name(launched(parameters)).unwrap_or_default().0, reason)
                    })
                }
                Kind::Conditional => unknown("(conditional graph node)", Error::Graph("has conditional nodes")),
                Kind::Child(_) | Kind::Other => continue,
            };
            self.kernels.push(KernelNode { place, target, shape });
        }
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        // An event that cannot be destroyed is only leaked.
        let _ = self.latest.map(driver::destroy_event);
    }
}
