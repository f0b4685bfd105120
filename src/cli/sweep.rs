//! `podsim sweep`.

use std::path::{Path, PathBuf};

use super::merge::{fail_if_runs_did, merge};
use super::output::{Destination, Output, unusable};
use super::progress::Bar;
use super::source::{DEFAULT_SCENARIO, Metrics, Source, Words, quoted};
use super::{Failure, slurm, tell};
use crate::experiment::sweep::{Earlier, Manifest, Shard, Store, Sweep};
use crate::formats::InputError;
use crate::metrics::human::{counted, number};
use crate::report::folder;
use crate::scheduler::Policies;

/// Run every combination of some keys' values, on this machine or a Slurm cluster
///
/// Runs are kept as they end, so after an interruption the same command does only what is missing.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  podsim sweep cluster.toml --vary pools.gpu.nodes=64..128:16 --vary scheduler.order=fifo,sjf
  podsim sweep cluster.toml --vary seed=1..1000 --slurm -- --partition=cpu --time=1:00:00")]
pub struct Args {
    /// The scenario file
    #[arg(default_value = DEFAULT_SCENARIO)]
    scenario: PathBuf,
    /// A key and its values, as A,B,C or LO..HI:STEP; may be repeated [default: the file's variants]
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<String>,
    /// Discard the runs that an earlier sweep has left in the folder
    #[arg(long, conflicts_with_all = ["shard", "print"])]
    fresh: bool,
    /// Do only this part, counted from 0; all parts share one --out, and `merge` joins them
    #[arg(long, value_name = "I/N", conflicts_with_all = ["slurm", "json"])]
    shard: Option<Shard>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    metrics: Metrics,
    #[command(flatten)]
    slurm: slurm::Flags,
}

pub fn run(args: &Args, policies: &Policies) -> Result<(), Failure> {
    let (files, metrics) = (std::slice::from_ref(&args.scenario), &args.metrics.names);
    let words = args
        .source
        .words("sweep", files)
        .flag("--vary", &args.vary)
        .flag("--metric", metrics);
    let grid = args.source.grid(files, &args.vary, policies)?;
    args.destination.in_parallel(|| {
        let sweep = Sweep::prepare(grid, metrics, words.command())?;
        carry_out(args, &sweep, words, policies)
    })
}

fn carry_out(args: &Args, sweep: &Sweep, words: Words, policies: &Policies) -> Result<(), Failure> {
    let (manifest, output) = (&sweep.manifest, &args.output);
    let out = &args.destination.folder(&manifest.name);
    if !args.slurm.print {
        folder::claim(out).map_err(unusable(out))?;
    }
    if args.fresh {
        Store::forget(out).map_err(unusable(out))?;
    } else {
        check_earlier(out, manifest)?;
    }
    let shard = args.shard.unwrap_or(Shard::WHOLE);
    let store = Store::scan(out, manifest, shard)?;
    let due = store.missing(shard).count() as u64;
    let kept = (0..manifest.runs()).filter(|&run| shard.has(run)).count() as u64 - due;
    if kept > 0 {
        output.note(format_args!(
            "Resuming: {} already done, {} to do.",
            counted(kept as f64, "run"),
            number(due as f64)
        ));
    }
    if args.slurm.slurm && (due > 0 || args.slurm.print) {
        return slurm::submit(&args.slurm, manifest, &store, words, out, output);
    }
    if due > 0 {
        store.begin(manifest).map_err(unusable(out))?;
        sweep.run(&store, shard, Bar::new(due, output.quiet).runner(policies))?;
    }
    drop(store);
    if args.shard.is_none() {
        return merge(out, manifest, output);
    }
    let out_word = quoted(&out.to_string_lossy());
    output.note(format_args!(
        "Shard {shard} is done. When all are, run `podsim merge {out_word}`."
    ));
    fail_if_runs_did(&Store::scan(out, manifest, shard)?)
}

/// A finished result is replaced, as any is. Unfinished work may still be wanted, or running.
fn check_earlier(out: &Path, manifest: &Manifest) -> Result<(), InputError> {
    let Some(earlier) = Earlier::find(out)? else {
        return Ok(());
    };
    match earlier.change(manifest) {
        Some(change) if earlier.merged => {
            tell(format_args!(
                "note: {change} since the sweep in {}, so none of its runs is used.",
                out.display()
            ));
            Ok(())
        }
        Some(change) => Err(InputError::new(format!(
            "it holds an unfinished sweep, but {change} since, so their runs cannot be mixed"
        ))
        .in_file(out)
        .fix(
            "choose another --out, or discard those runs with --fresh (or by removing the folder)",
        )),
        None => Ok(()),
    }
}
