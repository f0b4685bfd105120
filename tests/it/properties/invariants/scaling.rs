//! The autoscaler starts nodes only for waiting jobs, and stops them neither early nor late.

use crate::properties::records::{Life, Outage, Records, time};
use crate::properties::shape::sites;
use crate::properties::world::{NEVER, Time, World};

pub fn check(world: &World, records: &Records) {
    for outage in records
        .outages
        .iter()
        .filter(|own| own.cause == "scaled_down")
    {
        check_stop(world, records, outage);
        if let Some(&woken) = outage.times.get(2) {
            let is_wanted = is_wanted(world, records, outage.node, woken);
            assert!(is_wanted, "no job waits for {outage:?}");
        }
    }
    for (id, _, attempt) in records.attempts() {
        for node in attempt.nodes().take(4) {
            assert!(
                !lingers(world, records, node, attempt.end),
                "node {node} lingers after {id}"
            );
        }
    }
}

fn check_stop(world: &World, records: &Records, outage: &Outage) {
    let (pool, now) = (world.pool_of(outage.node), outage.times[0]);
    let (min_nodes, timeout) = pool.autoscaling.expect("only the autoscaler stops nodes");
    assert!(
        outage.node >= pool.nodes.start + min_nodes,
        "{outage:?} is below min_nodes"
    );
    for (id, _, attempt) in records.attempts() {
        let was_busy = attempt.start <= now && now < attempt.end + timeout;
        let is_here = || attempt.nodes().any(|node| node == outage.node);
        assert!(
            now == pool.start || !was_busy || !is_here(),
            "{outage:?} is too soon after {id}"
        );
    }
}

/// Whether a job that may use the node waits at some step of this instant.
fn is_wanted(world: &World, records: &Records, node: usize, now: Time) -> bool {
    let waits = |life: &&Life| {
        let runs = life
            .attempts
            .iter()
            .any(|own| own.start < now && now < own.end);
        let end = time(&life.row, "end_s").unwrap_or(NEVER);
        (life.job.submit + life.job.not_before..=end).contains(&now)
            && !runs
            && life.state() != "rejected"
    };
    let mut waiting = records.jobs.values().filter(waits);
    waiting.any(|life| {
        let mut sites = sites(world, &life.job, now - life.job.submit).into_iter();
        sites.any(|site| site.pools.contains(&world.pool_number(node)))
    })
}

/// Whether a node that nothing disturbs is still there `idle_timeout` after it was last used.
fn lingers(world: &World, records: &Records, node: usize, since: Time) -> bool {
    let pool = world.pool_of(node);
    let Some((min_nodes, timeout)) = pool.autoscaling else {
        return false;
    };
    let due = since + timeout;
    let is_spare =
        node >= pool.nodes.start + min_nodes && pool.in_service(due) && due < records.end;
    let mut outages = records.outages.iter().filter(|own| own.node == node);
    let mut attempts = records.attempts().map(|(.., own)| own);
    is_spare
        && !world
            .disruptions
            .iter()
            .any(|own| own.cause == "disable" && own.nodes.contains(&node))
        && !outages.any(|own| (since..=due).contains(&own.times[0]))
        && !attempts
            .any(|own| own.start <= due && own.end > since && own.nodes().any(|own| own == node))
        && !is_wanted(world, records, node, due)
}
