//! Conservative backfill: every job that cannot start is promised a time, but not nodes.

use super::availability::Availability;
use super::plan::{LowerBounds, Plan, Proposal, Reserved, Start};
use crate::cluster::{Filter, NodeSet, PoolGroup, Question, Shape, Slot, Span, State, View};
use crate::model::{Micros, PoolId, Scenario};
use crate::scheduler::Shortcuts;
use crate::scheduler::placement::Placer;

pub struct Conservative {
    /// Of no use until `is_begun`.
    availability: Availability,
    is_begun: bool,
    reservations: Vec<Reservation>,
    bounds: LowerBounds,
    /// The reservations arranged anew around the start last checked, if it needed that.
    rearranged: Availability,
    is_rearranged: bool,
    /// A buffer.
    nodes: NodeSet,
}

/// For `count` identical jobs.
struct Reservation {
    slot: Slot,
    count: u32,
    group: usize,
    span: Span,
}

impl Reservation {
    fn shape<'c>(&self, cluster: &'c State<'_>) -> Option<(&'c [PoolId], Shape)> {
        cluster.shapes_of(self.slot).nth(self.group)
    }
}

impl Conservative {
    pub fn new(scenario: &Scenario, shortcuts: Shortcuts) -> Self {
        Self {
            availability: Availability::default(),
            is_begun: false,
            reservations: Vec::new(),
            bounds: LowerBounds::new(shortcuts),
            rearranged: Availability::default(),
            is_rearranged: false,
            nodes: NodeSet::new(&scenario.pools),
        }
    }

    /// Reserves the earliest times for identical jobs that have one group of pools.
    fn reserve_in_only_group(
        &mut self,
        view: &mut View<'_>,
        slot: Slot,
        mut left: u32,
    ) -> Option<()> {
        let cluster = view.cluster;
        let (pools, shape) = cluster.shapes_of(slot).next()?;
        let length = cluster
            .queued_length(slot, pools[0], &shape)
            .max(Micros::TICK);
        let may_start_later = !has_closures(cluster);
        let mut reserve_all = |mut from| {
            while left > 0 {
                let mut job = Question {
                    pools,
                    shape: &shape,
                    length,
                    from,
                };
                job.from = by_calendar(view, &job)?;
                let how_many = (left, may_start_later);
                self.availability
                    .reserve_many(&job, how_many, |start, count| {
                        self.reservations.push(Reservation {
                            slot,
                            count,
                            group: 0,
                            span: start..start + length,
                        });
                        (from, left) = (start, left - count);
                    })?;
            }
            Some(from)
        };
        let last = self.bounds.earliest(cluster, (slot, 0), length, |from| {
            reserve_all(from).ok_or(Micros::NEVER)
        });
        last.map(drop)
    }

    /// Reserves the earliest time for one job in any of its groups of pools.
    fn reserve_in_best_group(&mut self, view: &mut View<'_>, slot: Slot) -> Option<()> {
        let (cluster, mut best) = (view.cluster, None::<Reservation>);
        for (group, (pools, shape)) in cluster.shapes_of(slot).enumerate() {
            let length = cluster
                .queued_length(slot, pools[0], &shape)
                .max(Micros::TICK);
            let mut try_from = |from| {
                let from = by_calendar(
                    view,
                    &Question {
                        pools,
                        shape: &shape,
                        length,
                        from,
                    },
                )?;
                let start = self
                    .availability
                    .reserve_earliest(pools, &shape, length, from)?;
                self.availability.undo();
                Some(start)
            };
            let found = self
                .bounds
                .earliest(cluster, (slot, group), length, |from| {
                    try_from(from).ok_or(Micros::NEVER)
                });
            if let Some(start) = found
                && best.as_ref().is_none_or(|best| start < best.span.start)
            {
                best = Some(Reservation {
                    slot,
                    count: 1,
                    group,
                    span: start..start + length,
                });
            }
        }
        let best = best?;
        let (pools, shape) = best.shape(cluster)?;
        self.availability.reserve(pools, &shape, &best.span);
        self.reservations.push(best);
        Some(())
    }
}

