//! Which column of a CSV file holds which field of a job.

use super::Columns;
use crate::formats::table::{Table, same_name};
use crate::formats::{InputError, choices, listing, quote, suggest};

macro_rules! fields {
    ($($field:ident $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Field { $($field),* }
        /// In the order of `field as usize`.
        const NAMES: &[&str] = &[$($name),*];
    };
}

fields! {
    JobId "job_id" Submit "submit" SubmitUnix "submit_unix" Accelerators "accelerators"
    Shape "shape" Runtime "runtime" TimeLimit "time_limit" RecordedWait "recorded_wait"
    User "user" Account "account" Pool "pool" Start "start" End "end"
    // From here on, the fields of `JobExtras`.
    Nodes "nodes" Slices "slices" SlicePrefix "slice_prefix" Within "within"
    Accelerator "accelerator" Priority "priority" NotBefore "not_before" MaxWait "max_wait"
    Deadline "deadline" MaxRetries "max_retries" Cpus "cpus" Memory "memory" Startup "startup"
    Restore "restore" CheckpointInterval "checkpoint_interval" CheckpointWrite "checkpoint_write"
    CheckpointSize "checkpoint_size"
}

/// Whether a column has a field's name, alone or with the `_s` that podsim's outputs add.
fn is_named(column: &str, field: &str) -> bool {
    let in_seconds = ["_s", " (s)"]
        .iter()
        .find_map(|unit| column.strip_suffix(unit));
    same_name(in_seconds.unwrap_or(column), field)
}

/// The column of each field.
pub(super) struct Layout(Vec<Option<usize>>);

impl Layout {
    pub fn find<'a>(text: &'a str, columns: &Columns) -> Result<(Table<'a>, Self), InputError> {
        let pairs = columns.pairs();
        if let Some((field, _)) = pairs.iter().find(|(field, _)| Self::place(field).is_none()) {
            let problem = format!("`columns` names {}, which is no job field", quote(field));
            return Err(InputError::new(problem).fix(choices(field, NAMES)));
        }
        let is_mapped = |column: &str| pairs.iter().any(|(_, own)| same_name(own, column));
        let is_field = |column: &str| NAMES.iter().any(|field| is_named(column, field));
        let table = match columns {
            Columns::Listed(names) => Table::with_header(text, names)?,
            _ => Table::find(text, |column| is_mapped(column) || is_field(column))?,
        };
        let column = |field: &&str| match pairs.iter().find(|(own, _)| same_name(own, field)) {
            Some((_, column)) if column.is_empty() => Ok(None),
            Some((_, column)) => table.require(column).map(Some),
            None => table.column_that(|column| is_named(column, field) && !is_mapped(column)),
        };
        let layout = Self(NAMES.iter().map(column).collect::<Result<_, _>>()?);
        if layout
            .of(Field::Submit)
            .or(layout.of(Field::SubmitUnix))
            .is_none()
        {
            if suggest("submit", &table.header).is_some() {
                layout.check_spelling(&table, columns)?;
            }
            let problem = format!(
                "there is no column `submit` among {}",
                listing(&table.header)
            );
            return Err(table.error(problem).fix(
                "a trace needs `submit`, `accelerators` and `runtime`; rename its columns, or \
                 give their names in the workload: columns = { submit = \"…\", runtime = \"…\" }",
            ));
        }
        if !columns.renames() {
            layout.check_spelling(&table, columns)?;
        }
        Ok((table, layout))
    }

    fn place(field: &str) -> Option<usize> {
        NAMES.iter().position(|name| same_name(name, field))
    }

    pub fn of(&self, field: Field) -> Option<usize> {
        self.0[field as usize]
    }

    pub fn named(&self, field: &str) -> Option<usize> {
        self.0[Self::place(field)?]
    }

    pub fn has_extras(&self) -> bool {
        self.0[Field::Nodes as usize..].iter().any(Option::is_some)
    }

    /// The names of the columns that hold no field.
    pub fn unread<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = &'a String> {
        let columns = table.header.iter().enumerate();
        let unread = columns.filter(|(column, _)| !self.0.contains(&Some(*column)));
        unread.map(|(_, name)| name).filter(|name| !name.is_empty())
    }

    /// Refuses a column that looks like a slip for a field, as its values would go unused.
    fn check_spelling(&self, table: &Table, columns: &Columns) -> Result<(), InputError> {
        let waived = |field| columns.pairs().iter().any(|(own, _)| same_name(own, field));
        let absent = NAMES
            .iter()
            .zip(&self.0)
            .filter(|(_, column)| column.is_none());
        let absent = absent
            .map(|(field, _)| *field)
            .filter(|field| !waived(field));
        let absent = absent.filter(|field| !matches!(*field, "start" | "end" | "submit_unix"));
        for name in self.unread(table) {
            // `gpus` is one letter from `cpus`, but is no slip for it.
            let counts_gpus = ["gpu", "gpus", "num_gpus", "gpu_num", "chips"]
                .iter()
                .any(|own| same_name(own, name));
            let meant = if counts_gpus { "accelerators" } else { name };
            if let Some(field) = suggest(meant, absent.clone()) {
                let error = table.error("this is no job field").at_key(name);
                return Err(error.fix(format!(
                    "did you mean `{field}`? If not, set columns = {{ {field} = \"\" }}"
                )));
            }
        }
        Ok(())
    }
}
