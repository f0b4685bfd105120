//! The cluster's state as a whole, and the changes that keep its indexes in step.

mod entries;
mod resize;

use std::ops::Deref;

use foldhash::HashMap;

use super::allocation::Allocation;
use super::bitset::Word;
use super::calendar::{Calendar, Span};
use super::capacity::Capacity;
use super::classes::{Class, Classes, PoolGroup};
use super::forecast::Forecast;
use super::job::Job;
use super::limits::Limits;
use super::queue::{Filing, Group, LaneId, Queue};
use super::rank::{Rank, Term};
use super::room::NodeSet;
use super::running::{Attempt, Attempts, Occupants};
use super::shape::{CpuMem, Shape};
use super::slots::{Slot, SlotSet, grown};
use super::treap::Filter;
use super::victim_order::VictimOrder;
use super::view::View;
use crate::model::{AttemptPlan, JobId, LimitScope, Micros, Names, Pace, PoolId, Scenario};

/// The only way to change the state. Reading goes straight through to it.
pub struct Cluster<'a> {
    state: State<'a>,
    /// These two lie apart, so that a what-if question can alter them while it reads the rest.
    free: Capacity,
    forecast: Forecast,
}

/// All of the cluster but its free capacity. Nobody outside this module gets it mutably.
pub struct State<'a> {
    pub scenario: &'a Scenario,
    pub now: Micros,
    /// Counts submissions and final ends, from 1. Evictions that recur within one epoch are a loop.
    pub epoch: u64,
    /// Counts the changes that could let a refused job start: those of nodes, of the calendar and of
    /// the order, and the ends of attempts and jobs.
    pub openings: u64,
    /// Counts those of them that concern nodes.
    pub node_changes: u64,
    /// Counts the attempts that have started.
    pub starts: u64,
    /// What would be free if every attempt ended and no node came back.
    pub in_service: Capacity,
    pub calendar: Calendar<'a>,
    /// When a reservation next begins or ends.
    pub calendar_change: Micros,
    pub queue: Queue,
    pub classes: Classes<'a>,
    pub limits: Limits<'a>,
    /// Users, and the texts of requests.
    pub names: Names,
    pub attempts: Attempts,
    pub running: SlotSet,
    /// The attempts that have been evicted and run on for their grace time: until when, and for whom.
    pub in_grace: HashMap<Slot, (Micros, JobId)>,
    /// Kept only where eviction is on.
    pub victim_order: Option<VictimOrder>,
    /// Counts submissions and requeues.
    submissions: u64,
    /// By slot.
    jobs: Vec<Job>,
    /// The last to become vacant is used first. Some ties go by slot, so another order would change results.
    vacant: Vec<Slot>,
    occupants: Occupants,
    paces: Vec<Pace>,
    /// By class, its waiting jobs; by pool, the classes with any that may use it. Fillers are left out.
    waiting_of_class: Vec<i32>,
    classes_waiting_for: Vec<i32>,
    /// Of the jobs that have been submitted and have not ended.
    heavy_jobs: u64,
    /// That of [`Scenario::has_cpu_jobs`].
    pub has_cpu_jobs: bool,
}

impl<'a> Deref for Cluster<'a> {
    type Target = State<'a>;

    #[inline]
    fn deref(&self) -> &State<'a> {
        &self.state
    }
}

