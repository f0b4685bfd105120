//! The cluster's state as a whole, and the changes that keep its indexes in step.

use std::rc::Rc;

use super::Slot;
use super::accounts::Accounts;
use super::bitset::Word;
use super::capacity::{Allocation, Capacity};
use super::forecast::Forecast;
use super::job::Job;
use super::kinds::{Kind, Kinds};
use super::notices::Notices;
use super::queue::{Filing, LaneId, Queue};
use super::running::{Attempt, Attempts, Occupants, SlotSet};
use super::shape::Shape;
use super::tiers::Tiers;
use crate::model::{Course, Micros, Names, Pace, PoolId, Scenario};

pub struct Cluster<'a> {
    pub scenario: &'a Scenario,
    /// The clock, which `sim` moves.
    pub now: Micros,
    /// Counts submissions and final ends, from 1. Evictions that recur within one epoch are a loop.
    pub epoch: u64,
    /// Counts the changes that could let a refused job start: of nodes, and attempts and jobs that end.
    pub openings: u64,
    /// What is free now.
    pub capacity: Capacity,
    pub forecast: Forecast,
    /// What would be free if every attempt ended and no node came back.
    pub eventual: Capacity,
    pub notices: Notices,
    pub queue: Queue,
    pub kinds: Kinds<'a>,
    pub accounts: Accounts<'a>,
    /// Users, and the texts of requests.
    pub names: Names,
    /// By slot.
    pub jobs: Vec<Job>,
    pub attempts: Attempts,
    pub running: SlotSet,
    /// Kept only where eviction is on.
    pub tiers: Option<Tiers>,
    /// Kept only where something can strike a node.
    occupants: Option<Occupants>,
    paces: Vec<Pace>,
    /// By kind, its waiting jobs; by pool, the kinds with any that may use it. Fillers are left out.
    waiting_of_kind: Vec<u32>,
    kinds_waiting_for: Vec<u32>,
    vacant: Vec<Slot>,
}

impl<'a> Cluster<'a> {
    /// No job, and every node closed.
    pub fn new(scenario: &'a Scenario) -> Self {
        let pools = &scenario.pools;
        let struck = !scenario.disruptions.is_empty()
            || pools
                .iter()
                .any(|pool| pool.max_lifetime.or(pool.end).is_some());
        Self {
            scenario,
            now: Micros::ZERO,
            epoch: 1,
            openings: 0,
            capacity: Capacity::new(pools),
            forecast: Forecast::new(pools),
            eventual: Capacity::new(pools),
            notices: Notices::default(),
            queue: Queue::default(),
            kinds: Kinds::new(scenario),
            accounts: Accounts::new(&scenario.accounts),
            names: Names::default(),
            jobs: Vec::new(),
            attempts: Attempts::default(),
            running: SlotSet::default(),
            tiers: (!scenario.scheduler.eviction.is_empty()).then(Tiers::default),
            occupants: struck.then(|| Occupants::new(pools)),
            paces: (0..pools.len())
                .map(|pool| Pace::of(scenario, pool))
                .collect(),
            waiting_of_kind: Vec::new(),
            kinds_waiting_for: vec![0; pools.len()],
            vacant: Vec::new(),
        }
    }

    pub fn job(&self, slot: Slot) -> &Job {
        &self.jobs[slot as usize]
    }

    pub fn attempt(&self, slot: Slot) -> &Attempt {
        &self.attempts[slot]
    }

    pub fn kind_of(&self, slot: Slot) -> Rc<Kind> {
        Rc::clone(self.kinds.get(self.job(slot).kind))
    }

    /// Whether a job that may use the pool is waiting, fillers aside.
    pub fn is_waited_for(&self, pool: PoolId) -> bool {
        self.kinds_waiting_for[pool] > 0
    }

    /// The attempts on a node, in order of submission.
    pub fn attempts_on(&self, pool: PoolId, node: u32) -> Vec<Slot> {
        let mut slots: Vec<Slot> = self
            .occupants
            .iter()
            .flat_map(|occupants| occupants.on(pool, node))
            .collect();
        slots.sort_unstable_by_key(|&slot| self.job(slot).serial);
        slots.dedup();
        slots
    }

    /// How the job's next attempt would go in this pool.
    pub fn course(&self, slot: Slot, pool: PoolId, shape: &Shape, slowdown: f64) -> Course {
        let pace = &self.paces[pool];
        self.job(slot)
            .work
            .course(pace, shape.nodes(), slowdown, slowdown / pace.speed)
    }

    /// The longest that it could be expected to last there, wherever it is placed.
    pub fn planned_length(&self, slot: Slot, pool: PoolId, shape: &Shape) -> Micros {
        self.course(slot, pool, shape, shape.worst_slowdown)
            .expected
    }

    /// Whether the job's account may hold it as well as what it has.
    pub fn quota_allows(&self, slot: Slot) -> bool {
        let job = self.job(slot);
        self.accounts.allows(job.account, job.size())
    }

