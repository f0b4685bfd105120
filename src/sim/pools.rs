//! What pools do to their own nodes: delivery, retirement, expiry and autoscaling.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::agenda::Event;
use super::engine::Sim;
use super::ledger::Free;
use super::nodes::{Path, Trouble};
use super::strikes::draw_times;
use super::{Observer, RunError};
use crate::cluster::{BitSet, Slot, Word};
use crate::model::{Amount, Cause, Drain, Micros, NodeId, NodeState, Pool, PoolId};
use crate::scheduler::Dormant;

/// Nodes are numbered within the pool.
pub struct PoolState {
    /// Delivered and not retired.
    pub in_service: bool,
    /// READY nodes that are draining, disabled or under notice.
    draining: BitSet,
    draining_count: u32,
    /// With autoscaling, by node: when it last became idle.
    idle_since: Vec<Micros>,
    /// The same as they were set, oldest first.
    idle_order: VecDeque<(Micros, u32)>,
    /// Those among them that have timed out, and stop once no job waits for them.
    timed_out: Vec<(Micros, u32)>,
}

impl PoolState {
    pub fn new(pool: &Pool) -> Self {
        Self {
            in_service: false,
            draining: BitSet::empty(pool.nodes),
            draining_count: 0,
            idle_since: pool
                .autoscaling
                .map_or_else(Vec::new, |_| vec![Micros::NEVER; pool.nodes as usize]),
            idle_order: VecDeque::new(),
            timed_out: Vec::new(),
        }
    }

    pub fn set_draining(&mut self, node: u32, is_draining: bool) {
        self.draining_count =
            self.draining_count + u32::from(is_draining) - u32::from(self.draining.contains(node));
        self.draining.set(Word::of(node), is_draining);
    }
}

