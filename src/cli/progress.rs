//! A progress bar, which shows only on a terminal and only once the work has lasted a while.

use std::sync::Once;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::experiment::{Progress, Runner, STEPS};
use crate::scheduler::Policies;

const PATIENCE: Duration = Duration::from_millis(400);

/// Dropping it clears it.
pub struct Bar {
    bar: ProgressBar,
    /// When to show it, if ever.
    due: Option<Instant>,
    shown: Once,
}

impl Bar {
    /// For so many replications.
    pub fn new(runs: u64, quiet: bool) -> Self {
        let style = ProgressStyle::with_template("{msg}{wide_bar} {percent:>3}%, {eta} left");
        Self {
            bar: ProgressBar::with_draw_target(Some(runs * STEPS), ProgressDrawTarget::hidden())
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_finish(ProgressFinish::AndClear),
            due: (!quiet).then(|| Instant::now() + PATIENCE),
            shown: Once::new(),
        }
    }

    pub fn runner<'a>(&'a self, policies: &'a Policies) -> Runner<'a> {
        Runner {
            policies,
            progress: self,
        }
    }

    /// Starts again from nothing, for the next of an unknown number of tasks.
    pub fn restart(&self, task: &str) {
        self.bar.set_message(format!("{task} "));
        self.bar.reset();
    }
}

impl Progress for Bar {
    fn advance(&self, steps: u64) {
        if self.due.is_some_and(|due| Instant::now() >= due) {
            self.shown
                .call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
        self.bar.inc(steps);
    }
}
