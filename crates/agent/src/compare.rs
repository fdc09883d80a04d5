//! `warpcount check`: runs a launch as the kernel and as its twin from the same memory, and compares what they leave.
//!
//! The device is idle and the program's other threads are held back while that goes on, and the program continues with
//! the memory that the kernel's own first run left. Nothing is counted, so none of the agent's drains is involved.
//! Every selected launch is recorded, with its verdicts or with the reason why it has none.

mod buffers;
mod forms;
mod judge;
mod ledger;
mod obstacle;
mod subject;
mod tools;
mod trial;
mod waiting;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, TryLockError};
use std::time::Duration;

use warpcount_inject::cuda::{Function, Status};
use warpcount_inject::{LaunchShape, lock};
use warpcount_instrument::Twin;
use warpcount_spool::{CheckSettings, Comparison, Verdict};

use crate::agent::{Agent, Place};
use crate::driver::{self, Address, RelaxedCapture};
use crate::error::Error;
use crate::launch::{Issue, Request};
use crate::preferences::Forwarded;
use crate::target::{Countable, Target};
use crate::worker::poll;
pub use forms::Forms;
use judge::{Culprit, Judge};
pub use ledger::Ledger;
use obstacle::Obstacle;
use subject::{Form, Subject};
use tools::Tools;
use trial::{Mishap, Trial};
use waiting::{ContextWaiter, PATIENCE};

/// No other value in a parameter can be an address.
const POINTERS: Range<Address> = 1 << 16..1 << 57;

pub struct Checker {
    settings: CheckSettings,
    /// One launch is compared at a time, by the thread that holds this.
    state: Mutex<State>,
    /// A comparison holds it for writing. The program's calls that change device memory hold it for reading.
    gate: RwLock<()>,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct State {
    /// By the name of the kernel's twin, which tells kernels of one name in different modules apart.
    subjects: HashMap<String, Subject>,
    /// These two are by the driver's id of the context.
    waiters: HashMap<u64, ContextWaiter>,
    tools: HashMap<u64, Tools>,
}

/// A selected launch.
struct Launch<'a> {
    agent: &'a Agent,
    place: &'a Place,
    target: &'a Target,
    request: Request,
    number: u64,
    issue: Issue<'a>,
}

/// Makes a call of the program's at a time when no launch is being compared.
pub fn between_comparisons<T>(agent: &Agent, call: impl FnOnce() -> T) -> T {
    let _open = agent.checker.as_ref().map(|checker| checker.gate.read().unwrap_or_else(PoisonError::into_inner));
    call()
}

impl Checker {
    pub fn new(settings: CheckSettings) -> Self {
        Self { settings, state: Mutex::default(), gate: RwLock::default(), ledger: Mutex::default() }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }

    pub fn launch(&self, agent: &Agent, place: &Place, request: Request, issue: Issue<'_>) -> Status {
        let unknown = |reason| Target::Uncountable { entry: agent.recorder.kernel("(unknown kernel)"), reason };
        let target = place.context.target(agent, request.function).unwrap_or_else(|reason| unknown(reason).into());
        let numbers = agent.recorder.take_numbers(1);
        let launch = Launch { agent, place, target: &target, request, number: numbers.start, issue };
        let status = match agent.recorder.selects(target.entry(), launch.number).then(|| self.compare(&launch)) {
            Some(Ok(Some(status))) => status,
            Some(Ok(None)) => launch.pass(Comparison::Repeat),
            Some(Err(obstacle)) => launch.pass(impossible(&obstacle)),
            None => between_comparisons(agent, || issue(None)),
        };
        if status != Status::SUCCESS {
            agent.recorder.return_numbers(numbers);
        }
        status
    }

    /// Launches the program's graph as it is, and records that its kernels are not compared.
    pub fn launch_graph<'a>(
        &self,
        agent: &Agent,
        place: &Place,
        kernels: impl ExactSizeIterator<Item = (&'a Target, LaunchShape)>,
        issue: &dyn Fn() -> Status,
    ) -> Status {
        let status = between_comparisons(agent, issue);
        if status == Status::SUCCESS {
            for (number, (target, shape)) in agent.recorder.take_numbers(kernels.len() as u64).zip(kernels) {
                if agent.recorder.selects(target.entry(), number) {
                    agent.recorder.launch(number, target.entry(), || None, &place.context.device, shape);
                    agent.recorder.compared(number, impossible(&Obstacle::Graph));
                }
            }
        }
        status
    }

    /// Gives the status of the program's launch, or `None` if enough like it have been compared. The launch has been
    /// made and recorded only if there is a status.
    fn compare(&self, launch: &Launch<'_>) -> Result<Option<Status>, Obstacle> {
        let Launch { agent, place, request, .. } = *launch;
        let _relaxed = RelaxedCapture::new();
        let arguments = request.arguments.ok_or(Error::DeprecatedLaunch)?;
        let (countable, twin) = launch.target.ready(agent)?;
        let state = &mut *lock(&self.state);
        let subject = match state.subjects.entry(twin.name.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Subject::new(&countable.kernel, twin)?),
        };
        if subject.uses_heap {
            self.ledger().heap_used();
        }
        if !subject.wants(request.shape(place), self.settings) {
            return Ok(None);
        }

