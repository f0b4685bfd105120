//! The `[scheduler]` table.

use std::collections::BTreeMap;

use super::Micros;

/// The policies that a scenario may name.
#[derive(Clone, Debug)]
pub struct PolicyNames {
    pub order: Vec<String>,
    pub backfill: Vec<String>,
    pub placement: Vec<String>,
    pub eviction: Vec<String>,
}

/// Policies are spelled as in [`PolicyNames`].
#[derive(Clone, Debug)]
pub struct SchedulerSettings {
    pub order: String,
    pub backfill: String,
    pub placement: String,
    pub eviction: Vec<String>,
    /// At least 1.
    pub backfill_depth: u32,
    pub min_runtime: Micros,
    pub cycle: Micros,
    pub requeue_delay: Micros,
    pub slurm: SlurmSettings,
    pub fair_share: FairShareSettings,
    /// `[scheduler.params]`, each value as text without quotes.
    pub params: BTreeMap<String, String>,
}

/// All three are positive.
#[derive(Clone, Copy, Debug)]
pub struct SlurmSettings {
    pub bf_interval: Micros,
    pub bf_resolution: Micros,
    pub bf_window: Micros,
}

/// No weight is negative.
#[derive(Clone, Copy, Debug)]
pub struct FairShareSettings {
    pub age_weight: f64,
    pub fairshare_weight: f64,
    pub size_weight: f64,
    /// Zero means that usage never decays.
    pub half_life: Micros,
    /// The wait at which the age factor reaches 1; positive.
    pub max_age: Micros,
    /// How often priorities are worked out again; positive.
    pub calc_period: Micros,
}

impl Default for SchedulerSettings {
    fn default() -> Self {
        Self {
            order: "fifo".to_owned(),
            backfill: "easy".to_owned(),
            placement: "best_fit".to_owned(),
            eviction: Vec::new(),
            backfill_depth: 500,
            min_runtime: Micros::ZERO,
            cycle: Micros::ZERO,
            requeue_delay: Micros::ZERO,
            slurm: SlurmSettings {
                bf_interval: Micros::secs(30),
                bf_resolution: Micros::secs(60),
                bf_window: Micros::DAY,
            },
            fair_share: FairShareSettings {
                age_weight: 1_000.0,
                fairshare_weight: 10_000.0,
                size_weight: 0.0,
                half_life: Micros::DAY.times(7),
                max_age: Micros::DAY.times(7),
                calc_period: Micros::secs(300),
            },
            params: BTreeMap::new(),
        }
    }
}
