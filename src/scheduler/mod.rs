//! Decides which jobs start, and where.
//!
//! There is one pass, in `pass`. It asks four kinds of policy, none of which knows of another, and
//! hands `sim` one decision at a time. What it tries out on the cluster, it undoes.

mod ahead;
mod autoscale;
mod backfill;
mod eviction;
mod guard;
mod lull;
mod order;
mod pass;
mod placement;
mod registry;
mod trial;
mod view;
mod why;

pub use autoscale::Dormant;
pub use backfill::{Backfill, Hold};
pub use eviction::Eviction;
pub use order::Order;
pub use pass::{Decision, Scheduler};
pub use placement::{DomainChoice, FreeNode, Offer, Placement};
pub use registry::{Params, Policies};
pub use view::Job;
pub use why::WaitReason;

/// What a policy did wrong, with its name.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(pub String);
