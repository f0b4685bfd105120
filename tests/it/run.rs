//! `podsim run`: its files, its flags, and the care it takes of the folder.

use std::process::Command;
use std::time::Duration;

use crate::support::{Sandbox, expect_exit, number};
use crate::worlds::{DOOMED, FOUR_JOBS, STORMY};

#[test]
fn a_worked_case_reaches_every_file() {
    let sandbox = Sandbox::with(FOUR_JOBS);
    let printed = sandbox.run("run");
    // The jobs start after 0, 1, 2 and 3 hours, each on 6 of the 8 accelerators. The other two are
    // stranded until the last job has started.
    assert!(
        printed
            .stdout
            .contains("Jobs wait 90 min on average (p95: 3 h), and 75% of"),
        "{}",
        printed.stdout
    );
    let summary = sandbox.json("results/scenario/summary.json");
    assert_eq!(summary["format"], 1);
    assert_eq!(summary["metrics"]["wait_mean_s"]["mean"], 5_400.0);
    assert!(summary["metrics"]["wait_mean_s"]["ci_low"].is_null());
    assert!(summary["metrics"]["cost"]["mean"].is_null());
    assert_eq!(summary["ledger"]["stranded"], 2.0 * 3.0 * 3_600.0);
    let ledger = sandbox.csv("results/scenario/ledger.csv");
    assert_eq!(
        Vec::from_iter(ledger[0].values()),
        ["86400", "productive", "0.75"]
    );
    assert_eq!(
        sandbox.csv("results/scenario/replications.csv")[0]["makespan_s"],
        "14400"
    );
    assert_eq!(sandbox.csv("results/scenario/jobs.csv").len(), 4);
    assert!(sandbox.path("results/scenario/report.html").is_file());
}

#[test]
fn the_bytes_depend_neither_on_the_threads_nor_on_how_the_scenario_was_given() {
    let sandbox = Sandbox::with(STORMY);
    sandbox.run("run --variant large --set scheduler.backfill=none --seed 7 --threads 1 --out one");
    sandbox
        .run("run --variant large --set scheduler.backfill=none --seed 7 --threads 3 --out three");
    sandbox.assert_same_files("one", "three");
    sandbox.run("run one/scenario.toml --out again");
    sandbox.assert_same_files("one", "again");
}

#[test]
fn the_summary_is_that_of_the_replications_and_the_jobs_are_the_firsts() {
    let sandbox = Sandbox::with(STORMY);
    sandbox.run("run --replications 5 --out out");
    let rows = sandbox.csv("out/replications.csv");
    let waits: Vec<_> = rows.iter().map(|row| number(row, "wait_mean_s")).collect();
    let mean = waits.iter().sum::<f64>() / 5.0;
    let variance = waits.iter().map(|wait| (wait - mean).powi(2)).sum::<f64>() / 4.0;
    // t(0.975, 4) is 2.776445.
    let high = mean + 2.776_445 * (variance / 5.0).sqrt();
    let found = sandbox.json("out/summary.json")["metrics"]["wait_mean_s"]["ci_high"]
        .as_f64()
        .unwrap();
    assert!(
        variance > 0.0 && (found / high - 1.0).abs() < 1e-6,
        "{found}, not {high}"
    );
    assert_eq!(
        sandbox.csv("out/jobs.csv").len() as f64,
        number(&rows[0], "jobs_submitted")
    );
}

#[test]
fn flags_choose_the_files_and_what_is_printed() {
    let sandbox = Sandbox::with(STORMY);
    let printed = sandbox.run("run --summary-only --json --out bare");
    assert_eq!(printed.stdout, sandbox.read("bare/summary.json"));
    assert_eq!(
        Vec::from_iter(sandbox.files("bare").keys()),
        [
            ".podsim",
            "disruptions.csv",
            "ledger.csv",
            "replications.csv",
            "scenario.toml",
            "summary.json",
            "timeline.csv"
        ]
    );
    let printed = sandbox.run("run --quiet --job-events --export swf,perfetto --out full");
    assert_eq!(printed.stdout, "");
    assert_eq!(
        sandbox.read("full/summary.json"),
        sandbox.read("bare/summary.json")
    );
    assert_eq!(sandbox.csv("full/job_events.csv")[0]["status"], "START");
    assert_eq!(sandbox.files("full/exports").len(), 2);
}

