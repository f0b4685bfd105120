//! Job traces.

mod builder;
mod csv;
mod fields;
mod filter;
mod swf;

use std::path::Path;

use super::{InputError, Skipped, choices, quote, read_text};
use crate::model::{Micros, Trace, same_word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JobFormat {
    Native,
    /// Any other CSV: the native columns, or those that `columns` names, of jobs that really ran.
    Csv,
    Swf,
}

impl JobFormat {
    const NAMES: [(Self, &str); 3] = [
        (Self::Native, "native"),
        (Self::Csv, "csv"),
        (Self::Swf, "swf"),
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

    fn of(text: &str, options: &JobOptions) -> Self {
        if swf::is_swf(text) {
            Self::Swf
        } else if options.columns.renames() {
            Self::Csv
        } else {
            Self::Native
        }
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
    fn pairs(&self) -> &[(String, String)] {
        match self {
            Self::Renamed(pairs) => pairs,
            _ => &[],
        }
    }

    fn renames(&self) -> bool {
        self.pairs().iter().any(|(_, column)| !column.is_empty())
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
    parse(&read_text(path)?, options).map_err(|error| error.in_file(path))
}

fn parse(text: &str, options: &JobOptions) -> Result<JobFile, InputError> {
    let format = options
        .format
        .unwrap_or_else(|| JobFormat::of(text, options));
    match format {
        JobFormat::Native => csv::parse(text, options, false),
        JobFormat::Csv => csv::parse(text, options, true),
        JobFormat::Swf => swf::parse(text, options),
    }
}
