//! Cycles, delays, deadlines, clocks and fillers.

use super::Case;

const FAULT: &str = "disruptions.fault = { cause = 'failure', at = 50, duration = 5 }";

#[test]
fn jobs_start_only_at_multiples_of_the_cycle() {
    let case = Case::run(1, "scheduler.cycle = 30", "a,10,1,30 b,10,1,1 c,10,1,1");
    assert_eq!(case.attempts(), "a 30-60 n-0; b 60-61 n-0; c 90-91 n-0");
    assert_eq!(case.ledger(), "productive 32, stranded 49, idle 10");
}

#[test]
fn a_requeued_job_waits_out_the_delay_and_blocks_nobody() {
    let settings = format!("{FAULT}\nscheduler = {{ requeue_delay = 25, backfill = 'none' }}");
    let case = Case::run(1, &settings, "a,0,1,60 b,1,1,10");
    assert_eq!(
        case.attempts(),
        "a 0-50 n-0 failure; b 55-65 n-0; a 75-135 n-0"
    );
    assert_eq!(
        case.ledger(),
        "productive 70, lost_work 50, idle 10, failure 5"
    );
}

#[test]
fn the_cycle_follows_the_delay() {
    let settings = format!("{FAULT}\nscheduler = {{ requeue_delay = 25, cycle = 30 }}");
    assert_eq!(
        Case::run(1, &settings, "a,0,1,60").attempts(),
        "a 0-50 n-0 failure; a 90-150 n-0"
    );
}

#[test]
fn a_job_may_start_just_as_its_max_wait_ends() {
    let state =
        |wait| Case::run(1, "", &format!(",max_wait a,0,1,100, b,10,1,5,{wait}")).job("b", "state");
    assert_eq!([state(90), state(89)], ["completed", "expired"]);
}

#[test]
fn a_job_that_expires_lets_those_behind_it_start() {
    let jobs = ",max_wait a,0,1,100, b,0,2,5,40 c,0,1,5,";
    let case = Case::run(2, "scheduler.backfill = 'none'", jobs);
    assert_eq!(case.attempts(), "a 0-100 n-0; c 40-45 n-1");
    assert_eq!(case.job("b", "wait_s"), "40");
}

#[test]
fn a_job_that_has_started_does_not_expire() {
    let case = Case::run(1, FAULT, ",max_wait a,0,1,60,52");
    assert_eq!(case.job("a", "end_s"), "115");
}

#[test]
fn not_before_counts_as_waiting_but_strands_nothing() {
    let case = Case::run(1, "", ",not_before a,10,1,5,20");
    assert_eq!(case.metric("wait_max_s"), 20.0);
    assert_eq!(case.ledger(), "productive 5, idle 30");
}

#[test]
fn a_deadline_is_only_measured() {
    // `a` meets it just, `b` misses it, `c` is overdue at the horizon, and `d` is not yet due.
    let jobs = ",deadline a,0,1,10,10 b,0,1,10,19 c,0,1,500,90 d,0,1,10,101";
    assert_eq!(
        Case::run(1, "horizon = 100", jobs).metric("deadline_met_share"),
        0.333_333
    );
}

#[test]
fn an_interval_counts_from_the_nominal_end_of_the_last_outage() {
    let settings = "horizon = 300
        pools.n.transitions.restarting = 5
        disruptions.fault = { cause = 'failure', interval = 100, duration = 20 }";
    assert_eq!(
        Case::run(1, settings, "a,0,1,1").outages(),
        "n-0 100-125; n-0 225-250"
    );
}

#[test]
fn a_filler_takes_what_is_left_and_counts_in_no_overall_wait() {
    let settings = "horizon = 100
        scheduler.order = 'priority'
        workloads.fill = { backlog = 1, accelerators = 2, runtime = 40, priority = -1 }";
    // The filler's jobs start at 0, 50 and 90. One node is stranded only while `a` waits.
    let case = Case::run(3, settings, "a,30,3,10");
    assert_eq!(case.job("a", "start_s"), "40");
    assert_eq!(case.metric("wait_mean_s"), 10.0);
    assert_eq!(case.ledger(), "productive 210, stranded 10, idle 80");
}
