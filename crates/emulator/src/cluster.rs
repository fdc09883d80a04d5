//! The blocks that share memory and barriers, and so run on one host thread at a time. Mostly that is a single block.

use std::hash::{Hash, Hasher};

use warpcount_sass::INSTRUCTION_BYTES;
use xxhash_rust::xxh3::Xxh3;

use crate::barrier::{Arrival, BlockBarriers, ClusterBarrier};
use crate::convergence::{Convergence, Wait};
use crate::launch::{Context, coordinates, volume};
use crate::machine::{Histogram, Machine, Masks, Status};
use crate::memory::global::Global;
use crate::memory::local::Local;
use crate::memory::shared::Shared;
use crate::program::{BarrierKind, Pc};
use crate::registers::Registers;
use crate::rows::{ALL_LANES, LANES, Row, first_lane};
use crate::warp::{self, Stop};
use crate::{Cause, Deadlock, Fault};

/// What one host thread keeps from block to block.
pub struct Worker {
    pub histograms: Vec<Histogram>,
    masks: Masks,
    global: Global,
    scratch: Vec<Row>,
    /// The storage of warps that have exited. The latest is reused first, while it is still in the cache.
    spare: Vec<Storage>,
}

impl Worker {
    pub fn new(context: &Context) -> Self {
        let program = &context.kernel.program;
        let histograms = vec![[0; _]; program.inflow.len()];
        let global = Global::new(program.memory_sites);
        Self { histograms, masks: Masks::default(), global, scratch: Vec::new(), spare: Vec::new() }
    }
}

#[derive(Default)]
struct Storage {
    rows: Box<[Row]>,
    local: Local,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Unstarted,
    Ready,
    AtBarrier(usize),
    AtClusterBarrier,
    /// Its lanes wait for each other in different places.
    Stuck,
    Exited,
}

#[derive(Default)]
struct Warp {
    state: State,
    flow: Convergence,
    storage: Storage,
    status: Status,
    budget: i32,
    /// The phase of the cluster's barrier that it has arrived in, until it has waited for that phase.
    cluster_phase: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Finished,
    Paused { polling: bool },
}

pub struct Cluster {
    /// Block after block.
    warps: Vec<Warp>,
    barriers: Vec<BlockBarriers>,
    cluster_barrier: ClusterBarrier,
    shared: Shared,
}

impl Cluster {
    pub fn new(context: &Context) -> Self {
        let blocks = volume(context.shape.cluster) as usize;
        Self {
            warps: (0..blocks * context.shape.warps_per_block()).map(|_| Warp::default()).collect(),
            barriers: vec![BlockBarriers::default(); blocks],
            cluster_barrier: ClusterBarrier::default(),
            shared: Shared::new(blocks, context.shape.shared_bytes),
        }
    }

    /// Becomes cluster `index` of the grid, about to start.
    pub fn start(&mut self, context: &Context, index: u64) {
        let shape = &context.shape;
        let (origin, blocks) = (coordinates(index, shape.clusters), self.barriers.len() as u64);
        self.shared.clear();
        self.cluster_barrier = ClusterBarrier::new(self.warps.len() as u32);
        for (rank, warps) in (0..).zip(self.warps.chunks_mut(shape.warps_per_block())) {
            let within = if rank == 0 { [0; 3] } else { coordinates(rank.into(), shape.cluster) };
            let block = std::array::from_fn(|axis| origin[axis] * shape.cluster[axis] + within[axis]);
            let sm = ((index * blocks + u64::from(rank)) % u64::from(context.device.properties().sm_count)) as u32;
            self.barriers[rank as usize].start(warps.len() as u32);
            for (number, warp) in (0..).zip(warps) {
                let threads = shape.threads_per_block - number * LANES as u32;
                warp.flow.start(!ALL_LANES.unbounded_shl(threads));
                warp.status = Status { block, rank, warp: number, sm, ..Status::default() };
                (warp.state, warp.budget, warp.cluster_phase) = (State::Unstarted, warp::TURN, None);
            }
        }
    }

    /// Runs the warps in turn, until all have exited or one has used up its turn.
    pub fn take_turn(&mut self, context: &Context, worker: &mut Worker) -> Result<Turn, Box<Fault>> {
        loop {
            let (mut ran, mut paused) = (false, None);
            for index in 0..self.warps.len() {
                if matches!(self.warps[index].state, State::Unstarted | State::Ready) {
                    ran = true;
                    match self.run_warp(index, context, worker)? {
                        Stop::Exited => self.retire(index, context, worker),
                        Stop::Blocked => self.block(index, context),
                        Stop::Paused { polling } => paused = paused.max(Some(polling)),
                    }
                }
            }
            match paused {
                Some(polling) => return Ok(Turn::Paused { polling }),
                None if self.warps.iter().all(|warp| warp.state == State::Exited) => return Ok(Turn::Finished),
                None if !ran => return Err(self.deadlock(context, Deadlock::Barrier)),
                None => {}
            }
        }
    }

