//! Elastic attempts, which lose slices to strikes and take further ones as room appears.

use std::collections::BTreeMap;

use super::settlement::add_holdings;
use super::{Interruption, Jobs};
use crate::cluster::{Allocation, Slot, Word};
use crate::model::{Micros, NodeId, Outcome};
use crate::sim::engine::Context;
use crate::sim::nodes::Nodes;
use crate::sim::{Holding, RunError};

/// An elastic attempt's slices, by number. Each is either held or lacking.
#[derive(Debug, Default)]
pub struct Slices {
    /// Since when each has been held, and the slowdown that its placement causes.
    held: BTreeMap<u32, (Micros, f64)>,
    /// Since when each has been lacking, and the disruption that is to blame.
    lacking: BTreeMap<u32, (Micros, Option<u32>)>,
    /// How many of the held ones have each slowdown, by its bits.
    slowdowns: BTreeMap<u64, u32>,
    /// The stays that are over.
    left: Vec<Holding>,
    last_resize: Micros,
}

impl Slices {
    /// That of the worst-placed slice.
    pub fn slowdown(&self) -> f64 {
        (self.slowdowns.keys().next_back()).map_or(1.0, |&bits| f64::from_bits(bits))
    }

    fn hold(&mut self, number: u32, now: Micros, slowdown: f64) {
        self.held.insert(number, (now, slowdown));
        *self.slowdowns.entry(slowdown.to_bits()).or_default() += 1;
    }

    /// Returns since when it was held.
    fn lose(&mut self, number: u32, now: Micros, by: Option<u32>) -> Micros {
        let (since, slowdown) = self.held.remove(&number).unwrap_or_default();
        self.lacking.insert(number, (now, by));
        let count = self.slowdowns.entry(slowdown.to_bits()).or_insert(1);
        *count -= 1;
        if *count == 0 {
            self.slowdowns.remove(&slowdown.to_bits());
        }
        since
    }

    /// At the attempt's end: books the slices that it lacked, and lists every stay.
    pub fn close(self, cx: &mut Context<'_>, slot: Slot, outcome: Outcome) -> Vec<Holding> {
        let (now, size) = (cx.now(), cx.cluster.job(slot).request.amount);
        for &(since, by) in self.lacking.values() {
            cx.ledger.count_requeued(size, by, since, now);
        }
        let (mut holdings, allocation) = (self.left, &cx.cluster.attempt(slot).allocation);
        let stay = |number| (self.held[&number].0..now, outcome);
        add_holdings(&cx.scenario.pools, allocation, stay, &mut holdings);
        holdings.sort_by_key(|holding| holding.slice);
        holdings
    }
}

