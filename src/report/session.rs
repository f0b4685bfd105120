//! An attempt as a TensorFlow session would log it.

use crate::model::{Micros, Outcome};
use crate::sim::AttemptRecord;

/// With the numbers of TensorFlow's `SessionLog`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Start = 1,
    Stop = 2,
    Checkpoint = 3,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Start => "START",
            Self::Stop => "STOP",
            Self::Checkpoint => "CHECKPOINT",
        }
    }
}

/// An attempt that is cut, or still runs, logs no STOP.
pub fn stops(attempt: &AttemptRecord<'_>) -> bool {
    matches!(attempt.outcome, Outcome::Completed | Outcome::Timeout)
}

/// Each entry's time, status and work done.
pub fn log(attempt: &AttemptRecord<'_>) -> impl Iterator<Item = (Micros, Status, Micros)> {
    let checkpoints = attempt.checkpoint_times();
    [(attempt.start, Status::Start, attempt.resumed_from)]
        .into_iter()
        .chain(checkpoints.map(|(time, work)| (time, Status::Checkpoint, work)))
        .chain(stops(attempt).then_some((attempt.end, Status::Stop, attempt.reached)))
}
