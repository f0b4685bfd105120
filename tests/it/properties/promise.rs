//! The promise of `easy` and `conservative`: a job that waits is not put off by those behind it.

use std::collections::BTreeSet;

use super::generate::Feature::{self, *};
use super::records::{Attempt, Records};
use super::room::{Hold, Room};
use super::shape::{Shape, is_rejected};
use super::world::{Job, Time, World};

/// What may rightly put a job off, or hides what it was promised.
pub const EXCUSES: [Feature; 13] = [
    Horizon,
    Pools,
    Delays,
    Disruptions,
    Lifetime,
    Autoscaling,
    Delivery,
    Quotas,
    Cycle,
    Filler,
    Shares,
    Slowdown,
    ZeroLengths,
];

/// The records do not say where a slice's smaller pieces lie, so this leaves it none.
pub fn with_even_pieces(mut world: World) -> World {
    let hardware = &world.pools[0].hardware;
    for job in &mut world.jobs {
        let pieces = Shape::new(job, hardware).pieces;
        job.amount = pieces[0].amount * pieces.len() as i64;
    }
    world
}

/// Under `fifo`, whenever a job is the first that waits, it will start by the time at which it would
/// fit if the attempts then running ended when expected, and no later job started.
pub fn check_first_in_line(world: &World, records: &Records) {
    let accepted = world
        .jobs
        .iter()
        .enumerate()
        .filter(|(_, job)| !is_rejected(world, job));
    let runs = Vec::from_iter(accepted.map(|(number, job)| {
        (
            number,
            job,
            &records.jobs[&format!("j{number}")].attempts[0],
        )
    }));
    let times = runs.iter().flat_map(|(_, job, own)| [job.submit, own.end]);
    for now in BTreeSet::from_iter(times) {
        let mut waiting = runs
            .iter()
            .filter(|(_, job, own)| (job.submit..own.start).contains(&now));
        let Some(&(first, job, attempt)) = waiting.next() else {
            continue;
        };
        let ahead = runs
            .iter()
            .filter(|(other, _, own)| own.runs_at(now) && (own.start < now || *other < first));
        let ahead = Vec::from_iter(ahead.map(|(_, job, own)| expected(world, job, own)));
        let shape = Shape::new(job, &world.pools[0].hardware);
        let fits = |&time: &Time| {
            let holds = ahead
                .iter()
                .filter(|own| own.0 > time)
                .flat_map(|own| &own.1);
            Room::empty(world, |_| true).with(holds).fits(&[0], &shape)
        };
        let promised = ahead
            .iter()
            .map(|own| own.0)
            .chain([now])
            .filter(fits)
            .min();
        assert!(
            Some(attempt.start) <= promised,
            "at {now}, j{first} was promised {promised:?}: {attempt:?}"
        );
    }
}

/// The attempt's expected end, and what it holds.
fn expected(world: &World, job: &Job, attempt: &Attempt) -> (Time, Vec<Hold>) {
    let piece = Shape::new(job, &world.pools[0].hardware).pieces[0];
    let hold = |node| Hold {
        slice: 0,
        node,
        piece,
        shared: None,
    };
    let end = job
        .time_limit
        .map_or(attempt.end, |limit| attempt.start + limit);
    (end, attempt.nodes().map(hold).collect())
}

/// With true run times, `conservative` starts no job later than it would if none came after it.
pub fn check_all_in_line(world: &World, records: &Records) {
    let mut earlier = world.clone();
    earlier.jobs.truncate(world.jobs.len() * 2 / 3);
    for (id, alone) in &Records::of(&earlier).jobs {
        let [alone, found] =
            [alone, &records.jobs[id]].map(|life| life.attempts.first().map(|own| own.start));
        assert!(
            found <= alone,
            "later jobs put {id} off from {alone:?} to {found:?}"
        );
    }
}

/// Whichever domains and shared nodes `conservative` plans with, it promises a new job no later
/// start than if those that run ended, and then those that wait ran one at a time.
pub fn check_all_get_their_turn(world: &World, records: &Records) {
    let mut earlier: Vec<(Time, Time)> = Vec::new();
    for (number, job) in world.jobs.iter().enumerate() {
        let Some(attempt) = records.jobs[&format!("j{number}")].attempts.first() else {
            continue;
        };
        let (started, waiting): (Vec<&(Time, Time)>, Vec<_>) =
            earlier.iter().partition(|own| own.0 < job.submit);
        let free = started.iter().map(|own| own.1).fold(job.submit, Time::max);
        let promised = free + waiting.iter().map(|own| own.1 - own.0).sum::<Time>();
        assert!(
            attempt.start <= promised,
            "j{number} was promised {promised}: {attempt:?}"
        );
        earlier.push((attempt.start, expected(world, job, attempt).0));
    }
}
