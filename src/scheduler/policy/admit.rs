//! A policy's actions on quota: it admits jobs, and evicts them for others.

use super::cluster::run_is_over;
use super::grants::Charge;
use super::{ActionError, Cluster};
use crate::cluster::Slot;
use crate::model::{Micros, VictimFate};
use crate::scheduler::refusal::Reason;
use crate::scheduler::{JobHandle, Terms};

/// The most topics that a policy may warn of.
const WARNINGS: usize = 20;

/// What has become of a job that was evicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Evicted {
    /// It is waiting.
    Requeued,
    /// It will join the queue once its `requeue_delay` has passed.
    Delayed,
    /// It has reached its final state, as its `preempt_mode` is `cancel`.
    Ended,
    /// It runs on, and holds its quota, until its `grace_time` is over.
    InGrace,
}

impl Cluster<'_> {
    /// Admits a waiting job, with the quota of one of its account's `flavors` or with none. It then
    /// starts by itself on that flavor's nodes, after this call of the policy or as soon as there is
    /// room, and again after a strike. It holds the quota until it ends or is evicted.
    ///
    /// Whether there is enough quota is for the policy to judge.
    ///
    /// # Errors
    /// If the job is not waiting or is admitted already, or its account is no queue that could
    /// ever hold it in that flavor.
    pub fn admit(&mut self, job: JobHandle, flavor: Option<&str>) -> Result<(), ActionError> {
        let slot = self.waiting_slot(job)?;
        let charge = flavor.map(|name| self.charge(slot, name)).transpose()?;
        if self.has_grant(slot) {
            return Err(self.refusal(slot, "cannot be admitted twice"));
        }
        if let (cluster, Some(host)) = self.engine.parts() {
            host.grants.admit(cluster, slot, charge);
        }
        Ok(())
    }

    fn charge(&self, slot: Slot, name: &str) -> Result<Charge, ActionError> {
        let cluster = self.state();
        let find = || {
            let grants = &self.engine.host()?.grants;
            let (queue, scenario) = (grants.queue_of(cluster, slot)?, cluster.scenario);
            let mut flavors = scenario.accounts[queue].flavors.iter();
            let own = flavors.find(|own| scenario.flavors[own.flavor].name == name)?;
            let (flavor, amounts) = (own.flavor, cluster.job(slot).charge(own));
            grants
                .quotas()
                .could_ever_hold(queue, flavor, amounts)
                .then_some(Charge {
                    queue,
                    flavor,
                    amounts,
                })
        };
        let why = || {
            format!("cannot be admitted in `{name}`: its account can never have the quota there")
        };
        find().ok_or_else(|| self.refusal(slot, &why()))
    }

    /// Whether the job has been [admitted](Self::admit), and not evicted since.
    pub fn is_admitted(&self, job: JobHandle) -> bool {
        job.last_slot_in(self.state())
            .is_some_and(|slot| self.has_grant(slot))
    }

    fn has_grant(&self, slot: Slot) -> bool {
        self.engine.host().is_some_and(|host| host.grants.has(slot))
    }

    /// Evicts a running or admitted job for the sake of another, on the terms of its `preempt_mode` and
    /// `grace_time`. One that has not started only loses its admission.
    ///
    /// # Errors
    /// If the victim is neither running nor admitted or [may not be evicted](crate::scheduler::Job::may_be_evicted),
    /// or `by` is neither waiting nor running.
    pub fn evict(&mut self, victim: JobHandle, by: JobHandle) -> Result<Evicted, ActionError> {
        let by = self.state().job(self.slot(by)?).id;
        let Some(slot) = victim
            .slot_in(self.state())
            .filter(|&it| self.state().running.contains(it))
        else {
            return self.revoke(victim);
        };
        let cluster = self.state();
        let Terms {
            fate: Some(fate),
            grace_time,
            ..
        } = Terms::of(cluster.scenario, cluster.job(slot))
        else {
            return Err(self.refusal(slot, "cannot be evicted: its `preempt_mode` is `off`"));
        };
        let has_run = cluster.attempt(slot).start < cluster.now;
        if has_run && grace_time > Micros::ZERO {
            if !cluster.in_grace.contains_key(&slot) {
                self.engine.begin_grace(slot, cluster.now + grace_time, by);
            }
            return Ok(Evicted::InGrace);
        }
        if !self.engine.preempt(slot, Some(by), fate) {
            return Err(run_is_over());
        }
        Ok(match self.job(victim) {
            Some(_) => Evicted::Requeued,
            None if fate == VictimFate::Cancelled => Evicted::Ended,
            None => Evicted::Delayed,
        })
    }

    /// Takes back the admission of a job that is not running.
    ///
    /// # Errors
    /// If the job is running, or is not admitted.
    pub fn revoke(&mut self, job: JobHandle) -> Result<Evicted, ActionError> {
        let (cluster, now) = (self.state(), self.state().now);
        let slot = job
            .last_slot_in(cluster)
            .filter(|&it| self.has_grant(it) && !cluster.running.contains(it));
        let (Some(slot), Some(host)) = (slot, self.engine.host_mut()) else {
            let number = job.number();
            return Err(ActionError(format!(
                "the job submitted as number {number} is not admitted and waiting"
            )));
        };
        host.grants.revoke(now, slot);
        Ok(self
            .job(job)
            .map_or(Evicted::Delayed, |_| Evicted::Requeued))
    }

    /// Adds a warning to the result, in place of any earlier one on this topic. Topics past the
    /// twentieth are dropped.
    pub fn warn(&mut self, topic: &str, text: String) {
        if let Some(host) = self.engine.host_mut()
            && (host.warnings.len() < WARNINGS || host.warnings.contains_key(topic))
        {
            host.warnings.insert(topic.to_owned(), text);
        }
    }

    /// Starts the admitted jobs that have room, in order of admission. A later one may pass.
    pub(super) fn start_admitted(&mut self) -> Result<(), ActionError> {
        let Some(mut unplaced) = self.engine.host().map(|host| host.grants.unplaced()) else {
            return Ok(());
        };
        while let Some(slot) = unplaced.pop() {
            let next = self
                .engine
                .host()
                .and_then(|host| host.grants.next_alike(slot));
            match self.engine.admit(slot, &|_| {}) {
                Ok(plan) => self.start_as_admitted(slot, plan)?,
                Err(reason) => {
                    let (cluster, job) = (self.state(), self.state().job(slot));
                    let is_typical = job.class == job.final_class && job.next_entry.is_none();
                    if matches!(reason, Reason::NoRoom | Reason::Limit(_))
                        && is_typical
                        && cluster.scenario.reservations.is_empty()
                    {
                        continue;
                    }
                }
            }
            unplaced.go_on(next);
        }
        Ok(())
    }
}
