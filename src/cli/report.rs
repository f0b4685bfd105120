//! `podsim report`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Failure, tell};
use crate::formats::InputError;
use crate::report::{self, folder};

/// Draw the page and the charts of a result again, from its folder alone
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  podsim report results/gpu-cluster --png")]
pub struct Args {
    /// The folder of a run, a comparison, a sweep or a plan
    dir: PathBuf,
    /// Draw each chart as PNG too
    #[arg(long)]
    png: bool,
    /// Print only errors
    #[arg(long, short)]
    quiet: bool,
}

pub fn run(Args { dir, png, quiet }: &Args) -> Result<(), Failure> {
    if !dir.join("summary.json").is_file() {
        return Err(no_result(dir).in_file(dir).into());
    }
    folder::amend(dir, || report::draw(dir, *png)).map_err(|error| match error.kind() {
        ErrorKind::InvalidData => {
            let error = InputError::new(error.to_string()).in_file(dir);
            error.fix("run the command that wrote it again").into()
        }
        _ => Failure::Running(format!("cannot write to {}: {error}", dir.display())),
    })?;
    if !quiet {
        tell(format_args!(
            "Wrote {} and its charts.",
            dir.join(report::PAGE).display()
        ));
    }
    Ok(())
}

fn no_result(dir: &Path) -> InputError {
    const FIX: &str =
        "name the folder that run, compare, sweep or plan wrote, such as results/NAME";
    if dir.join("sweep.json").is_file() {
        InputError::new("this sweep is not finished")
            .fix("run it again, or `podsim merge` its shards")
    } else if dir.is_dir() {
        InputError::new("it holds no summary.json").fix(FIX)
    } else if dir.exists() {
        InputError::new("it is a file, not a folder").fix(FIX)
    } else {
        InputError::new("there is no such folder").fix(FIX)
    }
}
