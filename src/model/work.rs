//! How an attempt spends its time: startup, then work, pausing for checkpoints.

use super::{Cause, CheckpointInterval, Drain, Micros, PoolId, Scenario, Scope, Timing};

/// What a job has left to do, and what surrounds it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    /// The work that is not yet saved, at speed 1.
    pub remaining: Micros,
    /// Startup, plus restore if there is a checkpoint to resume from.
    pub setup: Micros,
    pub time_limit: Option<Micros>,
    /// Whether a limit that is too short is raised, as for a job that really ran.
    pub never_times_out: bool,
    pub checkpointing: Option<Checkpointing>,
}

#[derive(Clone, Copy, Debug)]
pub struct Checkpointing {
    pub interval: CheckpointInterval<Micros>,
    pub write: Option<Micros>,
    /// In bytes; used where there is no `write`.
    pub size: f64,
}

/// What a pool does to the attempts on it.
#[derive(Clone, Debug)]
pub struct Pace {
    pub speed: f64,
    storage_throughput: Option<f64>,
    hazards: Vec<Hazard>,
}

/// One source of interruptions.
#[derive(Clone, Copy, Debug)]
struct Hazard {
    /// Strikes a second on each group of nodes.
    rate: f64,
    /// The nodes that one strike takes.
    group: u32,
    notice: Micros,
}

/// The plan of one attempt, in wall time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Course {
    pub setup: Micros,
    pub work: Micros,
    /// Work between checkpoints; positive.
    pub interval: Option<Micros>,
    pub write: Micros,
    /// Wall time for each unit of the job's work.
    pub stretch: f64,
    /// The part of `stretch` that the placement causes.
    pub slowdown: f64,
    /// To completion, if nothing cuts it.
    pub length: Micros,
    /// What the scheduler is told. The attempt never lasts longer.
    pub expected: Micros,
}

/// The time that an attempt has spent in each phase, up to some moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Phases {
    pub setup: Micros,
    pub work: Micros,
    pub writing: Micros,
    /// Writes that have ended.
    pub checkpoints: i64,
}

impl Work {
    /// The course of an attempt on so many nodes. `stretch` is `slowdown` ÷ the speed to plan with.
    pub fn course(&self, pace: &Pace, nodes: u32, slowdown: f64, stretch: f64) -> Course {
        let work = self.remaining.scaled(stretch);
        let mut course = Course {
            setup: self.setup,
            work,
            stretch,
            slowdown,
            ..Course::default()
        };
        course.length = self.setup + work;
        if let Some(checkpointing) = &self.checkpointing {
            let by_size = || {
                pace.storage_throughput
                    .map(|rate| Micros::from_secs(checkpointing.size / rate))
            };
            course.write = checkpointing.write.or_else(by_size).unwrap_or_default();
            course.interval = match checkpointing.interval {
                CheckpointInterval::Every(interval) => Some(interval.max(Micros::TICK)),
                CheckpointInterval::Optimal => pace.optimal_interval(nodes, course.write),
            };
            course.length += course.write.times(course.writes());
        }
        course.expected = match self.time_limit {
            Some(limit) if self.never_times_out => limit.max(course.length),
            Some(limit) => limit,
            None => course.length,
        };
        course
    }
}

impl Course {
    /// How long the attempt lasts if nothing cuts it.
    pub fn duration(&self) -> Micros {
        self.length.min(self.expected)
    }

    /// None is written when the work is done.
    fn writes(&self) -> i64 {
        self.interval
            .map_or(0, |interval| (self.work.0 - 1).max(0) / interval.0)
    }

    pub fn phases(&self, elapsed: Micros) -> Phases {
        let setup = elapsed.min(self.setup);
        let after_setup = elapsed - setup;
        let Some(interval) = self.interval else {
            return Phases {
                setup,
                work: after_setup,
                ..Phases::default()
            };
        };
        let cycle = interval + self.write;
        let checkpoints = (after_setup.0 / cycle.0).min(self.writes());
        let into_cycle = after_setup - cycle.times(checkpoints);
        let work = interval.times(checkpoints) + into_cycle.min(interval);
        Phases {
            setup,
            work,
            writing: after_setup - work,
            checkpoints,
        }
    }
}