impl Jobs<'_> {
    /// Whether a running job lacks slices.
    #[inline]
    pub fn any_could_grow(&self) -> bool {
        !self.undersized.is_empty()
    }

    /// An elastic job has just started on its `min_slices`.
    pub(super) fn begin_elastic(&mut self, cx: &Context<'_>, slot: Slot, all: u32) {
        let (now, least) = (cx.now(), cx.cluster.job(slot).request.slices);
        let by = self.entries[slot as usize].cut_by();
        let mut slices = Slices {
            lacking: (least..all).map(|number| (number, (now, by))).collect(),
            last_resize: now,
            ..Slices::default()
        };
        let allocation = &cx.cluster.attempt(slot).allocation;
        for (number, slowdown) in (0..).zip(allocation.slowdowns(&cx.scenario.pools, least)) {
            slices.hold(number, now, slowdown);
        }
        self.disturb(cx, slot).slices = Some(slices);
        self.undersized.insert(slot);
    }

    fn slices(&mut self, slot: Slot) -> Option<&mut Slices> {
        self.entries[slot as usize]
            .disturbed
            .as_mut()?
            .slices
            .as_mut()
    }

    /// Lets the running jobs that are first in line take further slices: all of them, or `only` one.
    /// Returns whether any did.
    pub fn grow(
        &mut self,
        cx: &mut Context<'_>,
        nodes: &Nodes,
        only: Option<Slot>,
    ) -> Result<bool, RunError> {
        let mut any_grew = false;
        let free = cx.cluster.free().free();
        let (first, last) = only.map_or((0, Slot::MAX), |slot| (slot, slot));
        let candidates = self.undersized.range(first..=last).copied();
        let candidates = candidates.filter(|&slot| cx.cluster.job(slot).request.amount <= free);
        if candidates.clone().next().is_none() {
            return Ok(false);
        }
        for slot in cx.scheduler.first_in_line(&cx.cluster, candidates) {
            while self.add_slice(cx, nodes, slot)? {
                any_grew = true;
            }
        }
        Ok(any_grew)
    }

    /// Returns whether there was room for one.
    fn add_slice(
        &mut self,
        cx: &mut Context<'_>,
        nodes: &Nodes,
        slot: Slot,
    ) -> Result<bool, RunError> {
        if !self.undersized.contains(&slot) || !cx.cluster.allows_another_slice(slot) {
            return Ok(false);
        }
        let (now, job) = (cx.now(), cx.cluster.job(slot));
        let size = job.request.amount;
        let end = self.expected_end(cx, slot, size.times(job.request.slices + 1));
        let view = cx.cluster.view();
        let Some(mut slice) = cx.scheduler.place_slice(view, slot, end.max(now))? else {
            return Ok(false);
        };
        let Some(slices) = self.slices(slot) else {
            return Ok(false);
        };
        let (number, (since, by)) = slices.lacking.pop_first().unwrap_or_default();
        let slowdown = slice.slowdowns(&cx.scenario.pools, 1).fold(1.0, f64::max);
        slices.hold(number, now, slowdown);
        if slices.lacking.is_empty() {
            self.undersized.remove(&slot);
        }
        slice.number_as(number);
        cx.scheduler.note_stop(&cx.cluster, slot);
        if !cx.cluster.add_slice(slot, &slice) {
            return Err(super::attempts::bad_placement(cx, slot));
        }
        cx.scheduler.note_start(&cx.cluster, slot);
        cx.ledger.count_allocation(&slice, 1);
        cx.ledger.count_requeued(size, by, since, now);
        self.check_health(cx, nodes, slot, slice.words());
        self.finish_resize(cx, slot, by);
        Ok(true)
    }

    /// Takes the slices that have a part on this node, if enough are then left. Returns whether it did.
    pub(super) fn shrink(
        &mut self,
        cx: &mut Context<'_>,
        nodes: &mut Nodes,
        (slot, node): (Slot, NodeId),
        by: Interruption,
    ) -> bool {
        let job = cx.cluster.job(slot);
        let Some(elastic) = job.work.elastic else {
            return false;
        };
        let (pool, index) = cx.locate(node);
        let (struck, words) = (Word::of(index), cx.cluster.attempt(slot).allocation.words());
        let on_node = words.filter(|&(_, held_in, word)| {
            (held_in, word.index) == (pool, struck.index) && word.bits & struck.bits != 0
        });
        let numbers = Vec::from_iter(on_node.map(|(number, ..)| number));
        if job.request.slices - (numbers.len() as u32) < elastic.min_slices.get() {
            return false;
        }
        let (now, disruption) = (cx.now(), by.disruption.map(|id| id as u32));
        for number in numbers {
            cx.scheduler.note_stop(&cx.cluster, slot);
            let slice = cx.cluster.remove_slice(slot, number);
            cx.scheduler.note_start(&cx.cluster, slot);
            cx.ledger.count_allocation(&slice, -1);
            nodes.hear_of_freed(cx, slice.words());
            self.forget_impairments(cx, nodes, slot, &slice);
            if let Some(slices) = self.slices(slot) {
                let since = slices.lose(number, now, disruption);
                let stay = |_| (since..now, by.outcome());
                add_holdings(&cx.scenario.pools, &slice, stay, &mut slices.left);
            }
        }
        self.undersized.insert(slot);
        self.finish_resize(cx, slot, disruption);
        true
    }

    /// Another of the attempt's slices may still be on a node of the one that it has lost.
    fn forget_impairments(
        &mut self,
        cx: &mut Context<'_>,
        nodes: &Nodes,
        slot: Slot,
        lost: &Allocation,
    ) {
        for (_, pool, word) in lost.words() {
            for index in nodes.impaired_among(pool, word).nodes() {
                if !cx.cluster.attempts_on(pool, index).contains(&slot) {
                    let node = cx.scenario.pools[pool].first_node + index;
                    self.disturb(cx, slot).set_impairment(node, None);
                }
            }
        }
    }

    fn finish_resize(&mut self, cx: &mut Context<'_>, slot: Slot, by: Option<u32>) {
        let now = cx.now();
        if let Some(slices) = self.slices(slot)
            && std::mem::replace(&mut slices.last_resize, now) < now
        {
            cx.ledger.count_resize(now);
        }
        cx.limit_waits.holding_changes(&cx.cluster, slot);
        self.changes += 1;
        self.change_size(cx, slot, by);
    }
}
