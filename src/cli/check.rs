//! `podsim check`.

use std::path::PathBuf;

use super::output::Ignored;
use super::source::{DEFAULT_SCENARIO, Source};
use super::{Failure, print, tell};
use crate::report::overview::Overview;
use crate::scheduler::Policies;

/// Read a scenario, its variants and its input files, and sum them up without running anything
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  podsim check cluster.toml --set workloads.history.demand=1.4")]
pub struct Args {
    /// The scenario file
    #[arg(default_value = DEFAULT_SCENARIO)]
    scenario: PathBuf,
    #[command(flatten)]
    source: Source,
    /// Print only warnings and errors
    #[arg(long, short, help_heading = "Output")]
    quiet: bool,
    /// Print the totals as JSON in place of the tables
    #[arg(long, help_heading = "Output")]
    json: bool,
    #[command(flatten)]
    _ignored: Ignored,
}

pub fn run(args: &Args, policies: &Policies) -> Result<(), Failure> {
    let mut grid = args.source.single(&args.scenario, policies)?;
    let resolved = grid.first()?;
    if !resolved.variants().is_empty() {
        // This resolves each, so that a mistake in one is found now.
        grid.or_vary_variants()?;
    }
    let overview = Overview::of(&resolved);
    if args.json {
        print(format_args!("{:#}\n", overview.to_json()))?;
    } else if !args.quiet {
        print(&overview)?;
    }
    for warning in &overview.warnings {
        tell(format_args!("\nwarning: {warning}"));
    }
    Ok(())
}