#[inline]
fn has_closures(cluster: &State<'_>) -> bool {
    cluster.calendar.settled_from(cluster.now) > Micros::ZERO
}

/// The time from which to look for a start. Counts alone would let a job move from a node that closes
/// to another, so where any does, the job must first fit by itself.
#[inline]
fn by_calendar(view: &mut View<'_>, question: &Question<'_>) -> Option<Micros> {
    if has_closures(view.cluster) {
        view.earliest(question)
    } else {
        Some(question.from)
    }
}

impl Plan for Conservative {
    fn clear(&mut self) {
        self.is_begun = false;
        self.reservations.clear();
        self.bounds.clear();
    }

    fn reserve(
        &mut self,
        view: &mut View<'_>,
        _: &mut Placer<'_>,
        slot: Slot,
        count: u32,
    ) -> Reserved {
        if !std::mem::replace(&mut self.is_begun, true) {
            self.availability.begin(view, &[]);
        }
        let first = self.reservations.len();
        if view.cluster.class_of(slot).groups.len() == 1 {
            self.reserve_in_only_group(view, slot, count);
        } else {
            (0..count).try_for_each(|_| self.reserve_in_best_group(view, slot));
        }
        let start = self.reservations.get(first).map(|first| first.span.start);
        Reserved {
            start: start.unwrap_or(Micros::NEVER),
            later: Filter::ALL,
        }
    }

    fn check_totals(&mut self, view: &mut View<'_>, proposal: &Proposal<'_>) -> Result<(), Filter> {
        let (&[pool], now) = (proposal.pools, view.cluster.now) else {
            return Ok(());
        };
        let lasts = self
            .availability
            .lasts(pool, proposal.shape, &(now..now + proposal.shortest));
        lasts.map_or(Ok(()), |length| {
            Err(Filter::shorter_than(length + Micros::TICK))
        })
    }

    fn could_start_before(&mut self, _: &mut View<'_>, group: &PoolGroup, end: Micros) -> Micros {
        let &[pool] = &group.pools[..] else {
            return Micros::NEVER;
        };
        let longest = self.availability.longest_gap(pool, &group.bare, end);
        longest.map_or(Micros::ZERO, |length| length + Micros::TICK)
    }

    fn check(&mut self, view: &mut View<'_>, start: &Start<'_>) -> Result<(), Filter> {
        self.is_rearranged = false;
        if start.victims.is_empty()
            && (self.availability).allows_attempt(view.cluster, start.allocation, start.length)
        {
            return Ok(());
        }
        Err(Filter::shorter_than(start.length))
    }

    fn rearrange(&mut self, view: &mut View<'_>, start: &Start<'_>) -> bool {
        if start.victims.is_empty() && !self.availability.has_choices() {
            return false;
        }
        let (cluster, availability) = (view.cluster, &mut self.rearranged);
        availability.begin(view, start.victims);
        self.is_rearranged = availability.add_attempt(cluster, start.allocation, start.length)
            && self.reservations.iter().all(|reservation| {
                reservation.shape(cluster).is_some_and(|(pools, shape)| {
                    (0..reservation.count)
                        .all(|_| availability.reserve(pools, &shape, &reservation.span))
                })
            });
        self.is_rearranged
    }

    fn other_nodes(
        &mut self,
        view: &mut View<'_>,
        proposal: &Proposal<'_>,
        barred: &NodeSet,
    ) -> Option<&NodeSet> {
        let now = view.cluster.now;
        let span = now..now + proposal.longest.max(Micros::TICK);
        if !self
            .availability
            .reserve(proposal.pools, proposal.shape, &span)
        {
            return None;
        }
        self.availability
            .nodes_for_last(view, barred, &mut self.nodes);
        self.availability.undo();
        Some(&self.nodes)
    }

    fn started(&mut self, cluster: &State<'_>, slot: Slot) {
        if std::mem::take(&mut self.is_rearranged) {
            std::mem::swap(&mut self.availability, &mut self.rearranged);
            self.bounds.clear();
        } else {
            let attempt = cluster.attempt(slot);
            self.availability
                .add_attempt(cluster, &attempt.allocation, attempt.plan.expected);
        }
    }
}
