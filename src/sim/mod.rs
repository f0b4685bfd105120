//! Runs one replication: the clock, the events, nodes' and jobs' lives, and the ledger. No I/O.

mod record;
mod totals;

pub use record::{
    AttemptRecord, Checkpoints, Holding, JobRecord, NodeRecord, Observer, WaitReason,
};
pub use totals::{Area, DisruptionTotals, TimelineRow, Totals, Usage, accelerator_seconds};

/// Why a replication could not be finished.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct RunError(pub String);
