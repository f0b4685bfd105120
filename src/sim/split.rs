//! What an attempt's time came to, by arithmetic on its course.

use crate::model::{Course, Micros, Phases};

/// How much of an attempt's work outlives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeps {
    All,
    Checkpoints,
    /// It writes a last checkpoint, which ends as the attempt does.
    LastCheckpoint,
}

/// An attempt's wall time inside the window, by what became of it. The parts sum to that time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Split {
    pub startup: Micros,
    pub checkpoint: Micros,
    pub slowdown: Micros,
    pub saved: Micros,
    pub lost: Micros,
}

/// An attempt that has ended.
pub struct Ended<'a> {
    course: &'a Course,
    /// When it began to write its last checkpoint, else when it ended; from its start.
    stopped_working: Micros,
    pub phases: Phases,
    /// The wall time of the work that it keeps.
    pub kept: Micros,
}

impl<'a> Ended<'a> {
    pub fn new(course: &'a Course, elapsed: Micros, keeps: Keeps) -> Self {
        let stopped_working = match keeps {
            Keeps::LastCheckpoint => (elapsed - course.write).max(elapsed.min(course.setup)),
            _ => elapsed,
        };
        let mut ended = Self {
            course,
            stopped_working,
            phases: Phases::default(),
            kept: Micros::ZERO,
        };
        ended.phases = ended.phases_at(elapsed);
        ended.kept = if keeps == Keeps::Checkpoints {
            ended.checkpointed()
        } else {
            ended.phases.work
        };
        ended
    }

    /// The wall time of the work that regular checkpoints saved.
    pub fn checkpointed(&self) -> Micros {
        self.course
            .interval
            .unwrap_or_default()
            .times(self.phases.checkpoints)
    }

    fn phases_at(&self, elapsed: Micros) -> Phases {
        let working = elapsed.min(self.stopped_working);
        let mut phases = self.course.phases(working);
        phases.writing += elapsed - working;
        phases
    }

    /// Leaves out its first `unseen`, which lay in the warmup.
    pub fn split(&self, unseen: Micros) -> Split {
        let before = if unseen > Micros::ZERO {
            self.phases_at(unseen)
        } else {
            Phases::default()
        };
        let work = self.phases.work - before.work;
        let saved = (self.kept - before.work).max(Micros::ZERO);
        let at_full_speed = |time: Micros| time.scaled(1.0 / self.course.slowdown).min(time);
        let (saved, lost) = (at_full_speed(saved), at_full_speed(work - saved));
        Split {
            startup: self.phases.setup - before.setup,
            checkpoint: self.phases.writing - before.writing,
            slowdown: work - saved - lost,
            saved,
            lost,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_is_classed_by_its_fate_and_then_clipped() {
        // Startup to 20, work to 120, a write to 130, then work until the cut at 190; all at half speed.
        let course = Course {
            setup: Micros(20),
            work: Micros(1_000),
            interval: Some(Micros(100)),
            write: Micros(10),
            slowdown: 2.0,
            ..Course::default()
        };
        let split = |keeps, unseen| {
            let Split {
                startup,
                checkpoint,
                slowdown,
                saved,
                lost,
            } = Ended::new(&course, Micros(190), keeps).split(Micros(unseen));
            [startup.0, checkpoint.0, slowdown.0, saved.0, lost.0]
        };
        assert_eq!(split(Keeps::Checkpoints, 0), [20, 10, 80, 50, 30]);
        assert_eq!(split(Keeps::Checkpoints, 100), [0, 10, 40, 10, 30]);
        assert_eq!(split(Keeps::LastCheckpoint, 0), [20, 20, 75, 75, 0]);
        assert_eq!(split(Keeps::LastCheckpoint, 185), [0, 5, 0, 0, 0]);
    }
}
