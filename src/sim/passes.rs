//! When the scheduler makes a pass, and the carrying out of its decisions.

use super::RunError;
use super::agenda::Event;
use super::engine::Sim;
use crate::cluster::Slot;
use crate::model::Micros;
use crate::scheduler::{Decision, Pass, Terms};

/// The scheduler's timers run only while jobs wait, and only when there may be something to do.
#[derive(Default)]
pub struct Timers {
    /// When each is next due; a time past means that it is not set.
    cycle: Micros,
    reorder: Micros,
    reservation: Micros,
    backfill: Micros,
    /// Whether this instant is a tick of the backfill timer with nothing else happening so far.
    is_bare_tick: bool,
    has_other_events: bool,
    /// Whether a pass is owed at the next multiple of `cycle`.
    owes_pass: bool,
    /// The jobs' count of changes at the end of the last instant.
    changes_seen: u64,
}

impl Timers {
    pub fn begin_instant(&mut self) {
        (self.is_bare_tick, self.has_other_events) = (false, false);
    }

    pub fn hear(&mut self, event: Event) {
        if event == Event::Backfill {
            self.is_bare_tick = true;
        } else {
            self.has_other_events = true;
        }
    }
}

impl Sim<'_> {
    /// Makes a pass if this is a time for one. Returns whether it woke nodes that are READY at once.
    pub fn pass(&mut self) -> Result<bool, RunError> {
        if self.is_at_rest() && !self.jobs.any_could_grow() {
            return Ok(false);
        }
        let (now, cycle) = (self.now(), self.cx.scenario.scheduler.cycle);
        let is_periodic = self.cx.scheduler.next_backfill(now) == Some(now);
        self.timers.owes_pass = cycle > Micros::ZERO && now.round_up(cycle) != now && !is_periodic;
        if self.timers.owes_pass {
            return Ok(false);
        }
        let pass = if is_periodic {
            Pass::Backfill
        } else {
            Pass::Main
        };
        self.cx.scheduler.begin(&mut self.cx.cluster, pass);
        if self.cx.scheduler.host.is_some() {
            self.call_policy()?;
        } else {
            self.start_jobs(pass)?;
        }
        self.grow(None)?;
        Ok(self.nodes.wake(&mut self.cx))
    }

    fn start_jobs(&mut self, pass: Pass) -> Result<(), RunError> {
        let mut fillers_wait = true;
        while let Some(decision) = self.cx.scheduler.next(self.cx.cluster.view()) {
            // Elastic jobs grow before any filler starts, and each as soon as it has started itself.
            let slot = decision.slot;
            let goes_first =
                self.cx.cluster.job(slot).is_filler && std::mem::take(&mut fillers_wait);
            let mut any_grew = goes_first && self.grow(None)?;
            if !any_grew {
                self.carry_out(decision)?;
                any_grew = self.grow(Some(slot))?;
            }
            if any_grew {
                self.cx.scheduler.begin(&mut self.cx.cluster, pass);
            }
        }
        Ok(self.cx.scheduler.check()?)
    }

    /// Whether no job waits, and no scheduler of the user's own wants to hear of every event.
    fn is_at_rest(&self) -> bool {
        self.cx.cluster.queue.is_empty() && self.cx.scheduler.host.is_none()
    }

    #[inline(always)]
    fn grow(&mut self, only: Option<Slot>) -> Result<bool, RunError> {
        Ok(self.jobs.any_could_grow() && self.jobs.grow(&mut self.cx, &self.nodes, only)?)
    }

    fn carry_out(
        &mut self,
        Decision {
            slot,
            plan,
            victims,
        }: Decision,
    ) -> Result<(), RunError> {
        if !victims.is_empty() && !self.evict_for(slot, victims)? {
            return Ok(());
        }
        self.jobs
            .start_attempt(&mut self.cx, &self.nodes, slot, plan)
    }

    /// Returns whether the victims are gone, and not in their grace time.
    #[inline(never)]
    fn evict_for(&mut self, slot: Slot, victims: Vec<Slot>) -> Result<bool, RunError> {
        let (cluster, by) = (&self.cx.cluster, self.cx.cluster.job(slot).id);
        // The victims all run on until the last grace time is over, and the job waits till then.
        let grace_end = |&victim: &Slot| match cluster.in_grace.get(&victim) {
            Some(&(end, _)) => end,
            None if cluster.attempt(victim).start == cluster.now => cluster.now,
            None => cluster.now + Terms::of(cluster.scenario, cluster.job(victim)).grace_time,
        };
        let grace_end = victims
            .iter()
            .map(grace_end)
            .max()
            .filter(|&end| end > cluster.now);
        for victim in victims {
            self.cx
                .cluster
                .note_eviction(self.cx.cluster.owner_of(slot), victim);
            match grace_end {
                None => self.jobs.evict(&mut self.cx, &mut self.nodes, victim, by)?,
                Some(_) if self.cx.cluster.in_grace.contains_key(&victim) => {}
                Some(end) => {
                    self.cx.cluster.begin_grace(victim, end, by);
                    self.cx.agenda.set(Event::GraceEnd(victim), end);
                }
            }
        }
        Ok(grace_end.is_none())
    }

    /// At the end of an instant.
    pub fn set_timers(&mut self) {
        let is_at_rest = self.is_at_rest();
        if is_at_rest && !self.jobs.any_could_grow() {
            return;
        }
        let (now, timers) = (self.cx.cluster.now, &mut self.timers);
        let next = now + Micros::TICK;
        let mut set = |due: &mut Micros, event, time| {
            if std::mem::replace(due, time) != time {
                self.cx.agenda.set(event, time);
            }
        };
        if timers.owes_pass {
            set(
                &mut timers.cycle,
                Event::Cycle,
                next.round_up(self.cx.scenario.scheduler.cycle),
            );
        }
        if self.cx.cluster.calendar_change < Micros::NEVER {
            set(
                &mut timers.reservation,
                Event::Reservation,
                self.cx.cluster.calendar_change,
            );
        }
        if is_at_rest {
            return;
        }
        if let Some(period) = self.cx.scheduler.order_period() {
            set(&mut timers.reorder, Event::Reorder, next.round_up(period));
        }
        let is_quiet = timers.is_bare_tick
            && !timers.has_other_events
            && self.jobs.changes() == timers.changes_seen;
        timers.changes_seen = self.jobs.changes();
        if !is_quiet && let Some(tick) = self.cx.scheduler.next_backfill(next) {
            set(&mut timers.backfill, Event::Backfill, tick);
        }
    }
}
