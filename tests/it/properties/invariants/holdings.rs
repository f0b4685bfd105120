//! Attempts hold what they asked for, where they may, and nothing is held twice.

use std::collections::BTreeSet;

use crate::properties::records::{Attempt, Records};
use crate::properties::shape::{Piece, Shape};
use crate::properties::world::{Job, ONE, Time, World};

pub fn check(world: &World, records: &Records) {
    for (id, job, attempt) in records.attempts() {
        let shape = shape_of(world, job, attempt);
        assert_eq!(
            attempt.slices.len(),
            job.slices,
            "{id} lacks slices: {attempt:?}"
        );
        for nodes in &attempt.slices {
            let distinct = BTreeSet::from_iter(nodes).len();
            assert_eq!(
                [nodes.len(), distinct],
                [shape.pieces.len(); 2],
                "{id}: {attempt:?}"
            );
            if let Some(level) = job.within {
                let domain = world.domain(nodes[0], level);
                let is_inside = nodes.iter().all(|node| domain.contains(node));
                assert!(is_inside, "{id} leaves its domain: {attempt:?}");
            }
            if let Some(blocks) = shape.blocks {
                check_blocks(world, records, job, attempt.start, nodes, blocks);
            }
        }
    }
    for start in BTreeSet::from_iter(records.attempts().map(|(.., own)| own.start)) {
        check_quotas(world, records, start);
        check_room(world, records, start);
    }
}

fn shape_of(world: &World, job: &Job, attempt: &Attempt) -> Shape {
    Shape::new(job, &world.pool_of(attempt.slices[0][0]).hardware)
}

/// A wired slice lies in the fewest aligned blocks, all of whose nodes were empty and READY.
fn check_blocks(
    world: &World,
    records: &Records,
    job: &Job,
    start: Time,
    nodes: &[usize],
    (count, size): (usize, usize),
) {
    let block = |&node: &usize| {
        let pool = world.pool_of(node).nodes.clone();
        let frame = job.within.map_or(pool, |level| world.domain(node, level));
        let first = node - (node - frame.start) % size;
        assert!(first + size <= frame.end, "{nodes:?} are in a short block");
        first
    };
    let firsts = BTreeSet::from_iter(nodes.iter().map(block));
    assert_eq!(firsts.len(), count, "the blocks of {nodes:?} at {start}");
    let is_inside = |node| {
        firsts
            .iter()
            .any(|&first| (first..first + size).contains(&node))
    };
    for (other, _, attempt) in records.attempts() {
        let was_there = attempt.start < start && attempt.runs_at(start);
        assert!(
            !was_there || !attempt.nodes().any(is_inside),
            "{other} is in {nodes:?}'s blocks"
        );
    }
    for outage in records.outages.iter().filter(|own| is_inside(own.node)) {
        let span = outage.span();
        assert!(
            start <= span.start || span.end <= start,
            "{outage:?} is in {nodes:?}'s blocks"
        );
    }
}

fn check_quotas(world: &World, records: &Records, now: Time) {
    for account in (0..world.accounts.len()).map(Some) {
        let running = records.attempts().filter(|(.., own)| own.runs_at(now));
        let own = running.filter(|(_, job, _)| job.account == account);
        let held: i64 = own.map(|(_, job, _)| job.size()).sum();
        assert!(
            held <= world.ceiling(account),
            "{account:?} holds {held} at {now}"
        );
    }
}

fn check_room(world: &World, records: &Records, now: Time) {
    let (mut slices, mut users) = (Vec::new(), vec![0; world.nodes()]);
    for (_, job, attempt) in records.attempts().filter(|(.., own)| own.runs_at(now)) {
        let pieces = shape_of(world, job, attempt).pieces;
        slices.extend(
            attempt
                .slices
                .iter()
                .map(|own| (own.clone(), pieces.clone())),
        );
        attempt.nodes().for_each(|node| users[node] += 1);
    }
    for (nodes, _) in &mut slices {
        nodes.retain(|&node| users[node] > 1);
    }
    let has_room = can_share(world, &slices, &mut vec![Vec::new(); world.nodes()]);
    assert!(has_room, "something is held twice at {now}");
}

/// The records do not say which of its nodes have a slice's smaller pieces, so this tries every
/// choice. Each slice comes with those of its nodes that others use too.
fn can_share(world: &World, slices: &[(Vec<usize>, Vec<Piece>)], held: &mut [Vec<Piece>]) -> bool {
    let Some(((nodes, pieces), rest)) = slices.split_first() else {
        return true;
    };
    let (large, small) = (pieces[0], pieces[pieces.len() - 1]);
    let smalls = pieces.iter().filter(|&&piece| piece == small).count();
    let choices = 0..1u32 << nodes.len().min(8);
    let mut choices = choices.filter(|own| own.count_ones() as usize == smalls.min(nodes.len()));
    choices.any(|choice| {
        for (place, &node) in nodes.iter().enumerate() {
            let is_small = place < 8 && choice >> place & 1 == 1;
            held[node].push(if is_small { small } else { large });
        }
        let fits = nodes.iter().all(|&node| holds(world, node, &held[node]));
        let fits = fits && can_share(world, rest, held);
        nodes.iter().for_each(|&node| _ = held[node].pop());
        fits
    })
}

fn holds(world: &World, node: usize, pieces: &[Piece]) -> bool {
    let hardware = &world.pool_of(node).hardware;
    let sum = |part: fn(&Piece) -> i64| pieces.iter().map(part).sum::<i64>();
    // No two shares of over a half lie on one accelerator.
    let unshared = |piece: &Piece| (piece.amount + ONE / 2 - 1) / ONE * ONE;
    sum(|piece| piece.amount).max(sum(unshared)) <= hardware.accelerators * ONE
        && (hardware.cpus).is_none_or(|cpus| sum(|piece| piece.cpus) <= cpus * ONE)
        && (hardware.memory).is_none_or(|memory| sum(|piece| piece.memory) <= memory)
}
