//! The scheduler's work for each job must not grow with the cluster or the queue. Steps are counted,
//! not timed, so the result is the same on any machine.

use std::path::Path;

use crate::cluster::STEPS;
use crate::scenario::{Document, Inputs};
use crate::scheduler::Policies;

const SMALL: &str = "accelerators = { dist = 'choice', values = [1, 2, 4, 8] }\n";

/// Jobs of an hour on nodes of 8, which come at this load if their mean size is 3.75.
fn scenario(nodes: u32, jobs: u32, load: f64, pool: &str, rest: &str) -> String {
    let gap = 3.75 * 3_600.0 / (8.0 * f64::from(nodes) * load);
    format!(
        "[pools.p]\nnodes = {nodes}\naccelerators_per_node = 8\n{pool}
        [workloads.w]\ncount = {jobs}\ntime_limit = '1d'
        interarrival = {{ dist = 'exponential', mean = {gap} }}
        runtime = {{ dist = 'exponential', mean = '1h' }}\n{rest}"
    )
}

fn steps(text: &str) -> f64 {
    let policies = Policies::default();
    let document = Document::parse(text, Path::new("s.toml")).unwrap();
    let resolved = document
        .resolve(&Inputs::default(), &policies.names())
        .unwrap();
    STEPS.set(0);
    crate::sim::run(&resolved.scenario, &policies, 0, &mut ()).unwrap();
    STEPS.get() as f64
}

/// Work that is quadratic would take 8 times as many steps a job.
#[track_caller]
fn grows_evenly(scenario: impl Fn(u32) -> String) {
    let (usual, larger) = (steps(&scenario(1)), steps(&scenario(8)) / 8.0);
    assert!(
        usual > 0.0 && larger < 2.5 * usual,
        "{usual} steps, and then {larger}"
    );
}

#[test]
fn a_queue_that_waits_for_cpus() {
    let jobs = "accelerators = 1\ncpus = 16";
    grows_evenly(|times| scenario(8, 500 * times, 50.0, "cpus_per_node = 64", jobs));
}

#[test]
fn a_queue_whose_cpus_vary() {
    let jobs = "accelerators = { dist = 'choice', values = [1, 2, 4] }
        cpus = { dist = 'choice', values = [2, 4, 8, 12, 16, 24, 32, 48] }";
    grows_evenly(|times| scenario(8, 500 * times, 20.0, "cpus_per_node = 64", jobs));
}

#[test]
fn a_queue_whose_memory_varies() {
    let jobs = format!("{SMALL}memory = {{ dist = 'uniform', min = '1G', max = '100G' }}");
    grows_evenly(|times| scenario(16, 1_000 * times, 1.5, "memory_per_node = '1000G'", &jobs));
}

#[test]
fn nodes_that_are_spread_over() {
    let jobs = format!("{SMALL}[scheduler]\nplacement = 'spread'");
    grows_evenly(|times| scenario(100 * times, 1_500 * times, 0.7, "", &jobs));
}

#[test]
fn accelerators_that_are_shared() {
    let jobs = "accelerators = { dist = 'choice', values = [0.1, 0.25, 0.3, 0.5, 1] }";
    grows_evenly(|times| scenario(16 * times, 1_000 * times, 7.5, "", jobs));
}

#[test]
fn running_jobs_that_cannot_be_evicted() {
    let jobs =
        format!("{SMALL}[scheduler]\norder = 'sjf'\nbackfill = 'greedy'\neviction = ['order']");
    grows_evenly(|times| scenario(25 * times, 1_000 * times, 1.2, "", &jobs));
}

#[test]
fn an_elastic_job_that_loses_slices() {
    grows_evenly(|times| {
        let nodes = 100 * times;
        format!(
            "pools.p = {{ nodes = {nodes}, accelerators_per_node = 8 }}
            [disruptions.d]\ncause = 'failure'\nduration = '1h'
            interval = {{ dist = 'exponential', mean = '5d' }}
            [workloads.w]\ncount = 1\nruntime = '20d'
            accelerators = 8\nslices = {nodes}\nmin_slices = 1"
        )
    });
}

#[test]
fn a_queue_that_is_over_its_limit() {
    for backfill in ["easy", "conservative", "slurm"] {
        let jobs = format!(
            "{SMALL}user = 'u'\n[scheduler]\nbackfill = '{backfill}'\nuser_limits.jobs = 4"
        );
        grows_evenly(|times| scenario(16, 300 * times, 1.0, "", &jobs));
    }
}
