//! How an attempt spends its time, worked out one stretch after another.

use std::ops::Range;

use super::world::{Job, Time, World};

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Startup,
    Saved,
    Unsaved,
    Write,
}

/// What a job has left to do.
#[derive(Clone, Copy)]
pub struct Progress {
    pub remaining: Time,
    has_checkpoint: bool,
}

/// An attempt from time 0.
#[derive(Clone)]
pub struct Course {
    stretches: Vec<(Phase, Range<Time>)>,
    /// Wall time for each unit of work.
    pub pace: f64,
    write: Option<Time>,
    /// To completion.
    pub length: Time,
    /// What the scheduler is told.
    pub expected: Time,
}

impl Progress {
    pub fn of(job: &Job) -> Self {
        Self {
            remaining: job.runtime,
            has_checkpoint: false,
        }
    }

    pub fn course(self, job: &Job, pace: f64) -> Course {
        let (mut stretches, mut length) = (Vec::new(), 0);
        let mut add = |phase, time| {
            stretches.push((phase, length..length + time));
            length += time;
        };
        let restore = if self.has_checkpoint { job.restore } else { 0 };
        add(Phase::Startup, job.startup + restore);
        let mut work = (self.remaining as f64 * pace).round() as Time;
        while let Some((interval, write)) = job.checkpoint.filter(|own| own.0 < work) {
            add(Phase::Unsaved, interval);
            add(Phase::Write, write);
            work -= interval;
        }
        add(Phase::Unsaved, work);
        Course {
            stretches,
            pace,
            write: job.checkpoint.map(|own| own.1),
            length,
            expected: job.time_limit.unwrap_or(length),
        }
    }

    pub fn advance(&mut self, course: &Course, spent: &[(Phase, Range<Time>)]) {
        let saved = spent.iter().filter(|(phase, _)| *phase == Phase::Saved);
        let wall: Time = saved.map(|(_, time)| time.end - time.start).sum();
        let work = (wall as f64 / course.pace).round() as Time;
        self.remaining -= work.min(self.remaining);
        self.has_checkpoint |= work > 0;
    }
}

impl Course {
    /// What the time came to if the attempt is cut after `elapsed`, with so much `notice`.
    pub fn cut(&self, elapsed: Time, notice: Time) -> Vec<(Phase, Range<Time>)> {
        if let Some(write) = self.write.filter(|&write| notice > 0 && notice >= write) {
            let startup = self.stretches[0].1.end;
            let stop = (elapsed - write).max(elapsed.min(startup));
            let mut spent = self.kept(stop);
            spent.push((Phase::Write, stop..elapsed));
            return spent;
        }
        let writes = self.stretches.iter().filter(|own| own.0 == Phase::Write);
        let mut ends = writes.map(|(_, time)| time.end);
        self.until(elapsed, ends.rfind(|&end| end <= elapsed).unwrap_or(0))
    }

    /// The same if all its work counts.
    pub fn kept(&self, elapsed: Time) -> Vec<(Phase, Range<Time>)> {
        self.until(elapsed, elapsed)
    }

    fn until(&self, elapsed: Time, saved_until: Time) -> Vec<(Phase, Range<Time>)> {
        let class = |(phase, time): &(Phase, Range<Time>)| {
            let is_saved = *phase == Phase::Unsaved && time.start < saved_until;
            let phase = if is_saved { Phase::Saved } else { *phase };
            (phase, time.start..time.end.min(elapsed))
        };
        let begun = self.stretches.iter().filter(|own| own.1.start < elapsed);
        begun.map(class).collect()
    }
}

/// That of the worst-placed slice.
pub fn slowdown(world: &World, slices: &[Vec<usize>]) -> f64 {
    let of_slice = |nodes: &Vec<usize>| {
        let levels = world.pool_of(nodes[0]).hardware.levels.iter().enumerate();
        let spans = |level| {
            let domain = world.domain(nodes[0], level);
            !nodes.iter().all(|node| domain.contains(node))
        };
        let spanned = levels.filter(|(level, _)| spans(*level));
        spanned.map(|(_, level)| level.slowdown).product()
    };
    slices.iter().map(of_slice).fold(1.0, f64::max)
}
