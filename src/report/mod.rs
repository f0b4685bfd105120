//! Results as CSV, JSON, charts, pages and exports.

mod record;
mod rows;

pub use record::{RecordOptions, Recorder};
