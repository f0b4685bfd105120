//! The keys that shape when jobs come, and the metrics per period.

use crate::support::{Sandbox, number};

const HOUR: f64 = 3_600.0;
const DAY: f64 = 86_400.0;
const POISSON: &str = "interarrival = { dist = 'exponential', mean = '5m' }";

/// With one workload of one-minute jobs, for which there is always room.
fn roomy(top: &str, keys: &str) -> Sandbox {
    let sandbox = Sandbox::with(&format!(
        "{top}
        [pools.p]
        nodes = 100
        accelerators_per_node = 1
        [workloads.w]
        accelerators = 1
        runtime = '1m'
        {keys}"
    ));
    let rows = (0..2_400).map(|job| format!("{}\n", job * 360));
    sandbox.write("even.csv", format!("submit\n{}", String::from_iter(rows)));
    sandbox
}

fn submits(top: &str, keys: &str) -> Vec<f64> {
    let sandbox = roomy(top, keys);
    sandbox.run("run --out out");
    let jobs = sandbox.csv("out/jobs.csv");
    let mut times: Vec<_> = jobs.iter().map(|job| number(job, "submit_s")).collect();
    times.sort_by(f64::total_cmp);
    times
}

/// A count must be within four standard deviations of a Poisson's mean.
#[track_caller]
fn assert_count(what: &str, times: &[f64], counts: impl Fn(f64) -> bool, expected: f64) {
    let count = times.iter().filter(|time| counts(**time)).count() as f64;
    println!("{what}: expected {expected:.0} jobs, counted {count}");
    assert!(
        (count - expected).abs() <= 4.0 * expected.sqrt(),
        "{what}: {count}"
    );
}

#[test]
fn daily_and_weekly_weights_move_jobs_and_keep_their_number() {
    let daily = [[0; 8], [3; 8], [1; 8]].concat();
    let keys = format!("{POISSON}\ndaily = {daily:?}\nweekly = [2, 2, 2, 2, 2, 1, 0]");
    let (times, all) = (submits("horizon = '28d'", &keys), 28.0 * 288.0);
    assert_count("in all", &times, |_| true, all);
    for (third, share) in [0.0, 0.75, 0.25].into_iter().enumerate() {
        let counts = |time| (time % DAY / (8.0 * HOUR)) as usize == third;
        assert_count(
            &format!("third {third} of the day"),
            &times,
            counts,
            all * share,
        );
    }
    for (day, weight) in [(0, 2.0), (5, 1.0), (6, 0.0)] {
        let counts = |time| (time / DAY) as usize % 7 == day;
        assert_count(&format!("day {day}"), &times, counts, all * weight / 11.0);
    }
}

#[test]
fn demand_brings_so_many_times_the_jobs_on_the_same_clock() {
    for (keys, each_day) in [(POISSON, 288.0), ("trace = 'even.csv'", 240.0)] {
        for demand in [0.5, 1.4, 3.0] {
            let times = submits("horizon = '10d'", &format!("{keys}\ndemand = {demand}"));
            for half in [0, 1] {
                let what = format!("{keys}, demand {demand}, half {half}");
                let counts = |time| (time / (5.0 * DAY)) as usize == half;
                assert_count(&what, &times, counts, 5.0 * each_day * demand);
            }
        }
    }
    assert_eq!(submits("", "count = 10\ndemand = 1.4"), [0.0; 14]);
}

#[test]
fn growth_compounds() {
    for (keys, each_day) in [(POISSON, 288.0), ("trace = 'even.csv'", 240.0)] {
        let keys = format!("{keys}\ngrowth = {{ rate = 1, per = '5d' }}");
        let times = submits("horizon = '10d'", &keys);
        // The integral of 2^(t/5) over the first five days, and twice that over the next.
        let first = each_day * 5.0 / std::f64::consts::LN_2;
        assert_count("first half", &times, |time| time < 5.0 * DAY, first);
        assert_count("second half", &times, |time| time >= 5.0 * DAY, 2.0 * first);
    }
}

