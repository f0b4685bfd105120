//! Enters the waiting jobs in the backfill plan, in order. It enters them only once a later job fits,
//! and only as far as they could bear on that job, since most passes need few of them or none.

use super::Shortcuts;
use super::backfill::{Extent, Plan, Proposal, Start};
use super::depth::Depth;
use super::placement::Placer;
use super::refusal::{Cure, Reason, Refusal};
use crate::cluster::{Filter, Freed, NodeSet, Rank, Slot, State, View, Walk, count_step, grown};
use crate::model::{Amount, Micros};

pub struct Planner {
    plan: Box<dyn Plan>,
    /// `None` if the plan looks at every job.
    depth: Option<Depth>,
    shortcuts: Shortcuts,
    walk: Walk,
    /// Every job up to here that could hold anything has been entered.
    reached: Option<Rank>,
    /// Whether jobs may have joined the queue since `walk` found its place.
    is_walk_stale: bool,
    is_empty: bool,
    /// Whether any job in the plan is under a limit, so that another's start could put it out of line.
    has_limited_job: bool,
    has_started_job: bool,
    /// The earliest time that the plan holds for any job.
    first_start: Micros,
    /// Counts the calls of [`Self::rest_could_matter`].
    tests: u64,
    /// By class, for one such call: the length under which its jobs could start in time to matter.
    could_start: Vec<(u64, Micros)>,
}

impl Planner {
    pub fn new(plan: Box<dyn Plan>, depth: Option<Depth>, shortcuts: Shortcuts) -> Self {
        Self {
            plan,
            depth,
            shortcuts,
            walk: Walk::default(),
            reached: None,
            is_walk_stale: false,
            is_empty: true,
            has_limited_job: false,
            has_started_job: false,
            first_start: Micros::NEVER,
            tests: 0,
            could_start: Vec::new(),
        }
    }

    /// Begins a pass with an empty plan.
    #[inline]
    pub fn clear(&mut self) {
        if !self.is_empty {
            self.plan.clear();
        }
        self.walk.restart();
        (self.reached, self.is_walk_stale, self.first_start) = (None, false, Micros::NEVER);
        (self.is_empty, self.has_limited_job, self.has_started_job) = (true, false, false);
        self.restart_count();
    }

    /// Begins a pass before which nothing has changed but the time and the back of the queue. The
    /// plan is kept if a new one would be the same.
    #[inline]
    pub fn resume(&mut self, now: Micros) {
        if self.has_started_job || now >= self.valid_until() {
            return self.clear();
        }
        self.is_walk_stale = true;
        self.restart_count();
    }

    fn restart_count(&mut self) {
        if let Some(depth) = &mut self.depth {
            depth.restart();
        }
    }

    pub fn has_depth(&self) -> bool {
        self.depth.is_some()
    }

    /// Whether no job has been entered.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// Whether entering more jobs would change nothing.
    pub fn is_complete(&self) -> bool {
        !self.is_empty && self.plan.extent() != Extent::Open
    }

