//! Weighs the start of one job: quota, room, what earlier jobs hold, placement, and then eviction.

use super::Backfill;
use super::ahead::Ahead;
use super::backfill::{Proposal, Start};
use super::eviction::Evictor;
use super::order::Ranking;
use super::placement::Placer;
use super::view::Job;
use crate::cluster::{Cluster, Extras, Rank, Site, Slot, Space, Word};
use crate::model::{Amount, Course, Micros, PoolId};

/// What a refusal says about the later jobs of the same lane.
#[derive(Clone, Copy, Debug)]
pub struct Refusal {
    /// Those longer than this would be refused too.
    pub limit: Micros,
    /// Whether that still holds after other jobs have started.
    pub is_firm: bool,
}

impl Refusal {
    const OF_ALL: Self = Self {
        limit: Micros(-1),
        is_firm: true,
    };
    const OF_ONE: Self = Self {
        limit: Micros::NEVER,
        is_firm: false,
    };

    pub fn covers_all(self) -> bool {
        self.limit < Micros::ZERO
    }

    /// For a job that was refused in two places.
    fn and(self, other: Self) -> Self {
        Self {
            limit: self.limit.max(other.limit),
            is_firm: self.is_firm && other.is_firm,
        }
    }

    fn for_now(self) -> Self {
        Self {
            is_firm: false,
            ..self
        }
    }
}

pub struct Trial<'a> {
    pub ranking: Box<dyn Ranking>,
    pub backfill: Box<dyn Backfill>,
    pub placer: Placer<'a>,
    pub evictor: Evictor,
    pub ahead: Ahead,
    /// The nodes that the proposal being weighed may not use.
    pub barred: Vec<(PoolId, Word)>,
}

