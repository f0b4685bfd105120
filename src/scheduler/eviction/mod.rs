//! Which running jobs make way for a waiting one.

mod evictor;
mod rules;

use super::Job;
pub use evictor::Evictor;

/// Says which running jobs a waiting job may evict.
///
/// Jobs are evicted only if the waiting job then starts at once, and no more than it needs.
pub trait Eviction {
    /// Whether `job` may evict `victim`.
    fn may_evict(&self, job: &Job<'_>, victim: &Job<'_>) -> bool;

    /// Victims of lower cost go first; ties go by lowest priority, then latest start. NaN is an error.
    fn cost(&self, _victim: &Job<'_>) -> f64 {
        0.0
    }
}

/// What a rule looks at, in order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Quota,
    Priority,
    Order,
    Custom,
}

pub struct Rule {
    pub basis: Basis,
    pub policy: Box<dyn Eviction>,
}

type Make = fn() -> Rule;

pub const BUILT_IN: &[(&str, Make)] = &[
    ("priority", || Rule {
        basis: Basis::Priority,
        policy: Box::new(rules::LowerPriority),
    }),
    ("order", || Rule {
        basis: Basis::Order,
        policy: Box::new(rules::LaterInOrder),
    }),
    ("reclaim", || Rule {
        basis: Basis::Quota,
        policy: Box::new(rules::Reclaim),
    }),
];
