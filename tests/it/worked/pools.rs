//! Billing, lifetime, autoscaling, overflow, delivery, speed and traces of capacity.

use super::Case;

/// One for each accelerator-second.
const PRICE: &str = "price_per_accelerator_hour = 3600";

#[test]
fn only_a_reserved_pool_is_billed_while_it_is_out() {
    let cost = |provisioning, cause| {
        let settings = format!(
            "horizon = 100
            pools.n.{PRICE}
            pools.n.provisioning = '{provisioning}'
            pools.n.transitions = {{ deleting = 5, creating = 15, restarting = 10 }}
            disruptions.d = {{ cause = '{cause}', nodes = 'n-0', at = 20, duration = 30 }}"
        );
        Case::run(2, &settings, "a,0,1,10").metric("cost")
    };
    assert_eq!(cost("spot", "preemption"), 200.0 - 30.0 - 5.0 - 15.0);
    assert_eq!(cost("on_demand", "failure"), 200.0 - 30.0 - 10.0);
    assert_eq!(cost("reserved", "failure"), 200.0);
}

const MORTAL: &str = "pools.n.max_lifetime = 100\npools.n.transitions.creating = 10";

#[test]
fn a_node_is_replaced_at_its_lifetime_and_the_job_uses_no_retry() {
    // 60 of the 150 are saved by 100.
    let jobs = ",checkpoint_interval,checkpoint_write,max_retries a,0,1,150,60,0,0";
    let case = Case::run(1, MORTAL, jobs);
    assert_eq!(case.attempts(), "a 0-100 n-0 expiry; a 110-200 n-0");
    assert_eq!(case.ledger(), "productive 150, lost_work 40, expiry 10");
}

#[test]
fn a_node_that_ages_while_out_expires_when_it_returns() {
    let fault = "disruptions.fault = { cause = 'failure', at = 90, duration = 40 }";
    let case = Case::run(1, &format!("horizon = 300\n{MORTAL}\n{fault}"), "a,0,1,1");
    assert_eq!(case.outages(), "n-0 90-130; n-0 130-140; n-0 240-250");
}

#[test]
fn a_preemptible_node_lives_for_a_day() {
    let case = Case::run(1, "pools.n.provisioning = 'preemptible'", "a,86000,1,500");
    assert_eq!(
        case.attempts(),
        "a 86000-86400 n-0 expiry; a 86400-86900 n-0"
    );
}

fn elastic(more: &str, jobs: &str) -> Case {
    let settings = format!(
        "horizon = 200
        pools.n.{PRICE}
        pools.n.provisioning = 'on_demand'
        pools.n.min_nodes = 1
        pools.n.idle_timeout = 30
        pools.n.transitions = {{ starting = 10, stopping = 5 }}
        {more}"
    );
    Case::run(3, &settings, jobs)
}

#[test]
fn a_job_wakes_only_the_nodes_that_it_needs() {
    let case = elastic("", "a,20,2,50");
    assert_eq!(case.attempts(), "a 30-80 n-[0-1]");
    // `n-1` is READY from 30 to 110, and `n-2` never. `n-0` waits for 10 s, and idles for 140.
    assert_eq!(
        case.ledger(),
        "productive 100, stranded 10, idle 170, scaled_down 320"
    );
    assert_eq!(case.metric("cost"), 200.0 + 80.0);
    assert_eq!(case.metric("utilization"), 0.357_143);
}

#[test]
fn a_node_that_is_stopping_must_stop_before_it_starts() {
    // `n-1` stops from 110 to 115, and then takes 10 s to start.
    let case = elastic("", "a,20,2,50 b,111,3,5");
    assert_eq!(case.job("b", "start_s"), "125");
}

#[test]
fn a_node_is_not_stopped_while_a_job_waits_for_it() {
    // `n-1` is idle from 20, but `c` waits for all three from 40.
    let case = elastic("", "a,0,1,100 b,0,1,10 c,40,3,10");
    assert_eq!(
        case.attempts(),
        "a 0-100 n-0; b 10-20 n-1; c 100-110 n-[0-2]"
    );
    assert_eq!(case.outages(), "n-1 0-10; n-2 0-50");
}

#[test]
fn a_strike_on_a_stopped_node_is_dropped() {
    let fault = "disruptions.fault = { cause = 'failure', nodes = 'n-1', at = 10, duration = 100 }";
    assert_eq!(elastic(fault, "a,20,2,50").attempts(), "a 30-80 n-[0-1]");
}

