//! The job fields of a workload.

use super::dist::{options, sampled};
use super::field::{Field, KEEP_ONE, Result};
use super::inputs::Files;
use super::kind::{Kind, Quantity};
use super::requests::pools_of;
use crate::model::catalogue::{self, Shape};
use crate::model::{
    CheckpointInterval, Dist, Family, JobTemplate, Labels, Scenario, limits, same_word,
};

pub fn template(table: &Field, scenario: &Scenario, files: &Files) -> Result<JobTemplate> {
    table.one_of(&["accelerators", "shape"])?;
    table.one_of(&["checkpoint_write", "checkpoint_size"])?;
    let dist = |key| table.read(key, |field| sampled(field, files));
    let label = |key| table.read(key, |field| options(field, Field::text).map(Labels::choice));
    let list = |key| {
        table.read(key, |field| {
            options(field, |names| Ok(names.names()?.join(";"))).map(Labels::choice)
        })
    };
    let mut jobs = JobTemplate {
        accelerators: dist("accelerators")?,
        runtime: dist("runtime")?,
        time_limit: dist("time_limit")?,
        nodes: dist("nodes")?,
        slices: dist("slices")?,
        slice_prefix: table.read("slice_prefix", slice_prefix)?,
        within: label("within")?,
        pool: list("pool")?,
        accelerator: list("accelerator")?,
        priority: dist("priority")?,
        user: label("user")?,
        account: label("account")?,
        not_before: dist("not_before")?,
        max_wait: dist("max_wait")?,
        deadline: dist("deadline")?,
        max_retries: dist("max_retries")?,
        cpus: dist("cpus")?,
        memory: dist("memory")?,
        startup: dist("startup")?,
        restore: dist("restore")?,
        checkpoint_interval: table.read("checkpoint_interval", |field| {
            checkpoint_interval(field, files)
        })?,
        checkpoint_write: dist("checkpoint_write")?,
        checkpoint_size: dist("checkpoint_size")?,
    };
    check_combinations(table, &jobs)?;
    if let Some(field) = table.get("shape") {
        apply_shape(&field, &mut jobs, scenario)?;
    }
    check_constants(table, &jobs)?;
    Ok(jobs)
}

fn slice_prefix(field: &Field) -> Result<String> {
    let prefix = field.text()?;
    catalogue::check_slice_prefix(&prefix).map_err(|problem| field.problem(problem))?;
    Ok(prefix)
}

fn checkpoint_interval(field: &Field, files: &Files) -> Result<CheckpointInterval<Dist>> {
    let text = field.text().unwrap_or_default();
    if same_word(&text, "optimal") {
        return Ok(CheckpointInterval::Optimal);
    }
    if text.chars().all(char::is_alphabetic) && !text.is_empty() {
        return Err(field.error(
            format!("unknown value `{text}`"),
            "give a duration, `optimal` or `none`",
        ));
    }
    sampled(&field.as_kind(Kind::Sampled(Quantity::INTERVAL)), files).map(CheckpointInterval::Every)
}

/// Turns shapes into `accelerators`, and a TPU type into `accelerator` too.
fn apply_shape(field: &Field, jobs: &mut JobTemplate, scenario: &Scenario) -> Result<()> {
    let shapes = options(field, |value| shape(value, jobs, scenario))?;
    let mut generations = shapes.iter().filter_map(|(shape, _)| shape.generation);
    if let Some(generation) = generations.next() {
        if let Some(other) = generations.find(|other| *other != generation) {
            return Err(field.error(
                format!("the shapes mix `{generation}` and `{other}`"),
                "give each generation its own workload",
            ));
        }
        if jobs.accelerator.as_ref().is_some_and(|own| {
            own.texts()
                .any(|name| !name.eq_ignore_ascii_case(generation))
        }) {
            return Err(field.error(
                format!("a `{generation}` shape contradicts `accelerator`"),
                KEEP_ONE,
            ));
        }
        // Where no pool says what it has, the shape is only a size.
        if scenario
            .pools
            .iter()
            .any(|pool| pool.has_accelerator(generation))
        {
            jobs.accelerator = Some(Labels::constant(generation));
        }
    }
    let sizes: Vec<_> = shapes
        .iter()
        .map(|(shape, weight)| (f64::from(shape.chips), *weight))
        .collect();
    jobs.accelerators = Some(match sizes[..] {
        [(chips, _)] => Dist::constant(chips),
        _ => Family::choice(sizes).into(),
    });
    Ok(())
}

/// A shape that some pool which the jobs may use can have.
fn shape(field: &Field, jobs: &JobTemplate, scenario: &Scenario) -> Result<Shape> {
    let text = field.text()?;
    let shape = catalogue::shape(&text).map_err(|problem| field.problem(problem))?;
    let mut problem = None;
    for pool in pools_of(scenario, jobs) {
        let own = pool.accelerator.as_deref();
        problem = match (
            own.map(|own| catalogue::shape_on(&text, own)),
            shape.generation,
        ) {
            (Some(Err(problem)), _) => Some(problem),
            (Some(Ok(_)), Some(generation)) if own != Some(generation) => Some(format!(
                "`{text}` is a {generation} slice, and no pool that the jobs may use has `{generation}`"
            )),
            _ => return Ok(shape),
        };
    }
    problem.map_or(Ok(shape), |problem| Err(field.problem(problem)))
}

fn check_combinations(table: &Field, jobs: &JobTemplate) -> Result<()> {
    let choices = [&jobs.pool, &jobs.accelerator, &jobs.within];
    let counts = choices.into_iter().flatten().map(|own| own.texts().count());
    if counts.fold(1, usize::saturating_mul) > limits::COMBINATIONS {
        let problem = format!(
            "`pool`, `accelerator` and `within` have more combinations than the limit of {}",
            limits::COMBINATIONS
        );
        return Err(table.error(problem, "split the workload"));
    }
    Ok(())
}

/// Refuses constants with which no job could run.
fn check_constants(table: &Field, jobs: &JobTemplate) -> Result<()> {
    let constant = |dist: &Option<Dist>| {
        dist.as_ref()
            .filter(|dist| matches!(dist.family, Family::Constant(_)))
            .map(Dist::mean)
    };
    if let (Some(nodes), Some(accelerators)) = (constant(&jobs.nodes), constant(&jobs.accelerators))
        && nodes > accelerators.ceil()
    {
        return Err(table.require("nodes")?.error(
            format!("{accelerators} accelerators cannot be spread over {nodes} nodes"),
            "`accelerators` counts those of a whole slice, not of each node",
        ));
    }
    if let (Some(max_wait), Some(not_before)) =
        (constant(&jobs.max_wait), constant(&jobs.not_before))
        && max_wait < not_before
    {
        return Err(table.require("max_wait")?.error(
            "every job would expire before it may start",
            "both `max_wait` and `not_before` count from the submit time",
        ));
    }
    Ok(())
}
