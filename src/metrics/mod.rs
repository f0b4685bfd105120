//! Records to numbers, and statistics over replications.

mod replication;

pub use replication::{Replication, measure};