impl State<'_> {
    #[inline]
    pub fn job(&self, slot: Slot) -> &Job {
        &self.jobs[slot as usize]
    }

    #[inline]
    pub fn attempt(&self, slot: Slot) -> &Attempt {
        &self.attempts[slot]
    }

    /// The job in this slot, if there has ever been one.
    pub fn job_in(&self, slot: Slot) -> Option<&Job> {
        self.jobs.get(slot as usize)
    }

    /// Where the job may run now.
    #[inline]
    pub fn class_of(&self, slot: Slot) -> &Class {
        self.classes.get(self.job(slot).class)
    }

    /// Each group of pools that the job may use now, in order of preference, with its shape there.
    pub fn shapes_of(&self, slot: Slot) -> impl Iterator<Item = (&[PoolId], Shape)> {
        let cpu_mem = self.job(slot).cpu_mem;
        let groups = self.class_of(slot).groups.iter();
        groups.filter_map(move |group| Some((&group.pools[..], group.shape(cpu_mem)?)))
    }

    /// Whether a job that may use the pool is waiting, fillers aside.
    pub fn is_waited_for(&self, pool: PoolId) -> bool {
        self.classes_waiting_for[pool] > 0
    }

    #[inline]
    fn count_waiting(&mut self, slot: Slot, change: i32) {
        let job = &self.jobs[slot as usize];
        if job.is_filler {
            return;
        }
        let waiting = grown(&mut self.waiting_of_class, job.class as usize);
        let before = *waiting;
        *waiting += change;
        if before == 0 || *waiting == 0 {
            for &pool in &self.classes.get(job.class).pools {
                self.classes_waiting_for[pool] += change;
            }
        }
    }

    /// Whether CPUs or memory may keep a job off a node that has the accelerators for it.
    #[inline]
    pub fn can_cpu_mem_bind(&self) -> bool {
        self.heavy_jobs > 0
    }

    /// The jobs of its lane that might find room where this job finds none for `length`.
    #[inline]
    pub fn needing_less(&self, slot: Slot, length: Micros) -> Filter {
        Filter {
            shorter_than: length,
            less_than: if self.can_cpu_mem_bind() {
                self.job(slot).cpu_mem
            } else {
                CpuMem::default()
            },
        }
    }

    /// How fast the job runs in this pool.
    #[inline]
    pub fn speed(&self, slot: Slot, pool: PoolId) -> f64 {
        match &self.job(slot).speeds {
            Some(speeds) => {
                std::hint::cold_path();
                speeds.on(&self.scenario.pools[pool])
            }
            None => self.paces[pool].speed,
        }
    }

    /// How the job's next attempt would go in this pool.
    #[inline]
    pub fn attempt_plan(
        &self,
        slot: Slot,
        pool: PoolId,
        shape: &Shape,
        slowdown: f64,
    ) -> AttemptPlan {
        let pace = &self.paces[pool];
        (self.job(slot).work).plan(
            pace,
            shape.nodes(),
            slowdown,
            slowdown / self.speed(slot, pool),
        )
    }

    /// The longest that it could be expected to last there, wherever it is placed.
    pub fn planned_length(&self, slot: Slot, pool: PoolId, shape: &Shape) -> Micros {
        self.attempt_plan(slot, pool, shape, shape.worst_slowdown)
            .expected
    }

    /// The same for a job in the queue, which mostly knows it.
    #[inline]
    pub fn queued_length(&self, slot: Slot, pool: PoolId, shape: &Shape) -> Micros {
        (self.queue.fixed_length(slot)).unwrap_or_else(|| self.planned_length(slot, pool, shape))
    }

    /// The least that the job's next attempt could be expected to last in any of its pools.
    pub fn least_length(&self, slot: Slot) -> Micros {
        self.least_over_groups(slot, |group| {
            self.attempt_plan(slot, group.pools[0], &group.bare, 1.0)
        })
    }

    /// The same, were all pools of speed 1.
    pub fn least_length_at_speed_one(&self, slot: Slot) -> Micros {
        let work = &self.job(slot).work;
        self.least_over_groups(slot, |group| {
            work.plan(&self.paces[group.pools[0]], group.bare.nodes(), 1.0, 1.0)
        })
    }

    #[inline]
    fn least_over_groups(&self, slot: Slot, plan_in: impl Fn(&PoolGroup) -> AttemptPlan) -> Micros {
        let work = &self.job(slot).work;
        if let Some(limit) = work.time_limit.filter(|_| !work.never_times_out) {
            return limit;
        }
        let groups = self.class_of(slot).groups.iter();
        groups
            .map(|group| plan_in(group).expected)
            .min()
            .unwrap_or_default()
    }

    /// The longest that the job's next attempt could be expected to last in any of its pools.
    pub fn greatest_length(&self, slot: Slot) -> Micros {
        let groups = self.class_of(slot).groups.iter();
        let lengths = groups.map(|group| self.planned_length(slot, group.pools[0], &group.bare));
        lengths.max().unwrap_or_default()
    }

    /// Whether a waiting job holds anything against those behind it, and counts towards the depth of
    /// backfill. It does not while it may use no pool, waits for a reservation, or is over a limit.
    #[inline]
    pub fn is_in_line(&self, slot: Slot) -> bool {
        let class = self.class_of(slot);
        let holds_up_others = |limit| {
            self.scenario.scheduler.limit_stop
                && matches!(
                    self.limits.describe(limit),
                    Some((LimitScope::Account(_), _))
                )
        };
        let job = self.job(slot);
        (job.limits.is_empty() || self.limits.all_exceeded_by(job).all(holds_up_others))
            && !class.groups.is_empty()
            && class.reservation.is_none()
            && class.opens_at <= self.now
    }

    /// Adds the nodes that the calendar keeps the job off, if it starts now and lasts so long.
    #[inline]
    pub fn bar_by_calendar(&self, slot: Slot, length: Micros, barred: &mut NodeSet) {
        let (class, span) = (self.class_of(slot), self.now..self.now + length);
        if class.reservation.is_none() && class.opens_at <= self.now {
            return self.calendar.bar(&span, barred);
        }
        self.bar_all_but_reserved(class, &span, barred);
    }

    #[cold]
    fn bar_all_but_reserved(&self, class: &Class, span: &Span, barred: &mut NodeSet) {
        for &pool in &class.pools {
            Word::covering(0..self.scenario.pools[pool].nodes)
                .for_each(|word| barred.insert(pool, word));
        }
        if let Some(id) = class.reservation {
            self.calendar
                .nodes_inside(id, self.now)
                .iter()
                .for_each(|&(pool, word)| barred.remove(pool, word));
            self.calendar.bar_but_for(Some(id), span, barred);
        }
    }

    /// Whether the job may run beside those that do, as far as limits go.
    #[inline]
    pub fn is_within_limits(&self, slot: Slot) -> bool {
        self.limits.exceeded_by(self.job(slot)).is_none()
    }
}

