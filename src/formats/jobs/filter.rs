//! A workload's `where`.

use super::JobOptions;
use crate::formats::table::same_name;
use crate::formats::{InputError, choices, quote};

/// Each tested column with the values that it may have.
pub(super) struct Filter<'a>(Vec<(usize, &'a [String])>);

impl<'a> Filter<'a> {
    /// A key is the job field that `field` finds a column for, else one of the `columns`.
    pub fn new<S: AsRef<str>>(
        options: &'a JobOptions,
        columns: &[S],
        field: impl Fn(&str) -> Option<usize>,
    ) -> Result<Self, InputError> {
        let bind = |(key, values): &'a (String, Vec<String>)| {
            let named = || columns.iter().position(|own| same_name(own.as_ref(), key));
            let column = field(key).or_else(named).ok_or_else(|| {
                let problem = format!("`where` tests {}, which the file lacks", quote(key));
                InputError::new(problem).fix(choices(key, columns))
            })?;
            Ok((column, values.as_slice()))
        };
        options
            .filter
            .iter()
            .map(bind)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub fn keeps<S: AsRef<str>>(&self, cell: impl Fn(usize) -> S) -> bool {
        self.0.iter().all(|(column, values)| {
            let cell = cell(*column);
            values.iter().any(|value| value == cell.as_ref())
        })
    }
}
