//! Delivery, retirement and expiry of a pool's nodes, and the count of what is free on them.

use super::{Downtime, Fate, Nodes};
use crate::cluster::{BitSet, Slot, Word};
use crate::model::{Amount, Cause, Micros, NodeId, Pool, PoolId};
use crate::sim::agenda::Event;
use crate::sim::engine::Context;
use crate::sim::ledger::Free;
use crate::sim::strikes::draw_times;

/// Nodes are numbered within the pool.
pub struct PoolState {
    /// Delivered and not retired.
    pub in_service: bool,
    /// READY nodes that are draining, disabled or under notice.
    draining: BitSet,
    draining_count: u32,
}

impl PoolState {
    pub fn new(pool: &Pool) -> Self {
        Self {
            in_service: false,
            draining: BitSet::empty(pool.nodes),
            draining_count: 0,
        }
    }

    pub fn set_draining(&mut self, node: u32, is_draining: bool) {
        self.draining_count =
            self.draining_count + u32::from(is_draining) - u32::from(self.draining.contains(node));
        self.draining.set(Word::of(node), is_draining);
    }
}

/// The downtime of an expiry, or of a stop by the autoscaler, which lasts until the node is woken.
pub fn downtime(cx: &Context<'_>, node: NodeId, cause: Cause) -> Downtime {
    let ((pool, index), struck) = (cx.locate(node), cx.now());
    let pool = &cx.scenario.pools[pool];
    let stream = cx.root.named(cause.name()).named(&pool.name);
    let mut rng = stream
        .numbered(index.into())
        .numbered(struck.0 as u64)
        .rng();
    let duration = (cause == Cause::ScaledDown).then_some(Micros::NEVER);
    Downtime {
        cause,
        disruption: None,
        struck,
        times: draw_times(pool, cause, duration, &mut rng),
        crew: None,
    }
}

pub fn begin_lifetime(cx: &mut Context<'_>, node: NodeId) {
    if let Some(lifetime) = cx.scenario.pools[cx.locate(node).0].max_lifetime {
        cx.agenda.set(Event::Expiry(node), cx.now() + lifetime);
    }
}

impl Nodes {
    pub fn deliver(&mut self, cx: &mut Context<'_>, id: PoolId) {
        let pool = &cx.scenario.pools[id];
        self.pools[id].in_service = true;
        let running = pool
            .autoscaling
            .map_or(pool.nodes, |scaling| scaling.min_nodes);
        Word::covering(0..running).for_each(|word| cx.cluster.open(id, word));
        if pool.max_lifetime.is_some() {
            (0..running).for_each(|index| begin_lifetime(cx, pool.first_node + index));
        }
        for node in pool.first_node + running..pool.node_ids().end {
            let mut stop = downtime(cx, node, Cause::ScaledDown);
            stop.times[0] = Micros::ZERO;
            self.take_down(cx, node, stop);
        }
        for node in self.with_status(pool) {
            self.publish(cx, node);
        }
    }

    /// The first half of a retirement, before the pool's attempts are ended.
    pub fn close_pool(&mut self, cx: &mut Context<'_>, id: PoolId) {
        self.pools[id].in_service = false;
        let nodes = cx.scenario.pools[id].nodes;
        Word::covering(0..nodes).for_each(|word| cx.cluster.close(id, word));
    }

    /// Ends all that is under way on a closed pool. Its nodes log no further change of state.
    pub fn retire(&mut self, cx: &mut Context<'_>, id: PoolId) {
        let (pool, now) = (&cx.scenario.pools[id], cx.now());
        if pool.max_lifetime.is_some() {
            (pool.node_ids()).for_each(|node| cx.agenda.cancel(Event::Expiry(node)));
        }
        self.cancel_repairs(cx, pool);
        for node in self.with_status(pool) {
            self.release_crew(cx, node);
            let old = std::mem::take(self.status(node));
            let status = self.status(node);
            (status.notices, status.published_notice) = (old.notices, old.published_notice);
            if let Some((down, _)) = old.down {
                cx.ledger.count_out(id, &down, -1, now);
                self.end_strike(node, down.disruption, Fate::Served);
            }
            for disable in old.disables {
                self.end_strike(node, Some(disable.0.1), Fate::Served);
            }
            for waiting in old.unplanned.into_iter().chain(old.planned) {
                self.end_strike(node, waiting.disruption, Fate::Dropped);
            }
            cx.agenda.cancel(Event::StateEnd(node));
            cx.agenda.cancel(Event::DisableEnd(node));
            self.publish(cx, node);
        }
    }

    /// The pool's nodes whose status is not the default, in order.
    fn with_status(&self, pool: &Pool) -> Vec<NodeId> {
        if self.statuses.is_empty() {
            return Vec::new();
        }
        Vec::from_iter((pool.node_ids()).filter(|node| self.statuses.contains_key(node)))
    }

    /// An empty node has reached `max_lifetime`.
    pub fn expire(&mut self, cx: &mut Context<'_>, node: NodeId) {
        if self.is_out(node) {
            self.status(node).is_overdue = true;
        } else {
            self.take_down(cx, node, downtime(cx, node, Cause::Expiry));
        }
    }

    /// An attempt has just released its nodes, which may now have drained or begun to idle.
    #[inline]
    pub fn hear_of_release(&mut self, cx: &mut Context<'_>, slot: Slot) {
        let matters = |&pool: &PoolId| {
            self.pools[pool].draining_count > 0 || cx.scenario.pools[pool].autoscaling.is_some()
        };
        let attempt = cx.cluster.attempt(slot);
        if !attempt.pools.iter().any(matters) {
            return;
        }
        std::hint::cold_path();
        let words = Vec::from_iter(attempt.allocation.words());
        self.hear_of_freed(cx, words.into_iter());
    }

    /// The same for the nodes of some slices.
    pub fn hear_of_freed(
        &mut self,
        cx: &mut Context<'_>,
        words: impl Iterator<Item = (u32, PoolId, Word)>,
    ) {
        for (_, pool, word) in words {
            let first = cx.scenario.pools[pool].first_node;
            for index in self.pools[pool].draining.common(word).nodes() {
                self.check_drained(cx, first + index);
            }
            self.autoscaler.begin_idling(cx, pool, word);
        }
    }

    /// Tells the ledger what is free, at the end of an instant.
    pub fn read_gauges(&self, cx: &mut Context<'_>) {
        for (id, state) in self.pools.iter().enumerate() {
            let capacity = &cx.cluster.free()[id];
            let mut free = Free {
                usable: capacity.free(),
                draining: Amount(0),
                is_waited_for: cx.cluster.is_waited_for(id),
            };
            if state.draining_count > 0 {
                std::hint::cold_path();
                for word in state.draining.words() {
                    free.draining.0 += capacity.free_on(word).0;
                    free.usable.0 -= capacity.free_on(capacity.open_nodes().common(word)).0;
                }
            }
            cx.ledger.set_free(id, free, cx.cluster.now);
        }
        cx.ledger.end_instant(cx.cluster.now);
    }
}
