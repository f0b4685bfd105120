//! What an ended attempt leaves behind: its time in the ledger, its saved work, and its record.

use std::ops::Range;

use super::{Interruption, Jobs};
use crate::cluster::{Allocation, Slot};
use crate::model::{
    Amount, AttemptPlan, Micros, NodeId, Outcome, Pool, PoolId, Scenario, VictimFate,
    saves_on_notice,
};
use crate::sim::engine::Context;
use crate::sim::segments::{Keeps, Segments, Split};
use crate::sim::{Area, AttemptRecord, Holding, accelerator_seconds, area};

/// What a job's ended attempts add up to.
#[derive(Debug, Default)]
pub struct History {
    /// These four cover the window: accelerator time, what it cost, time in attempts, and strikes.
    pub held: Area,
    pub cost: f64,
    pub time_held: Micros,
    pub interruptions: u32,
    /// Work in durable checkpoints and in a quick one, whose buckets depend on how the job ends.
    pub saved: Area,
    pub in_memory: Area,
    /// How many more accelerator-hours `saved` would have taken at speed 1.
    pub gain: f64,
    /// The most work that it has ever had saved, and the strikes that have cut it since.
    pub most_saved: Micros,
    pub fruitless_cuts: u32,
    /// When its last attempt was cut, until the next starts.
    pub cut_at: Option<Micros>,
    /// The disruption that cut its last attempt.
    pub cut_by: Option<u32>,
    /// These two are of its last attempt.
    pub pool: Option<PoolId>,
    pub checkpoint_interval: Option<Micros>,
}

/// An attempt that has released its nodes.
pub struct Ended {
    pub slot: Slot,
    pub outcome: Outcome,
    pub interruption: Option<Interruption>,
    pub segments: Segments,
    /// May be empty if it kept its size in one pool.
    pub holdings: Vec<Holding>,
    pub keeps_quick_checkpoint: bool,
}

impl Ended {
    /// Whether it held two or more nodes until `now`, and just one of them is among `failed`, which
    /// is sorted.
    pub fn lost_one_of_several(&self, failed: &[NodeId], now: Micros) -> bool {
        let held = self
            .holdings
            .iter()
            .filter(|holding| holding.time.end == now);
        let mut held = held.map(|holding| &holding.nodes);
        let lost = held.clone().flat_map(|nodes| {
            let from = &failed[failed.partition_point(|&node| node < nodes.start)..];
            from.iter().take_while(|&&node| node < nodes.end)
        });
        let mut lost = lost.peekable();
        lost.peek().copied().is_some_and(|&first| {
            lost.all(|&node| node == first) && held.any(|nodes| *nodes != (first..first + 1))
        })
    }
}

