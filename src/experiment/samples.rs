//! What is kept of each replication, and the summary over them.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::metrics::Estimate;

/// One scenario's results over its replications.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Results {
    pub window: Window,
    pub metrics: IndexMap<String, Estimate>,
    /// Mean accelerator-seconds, by bucket.
    pub ledger: IndexMap<String, f64>,
}

/// The time that was measured; the mean where replications differ.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Window {
    pub start_s: f64,
    pub end_s: f64,
}
