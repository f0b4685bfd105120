//! The flags that say where a result goes, and how much is said of it.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use super::{Failure, print, tell};
use crate::report;
use crate::report::folder::Draft;
use crate::report::stored::{self, Summary};

/// How a simulation is run, and where its result goes.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Destination {
    /// The result's folder [default: results/NAME]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How many replications to run at once; the result is the same [default: one per core]
    #[arg(long, short = 'j', value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4_096))]
    threads: Option<u16>,
}

impl Destination {
    /// The folder for the scenario with this name, which cannot lead out of `results`.
    pub fn folder(&self, name: &str) -> PathBuf {
        self.out.clone().unwrap_or_else(|| {
            let name = name.replace(|c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c), "-");
            let name = name.trim_matches(['.', ' ']);
            let name = &name[..name.floor_char_boundary(200)];
            Path::new("results").join(if name.is_empty() { "scenario" } else { name })
        })
    }

    /// Does `work` with the threads that were asked for, of which this thread is one.
    pub fn in_parallel<T: Send>(
        &self,
        work: impl FnOnce() -> Result<T, Failure> + Send,
    ) -> Result<T, Failure> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from));
        let pool = pool.use_current_thread().build();
        pool.map_err(|error| Failure::Running(format!("cannot start the threads: {error}")))?
            .install(work)
    }
}

/// The flags of `run` that mean nothing to a command which writes no result. It takes them all the
/// same, so that a run's command line needs only another verb.
#[derive(clap::Args)]
pub struct Ignored {
    #[arg(long = "out", short = 'o', hide = true)]
    _out: Option<PathBuf>,
    #[arg(long = "threads", short = 'j', hide = true)]
    _threads: Option<u16>,
    #[arg(long = "summary-only", hide = true)]
    _summary_only: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Print only warnings and errors
    #[arg(long, short)]
    pub quiet: bool,
    /// Print summary.json in place of the tables
    #[arg(long)]
    json: bool,
    /// Write no per-job files, charts or page
    #[arg(long)]
    pub summary_only: bool,
    /// Draw each chart as PNG too
    #[arg(long, conflicts_with = "summary_only")]
    pub png: bool,
}

impl Output {
    /// Completes the result that `draft` holds, and puts it in its place, `out`.
    pub fn publish(&self, draft: Draft, out: &Path, summary: &Summary) -> Result<(), Failure> {
        stored::write(&draft.path().join("summary.json"), summary).map_err(unwritten(out))?;
        if !self.summary_only {
            report::draw(draft.path(), self.png).map_err(unwritten(out))?;
        }
        draft.publish().map_err(unwritten(out))
    }

    /// Tells the user of the result in `out`. `text` is its summary for people.
    pub fn present(&self, out: &Path, summary: &Summary, text: &str) -> Result<(), Failure> {
        if self.json {
            let json = serde_json::to_string_pretty(summary)
                .map_err(|error| Failure::Running(error.to_string()))?;
            print(json + "\n")?;
        } else if !self.quiet {
            print(text)?;
        }
        warn(&summary.warnings);
        let first = if self.summary_only {
            "summary.json"
        } else {
            "report.html"
        };
        self.note(format_args!(
            "\nWrote {} and the files beside it.",
            out.join(first).display()
        ));
        Ok(())
    }

    /// Says how the work is going, on standard error.
    pub fn note(&self, line: impl Display) {
        if !self.quiet {
            tell(line);
        }
    }
}

pub fn warn(warnings: &[String]) {
    for warning in warnings {
        tell(format_args!("\nwarning: {warning}"));
    }
}

/// For an error that is found before anything has run: the folder is the user's to change.
pub fn unusable(out: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => unwritten(out)(error),
        _ => Failure::Input(format!(
            "cannot put the result in {} (--out): {error}",
            out.display()
        )),
    }
}

pub fn unwritten(out: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| {
        Failure::Running(format!(
            "cannot write the result to {}: {error}",
            out.display()
        ))
    }
}
