//! What every reader of jobs does with its rows: name, count, check and sort them.

use std::collections::HashMap;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::JobFile;
use crate::formats::{InputError, Skipped, quote};
use crate::model::{Micros, Symbol, Trace, TraceJob};

pub(super) const NEVER_STARTED: &str = "never started";
pub(super) const NO_ACCELERATOR: &str = "no accelerator";
pub(super) const NO_RUNTIME: &str = "no run time";

pub(super) struct Builder {
    pub trace: Trace,
    pub skipped: Skipped,
    /// Rows that were read in a way that the user should know of.
    remarks: Skipped,
    /// The first submit time, also of rows that `where` left out, so that workloads cut from one
    /// file share a clock.
    earliest: Micros,
}

impl Builder {
    pub fn new(recorded: bool) -> Self {
        Self {
            trace: Trace {
                recorded,
                ..Trace::default()
            },
            skipped: Skipped::default(),
            remarks: Skipped::default(),
            earliest: Micros::NEVER,
        }
    }

    pub fn name(&mut self, name: Option<&str>) -> Option<Symbol> {
        let name = name.filter(|name| !name.is_empty())?;
        Some(self.trace.names.intern(name))
    }

    /// Counts a row of which `what` holds, for a note.
    pub fn remark(&mut self, what: &'static str, line: u32) {
        self.remarks.add(what, line);
    }

    /// Counts a row that `where` leaves out.
    pub fn filter_out(&mut self, line: u32, submit: Option<Micros>) {
        self.skipped.add("left out by `where`", line);
        self.earliest = self.earliest.min(submit.unwrap_or(Micros::NEVER));
    }

    pub fn push(&mut self, id: &str, mut job: TraceJob) {
        job.id = self.trace.ids.push(id);
        if self.trace.recorded {
            let limit = job.time_limit.filter(|limit| *limit > Micros::ZERO);
            job.time_limit = limit.map(|limit| limit.max(job.runtime.unwrap_or(limit)));
        }
        self.earliest = self.earliest.min(job.submit);
        self.trace.jobs.push(job);
    }

    /// If the submit times are `dated`, the earliest becomes time 0.
    pub fn finish(mut self, dated: bool) -> Result<JobFile, InputError> {
        if self.trace.jobs.is_empty() {
            return Err(InputError::new(if self.skipped.is_empty() {
                "the trace has no jobs; add a row for each".to_owned()
            } else {
                format!("every job was skipped: {}", self.skipped)
            }));
        }
        self.check_ids()?;
        let jobs = &mut self.trace.jobs;
        if dated {
            jobs.iter_mut()
                .for_each(|job| job.submit = job.submit - self.earliest);
        }
        if !jobs.is_sorted_by_key(|job| job.submit) {
            // Rows are large, so each is moved once.
            jobs.sort_by_cached_key(|job| job.submit);
        }
        jobs.shrink_to_fit();
        Ok(JobFile {
            trace: self.trace,
            skipped: self.skipped,
            notes: self.remarks.iter().map(ToString::to_string).collect(),
            origin: dated.then_some(self.earliest),
        })
    }

    fn check_ids(&self) -> Result<(), InputError> {
        let Trace { jobs, ids, .. } = &self.trace;
        // Most logs number their jobs upwards, which needs no table.
        let keys = jobs
            .iter()
            .map(|job| ids.get(job.id))
            .map(|id| (id.len(), id));
        if keys.is_sorted_by(|a, b| a < b) {
            return Ok(());
        }
        // Nor do ids whose hashes all differ, and sorting those touches far less memory.
        let mut hashes: Vec<u64> = jobs
            .iter()
            .map(|job| FixedState::default().hash_one(ids.get(job.id)))
            .collect();
        hashes.sort_unstable();
        if hashes.is_sorted_by(|a, b| a < b) {
            return Ok(());
        }
        let mut lines = HashMap::with_capacity_and_hasher(jobs.len(), FixedState::default());
        for job in jobs {
            if let Some(first) = lines.insert(ids.get(job.id), job.line) {
                let id = quote(ids.get(job.id));
                let problem = format!("the job id {id} is already used on line {first}");
                let error = InputError::new(problem).at_line(job.line);
                return Err(error.fix("give each job its own id"));
            }
        }
        Ok(())
    }
}
