//! `podsim plan`.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::worlds::{FOUR_JOBS, QUEUE, STORMY, erlang_wait};

/// Gives the answer's sentence and `plan.json`.
fn plan(scenario: &str, code: i32, flags: &str) -> (String, Value) {
    let sandbox = Sandbox::with(scenario);
    let printed = sandbox.exits(code, &format!("plan --summary-only --out out {flags}"));
    (
        printed.stdout.lines().last().unwrap().to_owned(),
        sandbox.json("out/plan.json"),
    )
}

/// Why the candidate with this value of the one key fails.
fn reason(plan: &Value, value: u32) -> &str {
    let has_value = |candidate: &&Value| {
        candidate["values"]
            .as_object()
            .unwrap()
            .values()
            .eq([&json!(value)])
    };
    let candidate = plan["evaluated"].as_array().unwrap().iter().find(has_value);
    candidate.unwrap()["reason"].as_str().unwrap()
}

#[test]
fn it_finds_the_size_that_erlang_c_gives() {
    // The formula gives 36.8 s for 7 servers and 10.7 s for 8.
    let servers = (7..).find(|&servers| erlang_wait(servers) <= 20.0).unwrap();
    let (answer, plan) = plan(
        QUEUE,
        0,
        "--set horizon=60000 --vary pools.servers.nodes=1..16 --goal 'wait_mean_s <= 20s'",
    );
    assert_eq!(
        (&plan["met"], &plan["values"]),
        (&json!(true), &json!({"pools.servers.nodes": servers}))
    );
    // Both ends, four halvings, and the neighbour above.
    assert!(plan["evaluated"].as_array().unwrap().len() <= 7);
    assert!(reason(&plan, servers - 1).contains("of 20 replications"));
    assert!(
        answer.contains("the next smaller, pools.servers.nodes=7, fails"),
        "{answer}"
    );
}

#[test]
fn it_exits_3_when_no_value_will_do() {
    let (answer, plan) = plan(
        QUEUE,
        3,
        "--set horizon=30000 --replications 5 --vary pools.servers.nodes=5..8 --goal 'wait_mean_s <= 1s'",
    );
    assert_eq!((&plan["met"], &plan["values"]), (&json!(false), &json!({})));
    assert!(
        answer.contains("the nearest, pools.servers.nodes=8, fails"),
        "{answer}"
    );
}

#[test]
fn the_answer_gives_the_cost_and_the_goal_that_binds() {
    // Three nodes still take two hours for four jobs. Four take one: 32 accelerator-hours at 2.
    let goals = "--goal 'jobs_completed >= 4' --goal 'makespan_s < 90m'";
    let (answer, plan) = plan(
        FOUR_JOBS,
        0,
        &format!(
            "--set pools.gpu.price_per_accelerator_hour=2 --vary pools.gpu.nodes=1..100 {goals}"
        ),
    );
    assert_eq!(
        answer,
        "pools.gpu.nodes=4 is the smallest value that meets the goals, in 100% of 20 replications, \
         at a cost of 64.00; makespan_s < 90m binds; the next smaller, pools.gpu.nodes=3, fails, as \
         makespan_s < 90m holds in 0 of 20 replications."
    );
    assert_eq!(
        [&plan["goals"][0]["binds"], &plan["goals"][1]["binds"]],
        [false, true]
    );
}

#[test]
fn rejected_jobs_do_not_fool_it() {
    // Until the large job fits it is rejected, and the others hardly wait.
    let scenario =
        format!("{FOUR_JOBS}[workloads.large]\ncount = 1\naccelerators = 48\nruntime = 60");
    let (_, plan) = plan(
        &scenario,
        0,
        "--vary pools.gpu.nodes=1..16 --goal 'wait_max_s <= 1d'",
    );
    assert_eq!(plan["values"]["pools.gpu.nodes"], 6);
    assert_eq!(reason(&plan, 5), "jobs are rejected");
}

#[test]
fn a_growing_queue_does_not_fool_it() {
    // No wait can be as long as the goal allows, but 6 erlangs need 7 servers.
    let flags = "--vary pools.servers.nodes=1..16 --goal 'wait_mean_s <= 1d' --set warmup=0";
    for length in [
        "horizon=20000",
        "horizon=600",
        "workloads.calls.count=2000 --set horizon=none",
    ] {
        let (_, plan) = plan(QUEUE, 0, &format!("{flags} --set {length}"));
        assert_eq!(plan["values"]["pools.servers.nodes"], 7, "{length}");
        assert!(reason(&plan, 6).contains("grow"), "{length}");
    }
}

