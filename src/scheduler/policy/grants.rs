//! The jobs that a policy has admitted. Each holds its quota until it ends or is evicted, and starts
//! as soon as its flavor's nodes have room, as a pod does in Kubernetes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use foldhash::HashMap;

use super::quota_use::{QueueTotals, QuotaUse};
use crate::cluster::{Amounts, ClassId, CpuMem, LimitSet, QuotaTree, Slot, State};
use crate::model::{AccountId, Flavor, FlavorId, Micros, Outcome, PolicyKind, Scenario};

/// The quota that a job holds.
#[derive(Clone, Copy)]
pub struct Charge {
    pub queue: AccountId,
    pub flavor: FlavorId,
    pub amounts: Amounts,
}

/// Where one of the jobs with this key finds no room, none does.
type LaneKey = (Option<FlavorId>, ClassId, LimitSet, [CpuMem; 2]);

#[derive(Clone, Copy)]
struct Grant {
    /// Counts admissions.
    number: u64,
    charge: Option<Charge>,
    /// Since when it has had no nodes.
    unplaced_since: Option<Micros>,
    /// Set while it is in the queue.
    lane: Option<LaneKey>,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    grant: Option<Grant>,
    /// How long it was admitted before its first start, in the grants that are over.
    room_wait: Micros,
    has_started: bool,
}

pub struct Grants {
    /// Whether jobs start only once they are admitted, as far as is known.
    pub is_in_use: bool,
    usage: QuotaUse,
    /// By account.
    is_queue: Vec<bool>,
    /// By slot.
    entries: Vec<Entry>,
    admissions: u64,
    /// The admitted jobs that are in the queue, by their grants' numbers.
    lanes: HashMap<LaneKey, BTreeMap<u64, Slot>>,
}

