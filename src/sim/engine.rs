//! The simulation's state, and its loop over instants.

use foldhash::HashMap;

use super::agenda::{Agenda, Event};
use super::arrivals::Arrivals;
use super::jobs::Life;
use super::ledger::Ledger;
use super::nodes::Trouble;
use super::passes::Timers;
use super::pools::PoolState;
use super::striking::Striker;
use super::{Holding, Observer, RunError, Totals, WaitReason};
use crate::cluster::{Cluster, Slot};
use crate::model::{Micros, NodeId, Scenario, Stream, limits};
use crate::scheduler::{Dormant, Policies, Scheduler};

/// Its methods are spread over this module's files, by what they act on.
pub(super) struct Sim<'a, O> {
    pub scenario: &'a Scenario,
    pub root: Stream,
    pub observer: &'a mut O,
    pub cluster: Cluster<'a>,
    pub scheduler: Scheduler<'a>,
    pub agenda: Agenda,
    pub timers: Timers,
    pub ledger: Ledger<'a>,
    pub arrivals: Arrivals<'a>,
    /// By slot.
    pub lives: Vec<Life>,
    /// By disruption.
    pub strikers: Vec<Striker<'a>>,
    /// These two are by pool.
    pub pools: Vec<PoolState>,
    pub dormant: Vec<Dormant>,
    /// Only the nodes that are not simply READY.
    pub troubles: HashMap<NodeId, Trouble>,
    /// Nodes on which a planned path may now begin.
    pub drained: Vec<NodeId>,
    /// The job whose waits are explained, and the reason last given.
    pub watched: Option<(Slot, Option<WaitReason>)>,
    pub counts: Counts,
    pub holdings: Vec<Holding>,
}

#[derive(Default)]
pub(super) struct Counts {
    pub submitted: u64,
    pub ended: u64,
    /// Strikes on nodes and ticks of timers.
    pub background: u64,
    instants: u64,
    /// Instants in a row at which jobs waited with none running and none to come.
    standstill: u64,
}

impl Counts {
    /// The jobs that have been submitted and have not ended.
    pub fn live(&self) -> u64 {
        self.submitted - self.ended
    }
}

/// Runs one replication to its end.
pub fn run<O: Observer>(
    scenario: &Scenario,
    policies: &Policies,
    replication: u32,
    observer: &mut O,
) -> Result<Totals, RunError> {
    let root = Stream::root(scenario.seed, replication);
    let mut cluster = Cluster::new(scenario);
    let mut sim = Sim {
        scenario,
        root,
        observer,
        scheduler: Scheduler::new(scenario, policies, root)?,
        agenda: Agenda::default(),
        timers: Timers::default(),
        ledger: Ledger::new(scenario),
        arrivals: Arrivals::new(&mut cluster, root, replication),
        cluster,
        lives: Vec::new(),
        strikers: scenario
            .disruptions
            .iter()
            .map(|disruption| Striker::new(scenario, disruption, root))
            .collect(),
        pools: scenario.pools.iter().map(PoolState::new).collect(),
        dormant: Vec::new(),
        troubles: HashMap::default(),
        drained: Vec::new(),
        watched: None,
        counts: Counts::default(),
        holdings: Vec::new(),
    };
    sim.plan_pools();
    (0..sim.strikers.len()).for_each(|disruption| sim.plan_notice(disruption));
    sim.run_to_end()?;
    sim.leave_unfinished()?;
    let unfinished: Vec<bool> = sim.strikers.iter().map(Striker::is_rolling).collect();
    sim.ledger.close(sim.cluster.now, &unfinished)
}