impl<'a> Cluster<'a> {
    /// No job, and every node closed.
    pub fn new(scenario: &'a Scenario) -> Self {
        let pools = &scenario.pools;
        let calendar = Calendar::new(scenario);
        let state = State {
            scenario,
            now: Micros::ZERO,
            epoch: 1,
            openings: 0,
            node_changes: 0,
            starts: 0,
            in_service: Capacity::new(pools),
            calendar_change: calendar.next_change(Micros::ZERO),
            calendar,
            queue: Queue::default(),
            classes: Classes::new(scenario),
            limits: Limits::new(scenario),
            names: Names::default(),
            attempts: Attempts::default(),
            running: SlotSet::default(),
            victim_order: (!scenario.scheduler.eviction.is_empty()).then(VictimOrder::default),
            in_grace: HashMap::default(),
            submissions: 0,
            jobs: Vec::new(),
            vacant: Vec::new(),
            occupants: Occupants::new(pools),
            paces: Vec::from_iter((0..pools.len()).map(|pool| Pace::of(scenario, pool))),
            waiting_of_class: Vec::new(),
            classes_waiting_for: vec![0; pools.len()],
            heavy_jobs: 0,
            has_cpu_jobs: scenario.has_cpu_jobs(),
        };
        Self {
            state,
            free: Capacity::new(pools),
            forecast: Forecast::new(pools),
        }
    }

    /// What is free now.
    #[inline]
    pub fn free(&self) -> &Capacity {
        &self.free
    }