impl Grants {
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            is_in_use: scenario.scheduler.policy == PolicyKind::Kueue,
            usage: QuotaUse::new(scenario),
            is_queue: scenario.queues(),
            entries: Vec::new(),
            admissions: 0,
            lanes: HashMap::default(),
        }
    }

    pub fn quotas(&self) -> &QuotaTree {
        self.usage.quotas()
    }

    /// The job's account, if that is a queue.
    pub fn queue_of(&self, cluster: &State<'_>, slot: Slot) -> Option<AccountId> {
        cluster.account_of(slot).filter(|&id| self.is_queue[id])
    }

    /// Whether its queue, if it has one, could admit a new job with nothing else running.
    pub fn could_ever_admit(&self, cluster: &State<'_>, slot: Slot) -> bool {
        let (scenario, job) = (cluster.scenario, cluster.job(slot));
        self.queue_of(cluster, slot).is_none_or(|queue| {
            scenario.accounts[queue].flavors.iter().any(|own| {
                self.quotas()
                    .could_ever_hold(queue, own.flavor, job.charge(own))
                    && cluster.could_run_in(slot, &scenario.flavors[own.flavor], Micros::NEVER)
            })
        })
    }

    fn grant(&self, slot: Slot) -> Option<&Grant> {
        self.entries.get(slot as usize)?.grant.as_ref()
    }

    pub fn has(&self, slot: Slot) -> bool {
        self.grant(slot).is_some()
    }

    /// The flavor to which the job is confined.
    pub fn flavor_of<'s>(&self, scenario: &'s Scenario, slot: Slot) -> Option<&'s Flavor> {
        Some(&scenario.flavors[self.grant(slot)?.charge?.flavor])
    }

    /// How long the job has been admitted before its first start.
    pub fn room_wait(&self, now: Micros, slot: Slot) -> Micros {
        self.entries
            .get(slot as usize)
            .map_or(Micros::ZERO, |entry| {
                let since = entry.grant.and_then(|grant| grant.unplaced_since);
                entry.room_wait + (now - since.filter(|_| !entry.has_started).unwrap_or(now))
            })
    }

    /// For a job that is in the queue.
    pub fn admit(&mut self, cluster: &State<'_>, slot: Slot, charge: Option<Charge>) {
        if self.entries.len() <= slot as usize {
            self.entries.resize(slot as usize + 1, Entry::default());
        }
        (self.is_in_use, self.admissions) = (true, self.admissions + 1);
        self.entries[slot as usize].grant = Some(Grant {
            number: self.admissions,
            charge,
            unplaced_since: Some(cluster.now),
            lane: None,
        });
        if let Some(charge) = charge {
            self.usage.hold(cluster.now, &charge, 1);
            self.usage.count_unplaced(cluster.now, &charge, 1);
        }
        self.note_queued(cluster, slot);
    }

    pub fn note_queued(&mut self, cluster: &State<'_>, slot: Slot) {
        let grant = self
            .entries
            .get_mut(slot as usize)
            .and_then(|it| it.grant.as_mut());
        if let Some(grant) = grant.filter(|grant| grant.lane.is_none()) {
            let job = cluster.job(slot);
            let cpu_mem = [
                cluster.classes.limited_part(job.cpu_mem),
                cluster.limits.limited_part(job),
            ];
            let key = (
                grant.charge.map(|it| it.flavor),
                job.final_class,
                job.limits,
                cpu_mem,
            );
            grant.lane = Some(key);
            self.lanes
                .entry(key)
                .or_default()
                .insert(grant.number, slot);
        }
    }

    /// The job has started, or needs nodes no longer.
    pub fn stop_waiting(&mut self, now: Micros, slot: Slot, has_started: bool) {
        let room_wait = self.room_wait(now, slot);
        let Some(entry) = self.entries.get_mut(slot as usize) else {
            return;
        };
        (entry.room_wait, entry.has_started) = (room_wait, entry.has_started || has_started);
        let Some(grant) = &mut entry.grant else {
            return;
        };
        if let Some(key) = grant.lane.take()
            && let Some(lane) = self.lanes.get_mut(&key)
            && lane.remove(&grant.number).is_some()
            && lane.is_empty()
        {
            self.lanes.remove(&key);
        }
        if let (Some(_), Some(charge)) = (grant.unplaced_since.take(), grant.charge) {
            self.usage.count_unplaced(now, &charge, -1);
        }
    }

    /// An attempt is about to end. A job that a strike has cut keeps its quota, unless it was evicted
    /// and only in its grace time.
    pub fn note_cut(&mut self, cluster: &State<'_>, slot: Slot, outcome: Outcome) {
        let grant = self
            .entries
            .get_mut(slot as usize)
            .and_then(|it| it.grant.as_mut());
        let (Some(grant), now) = (grant, cluster.now) else {
            return;
        };
        match (outcome, grant.charge) {
            (Outcome::Struck { .. }, charge) if !cluster.in_grace.contains_key(&slot) => {
                grant.unplaced_since = Some(now);
                charge.inspect(|charge| self.usage.count_unplaced(now, charge, 1));
                return;
            }
            (Outcome::Evicted { .. }, Some(charge)) if cluster.attempt(slot).start < now => {
                self.usage.count_eviction(now, charge.queue);
            }
            _ => {}
        }
        self.revoke(now, slot);
    }

    pub fn revoke(&mut self, now: Micros, slot: Slot) {
        self.stop_waiting(now, slot, false);
        let grant = self
            .entries
            .get_mut(slot as usize)
            .and_then(|it| it.grant.take());
        if let Some(charge) = grant.and_then(|grant| grant.charge) {
            self.usage.hold(now, &charge, -1);
        }
    }

    pub fn note_end(&mut self, now: Micros, slot: Slot) {
        self.revoke(now, slot);
        if let Some(entry) = self.entries.get_mut(slot as usize) {
            *entry = Entry::default();
        }
    }

    /// A walk over the admitted jobs that are in the queue, in order of admission.
    pub fn unplaced(&self) -> Unplaced {
        let first =
            |lane: &BTreeMap<u64, Slot>| lane.first_key_value().map(|it| Reverse((*it.0, *it.1)));
        Unplaced(self.lanes.values().filter_map(first).collect())
    }

    /// The job after this one among those that are like it.
    pub fn next_alike(&self, slot: Slot) -> Option<(u64, Slot)> {
        let grant = self.grant(slot)?;
        let next = self
            .lanes
            .get(&grant.lane?)?
            .range(grant.number + 1..)
            .next()?;
        Some((*next.0, *next.1))
    }

    pub fn close(&mut self, end: Micros) -> Option<QueueTotals> {
        self.is_in_use.then(|| self.usage.close(end))
    }
}

/// It passes over the jobs that are like the last one, unless it is given the next of them.
pub struct Unplaced(BinaryHeap<Reverse<(u64, Slot)>>);

impl Unplaced {
    pub fn pop(&mut self) -> Option<Slot> {
        self.0.pop().map(|it| it.0.1)
    }

    pub fn go_on(&mut self, next_alike: Option<(u64, Slot)>) {
        self.0.extend(next_alike.map(Reverse));
    }
}
