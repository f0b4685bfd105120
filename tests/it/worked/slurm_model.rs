//! The bookings of `backfill = "slurm"`.

use super::Case;

/// With a periodic pass at every microsecond, its phase does not matter.
fn slurm(keys: &str) -> String {
    format!("scheduler = {{ backfill = 'slurm', bf_interval = 0.000001, {keys} }}")
}

/// When `x`, of this length, starts. `big` waits for `a`, and could run from 100 to 150.
fn start(settings: &str, length: u32) -> f64 {
    let case = Case::run(
        2,
        settings,
        &format!("a,0,1,100 big,1,2,50 x,10,1,{length}"),
    );
    case.job("x", "start_s").parse().unwrap()
}

#[test]
fn a_job_must_end_before_a_booking_begins() {
    assert_eq!(start(&slurm("bf_resolution = 1"), 89), 10.0);
    assert_eq!(start(&slurm("bf_resolution = 1"), 90), 150.0);
}

#[test]
fn a_booking_is_rounded_down() {
    // From 100 to 60.
    assert_eq!(start(&slurm("bf_resolution = 60"), 49), 10.0);
    assert_eq!(start(&slurm("bf_resolution = 60"), 50), 150.0);
}

#[test]
fn a_job_past_the_window_books_nothing() {
    assert_eq!(
        start(&slurm("bf_resolution = 1, bf_window = 89"), 500),
        10.0
    );
    assert_eq!(
        start(&slurm("bf_resolution = 1, bf_window = 90"), 500),
        150.0
    );
}

#[test]
fn a_job_past_the_depth_is_not_looked_at() {
    assert_eq!(start(&slurm("backfill_depth = 1"), 5), 150.0);
    assert_eq!(start(&slurm("backfill_depth = 2"), 5), 10.0);
}

#[test]
fn a_job_passes_only_in_the_periodic_pass() {
    let start = start("scheduler = { backfill = 'slurm', bf_interval = 30 }", 5);
    assert!(10.0 < start && start < 40.0, "{start}");
}

#[test]
fn a_booking_takes_whole_nodes() {
    // `w` needs half of the node at 100, and `x` a quarter. EASY sees that both fit.
    let start = |scheduler: &str| {
        let settings = format!("pools.n.accelerators_per_node = 4\n{scheduler}");
        Case::run(1, &settings, "a,0,3,100 w,1,2,50 x,10,1,500").job("x", "start_s")
    };
    assert_eq!(
        [start(&slurm("bf_resolution = 1")), start("")],
        ["100", "10"]
    );
}

#[test]
fn every_waiting_job_books() {
    // `b` books two nodes from 100, and `c` all three from 150. EASY protects only `b`.
    let start = |scheduler: &str| {
        Case::run(3, scheduler, "a,0,2,100 b,1,2,50 c,2,3,50 x,10,1,500").job("x", "start_s")
    };
    assert_eq!(
        [start(&slurm("bf_resolution = 1")), start("")],
        ["200", "10"]
    );
}
