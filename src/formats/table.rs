//! CSV as programs, people and spreadsheets write it.

use std::borrow::Cow;
use std::cell::OnceCell;

use csv::{ReaderBuilder, StringRecord};

use super::text::numbered_lines;
use super::{InputError, choices, dates, quote, units};
use crate::model::Micros;

/// How far down a header is looked for.
pub(super) const HEADER_LINES: usize = 50;

/// Whether two column names are the same but for letter case, spaces and punctuation.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    let letters = |name| {
        let letters = str::chars(name).filter(|c| c.is_alphanumeric());
        letters.flat_map(char::to_lowercase)
    };
    letters(a).eq(letters(b))
}

/// Whether the text is a table with all these columns.
pub(super) fn has_columns(text: &str, names: &[&str]) -> bool {
    let names_all = |line: &str| {
        names.iter().all(|name| {
            line.split([',', ';', '\t', '|'])
                .any(|own| same_name(own, name))
        })
    };
    text.lines().take(HEADER_LINES).any(names_all)
}

/// A header and the rows below it.
pub(super) struct Table<'a> {
    pub header: Vec<String>,
    pub header_line: u32,
    /// From the header on.
    text: &'a str,
    separator: u8,
    decimal_comma: OnceCell<Option<bool>>,
    day_first: OnceCell<Option<bool>>,
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false);
    builder.flexible(true).from_reader(text.as_bytes())
}

/// A cell without the spaces around it, nor the quotes that a leading space hid from the parser.
fn bare(cell: &str) -> &str {
    let cell = cell.trim();
    let unquoted = cell
        .strip_prefix('"')
        .and_then(|cell| cell.strip_suffix('"'));
    unquoted.unwrap_or(cell)
}

impl<'a> Table<'a> {
    /// Takes for the header the line, and the separator, that give the most `known` columns; if
    /// none does, the most columns.
    pub fn find(text: &'a str, known: impl Fn(&str) -> bool) -> Result<Self, InputError> {
        let mut best = None;
        let mut best_score = (0, 0);
        let mut offset = 0;
        for (header_line, line) in numbered_lines(text).take(HEADER_LINES) {
            let is_possible = |mark: &&u8| **mark == b',' || line.as_bytes().contains(mark);
            for &separator in b",;\t|".iter().filter(is_possible) {
                let cells = reader(line, separator).into_records().flatten().next();
                let header: Vec<_> = cells.iter().flatten().map(bare).map(String::from).collect();
                let named = header.iter().filter(|name| !name.is_empty());
                let score = (
                    named.clone().filter(|name| known(name)).count(),
                    named.count(),
                );
                if score > best_score {
                    best_score = score;
                    best = Some(Self {
                        header,
                        header_line,
                        text: &text[offset..],
                        separator,
                        decimal_comma: OnceCell::new(),
                        day_first: OnceCell::new(),
                    });
                }
            }
            offset += line.len() + 1;
        }
        best.ok_or_else(|| InputError::new("the file is empty").fix("it needs a header and rows"))
    }

    /// As [`Self::find`], where the known columns are these.
    pub fn with_columns(text: &'a str, names: &[&str]) -> Result<Self, InputError> {
        Self::find(text, |own| names.iter().any(|name| same_name(own, name)))
    }

    /// For a file with no header: its first row shows the separator.
    pub fn with_header(text: &'a str, header: &[String]) -> Result<Self, InputError> {
        Ok(Self {
            header: header.to_vec(),
            header_line: 1,
            text,
            ..Self::find(text, |_| false)?
        })
    }

    pub fn has(&self, names: &[&str]) -> bool {
        names
            .iter()
            .all(|name| self.header.iter().any(|own| same_name(own, name)))
    }

