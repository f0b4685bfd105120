//! The Standard Workload Format of the Parallel Workloads Archive.

use indexmap::IndexMap;

use super::JobOptions;
use super::builder::{Builder, NEVER_STARTED, NO_ACCELERATOR, NO_RUNTIME};
use super::filter::Filter;
use crate::formats::clock::UNIX_FROM;
use crate::formats::text::Text;
use crate::formats::{InputError, units};
use crate::model::{Amount, JobExtras, Micros, TraceJob, field};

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
const PRECEDING: usize = 16;
const THINK_TIME: usize = 17;

pub(in crate::formats) fn holds_job(line: &str) -> bool {
    let first = line.bytes().find(|b| !b.is_ascii_whitespace());
    !matches!(first, None | Some(b';' | b'#'))
}

/// Whether the first row is many numbers with spaces between them.
pub(in crate::formats) fn begins_with_job(text: &str) -> bool {
    let first = text.lines().find(|line| holds_job(line));
    let fields = first.unwrap_or_default().split_ascii_whitespace();
    let mut numbers = fields.take_while(|field| field.parse::<f64>().is_ok());
    numbers.nth(8).is_some()
}

struct Record<'a> {
    text: &'a str,
    edges: Edges,
    line: u32,
}

/// Where each word begins and ends.
type Edges = [usize; 2 * FIELDS.len() + 1];

/// A row's first 18 words, and how many it has, up to one more that begins no comment.
///
/// Finding words is much of the cost of reading a log, so it goes over 64 bytes at a time.
#[inline]
fn first_words(text: &str) -> (Edges, usize) {
    const KEPT: usize = 2 * FIELDS.len() + 1;
    let (mut edges, mut found, mut in_word) = ([text.len(); KEPT], 0, 0);
    for (start, bytes) in (0..).step_by(64).zip(text.as_bytes().chunks(64)) {
        let visible = visible_bytes(bytes);
        let mut changes = visible ^ (visible << 1 | in_word);
        in_word = visible >> 63;
        while changes != 0 && found < KEPT {
            edges[found] = start + changes.trailing_zeros() as usize;
            (found, changes) = (found + 1, changes & (changes - 1));
        }
    }
    let has_more = found == KEPT && !text[edges[KEPT - 1]..].starts_with(';');
    let count = found.div_ceil(2).min(FIELDS.len()) + usize::from(has_more);
    (edges, count)
}

/// A bit for each of up to 64 bytes that is neither a space nor a control character.
fn visible_bytes(bytes: &[u8]) -> u64 {
    let mut flags = [0; 64];
    flags
        .iter_mut()
        .zip(bytes)
        .for_each(|(flag, &byte)| *flag = u8::from(byte > b' '));
    // The product gathers the low bits of eight bytes in its top byte.
    let gather =
        |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags
        .as_chunks()
        .0
        .iter()
        .rfold(0, |bits, flags| bits << 8 | gather(flags))
}

impl<'a> Record<'a> {
    #[inline]
    fn split(line: u32, text: &'a str) -> Result<Self, InputError> {
        let (edges, count) = first_words(text);
        if count != FIELDS.len() {
            let words = text.split_ascii_whitespace();
            let count = words.take_while(|word| !word.starts_with(';')).count();
            let problem = format!("the row has {count} fields, but SWF has 18");
            let error = InputError::new(problem).at_line(line);
            return Err(error.fix("write -1 for what is unknown, and `;` before a comment"));
        }
        Ok(Self { text, edges, line })
    }

    #[inline(always)]
    fn field(&self, field: usize) -> &'a str {
        &self.text[self.edges[2 * field]..self.edges[2 * field + 1]]
    }

    /// A field's text, unless it is -1, which stands for unknown.
    #[inline(always)]
    fn known(&self, field: usize) -> Option<&'a str> {
        Some(self.field(field)).filter(|text| !matches!(*text, "-1" | "-1.0" | "-1.00"))
    }

    #[inline(always)]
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

    #[inline(always)]
    fn time(&self, field: usize) -> Result<Option<Micros>, InputError> {
        self.value(field, units::parse_duration)
    }

    fn processors(&self, field: usize) -> Result<Option<Amount>, InputError> {
        Ok(self
            .value(field, units::parse_amount)?
            .filter(|amount| amount.0 > 0))
    }
}

/// The jobs that have rows for their parts, by id, each with the sum of its parts and their lines.
type Parts = IndexMap<String, (Option<TraceJob>, Vec<u32>)>;

