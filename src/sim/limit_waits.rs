//! How long each limit on running jobs held waiting jobs back.
//!
//! A limit holds back the queued jobs that would exceed it if they started. Whether there is room
//! for them on the nodes is not asked, so that the cost does not grow with the queue.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::LimitTotals;
use crate::cluster::{Cluster, Job, LimitId, Slot, grown};
use crate::model::Micros;

/// One of the cluster's limits. A key that limits every user gives each user one.
#[derive(Default)]
struct Counter {
    /// Its place in [`LimitWaits::keys`], once it has been needed.
    key: Option<usize>,
    /// The number of queued jobs, by how much of the limit each would take.
    queued: BTreeMap<u64, i64>,
    /// How many of those it held back at the end of the last instant.
    held_back: i64,
    has_changed: bool,
}

/// The limits that one key of the scenario sets.
#[derive(Default)]
struct Key {
    held_back: i64,
    since: Micros,
    totals: LimitTotals,
}

impl Key {
    fn advance(&mut self, now: Micros, warmup: Micros) {
        let length = now - self.since.max(warmup);
        if self.held_back > 0 && length > Micros::ZERO {
            self.totals.time += length;
            self.totals.job_seconds += self.held_back as f64 * length.as_secs();
        }
        self.since = now;
    }
}

#[derive(Default)]
pub struct LimitWaits {
    /// By [`LimitId`].
    counters: Vec<Counter>,
    /// Those that have changed in this instant.
    changed: Vec<LimitId>,
    keys: IndexMap<String, Key>,
}

impl LimitWaits {
    #[inline]
    pub fn joins_queue(&mut self, cluster: &Cluster<'_>, slot: Slot) {
        self.count(cluster, slot, 1);
    }

    #[inline]
    pub fn leaves_queue(&mut self, cluster: &Cluster<'_>, slot: Slot) {
        self.count(cluster, slot, -1);
    }

    /// What a running job holds has changed, as when it stops.
    #[inline]
    pub fn holding_changes(&mut self, cluster: &Cluster<'_>, slot: Slot) {
        self.count(cluster, slot, 0);
    }

    #[inline]
    fn count(&mut self, cluster: &Cluster<'_>, slot: Slot, change: i64) {
        let job = cluster.job(slot);
        if !job.limits.is_empty() {
            self.count_limited(cluster, job, change);
        }
    }

    #[inline(never)]
    fn count_limited(&mut self, cluster: &Cluster<'_>, job: &Job, change: i64) {
        for (limit, amount) in cluster.limits.demands(job) {
            let counter = grown(&mut self.counters, limit as usize);
            if !std::mem::replace(&mut counter.has_changed, true) {
                self.changed.push(limit);
            }
            // A filler always has jobs waiting, so they say nothing of the limit.
            if change != 0 && !job.is_filler {
                let jobs = counter.queued.entry(amount).or_default();
                *jobs += change;
                if *jobs == 0 {
                    counter.queued.remove(&amount);
                }
            }
        }
    }

    #[inline]
    pub fn end_instant(&mut self, cluster: &Cluster<'_>) {
        if !self.changed.is_empty() {
            self.recount(cluster);
        }
    }

    #[inline(never)]
    fn recount(&mut self, cluster: &Cluster<'_>) {
        for limit in self.changed.drain(..) {
            let counter = &mut self.counters[limit as usize];
            counter.has_changed = false;
            let index = *counter.key.get_or_insert_with(|| {
                let entry = self.keys.entry(cluster.limits.key(limit));
                let index = entry.index();
                entry.or_default();
                index
            });
            let too_large = cluster.limits.room(limit).saturating_add(1)..;
            let held_back = counter.queued.range(too_large).map(|(_, jobs)| jobs).sum();
            let key = &mut self.keys[index];
            key.advance(cluster.now, cluster.scenario.warmup);
            key.held_back += held_back - std::mem::replace(&mut counter.held_back, held_back);
        }
    }

    /// For each key that limited some job, sorted.
    pub fn close(self, cluster: &Cluster<'_>) -> BTreeMap<String, LimitTotals> {
        let close = |(name, mut key): (String, Key)| {
            key.advance(cluster.now, cluster.scenario.warmup);
            (name, key.totals)
        };
        self.keys.into_iter().map(close).collect()
    }
}
