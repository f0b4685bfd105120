//! Replications, and the questions answered with them.

mod compare;
pub mod explain;
mod samples;

pub use compare::Verdict;
pub use samples::Results;

/// The version of the stored folders' format.
pub const FORMAT: u32 = 1;
