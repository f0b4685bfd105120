//! Records to numbers, and statistics over replications.

pub mod glossary;
pub mod human;
mod jobs;
mod replication;
mod sample;
mod stats;

pub use replication::{Replication, measure};
pub use stats::Estimate;
