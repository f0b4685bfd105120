//! The plan of an attempt: startup, then work, with pauses to write checkpoints.

use std::num::NonZeroU32;

use super::{CheckpointInterval, Micros, Pace};

/// What a job has left to do, and how it saves what it has done.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    /// The work that no checkpoint holds, at speed 1.
    pub remaining: Micros,
    /// The work that only a quick checkpoint holds, at speed 1.
    pub in_memory: Micros,
    /// Startup, plus restore if there is a checkpoint to resume from.
    pub setup: Micros,
    pub time_limit: Option<Micros>,
    /// Whether a limit that is too short is raised, as for a job that really ran.
    pub never_times_out: bool,
    pub checkpointing: Option<Checkpointing>,
    /// The work between quick checkpoints, or zero if it writes none.
    pub quick_interval: Micros,
    pub quick_write: Micros,
    pub elastic: Option<Elastic>,
}

/// The sizes of a job that can run on fewer than all its slices. Its work is measured on all.
#[derive(Clone, Copy, Debug)]
pub struct Elastic {
    pub slices: u32,
    /// Below `slices`.
    pub min_slices: NonZeroU32,
}

#[derive(Clone, Copy, Debug)]
pub struct Checkpointing {
    pub interval: CheckpointInterval<Micros>,
    pub write: Option<Micros>,
    /// In bytes; used where there is no `write`.
    pub size: f64,
}

/// How an attempt goes if nothing disturbs it.
///
/// Work is measured in the wall time that it takes under this plan, from the job's last durable
/// checkpoint.
#[derive(Clone, Copy, Debug, Default)]
pub struct AttemptPlan {
    pub setup: Micros,
    /// The work that a quick checkpoint holds when the attempt starts.
    pub resumed: Micros,
    /// The work at which the job completes.
    pub work: Micros,
    pub checkpoints: CheckpointSchedule,
    /// Wall time for each unit of the job's work.
    pub stretch: f64,
    /// The part of `stretch` that the placement causes.
    pub slowdown: f64,
    /// The time to completion; for an elastic job, on its `min_slices`.
    pub length: Micros,
    /// The length that the scheduler is told.
    pub expected: Micros,
}

/// When checkpoints are due. Those of both tiers are numbered together, from 1.
#[derive(Clone, Copy, Debug)]
pub struct CheckpointSchedule {
    /// The work between durable checkpoints; [`Micros::NEVER`] if there are none.
    pub interval: Micros,
    pub write: Micros,
    /// Equal to `interval` if there are no quick checkpoints.
    quick_interval: Micros,
    quick_write: Micros,
    /// Every checkpoint whose number is a multiple of this is durable.
    cycle: i64,
}

impl Work {
    /// The plan of an attempt on so many nodes. `stretch` is `slowdown` ÷ the speed to plan with.
    pub fn plan(&self, pace: &Pace, nodes: u32, slowdown: f64, stretch: f64) -> AttemptPlan {
        let (resumed, left) = (
            self.in_memory.scaled(stretch),
            self.remaining.scaled(stretch),
        );
        let mut plan = AttemptPlan {
            setup: self.setup,
            resumed,
            work: resumed + left,
            checkpoints: CheckpointSchedule::default(),
            stretch,
            slowdown,
            length: self.setup + left,
            expected: Micros::ZERO,
        };
        if self.elastic.is_some()
            || self.checkpointing.is_some()
            || self.quick_interval > Micros::ZERO
        {
            self.lengthen(&mut plan, pace, nodes, left);
        }
        plan.expected = match self.time_limit {
            Some(limit) if self.never_times_out => limit.max(plan.length),
            Some(limit) => limit,
            None => plan.length,
        };
        plan
    }

    /// Allows for running on fewer than all slices, and for writing checkpoints.
    #[inline(never)]
    fn lengthen(&self, plan: &mut AttemptPlan, pace: &Pace, mut nodes: u32, left: Micros) {
        if let Some(Elastic { slices, min_slices }) = self.elastic {
            plan.length = self.setup + left.scaled(f64::from(slices) / f64::from(min_slices.get()));
            nodes = (nodes / min_slices).saturating_mul(slices);
        }
        let schedule = self.checkpoint_schedule(pace, nodes);
        plan.checkpoints = schedule;
        plan.length += schedule.writing(schedule.due_by(plan.resumed), plan.last_checkpoint());
    }