impl<O: Observer> Sim<'_, O> {
    pub fn now(&self) -> Micros {
        self.cluster.now
    }

    fn run_to_end(&mut self) -> Result<(), RunError> {
        let horizon = self.scenario.horizon;
        while !self.is_done() {
            let next = self
                .agenda
                .next_time()
                .min(self.arrivals.next_time())
                .min(horizon.unwrap_or(Micros::NEVER));
            if horizon.is_none() {
                self.check_headway(next)?;
            }
            self.ledger.reach(next)?;
            self.cluster.now = next;
            self.end_attempts()?;
            if Some(next) == horizon || self.is_done() {
                break;
            }
            self.finish_instant()?;
            self.read_gauges();
            self.explain_wait();
            self.counts.instants += 1;
            if self.counts.instants.is_multiple_of(8_192) {
                self.observer.progress(next, self.counts.ended);
                self.check_background()?;
            }
        }
        Ok(())
    }

    /// Without a horizon, the run ends with its last job.
    fn is_done(&mut self) -> bool {
        self.scenario.horizon.is_none() && self.counts.live() == 0 && self.only_rejections_remain()
    }

    /// Everything that follows the first ends of attempts. Whatever a pass leaves due now leads to another.
    fn finish_instant(&mut self) -> Result<(), RunError> {
        let (now, submitted_before) = (self.now(), self.counts.submitted);
        self.timers.begin_instant();
        loop {
            while let Some(event) = self.agenda.pop(now, false) {
                self.handle(event)?;
            }
            self.submit_due()?;
            let nodes_woke = self.pass()?;
            self.arrivals.refill(now);
            let is_settled = !nodes_woke
                && self.agenda.ends.next_time() > now
                && self.arrivals.next_time() > now
                && self.agenda.due(now).is_none_or(Event::follows_the_pass);
            if is_settled && !self.after_pass()? {
                self.set_timers();
                return Ok(());
            }
            self.end_attempts()?;
            self.check_fillers_take_time(submitted_before)?;
        }
    }

    /// Returns whether that calls for another pass.
    fn after_pass(&mut self) -> Result<bool, RunError> {
        let (now, ended_before) = (self.now(), self.counts.ended);
        while let Some(event) = self.agenda.pop(now, true) {
            self.handle(event)?;
        }
        self.stop_idle_nodes();
        Ok(self.counts.ended > ended_before || self.agenda.due(now).is_some())
    }

    fn handle(&mut self, event: Event) -> Result<(), RunError> {
        self.timers.hear(event);
        match event {
            Event::Delivery(pool) => self.deliver(pool),
            Event::StateEnd(node) => self.end_state(node),
            Event::DisableEnd(node) => self.end_disable(node),
            Event::Retirement(pool) => self.retire(pool)?,
            Event::Notice(disruption) => self.give_notice(disruption)?,
            Event::UnplannedStrikes(disruption) | Event::PlannedStrikes(disruption) => {
                self.strike_due(disruption)?
            }
            Event::Expiry(node) => self.expire_node(node)?,
            Event::DrainTimeout {
                disruption,
                node,
                struck,
            } => self.time_drain_out(disruption, node, struck)?,
            Event::Drained => self.begin_planned_paths(),
            Event::Eligible(slot) => self.enqueue(slot),
            Event::Overflow(slot) => self.widen(slot),
            Event::MaxWait(_, slot) => self.expire_job(slot),
            Event::IdleTimeout(pool) => self.time_idle_out(pool),
            Event::Reorder => self.counts.background += 1,
            Event::Evictable(_) | Event::Cycle | Event::Backfill => {}
        }
        Ok(())
    }

    pub fn check_background(&self) -> Result<(), RunError> {
        if self.counts.background <= limits::STRIKES {
            return Ok(());
        }
        Err(RunError(format!(
            "the run has more than {} strikes and timer ticks by {} s; lengthen the disruptions' intervals or `calc_period`, or set a shorter `horizon`",
            limits::STRIKES,
            self.now()
        )))
    }

    /// Stops a run without a horizon that would never end.
    fn check_headway(&mut self, next: Micros) -> Result<(), RunError> {
        let is_still =
            self.cluster.running.members().is_empty() && self.arrivals.next_time() == Micros::NEVER;
        let waits = is_still && !self.cluster.queue.heads().is_empty();
        self.counts.standstill = if waits { self.counts.standstill + 1 } else { 0 };
        if waits
            && (next > limits::CLOCK
                || self.counts.standstill
                    > limits::STANDSTILL + 20 * u64::from(self.scenario.nodes()))
        {
            return Err(self.stuck());
        }
        if next > limits::CLOCK {
            return Err(RunError(
                "the run would last more than 10,000 simulated years; set a `horizon`".to_owned(),
            ));
        }
        Ok(())
    }

    fn stuck(&mut self) -> RunError {
        let mut text = format!(
            "the run is stuck: after {:.1} simulated days nothing runs, and none of the waiting jobs ({}) gets to start",
            self.now().as_secs() / Micros::DAY.as_secs(),
            self.counts.live()
        );
        let slots: Vec<Slot> = self
            .cluster
            .queue
            .heads()
            .iter()
            .map(|head| head.slot)
            .take(5)
            .collect();
        for slot in slots {
            let lack = match self.scheduler.why(&mut self.cluster, slot) {
                WaitReason::NodesOut => "needs nodes that are out of service".to_owned(),
                WaitReason::TooFewFree | WaitReason::WrongPlaces => {
                    "needs nodes that have been retired".to_owned()
                }
                WaitReason::Notice => {
                    "would not end before the next strike of which there is notice".to_owned()
                }
                WaitReason::Behind(other) | WaitReason::HeldFor(other) => {
                    format!("may not pass job {}", self.scenario.job_name(other))
                }
                _ => "is passed over by the scheduler".to_owned(),
            };
            text += &format!(
                "\n  job {} {lack}",
                self.scenario.job_name(self.cluster.job(slot).id)
            );
        }
        RunError(
            text + "\nSet a `horizon` to count such jobs as unfinished, or give them a `max_wait`.",
        )
    }

    fn explain_wait(&mut self) {
        let Some((slot, last)) = self.watched else {
            return;
        };
        let reason = if self.cluster.running.contains(slot) {
            None
        } else if self.cluster.job(slot).lane.is_some() {
            Some(self.scheduler.why(&mut self.cluster, slot))
        } else if self.lives[slot as usize].attempts == 0 {
            Some(WaitReason::NotBefore)
        } else {
            Some(WaitReason::RequeueDelay)
        };
        if let Some(reason) = reason.filter(|_| reason != last) {
            self.observer.wait_reason(self.now(), reason);
        }
        self.watched = Some((slot, reason));
    }
}
