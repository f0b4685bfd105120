//! Tests of the `podsim` binary, a module per topic.

mod check;
mod compare;
mod demand;
mod draws;
mod explain;
mod formulas;
mod plan;
mod report;
mod run;
mod scenarios;
mod slurm;
mod support;
mod sweep;
mod warnings;
mod worlds;
