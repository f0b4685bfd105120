//! Why a job waits.

use super::{Hold, Scheduler};
use crate::cluster::{Cluster, Rank, Shape, Site, Slot, Space, Walk, Word};
use crate::model::{Amount, JobId, Micros};

/// Why a job is not running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaitReason {
    /// Its own `not_before`.
    NotBefore,
    RequeueDelay,
    /// It may use none of its pools until their `overflow_after` has passed.
    Overflow,
    /// Its account holds too much.
    Quota,
    /// Too few accelerators are free, even counting those on nodes that are out.
    TooFewFree,
    /// Enough are free, but on the wrong nodes or in the wrong domains.
    WrongPlaces,
    /// Nodes that it needs are out, draining, disabled, scaled down or not yet delivered.
    NodesOut,
    /// It would fit, but would not end before a strike of which there is notice.
    Notice,
    /// It fits, but may not pass this earlier job.
    Behind(JobId),
    /// It fits, but would delay the start that is reserved for this job.
    HeldFor(JobId),
    /// It fits, but lies past `backfill_depth`, or the backfill policy refuses it.
    NotConsidered,
    /// It fits, and waits for the scheduler's next cycle.
    NextCycle,
}

impl Scheduler<'_> {
    /// Why a job that is in the queue has not started. It changes no result, but is not quick.
    pub fn why(&mut self, cluster: &mut Cluster<'_>, slot: Slot) -> WaitReason {
        let (kind, job) = (cluster.kind_of(slot), cluster.job(slot));
        if kind.sites.is_empty() {
            return WaitReason::Overflow;
        }
        if !cluster.quota_allows(slot) {
            return WaitReason::Quota;
        }
        let sites: Vec<(&Site, Shape)> = kind
            .sites
            .iter()
            .filter_map(|site| Some((site, site.shape(job.extras)?)))
            .collect();
        if !sites
            .iter()
            .any(|(site, shape)| cluster.capacity.fits(&site.pools, shape))
        {
            return why_no_room(cluster, &sites);
        }
        let ends_in_time = |(site, shape): &(&Site, Shape)| {
            let end = cluster.now + cluster.planned_length(slot, site.pools[0], shape);
            cluster
                .capacity
                .fits_without(cluster.notices.barring(end), &site.pools, shape)
        };
        if sites.iter().any(ends_in_time) {
            self.who_holds_it_up(cluster, slot)
        } else {
            WaitReason::Notice
        }
    }

    /// Enters the earlier jobs one by one, until the job may no longer start.
    fn who_holds_it_up(&mut self, cluster: &mut Cluster<'_>, slot: Slot) -> WaitReason {
        let kind = cluster.kind_of(slot);
        let own = cluster
            .job(slot)
            .lane
            .map_or(Rank::LAST, |lane| cluster.queue.rank(lane, slot));
        self.use_plan(true);
        self.trial.ahead.reset();
        self.trial.evictor.victims.clear();
        let mut walk = Walk::default();
        while let Some(earlier) = walk.next(&cluster.queue, own, Amount(u64::MAX)) {
            let after = Rank {
                serial: earlier.rank.serial + 1,
                ..earlier.rank
            };
            if !kind
                .sites
                .iter()
                .any(|site| self.trial.weigh_at(cluster, slot, site, after).is_ok())
            {
                let earlier = cluster.job(earlier.slot).id;
                return match self.hold {
                    _ if self.trial.ahead.is_too_deep() => WaitReason::NotConsidered,
                    Hold::Pools | Hold::Nothing => WaitReason::Behind(earlier),
                    _ => WaitReason::HeldFor(earlier),
                };
            }
            if self.trial.ahead.plan.is_complete() {
                break;
            }
            walk.go_on(&cluster.queue, earlier.lane, earlier.rank, Micros::NEVER);
        }
        WaitReason::NextCycle
    }
}

fn why_no_room(cluster: &Cluster<'_>, sites: &[(&Site, Shape)]) -> WaitReason {
    let mut mended = cluster.capacity.clone();
    for (pool, settings) in cluster.scenario.pools.iter().enumerate() {
        if settings.end.is_none_or(|end| cluster.now < end) {
            Word::covering(0..settings.nodes).for_each(|word| _ = mended[pool].open(word));
        }
    }
    if sites
        .iter()
        .any(|(site, shape)| mended.fits(&site.pools, shape))
    {
        WaitReason::NodesOut
    } else if sites
        .iter()
        .any(|(site, shape)| !cluster.capacity.lacks(&site.pools, shape))
    {
        WaitReason::WrongPlaces
    } else {
        WaitReason::TooFewFree
    }
}
