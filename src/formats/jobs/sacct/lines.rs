//! Cuts `sacct`'s text into rows of cells. It escapes nothing, so free text may hold the separator
//! and line breaks, and only the forms of the other cells show where that text ends.

use super::COMMAND;
use super::columns::{self, Form, words};
use super::fixed::Widths;
use crate::formats::InputError;
use crate::formats::jobs::Columns;
use crate::formats::table::{Table, same_name};
use crate::formats::text::numbered_lines;

/// The most separators, and the most line breaks, in the free text of one row.
const MOST_STRAYS: usize = 100;

pub(super) struct Sheet<'a> {
    pub names: Vec<String>,
    /// 0 if there is none.
    pub header_line: u32,
    forms: Vec<Form>,
    layout: Layout<'a>,
    text: &'a str,
}

enum Layout<'a> {
    Separated(&'a str),
    Fixed(Widths),
    /// Saved again by a spreadsheet, which puts quotes where they are needed.
    Quoted(Table<'a>),
}

pub(super) enum Row<'a> {
    Cells(&'a [&'a str]),
    /// The cells, and another way to cut the same row.
    Doubtful(&'a [&'a str], &'a [&'a str]),
    /// A line of the free text at either end of a row.
    Stray,
}

impl<'a> Sheet<'a> {
    pub fn find(text: &'a str, columns: &Columns) -> Result<Self, InputError> {
        let (header_line, names, layout) = match (columns::header(text), columns) {
            (Some((line, header)), _) => {
                let (names, layout) = Self::below_header(text, line, header)?;
                (line, names, layout)
            }
            (None, Columns::Listed(names)) => {
                let (names, separator) = Self::without_header(text, names)?;
                (0, names, Layout::Separated(separator))
            }
            (None, _) => return Err(no_header()),
        };
        let forms = names.iter().map(|name| Form::of(name)).collect();
        Ok(Self {
            names,
            header_line,
            forms,
            layout,
            text,
        })
    }

    fn below_header(
        text: &'a str,
        line: u32,
        header: &'a str,
    ) -> Result<(Vec<String>, Layout<'a>), InputError> {
        let owned = |names: Vec<&str>| {
            names
                .into_iter()
                .map(|name| name.trim().to_owned())
                .collect()
        };
        if let Some(widths) = text.lines().nth(line as usize).and_then(Widths::of) {
            let names = widths.cut(header).map_err(|error| error.at_line(line))?;
            return Ok((owned(names), Layout::Fixed(widths)));
        }
        if header.contains('"')
            || ["\"billing=", "\"cpu="]
                .iter()
                .any(|start| has_cell_starting(text, header, start))
        {
            let table = Table::find(text, |name| words(header).any(|own| same_name(own, name)))?;
            return Ok((table.header.clone(), Layout::Quoted(table)));
        }
        let names = owned(header.split(separator(header)).collect());
        Ok((names, Layout::Separated(separator(header))))
    }

    /// The separator is the mark that cuts the first row into as many cells as there are names.
    fn without_header(
        text: &'a str,
        listed: &[String],
    ) -> Result<(Vec<String>, &'a str), InputError> {
        let bare = |name: &String| name.split('%').next().unwrap_or_default().to_owned();
        let mut names: Vec<_> = listed.iter().map(bare).collect();
        let rows = || text.lines().filter(|line| !line.trim().is_empty()).take(20);
        let fits = |mark: &&str| {
            let cells = |row: &str| row.split(*mark).count();
            rows().any(|row| {
                cells(row) == names.len() || cells(row) == names.len() + 1 && row.ends_with(*mark)
            })
        };
        let marks = [
            "|#", "||", "|", "\t", ";", "^", "~", "#", "@", "!", "$", "&", "*",
        ];
        let Some(mark) = marks.into_iter().find(fits) else {
            let problem = format!(
                "the rows do not have the {} fields that `columns` names",
                names.len()
            );
            return Err(InputError::new(problem)
                .at_line(1)
                .fix("list those of sacct's `--format`, and use `--parsable2`"));
        };
        // `--parsable` ends each row with the separator.
        if rows().all(|row| row.split(mark).count() != names.len()) {
            names.push(String::new());
        }
        Ok((names, mark))
    }

