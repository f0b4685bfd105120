//! The metrics of one replication.

use indexmap::IndexMap;

use crate::model::Scenario;
use crate::scheduler::Policies;
use crate::sim::{Observer, RunError, Totals};

/// What one replication measured.
#[derive(Clone, Debug)]
pub struct Replication {
    /// Every metric by its dotted name, in the order of outputs. One with no data is `None`.
    /// Accounts, size classes and periods with no job are left out, so names can differ between replications.
    pub metrics: IndexMap<String, Option<f64>>,
    pub totals: Totals,
    /// The last submission by a workload that is not a filler.
    pub last_submit: Option<crate::model::Micros>,
    /// How many jobs had no `time_limit`, so that the scheduler knew their true length.
    pub jobs_without_limit: u64,
    /// The first job that was rejected, if any was, warmup included.
    pub first_rejected: Option<crate::model::JobId>,
}

/// Runs one replication and measures it. `observer` sees its records too.
pub fn measure(
    _scenario: &Scenario,
    _policies: &Policies,
    _replication: u32,
    _observer: &mut dyn Observer,
) -> Result<Replication, RunError> {
    Err(RunError("the engine is not built yet".to_owned()))
}
