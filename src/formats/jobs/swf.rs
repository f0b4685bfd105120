//! The Standard Workload Format of the Parallel Workloads Archive.

use super::builder::{Builder, NO_ACCELERATOR, NO_RUNTIME};
use super::filter::Filter;
use super::{JobFile, JobOptions};
use crate::formats::{InputError, units};
use crate::model::{Amount, Micros, TraceJob};

/// The 18 fields, by the names that messages and `where` use.
const FIELDS: [&str; 18] = [
    "job_id",
    "submit",
    "wait",
    "runtime",
    "processors_given",
    "cpu_time",
    "memory_used",
    "processors_asked",
    "time_limit",
    "memory_asked",
    "status",
    "user",
    "account",
    "executable",
    "queue",
    "pool",
    "preceding_job",
    "think_time",
];
const ID: usize = 0;
const SUBMIT: usize = 1;
const WAIT: usize = 2;
const RUNTIME: usize = 3;
const GIVEN: usize = 4;
const ASKED: usize = 7;
const LIMIT: usize = 8;
const STATUS: usize = 10;
const USER: usize = 11;
const GROUP: usize = 12;
const PARTITION: usize = 15;

pub(in crate::formats) fn holds_job(line: &str) -> bool {
    let first = line.bytes().find(|b| !b.is_ascii_whitespace());
    !matches!(first, None | Some(b';' | b'#'))
}

/// Whether the first row is many numbers with spaces between them, or there is only a header.
pub(super) fn is_swf(text: &str) -> bool {
    match text.lines().find(|line| holds_job(line)) {
        Some(line) => {
            let fields = line.split_ascii_whitespace();
            fields
                .take_while(|field| field.parse::<f64>().is_ok())
                .count()
                >= 9
        }
        None => text.trim_start().starts_with(';'),
    }
}

struct Record<'a> {
    fields: [&'a str; FIELDS.len()],
    line: u32,
}

/// A row's first 18 words, and how many it has, up to one more that begins no comment.
///
/// Finding words is much of the cost of reading a log, so their edges are noted without a branch.
fn first_words(text: &str) -> ([&str; FIELDS.len()], usize) {
    const KEPT: usize = 2 * FIELDS.len() + 1;
    let (mut edges, mut found, mut in_word) = ([0; KEPT + 1], 0, false);
    for (place, byte) in text.bytes().enumerate() {
        edges[found.min(KEPT)] = place;
        found += usize::from(std::mem::replace(&mut in_word, byte > b' ') != in_word);
    }
    edges[found.min(KEPT)..].fill(text.len());
    let has_more = found >= KEPT && !text[edges[KEPT - 1]..].starts_with(';');
    let count = found.div_ceil(2).min(FIELDS.len()) + usize::from(has_more);
    (
        std::array::from_fn(|word| &text[edges[2 * word]..edges[2 * word + 1]]),
        count,
    )
}

impl<'a> Record<'a> {
    fn split(line: u32, text: &'a str) -> Result<Self, InputError> {
        let (fields, count) = first_words(text);
        if count != FIELDS.len() {
            let words = text.split_ascii_whitespace();
            let count = words.take_while(|word| !word.starts_with(';')).count();
            let problem = format!("the row has {count} fields, but SWF has 18");
            let error = InputError::new(problem).at_line(line);
            return Err(error.fix("write -1 for what is unknown, and `;` before a comment"));
        }
        Ok(Self { fields, line })
    }

    /// A field's text, unless it is -1, which stands for unknown.
    fn known(&self, field: usize) -> Option<&'a str> {
        Some(self.fields[field]).filter(|text| !matches!(*text, "-1" | "-1.0" | "-1.00"))
    }

    fn value<T>(
        &self,
        field: usize,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, InputError> {
        let place = |problem| {
            InputError::new(problem)
                .at_line(self.line)
                .at_key(FIELDS[field])
        };
        self.known(field).map(parse).transpose().map_err(place)
    }

    fn time(&self, field: usize) -> Result<Option<Micros>, InputError> {
        self.value(field, units::parse_duration)
    }

    fn processors(&self, field: usize) -> Result<Option<Amount>, InputError> {
        Ok(self
            .value(field, units::parse_amount)?
            .filter(|amount| amount.0 > 0))
    }
}

/// Each block is whole lines.
pub(super) fn parse(
    blocks: impl IntoIterator<Item = Result<impl AsRef<str>, InputError>>,
    options: &JobOptions,
) -> Result<JobFile, InputError> {
    let filter = Filter::new(options, &FIELDS, |_| None)?;
    let mut builder = Builder::new(true);
    let mut line = 0;
    for block in blocks {
        for row in block?.as_ref().split_terminator('\n') {
            line += 1;
            if !holds_job(row) {
                continue;
            }
            let record = Record::split(line, row)?;
            if filter.keeps(|field| record.fields[field]) {
                add(&record, &mut builder)?;
            } else {
                builder.filter_out(line, None);
            }
        }
    }
    // One partition is the whole machine, and some logs use the field as a flag.
    let jobs = &mut builder.trace.jobs;
    let mut partitions = jobs.iter().filter_map(|job| job.pool);
    if let Some(first) = partitions.next()
        && options.filter.is_empty()
        && partitions.all(|other| other == first)
    {
        jobs.iter_mut().for_each(|job| job.pool = None);
    }
    builder.finish(false)
}

fn add(record: &Record, builder: &mut Builder) -> Result<(), InputError> {
    let accelerators = match record.processors(ASKED)? {
        None => record.processors(GIVEN)?,
        asked => asked,
    };
    let reason = match (record.time(SUBMIT)?, record.time(RUNTIME)?) {
        _ if matches!(record.fields[STATUS], "2" | "3" | "4") => "part of a job",
        (None, _) => "no submit time",
        (_, None) => NO_RUNTIME,
        _ if accelerators.is_none() => NO_ACCELERATOR,
        (Some(submit), runtime) => {
            let job = TraceJob {
                line: record.line,
                submit,
                accelerators,
                runtime,
                time_limit: record.time(LIMIT)?,
                recorded_wait: record.time(WAIT)?,
                user: builder.name(record.known(USER)),
                account: builder.name(record.known(GROUP)),
                pool: builder.name(record.known(PARTITION)),
                ..TraceJob::default()
            };
            builder.push(record.fields[ID], job);
            return Ok(());
        }
    };
    builder.skipped.add(reason, record.line);
    Ok(())
}
