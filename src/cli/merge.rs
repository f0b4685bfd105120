//! `podsim merge`.

use std::path::{Path, PathBuf};

use super::Failure;
use super::output::{Output, unusable, unwritten};
use crate::experiment::sweep::{Earlier, Manifest, Shard, Store, spell_shards};
use crate::formats::InputError;
use crate::metrics::human::number;
use crate::report::folder::Draft;
use crate::report::{save, terminal};

/// Join the shards of a sweep into its result
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  parallel podsim sweep cluster.toml --vary seed=1..100 --out big --shard {}/4 ::: 0 1 2 3
  podsim merge big")]
pub struct Args {
    /// The --out that the shards share
    dir: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let earlier = Earlier::find(&args.dir)?.ok_or_else(|| {
        InputError::new("there is no sweep here")
            .in_file(&args.dir)
            .fix("give the --out of `podsim sweep --shard`")
    })?;
    merge(&args.dir, &earlier.manifest, &args.output)
}

/// Makes the result of the sweep whose runs are in `out`.
pub fn merge(out: &Path, manifest: &Manifest, output: &Output) -> Result<(), Failure> {
    let store = Store::scan(out, manifest, Shard::WHOLE)?;
    refuse_if_incomplete(&store, manifest).map_err(|error| error.in_file(out))?;
    let draft = Draft::begin(out).map_err(unusable(out))?;
    let (summary, preview) = save::sweep(draft.path(), manifest, &store).map_err(unwritten(out))?;
    output.publish(draft, out, &summary)?;
    Store::discard(out).map_err(unwritten(out))?;
    output.present(out, &summary, &terminal::sweep(&summary, &preview))?;
    fail_if_runs_did(&store)
}

fn refuse_if_incomplete(store: &Store, manifest: &Manifest) -> Result<(), InputError> {
    let missing = store.missing(Shard::WHOLE).count();
    if missing == 0 {
        return Ok(());
    }
    let lack = format!(
        "it lacks {} of its {} runs",
        number(missing as f64),
        number(manifest.runs() as f64)
    );
    Err(match store.shards.get() {
        1 => InputError::new(lack).fix("run the same `podsim sweep` again, which does only those"),
        count => InputError::new(format!(
            "{lack}; missing shards: {} (of {count})",
            spell_shards(&store.missing_shards(store.shards))
        ))
        .fix(format!(
            "run each with `--shard I/{count}`, or the same `--slurm` command again"
        )),
    })
}

pub fn fail_if_runs_did(store: &Store) -> Result<(), Failure> {
    match store.failed {
        0 => Ok(()),
        failed => Err(Failure::Running(format!(
            "{} of the runs failed; the others are done and kept",
            number(failed as f64)
        ))),
    }
}
