//! The scheduler gives the same schedule with its shortcuts turned off, whatever the features.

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
