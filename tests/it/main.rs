//! Tests of the `podsim` binary, a module per topic.

mod compare;
mod plan;
mod run;
mod slurm;
mod support;
mod sweep;
mod warnings;
mod worlds;
