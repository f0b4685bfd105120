//! The `kueue` policy: admission by quota, as Kueue does it. `docs/model.md` has the rules.
//!
//! This file joins them to the cluster through the public [`Policy`] trait. `cycle` follows an event
//! through Kueue's cycles, in which `flavors` nominates each queue's head, `victims` and
//! `fair_victims` find whom it would evict, and `order` says who goes first. `hope` spares most of
//! that work, and changes no result.

mod circles;
mod cycle;
mod fair_victims;
mod flavors;
mod holders;
mod hope;
mod order;
mod pending;
mod state;
mod victims;
mod warnings;

use std::error::Error;

use foldhash::HashMap;

use super::{ActionError, Cluster, Event, Evicted, Job, JobHandle, Policy, Shortcuts, Why};
use crate::model::{AccountId, FlavorId, Micros, Scenario};
use cycle::{Actions, Fate};
use pending::Shape;
use state::{Phase, Queues, Work, WorkId};
use warnings::Warnings;

pub struct Kueue {
    queues: Queues,
    /// The accounts that are queues, and every flavor's name.
    accounts: HashMap<String, AccountId>,
    flavors: Vec<String>,
    /// The jobs that have a queue, both ways.
    works: HashMap<JobHandle, WorkId>,
    handles: Vec<JobHandle>,
    /// The times to come at which a pool is delivered or retired, the latest first.
    pool_changes: Vec<f64>,
    /// The trees in which something has happened.
    unsettled: Vec<usize>,
    warnings: Warnings,
}

impl Kueue {
    pub fn new(scenario: &Scenario, shortcuts: Shortcuts) -> Self {
        let strategies = &scenario.scheduler.share_strategies;
        let mut queues = Queues::new(&scenario.accounts, scenario.flavors.len(), strategies);
        queues.has_shortcuts = shortcuts.are_on();
        let is_queue = scenario.queues();
        let accounts = (scenario.accounts.iter().enumerate()).filter(|(id, _)| is_queue[*id]);
        let changes = scenario
            .pools
            .iter()
            .flat_map(|pool| [Some(pool.start), pool.end]);
        let mut pool_changes = Vec::from_iter(changes.flatten().map(Micros::as_secs));
        pool_changes.sort_by(|a, b| b.total_cmp(a));
        Self {
            accounts: accounts.map(|(id, it)| (it.name.clone(), id)).collect(),
            queues,
            flavors: scenario.flavors.iter().map(|it| it.name.clone()).collect(),
            works: HashMap::default(),
            handles: Vec::new(),
            pool_changes,
            unsettled: Vec::new(),
            warnings: Warnings::new(scenario),
        }
    }

    /// A bit for each of the queue's flavors on which the job can run.
    fn usable(&self, queue: AccountId, job: &Job<'_>) -> u64 {
        let offers = self.queues.queues[queue].offers.iter().enumerate();
        offers.fold(0, |bits, (place, offer)| {
            bits | u64::from(job.can_run_in_flavor(offer.flavor)) << place
        })
    }

    /// A job has stopped for good, or at the end of its grace time.
    fn hear_of_stop(&mut self, cluster: &Cluster<'_>, handle: JobHandle, has_ended: bool) {
        let Some(&job) = self.works.get(&handle) else {
            return;
        };
        self.unsettled.push(self.queues.tree_of(job));
        if has_ended {
            self.works.remove(&handle);
            self.queues.end(job);
        } else if matches!(self.queues.work(job).phase, Phase::Admitted { seniority, .. } if !seniority.is_staying)
        {
            self.queues.withdraw(job);
            if cluster.job(handle).is_some() {
                self.queues.enqueue(job);
            }
        }
    }

    /// Makes sure that a job in the cluster's queue waits for quota, or holds some that it can use.
    fn hear_of_waiting(
        &mut self,
        cluster: &mut Cluster<'_>,
        handle: JobHandle,
    ) -> Result<(), ActionError> {
        let Some(seen) = cluster.job(handle) else {
            return Ok(());
        };
        let Some(&job) = self.works.get(&handle) else {
            return self.submit(cluster, handle);
        };
        let work = self.queues.work(job);
        let usable = self.usable(work.queue, &seen);
        match work.phase {
            Phase::Pending if usable == work.shape.usable => return Ok(()),
            Phase::Admitted { flavor, .. } if seen.can_run_in_flavor(flavor) => return Ok(()),
            Phase::Admitted { .. } => _ = cluster.revoke(handle)?,
            Phase::Pending | Phase::Away => {}
        }
        self.queues.withdraw(job);
        self.queues.work_mut(job).shape.usable = usable;
        self.queues.enqueue(job);
        self.unsettled.push(self.queues.tree_of(job));
        Ok(())
    }