    /// Visits each row with its first line. An error that names no line gets that one.
    pub fn each_row(
        &self,
        mut visit: impl FnMut(u32, Row) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        if let Layout::Quoted(table) = &self.layout {
            return table.each_row(|row| {
                let cells: Vec<_> = (0..self.names.len())
                    .map(|column| row.cell(column))
                    .collect();
                visit(row.line, Row::Cells(&cells)).map_err(|error| error.at_line(row.line))
            });
        }
        let mut lines = numbered_lines(self.text).skip(self.header_line as usize);
        while let Some((line, first)) = lines.next() {
            let mut names = self.names.iter().filter(|name| !name.is_empty());
            // Also true of an empty row, and of the dashes under a header.
            if words(first).all(|word| names.next().is_some_and(|name| name == word)) {
                continue;
            }
            let rest = &self.text[first.as_ptr().addr() - self.text.as_ptr().addr()..];
            let more = lines.by_ref().map(|(_, line)| line).take(MOST_STRAYS);
            let done = match &self.layout {
                Layout::Fixed(widths) => self
                    .fixed_row(widths, first, rest, more)
                    .and_then(|cells| visit(line, Row::Cells(&cells))),
                Layout::Separated(mark) => {
                    self.separated_row(mark, first, rest, more, |row| visit(line, row))
                }
                Layout::Quoted(_) => Ok(()),
            };
            done.map_err(|error| error.at_line(line))?;
        }
        Ok(())
    }

    /// `rest` is the text from the row's `first` line on, and `more` the lines after that one.
    fn fixed_row(
        &self,
        widths: &Widths,
        first: &'a str,
        rest: &'a str,
        mut more: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<&'a str>, InputError> {
        let mut row = first;
        while widths.breaks_off(row.len(), &self.forms)
            && let Some(next) = more.next()
        {
            row = &rest[..row.len() + 1 + next.len()];
        }
        widths.cut(row)
    }

    fn separated_row(
        &self,
        mark: &str,
        first: &'a str,
        rest: &'a str,
        mut more: impl Iterator<Item = &'a str>,
        visit: impl FnOnce(Row) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        let columns = self.forms.len();
        let mut pieces: Vec<_> = first.split(mark).collect();
        let found = pieces.len();
        if found == columns {
            return visit(Row::Cells(&pieces));
        }
        if found == 1 && [self.forms[0], self.forms[columns - 1]].contains(&Form::Free) {
            return visit(Row::Stray);
        }
        let mut row = first;
        while pieces.len() <= columns + MOST_STRAYS && !(mark == "," && pieces.len() > columns) {
            if let Some(early) = self.align(&pieces, true) {
                let late = self.align(&pieces, false).unwrap_or_default();
                return visit(if early == late {
                    Row::Cells(&early)
                } else {
                    Row::Doubtful(&early, &late)
                });
            }
            // A whole row after a short one is no part of it.
            let Some(next) = more
                .next()
                .filter(|next| next.split(mark).count() != columns)
            else {
                break;
            };
            row = &rest[..row.len() + 1 + next.len()];
            pieces = row.split(mark).collect();
        }
        let cause = if mark == "," && found > columns {
            ", as commas also stand inside fields"
        } else {
            ""
        };
        Err(
            InputError::new(format!("the row has {found} fields, not {columns}{cause}"))
                .fix(COMMAND),
        )
    }

    /// Gives the pieces to the columns so that each has its form. Free text takes the spare ones,
    /// in the `earliest` columns that can or in the latest, and keeps only its first piece.
    fn align(&self, pieces: &[&'a str], earliest: bool) -> Option<Vec<&'a str>> {
        let spare = pieces.len().checked_sub(self.forms.len())?;
        // Whether the columns from each one on can be filled, once so many spare pieces are taken.
        let mut can = vec![vec![false; spare + 1]; self.forms.len() + 1];
        can[self.forms.len()][spare] = true;
        for (column, form) in self.forms.iter().enumerate().rev() {
            for taken in (0..=spare).rev() {
                let takes_more = *form == Form::Free && taken < spare && can[column][taken + 1];
                can[column][taken] =
                    takes_more || can[column + 1][taken] && form.admits(pieces[column + taken]);
            }
        }
        let (mut cells, mut taken) = (Vec::new(), can[0][0].then_some(0)?);
        for (column, form) in self.forms.iter().enumerate() {
            cells.push(pieces[column + taken]);
            if *form == Form::Free {
                let mut ways = (taken..=spare).filter(|taken| can[column + 1][*taken]);
                taken = if earliest {
                    ways.next_back()
                } else {
                    ways.next()
                }?;
            }
        }
        Some(cells)
    }
}

/// What stands between a header's first two names.
fn separator(header: &str) -> &str {
    let is_name = |c: char| c.is_ascii_alphanumeric();
    let after = header
        .trim_start_matches(|c| !is_name(c))
        .trim_start_matches(is_name);
    let between = &after[..after.find(is_name).unwrap_or(after.len())];
    Some(between.trim_matches(' '))
        .filter(|mark| !mark.is_empty())
        .unwrap_or(" ")
}

fn has_cell_starting(text: &str, header: &str, start: &str) -> bool {
    text.match_indices(start).any(|(at, _)| {
        let before = text[..at].trim_end_matches(' ');
        before.ends_with('\n') || before.ends_with(separator(header))
    })
}

fn no_header() -> InputError {
    InputError::new("this looks like the output of sacct, but it has no header").at_line(1).fix(
        "name its fields in order, with `columns = \"JobID,User,…\"` in the workload or `--columns` on the command line",
    )
}