impl Pace {
    pub fn of(scenario: &Scenario, id: PoolId) -> Self {
        let pool = &scenario.pools[id];
        let own = pool.node_ids();
        let mut hazards = Vec::new();
        for disruption in &scenario.disruptions {
            let waits =
                disruption.drain == Drain::TaskCompletion && disruption.drain_timeout.is_none();
            let ranges = disruption
                .nodes
                .iter()
                .filter(|range| own.contains(&range.start));
            let exposed =
                ranges.map(|range| range.len()).sum::<usize>() as f64 / f64::from(pool.nodes);
            if exposed == 0.0 || (waits && disruption.cause != Cause::Failure) {
                continue;
            }
            let scope = match &disruption.scope {
                Scope::Node => 1,
                Scope::Level(name) => pool
                    .level(name)
                    .map_or(1, |level| pool.topology[level].nodes),
                Scope::Pool => pool.nodes,
            };
            let (rate, group) = match &disruption.timing {
                Timing::Interval { gap, .. } => (exposed / gap.mean(), scope),
                Timing::At { every: None, .. } => continue,
                Timing::At {
                    times,
                    every: Some(every),
                } => (exposed * times.len() as f64 / every.as_secs(), pool.nodes),
                Timing::Outages(outages) => {
                    let span = outages
                        .iter()
                        .map(|outage| outage.start)
                        .max()
                        .unwrap_or_default();
                    let count = outages
                        .iter()
                        .filter(|outage| own.contains(&outage.node))
                        .count();
                    (count as f64 / f64::from(pool.nodes) / span.as_secs(), 1)
                }
                Timing::Capacity(steps) => {
                    // Nodes lost for each node-second that could be had. A fall takes neighbours together.
                    let pairs = || steps.iter().zip(steps.iter().skip(1));
                    let lost: f64 = pairs()
                        .map(|(a, b)| f64::from(a.1.saturating_sub(b.1)))
                        .sum();
                    let had: f64 = pairs()
                        .map(|(a, b)| f64::from(a.1) * (b.0 - a.0).as_secs())
                        .sum();
                    (lost / had, pool.nodes)
                }
            };
            if rate.is_finite() {
                hazards.push(Hazard {
                    rate,
                    group,
                    notice: disruption.notice,
                });
            }
        }
        if let Some(lifetime) = pool.max_lifetime {
            hazards.push(Hazard {
                rate: 1.0 / lifetime.as_secs(),
                group: pool.nodes,
                notice: Micros::ZERO,
            });
        }
        Self {
            speed: pool.speed,
            storage_throughput: pool.storage_throughput,
            hazards,
        }
    }

    /// `None` if nothing can cost the job work: strikes with notice enough for a write do not.
    fn optimal_interval(&self, nodes: u32, write: Micros) -> Option<Micros> {
        let costly = self
            .hazards
            .iter()
            .filter(|hazard| !saves_on_notice(hazard.notice, write));
        let rate: f64 = costly
            .map(|hazard| hazard.rate * f64::from(nodes.div_ceil(hazard.group)))
            .sum();
        (rate > 0.0).then(|| {
            Micros::from_secs(daly_interval(write.as_secs(), 1.0 / rate)).max(Micros::secs(1))
        })
    }
}

/// Whether a job has time for a last checkpoint. No notice at all gives no chance of one.
pub fn saves_on_notice(notice: Micros, write: Micros) -> bool {
    notice > Micros::ZERO && notice >= write
}

/// J. T. Daly, "A higher order estimate of the optimum checkpoint interval for restart dumps", 2006.
fn daly_interval(write: f64, mean_time_to_failure: f64) -> f64 {
    let ratio = write / (2.0 * mean_time_to_failure);
    if ratio >= 1.0 {
        return mean_time_to_failure;
    }
    (2.0 * write * mean_time_to_failure).sqrt() * (1.0 + ratio.sqrt() / 3.0 + ratio / 9.0) - write
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dalys_interval_matches_the_numerical_optimum() {
        assert!((daly_interval(300.0, 21_600.0) - 3_402.8).abs() < 0.05);
        assert_eq!(daly_interval(300.0, 100.0), 100.0);
    }

    #[test]
    fn no_checkpoint_is_written_when_the_work_is_done() {
        let checkpointing = Checkpointing {
            interval: CheckpointInterval::Every(Micros(300)),
            write: Some(Micros(10)),
            size: 0.0,
        };
        let work = Work {
            remaining: Micros(900),
            setup: Micros(20),
            checkpointing: Some(checkpointing),
            ..Work::default()
        };
        let pace = Pace {
            speed: 1.0,
            storage_throughput: None,
            hazards: Vec::new(),
        };
        let course = work.course(&pace, 1, 1.0, 1.0);
        // 20 + 300 + 10 + 300 + 10 + 300.
        assert_eq!(course.length, Micros(940));
        let phases = |setup, work, writing, checkpoints| Phases {
            setup: Micros(setup),
            work: Micros(work),
            writing: Micros(writing),
            checkpoints,
        };
        assert_eq!(course.phases(Micros(15)), phases(15, 0, 0, 0));
        assert_eq!(course.phases(Micros(329)), phases(20, 300, 9, 0));
        assert_eq!(course.phases(Micros(330)), phases(20, 300, 10, 1));
        assert_eq!(course.phases(Micros(940)), phases(20, 900, 20, 2));
    }
}
