//! Spares a pass the jobs that the last one refused, when nothing has happened that could help them.

use crate::cluster::{Cluster, LaneId, Rank};

#[derive(Default)]
pub struct Lull {
    /// The cluster's count of openings at the end of the last pass, if a pass then would have
    /// refused every waiting job, and would go on doing so as time passed.
    refused_all_at: Option<u64>,
    /// The last rank of any job filed before that pass, and of any at all.
    last_old: Rank,
    last: Rank,
    /// The lanes of the jobs filed since.
    lanes: Vec<LaneId>,
}

impl Lull {
    pub fn file(&mut self, lane: LaneId, rank: Rank) {
        if rank <= self.last_old {
            self.refused_all_at = None;
        }
        self.last = self.last.max(rank);
        if self.refused_all_at.is_some() && self.lanes.last() != Some(&lane) {
            self.lanes.push(lane);
        }
    }

    /// If only jobs after some rank need weighing: that rank, and their lanes.
    pub fn newcomers(&mut self, cluster: &Cluster<'_>) -> Option<(Rank, &mut Vec<LaneId>)> {
        (self.refused_all_at.take() == Some(cluster.openings))
            .then_some((self.last_old, &mut self.lanes))
    }

    pub fn end_pass(&mut self, cluster: &Cluster<'_>, refusals_hold: bool) {
        self.refused_all_at = refusals_hold.then_some(cluster.openings);
        self.last_old = self.last;
        self.lanes.clear();
    }
}
