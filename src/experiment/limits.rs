//! The largest experiments that podsim takes.

/// Combinations of values in a sweep, and values of one key anywhere.
pub const POINTS: usize = 1_000_000;
/// Points times replications in a sweep.
pub const RUNS: u64 = 10_000_000;
/// Variants in a comparison.
pub const VARIANTS: usize = 100;
/// Combinations of the keys that a plan does not bisect.
pub const PLAN_LINES: usize = 2_000;
