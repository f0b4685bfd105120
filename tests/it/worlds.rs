//! Small scenarios that the tests of several commands share.

/// Nothing is random, and a node holds one job at a time.
pub const FOUR_JOBS: &str = r#"
[pools.gpu]
nodes = 1
accelerators_per_node = 8

[workloads.batch]
count = 4
accelerators = 6
runtime = "1h"
time_limit = "2h"
"#;

/// About 240 jobs at a load of 0.6, on nodes that fail.
pub const STORMY: &str = r#"
replications = 3
horizon = "5d"

[pools.gpu]
nodes = 4
accelerators_per_node = 8

[disruptions.fault]
cause = "failure"
interval = { dist = "exponential", mean = "2d" }
duration = "1h"

[workloads.batch]
interarrival = { dist = "exponential", mean = "30m" }
accelerators = { dist = "choice", values = [4, 8, 16] }
runtime = { dist = "uniform", min = "30m", max = "90m" }
time_limit = "2h"

[variants.large]
pools.gpu.nodes = 6
"#;

/// The job never gets the two hours that it needs, so the run ends in an error.
pub const DOOMED: &str = r#"
[pools.gpu]
nodes = 1
accelerators_per_node = 8

[disruptions.fault]
cause = "failure"
interval = "1h"
duration = "1m"

[workloads.long]
count = 1
accelerators = 8
runtime = "2h"
"#;

/// An M/M/c queue with c = 8 that is offered 6 erlangs: 22,000 jobs on average after the warmup.
pub const QUEUE: &str = r#"
horizon = 230000
warmup = 10000

[pools.servers]
nodes = 8
accelerators_per_node = 1

[workloads.calls]
interarrival = { dist = "exponential", mean = 10 }
accelerators = 1
runtime = { dist = "exponential", mean = 60 }

[scheduler]
backfill = "none"
"#;

/// The mean wait in [`QUEUE`] with over 6 servers, by Erlang's C formula.
pub fn erlang_wait(servers: u32) -> f64 {
    let (offered, service, count) = (6.0, 60.0, f64::from(servers));
    let blocking = (1..=servers).fold(1.0, |before, k| {
        offered * before / (f64::from(k) + offered * before)
    });
    let waiting = count * blocking / (count - offered * (1.0 - blocking));
    waiting * service / (count - offered)
}
