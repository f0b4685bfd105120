//! Finds the attempts whose eviction would let a job start.

use super::{Basis, Rule};
use crate::cluster::{Cluster, Rank, Shape, Slot, Space};
use crate::model::{Amount, PoolId};
use crate::scheduler::Job;
use crate::scheduler::order::Ranking;

pub struct Evictor {
    /// In order of precedence.
    rules: Vec<Rule>,
    /// The result of the last [`Self::make_room`].
    pub victims: Vec<Slot>,
}

impl Evictor {
    pub fn new(rules: Vec<Rule>) -> Self {
        Self {
            rules,
            victims: Vec::new(),
        }
    }

    pub fn is_on(&self) -> bool {
        !self.rules.is_empty()
    }

    fn uses(&self, basis: Basis) -> bool {
        self.rules.iter().any(|rule| rule.basis == basis)
    }

    fn uses_only(&self, basis: Basis) -> bool {
        self.rules.iter().all(|rule| rule.basis == basis)
    }

    /// Whether no later job of a lane may evict more than an earlier one.
    pub fn treats_lanes_alike(&self) -> bool {
        !self.uses(Basis::Custom)
    }

    /// A job that evicted others and was then evicted itself waits until some job is submitted or
    /// ends before it evicts again. That ends every loop; priorities alone can make none.
    pub fn bars(&self, cluster: &Cluster<'_>, slot: Slot) -> bool {
        cluster.job(slot).barred_from_evicting_in == cluster.epoch
            && !self.uses_only(Basis::Priority)
    }

    /// A bound on what the job could free, from counts alone.
    pub fn could_free(&self, cluster: &Cluster<'_>, slot: Slot) -> Amount {
        let (job, Some(tiers)) = (cluster.job(slot), &cluster.tiers) else {
            return Amount(0);
        };
        let reclaims = self.uses(Basis::Quota)
            && cluster.accounts.borrows(job.account, job.size()) == Some(false)
            && cluster.accounts.any_borrows();
        if reclaims || self.uses(Basis::Custom) {
            tiers.held(..)
        } else {
            match (self.uses(Basis::Priority), self.uses(Basis::Order)) {
                (true, true) => tiers.held(..=job.priority),
                (true, false) => tiers.held(..job.priority),
                (false, true) => tiers.held(..),
                (false, false) => Amount(0),
            }
        }
    }

    /// Releases victims until the job fits and its quota allows it. If it then does, they stay
    /// released until [`Self::put_back`].
    pub fn make_room(
        &mut self,
        cluster: &mut Cluster<'_>,
        ranking: &mut dyn Ranking,
        slot: Slot,
        pools: &[PoolId],
        shape: &Shape,
    ) -> bool {
        self.victims.clear();
        let (account, size) = (cluster.job(slot).account, cluster.job(slot).size());
        let borrows = cluster.accounts.borrows(account, size);
        let by_order = self.uses(Basis::Order);
        let mut rank_of = |cluster: &Cluster<'_>, slot| {
            by_order.then(|| {
                let standing = ranking.standing(cluster, slot);
                Rank {
                    key: standing.key,
                    serial: cluster.job(slot).serial,
                }
                .shifted(standing.term)
            })
        };
        let rank = rank_of(cluster, slot);
        let enough = |cluster: &Cluster<'_>| {
            cluster.quota_allows(slot) && cluster.capacity.fits(pools, shape)
        };
        let mut candidates = self.candidates(cluster, slot);
        while let Some(candidate) = candidates(cluster) {
            let (attempt, own) = (cluster.attempt(candidate), cluster.job(candidate).account);
            let helps = attempt.pools.iter().any(|pool| pools.contains(pool))
                || (own == account && !cluster.quota_allows(slot));
            if !helps || cluster.now - attempt.start < cluster.scenario.scheduler.min_runtime {
                continue;
            }
            let (mut job, mut victim) = (Job::new(cluster, slot), Job::new(cluster, candidate));
            (job.borrows, job.rank) = (borrows, rank);
            (victim.borrows, victim.rank) = (
                cluster.accounts.borrows(own, Amount(0)),
                rank_of(cluster, candidate),
            );
            if self.permits(&job, &victim) {
                cluster.hold_for_now(candidate, false);
                self.victims.push(candidate);
                if enough(cluster) {
                    self.spare_unneeded(cluster, enough);
                    return true;
                }
            }
        }
        self.put_back(cluster);
        false
    }

    pub fn put_back(&self, cluster: &mut Cluster<'_>) {
        self.victims
            .iter()
            .for_each(|&victim| cluster.hold_for_now(victim, true));
    }

    /// Gives the running attempts one by one, the first to go first.
    fn candidates(
        &self,
        cluster: &Cluster<'_>,
        slot: Slot,
    ) -> impl FnMut(&Cluster<'_>) -> Option<Slot> + use<> {
        let below = self
            .uses_only(Basis::Priority)
            .then(|| cluster.job(slot).priority);
        let mut last = None;
        let mut by_tier = move |cluster: &Cluster<'_>| {
            let next = cluster.tiers.as_ref()?.next(last)?;
            let priority = cluster.job(next).priority;
            last = Some((next, priority));
            below.is_none_or(|below| priority < below).then_some(next)
        };
        let mut by_cost = self.uses(Basis::Custom).then(|| {
            let cost = |slot| {
                self.rules
                    .iter()
                    .map(|rule| rule.policy.cost(&Job::new(cluster, slot)))
                    .sum::<f64>()
                    + 0.0
            };
            let mut all: Vec<(f64, Slot)> = std::iter::from_fn(|| by_tier(cluster))
                .map(|slot| (cost(slot), slot))
                .collect();
            all.sort_by(|a, b| a.0.total_cmp(&b.0));
            all.into_iter().map(|(_, slot)| slot)
        });
        move |cluster| {
            by_cost
                .as_mut()
                .map_or_else(|| by_tier(cluster), Iterator::next)
        }
    }

    /// The first rule that lets either evict the other decides, so no victim can evict its evictor.
    fn permits(&self, job: &Job<'_>, victim: &Job<'_>) -> bool {
        for rule in &self.rules {
            if rule.policy.may_evict(job, victim) {
                return true;
            }
            if rule.basis != Basis::Custom && rule.policy.may_evict(victim, job) {
                return false;
            }
        }
        false
    }

    /// The last victim is needed. Of the others, those that came last get the first chance to stay.
    fn spare_unneeded(&mut self, cluster: &mut Cluster<'_>, enough: impl Fn(&Cluster<'_>) -> bool) {
        for place in (0..self.victims.len() - 1).rev() {
            cluster.hold_for_now(self.victims[place], true);
            if enough(cluster) {
                self.victims.remove(place);
            } else {
                cluster.hold_for_now(self.victims[place], false);
            }
        }
    }
}
