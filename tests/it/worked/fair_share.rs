//! The `fairshare` order. Priorities are worked out at 300, when the one node comes free.

use super::Case;

/// The jobs that start from 300 on.
fn order(settings: &str, jobs: &str) -> String {
    let settings = format!("scheduler.order = 'fairshare'\n{settings}");
    let attempts = Case::run(1, &settings, &format!(",account,user {jobs}")).attempts();
    let late = attempts
        .split("; ")
        .filter(|attempt| attempt.contains(" 30"));
    Vec::from_iter(late.map(|attempt| &attempt[..attempt.find(' ').unwrap()])).join(" ")
}

#[test]
fn fair_tree_ranks_accounts_and_then_their_users() {
    // Usage over share: `a` has 120 ÷ 3 and `b` 50 ÷ 1. So even `heavy` goes before `new`.
    let past = "1,0,1,100,a,heavy 2,100,1,20,a,light 3,120,1,50,b,old 4,170,1,130,c,other";
    let waiting = "old,200,1,1,b,old new,200,1,1,b,new heavy,200,1,1,a,heavy light,200,1,1,a,light";
    let with_share = |share| {
        let settings = format!("accounts.a.share = {share}\nscheduler.half_life = 0");
        order(&settings, &format!("{past} {waiting}"))
    };
    assert_eq!(with_share(3), "light heavy new old");
    assert_eq!(with_share(2), "new old light heavy");
}

/// `a` has used 100 s long ago, and `b` 30 s just now. `a` has waited 100 s, and `b` 10.
const TWO: &str = "1,0,1,100,a,u 2,100,1,170,c,u 3,190,1,30,b,u a,200,1,1,a,u b,290,1,1,b,u";

#[test]
fn old_usage_decays() {
    // With a half-life of 50 s, `a` has 72.1 × (2^−4 − 2^−6) = 3.4, and `b` 72.1 × (1 − 2^−0.6) = 24.5.
    assert_eq!(order("scheduler.half_life = 0", TWO), "b a");
    assert_eq!(order("scheduler.half_life = 50", TWO), "a b");
}

#[test]
fn age_can_outweigh_a_rank() {
    // One rank of three is worth 10,000 ÷ 3, and `a` leads in age by 90 ÷ 1,000.
    let with_age = |weight| {
        let settings = format!(
            "scheduler.half_life = 0\nscheduler.max_age = 1000\nscheduler.weights.age = {weight}"
        );
        order(&settings, TWO)
    };
    assert_eq!(with_age(37_000), "b a");
    assert_eq!(with_age(37_100), "a b");
}

#[test]
fn busy_accounts_converge_on_their_shares() {
    let settings = "horizon = '20d'
        scheduler.order = 'fairshare'
        accounts = { a.share = 3, b.share = 1 }
        workloads.a = { backlog = 4, accelerators = 1, runtime = '1h', account = 'a' }
        workloads.b = { backlog = 4, accelerators = 1, runtime = '3h', account = 'b' }";
    let case = Case::run(4, settings, "first,0,1,1");
    let a = case.metric("accounts.a.jobs_completed");
    let b = case.metric("accounts.b.jobs_completed") * 3.0;
    // Of 1,920 hours, a round of `b`'s jobs is 12.
    assert!((a / (a + b) - 0.75).abs() < 0.01, "{a} hours to {b}");
}
