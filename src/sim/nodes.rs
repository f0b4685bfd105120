//! A node's way through its states, and the one rule for whether it takes new work.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::agenda::Event;
use super::engine::Sim;
use super::strikes::Times;
use super::{NodeRecord, Observer};
use crate::cluster::Word;
use crate::model::{Cause, Micros, NodeId, NodeState, PoolId};

/// One trip from READY back to READY.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub cause: Cause,
    pub disruption: Option<usize>,
    pub struck: Micros,
    pub times: Times,
}

/// All that keeps a node from being simply READY.
#[derive(Debug, Default)]
pub struct Trouble {
    /// The path that it is on, and the place of its state in it.
    pub out: Option<(Path, usize)>,
    /// Paths that wait their turn.
    pub unplanned: VecDeque<Path>,
    pub planned: VecDeque<Path>,
    /// When each `disable` ends, and its disruption.
    pub disables: BinaryHeap<Reverse<(Micros, usize)>>,
    /// The times of the strikes of which it has notice.
    pub notices: BinaryHeap<Reverse<Micros>>,
    /// It reached `max_lifetime` while it was out.
    pub is_overdue: bool,
}

impl Trouble {
    pub fn takes_work(&self) -> bool {
        self.out.is_none() && self.planned.is_empty() && self.disables.is_empty()
    }

    pub fn deadline(&self) -> Option<Micros> {
        self.notices.peek().map(|deadline| deadline.0)
    }

    pub fn is_scaled_down(&self) -> bool {
        self.out
            .is_some_and(|(path, _)| path.cause == Cause::ScaledDown)
    }
}

