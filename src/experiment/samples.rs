//! What is kept of each replication, and the summary over them.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::signs::Signs;
use crate::metrics::{Estimate, Replication, glossary};
use crate::model::Bucket;
use crate::scenario::Resolved;
use crate::sim::accelerator_seconds;

/// One replication. Sweeps store these, so the fields are part of the folder's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub metrics: IndexMap<String, Option<f64>>,
    window: Window,
    /// Accelerator-seconds, by `Bucket as usize`.
    ledger: Vec<f64>,
    signs: Signs,
}

impl Sample {
    pub fn new(resolved: &Resolved, replication: Replication) -> Self {
        let totals = &replication.totals;
        Self {
            window: Window {
                start_s: totals.start.as_secs(),
                end_s: totals.end.as_secs(),
            },
            ledger: totals.ledger.map(accelerator_seconds).to_vec(),
            signs: Signs::new(resolved, &replication),
            metrics: replication.metrics,
        }
    }

    pub fn value(&self, metric: &str) -> Option<f64> {
        let value = self.metrics.get(metric).copied();
        value.unwrap_or_else(|| when_absent(metric))
    }
}

/// A replication leaves out a group that had no job. Its totals were then 0, and must count
/// toward the mean as such.
fn when_absent(metric: &str) -> Option<f64> {
    let base = glossary::base_name(metric);
    (base.starts_with("jobs_") || base == "accelerator_hours").then_some(0.0)
}

/// The replications of one scenario, in order, as a column per metric.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    columns: IndexMap<String, Vec<Option<f64>>>,
    windows: Vec<Window>,
    ledgers: Vec<Vec<f64>>,
    pub(super) signs: Vec<Signs>,
}

impl Samples {
    pub fn push(&mut self, sample: Sample) {
        for metric in sample.metrics.keys() {
            if !self.columns.contains_key(metric) {
                self.columns.insert(metric.clone(), self.column(metric));
            }
        }
        for (metric, column) in &mut self.columns {
            column.push(sample.value(metric));
        }
        self.windows.push(sample.window);
        self.ledgers.push(sample.ledger);
        self.signs.push(sample.signs);
    }

    pub fn count(&self) -> usize {
        self.signs.len()
    }

    pub fn metrics(&self) -> impl Iterator<Item = &str> {
        self.columns.keys().map(String::as_str)
    }

    /// A metric's value in each replication.
    pub fn column(&self, metric: &str) -> Vec<Option<f64>> {
        let column = self.columns.get(metric).cloned();
        column.unwrap_or_else(|| vec![when_absent(metric); self.count()])
    }

    pub fn estimate(&self, metric: &str) -> Estimate {
        Estimate::of(self.column(metric))
    }

    pub fn mean(&self, metric: &str) -> Option<f64> {
        self.estimate(metric).mean
    }

    /// The mean of `metric`, a count of jobs, over that of the jobs submitted.
    pub fn share_of_jobs(&self, metric: &str) -> Option<f64> {
        let submitted = self.mean("jobs_submitted").filter(|&jobs| jobs > 0.0)?;
        Some(self.mean(metric)? / submitted)
    }

    pub fn window(&self) -> Window {
        Window {
            start_s: mean(self.windows.iter().map(|window| window.start_s)),
            end_s: mean(self.windows.iter().map(|window| window.end_s)),
        }
    }

    pub fn results(&self) -> Results {
        let bucket = |bucket: Bucket| {
            let each = self
                .ledgers
                .iter()
                .map(|ledger| ledger.get(bucket as usize));
            (bucket.name().to_owned(), mean(each.flatten().copied()))
        };
        let metric = |name: &str| (name.to_owned(), self.estimate(name));
        Results {
            window: self.window(),
            metrics: self.metrics().map(metric).collect(),
            ledger: Bucket::ALL.into_iter().map(bucket).collect(),
        }
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    Estimate::of(values.map(Some)).mean.unwrap_or(0.0)
}

/// One scenario's results over its replications.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Results {
    pub window: Window,
    pub metrics: IndexMap<String, Estimate>,
    /// Mean accelerator-seconds, by bucket.
    pub ledger: IndexMap<String, f64>,
}

impl Results {
    pub fn mean(&self, metric: &str) -> Option<f64> {
        self.metrics.get(metric)?.mean
    }
}

/// The time that was measured; the mean where replications differ.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Window {
    pub start_s: f64,
    pub end_s: f64,
}
