//! The scheduler gives the same schedule with its shortcuts turned off, whatever the features.

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg;

use super::files::files;
use super::generate::{self, policies};
use super::world::World;
use crate::support::{Sandbox, expect_exit};

/// Makes runs of identical jobs, which a deep plan enters together.
fn with_twins(mut world: World) -> World {
    if world.seed.is_multiple_of(3) {
        let twins = world.jobs.iter().enumerate();
        let twins = twins.flat_map(|(index, job)| vec![job.clone(); [1, 1, 9, 1, 3][index % 5]]);
        world.jobs = twins.collect();
    }
    world
}

pub fn check(world: &World) {
    let sandbox = Sandbox::empty();
    for (name, content) in files(world) {
        sandbox.write(&name, content);
    }
    check_files(&sandbox);
}

pub fn check_files(sandbox: &Sandbox) {
    let run = |out| sandbox.command(&format!("run --out {out} --quiet --threads 1"));
    expect_exit(0, &mut run("quick"));
    expect_exit(0, run("plain").env("PODSIM_NO_SHORTCUTS", "1"));
    for file in ["attempts.csv", "jobs.csv", "node_states.csv"] {
        let [quick, plain] = ["quick", "plain"].map(|out| sandbox.read(&format!("{out}/{file}")));
        let difference = quick.lines().zip(plain.lines()).find(|(a, b)| a != b);
        assert_eq!(difference, None, "in {file}");
        assert_eq!(quick.len(), plain.len(), "in {file}");
    }
}

fn change_nothing(backfill: &'static str) {
    let make = |seed| with_twins(generate::world(seed, policies(seed, backfill), &[]));
    super::for_each(40, make, check);
}

#[test]
fn change_nothing_with_no_backfill() {
    change_nothing("none");
}

#[test]
fn change_nothing_under_greedy() {
    change_nothing("greedy");
}

#[test]
fn change_nothing_under_easy() {
    change_nothing("easy");
}

#[test]
fn change_nothing_under_conservative() {
    change_nothing("conservative");
}

#[test]
fn change_nothing_under_slurm() {
    change_nothing("slurm");
}

#[test]
fn change_nothing_under_the_rules_of_a_site() {
    super::for_each(90, |seed| with_twins(super::site::world(seed)), check);
}

/// Bursts of jobs in a long queue, on nodes whose CPUs and memory run out.
fn crowded(seed: u64) -> String {
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    let mut one_of = |words: &[&'static str]| *words.choose(&mut rng).unwrap();
    let lines = [
        one_of(&["pools.p.nodes = 5", "pools.p.nodes = 12"]),
        one_of(&["", "", "pools.p.topology.rack.nodes = 4"]),
        one_of(&[
            "",
            "reservations.r = { nodes = 'p-[0-2]', start = '2h', duration = 20, every = '3h' }",
        ]),
        one_of(&[
            "",
            "scheduler.placement = 'first_fit'",
            "scheduler.placement = 'consecutive'",
            "scheduler.placement = 'spread'",
        ]),
        one_of(&[
            "",
            "",
            "scheduler.backfill = 'slurm'",
            "scheduler.backfill = 'conservative'",
        ]),
        "[workloads.w]",
        one_of(&["", "burst = 12"]),
        one_of(&["", "", "slices = { dist = 'choice', values = [1, 1, 2] }"]),
        one_of(&[
            "accelerators = { dist = 'choice', values = [0.5, 1, 2, 4, 12] }",
            "accelerators = { dist = 'choice', values = [8, 16, 32] }",
            "accelerators = { dist = 'choice', values = [1, 2] }",
        ]),
        one_of(&[
            "cpus = { dist = 'choice', values = [2, 8, 24, 48] }",
            "cpus = { dist = 'uniform', min = 20, max = 23 }",
        ]),
        one_of(&[
            "",
            "memory = { dist = 'uniform', min = '1G', max = '200G' }",
        ]),
    ];
    format!(
        "seed = {seed}\npools.p.accelerators_per_node = 8\npools.p.cpus_per_node = 64
        pools.p.memory_per_node = '512G'\n{}\ncount = 150
        interarrival = {{ dist = 'exponential', mean = 60 }}
        runtime = {{ dist = 'exponential', mean = '1h' }}
        time_limit = {{ dist = 'choice', values = ['20m', '1h', '2h'] }}",
        lines.join("\n")
    )
}

#[test]
fn change_nothing_on_a_crowded_cluster() {
    for seed in super::seeds(30) {
        let scenario = crowded(seed);
        println!("{scenario}\n");
        check_files(&Sandbox::with(&scenario));
    }
}
