//! Any file that `import` or `fit` may be given, told from its content.

use std::path::Path;

use super::clusters::{self, ClusterFile, MachineChoice};
use super::jobs::{self, Columns, JobFile, JobFormat, JobOptions};
use super::lifetimes::{self, Lifetime};
use super::table::has_columns;
use super::{FaultFile, InputError, faults, json, read_text};

#[derive(Debug)]
pub enum Content {
    Cluster(Box<ClusterFile>),
    /// `columns` is how they were read, and `machine` what the file says of the cluster. An SWF
    /// file may be a header alone.
    Jobs {
        file: Option<JobFile>,
        columns: Columns,
        machine: Option<Box<ClusterFile>>,
    },
    Faults(FaultFile),
    Lifetimes(Vec<Lifetime>),
}

/// `columns` applies to a job file that is not clear without it.
pub fn read_any(
    path: &Path,
    columns: &Columns,
    machines: &[MachineChoice],
) -> Result<Content, InputError> {
    parse(&read_text(path)?, path, columns, machines).map_err(|error| error.in_file(path))
}

pub(super) fn parse(
    text: &str,
    path: &Path,
    columns: &Columns,
    machines: &[MachineChoice],
) -> Result<Content, InputError> {
    if text.trim().is_empty() {
        return Err(InputError::new("the file is empty").fix("check the command that wrote it"));
    }
    let is_mapped = columns.renames() && has_columns(text, &columns.mapped());
    let is_native = ["submit", "submit_s", "submit_unix"]
        .iter()
        .any(|submit| has_columns(text, &[submit]));
    let format = JobFormat::of(
        text,
        if is_mapped {
            columns
        } else {
            &Columns::AsInHeader
        },
    );
    if format.is_none_or(|format| format == JobFormat::Native && !is_native) {
        if let Some(cluster) = clusters::parse(text, path, machines)? {
            return Ok(Content::Cluster(cluster.into()));
        } else if faults::is_faults(text) {
            return faults::parse(text).map(Content::Faults);
        } else if lifetimes::is_lifetimes(text) {
            return lifetimes::parse(text).map(Content::Lifetimes);
        }
    }
    let Some(format) = format else {
        json::parse::<serde::de::IgnoredAny>(text)?;
        return Err(unknown());
    };
    let columns = match (format, columns) {
        (JobFormat::Native, Columns::AsInHeader) if !is_native => return Err(unknown()),
        (JobFormat::Native, _) if !is_native || !columns.renames() => columns.clone(),
        (JobFormat::Csv, _) => columns.clone(),
        (JobFormat::Sacct, Columns::Listed(_)) if !json::is_json(text) => columns.clone(),
        _ => Columns::AsInHeader,
    };
    let machine = clusters::of_workload(text, format)?.map(Box::new);
    let is_header_alone = machine.is_some() && !text.lines().any(jobs::holds_swf_job);
    let options = JobOptions {
        columns,
        ..JobOptions::default()
    };
    let file = (!is_header_alone)
        .then(|| jobs::parse(text, &options))
        .transpose()?;
    Ok(Content::Jobs {
        file,
        columns: options.columns,
        machine,
    })
}

fn unknown() -> InputError {
    InputError::new("this is no cluster, job log or fault record that podsim knows").fix(
        "for a CSV of jobs, name its columns with `--columns submit=NAME,accelerators=NAME,runtime=NAME`; `podsim import --help` lists the formats",
    )
}
