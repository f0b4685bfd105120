//! `podsim compare`.

use std::path::PathBuf;

use super::Failure;
use super::output::{Destination, Output, unusable, unwritten};
use super::progress::Bar;
use super::source::{DEFAULT_SCENARIO, Metrics, Source};
use crate::experiment::compare::Comparison;
use crate::report::folder::Draft;
use crate::report::{save, terminal};
use crate::scheduler::Policies;

/// Run variants with the same luck, and tell their differences from noise
///
/// The variants are the values of --vary, or several files, or else the file's [variants]. The
/// first is the baseline. Each gets 10 replications, unless more than one are set in the file or
/// any number with --replications.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  podsim compare cluster.toml --vary scheduler.backfill=none,easy
  podsim compare today.toml proposed.toml --replications 30")]
pub struct Args {
    /// The scenario file, or several
    #[arg(default_value = DEFAULT_SCENARIO, value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,
    /// A key and its values; several keys give every combination
    #[arg(long, value_name = "KEY=A,B,C")]
    vary: Vec<String>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    metrics: Metrics,
}

pub fn run(args: &Args, policies: &Policies) -> Result<(), Failure> {
    let mut comparison =
        Comparison::prepare(args.source.grid(&args.scenarios, &args.vary, policies)?)?;
    let out = args
        .destination
        .folder(&comparison.baseline().resolved.scenario.name);
    let draft = Draft::begin(&out).map_err(unusable(&out))?;
    args.destination.in_parallel(|| {
        let bar = Bar::new(comparison.runs(), args.output.quiet);
        Ok(comparison.run(bar.runner(policies))?)
    })?;
    let metrics = &args.metrics.names;
    let words = args
        .source
        .words("compare", &args.scenarios)
        .flag("--vary", &args.vary)
        .flag("--metric", metrics);
    let summary = save::comparison(draft.path(), &comparison, metrics, &words.command())
        .map_err(unwritten(&out))?;
    args.output.publish(draft, &out, &summary)?;
    args.output
        .present(&out, &summary, &terminal::comparison(&summary))
}
