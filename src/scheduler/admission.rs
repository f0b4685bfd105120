//! The one test of whether a job may start now: limits, room, the calendar, what earlier jobs hold,
//! placement, and then eviction.

use std::ops::Deref;

use super::backfill::{Proposal, Start};
use super::eviction::Evictor;
use super::order::Ranking;
use super::placement::Placer;
use super::planner::Planner;
use super::refusal::{Cure, Reason, Refusal};
use super::{Backfill, Job};
use crate::cluster::{
    Filter, NodePart, NodeSet, PoolGroup, Rank, Slot, Space, State, Usable, View, WhatIf,
    count_step,
};
use crate::model::{Amount, AttemptPlan, Micros, PoolId};

pub struct Admission<'a> {
    pub ranking: Box<dyn Ranking>,
    pub backfill: Box<dyn Backfill>,
    /// After an admission, it has the job's nodes.
    pub placer: Placer<'a>,
    /// Whether it is known to choose the same nodes when others are no longer on offer.
    pub is_placement_steady: bool,
    /// After an admission, it has the job's victims.
    pub evictor: Evictor,
    /// The nodes that the job at hand may not use.
    pub barred: NodeSet,
    /// Those that a whole scheduler wants it kept off.
    pub kept_off: NodeSet,
}

/// A job's turn in a pass.
#[derive(Clone, Copy)]
pub struct Turn {
    pub slot: Slot,
    /// The waiting jobs that rank before this are ahead of it. It must not fall during a pass.
    pub rank: Rank,
}