    /// The least that the job's next attempt could be expected to last, at its pools' own speeds or at 1.
    pub fn least_length(&self, job: &Job, with_speed: bool) -> Micros {
        if let Some(limit) = job.work.time_limit.filter(|_| !job.work.never_times_out) {
            return limit;
        }
        let lengths = self.kinds.get(job.kind).sites.iter().map(|site| {
            let pace = &self.paces[site.pools[0]];
            job.work
                .course(
                    pace,
                    site.bare.nodes(),
                    1.0,
                    if with_speed { 1.0 / pace.speed } else { 1.0 },
                )
                .expected
        });
        lengths.min().unwrap_or_default()
    }

    /// A slot for a new job, to be filled in by the caller.
    pub fn vacant_slot(&mut self) -> Slot {
        self.vacant.pop().unwrap_or_else(|| {
            self.jobs.push(Job::default());
            (self.jobs.len() - 1) as Slot
        })
    }

    pub fn remove_job(&mut self, slot: Slot) {
        self.openings += 1;
        self.epoch += 1;
        self.vacant.push(slot);
    }

    pub fn enqueue(&mut self, slot: Slot, filing: &Filing) -> LaneId {
        let lane = self.queue.insert(slot, filing);
        self.jobs[slot as usize].lane = Some(lane);
        self.count_waiter(slot, true);
        lane
    }

    /// Does nothing if the job is not in the queue.
    pub fn dequeue(&mut self, slot: Slot) {
        if let Some(lane) = self.jobs[slot as usize].lane.take() {
            self.queue.remove(lane, slot);
            self.count_waiter(slot, false);
        }
    }

    fn count_waiter(&mut self, slot: Slot, waiting: bool) {
        let job = &self.jobs[slot as usize];
        if job.is_filler {
            return;
        }
        if self.waiting_of_kind.len() <= job.kind as usize {
            self.waiting_of_kind.resize(job.kind as usize + 1, 0);
        }
        let step = |count: &mut u32| *count = if waiting { *count + 1 } else { *count - 1 };
        let count = &mut self.waiting_of_kind[job.kind as usize];
        step(count);
        if *count == u32::from(waiting) {
            self.kinds
                .get(job.kind)
                .pools
                .iter()
                .for_each(|&pool| step(&mut self.kinds_waiting_for[pool]));
        }
    }

    /// Starts an attempt now, and leaves a spare buffer in `allocation`. Returns `false`, after
    /// which the state is of no further use, if the nodes are not free or the quota is passed.
    #[must_use]
    pub fn start(&mut self, slot: Slot, allocation: &mut Allocation, course: Course) -> bool {
        let job = &self.jobs[slot as usize];
        if !self.accounts.allows(job.account, job.size()) || !self.capacity.hold_checked(allocation)
        {
            return false;
        }
        self.accounts.hold(job.account, job.size(), true);
        if let Some(tiers) = &mut self.tiers {
            tiers.add(slot, job.priority, job.size());
        }
        if let Some(occupants) = &mut self.occupants {
            occupants.add(slot, allocation);
        }
        let attempt = self.attempts.begin(slot);
        std::mem::swap(&mut attempt.allocation, allocation);
        attempt.pools.clear();
        let Allocation { whole, parts } = &attempt.allocation;
        let mut last = None;
        self.capacity
            .by_pool(whole)
            .map(|holds| holds[0].pool)
            .chain(parts.iter().map(|hold| hold.pool))
            .for_each(|pool| {
                if last.replace(pool) != Some(pool) && !attempt.pools.contains(&pool) {
                    attempt.pools.push(pool);
                }
            });
        (attempt.size, attempt.start, attempt.course) = (job.size(), self.now, course);
        self.running.insert(slot);
        self.forecast.add(slot);
        true
    }

    /// Frees what a running attempt holds. Its record stays readable until another starts.
    pub fn stop(&mut self, slot: Slot) {
        self.openings += 1;
        let (job, attempt) = (&mut self.jobs[slot as usize], &self.attempts[slot]);
        job.held_for += self.now - attempt.start;
        self.capacity.hold(&attempt.allocation, false);
        self.accounts.hold(job.account, job.size(), false);
        if let Some(tiers) = &mut self.tiers {
            tiers.remove(slot, job.priority, job.size());
        }
        if let Some(occupants) = &mut self.occupants {
            occupants.remove(slot, &attempt.allocation);
        }
        self.running.remove(slot);
        self.forecast.remove(slot, attempt);
        self.attempts.end(slot);
    }

    /// For a what-if question: releases a running attempt's nodes and quota, or holds them again.
    pub fn hold_for_now(&mut self, slot: Slot, held: bool) {
        let job = &self.jobs[slot as usize];
        self.capacity.hold(&self.attempts[slot].allocation, held);
        self.accounts.hold(job.account, job.size(), held);
    }

    /// Says whether these nodes take new work.
    pub fn set_open(&mut self, pool: PoolId, word: Word, open: bool) {
        self.openings += 1;
        for capacity in [
            &mut self.capacity,
            &mut self.forecast.capacity,
            &mut self.eventual,
        ] {
            if open {
                capacity[pool].open(word)
            } else {
                capacity[pool].close(word)
            };
        }
    }
}
