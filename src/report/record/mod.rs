//! Streams one replication's records into a result folder.

mod node_names;
mod tables;

use std::io;
use std::path::{Path, PathBuf};

use crate::metrics::Replication;
use crate::model::{Micros, Outcome, Scenario};
use crate::sim::{AttemptRecord, JobRecord, NodeRecord, Observer};
use tables::Tables;

/// The files that are written only on request.
#[derive(Clone, Debug, Default)]
pub struct RecordOptions {
    pub job_events: bool,
}

/// Writes the per-job and per-node files. Its memory does not grow with the number of jobs.
pub struct Recorder<'a> {
    dir: PathBuf,
    tables: Tables<'a>,
}

impl<'a> Recorder<'a> {
    /// `dir` must exist.
    pub fn create(dir: &Path, scenario: &'a Scenario, options: &RecordOptions) -> io::Result<Self> {
        Ok(Self {
            dir: dir.to_owned(),
            tables: Tables::create(dir, scenario, options.job_events)?,
        })
    }

    /// Completes the files. An error in writing during the run is returned here.
    pub fn finish(self, replication: &Replication) -> io::Result<()> {
        self.tables.finish(&self.dir, &replication.totals)
    }
}

impl Observer for Recorder<'_> {
    fn job_ended(&mut self, job: &JobRecord<'_>) {
        self.tables.job(job);
    }

    fn wants_attempts(&self) -> bool {
        true
    }

    fn attempt_ended(&mut self, attempt: &AttemptRecord<'_>) {
        self.tables.attempt(attempt);
    }

    fn node_changed(&mut self, change: &NodeRecord) {
        self.tables.node(change);
    }
}

/// An attempt as TensorFlow would log it: the time, the status and the work done.
/// One that is cut, or still running, logs no STOP.
fn session_log(
    attempt: &AttemptRecord<'_>,
) -> impl Iterator<Item = (Micros, &'static str, Micros)> {
    let stopped = matches!(attempt.outcome, Outcome::Completed | Outcome::Timeout);
    let checkpoints = attempt.checkpoint_times();
    [(attempt.start, "START", attempt.resumed_from)]
        .into_iter()
        .chain(checkpoints.map(|(time, work)| (time, "CHECKPOINT", work)))
        .chain(stopped.then_some((attempt.end, "STOP", attempt.reached)))
}
