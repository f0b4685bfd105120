//! Folders that podsim 0.1.0 wrote, which every later version must open. Never regenerate them.
//!
//! Their scenario has nothing random: four jobs of an hour on one node, which is out from 90 to 120
//! minutes. That cuts the second job, so the jobs first start after 0, 1, 3 and 4 hours.

use crate::support::{Sandbox, number};

fn with_folder(name: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.copy(&format!("tests/fixtures/format-1/{name}"), "old");
    sandbox
}

#[test]
fn report_draws_them() {
    for name in ["run", "sweep"] {
        let sandbox = with_folder(name);
        sandbox.run("report old");
        assert!(
            sandbox.read("old/report.html").contains("Four jobs"),
            "{name}"
        );
        assert!(sandbox.count_files("old/charts") > 0, "{name}");
    }
}

#[test]
fn their_scenarios_run_and_may_replace_them() {
    for name in ["run", "sweep"] {
        let sandbox = with_folder(name);
        sandbox.run("run old/scenario.toml --out old");
        let summary = sandbox.json("old/summary.json");
        assert_eq!(summary["metrics"]["wait_mean_s"]["mean"], 7_200.0, "{name}");
        assert!(!sandbox.path("old/sweep.csv").exists());
    }
}

#[test]
fn merge_reads_a_finished_sweep_and_the_shards_of_an_unfinished_one() {
    for name in ["sweep", "shards"] {
        let sandbox = with_folder(name);
        sandbox.run("merge old");
        let rows = sandbox.csv("old/sweep.csv");
        let makespans: Vec<_> = rows
            .iter()
            .map(|row| (number(row, "pools.gpu.nodes"), number(row, "makespan_s")))
            .collect();
        // Four nodes are done before the outage.
        assert_eq!(makespans, [(1.0, 18_000.0), (4.0, 3_600.0)], "{name}");
    }
}

#[test]
fn a_later_format_asks_for_a_later_podsim() {
    let sandbox = with_folder("sweep");
    for file in ["old/summary.json", "old/sweep.json"] {
        sandbox.write(
            file,
            sandbox
                .read(file)
                .replacen("\"format\": 1", "\"format\": 999", 1),
        );
    }
    sandbox.refuses("merge old", "a newer podsim");
    sandbox.refuses("report old", "a newer podsim");
}

/// The slow, plain simulator has no rule for `conservative` on partly held nodes, where ties abound.
#[test]
fn each_policy_still_gives_the_waits_that_0_1_0_gave() {
    let sandbox = Sandbox::empty();
    sandbox.copy("scenarios", "scenarios");
    sandbox.run("compare scenarios/policies.toml --quiet --out out");
    let summary = sandbox.json("out/summary.json");
    let recorded = [
        ("fifo", 5_060.658_898),
        ("easy", 1_651.965_400),
        ("conservative", 2_202.590_529),
        ("slurm", 2_239.390_676),
        ("fairshare", 479.837_407),
        ("shortest-first", 284.876_076),
        ("shortest-first-evicting", 145.609_571),
    ];
    for (place, (name, wait)) in recorded.into_iter().enumerate() {
        let variant = &summary["variants"][place];
        let found = variant["metrics"]["wait_mean_s"]["mean"].as_f64().unwrap();
        assert_eq!(variant["name"], name);
        assert!((found - wait).abs() < 1e-4, "{name}: {found}");
    }
}