impl Jobs<'_> {
    /// Most jobs complete in one attempt that goes as planned, and the plan then says where the time
    /// went. Books such an attempt if nobody wants its record, and returns the job's whole history.
    #[inline]
    pub(super) fn settle_plain(
        &self,
        cx: &mut Context<'_>,
        slot: Slot,
        outcome: Outcome,
    ) -> Option<History> {
        let (attempt, entry) = (cx.cluster.attempt(slot), &self.entries[slot as usize]);
        let plan = &attempt.plan;
        if !matches!(outcome, Outcome::Completed)
            || entry.disturbed.is_some()
            || entry.attempts > 1
            || entry.spec.details().is_replica
            || plan.slowdown != 1.0
            || attempt.pools.len() > 1
            || attempt.start < cx.scenario.warmup
            || cx.observer.wants_attempts()
        {
            return None;
        }
        let split = Split {
            startup: area(attempt.size, plan.setup),
            checkpoint: area(attempt.size, plan.length - plan.setup - plan.work),
            saved: area(attempt.size, plan.work),
            ..Split::default()
        };
        (cx.ledger).count_attempt(&split, Outcome::Completed, cx.cluster.now);
        let (pool, time) = (attempt.pools[0], attempt.start..cx.cluster.now);
        Some(History {
            saved: split.saved,
            held: split.total(),
            time_held: plan.length,
            cost: cost(cx.scenario, pool, attempt.size, time),
            gain: gain(split.saved, cx.cluster.speed(slot, pool)),
            pool: Some(pool),
            checkpoint_interval: checkpoint_interval(plan),
            ..History::default()
        })
    }

    /// Books the attempt's time, updates what its job has left to do, and reports it.
    pub(super) fn settle(&mut self, cx: &mut Context<'_>, ended: Ended) {
        let Ended {
            slot,
            outcome,
            mut segments,
            holdings,
            ..
        } = ended;
        let (now, warmup) = (cx.now(), cx.scenario.warmup);
        let entry = &mut self.entries[slot as usize];
        let history = entry.history.get_or_insert_default();
        let pool = history.pool.unwrap_or_default();
        let speed = cx.cluster.speed(slot, pool);
        let has_one_pool = cx.cluster.attempt(slot).pools.len() == 1;
        let job = cx.cluster.job_mut(slot);
        // The sum must not depend on whether an observer happens to want the holdings.
        history.cost += match holdings.is_empty() || (has_one_pool && job.work.elastic.is_none()) {
            true => cost(cx.scenario, pool, job.size(), segments.start()..now),
            false => (holdings.iter())
                .map(|held| {
                    let size = held.per_node.times(held.nodes.len() as u32);
                    cost(cx.scenario, held.pool, size, held.time.clone())
                })
                .sum(),
        };
        let disruption = ended.interruption.and_then(|by| by.disruption);
        let has_time_to_save = disruption.is_some_and(|id| {
            let write = segments.plan.checkpoints.write + entry.spec.details().checkpoint_lag;
            job.work.checkpointing.is_some()
                && saves_on_notice(cx.scenario.disruptions[id].notice, write)
        });
        let keeps = match outcome {
            Outcome::Completed | Outcome::Unfinished => Keeps::All,
            // What a replica has served cannot be lost.
            _ if entry.spec.details().is_replica => Keeps::All,
            Outcome::Evicted {
                fate: VictimFate::Suspended,
                ..
            } => Keeps::All,
            _ if has_time_to_save && segments.save_on_notice(now) => Keeps::All,
            _ if ended.keeps_quick_checkpoint => Keeps::DurableAndQuick,
            _ => Keeps::Durable,
        };
        let mut settled = segments.settle(now, warmup, keeps);
        history.held += settled.split.total();
        if entry.spec.details().is_replica {
            let working = settled.split.saved + settled.split.slowdown;
            cx.ledger.count_served(
                job.id.workload,
                working / Area::from(job.full_size().0.max(1)),
            );
        }
        // What earlier attempts left in memory is now durable, still in memory, or lost.
        let earlier = std::mem::take(&mut history.in_memory);
        match keeps {
            _ if settled.durable > Micros::ZERO => settled.split.saved += earlier,
            Keeps::DurableAndQuick => settled.split.in_memory += earlier,
            _ => settled.split.lost += earlier,
        }
        history.saved += settled.split.saved;
        history.gain += gain(settled.split.saved, speed);
        history.in_memory = settled.split.in_memory;
        cx.ledger.count_attempt(&settled.split, outcome, now);
        segments.delays(now, warmup, |id, area| cx.ledger.count_delay(id, area));
        history.time_held += (now - segments.start().max(warmup)).max(Micros::ZERO);
        history.interruptions += u32::from(ended.interruption.is_some() && now >= warmup);

        let (plan, spec, work) = (&segments.plan, &entry.spec, &mut job.work);
        let resumed_from = spec.runtime - work.remaining;
        let not_durable = work.remaining + work.in_memory;
        let origin = spec.runtime - not_durable;
        let kept = origin + plan.job_work(settled.kept, not_durable);
        work.remaining = spec.runtime - kept;
        work.in_memory = kept - origin - plan.job_work(settled.durable, not_durable);
        work.setup = spec.details().startup
            + match (work.in_memory, kept) {
                (_, Micros::ZERO) => Micros::ZERO,
                (Micros::ZERO, _) => spec.details().restore,
                _ => spec.details().memory_restore,
            };
        if cx.observer.wants_attempts() {
            let job = cx.cluster.job(slot);
            cx.observer.attempt_ended(&AttemptRecord {
                job: job.id,
                attempt: entry.attempts,
                start: segments.start(),
                end: now,
                outcome,
                slices: job.all_slices(),
                slice_prefix: spec
                    .details()
                    .slice_prefix
                    .map(|name| cx.cluster.names.get(name)),
                holdings: &holdings,
                resumed_from,
                from_memory: resumed_from > origin,
                reached: origin + plan.job_work(settled.reached, not_durable),
                kept,
                work: origin..spec.runtime,
                segments,
            });
        }
        self.holdings = holdings;
    }
}

#[inline]
pub fn checkpoint_interval(plan: &AttemptPlan) -> Option<Micros> {
    Some(plan.checkpoints.interval).filter(|&interval| interval < Micros::NEVER)
}

/// What so much of a pool costs for the part of `time` that lies in the window.
#[inline]
fn cost(scenario: &Scenario, pool: PoolId, size: Amount, time: Range<Micros>) -> f64 {
    let (costs, pool) = (&scenario.costs, &scenario.pools[pool]);
    match costs.cover(pool) {
        true => {
            size.as_f64() * costs.of_holding(pool, &(time.start.max(scenario.warmup)..time.end))
        }
        false => 0.0,
    }
}

/// How many more accelerator-hours the work of this time would have taken at speed 1.
#[inline]
pub fn gain(time: Area, speed: f64) -> f64 {
    if speed == 1.0 {
        0.0
    } else {
        std::hint::cold_path();
        accelerator_seconds(time) / 3_600.0 * (speed - 1.0)
    }
}

/// Lists an allocation by slice and then node. `stay` gives a slice's time and outcome.
pub fn add_holdings(
    pools: &[Pool],
    allocation: &Allocation,
    stay: impl Fn(u32) -> (Range<Micros>, Outcome),
    holdings: &mut Vec<Holding>,
) {
    let holding = |slice, pool: PoolId, nodes: Range<u32>, per_node| {
        let (first, (time, outcome)) = (pools[pool].first_node, stay(slice));
        Holding {
            slice,
            pool,
            nodes: first + nodes.start..first + nodes.end,
            per_node,
            time,
            outcome,
        }
    };
    let first = holdings.len();
    for whole in &allocation.whole {
        let (runs, size) = (whole.word.runs(), pools[whole.pool].node_size());
        holdings.extend(runs.map(|run| holding(whole.slice, whole.pool, run, size)));
    }
    for part in &allocation.parts {
        let node = part.node..part.node + 1;
        holdings.push(holding(part.slice, part.pool, node, part.piece.amount));
    }
    holdings[first..].sort_unstable_by_key(|holding| (holding.slice, holding.nodes.start));
    // Neighbouring runs are joined, in place.
    let mut last = first;
    for next in first + 1..holdings.len() {
        let (run, more) = (&holdings[last], holdings[next].clone());
        if (run.slice, run.pool, run.per_node, run.nodes.end)
            == (more.slice, more.pool, more.per_node, more.nodes.start)
        {
            holdings[last].nodes.end = more.nodes.end;
        } else {
            last += 1;
            holdings[last] = more;
        }
    }
    holdings.truncate(last + 1);
}
