//! Results as CSV, JSON, charts, pages and exports.

pub mod chart;
pub mod folder;
mod record;
mod rows;
pub mod stored;

pub use crate::metrics::human;
pub use record::{RecordOptions, Recorder};