    fn run_warp(&mut self, index: usize, context: &Context, worker: &mut Worker) -> Result<Stop, Box<Fault>> {
        let warp = &mut self.warps[index];
        if warp.state == State::Unstarted {
            let rows = || vec![Row::ZERO; context.kernel.program.rows_per_warp].into();
            warp.storage = worker.spare.pop().unwrap_or_else(|| Storage { rows: rows(), local: Local::default() });
            warp.storage.local.clear();
            warp.state = State::Ready;
        }
        let mut machine = Machine {
            registers: Registers::new(&mut warp.storage.rows, context),
            masks: &mut worker.masks,
            chosen: 0,
            live: 0,
            histograms: &mut worker.histograms,
            scratch: &mut worker.scratch,
            global: &mut worker.global,
            shared: &mut self.shared,
            local: &mut warp.storage.local,
            status: &mut warp.status,
            context,
        };
        let stop = warp::run(&mut machine, &mut warp.flow, &mut warp.budget);
        stop.map_err(|(pc, trap)| warp.fault(context, pc, trap.lane, trap.cause))
    }

    /// Barriers do not wait for a warp that has exited.
    fn retire(&mut self, index: usize, context: &Context, worker: &mut Worker) {
        let warp = &mut self.warps[index];
        warp.state = State::Exited;
        worker.spare.push(std::mem::take(&mut warp.storage));
        let rank = warp.status.rank as usize;
        self.cluster_barrier.retire(warp.cluster_phase);
        self.barriers[rank].retire();
        self.open_barriers(rank, context);
    }

    /// A warp arrives at a barrier once all its lanes have.
    fn block(&mut self, index: usize, context: &Context) {
        let warp = &mut self.warps[index];
        let rank = warp.status.rank as usize;
        let registers = Registers::new(&mut warp.storage.rows, context);
        let all = |is: fn(&Wait) -> bool| warp.flow.waiting().iter().all(|(_, wait)| is(wait));
        warp.state = if let Some(arrival) = Arrival::of(warp.flow.waiting(), &registers) {
            self.barriers[rank].arrive(&arrival);
            if arrival.kind == BarrierKind::Arrive { State::Ready } else { State::AtBarrier(arrival.number) }
        } else if all(|wait| matches!(wait, Wait::ClusterArrive)) {
            warp.cluster_phase = Some(self.cluster_barrier.arrive());
            State::Ready
        } else if all(|wait| matches!(wait, Wait::ClusterPhase)) {
            State::AtClusterBarrier
        } else {
            State::Stuck
        };
        if warp.state == State::Ready {
            warp.resume();
        }
        self.open_barriers(rank, context);
    }

    fn open_barriers(&mut self, rank: usize, context: &Context) {
        let per_block = context.shape.warps_per_block();
        while let Some((number, result)) = self.barriers[rank].take_complete() {
            let warps = self.warps[rank * per_block..][..per_block].iter_mut();
            for warp in warps.filter(|warp| warp.state == State::AtBarrier(number)) {
                warp.status.barrier_result = result.unwrap_or(warp.status.barrier_result);
                warp.resume();
            }
        }
        if let Some(phase) = self.cluster_barrier.phase_if_used() {
            for warp in self.warps.iter_mut().filter(|warp| warp.state == State::AtClusterBarrier) {
                if warp.cluster_phase.take_if(|arrived| *arrived < phase).is_some() {
                    warp.resume();
                }
            }
        }
    }

    /// A hash of everything that decides what the cluster does next, but for global memory.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = Xxh3::new();
        self.shared.contents().into_iter().for_each(|bytes| hasher.update(bytes));
        for warp in &self.warps {
            let rows = warp.storage.rows.iter().chain(warp.storage.local.rows());
            rows.for_each(|row| hasher.update(bytemuck::cast_slice(&row.0)));
            warp.flow.groups().for_each(|group| group.hash(&mut hasher));
        }
        hasher.finish()
    }

    /// Lets other lanes run in every warp, for loops that wait for them without yielding.
    pub fn rotate_lanes(&mut self) {
        self.warps.iter_mut().for_each(|warp| warp.flow.rotate());
    }

    /// About how much host memory it holds.
    pub fn bytes(&self) -> usize {
        let rows = self.warps.iter().map(|warp| warp.storage.rows.len() + warp.storage.local.rows().len());
        rows.sum::<usize>() * size_of::<Row>() + self.shared.contents().into_iter().map(size_of_val).sum::<usize>()
    }

    /// Names a thread that spins, if there is one, and else one that waits.
    pub fn deadlock(&self, context: &Context, deadlock: Deadlock) -> Box<Fault> {
        let spinning = self.warps.iter().find(|warp| warp.state == State::Ready);
        let warp = spinning.or(self.warps.iter().find(|warp| warp.state != State::Exited)).unwrap_or(&self.warps[0]);
        let (pc, lanes) = warp.flow.groups().last().map_or((0, 1), |group| (group.pc, group.lanes));
        let pc = if spinning.is_some() { pc } else { pc.saturating_sub(1) };
        warp.fault(context, pc, first_lane(lanes), Cause::Deadlock(deadlock))
    }
}

impl Warp {
    fn resume(&mut self) {
        self.state = State::Ready;
        self.flow.resume(ALL_LANES, false);
    }

    #[cold]
    fn fault(&self, context: &Context, pc: Pc, lane: usize, cause: Cause) -> Box<Fault> {
        let (function, index) = context.kernel.program.locate(pc);
        Box::new(Fault {
            cause,
            kernel: context.kernel.name().to_owned(),
            function: function.name.clone(),
            offset: (index * INSTRUCTION_BYTES) as u32,
            instruction: function.lines.get(index).cloned().unwrap_or_default(),
            block: self.status.block,
            thread: coordinates(u64::from(self.status.warp) * LANES as u64 + lane as u64, context.shape.block),
        })
    }
}
