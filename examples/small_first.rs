//! podsim with one more order: small jobs go first, but none waits for ever.
//!
//! ```text
//! cargo run --release --example small_first -- compare scenarios/policies.toml \
//!     --vary scheduler.order=fifo,small_first --set scheduler.params.head_start_hours=12
//! ```

use std::process::ExitCode;

use podsim::{Job, Order, Params, Policies};

/// First come, first served, but a job is treated as if it had come earlier the smaller it is.
struct SmallFirst {
    /// What the very smallest jobs gain, in seconds. No job is passed by one submitted later than this after it.
    head_start: f64,
    /// The accelerator-seconds at which a job gains half of that.
    typical_size: f64,
}

impl SmallFirst {
    /// Reads `[scheduler.params]`. An error here is shown to the user before anything runs.
    fn new(params: &Params<'_>) -> Result<Self, String> {
        let hours = |key: &str, default: f64| match params.get(key)?.unwrap_or(default) {
            hours if hours > 0.0 && hours.is_finite() => Ok(hours * 3_600.0),
            hours => Err(format!("`{key}` must be above 0, not {hours}")),
        };
        Ok(Self {
            head_start: hours("head_start_hours", 6.0)?,
            typical_size: hours("typical_accelerator_hours", 8.0)?,
        })
    }
}

impl Order for SmallFirst {
    /// A lower key goes first.
    fn key(&self, job: &Job<'_>) -> f64 {
        let size = job.accelerators() * job.expected_length();
        job.submit_time() - self.head_start * self.typical_size / (self.typical_size + size)
    }
}

fn main() -> ExitCode {
    podsim::main(Policies::default().with_order("small_first", SmallFirst::new))
}
