//! The jobs that wait ahead of the one being weighed. They are entered in the plan in order, and
//! only as far as they could matter, since most passes need few or none.

use super::backfill::{Plan, Proposal, Start};
use super::placement::Placer;
use crate::cluster::{Cluster, Head, Rank, Slot, Walk, Word};
use crate::model::{Amount, Micros, PoolId};

pub struct Ahead {
    pub plan: Box<dyn Plan>,
    walk: Walk,
    /// The jobs entered in this pass, and those that started behind one of them.
    entered: u32,
    passed: u32,
    /// Whether the pass has come to a job past `backfill_depth`.
    is_too_deep: bool,
}

impl Ahead {
    pub fn new(plan: Box<dyn Plan>) -> Self {
        Self {
            plan,
            walk: Walk::default(),
            entered: 0,
            passed: 0,
            is_too_deep: false,
        }
    }

    pub fn reset(&mut self) {
        self.plan.reset();
        self.walk.restart();
        (self.entered, self.passed, self.is_too_deep) = (0, 0, false);
    }

    pub fn is_too_deep(&self) -> bool {
        self.is_too_deep
    }

    /// Whether no later job can start in this pass.
    pub fn is_closed(&self) -> bool {
        self.is_too_deep || (self.entered > 0 && self.plan.is_closed())
    }

    /// Hears that the start last weighed has happened.
    pub fn started(&mut self, cluster: &Cluster<'_>, slot: Slot) {
        if self.entered > 0 {
            self.plan.started(cluster, slot);
            self.passed += 1;
            self.walk.resume(&cluster.queue);
        } else {
            self.walk.restart();
        }
    }

    /// Enters the jobs that rank `before`, as far as they bear on the proposal. If counts then rule
    /// it out, returns the length past which they do.
    pub fn screen(
        &mut self,
        cluster: &mut Cluster<'_>,
        placer: &mut Placer<'_>,
        proposal: &Proposal<'_>,
        before: Rank,
    ) -> Option<Micros> {
        if cluster
            .queue
            .heads()
            .first()
            .is_none_or(|first| first.rank >= before)
        {
            return None;
        }
        let has_depth = self.plan.has_depth();
        for round in 1u32.. {
            if self.entered > 0
                && let Some(limit) = self.plan.screen(cluster, proposal)
            {
                return Some(limit);
            }
            let is_enough = has_depth
                && ((round == 1 && self.find_too_deep(cluster, before))
                    || (round.is_power_of_two()
                        && self.rest_cannot_matter(cluster, proposal, before)));
            if is_enough || !self.enter_next(cluster, placer, before) {
                break;
            }
        }
        None
    }

    /// Enters all the jobs that rank `before`.
    pub fn enter_all(&mut self, cluster: &mut Cluster<'_>, placer: &mut Placer<'_>, before: Rank) {
        if !(self.plan.has_depth() && self.find_too_deep(cluster, before)) {
            while self.enter_next(cluster, placer, before) {}
        }
    }

    pub fn bar(
        &mut self,
        cluster: &Cluster<'_>,
        proposal: &Proposal<'_>,
        barred: &mut Vec<(PoolId, Word)>,
    ) {
        if self.entered > 0 {
            self.plan.bar(cluster, proposal, barred);
        }
    }

    pub fn clash(&mut self, cluster: &mut Cluster<'_>, start: &Start<'_>) -> Option<Micros> {
        if self.entered > 0 {
            self.plan.clash(cluster, start)
        } else {
            None
        }
    }

    fn enter_next(
        &mut self,
        cluster: &mut Cluster<'_>,
        placer: &mut Placer<'_>,
        before: Rank,
    ) -> bool {
        self.is_too_deep |= self.entered + self.passed >= cluster.scenario.scheduler.backfill_depth
            && self.plan.has_depth();
        if self.is_too_deep || self.plan.is_complete() {
            return false;
        }
        let Some(visit) = self.walk.next(&cluster.queue, before, Amount(u64::MAX)) else {
            return false;
        };
        let has_started = cluster.job(visit.slot).lane.is_none();
        let goes_on = has_started
            || (is_in_line(cluster, visit.slot) && {
                self.entered += 1;
                self.plan.enter(cluster, placer, visit.slot)
            });
        if goes_on {
            self.walk
                .go_on(&cluster.queue, visit.lane, visit.rank, Micros::NEVER);
        }
        true
    }

    /// Counts the jobs ahead, without planning them.
    fn find_too_deep(&mut self, cluster: &Cluster<'_>, before: Rank) -> bool {
        let lanes = cluster
            .queue
            .heads_before(before)
            .iter()
            .filter(|head| is_in_line(cluster, head.slot));
        let waiting: u32 = lanes
            .map(|head| cluster.queue.count_before(head.lane, before))
            .sum();
        self.is_too_deep |= waiting + self.passed >= cluster.scenario.scheduler.backfill_depth;
        self.is_too_deep
    }

    /// Whether no job that is yet to be entered could hold anything before the proposal has ended.
    /// Entering more jobs only takes room away, so that stays true.
    fn rest_cannot_matter(
        &self,
        cluster: &Cluster<'_>,
        proposal: &Proposal<'_>,
        before: Rank,
    ) -> bool {
        let (&[pool], Some(last), 1..) = (proposal.pools, self.walk.last(), self.entered) else {
            return false;
        };
        let (queue, end) = (
            &cluster.queue,
            cluster.now + proposal.longest.max(Micros::TICK),
        );
        let could_matter = |head: &Head| {
            let key = queue.key(head.lane);
            let mut sites = cluster
                .kinds
                .get(key.kind)
                .sites
                .iter()
                .filter(|site| site.pools.contains(&pool));
            // The start could put a job with a quota over it, and so change whether it is entered.
            key.account.is_some()
                || sites.any(|site| {
                    let longest = if site.pools.len() > 1 {
                        Some(Micros::NEVER)
                    } else {
                        self.plan.longest_by(cluster, pool, &site.bare, end)
                    };
                    longest
                        .and_then(|longest| queue.next(head.lane, last, longest))
                        .is_some_and(|(rank, _)| rank < before)
                })
        };
        !queue.heads_before(before).iter().any(could_matter)
    }
}

/// A job that is over its quota, or may use no pool yet, holds nothing and adds no depth.
fn is_in_line(cluster: &Cluster<'_>, slot: Slot) -> bool {
    cluster.quota_allows(slot) && !cluster.kinds.get(cluster.job(slot).kind).sites.is_empty()
}