    /// The column whose name passes the test. Two such columns are an error.
    pub fn column_that(&self, test: impl Fn(&str) -> bool) -> Result<Option<usize>, InputError> {
        let mut found = (0..self.header.len()).filter(|&column| test(&self.header[column]));
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => {
                let (first, second) = (quote(&self.header[first]), quote(&self.header[second]));
                let problem = format!("the columns {first} and {second} give the same thing");
                Err(self.error(problem).fix("remove or rename one"))
            }
            (column, _) => Ok(column),
        }
    }

    pub fn column(&self, name: &str) -> Result<Option<usize>, InputError> {
        self.column_that(|own| same_name(own, name))
    }

    pub fn require(&self, name: &str) -> Result<usize, InputError> {
        self.column(name)?.ok_or_else(|| {
            let problem = format!("there is no column {}", quote(name));
            self.error(problem).fix(choices(name, &self.header))
        })
    }

    /// A mistake in the header.
    pub fn error(&self, problem: impl Into<String>) -> InputError {
        InputError::new(problem).at_line(self.header_line)
    }

    /// Visits each row but empty ones, `#` comments and repeats of the header. A row may lack its
    /// last cells, but may not have more than the header.
    pub fn each_row(
        &self,
        mut visit: impl FnMut(&Row) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        let mut records = reader(self.text, self.separator);
        let mut cells = StringRecord::new();
        let (mut line, mut counted) = (self.header_line, 0);
        let bytes = self.text.as_bytes();
        while let Ok(true) = records.read_record(&mut cells) {
            // The parser's own line numbers leave out empty lines before a row.
            let mut start = cells.position().map_or(0, |at| at.byte() as usize);
            start += bytes[start..].iter().take_while(|b| **b == b'\n').count();
            line += memchr::memchr_iter(b'\n', &bytes[counted..start]).count() as u32;
            counted = start;
            let row = Row {
                table: self,
                cells: &cells,
                line,
            };
            if row.holds_data() {
                row.check_shape()?;
                visit(&row)?;
            }
        }
        Ok(())
    }

    /// What the first cell that settles a question says of it.
    fn evidence(&self, settles: impl Fn(&str) -> Option<bool>) -> Option<bool> {
        let mut records = reader(self.text, self.separator).into_records().flatten();
        records.find_map(|cells| cells.iter().find_map(|cell| settles(bare(cell))))
    }

    /// Whether a comma in a number is its decimal mark, if any cell shows it.
    fn decimal_comma(&self) -> Option<bool> {
        let sign = if self.separator == b',' { '"' } else { ',' };
        let by_comma = || {
            self.text
                .contains(sign)
                .then(|| self.evidence(shows_decimal_comma))?
        };
        let by_point = || {
            self.evidence(|cell| {
                let is_fraction =
                    is_numeral(cell) && cell.matches('.').count() == 1 && !is_grouped(cell, '.');
                is_fraction.then_some(false)
            })
        };
        let search = || by_comma().or_else(by_point);
        *self.decimal_comma.get_or_init(search)
    }
}

/// Whether this is a number with `mark` between its thousands.
fn is_grouped(number: &str, mark: char) -> bool {
    let whole = number
        .split(if mark == ',' { '.' } else { ',' })
        .next()
        .unwrap_or("");
    let mut groups = whole.split(mark);
    let leads = |group: &str| (1..=3).contains(&group.len()) && !group.starts_with('0');
    whole.contains(mark) && groups.next().is_some_and(leads) && groups.all(|g| g.len() == 3)
}

fn is_numeral(cell: &str) -> bool {
    cell.bytes()
        .all(|b| b.is_ascii_digit() || b == b',' || b == b'.')
}

fn shows_decimal_comma(cell: &str) -> Option<bool> {
    let commas = cell.matches(',').count();
    if commas == 0 || !is_numeral(cell) {
        None
    } else if is_grouped(cell, ',') {
        (commas > 1 || cell.contains('.')).then_some(false)
    } else {
        (commas == 1).then_some(true)
    }
}

/// A time in a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Moment {
    /// So long after time 0.
    Offset(Micros),
    /// So long after 1970 began.
    Date(Micros),
}

pub(super) struct Row<'a> {
    table: &'a Table<'a>,
    cells: &'a StringRecord,
    pub line: u32,
}

