//! What is drawn: each distribution, and the same luck whatever else changes.

use std::f64::consts::LN_2;

use crate::support::{Row, Sandbox, number};

/// A run time as a scenario gives it, its mean, and the share of draws up to each of two values.
type Case = (&'static str, f64, [(f64, f64); 2]);

#[rustfmt::skip]
const CASES: [Case; 13] = [
    ("dist = 'exponential', mean = '100s'", 100.0, [(100.0 * LN_2, 0.5), (299.57, 0.95)]),
    // The mean is 50 + 100 (e^-0.5 - e^-2), and 1 - e^-0.5 of the draws are raised.
    ("dist = 'exponential', mean = 100, min = 50, max = 200", 97.12, [(50.0, 0.3935), (200.0, 1.0)]),
    ("dist = 'uniform', min = '1m', max = '3m'", 120.0, [(90.0, 0.25), (174.0, 0.95)]),
    ("dist = 'normal', mean = 100, sd = 10", 100.0, [(90.0, 0.1587), (116.45, 0.95)]),
    // Negative times become 0, so the mean is 100 (Φ(1) + φ(1)).
    ("dist = 'normal', mean = 100, sd = 100", 108.33, [(0.0, 0.1587), (100.0, 0.5)]),
    // σ = ln 3 / 1.645, and the mean is 100 e^(σ²/2).
    ("dist = 'lognormal', median = 100, p95 = 300", 124.99, [(100.0, 0.5), (300.0, 0.95)]),
    // σ² = ln 1.25, and the median is 100 / √1.25.
    ("dist = 'lognormal', mean = 100, sd = 50", 100.0, [(89.44, 0.5), (194.53, 0.95)]),
    // The mean is the scale times Γ(1 + 1/shape).
    ("dist = 'weibull', shape = 2, scale = 100", 88.62, [(50.0, 0.2212), (100.0, 0.6321)]),
    ("dist = 'weibull', shape = 0.5, mean = 100", 100.0, [(50.0, 0.6321), (200.0, 0.8647)]),
    ("dist = 'pareto', min = 100, shape = 3", 150.0, [(99.9, 0.0), (200.0, 0.875)]),
    ("dist = 'choice', values = [10, 50], weights = [3, 1]", 20.0, [(10.0, 0.75), (49.9, 0.75)]),
    ("dist = 'empirical', file = 'times.csv', column = 'length'", 30.0, [(10.0, 0.5), (40.0, 0.75)]),
    ("dist = 'mixture', parts = [5, { dist = 'uniform', min = 10, max = 30 }], weights = [1, 4]", 17.0, [(5.0, 0.2), (20.0, 0.6)]),
];

#[test]
fn each_distribution_has_its_mean_and_quantiles() {
    const COUNT: f64 = 4_000.0;
    let mut scenario = "pools.p = { nodes = 1000, accelerators_per_node = 64 }\n".to_owned();
    for (name, (keys, ..)) in CASES.iter().enumerate() {
        scenario += &format!(
            "workloads.{name} = {{ count = {COUNT}, accelerators = 1, runtime = {{ {keys} }} }}\n"
        );
    }
    let sandbox = Sandbox::with(&scenario);
    sandbox.write("times.csv", "length\n10\n10s\n40\n1m\n");
    sandbox.run("run --out out");
    let jobs = sandbox.csv("out/jobs.csv");
    for (name, (keys, expected, shares)) in CASES.into_iter().enumerate() {
        let own = jobs
            .iter()
            .filter(|job| job["workload"] == name.to_string());
        let draws: Vec<f64> = own.map(|job| number(job, "runtime_s")).collect();
        assert_eq!(draws.len() as f64, COUNT);
        let mean_of = |f: &dyn Fn(f64) -> f64| draws.iter().copied().map(f).sum::<f64>() / COUNT;
        let mean = mean_of(&|draw| draw);
        let error = (mean_of(&|draw| (draw - mean).powi(2)) / COUNT).sqrt();
        println!("{keys}: expected a mean of {expected}, measured {mean:.2} ± {error:.2}");
        // Four standard errors, here and below.
        assert!((mean - expected).abs() <= 4.0 * error, "{keys}: {mean}");
        for (value, expected) in shares {
            let share = mean_of(&|draw| f64::from(draw <= value));
            let error = (expected * (1.0 - expected) / COUNT).sqrt();
            assert!(
                (share - expected).abs() <= 4.0 * error,
                "{keys}: {share} up to {value}"
            );
        }
    }
}

/// Each disruption has its own pool, so that a node's log shows each strike when it comes.
const BUSY: &str = r#"
horizon = "4d"

[pools]
old = { nodes = 4, accelerators_per_node = 8, topology.rack.nodes = 2 }
spot = { nodes = 4, accelerators_per_node = 8, provisioning = "spot" }
new = { nodes = 4, accelerators_per_node = 8 }

[disruptions.rack]
cause = "failure"
scope = "rack"
interval = { dist = "exponential", mean = "10h" }
duration = { dist = "exponential", mean = "1h" }

[disruptions.reclaim]
cause = "preemption"
interval = { dist = "weibull", shape = 0.7, mean = "8h" }
duration = { dist = "uniform", min = "5m", max = "1h" }
stationary = true

[disruptions.upgrade]
cause = "reimage"
pool = "new"
at = "1d"
duration = "1h"
max_parallel = 1

[workloads.batch]
interarrival = { dist = "exponential", mean = "12m" }
accelerators = { dist = "choice", values = [2, 8, 16] }
runtime = { dist = "lognormal", median = "1h", p95 = "4h" }
priority = { dist = "choice", values = [0, 1] }
user = { dist = "choice", values = ["ada", "bo"] }

[variants]
sjf.scheduler = { order = "sjf", backfill = "greedy", eviction = ["order"], placement = "spread" }
priority.scheduler = { order = "priority", backfill = "conservative", eviction = ["priority"] }
slurm.scheduler = { order = "fairshare", backfill = "slurm", placement = "consecutive" }
las.scheduler = { order = "las", backfill = "none", drain = "taskCompletion" }
terminate.scheduler = { drain = "terminate", placement = "first_fit" }
larger.pools = { old.nodes = 10, spot.nodes = 7 }
more-jobs.workloads.extra = { count = 20, accelerators = 8, runtime = "5h" }
more-fields.workloads.batch.startup = { dist = "exponential", mean = "5m" }
more-strikes.disruptions.extra = { cause = "stop", pool = "new", interval = "30h", duration = "1h" }
"#;

/// These columns of the rows that are kept, sorted.
fn cells(rows: &[Row], keep: impl Fn(&Row) -> bool, columns: &[&str]) -> Vec<Vec<String>> {
    let own = |row: &Row| columns.iter().map(|name| row[*name].clone()).collect();
    let mut cells: Vec<_> = rows.iter().filter(|row| keep(row)).map(own).collect();
    cells.sort();
    cells
}

#[test]
fn arrivals_and_strikes_are_the_same_under_every_policy_and_cluster_size() {
    let sandbox = Sandbox::with(BUSY);
    let run = |flags: &str| {
        sandbox.run(&format!("run --out out {flags}"));
        let (jobs, states) = (
            sandbox.csv("out/jobs.csv"),
            sandbox.csv("out/node_states.csv"),
        );
        let is_batch = |job: &Row| job["workload"] == "batch";
        let is_shared = |state: &Row| {
            let (pool, number) = state["node"].split_once('-').unwrap();
            pool != "new" && number < "4"
        };
        let is_rollout = |row: &Row| row["disruption"] == "upgrade";
        let asked = ["job_id", "submit_s", "accelerators", "runtime_s", "user"];
        let luck = [
            cells(&jobs, is_batch, &asked),
            cells(&states, is_shared, &["node", "time_s", "to"]),
            cells(
                &sandbox.csv("out/disruptions.csv"),
                is_rollout,
                &["first_start_s"],
            ),
        ];
        (luck, cells(&jobs, is_batch, &["job_id", "end_s"]))
    };
    let (luck, ends) = run("");
    assert!(luck[0].len() > 400 && luck[1].len() > 200 && luck[2] == [["86400"]]);
    let variants = BUSY.split_once("[variants]\n").unwrap().1.lines();
    for (name, _) in variants.filter_map(|line| line.split_once('.')) {
        let (own_luck, own_ends) = run(&format!("--variant {name}"));
        assert!(own_luck == luck, "{name} changes the luck");
        assert!(own_ends != ends, "{name} changes nothing");
    }
    let (other, _) = run("--seed 1");
    assert!(other[0] != luck[0] && other[1] != luck[1]);
}
