//! The Standard Workload Format of the Parallel Workloads Archive.

use super::builder::{Builder, NO_ACCELERATOR, NO_RUNTIME};
use super::filter::Filter;
use super::{JobFile, JobOptions};
use crate::formats::text::lines;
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
/// Finding words is much of the cost of reading a log, so it goes over 64 bytes at a time.
fn first_words(text: &str) -> ([&str; FIELDS.len()], usize) {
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
    (
        std::array::from_fn(|word| &text[edges[2 * word]..edges[2 * word + 1]]),
        count,
    )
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

/// Each block is whole lines.
pub(super) fn parse(
    blocks: impl IntoIterator<Item = Result<impl AsRef<str>, InputError>>,
    options: &JobOptions,
) -> Result<JobFile, InputError> {
    let filter = Filter::new(options, &FIELDS, |_| None)?;
    let mut builder = Builder::new(true);
    let mut line = 0;
    for block in blocks {
        let block = block?;
        for row in lines(block.as_ref()) {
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
            let (words, count) = first_words(&row);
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
