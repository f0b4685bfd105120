//! The loop over instants, which hands each event to the part that owns it.

use super::agenda::{Agenda, Event};
use super::disruptions::Disruptions;
use super::jobs::{Interruption, Jobs};
use super::ledger::Ledger;
use super::limit_waits::LimitWaits;
use super::nodes::Nodes;
use super::passes::Timers;
use super::stuck::Watchdog;
use super::{Observer, RunError, Totals};
use crate::cluster::Cluster;
use crate::model::{Micros, NodeId, PoolId, Scenario, Stream, limits};
use crate::scheduler::{Policies, Scheduler};

/// What every part of the simulation works with.
pub(super) struct Context<'a> {
    pub scenario: &'a Scenario,
    pub root: Stream,
    pub observer: &'a mut dyn Observer,
    pub cluster: Cluster<'a>,
    pub scheduler: Scheduler<'a>,
    pub agenda: Agenda,
    pub ledger: Ledger<'a>,
    pub limit_waits: LimitWaits,
    /// Counts strikes on nodes and ticks of timers, which no number of jobs bounds.
    pub background_events: u64,
}

impl Context<'_> {
    pub fn now(&self) -> Micros {
        self.cluster.now
    }

    /// A node's pool, and its number within it.
    pub fn locate(&self, node: NodeId) -> (PoolId, u32) {
        let pool = self.scenario.pool_of(node);
        (pool, node - self.scenario.pools[pool].first_node)
    }

    pub fn check_background(&self) -> Result<(), RunError> {
        if self.background_events <= limits::STRIKES {
            return Ok(());
        }
        Err(RunError(format!(
            "the run has more than {} strikes and timer ticks by {} s; lengthen the disruptions' intervals or `calc_period`, or set a shorter `horizon`",
            limits::STRIKES,
            self.now()
        )))
    }
}

pub(super) struct Sim<'a> {
    pub cx: Context<'a>,
    pub jobs: Jobs<'a>,
    pub nodes: Nodes,
    pub timers: Timers,
    disruptions: Disruptions<'a>,
    watchdog: Watchdog,
}

/// Runs one replication to its end.
pub fn run(
    scenario: &Scenario,
    policies: &Policies,
    replication: u32,
    observer: &mut dyn Observer,
) -> Result<Totals, RunError> {
    let root = Stream::root(scenario.seed, replication);
    let mut cx = Context {
        scenario,
        root,
        observer,
        cluster: Cluster::new(scenario),
        scheduler: Scheduler::new(scenario, policies, root)?,
        agenda: Agenda::default(),
        ledger: Ledger::new(scenario),
        limit_waits: LimitWaits::default(),
        background_events: 0,
    };
    let mut sim = Sim {
        jobs: Jobs::new(&mut cx, replication),
        nodes: Nodes::new(&mut cx),
        disruptions: Disruptions::new(&mut cx),
        timers: Timers::default(),
        watchdog: Watchdog::default(),
        cx,
    };
    sim.run_to_end()?;
    sim.jobs.leave_unfinished(&mut sim.cx, &mut sim.nodes)?;
    let end = sim.cx.now();
    let host = sim.cx.scheduler.host.take();
    let (queues, policy_warnings) = host.map(|host| host.close(end)).unwrap_or_default();
    Ok(Totals {
        queues,
        policy_warnings,
        limits: sim.cx.limit_waits.close(&sim.cx.cluster),
        ..sim.cx.ledger.close(end, &sim.disruptions.rounds(end))?
    })
}

