//! `podsim schema`.

use super::{Failure, print};
use crate::scenario::schema;
use crate::scheduler::Policies;

/// Print a JSON Schema of the scenario file, for an editor to complete and check keys with
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  podsim schema > podsim.schema.json

Then begin the scenario with the line `#:schema ./podsim.schema.json`.")]
pub struct Args {}

pub fn run(_: &Args, policies: &Policies) -> Result<(), Failure> {
    print(format_args!("{:#}\n", schema(&policies.names())))
}
