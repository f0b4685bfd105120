//! `podsim sweep --slurm`, against a stand-in for `sbatch`. `.ci/slurm-sweep` uses the real one.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::{Sandbox, expect_exit, project};
use crate::worlds::STORMY;

/// Its names and values would all go wrong in a shell, were they not quoted.
const SWEEP: &str = r#"sweep "it's \$HOME.toml" --set 'name=a;b `c`' --vary 'pools.gpu={ nodes = 4 },{ nodes = 5 }' --summary-only"#;
const OUT: &str = "50% of $(them)";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write("it's $HOME.toml", STORMY);
    sandbox
}

/// Gives the arguments of each call of `sbatch`.
fn submit(sandbox: &Sandbox, code: i32, flags: &str) -> Vec<Vec<String>> {
    if fs::create_dir(sandbox.path("bin")).is_ok() {
        symlink(project("tests/fixtures/sbatch"), sandbox.path("bin/sbatch")).unwrap();
    }
    sandbox.write("calls", "");
    let mut command = sandbox.command(&format!("{SWEEP} --out '{OUT}' --slurm {flags}"));
    expect_exit(code, command.env("PATH", sandbox.path("bin")));
    let calls = sandbox.read("calls");
    calls
        .lines()
        .map(|call| call.split_terminator('\t').map(str::to_owned).collect())
        .collect()
}

/// Runs a batch script from another folder, as Slurm may.
fn run_script(code: i32, script: &str, task: u32) {
    let mut shell = Command::new("sh");
    expect_exit(
        code,
        shell
            .arg(script)
            .current_dir("/")
            .env("SLURM_ARRAY_TASK_ID", task.to_string()),
    );
}

#[test]
fn the_array_and_its_merge_are_submitted_and_then_only_what_is_missing() {
    let sandbox = sandbox();
    let calls = submit(
        &sandbox,
        0,
        "--shards 4 --max-parallel 2 -- -p cpu '--comment=a b'",
    );
    let [array, merge] = &calls[..] else {
        panic!("{calls:?}")
    };
    assert!(
        array[1].ends_with("/50%% of $(them)/slurm/shard-%A_%a.log"),
        "{array:?}"
    );
    assert_eq!(array[2..6], ["-p", "cpu", "--comment=a b", "--array=0-3%2"]);
    assert_eq!(
        merge[2..6],
        ["-p", "cpu", "--comment=a b", "--dependency=afterany:42"]
    );
    for task in [0, 2] {
        run_script(0, &array[6], task);
    }
    run_script(2, &merge[6], 0);

    let calls = submit(&sandbox, 0, "");
    assert_eq!(calls[0][2], "--array=1,3");
    for task in [1, 3] {
        run_script(0, &calls[0][3], task);
    }
    run_script(0, &calls[1][3], 0);
    assert!(submit(&sandbox, 0, "").is_empty());

    fs::remove_dir_all(sandbox.path(OUT).join("slurm")).unwrap();
    sandbox.run(&format!("{SWEEP} --out local"));
    sandbox.assert_same_files("local", OUT);
}

#[test]
fn the_script_can_be_printed_with_nothing_written() {
    let sandbox = sandbox();
    let script = sandbox
        .run(&format!("{SWEEP} --out out --slurm --print -- --time=10"))
        .stdout;
    assert!(
        script.contains("\n#SBATCH --array=0-5\n#SBATCH --time=10\n"),
        "{script}"
    );
    assert!(!sandbox.path("out").exists());
    sandbox.write("script.sh", script);
    (0..6).for_each(|task| run_script(0, &sandbox.path("script.sh").to_string_lossy(), task));
    sandbox.run("merge out");
    assert_eq!(sandbox.csv("out/sweep.csv").len(), 6);
}

#[test]
fn trouble_with_sbatch_is_reported() {
    let sandbox = sandbox();
    assert_eq!(submit(&sandbox, 1, "-- --refuse").len(), 1);
    assert!(submit(&sandbox, 2, "-- --array=0-9").is_empty());
    let mut command = sandbox.command(&format!("{SWEEP} --slurm"));
    assert!(
        expect_exit(1, command.env("PATH", sandbox.path("nowhere")))
            .stderr
            .contains("--print")
    );
}
