//! The metrics of jobs, for all of them and for each group.

use super::replication::Row;
use super::sample::Sample;
use super::{Group, Grouping, Measure};
use crate::cluster::grown;
use crate::model::{Amount, JobState, Micros, Scenario, Symbol, limits};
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

/// The groups by size, from the smallest up.
pub fn size_classes() -> impl Iterator<Item = Group> {
    SIZES
        .iter()
        .map(|class| Group::new(Grouping::Size, class.0))
}

/// The groupings by a name that jobs carry.
const BY_NAME: [Grouping; 4] = [
    Grouping::Account,
    Grouping::User,
    Grouping::Qos,
    Grouping::Partition,
];

/// A job's name in each of those, with a small number that is the same for the same name throughout
/// the run.
fn names<'a>(job: &JobRecord<'a>) -> [Option<(usize, &'a str)>; BY_NAME.len()] {
    let numbered = |(symbol, name): (Symbol, &'a str)| (symbol.index(), name);
    [
        job.account.map(numbered),
        job.user.map(numbered),
        job.qos.map(numbered),
        job.partition,
    ]
}

/// A log may have thousands of users, so each gets only these metrics.
const OF_USERS: &[Measure] = &[
    Measure::WaitMean,
    Measure::WaitP95,
    Measure::EligibleWaitMean,
    Measure::RecordedWaitMean,
    Measure::JobsSubmitted,
    Measure::JobsExpired,
    Measure::JobsNeverStarted,
    Measure::NeverStartedShare,
    Measure::AcceleratorHours,
];

/// Of more users than this, those that ask for the most accelerator time get metrics.
const MOST_USERS: usize = 1_000;

/// What has been added up of one group's jobs.
#[derive(Default)]
pub struct Tally {
    waits: Sample,
    /// Of the jobs in `waits`, those that never started.
    never_started: u64,
    /// `None` while they are the same as `waits`, as in most runs they stay.
    eligible_waits: Option<Box<Sample>>,
    recorded_waits: Sample,
    /// The sum of the simulated waits of the jobs in `recorded_waits`.
    replayed_waiting: f64,
    completion_times: Sample,
    slowdowns: f64,
    /// By `JobState as usize`.
    states: [u64; JobState::ALL.len()],
    /// Jobs whose deadline is decided, and those that met it.
    deadlines: (u64, u64),
    accelerator_seconds: f64,
}

/// What one job adds to each of its groups.
#[derive(Clone, Copy)]
struct Entry {
    state: JobState,
    has_started: bool,
    wait: Option<Micros>,
    /// The part of `wait` in which it was free to start; `None` if it never was.
    eligible_wait: Option<Micros>,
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
            has_started: job.start.is_some(),
            wait: job.wait,
            eligible_wait: (job.wait.zip(job.eligible))
                .map(|(wait, eligible)| job.submit + wait - eligible),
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

impl Tally {
    fn add(&mut self, entry: &Entry) {
        self.states[entry.state as usize] += 1;
        self.accelerator_seconds += entry.accelerator_seconds;
        if let Some(wait) = entry.wait {
            if entry.eligible_wait != entry.wait || self.eligible_waits.is_some() {
                self.add_eligible_wait(entry.eligible_wait);
            }
            self.waits.add(wait);
            self.never_started += u64::from(!entry.has_started);
        }
        if let Some(wait) = entry.recorded_wait {
            self.recorded_waits.add(wait);
            self.replayed_waiting += entry.wait.unwrap_or_default().as_secs();
        }
        if let Some((time, slowdown)) = entry.completion_time {
            self.completion_times.add(time);
            self.slowdowns += slowdown;
        }
        if let Some(met) = entry.met_deadline {
            self.deadlines = (self.deadlines.0 + 1, self.deadlines.1 + u64::from(met));
        }
    }

    #[inline(never)]
    fn add_eligible_wait(&mut self, wait: Option<Micros>) {
        let waits = (self.eligible_waits).get_or_insert_with(|| Box::new(self.waits.clone()));
        wait.into_iter().for_each(|wait| waits.add(wait));
    }

    fn submitted(&self) -> u64 {
        self.states.iter().sum()
    }

    pub fn rows(&mut self) -> Vec<Row> {
        let per = |total: f64, count: u64| (count > 0).then(|| total / count as f64);
        let [p50, p95, p99] = self.waits.percentiles([50, 95, 99]);
        let mut rows = vec![
            (Measure::WaitMean, self.waits.mean()),
            (Measure::WaitP50, p50),
            (Measure::WaitP95, p95),
            (Measure::WaitP99, p99),
            (Measure::WaitMax, self.waits.max()),
        ];
        let eligible = match &mut self.eligible_waits {
            Some(waits) => [waits.mean(), waits.percentiles([95])[0]],
            None => [self.waits.mean(), p95],
        };
        rows.extend(
            [Measure::EligibleWaitMean, Measure::EligibleWaitP95]
                .into_iter()
                .zip(eligible),
        );
        if !self.recorded_waits.is_empty() {
            let [p50, p95] = self.recorded_waits.percentiles([50, 95]);
            rows.extend([
                (
                    Measure::RecordedShare,
                    per(self.recorded_waits.count() as f64, self.waits.count()),
                ),
                (
                    Measure::ReplayedWaitMean,
                    per(self.replayed_waiting, self.recorded_waits.count()),
                ),
                (Measure::RecordedWaitMean, self.recorded_waits.mean()),
                (Measure::RecordedWaitP50, p50),
                (Measure::RecordedWaitP95, p95),
            ]);
        }
        let [p50, p95] = self.completion_times.percentiles([50, 95]);
        rows.extend([
            (Measure::JctMean, self.completion_times.mean()),
            (Measure::JctP50, p50),
            (Measure::JctP95, p95),
            (
                Measure::BoundedSlowdownMean,
                per(self.slowdowns, self.completion_times.count()),
            ),
            (Measure::JobsSubmitted, Some(self.submitted() as f64)),
        ]);
        rows.extend(
            JobState::ALL
                .map(Measure::jobs)
                .into_iter()
                .zip(self.states.map(|count| Some(count as f64))),
        );
        rows.extend([
            (Measure::JobsNeverStarted, Some(self.never_started as f64)),
            (
                Measure::NeverStartedShare,
                per(self.never_started as f64, self.waits.count()),
            ),
            (
                Measure::DeadlineMetShare,
                per(self.deadlines.1 as f64, self.deadlines.0),
            ),
            (
                Measure::AcceleratorHours,
                Some(self.accelerator_seconds / 3_600.0),
            ),
        ]);
        rows
    }
}

type Named = (Group, Tally);

/// The jobs submitted in the window.
pub struct JobGroups<'a> {
    scenario: &'a Scenario,
    pub all: Tally,
    /// These two are empty where their one group would be the same as `all`.
    pub workloads: Vec<Tally>,
    pub pools: Vec<Tally>,
    /// For each of [`BY_NAME`], by the name's number.
    named: [Vec<Option<Box<Named>>>; BY_NAME.len()],
    sizes: [Tally; SIZES.len()],
    /// By size class, the time in attempts and the interruptions of the window, whenever the jobs came.
    exposure: [(f64, u64); SIZES.len()],
    periods: Vec<Tally>,
}

impl<'a> JobGroups<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let groups = |count: usize, needed: bool| {
            (0..if needed { count } else { 0 })
                .map(|_| Tally::default())
                .collect()
        };
        let (workloads, pools) = (&scenario.workloads, &scenario.pools);
        Self {
            scenario,
            all: Tally::default(),
            workloads: groups(
                workloads.len(),
                workloads.len() > 1 || workloads.iter().any(|workload| workload.refills()),
            ),
            pools: groups(pools.len(), pools.len() > 1),
            named: Default::default(),
            sizes: Default::default(),
            exposure: Default::default(),
            periods: Vec::new(),
        }
    }

    pub fn add(&mut self, job: &JobRecord<'_>) {
        let scenario = self.scenario;
        let class = (SIZES
            .iter()
            .filter(|class| Amount::whole(class.1) < job.size()))
        .count();
        self.exposure[class].0 += job.time_held.as_secs();
        self.exposure[class].1 += u64::from(job.interruptions);
        if job.submit < scenario.warmup {
            return;
        }
        let mut entry = Entry::of(job, scenario.horizon);
        let workload = &scenario.workloads[job.id.workload as usize];
        if workload.replicas().is_some() {
            entry.completion_time = None;
        }
        if let Some(group) = self.workloads.get_mut(job.id.workload as usize) {
            group.add(&entry);
        }
        entry.wait = entry.wait.filter(|_| !workload.refills());
        self.all.add(&entry);
        if let Some(group) = job.pool.and_then(|pool| self.pools.get_mut(pool)) {
            group.add(&entry);
        }
        for (grouping, name) in names(job).into_iter().enumerate() {
            if let Some(name) = name {
                self.add_named(grouping, name, &entry);
            }
        }
        self.sizes[class].add(&entry);
        if let Some(period) = scenario.period {
            self.period(
                (((job.submit - scenario.warmup).0 / period.0) as usize).min(limits::PERIODS),
            )
            .add(&entry);
        }
    }

    #[inline(never)]
    fn add_named(&mut self, grouping: usize, (number, name): (usize, &str), entry: &Entry) {
        let by = BY_NAME[grouping];
        let new = || {
            std::hint::cold_path();
            Box::new((Group::new(by, name), Tally::default()))
        };
        let group = grown(&mut self.named[grouping], number).get_or_insert_with(new);
        group.1.add(&Entry {
            completion_time: entry.completion_time.filter(|_| by != Grouping::User),
            ..*entry
        });
    }

    pub fn period(&mut self, period: usize) -> &mut Tally {
        grown(&mut self.periods, period)
    }

    /// The groups of [`BY_NAME`] that have jobs; those of one grouping are sorted by name.
    pub fn named(&mut self) -> impl Iterator<Item = (&Group, Vec<Row>)> {
        self.named.iter_mut().zip(BY_NAME).flat_map(|(groups, by)| {
            let mut used: Vec<_> = groups
                .iter_mut()
                .flatten()
                .map(|group| &mut **group)
                .collect();
            if by == Grouping::User {
                used.sort_by(|a, b| (b.1.accelerator_seconds).total_cmp(&a.1.accelerator_seconds));
                used.truncate(MOST_USERS);
            }
            used.sort_by(|a, b| a.0.name.cmp(&b.0.name));
            used.into_iter().map(move |(group, tally)| {
                let mut rows = tally.rows();
                rows.retain(|row| by != Grouping::User || OF_USERS.contains(&row.0));
                (&*group, rows)
            })
        })
    }

    /// The mean time to interruption, of all jobs and then of each size class that ran.
    pub fn mtti(&self) -> impl Iterator<Item = (Option<Group>, Row)> {
        let all = (self.exposure.iter()).fold((0.0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        let classes = size_classes().map(Some).zip(self.exposure);
        let groups = [(None, all)].into_iter();
        (groups.chain(classes.filter(|(_, (time, _))| *time > 0.0))).map(|(group, (time, cuts))| {
            (
                group,
                (Measure::Mtti, (cuts > 0).then(|| time / cuts as f64)),
            )
        })
    }

    pub fn sizes_in_use(&mut self) -> impl Iterator<Item = (Group, &mut Tally)> {
        size_classes()
            .zip(&mut self.sizes)
            .filter(|class| class.1.submitted() > 0)
    }
}
