//! The metrics of jobs, for all of them and for each group.

use super::replication::Row;
use super::sample::Sample;
use crate::model::{Amount, JobState, Micros, Scenario, limits};
use crate::sim::JobRecord;

/// Each size class with the most accelerators that a job in it has.
const SIZES: [(&str, u64); 6] = [
    ("1", 1),
    ("2-8", 8),
    ("9-64", 64),
    ("65-512", 512),
    ("513-4096", 4_096),
    ("4097+", u64::MAX),
];

/// By `JobState as usize`.
const STATES: [&str; 7] = [
    "jobs_completed",
    "jobs_terminated",
    "jobs_failed",
    "jobs_timeout",
    "jobs_expired",
    "jobs_rejected",
    "jobs_unfinished",
];

#[derive(Default)]
pub struct Group {
    waits: Sample,
    recorded_waits: Sample,
    completion_times: Sample,
    slowdowns: f64,
    states: [u64; 7],
    /// Jobs whose deadline is decided, and those that met it.
    deadlines: (u64, u64),
    accelerator_seconds: f64,
}

/// What one job adds to each of its groups.
#[derive(Clone, Copy)]
struct Entry {
    state: JobState,
    wait: Option<Micros>,
    recorded_wait: Option<Micros>,
    /// With its bounded slowdown.
    completion_time: Option<(Micros, f64)>,
    met_deadline: Option<bool>,
    accelerator_seconds: f64,
}

impl Entry {
    fn of(job: &JobRecord<'_>, horizon: Option<Micros>) -> Self {
        let taken = job
            .end
            .filter(|_| job.state == JobState::Completed)
            .map(|end| end - job.submit);
        let is_decided = |deadline: &Micros| {
            job.state != JobState::Unfinished || Some(job.submit + *deadline) <= horizon
        };
        Self {
            state: job.state,
            wait: job.wait,
            recorded_wait: job.wait.and(job.recorded_wait),
            completion_time: taken.map(|taken| {
                (
                    taken,
                    (taken.0 as f64 / job.runtime.max(Micros::secs(10)).0 as f64).max(1.0),
                )
            }),
            met_deadline: job
                .deadline
                .filter(is_decided)
                .map(|deadline| taken.is_some_and(|taken| taken <= deadline)),
            accelerator_seconds: job
                .wait
                .map_or(0.0, |_| job.size().as_f64() * job.runtime.as_secs()),
        }
    }
}

impl Group {
    fn add(&mut self, entry: &Entry) {
        self.states[entry.state as usize] += 1;
        self.accelerator_seconds += entry.accelerator_seconds;
        if let Some(wait) = entry.wait {
            self.waits.add(wait);
        }
        if let Some(wait) = entry.recorded_wait {
            self.recorded_waits.add(wait);
        }
        if let Some((time, slowdown)) = entry.completion_time {
            self.completion_times.add(time);
            self.slowdowns += slowdown;
        }
        if let Some(met) = entry.met_deadline {
            self.deadlines = (self.deadlines.0 + 1, self.deadlines.1 + u64::from(met));
        }
    }

    fn submitted(&self) -> u64 {
        self.states.iter().sum()
    }

