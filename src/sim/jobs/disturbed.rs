//! Attempts that depart from their plan, because they are elastic or hold a faulty or degraded node.

use std::collections::{BTreeMap, BTreeSet};

use super::Jobs;
use super::elastic::Slices;
use crate::cluster::{Slot, Word};
use crate::model::{Amount, Micros, NodeId, PoolId, limits};
use crate::sim::engine::Context;
use crate::sim::nodes::{Impairment, Nodes};
use crate::sim::segments::{Rate, Segments};

/// Made when an attempt is first disturbed.
#[derive(Debug)]
pub struct Disturbed {
    pub segments: Segments,
    pub slices: Option<Slices>,
    /// The impaired nodes that it holds.
    impaired: BTreeMap<NodeId, Impairment>,
    /// The same nodes by slowdown. The bits of positive numbers sort as the numbers do.
    by_slowdown: BTreeSet<(u64, NodeId)>,
}

impl Disturbed {
    /// Its last segment's rate, brought up to date with its impairments and its slices' placement.
    fn rate(&self) -> Rate {
        let worst = self.by_slowdown.last().map(|(_, node)| self.impaired[node]);
        let old = self.segments.rate();
        Rate {
            topology: self.slices.as_ref().map_or(old.topology, Slices::slowdown),
            degradation: worst.map_or(1.0, |worst| worst.slowdown),
            impaired_by: worst.map(|worst| worst.disruption as u32),
            ..old
        }
    }

    pub fn set_impairment(&mut self, node: NodeId, new: Option<Impairment>) {
        if let Some(old) = self.impaired.remove(&node) {
            self.by_slowdown.remove(&(old.slowdown.to_bits(), node));
        }
        if let Some(new) = new {
            self.impaired.insert(node, new);
            self.by_slowdown.insert((new.slowdown.to_bits(), node));
        }
    }
}

impl Jobs<'_> {
    /// The one segment of an attempt that goes as planned.
    pub(super) fn planned_segments(&self, cx: &Context<'_>, slot: Slot) -> Segments {
        let (attempt, entry) = (cx.cluster.attempt(slot), &self.entries[slot as usize]);
        let lag = entry.spec.details().checkpoint_lag;
        Segments::new(
            &attempt.plan,
            attempt.start,
            cx.cluster.job(slot).full_size(),
            lag,
            entry.cut_by(),
        )
    }

    pub(super) fn disturb(&mut self, cx: &Context<'_>, slot: Slot) -> &mut Disturbed {
        let known = self.entries[slot as usize].disturbed.take();
        let disturbed = known.unwrap_or_else(|| {
            Box::new(Disturbed {
                segments: self.planned_segments(cx, slot),
                slices: None,
                impaired: BTreeMap::new(),
                by_slowdown: BTreeSet::new(),
            })
        });
        self.entries[slot as usize].disturbed.insert(disturbed)
    }

    /// A node's impairments have changed.
    pub fn hear_of_health(&mut self, cx: &mut Context<'_>, nodes: &Nodes, node: NodeId) {
        let (pool, index) = cx.locate(node);
        for slot in cx.cluster.attempts_on(pool, index) {
            (self.disturb(cx, slot)).set_impairment(node, nodes.worst_impairment(node));
            self.update_rate(cx, slot);
        }
    }

    /// Looks for impaired nodes among those that an attempt has just taken.
    pub(super) fn check_health(
        &mut self,
        cx: &Context<'_>,
        nodes: &Nodes,
        slot: Slot,
        taken: impl Iterator<Item = (u32, PoolId, Word)>,
    ) {
        for (_, pool, word) in taken {
            for index in nodes.impaired_among(pool, word).nodes() {
                let node = cx.scenario.pools[pool].first_node + index;
                (self.disturb(cx, slot)).set_impairment(node, nodes.worst_impairment(node));
            }
        }
    }

    /// Begins a new segment if a disturbed attempt's worst impairment has changed.
    pub(super) fn update_rate(&mut self, cx: &mut Context<'_>, slot: Slot) {
        if let Some(disturbed) = &self.entries[slot as usize].disturbed
            && disturbed.rate() != disturbed.segments.rate()
        {
            self.change_rate(cx, slot, disturbed.rate(), None);
        }
    }

    /// Begins a new segment for an elastic attempt's present slices, which a disruption may have
    /// changed, and tells the scheduler when to expect its end.
    pub(super) fn change_size(&mut self, cx: &mut Context<'_>, slot: Slot, by: Option<u32>) {
        let (attempt, entry) = (cx.cluster.attempt(slot), &mut self.entries[slot as usize]);
        let cut_by = entry.cut_by();
        let Some(disturbed) = &mut entry.disturbed else {
            return;
        };
        let (held, is_starting) = (attempt.size, attempt.start == cx.now());
        let rate = Rate {
            held,
            restarted_by: if is_starting { cut_by } else { by },
            ..disturbed.rate()
        };
        // The work between checkpoints is fixed by the slices that it has once its first instant is over.
        if is_starting
            && rate.topology != disturbed.segments.plan.slowdown
            && let Some((pools, shape)) = cx.cluster.running_shape(slot)
        {
            let plan = cx
                .cluster
                .attempt_plan(slot, pools[0], &shape, rate.topology);
            disturbed.segments.replan(&plan);
        }
        let pause = (!is_starting).then_some(entry.spec.details().resize_pause);
        self.change_rate(cx, slot, rate, pause);
        let end = self.expected_end(cx, slot, held);
        cx.cluster.set_expected_end(slot, end);
    }

    /// When plans would take an elastic attempt to end if it were resized now. They know of no
    /// impairment.
    pub(super) fn expected_end(&self, cx: &Context<'_>, slot: Slot, held: Amount) -> Micros {
        let (entry, work) = (&self.entries[slot as usize], &cx.cluster.job(slot).work);
        let (now, start) = (cx.now(), cx.cluster.attempt(slot).start);
        let end = entry.disturbed.as_ref().map_or(now, |disturbed| {
            let rate = Rate {
                held,
                degradation: 1.0,
                ..disturbed.segments.rate()
            };
            let pause = (now > start).then_some(entry.spec.details().resize_pause);
            disturbed.segments.completion_after(now, rate, pause)
        });
        match work.time_limit {
            Some(limit) if work.never_times_out => end.max(start + limit),
            Some(limit) => start + limit,
            None => end,
        }
    }

    fn change_rate(&mut self, cx: &mut Context<'_>, slot: Slot, rate: Rate, pause: Option<Micros>) {
        let Some(disturbed) = &mut self.entries[slot as usize].disturbed else {
            return;
        };
        let (job, segments, now) = (cx.cluster.job(slot), &mut disturbed.segments, cx.now());
        cx.ledger.count_rate(&segments.rate(), -1, now);
        cx.ledger.count_rate(&rate, 1, now);
        segments.change(now, rate, pause);
        if segments.changes() > limits::SEGMENTS {
            self.too_disturbed = Some(slot);
        }
        let limit = job.work.time_limit.filter(|_| !job.work.never_times_out);
        let timeout = segments.start() + limit.unwrap_or(Micros::NEVER);
        cx.agenda.ends.cancel(slot);
        (cx.agenda.ends).set(slot, segments.completion().min(timeout), job.serial);
    }
}