#[test]
fn start_moves_a_workload_and_end_cuts_it() {
    let window = "start = '1h'\nend = '84m'";
    let times = submits("", &format!("trace = 'even.csv'\n{window}"));
    assert_eq!(times, [3_600.0, 3_960.0, 4_320.0, 4_680.0, 5_040.0]);
    let times = submits("", &format!("{POISSON}\nstart = '2d'\nend = '7d'"));
    let inside = |time| (2.0 * DAY..=7.0 * DAY).contains(&time);
    assert_count("inside", &times, inside, 5.0 * 288.0);
    assert_count("outside", &times, |time| !inside(time), 0.0);
}

#[test]
fn resampling_keeps_the_first_replication_and_redraws_whole_blocks_after() {
    // Two days have 1 job each and two have 11, so k busy days of four make 4 + 10 k jobs.
    let sandbox = roomy("replications = 200", "trace = 'days.csv'\nresample = '1d'");
    let days = [1, 11, 1, 11].into_iter().enumerate();
    let rows =
        days.flat_map(|(day, jobs)| (0..jobs).map(move |job| format!("{day}d{}h\n", 2 * job + 3)));
    sandbox.write("days.csv", format!("submit\n{}", String::from_iter(rows)));
    sandbox.run("run --summary-only --out out");
    let rows = sandbox.csv("out/replications.csv");
    let busy = rows
        .iter()
        .map(|row| (number(row, "jobs_submitted") - 4.0) / 10.0);
    let busy: Vec<_> = busy.collect();
    assert_eq!(busy[0], 2.0);
    assert!(busy.iter().all(|days| days.fract() == 0.0), "{busy:?}");
    for (days, ways) in [1.0, 4.0, 6.0, 4.0, 1.0].into_iter().enumerate() {
        let what = format!("replications with {days} busy days");
        assert_count(
            &what,
            &busy[1..],
            |own| own == days as f64,
            199.0 * ways / 16.0,
        );
    }
}

#[test]
fn a_backlog_fills_the_cluster_and_stays_out_of_the_overall_waits() {
    let own = "[workloads.own]\ncount = 1\naccelerators = 1\nruntime = '1m'";
    let sandbox = roomy(
        "horizon = '1h'",
        &format!("backlog = 5\nstart = '1m'\n{own}"),
    );
    sandbox.run("run --summary-only --out out");
    let row = &sandbox.csv("out/replications.csv")[0];
    // One accelerator in the first minute, then all 100 for 59, with 5 jobs left waiting.
    assert!((number(row, "utilization") - 5_901.0 / 6_000.0).abs() < 1e-12);
    assert_eq!(number(row, "workloads.w.jobs_completed"), 5_900.0);
    assert_eq!(number(row, "workloads.w.jobs_unfinished"), 5.0);
    assert_eq!(number(row, "workloads.w.wait_max_s"), 60.0);
    assert_eq!(number(row, "wait_max_s"), 0.0);
    assert_eq!(number(row, "stranded_share"), 0.0);
}

#[test]
fn periods_count_from_the_warmup() {
    let top = "horizon = '6d'\nwarmup = '1d'\nperiod = '2d'";
    let sandbox = roomy(top, "trace = 'even.csv'\nstart = '2d'");
    sandbox.run("run --summary-only --out out");
    let row = &sandbox.csv("out/replications.csv")[0];
    // A day has 240 jobs, which hold one of 100 accelerators for a sixth of the time.
    for (period, jobs, held) in [(0, 240.0, 0.5), (1, 480.0, 1.0), (2, 240.0, 1.0)] {
        let metric = |name| number(row, &format!("periods.{period}.{name}"));
        assert_eq!(metric("jobs_submitted"), jobs);
        assert!((metric("utilization") - held / 600.0).abs() < 1e-12);
    }
    assert!(!row.contains_key("periods.3.jobs_submitted"));
}
