//! Conservative backfill: every job that cannot start is promised a time, but not nodes.

use super::profile::Span;
use super::timeline::Timeline;
use super::{Plan, Precedents, Proposal, Start};
use crate::cluster::{Cluster, Question, Shape, Slot, Word};
use crate::model::{Micros, PoolId};
use crate::scheduler::placement::Placer;

#[derive(Default)]
pub struct Conservative {
    /// Of no use until `is_begun`.
    timeline: Timeline,
    is_begun: bool,
    reservations: Vec<Reservation>,
    precedents: Precedents,
    /// The reservations arranged anew around the start last weighed, if it needed that.
    rearranged: Timeline,
    needs_rearranged: bool,
}

struct Reservation {
    slot: Slot,
    site: usize,
    span: Span,
}

/// The pools and shape of one of a waiting job's sites.
fn site_of<'c>(cluster: &'c Cluster<'_>, slot: Slot, site: usize) -> Option<(&'c [PoolId], Shape)> {
    let job = cluster.job(slot);
    let site = &cluster.kinds.get(job.kind).sites[site];
    Some((&site.pools, site.shape(job.extras)?))
}

impl Conservative {
    /// Whether every reservation can keep its time beside the start, in other domains or on other nodes.
    fn rearrange(&mut self, cluster: &mut Cluster<'_>, start: &Start<'_>) -> bool {
        cluster.forecast.catch_up(&cluster.attempts);
        let timeline = &mut self.rearranged;
        timeline.begin(cluster, start.victims);
        timeline.add_attempt(cluster, start.allocation, start.length)
            && self.reservations.iter().all(|reservation| {
                site_of(cluster, reservation.slot, reservation.site).is_some_and(
                    |(pools, shape)| timeline.reserve(pools, &shape, &reservation.span),
                )
            })
    }
}

impl Plan for Conservative {
    fn reset(&mut self) {
        self.is_begun = false;
        self.reservations.clear();
    }

    fn enter(&mut self, cluster: &mut Cluster<'_>, _: &mut Placer<'_>, slot: Slot) -> bool {
        if !std::mem::replace(&mut self.is_begun, true) {
            cluster.forecast.catch_up(&cluster.attempts);
            self.timeline.begin(cluster, &[]);
            self.precedents.0.clear();
        }
        let kind = cluster.kind_of(slot);
        let is_only_site = kind.sites.len() == 1;
        let mut best: Option<Reservation> = None;
        for (site, own) in kind.sites.iter().enumerate() {
            let (pools, Some(shape)) = (&own.pools, own.shape(cluster.job(slot).extras)) else {
                continue;
            };
            let length = cluster
                .planned_length(slot, pools[0], &shape)
                .max(Micros::TICK);
            let search = |cluster: &mut Cluster<'_>, mut from: Micros| {
                if !cluster.notices.is_empty() {
                    // Counts alone would let a job move from a node under notice to another.
                    let question = Question {
                        pools,
                        shape: &shape,
                        length,
                        now: from,
                    };
                    from = cluster.forecast.earliest(
                        &question,
                        &cluster.attempts,
                        &cluster.notices,
                    )?;
                }
                let start = self
                    .timeline
                    .reserve_earliest(pools, &shape, length, from)?;
                if !is_only_site {
                    self.timeline.undo();
                }
                Some(start)
            };
            if let Some(start) = self
                .precedents
                .earliest(cluster, (slot, site), length, search)
                && best.as_ref().is_none_or(|best| start < best.span.start)
            {
                best = Some(Reservation {
                    slot,
                    site,
                    span: start..start + length,
                });
            }
        }
        if let Some(reservation) = best {
            if !is_only_site && let Some((pools, shape)) = site_of(cluster, slot, reservation.site)
            {
                self.timeline.reserve(pools, &shape, &reservation.span);
            }
            self.reservations.push(reservation);
        }
        true
    }

    fn has_depth(&self) -> bool {
        true
    }

    fn screen(&mut self, cluster: &mut Cluster<'_>, proposal: &Proposal<'_>) -> Option<Micros> {
        let &[pool] = proposal.pools else {
            return None;
        };
        self.timeline.lasts(
            pool,
            proposal.shape,
            &(cluster.now..cluster.now + proposal.shortest),
        )
    }

    fn longest_by(
        &self,
        _: &Cluster<'_>,
        pool: PoolId,
        shape: &Shape,
        end: Micros,
    ) -> Option<Micros> {
        self.timeline.longest_gap(pool, shape, end)
    }

    fn clash(&mut self, cluster: &mut Cluster<'_>, start: &Start<'_>) -> Option<Micros> {
        self.needs_rearranged = false;
        if start.victims.is_empty()
            && self
                .timeline
                .add_attempt(cluster, start.allocation, start.length)
        {
            self.timeline.undo();
            return None;
        }
        self.needs_rearranged = (!start.victims.is_empty() || self.timeline.has_choices())
            && self.rearrange(cluster, start);
        (!self.needs_rearranged).then(|| start.length - Micros::TICK)
    }

    fn other_nodes(
        &mut self,
        cluster: &Cluster<'_>,
        proposal: &Proposal<'_>,
    ) -> Option<Vec<(PoolId, Word)>> {
        let span = cluster.now..cluster.now + proposal.longest.max(Micros::TICK);
        self.timeline
            .reserve(proposal.pools, proposal.shape, &span)
            .then(|| {
                let nodes = self.timeline.nodes_for_last(cluster, span.end);
                self.timeline.undo();
                nodes
            })
    }

    fn started(&mut self, cluster: &Cluster<'_>, slot: Slot) {
        if std::mem::take(&mut self.needs_rearranged) {
            std::mem::swap(&mut self.timeline, &mut self.rearranged);
        } else {
            let attempt = cluster.attempt(slot);
            self.timeline
                .add_attempt(cluster, &attempt.allocation, attempt.course.expected);
        }
    }
}