#[test]
fn a_name_cannot_lead_out_of_the_results_folder() {
    let sandbox = Sandbox::with(FOUR_JOBS);
    sandbox.run("run --summary-only --set name=../up/there");
    assert!(sandbox.path("results/-up-there/summary.json").is_file());
}

#[test]
fn mistakes_are_refused_before_anything_is_written() {
    Sandbox::empty().refuses("run", "podsim init");
    let sandbox = Sandbox::with(STORMY);
    sandbox.refuses("run missing.toml", "missing.toml");
    sandbox.refuses(
        "run --set scheduler.backfil=none",
        "did you mean `backfill`?",
    );
    sandbox.refuses("run --set horizon", "KEY=VALUE");
    sandbox.refuses("run --variant larg", "did you mean `large`?");
    sandbox.refuses("run --variant large,base", "podsim compare");
    sandbox.refuses("run --replications 0", "--replications");
    sandbox.refuses("run --metric wait_p95", "did you mean `wait_p95_s`?");
    sandbox.refuses("run --export-job nobody", "nobody");
    assert_eq!(sandbox.files(".").len(), 1);
}

#[test]
fn a_folder_that_will_not_do_is_found_before_the_run() {
    // The run itself would fail, with exit code 1.
    let sandbox = Sandbox::with(DOOMED);
    sandbox.write("mine/notes.txt", "mine");
    sandbox.refuses("run --out mine", "not a podsim result");
    sandbox.refuses("run --out mine/notes.txt", "not a folder");
    sandbox.refuses("run --out mine/notes.txt/deeper", "--out");
    assert_eq!(Vec::from_iter(sandbox.files("mine").keys()), ["notes.txt"]);
}

#[test]
fn a_run_that_fails_is_killed_or_cannot_write_leaves_the_last_result() {
    let sandbox = Sandbox::with(STORMY);
    sandbox.write("doomed.toml", DOOMED);
    sandbox.run("run --out results/out");
    let before = sandbox.files("results");

    let printed = sandbox.exits(1, "run doomed.toml --out results/out");
    assert!(printed.stderr.contains("long-0"), "{}", printed.stderr);
    assert!(sandbox.files("results") == before);

    // A limit on the size of files fails a write as a full disk does.
    let limited = "trap '' XFSZ; ulimit -f 8; exec \"$0\" run --seed 5 --out results/out";
    let mut shell = Command::new("sh");
    shell
        .args(["-c", limited, env!("CARGO_BIN_EXE_podsim")])
        .current_dir(sandbox.path("."));
    assert!(
        expect_exit(1, &mut shell)
            .stderr
            .contains("cannot write the result")
    );
    assert!(sandbox.files("results") == before);

    let mut long = sandbox
        .command("run --set horizon=100y --replications 1000 --out results/out")
        .spawn()
        .unwrap();
    while sandbox.count_files("results") < before.len() + 2 {
        assert_eq!(long.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(5));
    }
    long.kill().unwrap();
    long.wait().unwrap();
    let mut after = sandbox.files("results");
    after.retain(|name, _| name.starts_with("out"));
    assert!(after == before);

    // The next run clears away the draft that the kill left.
    sandbox.run("run --out results/out");
    assert!(sandbox.files("results") == before);
}

#[test]
fn the_library_gives_the_commands_numbers() {
    let sandbox = Sandbox::with(STORMY);
    sandbox.run("run --variant large --seed 3 --summary-only --out out");
    let simulation = podsim::Simulation::new(sandbox.path("scenario.toml")).variant("large");
    let summary = simulation.clone().set("seed", 3).run().unwrap();
    let metrics: serde_json::Map<_, _> = summary
        .metrics()
        .map(|(name, of)| (name.to_owned(), serde_json::json!(of)))
        .collect();
    assert_eq!(
        sandbox.json("out/summary.json")["metrics"].as_object(),
        Some(&metrics)
    );
    let error = simulation.set("sed", 3).run().unwrap_err();
    assert!(
        error.to_string().contains("did you mean `seed`?"),
        "{error}"
    );
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = Sandbox::empty().run(&format!("completions {shell}")).stdout;
        assert!(
            script.contains("sweep") && script.contains("summary-only"),
            "{shell}"
        );
    }
}