impl<O: Observer> Sim<'_, O> {
    /// A node's pool, and its number within it.
    pub fn locate(&self, node: NodeId) -> (PoolId, u32) {
        let pool = self.scenario.pool_of(node);
        (pool, node - self.scenario.pools[pool].first_node)
    }

    pub fn trouble(&mut self, node: NodeId) -> &mut Trouble {
        self.troubles.entry(node).or_default()
    }

    /// Brings the indexes into step after any change to a node's trouble.
    pub fn refresh(&mut self, node: NodeId) {
        let (pool, index) = self.locate(node);
        let trouble = self.trouble(node);
        let (takes_work, has_notice, is_ready) = (
            trouble.takes_work(),
            !trouble.notices.is_empty(),
            trouble.out.is_none(),
        );
        if takes_work && !has_notice {
            self.troubles.remove(&node);
        }
        let in_service = self.pools[pool].in_service;
        self.pools[pool].set_draining(index, in_service && is_ready && (has_notice || !takes_work));
        let is_open = in_service && takes_work;
        if self.cluster.capacity[pool].open_nodes().contains(index) != is_open {
            self.cluster.set_open(pool, Word::of(index), is_open);
            if is_open {
                self.begin_idling(pool, Word::of(index));
            }
        }
    }

    /// Sends an empty node that is READY down a path.
    pub fn begin_path(&mut self, node: NodeId, path: Path) {
        self.leave_service(node, path);
        self.go_on(node);
    }

    fn leave_service(&mut self, node: NodeId, path: Path) {
        let (pool, _) = self.locate(node);
        self.ledger
            .count_out(pool, path.cause, path.disruption, 1, self.cluster.now);
        self.log(node, &path, NodeState::Ready, path.cause.path()[0]);
        self.trouble(node).out = Some((path, 0));
    }

    /// The node's present state is over.
    pub fn end_state(&mut self, node: NodeId) {
        if let Some((path, step)) = &mut self.trouble(node).out {
            path.times[*step] = Micros::ZERO;
        }
        self.go_on(node);
    }

    /// Passes through states of no length, and through any unplanned paths that have waited.
    fn go_on(&mut self, node: NodeId) {
        while let Some((path, step)) = self.trouble(node).out {
            let states = path.cause.path();
            if path.cause == Cause::ScaledDown {
                self.list_dormant(node, states[step]);
            }
            if path.times[step] > Micros::ZERO {
                self.agenda
                    .set(Event::StateEnd(node), self.now() + path.times[step]);
                break;
            }
            let next = states.get(step + 1);
            self.log(
                node,
                &path,
                states[step],
                next.copied().unwrap_or(NodeState::Ready),
            );
            self.trouble(node).out = next.map(|_| (path, step + 1));
            if next.is_none() {
                self.return_to_service(node, &path);
            }
        }
        self.refresh(node);
    }

    fn return_to_service(&mut self, node: NodeId, path: &Path) {
        let ((pool, _), now) = (self.locate(node), self.now());
        self.ledger
            .count_out(pool, path.cause, path.disruption, -1, now);
        if let Some(disruption) = path.disruption {
            self.strike_over(disruption, true);
        }
        if path.cause == Cause::ScaledDown {
            self.list_dormant(node, NodeState::Ready);
        }
        if path.cause == Cause::ScaledDown || path.cause.path().contains(&NodeState::Creating) {
            self.trouble(node).is_overdue = false;
            self.begin_lifetime(node);
        }
        while let Some(mut next) = self.trouble(node).unplanned.pop_front() {
            let duration = &mut next.times[next.cause.main_step()];
            if *duration < Micros::NEVER {
                *duration = next.struck + *duration - now;
            }
            if *duration > Micros::ZERO {
                return self.leave_service(node, next);
            }
            next.disruption
                .into_iter()
                .for_each(|disruption| self.strike_over(disruption, false));
        }
        if self.trouble(node).is_overdue {
            let expiry = self.own_path(node, Cause::Expiry);
            return self.leave_service(node, expiry);
        }
        self.check_drained(node);
    }

    /// Has a waiting planned path begin later in this instant, if the node is then empty.
    pub fn check_drained(&mut self, node: NodeId) {
        if self
            .troubles
            .get(&node)
            .is_some_and(|trouble| !trouble.planned.is_empty())
        {
            self.drained.push(node);
            self.agenda.set(Event::Drained, self.now());
        }
    }

    pub fn begin_planned_paths(&mut self) {
        let mut nodes = std::mem::take(&mut self.drained);
        nodes.sort_unstable();
        nodes.dedup();
        for node in nodes {
            let (pool, index) = self.locate(node);
            let waiting = self.troubles.get_mut(&node).filter(|trouble| {
                trouble.out.is_none() && self.cluster.capacity[pool].is_empty(index)
            });
            if let Some(path) = waiting.and_then(|trouble| trouble.planned.pop_front()) {
                self.begin_path(node, path);
            }
        }
    }

    pub fn disable(&mut self, node: NodeId, disruption: usize, until: Micros) {
        self.trouble(node)
            .disables
            .push(Reverse((until, disruption)));
        self.end_disable(node);
    }

    /// Ends the node's disables that are over.
    pub fn end_disable(&mut self, node: NodeId) {
        let mut next = Micros::NEVER;
        while let Some(&Reverse((until, disruption))) = self.trouble(node).disables.peek() {
            if until > self.now() {
                next = until;
                break;
            }
            self.trouble(node).disables.pop();
            self.strike_over(disruption, true);
        }
        self.agenda.set(Event::DisableEnd(node), next);
        self.refresh(node);
    }

    /// Gives notice of a strike at `time`, or with `None` takes back the earliest.
    pub fn change_notice(&mut self, node: NodeId, time: Option<Micros>) {
        let (pool, index) = self.locate(node);
        let trouble = self.trouble(node);
        let old = trouble.deadline();
        match time {
            Some(time) => trouble.notices.push(Reverse(time)),
            None => _ = trouble.notices.pop(),
        }
        let new = trouble.deadline();
        self.cluster.notices.change(pool, index, old, new);
        self.refresh(node);
    }

    fn log(&mut self, node: NodeId, path: &Path, from: NodeState, to: NodeState) {
        debug_assert!(from.may_become(to));
        let (time, cause, disruption) = (self.now(), path.cause, path.disruption);
        self.observer.node_changed(&NodeRecord {
            time,
            node,
            from,
            to,
            cause,
            disruption,
        });
    }
}