#[test]
fn a_job_overflows_only_after_waiting() {
    let burst = "pools.burst = { nodes = 1, accelerators_per_node = 1, overflow_after = 30 }";
    let case = Case::run(1, burst, "a,0,1,100 b,10,1,20 c,80,1,20");
    assert_eq!(
        case.attempts(),
        "a 0-100 n-0; b 40-60 burst-0; c 100-120 n-0"
    );
    // No job may use `burst` while it is free.
    assert_eq!(case.ledger(), "productive 140, idle 100");
}

#[test]
fn a_job_that_may_not_yet_overflow_takes_up_no_depth() {
    let settings = "pools.burst = { nodes = 1, accelerators_per_node = 1, overflow_after = 30 }
        scheduler = { backfill = 'conservative', backfill_depth = 1 }";
    let case = Case::run(1, settings, ",pool a,0,1,10,burst b,0,1,10,n");
    assert_eq!(case.attempts(), "b 0-10 n-0; a 30-40 burst-0");
}

#[test]
fn a_pool_is_capacity_and_cost_only_from_delivery_to_retirement() {
    let settings = format!(
        "pools.n.end = 50
        pools.n.{PRICE}
        pools.new = {{ nodes = 1, accelerators_per_node = 1, start = 80, {PRICE} }}"
    );
    let case = Case::run(1, &settings, ",pool a,0,1,100, late,50,1,1,n");
    assert_eq!(case.attempts(), "a 0-50 n-0 expiry; a 80-180 new-0");
    assert_eq!(case.job("late", "state"), "rejected");
    assert_eq!(case.ledger(), "productive 100, lost_work 50");
    assert_eq!(case.metric("cost"), 150.0);
}

#[test]
fn speed_divides_the_work_and_not_the_startup() {
    let case = Case::run(1, "pools.n.speed = 4", ",startup a,0,1,100,10");
    assert_eq!(case.ledger(), "productive 25, startup 10");
}

#[test]
fn slowdowns_multiply_over_the_levels_that_a_slice_spans() {
    let settings = "pools.n.topology.rack = { nodes = 2, slowdown = 1.5 }
        pools.n.topology.pod = { nodes = 4, slowdown = 2 }";
    let case = Case::run(8, settings, "a,0,2,100 b,100,3,100 c,250,5,100");
    assert_eq!(
        case.attempts(),
        "a 0-100 n-[0-1]; b 100-250 n-[0-2]; c 250-550 n-[0-4]"
    );
    // Slowdown: 3 × 50 + 5 × 200. Idle: 6 × 100 + 5 × 150 + 3 × 300.
    assert_eq!(case.ledger(), "productive 1000, slowdown 1150, idle 2250");
}

#[test]
fn a_trace_of_capacity_takes_the_highest_nodes_first() {
    let settings = "pools.n.provisioning = 'spot'
        disruptions.market = { cause = 'preemption', trace = 'had.csv' }";
    let case = Case::new(3, settings, "a,0,2,40");
    case.0
        .write("had.csv", "time,nodes\n0,3\n10,1\n30,2\n50,3\n");
    let case = case.go();
    assert_eq!(case.outages(), "n-1 10-30; n-2 10-50");
    assert_eq!(
        case.attempts(),
        "a 0-10 n-[0-1] preemption; a 30-70 n-[0-1]"
    );
}

#[test]
fn a_pool_with_too_few_cpus_for_a_job_does_not_wait_for_it() {
    let settings = "pools.n.cpus_per_node = 8
        pools.thin = { nodes = 1, accelerators_per_node = 1, cpus_per_node = 4 }";
    let case = Case::run(1, settings, ",cpus a,0,1,10,8 b,0,1,10,8");
    assert_eq!(case.ledger(), "productive 20, idle 20");
}

#[test]
fn a_long_job_wakes_a_node_that_the_short_one_ahead_does_not_need() {
    // `b` will be over before n-1 is reserved, but `c` needs n-2, which takes from 10 to 310 to start.
    let settings = "pools.n.min_nodes = 2\npools.n.transitions.starting = 300
        reservations.r = { nodes = 'n-1', start = 200, duration = 1000 }";
    let case = Case::run(3, settings, "a,0,2,100 b,10,2,10 c,10,2,500");
    assert_eq!(
        case.attempts(),
        "a 0-100 n-[0-1]; b 100-110 n-[0-1]; c 310-810 n-[0,2]"
    );
}