    fn submit(&mut self, cluster: &mut Cluster<'_>, handle: JobHandle) -> Result<(), ActionError> {
        let Some(seen) = cluster
            .job(handle)
            .filter(|it| !cluster.is_admitted(it.handle()))
        else {
            return Ok(());
        };
        let Some(&queue) = seen.account().and_then(|name| self.accounts.get(name)) else {
            self.warnings.no_queue(cluster, handle);
            return cluster.admit(handle, None);
        };
        let shape = Shape {
            priority: seen.priority(),
            need: seen.data().quota_request(),
            usable: self.usable(queue, &seen),
        };
        let mut work = Work::new(queue, shape, seen.data().submit.0, handle.number());
        work.may_be_evicted = seen.may_be_evicted();
        let job = self.queues.submit(work);
        self.works.insert(handle, job);
        self.handles
            .resize(self.handles.len().max(job as usize + 1), handle);
        self.handles[job as usize] = handle;
        self.unsettled.push(self.queues.tree_of(job));
        Ok(())
    }

    fn settle(&mut self, cluster: &mut Cluster<'_>) -> Result<(), ActionError> {
        self.unsettled.sort_unstable();
        self.unsettled.dedup();
        for at in 0..self.unsettled.len() {
            let tree = self.unsettled[at];
            loop {
                let mut actor = Actor {
                    cluster,
                    handles: &self.handles,
                    flavors: &self.flavors,
                    ended: Vec::new(),
                    result: Ok(()),
                };
                self.queues.settle(tree, &mut actor);
                actor.result?;
                if actor.ended.is_empty() {
                    break;
                }
                for job in actor.ended {
                    self.works.remove(&self.handles[job as usize]);
                    self.queues.end(job);
                }
            }
            let circle = std::mem::take(&mut self.queues.trees[tree].circles.found);
            if !circle.is_empty() {
                self.warnings.circle(cluster, circle);
            }
        }
        self.unsettled.clear();
        Ok(())
    }
}

impl Policy for Kueue {
    /// The jobs that have stopped free their quota together. Then each new job is an event of its own.
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Box<dyn Error + Send + Sync>> {
        let (now, events) = (cluster.now(), cluster.events().len());
        self.queues.now = Micros::from_secs(now).0;
        for at in 0..events {
            if let Event::Ended(job) = cluster.events()[at] {
                self.hear_of_stop(cluster, job, true);
            }
        }
        for at in 0..events {
            if let Event::Stopped(job) = cluster.events()[at] {
                self.hear_of_stop(cluster, job, false);
            }
        }
        let unchanged = self.pool_changes.partition_point(|&time| time > now);
        if self.pool_changes.drain(unchanged..).count() > 0 {
            let waiting = cluster.waiting().into_iter().map(|job| job.handle());
            for job in Vec::from_iter(waiting.filter(|job| self.works.contains_key(job))) {
                self.hear_of_waiting(cluster, job)?;
            }
        }
        self.settle(cluster)?;
        for at in 0..events {
            if let Event::Queued(job) = cluster.events()[at] {
                self.hear_of_waiting(cluster, job)?;
                self.settle(cluster)?;
            }
        }
        Ok(())
    }

    fn why(&self, job: JobHandle) -> Option<Why> {
        let &job = self.works.get(&job)?;
        let work = self.queues.work(job);
        let (queue, head) = (
            &self.queues.queues[work.queue],
            self.queues.head(work.queue),
        );
        if let Some(head) = head.filter(|&head| head != job) {
            let is_parked = !queue.pending.is_ready(&work.shape);
            return (!is_parked).then(|| Why::Behind(self.handles[head as usize]));
        }
        head?;
        if !work.nomination.victims.is_empty() && self.queues.trees[queue.tree].leaving > 0 {
            return Some(Why::Victims);
        }
        let (_, taker) = queue
            .overtaken
            .filter(|it| it.0 == job && work.nomination.has_room())?;
        Some(Why::HeldFor(self.handles[taker as usize]))
    }
}

/// After an error, it carries out nothing more.
struct Actor<'k, 'c> {
    cluster: &'k mut Cluster<'c>,
    handles: &'k [JobHandle],
    flavors: &'k [String],
    /// The victims that were cancelled.
    ended: Vec<WorkId>,
    result: Result<(), ActionError>,
}

impl Actions for Actor<'_, '_> {
    fn admit(&mut self, job: WorkId, flavor: FlavorId) {
        if self.result.is_ok() {
            self.result =
                (self.cluster).admit(self.handles[job as usize], Some(&self.flavors[flavor]));
        }
    }

    fn evict(&mut self, victim: WorkId, by: WorkId) -> Fate {
        let evict =
            |()| (self.cluster).evict(self.handles[victim as usize], self.handles[by as usize]);
        match self.result.clone().and_then(evict) {
            Ok(Evicted::Requeued) => return Fate::Requeued,
            Ok(Evicted::InGrace) => return Fate::Leaving,
            Ok(Evicted::Delayed) => {}
            Ok(Evicted::Ended) => self.ended.push(victim),
            Err(error) => self.result = Err(error),
        }
        Fate::Away
    }
}