    pub fn rows(&mut self) -> Vec<Row> {
        let per = |total: f64, count: u64| (count > 0).then(|| total / count as f64);
        let [p50, p95, p99] = self.waits.percentiles([50, 95, 99]);
        let mut rows = vec![
            ("wait_mean_s", self.waits.mean()),
            ("wait_p50_s", p50),
            ("wait_p95_s", p95),
            ("wait_p99_s", p99),
            ("wait_max_s", self.waits.max()),
        ];
        if !self.recorded_waits.is_empty() {
            let [p50, p95] = self.recorded_waits.percentiles([50, 95]);
            rows.extend([
                ("recorded_wait_mean_s", self.recorded_waits.mean()),
                ("recorded_wait_p50_s", p50),
                ("recorded_wait_p95_s", p95),
            ]);
        }
        let [p50, p95] = self.completion_times.percentiles([50, 95]);
        rows.extend([
            ("jct_mean_s", self.completion_times.mean()),
            ("jct_p50_s", p50),
            ("jct_p95_s", p95),
            (
                "bounded_slowdown_mean",
                per(self.slowdowns, self.states[JobState::Completed as usize]),
            ),
            ("jobs_submitted", Some(self.submitted() as f64)),
        ]);
        rows.extend(
            STATES
                .into_iter()
                .zip(self.states.map(|count| Some(count as f64))),
        );
        rows.extend([
            (
                "deadline_met_share",
                per(self.deadlines.1 as f64, self.deadlines.0),
            ),
            (
                "accelerator_hours",
                Some(self.accelerator_seconds / 3_600.0),
            ),
        ]);
        rows
    }
}

/// The jobs submitted in the window.
pub struct JobGroups<'a> {
    scenario: &'a Scenario,
    pub all: Group,
    /// These two are empty where their one group would be the same as `all`.
    pub workloads: Vec<Group>,
    pub pools: Vec<Group>,
    /// By the account's symbol.
    accounts: Vec<(String, Group)>,
    sizes: [Group; SIZES.len()],
    periods: Vec<Group>,
}

impl<'a> JobGroups<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let groups = |count: usize, needed: bool| {
            (0..if needed { count } else { 0 })
                .map(|_| Group::default())
                .collect()
        };
        let (workloads, pools) = (&scenario.workloads, &scenario.pools);
        Self {
            scenario,
            all: Group::default(),
            workloads: groups(
                workloads.len(),
                workloads.len() > 1 || workloads.iter().any(|workload| workload.is_filler()),
            ),
            pools: groups(pools.len(), pools.len() > 1),
            accounts: Vec::new(),
            sizes: Default::default(),
            periods: Vec::new(),
        }
    }

    pub fn add(&mut self, job: &JobRecord<'_>) {
        let scenario = self.scenario;
        if job.submit < scenario.warmup {
            return;
        }
        let mut entry = Entry::of(job, scenario.horizon);
        if let Some(group) = self.workloads.get_mut(job.id.workload as usize) {
            group.add(&entry);
        }
        entry.wait = entry
            .wait
            .filter(|_| !scenario.workloads[job.id.workload as usize].is_filler());
        self.all.add(&entry);
        if let Some(group) = job.pool.and_then(|pool| self.pools.get_mut(pool)) {
            group.add(&entry);
        }
        if let Some((symbol, name)) = job.account {
            self.accounts.resize_with(
                self.accounts.len().max(symbol.index() + 1),
                Default::default,
            );
            let account = &mut self.accounts[symbol.index()];
            if account.0.is_empty() {
                name.clone_into(&mut account.0);
            }
            account.1.add(&entry);
        }
        self.sizes[SIZES.partition_point(|class| Amount::whole(class.1) < job.size())].add(&entry);
        if let Some(period) = scenario.period {
            self.period(
                (((job.submit - scenario.warmup).0 / period.0) as usize).min(limits::PERIODS),
            )
            .add(&entry);
        }
    }

    pub fn period(&mut self, period: usize) -> &mut Group {
        self.periods
            .resize_with(self.periods.len().max(period + 1), Group::default);
        &mut self.periods[period]
    }

    pub fn accounts_by_name(&mut self) -> impl Iterator<Item = (&str, &mut Group)> {
        let mut used: Vec<_> = self
            .accounts
            .iter_mut()
            .filter(|account| account.1.submitted() > 0)
            .map(|(name, group)| (name.as_str(), group))
            .collect();
        used.sort_by_key(|account| account.0);
        used.into_iter()
    }

    pub fn sizes_in_use(&mut self) -> impl Iterator<Item = (&str, &mut Group)> {
        SIZES
            .iter()
            .map(|class| class.0)
            .zip(&mut self.sizes)
            .filter(|class| class.1.submitted() > 0)
    }
}
