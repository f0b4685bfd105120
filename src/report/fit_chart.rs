//! Fitted distributions against their data.

use super::chart::{Axis, Chart, Mark, Plot, Scale, palette};
use crate::experiment::fit::Curve;

/// A plot of cumulative shares for each curve.
pub fn of(curves: &[Curve]) -> Chart {
    let plot = |curve: &Curve| {
        let share = Axis::from_zero("Share at or below", Scale::Share);
        let mut plot = Plot::new(Axis::log(&curve.title, Scale::Seconds), share, 200);
        plot.add(Mark::Line(curve.data.clone()), palette::MAIN)
            .label("recorded");
        plot.add(Mark::Line(curve.model.clone()), palette::CONTRAST)
            .label(&curve.model_name);
        plot
    };
    Chart {
        title: "The fit against the data".to_owned(),
        plots: curves.iter().map(plot).collect(),
    }
}
