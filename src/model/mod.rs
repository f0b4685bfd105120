//! Plain types and their rules. Nothing here reads a file or knows of the engine.

mod amount;
mod bucket;
pub mod catalogue;
mod disruption;
mod dist;
mod job;
pub mod limits;
mod node;
mod pool;
mod scenario;
mod settings;
mod stream;
mod time;
mod trace;
mod work;
mod workload;

pub use amount::Amount;
pub use bucket::Bucket;
pub use disruption::{Disruption, Drain, Outage, Rollout, RolloutOrder, Scope, Timing};
pub use dist::{Dist, Family};
pub use job::{JobId, JobState, Outcome};
pub use node::{Cause, NodeId, NodeState};
pub use pool::{Autoscaling, Level, Pool, PoolId, Provisioning, Wiring};
pub use scenario::{Account, Partition, Scenario};
pub use settings::{FairShareSettings, PolicyNames, SchedulerSettings};
pub use stream::Stream;
pub use time::Micros;
pub use trace::{JobExtras, Names, Symbol, Trace, TraceJob};
pub use work::{Checkpointing, Course, Pace, Phases, Work, saves_on_notice};
pub use workload::{
    Arrivals, CheckpointInterval, Growth, JobTemplate, Labels, RateShape, Workload,
};

/// Whether two spellings name the same enum value: letter case, `-` and `_` do not count.
pub fn same_word(a: &str, b: &str) -> bool {
    let letters = |word| {
        str::chars(word)
            .filter(|c| !matches!(c, '-' | '_'))
            .flat_map(char::to_lowercase)
    };
    letters(a).eq(letters(b))
}
