//! One job, cut in each of its phases on a node that is back at once.
//!
//! Left alone, it starts up until 10, works until 50, writes until 58, works until 98, writes until
//! 106 and ends at 126. From its first checkpoint it needs 10 + 5 + 40 + 8 + 20 = 83.

use super::Case;

const JOB: &str = ",startup,restore,checkpoint_interval,checkpoint_write a,0,1,100,10,5,40,8";

fn fails(at: &str, settings: &str) -> Case {
    let fault = format!("disruptions.fault = {{ cause = 'failure', at = [{at}], duration = 0 }}");
    Case::run(1, &format!("{settings}\n{fault}"), JOB)
}

fn is_preempted(at: u32, notice: u32) -> Case {
    let settings = format!(
        "pools.n.provisioning = 'spot'
        disruptions.market = {{ cause = 'preemption', at = {at}, notice = {notice}, duration = 0 }}"
    );
    Case::run(1, &settings, JOB)
}

#[track_caller]
fn assert_ends(case: &Case, end: u32, ledger: &str) {
    assert_eq!(case.job("a", "end_s"), end.to_string());
    assert_eq!(case.ledger(), ledger);
}

#[test]
fn in_startup() {
    assert_ends(
        &fails("4", ""),
        4 + 126,
        "productive 100, checkpoint 16, startup 14",
    );
}

#[test]
fn in_work_with_no_checkpoint_to_restore() {
    let ledger = "productive 100, lost_work 20, checkpoint 16, startup 20";
    assert_ends(&fails("30", ""), 30 + 126, ledger);
}

#[test]
fn in_a_write_which_then_saves_nothing() {
    let ledger = "productive 100, lost_work 40, checkpoint 23, startup 20";
    assert_ends(&fails("57", ""), 57 + 126, ledger);
}

#[test]
fn as_a_write_ends() {
    assert_ends(
        &fails("58", ""),
        58 + 83,
        "productive 100, checkpoint 16, startup 25",
    );
}

#[test]
fn in_work_after_a_checkpoint() {
    let ledger = "productive 100, lost_work 12, checkpoint 16, startup 25";
    assert_ends(&fails("70", ""), 70 + 83, ledger);
}

#[test]
fn in_restore() {
    // The second attempt has 12 of its 15 s.
    assert_ends(
        &fails("58, 70", ""),
        70 + 83,
        "productive 100, checkpoint 16, startup 37",
    );
}

#[test]
fn as_it_completes() {
    assert_ends(
        &fails("126", ""),
        126,
        "productive 100, checkpoint 16, startup 10",
    );
}

#[test]
fn saved_work_is_abandoned_if_the_job_fails_or_times_out() {
    let ledger = "lost_work 12, abandoned_work 40, checkpoint 8, startup 10";
    for (key, state) in [
        ("max_retries = 0", "failed"),
        ("time_limit = 70", "timeout"),
    ] {
        let case = fails("70", &format!("workloads.log.{key}"));
        assert_ends(&case, 70, ledger);
        assert_eq!(case.job("a", "state"), state);
    }
}

#[test]
fn time_is_classed_by_its_fate_and_then_clipped() {
    // From 45: 5 s of saved work, the write, 12 s that are lost, 15 of startup, and work until 100.
    let case = fails("70", "warmup = 45\nhorizon = 100");
    assert_eq!(
        case.ledger(),
        "productive 20, lost_work 12, checkpoint 8, startup 15"
    );
}

#[test]
fn notice_of_one_write_saves_the_work_until_then() {
    // By 72 it has done 40 + 14. The rest takes 15 + 40 + 8 + 6 = 69.
    assert_ends(
        &is_preempted(80, 8),
        80 + 69,
        "productive 100, checkpoint 24, startup 25",
    );
}

#[test]
fn shorter_notice_saves_nothing() {
    let ledger = "productive 100, lost_work 22, checkpoint 16, startup 25";
    assert_ends(&is_preempted(80, 7), 80 + 83, ledger);
}

#[test]
fn notice_during_startup_finds_nothing_to_save() {
    assert_ends(
        &is_preempted(14, 8),
        14 + 126,
        "productive 100, checkpoint 20, startup 20",
    );
}

#[test]
fn a_checkpoints_size_is_divided_by_the_throughput() {
    // Two writes of 8 s.
    let jobs = ",checkpoint_interval,checkpoint_size a,0,1,100,40,8GB";
    let case = Case::run(1, "pools.n.storage_throughput = '1GB'", jobs);
    assert_ends(&case, 116, "productive 100, checkpoint 16");
}
