//! Results as CSV, JSON, charts, pages and exports.

pub mod chart;
mod details;
mod export;
mod file_names;
pub mod fit_chart;
pub mod folder;
mod lanes;
mod node_names;
pub mod overview;
mod page;
mod record;
mod rows;
pub mod save;
mod session;
pub mod stored;
pub mod story;
pub mod terminal;

pub use export::Export;
pub use page::{PAGE, draw};
pub use record::{RecordOptions, Recorder};
