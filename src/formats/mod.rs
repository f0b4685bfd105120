//! Outside files to model types, one file per format.

mod column;
mod dates;
mod error;
mod faults;
pub mod hostlist;
mod jobs;
mod skipped;
mod table;
mod text;
pub mod tfevents;
pub mod units;

pub use column::{Quantity, read_column};
pub use error::{InputError, choices, listing, quote, suggest};
pub use faults::{FaultFile, Faults, NodeOutages, read_faults};
pub use jobs::{Columns, JobFile, JobFormat, JobOptions, read_jobs};
pub use skipped::Skipped;
pub use text::read_text;
