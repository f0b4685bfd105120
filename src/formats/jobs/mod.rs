//! Job traces.

mod batsim;
mod builder;
mod csv;
mod fields;
mod filter;
mod helios;
mod openb;
mod queued;
mod sacct;
mod swf;

use std::path::Path;

use super::json::{has_key, is_json};
use super::table::has_columns;
use super::text::read_blocks;
use super::{InputError, Skipped, choices, google, quote};
use crate::model::{Micros, Trace, same_word};
pub(super) use swf::holds_job as holds_swf_job;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JobFormat {
    Native,
    /// Any other CSV: the native columns, or those that `columns` names, of jobs that really ran.
    Csv,
    Swf,
    Sacct,
    Helios,
    Openb,
    Batsim,
    QueuedResource,
}

impl JobFormat {
    const NAMES: [(Self, &str); 8] = [
        (Self::Native, "native"),
        (Self::Csv, "csv"),
        (Self::Swf, "swf"),
        (Self::Sacct, "sacct"),
        (Self::Helios, "helios"),
        (Self::Openb, "openb"),
        (Self::Batsim, "batsim"),
        (Self::QueuedResource, "queued_resource"),
    ];

    /// The values of a workload's `format`.
    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::NAMES.iter().map(|(_, name)| *name)
    }

    pub fn parse(word: &str) -> Result<Self, String> {
        let found = Self::NAMES.iter().find(|(_, name)| same_word(name, word));
        found.map(|(format, _)| *format).ok_or_else(|| {
            let fix = choices(word, Self::names());
            format!("{} is not a format of job traces; {fix}", quote(word))
        })
    }

    /// The format that a text shows. It is `None` for JSON or YAML that holds no jobs.
    pub(super) fn of(text: &str, columns: &Columns) -> Option<Self> {
        let is_plain = !columns.renames();
        Some(if is_json(text) && has_key(text, "jobs") {
            if has_key(text, "subtime") || has_key(text, "nb_res") {
                Self::Batsim
            } else {
                Self::Sacct
            }
        } else if swf::is_swf(text) && *columns == Columns::AsInHeader {
            Self::Swf
        } else if google::has_field(text, "nodeSpec") {
            Self::QueuedResource
        } else if is_json(text) {
            return None;
        } else if sacct::is_sacct(text, columns) {
            Self::Sacct
        } else if is_plain && has_columns(text, &helios::MARKS) {
            Self::Helios
        } else if is_plain && has_columns(text, &openb::MARKS) {
            Self::Openb
        } else if is_plain {
            Self::Native
        } else {
            Self::Csv
        })
    }
}

/// A workload's `columns`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Columns {
    #[default]
    AsInHeader,
    /// A table: each job field with the column that holds it, or with `""` to leave it unread.
    Renamed(Vec<(String, String)>),
    /// A list, or one text with commas: the fields of `sacct` output that has no header.
    Listed(Vec<String>),
}

impl Columns {
    /// Reads a command line's `FIELD=COLUMN,…`, or `COLUMN,…` for a file with no header.
    pub fn parse(list: &str) -> Result<Self, String> {
        let items = list.split(',').map(str::trim);
        if !list.contains('=') {
            return Ok(Self::Listed(items.map(String::from).collect()));
        }
        let pair = |item: &str| {
            let (field, column) = item
                .split_once('=')
                .ok_or_else(|| format!("{} is not FIELD=COLUMN", quote(item)))?;
            Ok((field.trim().to_owned(), column.trim().to_owned()))
        };
        items.map(pair).collect::<Result<_, _>>().map(Self::Renamed)
    }

    fn pairs(&self) -> &[(String, String)] {
        match self {
            Self::Renamed(pairs) => pairs,
            _ => &[],
        }
    }

    /// The file's columns that are given to fields.
    pub(super) fn mapped(&self) -> Vec<&str> {
        let columns = self.pairs().iter().map(|(_, column)| column.as_str());
        columns.filter(|column| !column.is_empty()).collect()
    }

    pub(super) fn renames(&self) -> bool {
        !self.mapped().is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct JobOptions {
    /// `None` tells it from the content.
    pub format: Option<JobFormat>,
    pub columns: Columns,
    /// A workload's `where`: a row is kept if each field or column has one of its values.
    pub filter: Vec<(String, Vec<String>)>,
}

#[derive(Clone, Debug)]
pub struct JobFile {
    /// At least one job, each with its own id. A job may lack `accelerators` or `runtime`.
    pub trace: Trace,
    pub skipped: Skipped,
    /// What the user should know of how the file was read, each a clause.
    pub notes: Vec<String>,
    /// The date of time 0, counted from 1970, where the file has dates.
    pub origin: Option<Micros>,
}

pub fn read_jobs(path: &Path, options: &JobOptions) -> Result<JobFile, InputError> {
    let mut blocks = read_blocks(path)?;
    let first = blocks.next().transpose()?.unwrap_or_default();
    // SWF logs are the longest, and show what they are in their first row.
    let is_swf = options.columns == Columns::AsInHeader
        && options.format.is_none_or(|format| format == JobFormat::Swf)
        && first.lines().any(swf::holds_job)
        && swf::is_swf(&first);
    let blocks = std::iter::once(Ok(first)).chain(blocks);
    let file = if is_swf {
        swf::parse(blocks, options)
    } else {
        parse(&blocks.collect::<Result<String, _>>()?, options)
    };
    file.map_err(|error| error.in_file(path))
}

pub(super) fn parse(text: &str, options: &JobOptions) -> Result<JobFile, InputError> {
    let Some(format) = options
        .format
        .or_else(|| JobFormat::of(text, &options.columns))
    else {
        super::json::parse::<serde::de::IgnoredAny>(text)?;
        return Err(InputError::new("this JSON holds no jobs that podsim knows")
            .fix("it reads that of `sacct --json`, Batsim and Cloud TPU's queued resources"));
    };
    let takes_columns = match format {
        JobFormat::Native | JobFormat::Csv | JobFormat::Helios => true,
        JobFormat::Sacct => !is_json(text) && options.columns.pairs().is_empty(),
        _ => false,
    };
    if !takes_columns && options.columns != Columns::AsInHeader {
        return Err(InputError::new("this format names its own fields")
            .at_key("columns")
            .fix("remove it"));
    }
    match format {
        JobFormat::Native => csv::parse(text, options, false),
        JobFormat::Csv => csv::parse(text, options, true),
        JobFormat::Swf => swf::parse([Ok(text)], options),
        JobFormat::Sacct => sacct::parse(text, options),
        JobFormat::Helios => helios::parse(text, options),
        JobFormat::Openb => openb::parse(text, options),
        JobFormat::Batsim => batsim::parse(text, options),
        JobFormat::QueuedResource => queued::parse(text, options),
    }
}
