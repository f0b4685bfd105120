//! No backfill: a job that cannot start blocks the pools that it may use.

use super::{Plan, Proposal};
use crate::cluster::{Cluster, Slot, Word};
use crate::model::{Micros, PoolId, Scenario};
use crate::scheduler::placement::Placer;

pub struct Block {
    /// By pool.
    blocked: Vec<bool>,
    unblocked: usize,
}

impl Block {
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            blocked: vec![false; scenario.pools.len()],
            unblocked: scenario.pools.len(),
        }
    }
}

impl Plan for Block {
    fn reset(&mut self) {
        self.blocked.fill(false);
        self.unblocked = self.blocked.len();
    }

    fn enter(&mut self, cluster: &mut Cluster<'_>, _: &mut Placer<'_>, slot: Slot) -> bool {
        for &pool in &cluster.kinds.get(cluster.job(slot).kind).pools {
            self.unblocked -= usize::from(!std::mem::replace(&mut self.blocked[pool], true));
        }
        false
    }

    fn is_complete(&self) -> bool {
        self.unblocked == 0
    }

    fn is_closed(&self) -> bool {
        self.unblocked == 0
    }

    fn screen(&mut self, _: &mut Cluster<'_>, proposal: &Proposal<'_>) -> Option<Micros> {
        proposal
            .pools
            .iter()
            .all(|&pool| self.blocked[pool])
            .then_some(Micros(-1))
    }

    fn bar(
        &mut self,
        cluster: &Cluster<'_>,
        proposal: &Proposal<'_>,
        barred: &mut Vec<(PoolId, Word)>,
    ) {
        for &pool in proposal.pools.iter().filter(|&&pool| self.blocked[pool]) {
            barred.extend(
                cluster.capacity[pool]
                    .open_nodes()
                    .words()
                    .map(|word| (pool, word)),
            );
        }
    }
}