impl Row<'_> {
    fn holds_data(&self) -> bool {
        let header = &self.table.header;
        let is_comment = self.cell(0).starts_with('#') && self.cells.len() != header.len();
        let is_header = (0..header.len()).all(|column| self.cell(column) == header[column]);
        !is_comment && !is_header && self.cells.iter().any(|cell| !bare(cell).is_empty())
    }

    fn check_shape(&self) -> Result<(), InputError> {
        let (cells, columns) = (self.cells.len(), self.table.header.len());
        if (columns..cells).any(|column| !self.cell(column).is_empty()) {
            let problem = format!("the row has {cells} cells, but the header has {columns}");
            let fix = "put quotes around a cell that holds the separator";
            return Err(InputError::new(problem).at_line(self.line).fix(fix));
        }
        if ["total", "totals", "grand total"]
            .iter()
            .any(|word| self.cell(0).eq_ignore_ascii_case(word))
        {
            let problem = InputError::new("this looks like a row of totals");
            return Err(problem
                .at_line(self.line)
                .fix("remove it, or give it another name"));
        }
        // An open quote takes all the rows after it into one cell.
        if self.cells.as_slice().ends_with('\n') {
            let problem = InputError::new("a quote in this row is never closed");
            return Err(problem.at_line(self.line).fix("close or remove it"));
        }
        Ok(())
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", bare)
    }

    pub fn error(&self, column: usize, problem: impl Into<String>) -> InputError {
        let error = InputError::new(problem).at_line(self.line);
        error.at_key(&self.table.header[column])
    }

    /// A cell as a name. It is `None` if it is empty, or if there is no such column.
    pub fn text(&self, column: Option<usize>) -> Result<Option<&str>, InputError> {
        let Some(column) = column else {
            return Ok(None);
        };
        let cell = self.cell(column);
        if !cell.is_ascii() && cell.contains(char::REPLACEMENT_CHARACTER) {
            let error = self.error(column, format!("{} is not UTF-8", quote(cell)));
            return Err(error.fix("save the file with the UTF-8 encoding"));
        }
        Ok(Some(cell).filter(|cell| !cell.is_empty()))
    }

    /// A cell as a quantity, which `parse` gets with a decimal point and no thousands marks. It is
    /// `None` if it is empty, or if there is no such column.
    #[inline]
    pub fn value<T>(
        &self,
        column: Option<usize>,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, InputError> {
        let Some(column) = column.filter(|&column| !self.cell(column).is_empty()) else {
            return Ok(None);
        };
        let value = self.plain(self.cell(column)).and_then(|cell| parse(&cell));
        value
            .map(Some)
            .map_err(|problem| self.error(column, problem))
    }

    /// As [`Self::value`], for a cell that may not be empty.
    pub fn needed<T>(
        &self,
        column: usize,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, InputError> {
        self.value(Some(column), parse)?
            .ok_or_else(|| self.lacks(column))
    }

    pub fn lacks(&self, column: usize) -> InputError {
        let error = self.error(column, "the cell is empty");
        error.fix("fill it in, or remove the row")
    }

    /// A cell as a duration from time 0, or as a date and time.
    pub fn moment(&self, column: Option<usize>) -> Result<Option<Moment>, InputError> {
        self.value(column, |cell| {
            let is_mark = |b: &u8| matches!(b, b'-' | b'/' | b'.');
            let is_iso = cell.len() > 9 && cell.as_bytes()[4] == b'-';
            let is_date = cell.bytes().filter(is_mark).count() >= 2;
            let table = self.table;
            let search = || table.evidence(dates::shows_day_first);
            let date = || dates::parse_date(cell, || *table.day_first.get_or_init(search));
            if is_iso && is_date {
                return date().map(Moment::Date);
            }
            units::parse_duration(cell)
                .map(Moment::Offset)
                .or_else(|not_duration| {
                    let best = |not_date| if is_date { not_date } else { not_duration };
                    date().map(Moment::Date).map_err(best)
                })
        })
    }

    fn plain<'c>(&self, cell: &'c str) -> Result<Cow<'c, str>, String> {
        if cell.bytes().all(|b| b.is_ascii_digit()) {
            return Ok(cell.into());
        }
        let spaces = [' ', '\u{a0}', '\u{202f}', '\''];
        if let Some(space) = spaces.into_iter().find(|space| cell.contains(*space))
            && is_grouped(&cell.replace('.', ","), space)
            && is_numeral(&cell.replace(space, ""))
        {
            return Ok(cell.replace(space, "").replace(',', ".").into());
        }
        let has_comma = cell.contains(',');
        if !is_numeral(cell) || !(has_comma || is_grouped(cell, '.')) {
            return Ok(cell.into());
        }
        match shows_decimal_comma(cell).or_else(|| self.table.decimal_comma()) {
            Some(true) if is_grouped(cell, '.') => {
                Ok(cell.replace('.', "").replace(',', ".").into())
            }
            Some(true) => Ok(cell.replace(',', ".").into()),
            Some(false) if is_grouped(cell, ',') => Ok(cell.replace(',', "").into()),
            None if is_grouped(cell, ',') => Err(format!(
                "the comma in {} could mark thousands or decimals; write `1234` or `1.2340`",
                quote(cell)
            )),
            // Spreadsheets put `;` between cells where the comma is the decimal mark.
            None if self.table.separator == b';' && !has_comma => Err(format!(
                "the point in {} could mark thousands or decimals; write `1234` or `1.2340`",
                quote(cell)
            )),
            _ => Ok(cell.into()),
        }
    }
}

/// Keeps a file's times all dates or all durations.
#[derive(Default)]
pub(super) struct Clock {
    dated: Option<bool>,
}

impl Clock {
    pub fn read(&mut self, row: &Row, column: Option<usize>) -> Result<Option<Micros>, InputError> {
        let (time, dated) = match row.moment(column)? {
            None => return Ok(None),
            Some(Moment::Offset(time)) => (time, false),
            Some(Moment::Date(time)) => (time, true),
        };
        match column {
            Some(column) if *self.dated.get_or_insert(dated) != dated => {
                let error = row.error(column, "the file mixes dates with durations");
                Err(error.fix("write all its times one way"))
            }
            _ => Ok(Some(time)),
        }
    }

    pub fn is_dated(&self) -> bool {
        self.dated == Some(true)
    }
}
