//! Runs one replication: the clock, the events, nodes' and jobs' lives, and the ledger. No I/O.

mod agenda;
mod arrivals;
mod attempts;
mod ends;
mod engine;
mod jobs;
mod ledger;
mod nodes;
mod passes;
mod pools;
mod record;
mod rollout;
mod split;
mod strikes;
mod striking;
mod timeline;
mod totals;

pub use crate::scheduler::WaitReason;
pub use engine::run;
pub use record::{AttemptRecord, Checkpoints, Holding, JobRecord, NodeRecord, Observer};
pub use totals::{Area, DisruptionTotals, TimelineRow, Totals, Usage, accelerator_seconds};

use crate::scheduler::PolicyError;

/// Why a replication could not be finished.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct RunError(pub String);

impl From<PolicyError> for RunError {
    fn from(error: PolicyError) -> Self {
        Self(error.0)
    }
}