    fn checkpoint_schedule(&self, pace: &Pace, nodes: u32) -> CheckpointSchedule {
        let mut schedule = CheckpointSchedule::default();
        if let Some(durable) = &self.checkpointing {
            let by_size = |rate| Micros::from_secs(durable.size / rate);
            let write = durable.write.or(pace.storage_throughput.map(by_size));
            schedule.write = write.unwrap_or_default();
            schedule.interval = match durable.interval {
                CheckpointInterval::Every(interval) => interval.max(Micros::TICK),
                CheckpointInterval::Optimal => pace
                    .optimal_interval(nodes, schedule.write)
                    .unwrap_or(Micros::NEVER),
            };
        }
        schedule.quick_interval = schedule.interval;
        if self.quick_interval > Micros::ZERO && self.quick_interval < schedule.interval {
            schedule.quick_interval = self.quick_interval;
            schedule.quick_write = self.quick_write;
            schedule.cycle += (schedule.interval.0 - 1) / self.quick_interval.0;
        }
        schedule
    }
}

impl AttemptPlan {
    /// Converts this plan's work to the job's, of which `all` lies past its durable checkpoint.
    pub fn job_work(&self, work: Micros, all: Micros) -> Micros {
        if work >= self.work {
            all
        } else {
            work.scaled(1.0 / self.stretch).min(all)
        }
    }

    /// The number of the last checkpoint. None is written when the work is done.
    pub fn last_checkpoint(&self) -> i64 {
        self.checkpoints
            .due_by((self.work - Micros::TICK).max(self.resumed))
    }
}

impl Default for CheckpointSchedule {
    fn default() -> Self {
        Self {
            interval: Micros::NEVER,
            write: Micros::ZERO,
            quick_interval: Micros::NEVER,
            quick_write: Micros::ZERO,
            cycle: 1,
        }
    }
}

impl CheckpointSchedule {
    /// The work at which this checkpoint is due.
    pub fn due(&self, number: i64) -> Micros {
        self.interval.times(number / self.cycle) + self.quick_interval.times(number % self.cycle)
    }

    /// How many checkpoints are due at `work` or before.
    pub fn due_by(&self, work: Micros) -> i64 {
        if work < self.quick_interval {
            return 0;
        }
        work.0 / self.interval.0 * self.cycle + work.0 % self.interval.0 / self.quick_interval.0
    }

    /// The number of the last durable checkpoint up to `number`, or 0.
    pub fn durable_by(&self, number: i64) -> i64 {
        number - number % self.cycle
    }

    /// The number of the last quick checkpoint up to `number`, or 0.
    pub fn quick_by(&self, number: i64) -> i64 {
        let mut last_two = (0..=number).rev().take(2);
        last_two.find(|n| n % self.cycle > 0).unwrap_or(0)
    }

    /// The time that it takes to write the checkpoints after number `from`, up to number `to`.
    pub fn writing(&self, from: i64, to: i64) -> Micros {
        if from == to {
            return Micros::ZERO;
        }
        let durable = to / self.cycle - from / self.cycle;
        self.write.times(durable) + self.quick_write.times(to - from - durable)
    }
}

/// Whether a job has time for a last checkpoint. No notice at all gives no chance of one.
pub fn saves_on_notice(notice: Micros, write: Micros) -> bool {
    notice > Micros::ZERO && notice >= write
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_checkpoint_is_written_when_the_work_is_done() {
        let mut work = Work {
            remaining: Micros(900),
            setup: Micros(20),
            checkpointing: Some(Checkpointing {
                interval: CheckpointInterval::Every(Micros(300)),
                write: Some(Micros(10)),
                size: 0.0,
            }),
            ..Work::default()
        };
        let length = |work: &Work| work.plan(&Pace::default(), 1, 1.0, 1.0).length;
        // 20 + 300 + 10 + 300 + 10 + 300.
        assert_eq!(length(&work), Micros(940));
        // Quick ones at 100, 200, 400, 500, 700 and 800, but not where a durable one is due.
        (work.quick_interval, work.quick_write) = (Micros(100), Micros(1));
        assert_eq!(length(&work), Micros(946));
    }
}
