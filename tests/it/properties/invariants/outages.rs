//! Nodes go out when and for as long as they should, and no job is on one that is out.

use crate::properties::records::{Outage, Records};
use crate::properties::world::{Disruption, NEVER, Strike, Timing, World, path};

pub fn check(world: &World, records: &Records) {
    let mut by_node: Vec<Vec<&Outage>> = vec![Vec::new(); world.nodes()];
    for outage in &records.outages {
        by_node[outage.node].push(outage);
        check_times(world, outage);
    }
    for (id, _, attempt) in records.attempts() {
        for node in attempt.nodes() {
            let pool = world.pool_of(node);
            let is_there =
                pool.in_service(attempt.start) && attempt.end <= pool.end.unwrap_or(NEVER);
            assert!(is_there, "{id} is on a pool that is not there: {attempt:?}");
            let mut born = pool.start;
            for outage in &by_node[node] {
                let out = outage.span();
                let is_apart = attempt.end <= out.start || out.end <= attempt.start;
                assert!(
                    is_apart,
                    "{id} is on a node that is out: {attempt:?}, {outage:?}"
                );
                let renews = matches!(outage.cause, "preemption" | "expiry" | "scaled_down");
                if renews && out.end <= attempt.start {
                    born = out.end;
                }
            }
            let is_young = attempt.end - born <= pool.lifetime.unwrap_or(NEVER);
            assert!(is_young, "{id} outlives node {node}: {attempt:?}");
        }
        if matches!(attempt.outcome.as_str(), "failure" | "preemption") {
            let mut outages = attempt.nodes().flat_map(|node| &by_node[node]);
            let is_struck =
                outages.any(|own| own.cause == attempt.outcome && own.times[0] == attempt.end);
            assert!(is_struck, "nothing struck {id}: {attempt:?}");
        }
    }
    for (number, disruption) in world.disruptions.iter().enumerate() {
        check_rollout(world, records, number);
        for strike in world.strikes(disruption) {
            for node in strike.nodes.clone() {
                check_strike(world, records, disruption, &strike, (node, &by_node[node]));
            }
        }
    }
}

fn check_times(world: &World, outage: &Outage) {
    let (pool, (states, main)) = (world.pool_of(outage.node), path(outage.cause));
    let disruption = outage.disruption.map(|number| &world.disruptions[number]);
    assert!(
        disruption.is_none_or(|own| own.nodes.contains(&outage.node)),
        "{outage:?}"
    );
    let there = pool.start..=pool.end.unwrap_or(NEVER);
    assert!(
        outage.times.iter().all(|time| there.contains(time)),
        "{outage:?}"
    );
    // A pool is delivered with its spare nodes stopped, and an old fleet part of the way down a path.
    let is_old = |own: &Disruption| {
        matches!(
            own.timing,
            Timing::Random {
                stationary: true,
                ..
            }
        )
    };
    let is_begun = outage.times[0] == pool.start && outage.cause == "scaled_down";
    for (step, times) in outage.times.windows(2).enumerate() {
        let (found, usual) = (times[1] - times[0], pool.transition(states[step]));
        let is_right = match disruption {
            _ if Some(step) != main && (is_begun || disruption.is_some_and(is_old)) => {
                found <= usual
            }
            _ if Some(step) != main => found == usual,
            Some(own) if matches!(own.timing, Timing::At(..)) => {
                found == own.duration || (own.is_unplanned() && found < own.duration)
            }
            _ => true,
        };
        assert!(is_right, "{} lasts {found}: {outage:?}", states[step]);
    }
}

/// The last domain to be struck may pass `max_parallel`.
fn check_rollout(world: &World, records: &Records, number: usize) {
    let disruption = &world.disruptions[number];
    let Some(mut most) = disruption.max_parallel else {
        return;
    };
    if disruption.by_rack {
        most += world.pool_of(disruption.nodes.start).hardware.levels[0].nodes - 1;
    }
    let own = || {
        records
            .outages
            .iter()
            .filter(|own| own.disruption == Some(number))
    };
    for now in own().map(|outage| outage.times[0]) {
        let out = own().filter(|outage| outage.span().contains(&now)).count();
        assert!(out <= most, "d{number} has {out} nodes out at {now}");
    }
}

fn check_strike(
    world: &World,
    records: &Records,
    disruption: &Disruption,
    strike: &Strike,
    (node, outages): (usize, &[&Outage]),
) {
    let (now, pool) = (strike.time, world.pool_of(node));
    let touches = |outage: &&Outage| outage.span().start <= now && now <= outage.span().end;
    let may_be_dropped = outages
        .iter()
        .any(|own| own.cause == "scaled_down" && touches(own));
    let lands = pool.in_service(now) && !may_be_dropped && disruption.max_parallel.is_none();
    for (id, job, attempt) in records.attempts() {
        if attempt.end < now - disruption.notice || !attempt.nodes().any(|own| own == node) {
            continue;
        }
        if strike.has_notice && (now - disruption.notice..now).contains(&attempt.start) {
            let end = job
                .time_limit
                .map_or(attempt.end, |limit| attempt.start + limit);
            let is_cut = attempt.end == now && attempt.outcome == disruption.cause;
            assert!(
                end <= now && !is_cut,
                "{id} breaks the notice of {now}: {attempt:?}"
            );
        }
        if !lands {
            continue;
        }
        let is_closed = (now..now + strike.duration).contains(&attempt.start);
        assert!(
            !is_closed,
            "{id} starts on a node that was struck at {now}: {attempt:?}"
        );
        let grace = match (disruption.drain, disruption.drain_timeout) {
            ("taskCompletion", Some(timeout)) if disruption.cause != "disable" => timeout,
            ("taskCompletion", Some(timeout)) if timeout < strike.duration => timeout,
            ("taskCompletion", _) => continue,
            _ => 0,
        };
        let stays = attempt.start < now && attempt.end > now + grace;
        assert!(!stays, "{id} outlasts the strike at {now}: {attempt:?}");
    }
}
