//! Levels over time, in bounded memory, for a run whose end is not known beforehand.

use crate::model::Micros;

const CELLS: usize = 1_024;
/// The most columns that [`Levels::means`] gives.
const COLUMNS: usize = 240;

/// Step functions of time, each 0 at first, whose steps may be told in any order.
pub struct Levels {
    /// A cell is 2^`shift` microseconds long, and doubles when the clock outruns the last.
    shift: u32,
    /// By function; empty until it has a step.
    cells: Vec<Vec<Cell>>,
}

/// The steps within one cell of time. Their sums give the area up to any later time, exactly.
#[derive(Clone, Copy, Default)]
struct Cell {
    sizes: i128,
    sizes_by_time: i128,
}

impl Cell {
    fn plus(self, other: &Self) -> Self {
        Self {
            sizes: self.sizes + other.sizes,
            sizes_by_time: self.sizes_by_time + other.sizes_by_time,
        }
    }

    fn sum(cells: &[Self]) -> Self {
        cells.iter().fold(Self::default(), Self::plus)
    }
}

impl Levels {
    pub fn new(functions: usize) -> Self {
        Self {
            shift: 0,
            cells: vec![Vec::new(); functions],
        }
    }

    /// From `time` on, `function` is higher by `size`.
    pub fn step(&mut self, function: usize, time: Micros, size: i64) {
        self.reach(time);
        let cells = &mut self.cells[function];
        cells.resize(CELLS, Cell::default());
        let cell = &mut cells[(time.0 >> self.shift) as usize];
        cell.sizes += i128::from(size);
        cell.sizes_by_time += i128::from(size) * i128::from(time.0);
    }

    fn reach(&mut self, time: Micros) {
        while time.0 >> self.shift >= CELLS as i64 {
            self.shift += 1;
            for cells in self.cells.iter_mut().filter(|cells| !cells.is_empty()) {
                *cells = cells.chunks(2).map(Cell::sum).collect();
                cells.resize(CELLS, Cell::default());
            }
        }
    }

    /// Each function's mean in each column up to `end`, which no step may follow.
    /// A function with no step has no columns.
    pub fn means(mut self, end: Micros) -> Vec<Vec<f64>> {
        self.reach(end);
        let per_column = ((end.0 >> self.shift) as usize + 1).div_ceil(COLUMNS);
        let length = (per_column as i64) << self.shift;
        let means = |cells: &Vec<Cell>| {
            let starts = (0..end.0).step_by(length as usize);
            let (mut so_far, mut area_before) = (Cell::default(), 0);
            let mean = |(cells, start): (&[Cell], i64)| {
                let stop = end.0.min(start + length);
                so_far = so_far.plus(&Cell::sum(cells));
                let area = so_far.sizes * i128::from(stop) - so_far.sizes_by_time;
                (area - std::mem::replace(&mut area_before, area)) as f64 / (stop - start) as f64
            };
            cells.chunks(per_column).zip(starts).map(mean).collect()
        };
        self.cells.iter().map(means).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn means_are_exact_after_the_cells_have_grown() {
        let mut levels = Levels::new(2);
        levels.step(0, Micros(10), 8);
        levels.step(0, Micros(3_990), -8);
        levels.step(0, Micros(5), 4);
        // 4,000 µs take 1,001 cells of 4 µs, so a column is 5 cells.
        let means = levels.means(Micros(4_000));
        assert_eq!(means[0].len(), 200);
        // 4 for 15 µs and 8 for 10 µs, of 20; then 12; at the end 12 for half and 4 for half.
        assert_eq!([means[0][0], means[0][1], means[0][199]], [7.0, 12.0, 8.0]);
        assert!(means[1].is_empty());
    }
}
