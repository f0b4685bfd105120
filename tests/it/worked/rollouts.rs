//! Four nodes are each taken out for 20 s, from time 10, while a job of 100 s runs on the first.

use super::Case;

fn roll(keys: &str) -> Case {
    let settings = format!(
        "horizon = 200
        pools.n.topology.rack.nodes = 2
        scheduler.placement = 'first_fit'
        disruptions.patch = {{ cause = 'reimage', at = 10, duration = 20, {keys} }}"
    );
    Case::run(4, &settings, "a,0,1,100")
}

#[test]
fn in_node_order_a_requeued_job_can_be_cut_twice() {
    let case = roll("max_parallel = 2");
    assert_eq!(case.outages(), "n-0 10-30; n-1 10-30; n-2 30-50; n-3 30-50");
    assert_eq!(
        case.attempts(),
        "a 0-10 n-0 reimage; a 10-30 n-2 reimage; a 30-130 n-0"
    );
    assert_eq!(case.metric("disruptions.patch.span_s"), 40.0);
    assert_eq!(case.metric("disruptions.patch.interruptions"), 2.0);
    // 4 × 200 − 100 − 30 − 4 × 20 = 590.
    assert_eq!(
        case.ledger(),
        "productive 100, lost_work 30, idle 590, reimage 80"
    );
}

#[test]
fn idle_first_leaves_the_busy_node_to_the_last() {
    let case = roll("max_parallel = 1, rollout = 'idle_first'");
    assert_eq!(case.outages(), "n-1 10-30; n-2 30-50; n-3 50-70; n-0 70-90");
    assert_eq!(case.attempts(), "a 0-70 n-0 reimage; a 70-170 n-1");
}

#[test]
fn terminate_ends_the_job() {
    let case = roll("max_parallel = 2, drain = 'terminate'");
    assert_eq!(case.attempts(), "a 0-10 n-0 reimage");
    assert_eq!(case.job("a", "state"), "terminated");
    assert_eq!(case.metric("disruptions.patch.last_end_s"), 50.0);
}

#[test]
fn a_draining_node_takes_up_a_place() {
    let case = roll("max_parallel = 2, drain = 'taskCompletion'");
    assert_eq!(
        case.outages(),
        "n-1 10-30; n-2 30-50; n-3 50-70; n-0 100-120"
    );
    assert_eq!(case.attempts(), "a 0-100 n-0");
    assert_eq!(case.metric("nodes_out_max"), 1.0);
}

#[test]
fn a_drain_timeout_counts_from_the_nodes_own_strike() {
    let case = roll("max_parallel = 1, drain = 'taskCompletion', drain_timeout = 25");
    // The job flees to `n-1` at 35. That is struck at 55, and times out at 80.
    assert_eq!(
        case.outages(),
        "n-0 35-55; n-1 80-100; n-2 100-120; n-3 120-140"
    );
    assert_eq!(
        case.attempts(),
        "a 0-35 n-0 reimage; a 35-80 n-1 reimage; a 80-180 n-0"
    );
}

#[test]
fn a_domain_is_struck_whole() {
    let case = roll("max_parallel = 1, scope = 'rack'");
    assert_eq!(case.outages(), "n-0 10-30; n-1 10-30; n-2 30-50; n-3 30-50");
}

#[test]
fn only_the_first_nodes_have_notice() {
    let case = roll("max_parallel = 2, notice = 10");
    assert_eq!(case.attempts(), "a 0-30 n-2 reimage; a 30-130 n-0");
}
