//! Records to numbers, and statistics over replications.

pub mod glossary;
pub mod human;
mod replication;
mod stats;

pub use replication::{Replication, measure};
pub use stats::Estimate;