    /// Whether no later job can start in this pass.
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.depth.as_ref().is_some_and(|depth| depth.is_exceeded)
            || (!self.is_empty && self.plan.extent() == Extent::Closed)
    }

    fn valid_until(&self) -> Micros {
        if self.is_empty {
            Micros::NEVER
        } else {
            self.plan.valid_until(self.first_start)
        }
    }

    /// The cure for a refusal that rests on the plan as it stands.
    #[inline]
    pub fn cure(&self, jobs: Filter) -> Cure {
        Cure {
            jobs,
            a_start: false,
            // A start changes which jobs lie within the depth, and may take a job's room under a limit.
            a_new_plan: self.has_depth() || self.has_limited_job,
            time: self.valid_until(),
        }
    }

    /// A size and a length such that the plan refuses any job that exceeds both.
    pub fn spare(&self, view: &mut View<'_>) -> Option<(Amount, Micros)> {
        (!self.is_empty).then(|| self.plan.spare(view)).flatten()
    }

    /// Enters the jobs that rank `before` a proposal, as far as they bear on it. It is refused if it
    /// lies too deep in the queue, or if the plan's totals leave no room for it.
    #[inline]
    pub fn plan_ahead(
        &mut self,
        view: &mut View<'_>,
        placer: &mut Placer<'_>,
        proposal: &Proposal<'_>,
        before: Rank,
    ) -> Result<(), Refusal> {
        if view.cluster.queue.has_any_before(before) {
            self.enter_for(view, placer, proposal, before)
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn enter_for(
        &mut self,
        view: &mut View<'_>,
        placer: &mut Placer<'_>,
        proposal: &Proposal<'_>,
        before: Rank,
    ) -> Result<(), Refusal> {
        if !self.shortcuts.are_on() {
            self.check_depth(view.cluster, before, proposal.slot)?;
            self.enter_all(view, placer, before);
            return self.check_totals(view, proposal);
        }
        self.check_totals(view, proposal)?;
        self.check_depth(view.cluster, before, proposal.slot)?;
        let end = view.cluster.now + proposal.longest;
        let mut is_checked = true;
        for round in 1u32.. {
            // Each of these tests costs about as much as an entry, so they are made ever more seldom.
            if round.is_power_of_two() {
                if !std::mem::replace(&mut is_checked, true) {
                    self.check_totals(view, proposal)?;
                }
                if self.has_depth() && !self.rest_could_matter(view, proposal, before) {
                    break;
                }
            }
            match self.enter_next(view, placer, before) {
                Some(start) => is_checked &= start > end,
                None => break,
            }
        }
        if !is_checked {
            self.check_totals(view, proposal)?;
        }
        Ok(())
    }

    /// Enters all the jobs that rank `before`. Returns whether any was yet to be entered.
    pub fn enter_all(
        &mut self,
        view: &mut View<'_>,
        placer: &mut Placer<'_>,
        before: Rank,
    ) -> bool {
        std::iter::from_fn(|| self.enter_next(view, placer, before)).count() > 0
    }

    /// Whether backfill looks as far down the queue as this job.
    #[inline]
    pub fn check_depth(
        &mut self,
        cluster: &State<'_>,
        rank: Rank,
        slot: Slot,
    ) -> Result<(), Refusal> {
        let Some(depth) = &mut self.depth else {
            return Ok(());
        };
        depth.count_to(cluster, rank);
        let lane = cluster.job(slot).lane;
        if depth.is_exceeded || lane.is_some_and(|lane| depth.left_in(cluster, lane, rank) == 0) {
            return Err(Reason::NotConsidered.cured_by(self.cure(Filter::NONE)));
        }
        Ok(())
    }

    #[inline]
    fn check_totals(
        &mut self,
        view: &mut View<'_>,
        proposal: &Proposal<'_>,
    ) -> Result<(), Refusal> {
        if self.is_empty {
            return Ok(());
        }
        let checked = self.plan.check_totals(view, proposal);
        checked.map_err(|jobs| Reason::Held.cured_by(self.cure(jobs)))
    }

    pub fn bar(&self, cluster: &State<'_>, proposal: &Proposal<'_>, barred: &mut NodeSet) {
        self.plan.bar(cluster, proposal, barred);
    }

    /// Whether the start keeps all that the jobs entered hold.
    pub fn check(
        &mut self,
        view: &mut View<'_>,
        start: &Start<'_>,
        before: Rank,
    ) -> Result<(), Filter> {
        let is_whole = self.depth.is_none() || self.walk.peek(&view.cluster.queue) >= before;
        let checked = self.plan.check(view, start);
        checked.or_else(|jobs| {
            (is_whole && self.plan.rearrange(view, start))
                .then_some(())
                .ok_or(jobs)
        })
    }

    pub fn other_nodes(
        &mut self,
        view: &mut View<'_>,
        proposal: &Proposal<'_>,
        barred: &NodeSet,
    ) -> Option<&NodeSet> {
        self.plan.other_nodes(view, proposal, barred)
    }

    /// Hears that the job last admitted has started.
    #[inline]
    pub fn started(&mut self, cluster: &State<'_>, slot: Slot, rank: Rank) {
        if let Some(depth) = &mut self.depth {
            depth.note_start(rank);
        }
        if self.is_empty {
            self.walk.restart();
            self.reached = None;
        } else {
            self.has_started_job = true;
            self.plan.started(cluster, slot);
            self.walk.resume(&cluster.queue);
        }
    }

    /// Brings the jobs that have joined the queue since the last pass into the walk.
    fn refresh_walk(&mut self, cluster: &State<'_>) {
        if std::mem::take(&mut self.is_walk_stale)
            && let Some(reached) = self.reached
        {
            let mut lanes = Vec::from_iter(cluster.queue.heads().iter().map(|head| head.lane));
            self.walk.skip_to(&cluster.queue, reached, &mut lanes);
        }
    }

    /// Enters the next job, with the identical ones right behind it. Returns the earliest time that
    /// they hold, or `None` if no job is left.
    fn enter_next(
        &mut self,
        view: &mut View<'_>,
        placer: &mut Placer<'_>,
        before: Rank,
    ) -> Option<Micros> {
        let (cluster, queue) = (view.cluster, &view.cluster.queue);
        if self.is_complete() {
            return None;
        }
        self.refresh_walk(cluster);
        let visit = self.walk.next(queue, before, Amount(u64::MAX))?;
        count_step();
        let (job, mut last) = (cluster.job(visit.slot), visit.rank);
        let left = (self.depth.as_ref())
            .map_or(u32::MAX, |depth| depth.left_in(cluster, visit.lane, last));
        let (mut start, mut later) = (Micros::NEVER, Filter::NONE);
        // The lane's next job, if that has been looked for.
        let mut next = None;
        if job.lane.is_none() {
            // It has started since the walk noted it.
            later = Filter::ALL;
        } else if left > 0 && cluster.is_in_line(visit.slot) {
            let mut count = 1;
            if self.shortcuts.are_on() && self.has_depth() {
                let end = before.min(self.walk.peek(queue));
                let run = queue.identical_run(visit.lane, visit.slot, end);
                (count, last, next) = (run.0, run.1, Some(run.2));
            }
            let reserved = self.plan.reserve(view, placer, visit.slot, count.min(left));
            (start, later) = (
                reserved.start,
                if count < left {
                    reserved.later
                } else {
                    Filter::NONE
                },
            );
            self.is_empty = false;
            self.has_limited_job |= !job.limits.is_empty();
            self.first_start = self.first_start.min(start);
        }
        self.reached = Some(last);
        let later = if self.shortcuts.are_on() {
            later
        } else {
            Filter::ALL
        };
        match next.filter(|_| later == Filter::ALL) {
            Some(Some(slot)) => {
                (self.walk).go_on_to(visit.lane, queue.rank(visit.lane, slot), slot)
            }
            Some(None) => {}
            None => self.walk.go_on(queue, visit.lane, last, &later),
        }
        Some(start)
    }

    /// Whether any job that is yet to be entered could hold something before the proposal has ended.
    /// Entering more jobs only takes room away, so one that cannot now never will.
    fn rest_could_matter(
        &mut self,
        view: &mut View<'_>,
        proposal: &Proposal<'_>,
        before: Rank,
    ) -> bool {
        let (cluster, queue) = (view.cluster, &view.cluster.queue);
        let (Some(reached), false) = (self.reached, self.is_empty) else {
            return true;
        };
        let job = cluster.job(proposal.slot);
        if job.entry_of.or(job.next_entry).is_some() {
            // The start would take the job's other entries out of the queue.
            return true;
        }
        self.refresh_walk(cluster);
        let end = cluster.now + proposal.longest.max(Micros::TICK);
        let mut after_start = Freed::default();
        cluster
            .limits
            .use_up(cluster.job(proposal.slot), &mut after_start);
        self.tests += 1;
        let longest = self.plan.could_take_nodes(view, proposal);
        let could_matter = |lane| {
            let Some(first) = queue.first(lane) else {
                return false;
            };
            // A job that the start would put over a limit is in line now, and would not be later.
            let goes_over = (cluster.limits).is_changed_by(queue.key(lane).limits, &after_start)
                && (cluster
                    .limits
                    .exceeded_after(cluster.job(first), &after_start))
                .is_some();
            let shortest = queue.shortest(lane);
            if !goes_over && shortest >= longest || !cluster.is_in_line(first) {
                return false;
            }
            let class = queue.key(lane).class;
            let (test, length) = grown(&mut self.could_start, class as usize);
            if !goes_over && std::mem::replace(test, self.tests) != self.tests {
                let groups = cluster.classes.get(class).groups.iter();
                *length = groups
                    .filter(|group| group.pools.iter().any(|pool| proposal.pools.contains(pool)))
                    .map(|group| self.plan.could_start_before(view, group, end))
                    .fold(Micros::ZERO, Micros::max);
            }
            let jobs = match goes_over {
                true => Filter::ALL,
                false => Filter::shorter_than(longest.min(*length)),
            };
            let is_looked_at = |rank| {
                (self.depth.as_ref()).is_none_or(|depth| depth.left_in(cluster, lane, rank) > 0)
            };
            queue.may_have(lane, &jobs)
                && (queue.next(lane, reached, &jobs))
                    .is_some_and(|(rank, _)| rank < before && is_looked_at(rank))
        };
        self.walk.lanes_ahead(queue, before).any(could_matter)
    }
}
