//! `podsim run`.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::Failure;
use super::output::{Destination, Output, unusable, unwritten};
use super::progress::Bar;
use super::source::{DEFAULT_SCENARIO, Metrics, Source};
use crate::experiment::explain::find_job;
use crate::experiment::{Runner, Sample, replicate};
use crate::report::folder::Draft;
use crate::report::{Export, RecordOptions, Recorder, save, terminal};
use crate::scenario::Resolved;
use crate::scheduler::Policies;

/// Simulate a scenario: how long jobs wait, and where the accelerator-hours go
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  podsim run cluster.toml --set pools.gpu.nodes=128 --replications 20")]
pub struct Args {
    /// The scenario file
    #[arg(default_value = DEFAULT_SCENARIO)]
    scenario: PathBuf,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    metrics: Metrics,
    /// Also write job_events.csv: each job's starts, checkpoints and stop
    #[arg(long, conflicts_with = "summary_only", help_heading = "Output")]
    job_events: bool,
    /// Also write replication 0 in other tools' formats, under exports/
    #[arg(
        long,
        value_name = "FORMAT",
        value_delimiter = ',',
        ignore_case = true,
        conflicts_with = "summary_only",
        help_heading = "Output"
    )]
    export: Vec<Export>,
    /// The jobs to export for TensorBoard [default: the ten largest]
    #[arg(
        long,
        value_name = "JOB_ID",
        value_delimiter = ',',
        conflicts_with = "summary_only",
        help_heading = "Output"
    )]
    export_job: Vec<String>,
}

pub fn run(args: &Args, policies: &Policies) -> Result<(), Failure> {
    let resolved = args.source.resolve(&args.scenario, policies)?;
    let scenario = &resolved.scenario;
    for key in resolved.unused_keys() {
        args.output.note(format_args!("note: {key}"));
    }
    let implied = args.export_job.first().map(|_| Export::Tensorboard);
    let options = RecordOptions {
        job_events: args.job_events,
        exports: args.export.iter().copied().chain(implied).collect(),
        export_jobs: args
            .export_job
            .iter()
            .map(|id| find_job(scenario, id))
            .collect::<Result<_, _>>()?,
    };
    let options = (!args.output.summary_only).then_some(&options);
    let out = args.destination.folder(&scenario.name);
    let draft = Draft::begin(&out).map_err(unusable(&out))?;
    let samples = args.destination.in_parallel(|| {
        let bar = Bar::new(scenario.replications.into(), args.output.quiet);
        let runner = bar.runner(policies);
        replicate(scenario.replications, |number| match number {
            0 => record(runner, &resolved, options, draft.path(), &out),
            _ => Ok(runner.sample(&resolved, number)?),
        })
    })?;
    let summary = save::run(draft.path(), &resolved, &samples, &args.metrics.names)
        .map_err(unwritten(&out))?;
    args.output.publish(draft, &out, &summary)?;
    args.output
        .present(&out, &summary, &terminal::run(&summary))
}

/// Runs replication 0 and writes its files into `dir`, the draft of `out`. Without `options` it
/// writes none per job or node.
pub fn record(
    runner: Runner<'_>,
    resolved: &Resolved,
    options: Option<&RecordOptions>,
    dir: &Path,
    out: &Path,
) -> Result<Sample, Failure> {
    let replication = match options {
        Some(options) => {
            let mut recorder =
                Recorder::create(dir, &resolved.scenario, options).map_err(unwritten(out))?;
            let replication = runner.observed(resolved, 0, &mut recorder)?;
            let failure = |error: io::Error| match error.kind() {
                ErrorKind::InvalidInput => Failure::Input(format!("--export-job: {error}")),
                _ => unwritten(out)(error),
            };
            recorder.finish(&replication).map_err(failure)?;
            replication
        }
        None => runner.observed(resolved, 0, &mut ())?,
    };
    save::totals(dir, &resolved.scenario, &replication.totals).map_err(unwritten(out))?;
    Ok(Sample::new(resolved, replication))
}