impl Trial<'_> {
    /// Weighs a start against the waiting jobs that rank `before` it, which must not fall within a
    /// pass. If it is allowed, the placer has its nodes and the evictor its victims.
    pub fn weigh(
        &mut self,
        cluster: &mut Cluster<'_>,
        slot: Slot,
        before: Rank,
    ) -> Result<Course, Refusal> {
        self.evictor.victims.clear();
        let kind = cluster.kind_of(slot);
        let mut refusal = Refusal::OF_ALL;
        if cluster.quota_allows(slot) {
            for site in &kind.sites {
                match self.weigh_at(cluster, slot, site, before) {
                    Ok(course) => return Ok(course),
                    Err(here) => refusal = refusal.and(here),
                }
            }
        }
        if self.evictor.is_on() {
            let evictable = self.evictor.could_free(cluster, slot);
            for site in &kind.sites {
                match self.weigh_evicting(cluster, slot, site, before, evictable) {
                    Ok(course) => return Ok(course),
                    Err(here) => refusal = refusal.and(here),
                }
            }
        }
        Err(refusal)
    }

    pub fn weigh_at(
        &mut self,
        cluster: &mut Cluster<'_>,
        slot: Slot,
        site: &Site,
        before: Rank,
    ) -> Result<Course, Refusal> {
        let pools = &site.pools[..];
        if !cluster.capacity.fits(pools, &site.bare) {
            return Err(Refusal::OF_ALL);
        }
        let (extras, with_extras) = (cluster.job(slot).extras, &mut None);
        let shape = if extras.is_none() {
            &site.bare
        } else {
            with_extras.insert(
                site.shape(extras)
                    .filter(|shape| cluster.capacity.fits(pools, shape))
                    .ok_or(Refusal::OF_ONE)?,
            )
        };
        let course = cluster.course(slot, pools[0], shape, 1.0);
        let longest = if shape.worst_slowdown > 1.0 {
            cluster.planned_length(slot, pools[0], shape)
        } else {
            course.expected
        };
        let proposal = &Proposal {
            pools,
            shape,
            shortest: course.expected,
            longest,
        };
        if let Some(limit) = self
            .ahead
            .screen(cluster, &mut self.placer, proposal, before)
        {
            return Err(Refusal {
                limit,
                is_firm: true,
            });
        }
        self.check_turn(cluster, slot, before)?;
        self.list_barred(cluster, proposal);
        let course = self
            .place(cluster, slot, proposal, course)
            .ok_or_else(|| Self::refusal_of_longer(proposal))?;
        let Some(limit) = self.clash(cluster, course) else {
            return Ok(course);
        };
        if let Some(nodes) = self.ahead.plan.other_nodes(cluster, proposal) {
            self.bar_all_but(cluster, pools, &nodes);
            if let Some(course) = self
                .place(cluster, slot, proposal, course)
                .filter(|&course| self.clash(cluster, course).is_none())
            {
                return Ok(course);
            }
        }
        // A later job gets the same nodes unless CPUs, memory or notices tell the two apart.
        let notice = cluster.notices.last() - cluster.now;
        let alike = shape.node.extras == Extras::UNLIMITED
            && (cluster.notices.is_empty() || longest > notice);
        Err(if alike {
            Refusal {
                limit: limit.max(notice),
                is_firm: false,
            }
        } else {
            Refusal::OF_ONE
        })
    }

    fn weigh_evicting(
        &mut self,
        cluster: &mut Cluster<'_>,
        slot: Slot,
        site: &Site,
        before: Rank,
        evictable: Amount,
    ) -> Result<Course, Refusal> {
        let pools = &site.pools[..];
        if evictable.0 == 0 || cluster.capacity.free_in(pools).0 + evictable.0 < site.bare.size().0
        {
            return Err(Refusal::OF_ALL.for_now());
        }
        let shape = &site
            .shape(cluster.job(slot).extras)
            .filter(|_| !self.evictor.bars(cluster, slot))
            .ok_or(Refusal::OF_ONE)?;
        self.ahead.enter_all(cluster, &mut self.placer, before);
        self.check_turn(cluster, slot, before)?;
        let course = cluster.course(slot, pools[0], shape, 1.0);
        let proposal = &Proposal {
            pools,
            shape,
            shortest: course.expected,
            longest: cluster.planned_length(slot, pools[0], shape),
        };
        self.list_barred(cluster, proposal);
        let closed = cluster.capacity.close_for_now(self.barred.drain(..));
        let outcome = if cluster.quota_allows(slot) && cluster.capacity.fits(pools, shape) {
            // What stops it is an earlier job's reservation. One that is longer may lack room instead.
            let is_always_so = cluster.notices.is_empty()
                && !self.ahead.plan.has_depth()
                && pools.len() == 1
                && shape.node.extras == Extras::UNLIMITED;
            Err(if is_always_so {
                Refusal::OF_ALL
            } else {
                Refusal::OF_ONE
            })
        } else if self
            .evictor
            .make_room(cluster, &mut *self.ranking, slot, pools, shape)
        {
            let course = self.place(cluster, slot, proposal, course);
            self.evictor.put_back(cluster);
            course.ok_or(Refusal::OF_ONE)
        } else if !self.evictor.treats_lanes_alike() {
            Err(Refusal::OF_ONE)
        } else if closed.is_empty() && !shape.has_extras() {
            Err(Refusal::OF_ALL)
        } else {
            Err(Self::refusal_of_longer(proposal))
        };
        cluster.capacity.reopen(closed);
        let outcome = outcome.and_then(|course| {
            self.clash(cluster, course)
                .map_or(Ok(course), |_| Err(Refusal::OF_ONE))
        });
        outcome.map_err(|refusal| {
            self.evictor.victims.clear();
            refusal.for_now()
        })
    }

    /// A longer attempt is barred from the same nodes, if not more.
    fn refusal_of_longer(proposal: &Proposal<'_>) -> Refusal {
        if proposal.shape.has_extras() {
            Refusal::OF_ONE
        } else {
            Refusal {
                limit: proposal.longest - Micros::TICK,
                is_firm: true,
            }
        }
    }

    /// Whether the job is looked at, and may pass those that wait ahead of it.
    fn check_turn(&self, cluster: &Cluster<'_>, slot: Slot, before: Rank) -> Result<(), Refusal> {
        if self.ahead.is_closed() {
            return Err(Refusal::OF_ALL);
        }
        let passes = cluster
            .queue
            .heads()
            .first()
            .is_some_and(|first| first.rank < before);
        if passes && !self.backfill.may_pass(&Job::new(cluster, slot)) {
            Err(Refusal::OF_ONE)
        } else {
            Ok(())
        }
    }

    fn list_barred(&mut self, cluster: &Cluster<'_>, proposal: &Proposal<'_>) {
        self.barred.clear();
        if !cluster.notices.is_empty() {
            self.barred
                .extend(cluster.notices.barring(cluster.now + proposal.longest));
        }
        self.ahead.bar(cluster, proposal, &mut self.barred);
    }

    fn bar_all_but(
        &mut self,
        cluster: &mut Cluster<'_>,
        pools: &[PoolId],
        nodes: &[(PoolId, Word)],
    ) {
        let closed = cluster.capacity.close_for_now(nodes.iter().copied());
        for &pool in pools {
            self.barred.extend(
                cluster.capacity[pool]
                    .open_nodes()
                    .words()
                    .map(|word| (pool, word)),
            );
        }
        cluster.capacity.reopen(closed);
    }

    /// Places a proposal that fits, unless it needs barred nodes. Returns its course on those it gets.
    fn place(
        &mut self,
        cluster: &mut Cluster<'_>,
        slot: Slot,
        proposal: &Proposal<'_>,
        course: Course,
    ) -> Option<Course> {
        let &Proposal { pools, shape, .. } = proposal;
        if self.barred.is_empty() && shape.worst_slowdown == 1.0 {
            self.placer.place(&mut cluster.capacity, pools, shape);
            return Some(course);
        }
        let closed = cluster.capacity.close_for_now(self.barred.iter().copied());
        let fits = closed.is_empty() || cluster.capacity.fits(pools, shape);
        if fits {
            self.placer.place(&mut cluster.capacity, pools, shape);
        }
        cluster.capacity.reopen(closed);
        let allocation = self.placer.allocation();
        fits.then(|| {
            let slowdown = allocation.slowdown(&cluster.scenario.pools, shape);
            if slowdown == course.slowdown {
                course
            } else {
                cluster.course(slot, pools[0], shape, slowdown)
            }
        })
    }

    fn clash(&mut self, cluster: &mut Cluster<'_>, course: Course) -> Option<Micros> {
        let start = Start {
            allocation: self.placer.allocation(),
            length: course.expected,
            victims: &self.evictor.victims,
        };
        self.ahead.clash(cluster, &start)
    }
}
