//! The columns of `sacct`, and what their cells look like.

use crate::formats::jobs::Columns;
use crate::formats::table::HEADER_LINES;
use crate::formats::text::numbered_lines;

/// The names on a line, whatever stands between them.
pub(super) fn words(line: &str) -> impl Iterator<Item = &str> + Clone {
    line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

fn is_among(name: &str, list: &str) -> bool {
    list.split(' ').any(|own| own.eq_ignore_ascii_case(name))
}

fn is_header<'a>(names: impl Iterator<Item = &'a str> + Clone) -> bool {
    let count = |list| names.clone().filter(|name| is_among(name, list)).count();
    let own = count("JobID JobIDRaw AllocTRES ReqTRES");
    let others =
        count("JobName User Partition Submit Start End Elapsed ElapsedRaw State AllocCPUS");
    own > 0 && own + others > 1 && count("accelerators runtime shape") == 0
}

/// The header's line, with its number. A command pasted above it names columns too.
pub(super) fn header(text: &str) -> Option<(u32, &str)> {
    let mut lines = numbered_lines(text).take(HEADER_LINES);
    lines.find(|(_, line)| is_header(words(line)) && !line.contains("sacct "))
}

pub(in crate::formats::jobs) fn is_sacct(text: &str, columns: &Columns) -> bool {
    match columns {
        Columns::Listed(names) => is_header(names.iter().flat_map(|name| words(name))),
        _ if columns.renames() => false,
        _ => {
            header(text).is_some()
                || text
                    .lines()
                    .next()
                    .is_some_and(|row| row.contains("cpu=") && row.contains("node="))
        }
    }
}

/// Enough of a column's form to tell where a row's free text begins and ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// Written by users, and never escaped: it may hold the separator and line breaks.
    Free,
    Time,
    Length,
    /// It begins with a digit, as ids, counts and exit codes do.
    Number,
    Tres,
    Word,
}

impl Form {
    pub fn of(name: &str) -> Self {
        let forms = [
            (
                Self::Free,
                "JobName Comment AdminComment SystemComment Constraints Container Extra \
                SubmitLine WorkDir StdIn StdOut StdErr WCKey Licenses",
            ),
            (Self::Time, "Submit Eligible Start End"),
            (
                Self::Length,
                "Elapsed Timelimit TimelimitRaw Suspended CPUTime TotalCPU",
            ),
            (
                Self::Number,
                "JobID JobIDRaw ElapsedRaw NNodes NCPUS AllocCPUS AllocNodes ExitCode Priority UID",
            ),
            (Self::Tres, "AllocTRES ReqTRES"),
        ];
        forms
            .into_iter()
            .find(|(_, names)| is_among(name, names))
            .map_or(Self::Word, |(form, _)| form)
    }

    pub fn admits(self, cell: &str) -> bool {
        let is_number = cell.starts_with(|c: char| c.is_ascii_digit());
        match self {
            Self::Free => true,
            _ if cell.contains('\n') => false,
            Self::Time => cell.len() > 9 && is_number || is_among(cell, "Unknown None"),
            Self::Length => is_number || is_no_length(cell),
            Self::Number => is_number || cell.is_empty(),
            Self::Tres => cell.contains('=') || cell.is_empty(),
            Self::Word => true,
        }
    }
}

pub(super) fn is_no_length(cell: &str) -> bool {
    cell.is_empty()
        || is_among(
            cell,
            "UNLIMITED INFINITE INVALID Partition_Limit Partition+",
        )
}