    #[inline]
    pub fn view(&mut self) -> View<'_> {
        View {
            cluster: &self.state,
            free: &mut self.free,
            forecast: &mut self.forecast,
        }
    }

    pub fn advance_to(&mut self, time: Micros) {
        self.state.now = time;
        if time >= self.calendar_change {
            std::hint::cold_path();
            self.state.calendar_change = self.calendar.next_change(time);
            self.state.openings += 1;
            self.state.node_changes += 1;
        }
    }

    /// The attempts on a node, in order of submission.
    pub fn attempts_on(&mut self, pool: PoolId, node: u32) -> Vec<Slot> {
        let mut slots = self.state.occupants.on(pool, node, &self.state.attempts);
        slots.sort_unstable_by_key(|&slot| self.job(slot).serial);
        slots.dedup();
        slots
    }

    pub fn names_mut(&mut self) -> &mut Names {
        &mut self.state.names
    }

    pub fn account_names_mut(&mut self) -> &mut Names {
        &mut self.state.limits.account_names
    }

    /// A slot for a new job, to be filled in through [`Self::job_mut`].
    pub fn vacant_slot(&mut self) -> Slot {
        self.state.vacant.pop().unwrap_or_else(|| {
            std::hint::cold_path();
            self.state.jobs.push(Job::default());
            (self.state.jobs.len() - 1) as Slot
        })
    }

    /// No index is told of the change, so the job must be neither in the queue nor running.
    #[inline]
    pub fn job_mut(&mut self, slot: Slot) -> &mut Job {
        &mut self.state.jobs[slot as usize]
    }

    /// Counts a classified job as submitted. It is not yet in the queue.
    pub fn submit(&mut self, slot: Slot, serial: u64) {
        let job = &mut self.state.jobs[slot as usize];
        (job.serial, job.last_submission) = (serial, self.state.submissions);
        self.state.submissions += 1;
        self.state.epoch += u64::from(!job.is_filler);
        self.state.heavy_jobs += u64::from(job.is_heavy);
    }

    /// Forgets a job that neither waits nor runs.
    pub fn remove_job(&mut self, slot: Slot) {
        self.state.openings += 1;
        self.state.epoch += 1;
        self.state.heavy_jobs -= u64::from(self.job(slot).is_heavy);
        self.state.vacant.push(slot);
    }

    /// Puts one entry in the queue. Returns its lane and its rank.
    #[inline]
    pub fn file(&mut self, slot: Slot, filing: &Filing) -> (LaneId, Rank) {
        let (lane, rank) = self.state.queue.insert(slot, filing);
        self.job_mut(slot).lane = Some(lane);
        self.state.count_waiting(slot, 1);
        (lane, rank)
    }

    /// Takes one entry out of the queue, if it is there.
    pub fn unfile(&mut self, slot: Slot) {
        if let Some(lane) = self.job_mut(slot).lane.take() {
            self.state.queue.remove(lane, slot);
            self.state.count_waiting(slot, -1);
        }
    }

    /// Takes the order's new term for each group of jobs.
    pub fn reorder(&mut self, term_of: impl Fn(&Group) -> Term) {
        self.state.openings += 1;
        self.state.queue.set_terms(term_of);
    }

    /// Starts an attempt now, and leaves a spare buffer in `allocation`. Returns `false`, after
    /// which the state is of no further use, if the nodes are not free or a limit is exceeded.
    #[must_use]
    pub fn start(&mut self, slot: Slot, allocation: &mut Allocation, plan: AttemptPlan) -> bool {
        if !self.is_within_limits(slot) || !self.free.allocate(allocation) {
            return false;
        }
        let state = &mut self.state;
        let job = &state.jobs[slot as usize];
        state.starts += 1;
        state.limits.count_start(job);
        if let Some(order) = &mut state.victim_order {
            order.add(slot, job.priority, job.size());
        }
        state.occupants.add(slot);
        let attempt = state.attempts.begin(slot);
        std::mem::swap(&mut attempt.allocation, allocation);
        attempt.pools.clear();
        if self.free.has_one_pool() {
            attempt.pools.push(0);
        } else {
            attempt.list_pools();
        }
        (attempt.size, attempt.start, attempt.plan) = (job.size(), state.now, plan);
        attempt.resized = state.now;
        state.running.insert(slot);
        self.forecast.add(slot);
        true
    }

    /// Frees what a running attempt holds. Its record stays readable until another starts.
    pub fn stop(&mut self, slot: Slot) {
        let state = &mut self.state;
        state.openings += 1;
        let (job, attempt) = (&mut state.jobs[slot as usize], &state.attempts[slot]);
        job.held_for += state.now - attempt.start;
        job.attained += attempt.held_since_resize(state.now);
        if state.now > attempt.start {
            job.last_submission = state.submissions;
            state.submissions += 1;
        }
        if !state.in_grace.is_empty() {
            std::hint::cold_path();
            state.in_grace.remove(&slot);
        }
        self.free.release(&attempt.allocation);
        state.limits.count_stop(job);
        if let Some(order) = &mut state.victim_order {
            order.remove(slot, job.priority, job.size());
        }
        state.occupants.remove(slot, &attempt.allocation);
        if let Some(elastic) = job.work.elastic {
            job.request.slices = elastic.min_slices.get();
        }
        state.running.remove(slot);
        self.forecast.remove(slot, attempt);
        state.attempts.end(slot);
    }

    /// Notes that one job is about to evict another, for the rule that ends loops of evictions.
    pub fn note_eviction(&mut self, evictor: Slot, victim: Slot) {
        self.job_mut(evictor).evicted_others_in = self.epoch;
        let victim = self.job_mut(victim);
        victim.barred_from_evicting_in = victim.evicted_others_in;
    }

    /// Notes that a running job is evicted for another, once its grace time ends.
    pub fn begin_grace(&mut self, victim: Slot, end: Micros, by: JobId) {
        self.state.in_grace.insert(victim, (end, by));
    }

    /// Lets these nodes take new work.
    pub fn open(&mut self, pool: PoolId, word: Word) {
        self.capacities()
            .for_each(|capacity| capacity.open(pool, word));
    }

    pub fn close(&mut self, pool: PoolId, word: Word) {
        self.capacities()
            .for_each(|capacity| capacity.close(pool, word));
    }

    fn capacities(&mut self) -> impl Iterator<Item = &mut Capacity> {
        self.state.node_changes += 1;
        self.state.openings += 1;
        [
            &mut self.free,
            &mut self.forecast.capacity,
            &mut self.state.in_service,
        ]
        .into_iter()
    }

    /// Changes the time of the strike of which a node has notice.
    pub fn move_notice(
        &mut self,
        pool: PoolId,
        node: u32,
        old: Option<Micros>,
        new: Option<Micros>,
    ) {
        self.state.openings += 1;
        self.state.node_changes += 1;
        self.state.calendar.move_notice(pool, node, old, new);
    }
}
