//! Tests of the `podsim` binary, a module per topic.

mod check;
mod compare;
mod explain;
mod plan;
mod report;
mod run;
mod slurm;
mod support;
mod sweep;
mod warnings;
mod worlds;