impl Admission<'_> {
    /// How the job's attempt would go if it may start now, and else why it may not.
    #[inline]
    pub fn admit(
        &mut self,
        view: &mut View<'_>,
        planner: &mut Planner,
        turn: Turn,
    ) -> Result<AttemptPlan, Refusal> {
        match self.admit_on_free(view, planner, turn) {
            Err(refusal) if self.evictor.is_on() => self.try_evicting(view, planner, turn, refusal),
            result => result,
        }
    }

    #[inline(never)]
    fn try_evicting(
        &mut self,
        view: &mut View<'_>,
        planner: &mut Planner,
        turn: Turn,
        mut refusal: Refusal,
    ) -> Result<AttemptPlan, Refusal> {
        let evictable = self
            .evictor
            .could_free(view.cluster, &mut *self.ranking, turn.slot);
        for group in &view.cluster.class_of(turn.slot).groups {
            match self.admit_evicting(view, planner, turn, group, evictable) {
                Ok(plan) => return Ok(plan),
                // Who may be evicted changes with every start, and with time.
                Err(jobs) => refusal.cure = refusal.cure.or(Cure::any_change_or(jobs)),
            }
        }
        self.evictor.victims.clear();
        Err(refusal)
    }

    /// The same, with no eviction.
    #[inline]
    pub fn admit_on_free(
        &mut self,
        view: &mut View<'_>,
        planner: &mut Planner,
        turn: Turn,
    ) -> Result<AttemptPlan, Refusal> {
        let groups = &view.cluster.class_of(turn.slot).groups;
        self.admit_among(view, planner, turn, groups.iter())
    }

    /// The same, in only these groups of pools.
    #[inline]
    pub fn admit_among(
        &mut self,
        view: &mut View<'_>,
        planner: &mut Planner,
        turn: Turn,
        groups: impl Iterator<Item = impl Deref<Target = PoolGroup>>,
    ) -> Result<AttemptPlan, Refusal> {
        count_step();
        self.evictor.victims.clear();
        let cluster = view.cluster;
        if let Some(limit) = cluster.limits.exceeded_by(cluster.job(turn.slot)) {
            return Err(Reason::Limit(limit).cured_by(Cure::NOTHING));
        }
        let mut refusal = Reason::NoPool.cured_by(Cure::NOTHING);
        for group in groups {
            if !view.free().room().fits(&group.pools, &group.bare) {
                refusal.reason = refusal.reason.max(Reason::NoRoom);
                continue;
            }
            match self.admit_to(view, planner, turn, &group) {
                Ok(plan) => return Ok(plan),
                Err(here) => refusal = refusal.and(here),
            }
        }
        Err(refusal)
    }

    /// No larger job could be admitted now.
    #[inline]
    pub fn largest(&self, view: &View<'_>) -> Amount {
        if self.evictor.is_on() {
            Amount(u64::MAX)
        } else {
            view.free().free()
        }
    }

    /// For one group of pools, which has the accelerators for the job.
    fn admit_to(
        &mut self,
        view: &mut View<'_>,
        planner: &mut Planner,
        turn: Turn,
        group: &PoolGroup,
    ) -> Result<AttemptPlan, Refusal> {
        let (cluster, slot, pools) = (view.cluster, turn.slot, &group.pools[..]);
        let (cpu_mem, with_cpu_mem) = (cluster.job(slot).cpu_mem, &mut None);
        let shape = if cpu_mem.is_none() {
            &group.bare
        } else {
            let fits =
                |shape: &_| !cluster.can_cpu_mem_bind() || view.free().room().fits(pools, shape);
            let no_room = || Reason::NoRoom.cured_by(Cure::being(lighter_jobs(view, slot, group)));
            with_cpu_mem.insert(group.shape(cpu_mem).filter(fits).ok_or_else(no_room)?)
        };
        let plan = cluster.attempt_plan(slot, pools[0], shape, 1.0);
        let proposal = &Proposal::new(cluster, slot, (pools, shape), plan.expected);
        planner.plan_ahead(view, &mut self.placer, proposal, turn.rank)?;
        self.check_may_pass(cluster, turn)?;
        let barring = self.list_barred(cluster, planner, proposal);
        let usable = Usable::except(&self.barred);
        let Some(plan) = place(
            &mut self.placer,
            cluster,
            view.what_if(),
            usable,
            proposal,
            plan,
        ) else {
            // A longer attempt is barred from the same nodes, if not from more.
            let cure = planner.cure(cluster.needing_less(slot, proposal.longest));
            return Err(barring.cured_by(cure));
        };
        let Err(jobs) = self.check_plan(view, planner, turn, plan) else {
            return Ok(plan);
        };
        std::hint::cold_path();
        if planner.enter_all(view, &mut self.placer, turn.rank) {
            // The plan could not be rearranged, since it lacked some of the jobs ahead.
            return self.admit_to(view, planner, turn, group);
        }
        if let Some(nodes) = planner.other_nodes(view, proposal, &self.barred)
            && let Some(plan) = place(
                &mut self.placer,
                cluster,
                view.what_if(),
                Usable::Only(nodes),
                proposal,
                plan,
            )
            && self.check_plan(view, planner, turn, plan).is_ok()
        {
            return Ok(plan);
        }
        // The refusal is of these nodes. It covers only those later jobs that would be given the same.
        let settled = cluster.calendar.settled_from(cluster.now) - cluster.now;
        let is_telling = !cluster.can_cpu_mem_bind()
            || !planner.has_depth() && self.heavier_would_be_placed_alike(view, slot, group);
        let cure = if is_telling && proposal.longest >= settled {
            Cure {
                a_start: true,
                ..planner.cure(jobs.or(cluster.needing_less(slot, settled)))
            }
        } else {
            Cure::anything()
        };
        Err(Reason::Held.cured_by(cure))
    }

    /// Whether each job of the lane that needs no less than this one would get the nodes that it has
    /// just been given, or none.
    fn heavier_would_be_placed_alike(
        &self,
        view: &View<'_>,
        slot: Slot,
        group: &PoolGroup,
    ) -> bool {
        let (cluster, job) = (view.cluster, view.cluster.job(slot));
        let most = job.lane.map(|lane| cluster.queue.most_needed(lane));
        if most == Some(job.cpu_mem) {
            return true;
        }
        let heaviest = most.and_then(|most| group.shape(most));
        let Some(heaviest) = heaviest.filter(|shape| shape.slices == 1) else {
            return false;
        };
        let (room, parts) = (
            view.free().on(Usable::except(&self.barred)),
            &self.placer.allocation().parts,
        );
        let still_fits = |part: &NodePart| {
            let pieces = [heaviest.large, heaviest.small];
            let mut alike = pieces
                .iter()
                .filter(|it| it.piece.amount == part.piece.amount);
            alike.all(|it| room.pool(part.pool).has_room(part.node, &it.piece))
        };
        let has_no_choice = |part: &NodePart| {
            let with_room = |&pool: &PoolId| {
                let mixed = room.places(pool, 0..u32::MAX, &part.piece).take(2);
                room.whole(pool, 0..u32::MAX) as usize + mixed.count()
            };
            group.pools.iter().map(with_room).sum::<usize>() == 1
        };
        self.is_placement_steady && parts.iter().all(still_fits)
            || heaviest.is_one_part() && parts.iter().all(has_no_choice)
    }

    /// An error says which later jobs of the lane might get in by evicting.
    fn admit_evicting(
        &mut self,
        view: &mut View<'_>,
        planner: &mut Planner,
        turn: Turn,
        group: &PoolGroup,
        evictable: Amount,
    ) -> Result<AttemptPlan, Filter> {
        let (cluster, slot, pools) = (view.cluster, turn.slot, &group.pools[..]);
        let has_no_victim = evictable.0 == 0 && !cluster.has_cpu_jobs;
        if has_no_victim || view.free().free_in(pools).0 + evictable.0 < group.bare.size().0 {
            return Err(Filter::NONE);
        }
        let shape = group.shape(cluster.job(slot).cpu_mem);
        let shape = &shape
            .filter(|_| self.evictor.may_evict_now(cluster, slot))
            .ok_or(Filter::ALL)?;
        planner
            .check_depth(cluster, turn.rank, slot)
            .map_err(|refusal| refusal.cure.jobs)?;
        planner.enter_all(view, &mut self.placer, turn.rank);
        self.check_may_pass(cluster, turn)
            .map_err(|refusal| refusal.cure.jobs)?;
        let plan = cluster.attempt_plan(slot, pools[0], shape, 1.0);
        let proposal = &Proposal::new(cluster, slot, (pools, shape), plan.expected);
        let has_room = |admission: &mut Self, proposal: &Proposal<'_>| {
            admission.list_barred(cluster, planner, proposal);
            let room = view.free().on(Usable::except(&admission.barred));
            cluster.is_within_limits(slot) && room.fits(pools, shape)
        };
        if has_room(self, proposal) {
            // What stops it is an earlier job's reservation, for which nobody is evicted. But a later
            // job that needs more may lack room instead.
            let longest = Proposal {
                longest: Micros::NEVER,
                ..*proposal
            };
            let all_have_room = !cluster.can_cpu_mem_bind() && has_room(self, &longest);
            return Err(if all_have_room {
                Filter::NONE
            } else {
                Filter::ALL
            });
        }
        let (mut free, usable) = (view.what_if(), Usable::except(&self.barred));
        if !(self.evictor).make_room(cluster, &mut *self.ranking, &mut free, usable, proposal) {
            let length = if self.barred.is_clear() {
                Micros::ZERO
            } else {
                proposal.longest
            };
            return Err(cluster
                .needing_less(slot, length)
                .or(self.evictor.may_evict_more()));
        }
        let plan = place(&mut self.placer, cluster, free, usable, proposal, plan);
        let is_new = self
            .evictor
            .victims
            .iter()
            .any(|victim| !cluster.in_grace.contains_key(victim));
        // If all its victims have been chosen before, it waits for their grace time to end.
        plan.filter(|&plan| is_new && self.check_plan(view, planner, turn, plan).is_ok())
            .ok_or(Filter::ALL)
    }

    /// Asks the backfill policy, if any job waits ahead of this one.
    #[inline]
    fn check_may_pass(&self, cluster: &State<'_>, turn: Turn) -> Result<(), Refusal> {
        if cluster.queue.has_any_before(turn.rank)
            && !self.backfill.may_pass(&Job::new(cluster, turn.slot))
        {
            return Err(Reason::NotConsidered.cured_by(Cure::anything()));
        }
        Ok(())
    }

    /// Fills `barred`, and returns the reason to give if the job does not fit without those nodes.
    #[inline]
    fn list_barred(
        &mut self,
        cluster: &State<'_>,
        planner: &Planner,
        proposal: &Proposal<'_>,
    ) -> Reason {
        self.barred.clear();
        cluster.bar_by_calendar(proposal.slot, proposal.longest, &mut self.barred);
        if !self.kept_off.is_clear() {
            std::hint::cold_path();
            self.kept_off
                .words()
                .for_each(|(pool, word)| self.barred.insert(pool, word));
        }
        if planner.is_empty() {
            return Reason::Calendar;
        }
        planner.bar(cluster, proposal, &mut self.barred);
        Reason::Held
    }

    #[inline]
    fn check_plan(
        &self,
        view: &mut View<'_>,
        planner: &mut Planner,
        turn: Turn,
        plan: AttemptPlan,
    ) -> Result<(), Filter> {
        if planner.is_empty() {
            return Ok(());
        }
        let start = Start {
            allocation: self.placer.allocation(),
            length: plan.expected,
            victims: &self.evictor.victims,
        };
        planner.check(view, &start, turn.rank)
    }
}

