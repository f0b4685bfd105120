//! The job logs of SenseTime's Helios clusters: a CSV whose columns only need naming.

use super::{Columns, JobFile, JobOptions, csv};
use crate::formats::InputError;
use crate::formats::table::{Table, same_name};

const COLUMNS: [(&str, &str); 7] = [
    ("submit", "submit_time"),
    ("accelerators", "gpu_num"),
    ("runtime", "duration"),
    // From here on, a log may lack them.
    ("pool", "vc"),
    ("start", "start_time"),
    ("end", "end_time"),
    ("recorded_wait", "queue"),
];

pub(super) const MARKS: [&str; 3] = ["submit_time", "gpu_num", "duration"];

pub(super) fn parse(text: &str, options: &JobOptions) -> Result<JobFile, InputError> {
    let table = Table::with_columns(text, &COLUMNS.map(|(_, column)| column))?;
    let mut pairs = options.columns.pairs().to_vec();
    for (field, column) in COLUMNS {
        let is_free = pairs.iter().all(|(own, _)| !same_name(own, field));
        if is_free && (MARKS.contains(&column) || table.column(column)?.is_some()) {
            pairs.push((field.to_owned(), column.to_owned()));
        }
    }
    let options = JobOptions {
        columns: Columns::Renamed(pairs),
        ..options.clone()
    };
    csv::parse(text, &options, true)
}
