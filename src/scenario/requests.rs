//! Checks what a workload's jobs ask for against the cluster.

use indexmap::{IndexMap, IndexSet};

use super::field::Result;
use super::pools;
use super::profile::Traits;
use super::workloads::Read;
use crate::formats::{InputError, choices, listing, quote};
use crate::model::{JobTemplate, Labels, Names, Pool, Scenario, Symbol, TraceJob, field};

/// The pools that some job drawn from `jobs` may use.
pub fn pools_of<'a>(scenario: &'a Scenario, jobs: &JobTemplate) -> Vec<&'a Pool> {
    let all = |key| {
        let labels = jobs.labels(key)?;
        Some(labels.texts().collect::<Vec<_>>().join(";"))
    };
    scenario.usable_pools(
        all(field::POOL).as_deref(),
        all(field::ACCELERATOR).as_deref(),
        None,
    )
}

fn split(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.into_iter()
        .flat_map(|list| list.split(';'))
        .map(str::trim)
}

fn has_type(scenario: &Scenario, types: &str) -> bool {
    scenario
        .pools
        .iter()
        .any(|pool| pool.has_accelerator(types))
}

/// Returns warnings about the names in a recorded trace that the scenario lacks.
pub fn check(read: &Read, scenario: &Scenario) -> Result<Vec<String>> {
    let jobs = &read.workload.jobs;
    let in_scenario = |error: InputError| {
        let field = error.key.as_deref().and_then(|key| read.table.get(key));
        field.as_ref().unwrap_or(&read.table).locate(error)
    };
    for (names, types) in combinations(
        texts(None, jobs.labels(field::POOL)),
        texts(None, jobs.labels(field::ACCELERATOR)),
    ) {
        check_names(scenario, names, types).map_err(in_scenario)?;
    }
    for (key, is_known, problem, fix) in WISHES {
        if let Some(text) = jobs.texts(key).find(|text| !is_known(scenario, text)) {
            return Err(read
                .table
                .require(key.0.name)?
                .error(format!("{problem} {}", quote(text)), fix));
        }
    }
    let Some((source, profile)) = &read.trace else {
        for (key, given) in [
            ("accelerators", jobs.has(field::ACCELERATORS)),
            (
                "runtime",
                jobs.has(field::RUNTIME) || read.workload.replicas().is_some(),
            ),
        ] {
            if !given {
                read.table.require(key)?;
            }
        }
        check_request(scenario, jobs, &Traits::default(), &Names::default(), false)
            .map_err(in_scenario)?;
        return Ok(Vec::new());
    };
    let (trace, path) = (
        &profile.trace,
        read.table.require("trace")?.items()[0].path()?,
    );
    let is_unfit = |job: &&TraceJob| {
        let slices = (job.extras.get(field::SLICES)).or((!jobs.has(field::SLICES)).then_some(1));
        (job.extras.get(field::MIN_SLICES).zip(slices)).is_some_and(|(least, all)| least > all)
    };
    if profile.has_elastic_jobs
        && let Some(job) = trace.jobs.iter().find(is_unfit)
    {
        let error = InputError::new("`min_slices` is more than `slices`")
            .fix("`slices` is the full size, and `min_slices` the least on which a job still runs");
        return Err(error.in_file(&path).at_line(job.line).at_key("min_slices"));
    }
    let mut lacking = [IndexMap::<&str, u64>::new(), IndexMap::new()];
    for (row, rows) in &profile.groups {
        let in_trace = |error: InputError| error.in_file(&path).at_line(rows.first_line);
        let [names, types] =
            [row.pool, row.accelerator].map(|symbol| symbol.map(|symbol| trace.names.get(symbol)));
        if trace.recorded {
            let names =
                names.filter(|_| split(names).all(|name| scenario.pools_named(name).is_none()));
            let types = types.filter(|types| !has_type(scenario, types));
            for (tally, name) in lacking.iter_mut().zip([names, types]) {
                name.into_iter()
                    .for_each(|name| *tally.entry(name).or_default() += rows.count);
            }
        } else {
            check_names(scenario, names, types).map_err(in_trace)?;
        }
        for (key, given) in [
            (
                "accelerators",
                row.has_accelerators || jobs.has(field::ACCELERATORS),
            ),
            ("runtime", row.has_runtime || jobs.has(field::RUNTIME)),
        ] {
            if !given {
                let fix = format!(
                    "fill it in, or set a default with `{key}` under [{}]",
                    read.table.key
                );
                return Err(in_trace(
                    InputError::new("the job has no value").at_key(key).fix(fix),
                ));
            }
        }
        check_request(scenario, jobs, row, &trace.names, trace.recorded).map_err(|error| {
            match error.key.as_deref() {
                Some("within") if row.within.is_some() => in_trace(error),
                Some(key) if read.table.has(key) => in_scenario(error),
                _ => in_trace(error),
            }
        })?;
    }
    let kinds = [
        ("pools or partitions", "add them under [partitions]"),
        ("accelerator types", "set `accelerator` on the pools"),
    ];
    let lacking = lacking
        .iter()
        .zip(kinds)
        .filter(|(tally, _)| !tally.is_empty());
    let warn = |(tally, (what, fix)): (&IndexMap<&str, u64>, _)| {
        format!(
            "{} names {what} that the scenario lacks ({}), so {} of its jobs may use any pool and may wait less than they did; to keep them apart, {fix}.",
            source.name(),
            listing(IndexSet::<&str>::from_iter(
                tally.keys().flat_map(|list| split(Some(list)))
            )),
            tally.values().sum::<u64>(),
        )
    };
    let mut warnings: Vec<_> = lacking.map(warn).collect();
    let given: [fn(&Traits) -> _; 2] = [|row| row.constraint, |row| row.reservation];
    for ((key, is_known, problem, fix), given) in WISHES.into_iter().zip(given) {
        let texts = profile
            .groups
            .iter()
            .filter_map(|(row, rows)| Some((trace.names.get(given(row)?), rows.count)));
        let (texts, counts): (IndexSet<_>, Vec<_>) =
            texts.filter(|(text, _)| !is_known(scenario, text)).unzip();
        if !texts.is_empty() {
            warnings.push(format!(
                "In {}, {} of the jobs run without their `{}`, as {problem} {}; {fix}.",
                source.name(),
                counts.iter().sum::<u64>(),
                key.0.name,
                listing(texts),
            ));
        }
    }
    Ok(warnings)
}

