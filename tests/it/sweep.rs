//! `podsim sweep` and `podsim merge` on one machine.

use std::fs;
use std::time::Duration;

use crate::support::{Sandbox, number};
use crate::worlds::{DOOMED, FOUR_JOBS, STORMY};

/// 18 runs.
const SWEEP: &str = "sweep --vary pools.gpu.nodes=4..8:2 --vary scheduler.backfill=none,easy";

/// The journals of the unfinished sweep in `out`.
fn journals(sandbox: &Sandbox, out: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path(out).join("unfinished"))
        .into_iter()
        .flatten();
    let names =
        entries.map(|entry| format!("{out}/unfinished/{}", entry.unwrap().file_name().display()));
    names.filter(|name| name.ends_with(".jsonl")).collect()
}

#[test]
fn a_grid_becomes_one_tidy_table() {
    let sandbox = Sandbox::with(FOUR_JOBS);
    sandbox.run(
        "sweep --vary pools.gpu.nodes=1,2 --vary workloads.batch.runtime=0.1h..0.3h:0.1h --out out",
    );
    assert!(
        sandbox
            .read("out/sweep.csv")
            .starts_with("pools.gpu.nodes,workloads.batch.runtime,replication,")
    );
    let columns = ["pools.gpu.nodes", "workloads.batch.runtime", "makespan_s"];
    let rows: Vec<_> = sandbox
        .csv("out/sweep.csv")
        .iter()
        .map(|row| columns.map(|column| row[column].as_str()).join(" "))
        .collect();
    // Four jobs take four run times on one node, and two on two.
    assert_eq!(
        rows,
        [
            "1 0.1h 1440",
            "1 0.2h 2880",
            "1 0.3h 4320",
            "2 0.1h 720",
            "2 0.2h 1440",
            "2 0.3h 2160"
        ]
    );
    assert!(!sandbox.path("out/unfinished").exists());
}

#[test]
fn a_point_is_the_run_with_its_settings() {
    let sandbox = Sandbox::with(STORMY);
    sandbox.run("sweep --summary-only --out swept");
    sandbox.run("run --variant large --summary-only --out alone");
    let mut rows = sandbox.csv("swept/sweep.csv");
    rows.retain_mut(|row| row.remove("variant").unwrap() == "large");
    assert_eq!(rows, sandbox.csv("alone/replications.csv"));
}

#[test]
fn threads_and_shards_do_not_change_a_byte() {
    let sandbox = Sandbox::with(STORMY);
    sandbox.run(&format!("{SWEEP} --threads 1 --out one"));
    sandbox.run(&format!("{SWEEP} --threads 3 --out three"));
    sandbox.assert_same_files("one", "three");
    let start = |shard| {
        sandbox
            .command(&format!("{SWEEP} --quiet --out shards --shard {shard}/5"))
            .spawn()
            .unwrap()
    };
    for mut shard in [0, 1, 2, 3, 4].map(start) {
        assert!(shard.wait().unwrap().success());
    }
    for _ in 0..2 {
        sandbox.run("merge shards");
        sandbox.assert_same_files("one", "shards");
    }
}

#[test]
fn after_a_kill_the_same_command_does_only_what_is_missing() {
    let sandbox = Sandbox::with(STORMY);
    let sweep = "sweep --vary seed=1..30 --set horizon=20d --summary-only --threads 1";
    let mut killed = sandbox
        .command(&format!("{sweep} --out out"))
        .spawn()
        .unwrap();
    let runs_in = |journal: &String| {
        sandbox
            .read(journal)
            .matches('\n')
            .count()
            .saturating_sub(1)
    };
    while journals(&sandbox, "out").iter().map(runs_in).sum::<usize>() < 3 {
        assert_eq!(killed.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(1));
    }
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert!(!sandbox.path("out/summary.json").exists());

    // The last run is torn, as a kill in mid-write would leave it.
    let journal = &journals(&sandbox, "out")[0];
    let text = sandbox.read(journal);
    sandbox.write(journal, &text[..text.len() - 20]);
    let kept = runs_in(journal);
    let printed = sandbox.run(&format!("{sweep} --out out"));
    assert!(
        printed
            .stderr
            .contains(&format!("{kept} runs already done, {} to do", 90 - kept)),
        "{}",
        printed.stderr
    );
    sandbox.run(&format!("{sweep} --out unbroken"));
    sandbox.assert_same_files("out", "unbroken");
}

#[test]
fn a_run_that_is_kept_is_not_done_again() {
    let sandbox = Sandbox::with(FOUR_JOBS);
    let sweep = "sweep --vary pools.gpu.nodes=1,2 --summary-only --out out";
    sandbox.run(&format!("{sweep} --shard 0/2"));
    let journal = &journals(&sandbox, "out")[0];
    sandbox.write(
        journal,
        sandbox
            .read(journal)
            .replace("\"makespan_s\":14400.0", "\"makespan_s\":1.0"),
    );
    let first_makespan = |flags| {
        sandbox.run(&format!("{sweep} {flags}"));
        number(&sandbox.csv("out/sweep.csv")[0], "makespan_s")
    };
    assert_eq!(
        ["", "", "--fresh"].map(first_makespan),
        [1.0, 1.0, 14_400.0]
    );
}