#[test]
fn several_keys_give_the_cheapest_mix() {
    // All four jobs must run at once. A node for one costs 8, and a node for two 12.
    let scenario = format!("{FOUR_JOBS}[pools.big]\nnodes = 1\naccelerators_per_node = 12");
    let flags = "--vary pools.gpu.nodes=1..6 --vary pools.big.nodes=1..6 --goal 'wait_max_s = 0' --replications 1";
    let mix = |gpu: u32, big: u32| json!({"pools.gpu.nodes": gpu, "pools.big.nodes": big});
    assert_eq!(plan(&scenario, 0, flags).1["values"], mix(2, 1));
    // At five times the price, one small node and two large ones cost 64, and two and one 92.
    let prices =
        "--set pools.gpu.price_per_accelerator_hour=5 --set pools.big.price_per_accelerator_hour=1";
    assert_eq!(
        plan(&scenario, 0, &format!("{flags} {prices}")).1["values"],
        mix(1, 2)
    );
}

#[test]
fn the_cheapest_mix_may_do_without_a_pool() {
    // All four jobs must run at once: on four small nodes for 32, or on two large ones for 24.
    let scenario = format!("{FOUR_JOBS}[pools.big]\nnodes = 1\naccelerators_per_node = 12");
    let sandbox = Sandbox::with(&scenario);
    let plan =
        "plan --goal 'wait_max_s = 0' --replications 1 --out out --vary pools.gpu.nodes=0..6";
    sandbox.run(&format!("{plan} --vary pools.big.nodes=0..6"));
    assert_eq!(
        sandbox.json("out/plan.json")["values"],
        json!({"pools.gpu.nodes": 0, "pools.big.nodes": 2})
    );
    let again = sandbox.run("run out/scenario.toml --out again").stdout;
    assert!(again.contains("24 accelerators on 2 nodes"), "{again}");
    let printed = sandbox.run("check out/scenario.toml --set pools.gpu.nodes=3");
    assert!(printed.stderr.contains("no effect"), "{}", printed.stderr);
    sandbox.refuses("run --set pools.gpu.nodes=0", "too small");
    let (_, alone) = self::plan(
        FOUR_JOBS,
        0,
        "--vary pools.gpu.nodes=0..6 --goal 'wait_max_s <= 1d'",
    );
    assert_eq!(reason(&alone, 0), "it has no nodes");
    Sandbox::with(FOUR_JOBS).refuses("run --set pools.gpu.enabled=false", "no pool has any nodes");
}

#[test]
fn the_folder_holds_the_answers_run_whatever_the_threads() {
    let sandbox = Sandbox::with(STORMY);
    let plan = "plan --vary pools.gpu.nodes=2..12 --goal 'wait_p95_s <= 30m' --confidence 60%";
    sandbox.run(&format!("{plan} --threads 1 --out one"));
    sandbox.run(&format!("{plan} --threads 3 --out three"));
    sandbox.assert_same_files("one", "three");
    sandbox.run("run one/scenario.toml --out again");
    for file in ["replications.csv", "jobs.csv"] {
        assert_eq!(
            sandbox.read(&format!("one/{file}")),
            sandbox.read(&format!("again/{file}"))
        );
    }
    let nodes = &sandbox.json("one/plan.json")["values"]["pools.gpu.nodes"];
    assert_eq!(
        sandbox.json("again/summary.json")["metrics"]["nodes"]["mean"].as_f64(),
        nodes.as_f64()
    );
}

#[test]
fn a_response_that_is_not_monotone_is_warned_of() {
    // Four jobs use 75% of 1, 2 or 4 nodes, but 50% of 3 and 60% of 5.
    let sandbox = Sandbox::with(FOUR_JOBS);
    let printed = sandbox.run("plan --vary pools.gpu.nodes=2..4 --goal 'utilization >= 70%' --replications 1 --summary-only");
    assert!(
        printed.stderr.contains("not monotone"),
        "{}{}",
        printed.stdout,
        printed.stderr
    );
}

#[test]
fn mistakes_are_refused() {
    let sandbox = Sandbox::with(FOUR_JOBS);
    let refuses = |flags: &str, words| {
        sandbox.refuses(&format!("plan --vary pools.gpu.nodes=1..4 {flags}"), words)
    };
    refuses("", "--goal");
    refuses("--goal 'wait_p95 <= 1h'", "did you mean `wait_p95_s`?");
    refuses(
        "--goal 'workloads.bath.wait_p95_s <= 1h'",
        "did you mean `workloads.batch.wait_p95_s`?",
    );
    refuses(
        "--goal 'wait_p95_s <= 1h' --minimize cost",
        "give the pools prices",
    );
    refuses("--goal 'wait_p95_s <= 1h' --confidence 90", "0.9 or 90%");
    assert_eq!(sandbox.files(".").len(), 1);
}
