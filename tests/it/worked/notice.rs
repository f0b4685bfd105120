//! Nodes under notice of a strike.

use super::Case;

/// `n-0` is under notice from 40, and out from 100 to 150.
const PATCH: &str = "disruptions.patch = { cause = 'maintenance', nodes = 'n-0', at = 100, notice = 60, duration = 50 }";

#[test]
fn a_node_takes_only_attempts_that_end_by_the_strike() {
    // `a` and `b` would end at 101, and `c` ends at 100.
    let case = Case::run(2, PATCH, "a,45,1,56 b,46,1,55 c,50,1,50");
    assert_eq!(case.attempts(), "a 45-101 n-1; c 50-100 n-0; b 101-156 n-1");
    // Idle: `n-0` before 40 and after 150, and `n-1` before 45. Draining: `n-0` from 40 to 50.
    assert_eq!(
        case.ledger(),
        "productive 161, idle 91, draining 10, maintenance 50"
    );
}

#[test]
fn the_limit_must_end_by_the_strike_however_short_the_job() {
    let case = Case::run(1, PATCH, ",time_limit a,50,1,10,51");
    assert_eq!(case.attempts(), "a 150-160 n-0");
}

#[test]
fn an_attempt_from_before_the_notice_is_cut() {
    let case = Case::run(1, PATCH, "a,39,1,70");
    assert_eq!(case.attempts(), "a 39-100 n-0 maintenance; a 150-220 n-0");
}

#[test]
fn a_job_that_needs_the_node_for_too_long_gets_no_reservation() {
    // `big` could not end by 100, so it holds nothing against `c`.
    for backfill in ["easy", "conservative"] {
        let settings = format!("{PATCH}\nscheduler.backfill = '{backfill}'");
        let case = Case::run(2, &settings, "a,0,1,60 big,41,2,50 c,42,1,200");
        assert_eq!(
            case.attempts(),
            "a 0-60 n-0; c 42-242 n-1; big 242-292 n-[0-1]"
        );
    }
}

#[test]
fn a_job_that_would_end_in_time_keeps_its_reservation() {
    // `big` is promised 60 to 100, and `c` would still hold a node then.
    for backfill in ["easy", "conservative"] {
        let settings = format!("{PATCH}\nscheduler.backfill = '{backfill}'");
        let case = Case::run(2, &settings, "a,0,1,60 big,41,2,40 c,42,1,200");
        assert_eq!(
            case.attempts(),
            "a 0-60 n-0; big 60-100 n-[0-1]; c 100-300 n-1"
        );
    }
}

#[test]
fn notice_allows_for_the_worst_slowdown() {
    // Across racks, 30 s of work would last 60. Inside one, it cannot be slowed.
    let settings = format!(
        "{PATCH}\npools.n.topology.rack = {{ nodes = 2, slowdown = 2 }}\nscheduler.placement = 'first_fit'"
    );
    let run = |within| Case::run(4, &settings, &format!(",within a,50,2,30,{within}")).attempts();
    assert_eq!(run(""), "a 50-110 n-[1-2]");
    assert_eq!(run("rack"), "a 50-80 n-[0-1]");
}
