//! Decides which jobs start, and where.

use crate::model::PolicyNames;

/// The policies that scenarios can name.
#[derive(Clone, Default)]
pub struct Policies {}

impl Policies {
    pub(crate) fn names(&self) -> PolicyNames {
        let list = |names: &[&str]| names.iter().map(|name| (*name).to_owned()).collect();
        PolicyNames {
            order: list(&["fifo", "sjf", "priority", "las", "fairshare"]),
            backfill: list(&["none", "greedy", "easy", "conservative", "slurm"]),
            placement: list(&["first_fit", "best_fit", "spread", "consecutive"]),
            eviction: list(&["reclaim", "priority", "order"]),
        }
    }
}