#[test]
fn runs_of_a_changed_sweep_are_never_mixed_in() {
    let sandbox = Sandbox::with(
        "pools.gpu = { nodes = 1, accelerators_per_node = 8 }\nworkloads.log.trace = 'jobs.csv'",
    );
    let trace = |runtime| {
        sandbox.write(
            "jobs.csv",
            format!("submit,accelerators,runtime\n0,8,{runtime}\n"),
        )
    };
    let makespans = || {
        sandbox
            .csv("out/sweep.csv")
            .iter()
            .map(|row| number(row, "makespan_s"))
            .collect::<Vec<_>>()
    };
    let sweep = "sweep --vary pools.gpu.nodes=1,2 --summary-only --out out";
    trace(100);
    sandbox.run(&format!("{sweep} --shard 0/2"));
    sandbox.refuses(
        &format!("{sweep} --seed 1"),
        "the seed or the replications have changed",
    );
    sandbox.refuses(
        &format!("{sweep} --vary horizon=1d"),
        "keys or values have changed",
    );
    sandbox.refuses(
        &format!("{sweep} --set horizon=1d"),
        "the scenario or one of its input files has changed",
    );
    trace(200);
    sandbox.refuses(&format!("{sweep} --shard 1/2"), "input files has changed");
    sandbox.run(&format!("{sweep} --fresh"));
    assert_eq!(makespans(), [200.0; 2]);

    // A finished sweep is replaced, as any result is.
    trace(300);
    assert!(
        sandbox
            .run(sweep)
            .stderr
            .contains("none of its runs is used")
    );
    assert_eq!(makespans(), [300.0; 2]);
}

#[test]
fn another_versions_runs_are_not_mixed_in() {
    let sandbox = Sandbox::with(STORMY);
    sandbox.run(&format!("{SWEEP} --out out --shard 0/18"));
    let mut manifest = sandbox.json("out/unfinished/sweep.json");
    manifest["podsim"] = "0.0.1".into();
    sandbox.write("out/unfinished/sweep.json", manifest.to_string());
    sandbox.refuses(
        &format!("{SWEEP} --out out"),
        "version has changed from 0.0.1",
    );
}

#[test]
fn merge_names_missing_shards_and_refuses_foreign_ones() {
    let sandbox = Sandbox::with(STORMY);
    sandbox.refuses("merge .", "no sweep here");
    for shard in [0, 4] {
        sandbox.run(&format!("{SWEEP} --out out --shard {shard}/6"));
    }
    sandbox.refuses(
        "merge out",
        "lacks 12 of its 18 runs; missing shards: 1-3,5 (of 6)",
    );
    sandbox.run(&format!("{SWEEP} --seed 9 --out other --shard 1/6"));
    let foreign = &journals(&sandbox, "other")[0];
    sandbox.write(&foreign.replacen("other", "out", 1), sandbox.read(foreign));
    sandbox.refuses("merge out", "from another sweep");
    assert!(!sandbox.path("out/sweep.csv").exists());
}

#[test]
fn a_point_that_fails_is_recorded_and_the_others_go_on() {
    let sandbox = Sandbox::with(DOOMED);
    let printed = sandbox.exits(
        1,
        "sweep --vary workloads.long.runtime=10m,2h,30m --out out",
    );
    assert!(
        printed.stderr.contains("with workloads.long.runtime=2h"),
        "{}",
        printed.stderr
    );
    let rows = sandbox.csv("out/sweep.csv");
    assert_eq!(
        rows.iter()
            .map(|row| &row["makespan_s"])
            .collect::<Vec<_>>(),
        ["600", "", "1800"]
    );
    assert!(rows[0]["error"].is_empty() && rows[1]["error"].contains("long-0"));
    assert_eq!(sandbox.json("out/summary.json")["sweep"]["failed"], 1);
    sandbox.exits(1, "merge out");
}

#[test]
fn every_point_is_checked_before_any_runs() {
    let sandbox = Sandbox::with(STORMY);
    sandbox.refuses(
        "sweep --vary seed=1..300 --vary pools.gpu.nodes=4,0",
        "pools.gpu.nodes=0",
    );
    sandbox.refuses(
        "sweep --vary seed=1..2000 --vary pools.gpu.nodes=1..2000",
        "at most 1,000,000 points",
    );
    sandbox.refuses("sweep --shard 4/4", "the last is 3/4");
    sandbox.refuses("sweep --vary seed", "KEY=A,B,C");
    assert!(!sandbox.path("results").exists());
    sandbox.refuses("sweep --out .", "not a podsim result");
}
