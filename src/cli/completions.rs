//! `podsim completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Failure, print};

/// Print a script that completes podsim's commands and flags in your shell
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  podsim completions bash > ~/.local/share/bash-completion/completions/podsim")]
pub struct Args {
    /// The shell to write it for
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "podsim", &mut script);
    print(String::from_utf8_lossy(&script))
}