impl Sim<'_> {
    pub fn now(&self) -> Micros {
        self.cx.now()
    }

    fn run_to_end(&mut self) -> Result<(), RunError> {
        let horizon = self.cx.scenario.horizon;
        let mut instants = 0_u64;
        while !self.is_done() {
            let next = (self.cx.agenda.next_time())
                .min(self.jobs.next_arrival())
                .min(horizon.unwrap_or(Micros::NEVER));
            if horizon.is_none() {
                (self.watchdog).check(&mut self.cx, &self.jobs, &self.nodes, next)?;
            }
            self.cx.ledger.reach(next)?;
            self.cx.cluster.advance_to(next);
            self.jobs.end_attempts(&mut self.cx, &mut self.nodes)?;
            if Some(next) == horizon || self.is_done() {
                break;
            }
            self.finish_instant()?;
            self.nodes.read_gauges(&mut self.cx);
            self.cx.limit_waits.end_instant(&self.cx.cluster);
            self.jobs.explain_wait(&mut self.cx);
            instants += 1;
            if instants.is_multiple_of(1_024) {
                std::hint::cold_path();
                self.cx.observer.progress(next, self.jobs.ended());
                self.cx.check_background()?;
            }
        }
        Ok(())
    }

    /// Without a horizon, the run ends with its last job.
    #[inline]
    fn is_done(&mut self) -> bool {
        self.cx.scenario.horizon.is_none()
            && self.jobs.live() == 0
            && self.jobs.only_rejections_remain(&mut self.cx)
    }

    /// Handles the instant's events and submissions and makes a pass, until nothing more is due.
    fn finish_instant(&mut self) -> Result<(), RunError> {
        let (now, submitted_before) = (self.now(), self.jobs.submitted());
        self.timers.begin_instant();
        loop {
            while let Some(event) = self.cx.agenda.pop_before_pass(now) {
                self.handle(event)?;
            }
            self.jobs.submit_due(&mut self.cx)?;
            let nodes_woke = self.pass()?;
            self.disruptions.hear_of_ends(&mut self.cx, &mut self.nodes);
            self.jobs.refill_backlogs(now);
            let is_settled = !nodes_woke
                && self.cx.agenda.ends.next_time() > now
                && self.jobs.next_arrival() > now
                && self.cx.agenda.due(now).is_none_or(Event::follows_the_pass);
            if is_settled && !self.after_pass()? {
                self.set_timers();
                return Ok(());
            }
            self.jobs.end_attempts(&mut self.cx, &mut self.nodes)?;
            self.jobs.check_fillers_take_time(now, submitted_before)?;
        }
    }

    /// Handles the events that follow the pass. Returns whether they call for another.
    fn after_pass(&mut self) -> Result<bool, RunError> {
        let (now, ended_before) = (self.now(), self.jobs.ended());
        while let Some(event) = self.cx.agenda.pop_after_pass(now) {
            self.handle(event)?;
        }
        self.nodes.stop_idle(&mut self.cx);
        Ok(self.jobs.ended() > ended_before || self.cx.agenda.due(now).is_some())
    }

    #[inline(never)]
    fn handle(&mut self, event: Event) -> Result<(), RunError> {
        self.timers.hear(event);
        let (cx, jobs, nodes) = (&mut self.cx, &mut self.jobs, &mut self.nodes);
        match event {
            Event::ScaleDown(id) => jobs.scale_down(cx, nodes, id)?,
            Event::Delivery(pool) => nodes.deliver(cx, pool),
            Event::StateEnd(node) => nodes.end_state(cx, node),
            Event::DisableEnd(node) => nodes.end_disables(cx, node),
            Event::Recovery(node) => {
                nodes.recover(cx, node);
                jobs.hear_of_health(cx, nodes, node);
            }
            Event::Retirement(pool) => {
                nodes.close_pool(cx, pool);
                for node in cx.scenario.pools[pool].node_ids() {
                    jobs.clear_node(cx, nodes, node, Interruption::EXPIRY)?;
                }
                nodes.retire(cx, pool);
                self.watchdog.note_retirement();
            }
            Event::Notice(id) => self.disruptions.give_notice(cx, nodes, id)?,
            Event::UnplannedStrikes(id) | Event::PlannedStrikes(id) => {
                self.disruptions.strike_due(cx, jobs, nodes, id)?;
            }
            Event::FailuresCounted => jobs.conclude_failed(cx, nodes)?,
            Event::Expiry(node) => {
                cx.background_events += 1;
                jobs.clear_node(cx, nodes, node, Interruption::EXPIRY)?;
                nodes.expire(cx, node);
            }
            Event::DrainTimeout {
                disruption,
                node,
                struck,
            } => {
                let interruption = Interruption::drain_timeout(cx.scenario, disruption);
                if nodes.is_draining_for(node, interruption.cause, disruption, struck) {
                    jobs.clear_node(cx, nodes, node, interruption)?;
                }
            }
            Event::Drained => nodes.begin_planned(cx),
            Event::Eligible(slot) => jobs.release(cx, slot),
            Event::Overflow(slot) => jobs.widen(cx, slot),
            Event::MaxWait(_, slot) => jobs.give_up(cx, slot),
            Event::IdleTimeout(pool) => nodes.time_idle_out(cx, pool),
            Event::PolicyTimer => {
                cx.background_events += 1;
                cx.scheduler.note_timer();
            }
            Event::GraceEnd(slot) => {
                if let Some(&(_, by)) = cx.cluster.in_grace.get(&slot) {
                    jobs.evict(cx, nodes, slot, by)?;
                }
            }
            Event::Reorder | Event::Reservation => cx.background_events += 1,
            Event::Evictable(_) | Event::Cycle | Event::Backfill => {}
        }
        self.disruptions.hear_of_ends(cx, nodes);
        Ok(())
    }
}
