//! The fields of a job that the scheduler is not told.

use super::Links;
use crate::model::{Micros, Symbol};

#[derive(Clone, Debug, Default)]
pub struct JobSpec {
    pub runtime: Micros,
    pub recorded_wait: Option<Micros>,
    pub links: Option<Box<Links>>,
    /// `None` if they are all at their defaults.
    details: Option<Box<Details>>,
}

/// Those that most jobs do not set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Details {
    pub is_replica: bool,
    pub startup: Micros,
    pub restore: Micros,
    pub memory_restore: Micros,
    pub checkpoint_lag: Micros,
    pub resize_pause: Micros,
    pub not_before: Micros,
    /// The sooner of its `max_wait` and its `cancel_after`, and whether that is the second.
    pub max_wait: Option<Micros>,
    pub is_cancelled_then: bool,
    pub retries_left: Option<u32>,
    pub slice_prefix: Option<Symbol>,
}

const DEFAULTS: Details = Details {
    is_replica: false,
    startup: Micros::ZERO,
    restore: Micros::ZERO,
    memory_restore: Micros::ZERO,
    checkpoint_lag: Micros::ZERO,
    resize_pause: Micros::ZERO,
    not_before: Micros::ZERO,
    max_wait: None,
    is_cancelled_then: false,
    retries_left: None,
    slice_prefix: None,
};

impl JobSpec {
    #[inline(always)]
    pub fn new(runtime: Micros, recorded_wait: Option<Micros>, details: Details) -> Self {
        Self {
            runtime,
            recorded_wait,
            links: None,
            details: (details != DEFAULTS).then(|| Box::new(details)),
        }
    }

    #[inline]
    pub fn details(&self) -> &Details {
        self.details.as_deref().unwrap_or(&DEFAULTS)
    }

    pub fn details_mut(&mut self) -> &mut Details {
        self.details.get_or_insert_with(|| Box::new(DEFAULTS))
    }
}
