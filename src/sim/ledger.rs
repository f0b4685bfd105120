//! The ledger: where every accelerator's time went.
//!
//! Time that no job holds is summed from gauges. Held time is booked from each attempt's own
//! arithmetic. Nothing is derived by subtraction, so the final check can fail.

use super::nodes::{Downtime, Fate};
use super::segments::{Rate, Split};
use super::timeline::{Reading, Timeline};
use super::{Area, CrewTotals, DisruptionTotals, Rounds, RunError, Totals, Usage, area};
use crate::cluster::{Allocation, Attempt};
use crate::model::{
    Amount, Bucket, Cause, Micros, Outcome, Pool, PoolId, Provisioning, Scenario, limits,
};

/// A level, and its integral from time 0.
#[derive(Clone, Copy, Debug, Default)]
struct Gauge {
    level: i64,
    /// The sum of its changes, each times the time at which it happened.
    moment: Area,
}

impl Gauge {
    /// For a time from its last change on.
    fn area_at(&self, time: Micros) -> Area {
        Area::from(self.level) * Area::from(time.0) - self.moment
    }

    #[inline]
    fn set(&mut self, level: i64, now: Micros) {
        self.add(level.wrapping_sub(self.level), now);
    }

    #[inline]
    fn add(&mut self, change: i64, now: Micros) {
        self.level = self.level.wrapping_add(change);
        self.moment += Area::from(change) * Area::from(now.0);
    }
}

/// A reserved pool is billed for all its time, and any other only while its nodes are READY.
fn is_billed(pool: &Pool, bucket: Bucket) -> bool {
    pool.provisioning == Provisioning::Reserved || bucket.is_ready()
}

/// What is free on a pool's READY nodes.
pub struct Free {
    pub usable: Amount,
    pub draining: Amount,
    pub is_waited_for: bool,
}

#[derive(Clone, Default)]
struct PoolGauges {
    /// By bucket; those of held time stay 0.
    unheld: [Gauge; Bucket::COUNT],
    held: Gauge,
    /// What `held` will be set to at the end of the instant.
    holding: i64,
}

impl PoolGauges {
    fn unheld_at(&self, time: Micros) -> [Area; Bucket::COUNT] {
        self.unheld.map(|gauge| gauge.area_at(time))
    }
}

/// All integrals up to one moment.
#[derive(Clone)]
struct Mark {
    unheld: [Area; Bucket::COUNT],
    pools: Vec<Usage>,
    /// By disruption.
    out: Vec<Area>,
    /// By crew.
    repairing: Vec<Area>,
}

pub struct Ledger<'a> {
    scenario: &'a Scenario,
    pools: Vec<PoolGauges>,
    /// By disruption.
    out: Vec<Gauge>,
    nodes_out: u32,
    /// By crew, the nodes that it is repairing; and the nodes that wait for any crew.
    repairing: Vec<Gauge>,
    repair_queue: Gauge,
    hanging: Gauge,
    slowed: Gauge,
    /// Waiting jobs and their accelerators, now and as gauges.
    waiting: (i64, i64),
    queue: (Gauge, Gauge),
    /// At the warmup, and then at the end of each period.
    marks: Vec<Mark>,
    /// By pool and bucket; empty until the warmup has passed.
    unheld_in_warmup: Vec<[Area; Bucket::COUNT]>,
    next_mark: Micros,
    timeline: Timeline,
    /// Neither a mark nor a row of the timeline is due before this.
    next_reading: Micros,
    totals: Totals,
}