        // A thread in a blocking copy holds the gate, and the copy may be waiting for this launch.
        let close = || match self.gate.try_write() {
            Err(TryLockError::WouldBlock) => None,
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Ok(closed) => Some(closed),
        };
        let _closed = poll(PATIENCE, close).ok_or(Obstacle::Busy)?;
        let context = driver::context_id(place.context.handle)?;
        let pointers = pointers(&arguments.values(&subject.parameters)?);
        let addresses: Vec<_> = pointers.iter().map(|&(_, address)| address).collect();
        let mut regions = self.ledger().writable(context, place.context.device.ordinal, &addresses)?;
        let waiter = state.waiters.entry(context).or_default();
        waiter.wait(place.context.handle, PATIENCE)?;
        let tools = match state.tools.entry(context) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Tools::new()?),
        };
        regions.extend(subject.variables(countable)?);
        let is_saved = |address: Address| regions.iter().any(|region| (region.start..=region.end).contains(&address));
        if addresses.iter().any(|&it| !is_saved(it) && !tools.owns(it) && driver::memory::is_allocated(it)) {
            return Err(Obstacle::ForeignMemory);
        }

        let twins = subject.forms.iter().filter_map(|form| form.twin.as_ref().ok());
        let stride = twins.map(Twin::stride).max().unwrap_or(0);
        let mut trial = Trial::new(tools, regions, stride, request.stream, launch.issue, arguments)?;
        let status = (launch.issue)(None);
        if status != Status::SUCCESS {
            return Ok(Some(status));
        }
        launch.record();
        subject.note_launch(request.shape(place));
        match trial.keep_expected() {
            Ok(()) => launch.try_forms(trial, &pointers, countable, &mut subject.forms),
            Err(obstacle) => {
                // Later launches then find the device busy without waiting for it, until this one has finished.
                let _ = waiter.wait(place.context.handle, Duration::ZERO);
                launch.tell(impossible(&obstacle));
            }
        }
        agent.recorder.flush();
        Ok(Some(status))
    }
}

impl Launch<'_> {
    /// Makes the program's call without comparing.
    fn pass(&self, why: Comparison) -> Status {
        let status = between_comparisons(self.agent, || (self.issue)(None));
        if status == Status::SUCCESS {
            self.record();
            self.tell(why);
        }
        status
    }

    fn record(&self) {
        let shape = self.request.shape(self.place);
        self.agent.recorder.launch(self.number, self.target.entry(), || None, &self.place.context.device, shape);
    }

    fn tell(&self, comparison: Comparison) {
        self.agent.recorder.compared(self.number, comparison);
    }

    fn try_forms(&self, mut trial: Trial<'_>, pointers: &[(u32, Address)], countable: &Countable, forms: &mut [Form]) {
        let mut judge = Judge::new(&mut trial, pointers);
        for form in forms.iter_mut().filter(|form| !form.is_wrong) {
            self.tell(Comparison::Trying { form: form.name.to_owned() });
            self.agent.recorder.flush();
            let judged =
                match form.twin.as_ref().map_err(Clone::clone).and_then(|it| Ok((it, self.load(countable, it)?))) {
                    Ok((twin, function)) => judge.judge(twin, function),
                    Err(error) => Ok(Verdict::Untried { reason: error.to_string() }),
                };
            let verdict = match &judged {
                Ok(verdict) => verdict.clone(),
                Err(Culprit::Twin(Mishap::Call(error))) => Verdict::Untried { reason: error.to_string() },
                Err(Culprit::Twin(mishap)) => Verdict::Broken { reason: mishap.to_string() },
                Err(Culprit::Kernel(mishap)) => Verdict::Untried { reason: format!("run again, the kernel {mishap}") },
            };
            form.is_wrong = matches!(verdict, Verdict::Differs(_) | Verdict::Broken { .. });
            self.tell(Comparison::Tried { form: form.name.to_owned(), verdict });
            match judged {
                Err(Culprit::Kernel(Mishap::Hang(_)) | Culprit::Twin(Mishap::Hang(_))) => self.abandon_process(),
                // The program learns of the fault at its next call.
                Err(Culprit::Kernel(Mishap::Fault(_)) | Culprit::Twin(Mishap::Fault(_))) => return,
                _ => {}
            }
        }
        if let Err(mishap) = trial.finish() {
            self.agent
                .recorder
                .problem(format!("restoring the program's memory after launch {} {mishap}", self.number));
        }
    }

    /// Finds a twin beside the one that counting uses, and gives it the kernel's attributes.
    fn load(&self, countable: &Countable, twin: &Twin) -> Result<Function, Error> {
        let function = driver::module_function(driver::function_module(countable.twin)?, &twin.name)?;
        self.agent.preferences.forward(countable.original, function, &Forwarded::default())?;
        Ok(function)
    }

    /// Only the end of its process stops a kernel that runs for ever.
    fn abandon_process(&self) {
        self.agent.recorder.problem(format!("a process was ended, because a run of launch {} hung", self.number));
        // SAFETY: it takes no pointer.
        unsafe { libc::raise(libc::SIGKILL) };
    }
}

fn impossible(obstacle: &Obstacle) -> Comparison {
    Comparison::Impossible { reason: obstacle.to_string() }
}

/// The words in the parameters that look like addresses, each with its parameter's number.
fn pointers(parameters: &[Vec<u8>]) -> Vec<(u32, Address)> {
    let words = (0..).zip(parameters).flat_map(|(number, bytes)| {
        bytes.as_chunks().0.iter().map(move |&word| (number, Address::from_le_bytes(word)))
    });
    words.filter(|(_, word)| POINTERS.contains(word)).collect()
}
