//! The `podsim` command.

fn main() -> std::process::ExitCode {
    podsim::main(podsim::Policies::default())
}