impl<'a> Ledger<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        Self {
            scenario,
            pools: vec![PoolGauges::default(); scenario.pools.len()],
            out: vec![Gauge::default(); scenario.disruptions.len()],
            nodes_out: 0,
            repairing: vec![Gauge::default(); scenario.crews.len()],
            repair_queue: Gauge::default(),
            hanging: Gauge::default(),
            slowed: Gauge::default(),
            waiting: (0, 0),
            queue: Default::default(),
            marks: Vec::new(),
            unheld_in_warmup: Vec::new(),
            next_mark: scenario.warmup,
            next_reading: Micros::ZERO,
            timeline: Timeline::new(scenario.horizon),
            totals: Totals {
                disruptions: vec![DisruptionTotals::default(); scenario.disruptions.len()],
                crews: vec![CrewTotals::default(); scenario.crews.len()],
                ..Totals::default()
            },
        }
    }

    pub fn add(&mut self, bucket: Bucket, area: Area) {
        self.totals.ledger[bucket as usize] += area;
    }

    pub fn count_served(&mut self, workload: u32, time: i128) {
        *self.totals.served.entry(workload).or_default() += time;
    }

    pub fn count_gain(&mut self, hours: f64) {
        self.totals.hours_gained_by_speed += hours;
    }

    /// Books an attempt that has ended, but for its saved work, whose fate is not yet known.
    #[inline(always)]
    pub fn count_attempt(&mut self, split: &Split, outcome: Outcome, now: Micros) {
        self.add(Bucket::Startup, split.startup);
        self.add(Bucket::Checkpoint, split.checkpoint);
        self.add(Bucket::Undetected, split.undetected);
        self.add(Bucket::Slowdown, split.slowdown);
        self.add(Bucket::LostWork, split.lost);
        let in_window = u64::from(now >= self.scenario.warmup);
        match outcome {
            Outcome::Evicted { .. } => self.totals.evictions += in_window,
            Outcome::Struck { disruption, .. } => {
                self.totals.interruptions += in_window;
                if let Some(totals) =
                    disruption.map(|disruption| &mut self.totals.disruptions[disruption])
                {
                    totals.interruptions += in_window;
                    totals.lost_work += split.lost;
                    totals.delay += split.lost;
                }
            }
            Outcome::Completed | Outcome::Timeout | Outcome::Unfinished => {}
        }
        self.totals.makespan = Some(now);
    }

    /// An attempt starts (`sign` 1) or ends (−1).
    #[inline]
    pub fn count_held(&mut self, attempt: &Attempt, size: Amount, sign: i64) {
        if let [pool] = attempt.pools[..] {
            self.pools[pool].holding += sign * size.0 as i64;
        } else {
            self.count_allocation(&attempt.allocation, sign);
        }
    }

    /// The same for some slices.
    #[inline(never)]
    pub fn count_allocation(&mut self, allocation: &Allocation, sign: i64) {
        for hold in &allocation.whole {
            self.pools[hold.pool].holding += sign
                * self.scenario.pools[hold.pool]
                    .node_size()
                    .times(hold.count)
                    .0 as i64;
        }
        for hold in &allocation.parts {
            self.pools[hold.pool].holding += sign * hold.piece.amount.0 as i64;
        }
    }

    pub fn count_waiting(&mut self, size: Amount, sign: i64) {
        self.waiting = (
            self.waiting.0 + sign,
            self.waiting.1.saturating_add(sign * size.0 as i64),
        );
    }

    /// A job lacked so many accelerators from `since` until `now`, because of a disruption or not.
    #[cold]
    pub fn count_requeued(&mut self, size: Amount, by: Option<u32>, since: Micros, now: Micros) {
        let time = (now - since.max(self.scenario.warmup)).max(Micros::ZERO);
        self.totals.requeued += area(size, time);
        if let Some(disruption) = by {
            self.count_delay(disruption as usize, area(size, time));
        }
    }

    /// An attempt begins (`sign` 1) or ceases (−1) to run at this rate.
    pub fn count_rate(&mut self, rate: &Rate, sign: i64, now: Micros) {
        let wasted = sign * (rate.held.0 as f64 * (1.0 - 1.0 / rate.degradation)) as i64;
        match rate.hangs() {
            true => self.hanging.add(wasted, now),
            false => self.slowed.add(wasted, now),
        }
    }

    pub fn count_resize(&mut self, now: Micros) {
        self.totals.resizes += u64::from(now >= self.scenario.warmup);
    }

    pub fn count_delay(&mut self, disruption: usize, area: Area) {
        self.totals.disruptions[disruption].delay += area;
    }

    /// One of a crew begins on a node that has waited from `since`.
    pub fn begin_repair(&mut self, crew: usize, since: Micros, now: Micros) {
        self.repairing[crew].add(1, now);
        if now >= self.scenario.warmup {
            self.totals.crews[crew].repairs += 1;
            self.totals.crews[crew].waited_s += (now - since).as_secs();
        }
    }

    pub fn end_repair(&mut self, crew: usize, now: Micros) {
        self.repairing[crew].add(-1, now);
    }

    pub fn count_repair_queue(&mut self, change: i64, now: Micros) {
        self.repair_queue.add(change, now);
    }

    pub fn count_replacement(&mut self, now: Micros) {
        self.totals.nodes_replaced += u64::from(now >= self.scenario.warmup);
    }

    /// A node leaves service (`sign` 1) or returns (−1).
    pub fn count_out(&mut self, pool: PoolId, down: &Downtime, sign: i32, now: Micros) {
        let change = i64::from(sign) * self.scenario.pools[pool].node_size().0 as i64;
        self.pools[pool].unheld[Bucket::of(down.cause) as usize].add(change, now);
        if let Some(disruption) = down.disruption {
            self.out[disruption].add(change, now);
        }
        if down.cause != Cause::ScaledDown {
            self.nodes_out = self.nodes_out.saturating_add_signed(sign);
        }
    }

    pub fn count_strike(&mut self, disruption: usize, now: Micros) {
        let totals = &mut self.totals.disruptions[disruption];
        totals.strikes += 1;
        totals.first_start.get_or_insert(now);
    }

    pub fn count_strike_end(&mut self, disruption: usize, fate: Fate, now: Micros) {
        let totals = &mut self.totals.disruptions[disruption];
        match fate {
            Fate::Served => totals.last_end = Some(now),
            Fate::Dropped => totals.dropped += 1,
        }
    }

    #[inline]
    pub fn set_free(&mut self, pool: PoolId, free: Free, now: Micros) {
        let gauges = &mut self.pools[pool];
        let usable = free.usable.0 as i64;
        let stranded = if free.is_waited_for { usable } else { 0 };
        gauges.unheld[Bucket::Stranded as usize].set(stranded, now);
        gauges.unheld[Bucket::Idle as usize].set(usable - stranded, now);
        gauges.unheld[Bucket::Draining as usize].set(free.draining.0 as i64, now);
        gauges.held.set(gauges.holding, now);
    }

    #[inline]
    pub fn end_instant(&mut self, now: Micros) {
        self.queue.0.set(self.waiting.0, now);
        self.queue.1.set(self.waiting.1, now);
        if now >= self.scenario.warmup {
            self.totals.nodes_out_max = self.totals.nodes_out_max.max(self.nodes_out);
        }
    }

    /// The clock is about to move to `time`.
    #[inline]
    pub fn reach(&mut self, time: Micros) -> Result<(), RunError> {
        if self.next_reading < time {
            self.take_readings(time)?;
        }
        Ok(())
    }

    #[cold]
    fn take_readings(&mut self, time: Micros) -> Result<(), RunError> {
        while self.timeline.next_time() < time {
            self.timeline
                .add(self.reading(self.timeline.next_time()), time);
        }
        while self.next_mark < time {
            if self.marks.len() >= limits::PERIODS {
                return Err(RunError(format!(
                    "the run has more than {} periods; set a longer `period`",
                    limits::PERIODS
                )));
            }
            self.totals.nodes_out_max = self.totals.nodes_out_max.max(self.nodes_out);
            if self.marks.is_empty() {
                let pools = self.pools.iter();
                self.unheld_in_warmup = pools.map(|pool| pool.unheld_at(self.next_mark)).collect();
            }
            self.marks.push(self.mark(self.next_mark));
            self.next_mark += self.scenario.period.unwrap_or(Micros::NEVER);
        }
        self.next_reading = self.next_mark.min(self.timeline.next_time());
        Ok(())
    }

    fn unheld_at(&self, time: Micros) -> [Area; Bucket::COUNT] {
        std::array::from_fn(|bucket| {
            self.pools
                .iter()
                .map(|pool| pool.unheld[bucket].area_at(time))
                .sum()
        })
    }

    fn reading(&self, time: Micros) -> Reading {
        Reading {
            time,
            held: self.pools.iter().map(|pool| pool.held.area_at(time)).sum(),
            unheld: self.unheld_at(time),
            hanging: self.hanging.area_at(time),
            slowed: self.slowed.area_at(time),
            repair_queue: self.repair_queue.area_at(time),
            queued_jobs: self.queue.0.area_at(time),
            queued: self.queue.1.area_at(time),
        }
    }

    fn mark(&self, time: Micros) -> Mark {
        let usage = |(gauges, pool): (&PoolGauges, &Pool)| {
            let held = gauges.held.area_at(time);
            let with = |wanted: &dyn Fn(Bucket) -> bool| {
                held + Bucket::ALL
                    .into_iter()
                    .filter(|&bucket| wanted(bucket))
                    .map(|bucket| gauges.unheld[bucket as usize].area_at(time))
                    .sum::<Area>()
            };
            Usage {
                held,
                ready: with(&Bucket::is_ready),
                capacity: with(&Bucket::is_capacity),
                billed: with(&|bucket| is_billed(pool, bucket)),
            }
        };
        Mark {
            unheld: self.unheld_at(time),
            pools: self
                .pools
                .iter()
                .zip(&self.scenario.pools)
                .map(usage)
                .collect(),
            out: self.out.iter().map(|gauge| gauge.area_at(time)).collect(),
            repairing: Vec::from_iter(self.repairing.iter().map(|gauge| gauge.area_at(time))),
        }
    }

    /// Closes the books once every job has its final state. `rounds` is by disruption.
    pub fn close(mut self, end: Micros, rounds: &[Rounds]) -> Result<Totals, RunError> {
        let last = self.mark(end);
        let first = self.marks.first().unwrap_or(&last).clone();
        let between = |from: &Mark, to: &Mark| {
            to.pools
                .iter()
                .zip(&from.pools)
                .map(|(to, from)| to.since(from))
                .collect::<Vec<_>>()
        };
        let reading = self.reading(end);
        let mut totals = Totals {
            start: self.scenario.warmup.min(end),
            end,
            unheld: (self.pools.iter().enumerate())
                .map(|(id, gauges)| {
                    let before =
                        |bucket: usize| self.unheld_in_warmup.get(id).map(|areas| areas[bucket]);
                    let all = gauges.unheld_at(end);
                    std::array::from_fn(|bucket| {
                        all[bucket] - before(bucket).unwrap_or(all[bucket])
                    })
                })
                .collect(),
            pools: between(&first, &last),
            timeline: self.timeline.rows(reading),
            ..self.totals
        };
        for (total, (last, first)) in totals
            .ledger
            .iter_mut()
            .zip(last.unheld.iter().zip(first.unheld))
        {
            *total += last - first;
        }
        for (id, disruption) in totals.disruptions.iter_mut().enumerate() {
            disruption.out = last.out[id] - first.out[id];
            disruption.rounds = rounds[id];
            disruption.last_end = disruption
                .last_end
                .filter(|_| rounds[id].unfinished.is_none());
        }
        for (id, crew) in totals.crews.iter_mut().enumerate() {
            crew.busy = last.repairing[id] - first.repairing[id];
        }
        if self.scenario.period.is_some() {
            self.marks.push(last);
            totals.periods = self
                .marks
                .windows(2)
                .map(|pair| between(&pair[0], &pair[1]))
                .collect();
        }
        let in_service = |pool: &Pool| {
            (pool.end.map_or(end, |retired| retired.min(end)) - pool.start.max(totals.start))
                .max(Micros::ZERO)
        };
        let (expected, booked) = (
            self.scenario
                .pools
                .iter()
                .map(|pool| area(pool.size(), in_service(pool)))
                .sum::<Area>(),
            totals.ledger.iter().sum::<Area>(),
        );
        if booked == expected {
            Ok(totals)
        } else {
            Err(RunError(format!(
                "the ledger does not balance ({booked} booked, {expected} expected); this is a fault in podsim, so please report it with the scenario"
            )))
        }
    }
}