/// Places a proposal that fits on the open nodes, unless it does not fit on the usable ones. Returns
/// the attempt's plan on the nodes that it gets.
#[inline]
fn place(
    placer: &mut Placer<'_>,
    cluster: &State<'_>,
    mut free: WhatIf<'_>,
    usable: Usable<'_>,
    proposal: &Proposal<'_>,
    plan: AttemptPlan,
) -> Option<AttemptPlan> {
    let &Proposal {
        slot, pools, shape, ..
    } = proposal;
    if !matches!(usable, Usable::All) && !free.on(usable).fits(pools, shape) {
        return None;
    }
    placer.place(&mut free, usable, pools, shape);
    let slowdown = placer.allocation().slowdown(&cluster.scenario.pools, shape);
    Some(if slowdown == plan.slowdown {
        plan
    } else {
        std::hint::cold_path();
        cluster.attempt_plan(slot, pools[0], shape, slowdown)
    })
}

/// For a job that has the accelerators but lacks CPUs or memory: the jobs that need less of what it lacks.
fn lighter_jobs(view: &View<'_>, slot: Slot, group: &PoolGroup) -> Filter {
    let needs = view.cluster.job(slot).cpu_mem;
    let lacks = |needs: &_| {
        !group
            .shape(*needs)
            .is_some_and(|shape| view.free().room().fits(&group.pools, &shape))
    };
    Filter {
        less_than: needs.each_alone().into_iter().find(lacks).unwrap_or(needs),
        ..Filter::NONE
    }
}
