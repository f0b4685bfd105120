//! The ledger's buckets.

use super::Cause;

/// Where a stretch of one accelerator's time went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Bucket {
    Productive,
    LostWork,
    AbandonedWork,
    Checkpoint,
    Startup,
    Slowdown,
    Stranded,
    Idle,
    Draining,
    Failure,
    Preemption,
    Maintenance,
    Hiding,
    Reimage,
    Restart,
    Stop,
    Expiry,
    ScaledDown,
}

impl Bucket {
    pub const COUNT: usize = 18;

    /// In the order of outputs, which is also that of `bucket as usize`.
    pub const ALL: [Self; Self::COUNT] = [
        Self::Productive,
        Self::LostWork,
        Self::AbandonedWork,
        Self::Checkpoint,
        Self::Startup,
        Self::Slowdown,
        Self::Stranded,
        Self::Idle,
        Self::Draining,
        Self::Failure,
        Self::Preemption,
        Self::Maintenance,
        Self::Hiding,
        Self::Reimage,
        Self::Restart,
        Self::Stop,
        Self::Expiry,
        Self::ScaledDown,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Productive => "productive",
            Self::LostWork => "lost_work",
            Self::AbandonedWork => "abandoned_work",
            Self::Checkpoint => "checkpoint",
            Self::Startup => "startup",
            Self::Slowdown => "slowdown",
            Self::Stranded => "stranded",
            Self::Idle => "idle",
            Self::Draining => "draining",
            Self::Failure => "failure",
            Self::Preemption => "preemption",
            Self::Maintenance => "maintenance",
            Self::Hiding => "hiding",
            Self::Reimage => "reimage",
            Self::Restart => "restart",
            Self::Stop => "stop",
            Self::Expiry => "expiry",
            Self::ScaledDown => "scaled_down",
        }
    }

    /// Whether this is time in which a job held the accelerator.
    pub fn is_held(self) -> bool {
        self <= Self::Slowdown
    }

    /// Whether this is time in which the node was READY.
    pub fn is_ready(self) -> bool {
        self <= Self::Draining
    }

    /// The bucket of a free accelerator on a node that is out of service for `cause`.
    pub fn of(cause: Cause) -> Self {
        match cause {
            Cause::Failure => Self::Failure,
            Cause::Preemption => Self::Preemption,
            Cause::Maintenance => Self::Maintenance,
            Cause::Hiding => Self::Hiding,
            Cause::Reimage => Self::Reimage,
            Cause::Restart => Self::Restart,
            Cause::Stop => Self::Stop,
            Cause::Disable => Self::Draining,
            Cause::Expiry => Self::Expiry,
            Cause::ScaledDown => Self::ScaledDown,
        }
    }
}