/// A field, whether the scenario has what it names, the start of the message if not, and the fix.
type Wish = (
    field::Field<Symbol>,
    fn(&Scenario, &str) -> bool,
    &'static str,
    &'static str,
);

const WISHES: [Wish; 2] = [
    (
        field::CONSTRAINT,
        |scenario, text| scenario.pools.iter().any(|pool| pool.meets(text)),
        "no pool has the features",
        "set `features` on the pools",
    ),
    (
        field::RESERVATION,
        |scenario, name| {
            scenario
                .reservations
                .iter()
                .any(|reservation| reservation.name == name)
        },
        "no enabled reservation is named",
        "add it under [reservations]",
    ),
];

/// A row's own text, else each that the workload may draw.
fn texts<'a>(own: Option<&'a str>, labels: Option<&'a Labels>) -> Vec<Option<&'a str>> {
    match labels {
        Some(labels) if own.is_none() => labels.texts().map(Some).collect(),
        _ => vec![own],
    }
}

fn combinations<T: Copy>(first: Vec<T>, second: Vec<T>) -> Vec<(T, T)> {
    first
        .into_iter()
        .flat_map(|one| second.iter().map(move |other| (one, *other)))
        .collect()
}

fn check_names(scenario: &Scenario, names: Option<&str>, types: Option<&str>) -> Result<()> {
    for name in split(names) {
        pools::named(scenario, name).map_err(|error| error.at_key("pool"))?;
    }
    let Some(name) = split(types).find(|name| !has_type(scenario, name)) else {
        return Ok(());
    };
    let known: Vec<_> = scenario
        .pools
        .iter()
        .filter_map(|pool| pool.accelerator.as_deref())
        .collect();
    let fix = if known.is_empty() {
        "set `accelerator` or `machine` on a pool".to_owned()
    } else {
        choices(name, known)
    };
    Err(
        InputError::new(format!("no pool has accelerators of type {}", quote(name)))
            .at_key("accelerator")
            .fix(fix),
    )
}

/// Checks the jobs that have the traits of `row` and draw the rest from `jobs`. A `recorded` job
/// that no pool suits is left for the run to reject and count.
fn check_request(
    scenario: &Scenario,
    jobs: &JobTemplate,
    row: &Traits,
    names: &Names,
    recorded: bool,
) -> Result<()> {
    let own = |symbol: Option<_>| symbol.map(|symbol| names.get(symbol));
    for (names, types) in combinations(
        texts(own(row.pool), jobs.labels(field::POOL)),
        texts(own(row.accelerator), jobs.labels(field::ACCELERATOR)),
    ) {
        let pools = scenario.usable_pools(names, types, None);
        if pools.is_empty() && recorded {
            continue;
        }
        if pools.is_empty() {
            let [names, types] = [names, types].map(|list| quote(list.unwrap_or_default()));
            let problem = format!("no pool of {names} has accelerators of type {types}");
            return Err(InputError::new(problem)
                .at_key("accelerator")
                .fix("change `pool` or `accelerator`"));
        }
        for level in texts(own(row.within), jobs.labels(field::WITHIN))
            .into_iter()
            .flatten()
        {
            check_level(&pools, level)?;
        }
        check_checkpoints(&pools, jobs, row)?;
    }
    Ok(())
}

fn check_level(pools: &[&Pool], name: &str) -> Result<()> {
    if pools.iter().any(|pool| pool.level(name).is_some()) {
        return Ok(());
    }
    let levels: indexmap::IndexSet<_> = pools
        .iter()
        .flat_map(|pool| &pool.topology)
        .map(|level| &level.name)
        .collect();
    let fix = if levels.is_empty() {
        format!(
            "add `topology.{name} = {{ nodes = … }}` to pool `{}`",
            pools[0].name
        )
    } else {
        choices(name, levels)
    };
    let problem = format!(
        "no pool that the jobs may use has a topology level {}",
        quote(name)
    );
    Err(InputError::new(problem).at_key("within").fix(fix))
}

fn check_checkpoints(pools: &[&Pool], jobs: &JobTemplate, row: &Traits) -> Result<()> {
    let has_write = row.has_write || (jobs.has(field::CHECKPOINT_WRITE) && !row.has_size);
    let has_size = row.has_size || jobs.has(field::CHECKPOINT_SIZE);
    let optimal = row
        .optimal_interval
        .unwrap_or(jobs.has_optimal_checkpoints());
    if optimal && !has_write && !has_size {
        let error = InputError::new("the optimal interval depends on what a checkpoint costs");
        return Err(error
            .at_key("checkpoint_interval")
            .fix("add `checkpoint_write` or `checkpoint_size`"));
    }
    match pools.iter().find(|pool| pool.storage_throughput.is_none()) {
        Some(pool) if has_size && !has_write => {
            let error = InputError::new(format!(
                "pool `{}` has no `storage_throughput` to turn the size into a time",
                pool.name
            ));
            Err(error
                .at_key("checkpoint_size")
                .fix("add it, or give `checkpoint_write`"))
        }
        _ => Ok(()),
    }
}
