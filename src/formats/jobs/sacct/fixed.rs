//! `sacct`'s columns of fixed width, which the dashes under its header mark out.

use super::COMMAND;
use super::columns::Form;
use crate::formats::InputError;

/// The width of each column. A space follows each.
pub(super) struct Widths(Vec<usize>);

impl Widths {
    pub fn of(dashes: &str) -> Option<Self> {
        let is_rule = dashes.starts_with('-') && dashes.chars().all(|c| c == '-' || c == ' ');
        is_rule.then(|| Self(dashes.split_whitespace().map(str::len).collect()))
    }

    /// Whether a row that is so many bytes long breaks off inside free text.
    pub fn breaks_off(&self, length: usize, forms: &[Form]) -> bool {
        let mut start = 0;
        self.0.iter().zip(forms).any(|(width, form)| {
            let own = start..start + width;
            start += width + 1;
            *form == Form::Free && own.contains(&length) && own.end < self.total()
        })
    }

    pub fn total(&self) -> usize {
        self.0.iter().sum::<usize>() + self.0.len() - 1
    }

    /// Slurm pads by bytes; an editor that realigns the columns pads by characters.
    pub fn cut<'a>(&self, row: &'a str) -> Result<Vec<&'a str>, InputError> {
        let by_bytes = |rest: &str, width: usize| {
            // Clipping may cut a character in two, whose stand-in is longer than what was left.
            const CLIPPED: &str = "\u{fffd}+";
            let clipped = (1..=4).map(|back| width.saturating_sub(back)).find(|at| {
                rest.get(*at..)
                    .is_some_and(|tail| tail.starts_with(CLIPPED))
            });
            clipped.map_or(width.min(rest.len()), |at| at + CLIPPED.len())
        };
        let by_characters = |rest: &str, width| {
            rest.char_indices()
                .nth(width)
                .map_or(rest.len(), |(at, _)| at)
        };
        let cells = self
            .cut_by(row, by_bytes)
            .or_else(|| self.cut_by(row, by_characters));
        cells
            .ok_or_else(|| InputError::new("the row does not line up with the header").fix(COMMAND))
    }

    fn cut_by<'a>(
        &self,
        mut rest: &'a str,
        end: impl Fn(&str, usize) -> usize,
    ) -> Option<Vec<&'a str>> {
        let mut cells = Vec::with_capacity(self.0.len());
        for width in &self.0 {
            let (cell, after) = rest.split_at_checked(end(rest, *width))?;
            rest = after
                .strip_prefix(' ')
                .or(after.is_empty().then_some(after))?;
            cells.push(cell);
        }
        rest.trim().is_empty().then_some(cells)
    }
}