impl<O: Observer> Sim<'_, O> {
    pub fn plan_pools(&mut self) {
        let pools = &self.scenario.pools;
        for (id, pool) in pools.iter().enumerate() {
            self.agenda.set(Event::Delivery(id), pool.start);
            self.agenda
                .set(Event::Retirement(id), pool.end.unwrap_or(Micros::NEVER));
        }
        if pools.iter().any(|pool| pool.autoscaling.is_some()) {
            self.dormant = pools
                .iter()
                .map(|pool| Dormant {
                    stopped: BitSet::empty(pool.nodes),
                    starting: BitSet::empty(pool.nodes),
                })
                .collect();
        }
    }

    pub fn deliver(&mut self, id: PoolId) {
        let pool = &self.scenario.pools[id];
        self.pools[id].in_service = true;
        let running = pool
            .autoscaling
            .map_or(pool.nodes, |scaling| scaling.min_nodes);
        Word::covering(0..running).for_each(|word| self.cluster.set_open(id, word, true));
        if pool.max_lifetime.is_some() {
            (0..running).for_each(|index| self.begin_lifetime(pool.first_node + index));
        }
        for node in pool.first_node + running..pool.node_ids().end {
            let mut path = self.own_path(node, Cause::ScaledDown);
            path.times[0] = Micros::ZERO;
            self.begin_path(node, path);
        }
        self.troubled_in(pool)
            .into_iter()
            .for_each(|node| self.refresh(node));
    }

    /// Its jobs are requeued, and its nodes stay in whatever state they are in.
    pub fn retire(&mut self, id: PoolId) -> Result<(), RunError> {
        let (pool, now) = (&self.scenario.pools[id], self.now());
        self.pools[id].in_service = false;
        Word::covering(0..pool.nodes).for_each(|word| self.cluster.set_open(id, word, false));
        for node in pool.node_ids() {
            self.clear_node(node, Cause::Expiry, None, Drain::Requeue)?;
            self.agenda.cancel(Event::Expiry(node));
        }
        for node in self.troubled_in(pool) {
            let trouble = self.trouble(node);
            let notices = std::mem::take(&mut trouble.notices);
            let Trouble {
                out,
                unplanned,
                planned,
                disables,
                ..
            } = std::mem::replace(
                trouble,
                Trouble {
                    notices,
                    ..Trouble::default()
                },
            );
            if let Some((path, _)) = out {
                self.ledger
                    .count_out(id, path.cause, path.disruption, -1, now);
            }
            let begun = out.and_then(|(path, _)| path.disruption).into_iter().chain(
                disables
                    .into_iter()
                    .map(|Reverse((_, disruption))| disruption),
            );
            begun.for_each(|disruption| self.strike_over(disruption, true));
            unplanned
                .into_iter()
                .chain(planned)
                .filter_map(|path| path.disruption)
                .for_each(|disruption| self.strike_over(disruption, false));
            self.agenda.cancel(Event::StateEnd(node));
            self.agenda.cancel(Event::DisableEnd(node));
            self.refresh(node);
        }
        if let Some(dormant) = self.dormant.get_mut(id) {
            *dormant = Dormant::default();
        }
        Ok(())
    }

    fn troubled_in(&self, pool: &Pool) -> Vec<NodeId> {
        if self.troubles.is_empty() {
            Vec::new()
        } else {
            pool.node_ids()
                .filter(|node| self.troubles.contains_key(node))
                .collect()
        }
    }

    /// The path of an expiry or of a stop by the autoscaler, which lasts until the node is woken.
    pub fn own_path(&self, node: NodeId, cause: Cause) -> Path {
        let ((pool, index), struck) = (self.locate(node), self.now());
        let pool = &self.scenario.pools[pool];
        let mut rng = self
            .root
            .named(cause.name())
            .named(&pool.name)
            .numbered(index.into())
            .numbered(struck.0 as u64)
            .rng();
        let duration = (cause == Cause::ScaledDown).then_some(Micros::NEVER);
        Path {
            cause,
            disruption: None,
            struck,
            times: draw_times(pool, cause, duration, &mut rng),
        }
    }

    pub fn begin_lifetime(&mut self, node: NodeId) {
        if let Some(lifetime) = self.scenario.pools[self.locate(node).0].max_lifetime {
            self.agenda.set(Event::Expiry(node), self.now() + lifetime);
        }
    }

    pub fn expire_node(&mut self, node: NodeId) -> Result<(), RunError> {
        self.counts.background += 1;
        match self
            .troubles
            .get_mut(&node)
            .filter(|trouble| trouble.out.is_some())
        {
            Some(trouble) => trouble.is_overdue = true,
            None => {
                self.strike_unplanned(node, self.own_path(node, Cause::Expiry), Drain::Requeue)?
            }
        }
        Ok(())
    }

    /// Looks at the nodes of an attempt that has just stopped.
    pub fn nodes_freed(&mut self, slot: Slot) {
        let matters = |pool: PoolId| {
            self.pools[pool].draining_count > 0 || !self.pools[pool].idle_since.is_empty()
        };
        let attempt = self.cluster.attempt(slot);
        if !attempt.pools.iter().any(|&pool| matters(pool)) {
            return;
        }
        for (_, pool, word) in attempt.allocation.words().collect::<Vec<_>>() {
            let first = self.scenario.pools[pool].first_node;
            self.pools[pool]
                .draining
                .common(word)
                .nodes()
                .for_each(|index| self.check_drained(first + index));
            self.begin_idling(pool, word);
        }
    }

    /// Starts the idle timers of those of these nodes that are empty and could be stopped.
    pub fn begin_idling(&mut self, pool: PoolId, word: Word) {
        let Some(scaling) = self.scenario.pools[pool].autoscaling else {
            return;
        };
        let (state, now) = (&mut self.pools[pool], self.cluster.now);
        for index in self.cluster.capacity[pool]
            .whole()
            .common(word)
            .nodes()
            .filter(|&index| index >= scaling.min_nodes)
        {
            if state.idle_order.is_empty() {
                self.agenda
                    .set(Event::IdleTimeout(pool), now + scaling.idle_timeout);
            }
            state.idle_since[index as usize] = now;
            state.idle_order.push_back((now, index));
        }
    }

    pub fn time_idle_out(&mut self, pool: PoolId) {
        let Some(scaling) = self.scenario.pools[pool].autoscaling else {
            return;
        };
        let (state, whole) = (&mut self.pools[pool], self.cluster.capacity[pool].whole());
        let is_idle = |&(since, index): &(Micros, u32)| {
            state.idle_since[index as usize] == since && whole.contains(index)
        };
        while let Some(first) = state.idle_order.pop_front_if(|first| {
            first.0 + scaling.idle_timeout <= self.cluster.now || !is_idle(first)
        }) {
            state.timed_out.push(first);
        }
        state.timed_out.retain(is_idle);
        let next = state
            .idle_order
            .front()
            .map_or(Micros::NEVER, |first| first.0 + scaling.idle_timeout);
        self.agenda.set(Event::IdleTimeout(pool), next);
    }

    /// Stops the nodes that have idled too long, in the pools that no job waits for.
    pub fn stop_idle_nodes(&mut self) {
        for pool in 0..self.dormant.len() {
            let cluster = &self.cluster;
            let waits = |slot| {
                cluster.quota_allows(slot)
                    && cluster
                        .kinds
                        .get(cluster.job(slot).kind)
                        .pools
                        .contains(&pool)
            };
            if self.pools[pool].timed_out.is_empty()
                || cluster.queue.heads().iter().any(|head| waits(head.slot))
            {
                continue;
            }
            for (since, index) in std::mem::take(&mut self.pools[pool].timed_out) {
                if self.pools[pool].idle_since[index as usize] == since
                    && self.cluster.capacity[pool].whole().contains(index)
                {
                    let node = self.scenario.pools[pool].first_node + index;
                    self.agenda.cancel(Event::Expiry(node));
                    self.begin_path(node, self.own_path(node, Cause::ScaledDown));
                }
            }
        }
    }

    /// Starts the stopped nodes that waiting jobs need. Returns whether any is READY at once.
    pub fn wake_nodes(&mut self) -> bool {
        if self.cluster.queue.heads().is_empty()
            || self.dormant.iter().all(|pool| pool.stopped.is_empty())
        {
            return false;
        }
        let mut any_ready = false;
        for (pool, word) in self.scheduler.nodes_to_wake(&self.cluster, &self.dormant) {
            word.nodes()
                .for_each(|index| self.end_state(self.scenario.pools[pool].first_node + index));
            any_ready |= self.cluster.capacity[pool].open_nodes().common(word).bits != 0;
        }
        any_ready
    }

    /// Notes the state of a node on the autoscaler's path.
    pub fn list_dormant(&mut self, node: NodeId, state: NodeState) {
        let (pool, index) = self.locate(node);
        self.dormant[pool]
            .stopped
            .set(Word::of(index), state == NodeState::Stopped);
        self.dormant[pool]
            .starting
            .set(Word::of(index), state == NodeState::Starting);
    }

    /// Tells the ledger what is free, at the end of an instant.
    pub fn read_gauges(&mut self) {
        for (id, state) in self.pools.iter().enumerate() {
            let stock = &self.cluster.capacity[id];
            let mut free = Free {
                usable: stock.free(),
                draining: Amount(0),
                is_waited_for: self.cluster.is_waited_for(id),
            };
            if state.draining_count > 0 {
                for word in state.draining.words() {
                    free.draining.0 += stock.free_on(word).0;
                    free.usable.0 -= stock.free_on(stock.open_nodes().common(word)).0;
                }
            }
            self.ledger.set_free(id, free, self.cluster.now);
        }
        self.ledger.end_instant(self.cluster.now);
    }
}
