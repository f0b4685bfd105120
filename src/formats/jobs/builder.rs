//! What every reader of jobs does with its rows: name, count, check and sort them.

use super::repeats;
use super::{JobFile, JobFormat};
use crate::formats::clock::Clock;
use crate::formats::{InputError, Skipped};
use crate::model::{Micros, Symbol, Trace, TraceJob, field};

pub(super) const NEVER_STARTED: &str = "never started";
pub(super) const NO_ACCELERATOR: &str = "no accelerator";
pub(super) const NO_RUNTIME: &str = "no run time";
pub(super) const REPEATED: &str = "repeated record";
pub(super) const EARLY_START: &str = "jobs that start before they are submitted";

/// How long past its limit a scheduler may let a job run while it ends it.
const GRACE: Micros = Micros::secs(600);

pub(super) struct Builder {
    pub format: JobFormat,
    pub trace: Trace,
    pub skipped: Skipped,
    pub notes: Vec<String>,
    pub clock: Clock,
    pub has_submit_lines: bool,
    /// The rows of a table so far, which number the jobs that have no id.
    pub rows: u32,
    /// For each file, how many ids the files before it had.
    pub file_starts: Vec<u32>,
    /// Rows that were read in a way that the user should know of.
    remarks: Skipped,
    /// The first submit time, also of rows that `where` left out, so that workloads cut from one
    /// file share a clock.
    pub earliest: Micros,
    /// How many jobs have a time limit, and how many of those ran for over twice as long.
    limited: u64,
    far_over_limit: u64,
}

impl Builder {
    pub fn new(format: JobFormat) -> Self {
        Self {
            format,
            trace: Trace {
                recorded: format != JobFormat::Native,
                ..Trace::default()
            },
            skipped: Skipped::default(),
            notes: Vec::new(),
            clock: Clock::default(),
            has_submit_lines: false,
            rows: 0,
            file_starts: Vec::new(),
            remarks: Skipped::default(),
            earliest: Micros::NEVER,
            limited: 0,
            far_over_limit: 0,
        }
    }

    pub fn begin_file(&mut self) {
        self.file_starts.push(self.trace.jobs.len() as u32);
    }

    /// Makes time 0 no later than this date, which a file gives as its beginning.
    pub fn begin_at(&mut self, date: Micros) {
        self.clock.has_dates = true;
        self.earliest = self.earliest.min(date);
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
            job.time_limit = job.time_limit.filter(|limit| *limit > Micros::ZERO);
            if let Some((limit, runtime)) = job.time_limit.zip(job.runtime) {
                self.limited += 1;
                self.far_over_limit += u64::from(runtime > limit.times(2));
                if runtime > limit + GRACE {
                    let remark =
                        "jobs that ran over ten minutes past their time limit have it raised";
                    self.remark(remark, job.line);
                }
                job.time_limit = Some(limit.max(runtime));
            }
        }
        self.earliest = self.earliest.min(job.submit);
        self.trace.jobs.push(job);
    }

    pub fn check_not_empty(&self) -> Result<(), InputError> {
        match (self.trace.jobs.is_empty(), self.skipped.is_empty()) {
            (false, _) => Ok(()),
            (_, true) => Err(InputError::new("the trace has no jobs; add a row for each")),
            (_, false) => Err(InputError::new(format!(
                "every job was skipped: {}",
                self.skipped
            ))),
        }
    }

    pub fn finish(mut self) -> Result<JobFile, InputError> {
        self.check_not_empty()?;
        repeats::make_ids_unique(&mut self)?;
        self.trace.id_tildes = self.trace.ids.most_tildes();
        let (jobs, origin) = (&mut self.trace.jobs, self.clock.origin(self.earliest));
        let zero = origin.as_ref().map_or(Micros::ZERO, |_| self.earliest);
        // A long trace is far larger than the processor's cache, so one pass does these three things.
        let (mut is_sorted, mut latest, mut has_dependencies) = (true, Micros(i64::MIN), false);
        for job in jobs.iter_mut() {
            job.submit = job.submit - zero;
            is_sorted &= std::mem::replace(&mut latest, job.submit) <= job.submit;
            has_dependencies |= job.extras.has(field::DEPENDENCY);
        }
        if !is_sorted {
            // Rows are large, so each is moved once.
            jobs.sort_by_cached_key(|job| job.submit);
        }
        if self.format == JobFormat::Sacct {
            // Slurm takes the jobs of one second by id, and an array's tasks by their number.
            let numbers = |job: &TraceJob| {
                let mut parts = self.trace.ids.get(job.id).split(['_', '+']);
                [(); 2].map(|()| parts.next().and_then(|part| part.parse::<u32>().ok()))
            };
            let ties = jobs.chunk_by_mut(|a, b| a.submit == b.submit);
            for tied in ties.filter(|tied| tied.len() > 1 && !tied.is_sorted_by_key(numbers)) {
                tied.sort_by_cached_key(numbers);
            }
        }
        jobs.shrink_to_fit();
        if has_dependencies {
            super::links::resolve(&mut self)?;
        }
        let mut notes: Vec<_> = self.remarks.iter().map(ToString::to_string).collect();
        notes.append(&mut self.notes);
        notes.extend(self.clock.doubt());
        if self.far_over_limit * 5 > self.limited {
            notes.push(format!(
                "{} of {} jobs ran for over twice their time limit, which is read as seconds if it has no unit; if the limits are minutes or hours, write them as `600m` or `10h`",
                self.far_over_limit, self.limited
            ));
        }
        Ok(JobFile {
            trace: self.trace,
            skipped: self.skipped,
            notes,
            origin,
            format: self.format,
            clusters: Vec::new(),
            has_cancelled: false,
            has_preempted: false,
            has_submit_lines: self.has_submit_lines,
        })
    }
}
