//! Reads the cells of `sacct`'s text forms.

use std::cell::OnceCell;

use super::columns::is_no_length;
use super::lines::{Row, Sheet};
use super::tres::Tres;
use super::{COMMAND, Log, Record, State};
use crate::formats::gres::Gpus;
use crate::formats::jobs::JobOptions;
use crate::formats::jobs::filter::Filter;
use crate::formats::table::same_name;
use crate::formats::units::{parse_count, parse_duration, parse_slurm_time};
use crate::formats::{InputError, dates, quote};
use crate::model::{Micros, limits};

macro_rules! columns {
    ($($name:ident)*) => {
        #[derive(Clone, Copy)]
        enum Column { $($name),* }
        /// In the order of `column as usize`.
        const NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

columns! {
    JobId JobIdRaw Cluster User Account Partition Submit Eligible Start End Elapsed ElapsedRaw
    Timelimit TimelimitRaw State AllocTres ReqTres AllocGres NNodes NodeList
}

struct Reader<'a> {
    text: &'a str,
    names: &'a [String],
    places: Vec<Option<usize>>,
    day_first: OnceCell<Option<bool>>,
}

pub(super) fn read(text: &str, options: &JobOptions, log: &mut Log) -> Result<(), InputError> {
    let sheet = Sheet::find(text, &options.columns)?;
    let place = |name: &&str| sheet.names.iter().position(|own| same_name(own, name));
    let reader = Reader {
        text,
        names: &sheet.names,
        places: NAMES.iter().map(place).collect(),
        day_first: OnceCell::new(),
    };
    reader
        .check_facts()
        .map_err(|error| error.at_line(sheet.header_line.max(1)))?;
    let filter = Filter::new(options, &sheet.names, |key| {
        reader.place(Column::Partition).filter(|_| key == "pool")
    })?;
    let mut steps = Vec::new();
    sheet.each_row(|line, row| {
        let cells = match row {
            Row::Cells(cells) => cells,
            Row::Doubtful(cells, other) => {
                if reader.places.iter().flatten().any(|place| cells[*place] != other[*place]) {
                    log.builder.remark("rows whose free text holds the separator may have the wrong user, account or partition", line);
                }
                cells
            }
            Row::Stray => {
                log.builder.skipped.add("line of free text", line);
                return Ok(());
            }
        };
        let id = reader.id(cells)?;
        let cluster = reader.cell(cells, Column::Cluster);
        match id.split_once('.').filter(|_| !id.contains('[')) {
            Some((job, _step)) => steps.push((log.builder.name(Some(cluster)), job.to_owned(), line)),
            None => {
                let mut record = reader.record(cells, log)?;
                record.line = line;
                record.is_wanted = filter.keeps(|place| cells[place].trim());
                record.has_started &= !id.contains('[');
                log.add(cluster, id, record);
            }
        }
        Ok(())
    })?;
    for (cluster, job, line) in steps {
        if log.jobs.contains_key(&(cluster, job)) {
            log.builder
                .remark("steps were folded into their jobs", line);
        } else {
            log.builder.skipped.add("step without its job", line);
        }
    }
    Ok(())
}

impl Reader<'_> {
    fn place(&self, column: Column) -> Option<usize> {
        self.places[column as usize]
    }

    fn has(&self, column: Column) -> bool {
        self.place(column).is_some()
    }

    fn check_facts(&self) -> Result<(), InputError> {
        use Column::{
            AllocGres, AllocTres, Elapsed, ElapsedRaw, End, JobId, JobIdRaw, ReqTres, Start, Submit,
        };
        let any = |columns: &[Column]| columns.iter().any(|column| self.has(*column));
        let facts = [
            ("`JobID`", any(&[JobId, JobIdRaw])),
            ("`Submit`", any(&[Submit])),
            (
                "`Elapsed` (or `Start` and `End`)",
                any(&[Elapsed, ElapsedRaw]) || any(&[Start]) && any(&[End]),
            ),
            ("`AllocTRES`", any(&[AllocTres, ReqTres, AllocGres])),
        ];
        let lacking: Vec<_> = facts
            .iter()
            .filter(|(_, has)| !has)
            .map(|(name, _)| *name)
            .collect();
        if lacking.is_empty() {
            return Ok(());
        }
        Err(
            InputError::new(format!("this output of sacct lacks {}", lacking.join(", ")))
                .fix(COMMAND),
        )
    }

    fn cell<'c>(&self, cells: &[&'c str], column: Column) -> &'c str {
        self.place(column).map_or("", |place| cells[place].trim())
    }

    /// `None` for a cell that is empty or absent. One that a fixed width has clipped is an error.
    fn value<'c, T>(
        &self,
        cells: &[&'c str],
        column: Column,
        parse: impl FnOnce(&'c str) -> Result<T, String>,
    ) -> Result<Option<T>, InputError> {
        let cell = self.cell(cells, column);
        let (Some(place), false) = (self.place(column), cell.is_empty()) else {
            return Ok(None);
        };
        let value = if cell.ends_with('+') && !cell.contains(['[', '.']) && !is_no_length(cell) {
            Err(
                InputError::new(format!("{} is clipped to its column's width", quote(cell)))
                    .fix(COMMAND),
            )
        } else {
            parse(cell).map_err(InputError::new)
        };
        value
            .map(Some)
            .map_err(|error| error.at_key(&self.names[place]))
    }

    fn id<'c>(&self, cells: &[&'c str]) -> Result<&'c str, InputError> {
        let column = if self.has(Column::JobId) {
            Column::JobId
        } else {
            Column::JobIdRaw
        };
        self.value(cells, column, check_id)?
            .ok_or_else(|| InputError::new("the row has no job id").fix("remove it"))
    }

    fn time(&self, cells: &[&str], column: Column) -> Result<Option<Micros>, InputError> {
        let search = || {
            self.text
                .split(['|', ',', ';', '\t', '\n', '"'])
                .find_map(dates::shows_day_first)
        };
        let parse = |cell: &str| match cell.parse::<u32>() {
            Ok(seconds) => Ok((seconds > 0).then(|| Micros::secs(seconds.into()))),
            _ if ["unknown", "none"]
                .iter()
                .any(|word| cell.eq_ignore_ascii_case(word)) =>
            {
                Ok(None)
            }
            _ => dates::parse_date(cell, || *self.day_first.get_or_init(search)).map(Some),
        };
        Ok(self.value(cells, column, parse)?.flatten())
    }

    fn length(
        &self,
        cells: &[&str],
        column: Column,
        parse: fn(&str) -> Result<Micros, String>,
    ) -> Result<Option<Micros>, InputError> {
        let parse = |cell| (!is_no_length(cell)).then(|| parse(cell)).transpose();
        Ok(self.value(cells, column, parse)?.flatten())
    }

    fn tres(&self, cells: &[&str], column: Column) -> Result<Option<Tres>, InputError> {
        if self.cell(cells, column).ends_with('+') {
            let clipped =
                InputError::new("the list is clipped to its column's width, which hides the GPUs");
            return Err(clipped
                .at_key(self.place(column).map_or("", |place| &self.names[place]))
                .fix(COMMAND));
        }
        self.value(cells, column, Tres::parse)
    }

    /// What the job held, and the types that it may use.
    fn resources(&self, cells: &[&str], log: &mut Log) -> Result<Record, InputError> {
        let given = self.tres(cells, Column::AllocTres)?;
        let mut asked = match self.tres(cells, Column::ReqTres) {
            Err(_)
                if self.has(Column::AllocTres)
                    && self.cell(cells, Column::ReqTres).ends_with('+') =>
            {
                Some(Tres::default())
            }
            asked => asked?,
        };
        let mut held = given.or_else(|| asked.take()).unwrap_or_default();
        if held.gpus.count() == 0 {
            held.gpus = self
                .value(cells, Column::AllocGres, Gpus::of_gres)?
                .unwrap_or_default();
        }
        // Large counts are rounded, as in `1.02K`.
        let nodes = || parse_count(self.cell(cells, Column::NNodes), 1, limits::NODES).ok();
        held.nodes = held.nodes.or_else(nodes);
        Ok(Record {
            types: log.types(asked.as_ref(), &held),
            held,
            ..Record::default()
        })
    }

    fn record(&self, cells: &[&str], log: &mut Log) -> Result<Record, InputError> {
        let cell = |column| self.cell(cells, column);
        let no_submit = || {
            InputError::new("the job has no submit time")
                .at_key("Submit")
                .fix("remove the row")
        };
        let (start, end) = (
            self.time(cells, Column::Start)?,
            self.time(cells, Column::End)?,
        );
        let elapsed = match self.length(cells, Column::ElapsedRaw, parse_duration)? {
            None => self.length(cells, Column::Elapsed, parse_elapsed)?,
            raw => raw,
        };
        if elapsed.is_none() && end.is_some() && end < start {
            let fix =
                "add `Elapsed` to sacct's `--format`, which a change of the clocks does not upset";
            return Err(InputError::new("the job ends before it starts")
                .at_key("End")
                .fix(fix));
        }
        let limit = if self.has(Column::Timelimit) {
            Column::Timelimit
        } else {
            Column::TimelimitRaw
        };
        let state = match State::of(cell(Column::State)) {
            State::Other if self.has(Column::End) && !self.has(Column::State) && end.is_none() => {
                State::Running
            }
            state => state,
        };
        // Older Slurm gives a job that was cancelled in the queue a start time.
        let took_no_time = elapsed.map_or(start == end, |elapsed| elapsed == Micros::ZERO);
        let held_nothing = match self.has(Column::AllocTres) {
            true => cell(Column::AllocTres).is_empty(),
            false => state == State::Cancelled,
        };
        let has_started = (start.is_some() || !self.has(Column::Start))
            && state != State::Pending
            && cell(Column::NodeList) != "None assigned"
            && !(took_no_time && held_nothing);
        Ok(Record {
            submit: self.time(cells, Column::Submit)?.ok_or_else(no_submit)?,
            eligible: self.time(cells, Column::Eligible)?,
            has_started,
            start,
            end,
            elapsed,
            limit: self.length(cells, limit, parse_slurm_time)?,
            state,
            user: log.builder.name(Some(cell(Column::User))),
            account: log.builder.name(Some(cell(Column::Account))),
            partition: log
                .builder
                .name(Some(&cell(Column::Partition).replace(',', ";"))),
            ..self.resources(cells, log)?
        })
    }
}

fn parse_elapsed(cell: &str) -> Result<Micros, String> {
    if cell.contains(':') {
        parse_slurm_time(cell)
    } else {
        Err(format!(
            "{} is not a time such as `01:30:00`; seconds belong under `ElapsedRaw`",
            quote(cell)
        ))
    }
}

fn check_id(id: &str) -> Result<&str, String> {
    if !id.starts_with(|c: char| c.is_ascii_digit()) {
        return Err(format!(
            "{} is not a job id such as `12`, `12_3` or `12.batch`",
            quote(id)
        ));
    }
    let tasks = id.split_once('[').map_or("", |(_, tasks)| tasks);
    let mut numbers = tasks
        .split(|c: char| !c.is_ascii_digit())
        .filter(|digits| !digits.is_empty());
    if numbers.any(|digits| {
        !digits
            .parse()
            .is_ok_and(|task: u32| task < limits::ARRAY_TASKS)
    }) {
        return Err(format!(
            "{} is past the limit of {} tasks in an array",
            quote(id),
            limits::ARRAY_TASKS
        ));
    }
    Ok(id)
}