pub(super) fn read(
    mut text: Text,
    options: &JobOptions,
    builder: &mut Builder,
) -> Result<(), InputError> {
    let filter = Filter::new(options, &FIELDS, |_| None)?;
    let (first, mut parts) = (builder.trace.jobs.len(), Parts::new());
    // The date that submit times count from, unless they are Unix times themselves.
    let mut zero = Micros::ZERO;
    while let Some((line, row)) = text.next_line()? {
        if !holds_job(row) {
            zero = start_date(row).unwrap_or(zero);
            continue;
        }
        let record = Record::split(line, row)?;
        let submit = record.time(SUBMIT)?;
        if submit.is_some_and(|submit| submit >= UNIX_FROM && zero > Micros::ZERO) {
            zero = Micros::ZERO;
        }
        let submit = submit.map(|submit| zero + submit);
        if !filter.keeps(|field| record.field(field)) {
            builder.filter_out(line, submit);
        } else if matches!(record.field(STATUS), "2" | "3" | "4") {
            let (sum, lines) = parts.entry(record.field(ID).to_owned()).or_default();
            lines.push(line);
            match sum {
                Some(sum) => {
                    let runtime = record.time(RUNTIME)?.unwrap_or_default();
                    sum.runtime = sum.runtime.map(|before| before + runtime);
                }
                None => *sum = record.job(submit, builder)?.ok(),
            }
        } else {
            match record.job(submit, builder)? {
                Ok(job) => builder.push(record.field(ID), job),
                Err(reason) => builder.skipped.add(reason, line),
            }
        }
    }
    add_parts(parts, first, builder);
    if zero > Micros::ZERO {
        builder.begin_at(zero);
    }
    // One partition is the whole machine, and some logs use the field as a flag.
    let jobs = &mut builder.trace.jobs[first..];
    let mut partitions = jobs.iter().filter_map(|job| job.pool);
    if let Some(first) = partitions.next()
        && options.filter.is_empty()
        && partitions.all(|other| other == first)
    {
        jobs.iter_mut().for_each(|job| job.pool = None);
    }
    Ok(())
}

/// The value of the header's `UnixStartTime`, if this is its line and it is known.
fn start_date(comment: &str) -> Option<Micros> {
    let (key, value) = comment
        .trim_start_matches([';', '#', ' '])
        .split_once(':')?;
    let date = units::parse_duration(value.split_whitespace().next()?).ok();
    date.filter(|_| key.trim().eq_ignore_ascii_case("UnixStartTime"))
}

/// A job's summary row, among the jobs from `first` on, stands for its parts. Else they are summed.
fn add_parts(mut parts: Parts, first: usize, builder: &mut Builder) {
    if parts.is_empty() {
        return;
    }
    for job in &builder.trace.jobs[first..] {
        if let Some((sum, _)) = parts.get_mut(builder.trace.ids.get(job.id)) {
            *sum = None;
        }
    }
    for (id, (sum, lines)) in parts {
        if let Some(job) = sum {
            builder.remark(
                "jobs with no summary row are the sum of their parts",
                job.line,
            );
            builder.push(&id, job);
        } else {
            lines
                .into_iter()
                .for_each(|line| builder.skipped.add("part of a job", line));
        }
    }
    builder.trace.jobs[first..].sort_by_key(|job| job.line);
}

impl Record<'_> {
    /// The row's job, or why it has none.
    #[inline(always)]
    fn job(
        &self,
        submit: Option<Micros>,
        builder: &mut Builder,
    ) -> Result<Result<TraceJob, &'static str>, InputError> {
        let accelerators = match self.processors(ASKED)? {
            None => self.processors(GIVEN)?,
            asked => asked,
        };
        let is_cancelled = matches!(self.field(STATUS), "0" | "5");
        Ok(match (submit, self.time(RUNTIME)?) {
            (None, _) => Err("no submit time"),
            (_, None) => Err(NO_RUNTIME),
            (_, Some(Micros::ZERO)) if is_cancelled && self.processors(GIVEN)?.is_none() => {
                Err(NEVER_STARTED)
            }
            _ if accelerators.is_none() => Err(NO_ACCELERATOR),
            (Some(submit), runtime) => Ok(TraceJob {
                line: self.line,
                submit,
                accelerators,
                runtime,
                time_limit: self.time(LIMIT)?,
                recorded_wait: self.time(WAIT)?,
                user: builder.name(self.known(USER)),
                account: builder.name(self.known(GROUP)),
                pool: builder.name(self.known(PARTITION)),
                extras: self.dependency(builder)?,
                ..TraceJob::default()
            }),
        })
    }

    #[inline]
    fn dependency(&self, builder: &mut Builder) -> Result<JobExtras, InputError> {
        let Some(parent) = self.known(PRECEDING).filter(|id| *id != "0") else {
            return Ok(JobExtras::default());
        };
        let dependency = builder.name(Some(&format!("afterany:{parent}")));
        // Some logs have a negative think time, where the two jobs overlapped.
        let delay = self.time(THINK_TIME).unwrap_or_default();
        Ok(JobExtras::default()
            .with(field::DEPENDENCY, dependency)
            .with(field::DEPENDENCY_DELAY, delay))
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::model::Stream;

    #[test]
    fn words_are_those_that_the_standard_library_finds() {
        let mut rng = Stream::root(2, 0).rng();
        for length in (0..200).cycle().take(4_000) {
            let row: String = (0..length)
                .map(|_| [' ', '\t', '7', '-', 'é'][rng.random_range(0..5)])
                .collect();
            let expected: Vec<&str> = row
                .split_ascii_whitespace()
                .take(FIELDS.len() + 1)
                .collect();
            let (edges, count) = first_words(&row);
            let words = Vec::from_iter(edges.chunks_exact(2).map(|word| &row[word[0]..word[1]]));
            assert_eq!(count, expected.len(), "{row:?}");
            assert!(
                words
                    .iter()
                    .zip(expected)
                    .all(|(word, expected)| *word == expected),
                "{row:?}"
            );
        }
    }
}
