//! The tables of an imported scenario.

use std::path::{Path, PathBuf};

use super::text::{Names, Text, key, quoted};
use super::{Draft, Import, Imported, Log};
use crate::formats::units::spell_duration;
use crate::formats::{Columns, Faults, InputError, hostlist, quote};
use crate::model::{Micros, Pool, Provisioning, SchedulerSettings};
use crate::scenario::field::Result;

/// How long a node that starts out of service stays so.
const ABSENCE: Micros = Micros::years(1);

pub(super) fn scenario(mut draft: Draft, import: &Import) -> Result<Imported> {
    let notes = std::mem::take(&mut draft.cluster.notes);
    let mut writer = Writer {
        draft: &draft,
        import,
        out: Text::default(),
        notes,
    };
    writer.heading();
    writer.cluster();
    writer.disruptions()?;
    writer.workloads()?;
    if let Some(settings) = &draft.cluster.scheduler {
        scheduler(&mut writer.out, settings);
    } else {
        writer.notes.push("No file describes the scheduler, so it is podsim's default: first come first served, with EASY backfill.".to_owned());
    }
    let mut text = Text::default();
    let files: Vec<_> = import.files.iter().map(|path| file_name(path)).collect();
    text.comment("", &format!("From {}.", files.join(", ")));
    text.line("#\n# Assumed or left out:");
    writer
        .notes
        .iter()
        .for_each(|note| text.comment(" -", note));
    text.line("");
    text.append(&writer.out);
    Ok(Imported {
        text: text.signed(),
        notes: writer.notes,
    })
}

struct Writer<'a> {
    draft: &'a Draft<'a>,
    import: &'a Import<'a>,
    out: Text,
    notes: Vec<String>,
}

impl Writer<'_> {
    fn heading(&mut self) {
        let cluster = &self.draft.cluster;
        self.out.value("version", 1);
        self.out.text("name", cluster.name.as_deref());
        self.out.text("description", cluster.description.as_deref());
        if !cluster.labels.is_empty() {
            self.out.value("labels", inline(&cluster.labels));
        }
        if self.draft.logs.is_empty() {
            let ends = self.draft.faults.iter().map(|(_, file)| file.faults.end());
            let end = ends.max().filter(|end| *end > Micros::ZERO);
            self.out
                .duration("horizon", end.or(Some(Micros::DAY.times(30))));
        }
    }

    fn cluster(&mut self) {
        let cluster = &self.draft.cluster;
        for (own, machine) in &cluster.pools {
            pool(&mut self.out, own, machine.as_deref());
        }
        if self
            .draft
            .pools()
            .any(|pool| pool.storage_throughput.is_some())
        {
            self.notes.push("Each job that writes a checkpoint gets all of `storage_throughput`, which turns a workload's `checkpoint_size` into its write time.".to_owned());
        }
        if !cluster.partitions.is_empty() {
            self.out.table(&["partitions"]);
        }
        for partition in &cluster.partitions {
            let pools: Vec<_> = partition
                .pools
                .iter()
                .map(|pool| quoted(&cluster.pools[*pool].0.name))
                .collect();
            self.out
                .value(&partition.name, format_args!("[{}]", pools.join(", ")));
        }
    }

    fn disruptions(&mut self) -> Result<()> {
        let mut names = Names::default();
        for absence in &self.draft.cluster.absent {
            self.out.table(&[
                "disruptions",
                &names.next(&format!("{}-at-start", absence.state)),
            ]);
            self.out.text("cause", Some(absence.cause.name()));
            self.out.value("at", 0);
            self.out
                .text("nodes", Some(&hostlist::compress(&absence.nodes)));
            self.out.duration("duration", Some(ABSENCE));
        }
        if !self.draft.cluster.absent.is_empty() {
            let length = spell_duration(ABSENCE);
            self.notes.push(format!("Nodes that are out of service stay so for {length}, as no file says when they return; set their disruption's `duration`."));
        }
        for (path, file) in &self.draft.faults {
            let cause = match file.faults {
                Faults::Outages(_) => "failure",
                Faults::Capacity(_) if self.draft.has_spot() => "preemption",
                Faults::Capacity(_) => "stop",
            };
            self.out.table(&["disruptions", &names.next(&stem(path))]);
            self.out.text("cause", Some(cause));
            self.out
                .text("trace", Some(&relative(path, self.import.folder)?));
            self.notes
                .push(format!("Each outage in {} is a {cause}.", file_name(path)));
            if self.draft.is_foreign(&file.faults) {
                self.out.value("assign_nodes", true);
                self.notes.push(format!("{} names nodes that the cluster lacks, so all its names are given to the cluster's nodes in order.", file_name(path)));
            }
        }
        if self.draft.faults.is_empty() {
            self.notes.push("No node fails during the run; `podsim fit` turns a record of faults into a disruption.".to_owned());
        }
        Ok(())
    }

    fn workloads(&mut self) -> Result<()> {
        let (draft, cluster) = (self.draft, &self.draft.cluster);
        let default = cluster
            .default_partition
            .as_deref()
            .filter(|name| cluster.partitions.iter().any(|own| own.name == *name));
        if draft.logs.is_empty() {
            self.notes.push(
                "No file has jobs; add a workload, such as the one that is commented out below."
                    .to_owned(),
            );
            let size = cluster.pools[0].0.accelerators_per_node;
            self.out.line("\n# [workloads.example]\n# interarrival = { dist = \"exponential\", mean = \"1h\" }");
            self.out.line(format_args!("# accelerators = {size}\n# runtime = {{ dist = \"lognormal\", median = \"1h\", p95 = \"12h\" }}"));
            default.into_iter().for_each(|name| {
                self.out.line(format_args!(
                    "# pool = {}  # the default partition",
                    quoted(name)
                ))
            });
        }
        // Files with dates share one clock.
        let origins = draft
            .logs
            .iter()
            .map(|log| log.file.origin)
            .chain(draft.faults.iter().map(|(_, file)| file.origin));
        let zero = origins.flatten().min();
        let mut names = Names::default();
        for log @ Log {
            path,
            file,
            columns,
        } in &draft.logs
        {
            self.out.table(&["workloads", &names.next(&stem(path))]);
            self.out
                .text("trace", Some(&relative(path, self.import.folder)?));
            match columns {
                Columns::AsInHeader => {}
                Columns::Listed(listed) => self.out.text("columns", Some(&listed.join(","))),
                Columns::Renamed(pairs) => self.out.value("columns", inline(pairs)),
            }
            let start = file.origin.zip(zero).map(|(own, zero)| own - zero);
            self.out
                .duration("start", start.filter(|start| *start > Micros::ZERO));
            self.out.duration(
                "runtime",
                self.import.runtime.filter(|_| log.lacks_runtimes()),
            );
            if let Some(name) =
                default.filter(|_| file.trace.jobs.iter().any(|job| job.pool.is_none()))
            {
                self.out.value(
                    "pool",
                    format_args!("{}  # the default partition", quoted(name)),
                );
            }
            if cluster.never_requeues {
                self.out.value("max_retries", "0  # JobRequeue=0");
            }
        }
        Ok(())
    }
}

fn pool(out: &mut Text, pool: &Pool, machine: Option<&str>) {
    out.table(&["pools", &pool.name]);
    match &pool.names {
        Some(names) => out.value(
            "names",
            format_args!("{}  # {}", quoted(&hostlist::compress(names)), pool.nodes),
        ),
        None => out.value("nodes", pool.nodes),
    }
    out.text("machine", machine);
    if machine.is_none() {
        out.value("accelerators_per_node", pool.accelerators_per_node);
        out.text("accelerator", pool.accelerator.as_deref());
    }
    pool.cpus_per_node
        .into_iter()
        .for_each(|cpus| out.value("cpus_per_node", cpus));
    out.text(
        "memory_per_node",
        pool.memory_per_node
            .map(|bytes| format!("{}GiB", bytes / f64::from(1 << 30)))
            .as_deref(),
    );
    out.text(
        "storage_throughput",
        pool.storage_throughput
            .map(|bytes| format!("{}MB", bytes / 1e6))
            .as_deref(),
    );
    let provisioning = match pool.provisioning {
        Provisioning::Reserved => None,
        Provisioning::OnDemand => Some("on_demand"),
        Provisioning::Spot => Some("spot"),
        Provisioning::Preemptible => Some("preemptible"),
    };
    out.text("provisioning", provisioning);
    out.duration("max_lifetime", pool.max_lifetime);
    if let Some(scaling) = pool.autoscaling {
        out.value("min_nodes", scaling.min_nodes);
        out.duration("idle_timeout", Some(scaling.idle_timeout));
    }
    for level in &pool.topology {
        out.line(format_args!(
            "topology.{} = {{ nodes = {} }}",
            key(&level.name),
            level.nodes
        ));
    }
}

/// Every key that Slurm's behaviour rests on, also where it has podsim's default.
fn scheduler(out: &mut Text, settings: &SchedulerSettings) {
    out.table(&["scheduler"]);
    for (name, policy) in [
        ("order", &settings.order),
        ("backfill", &settings.backfill),
        ("placement", &settings.placement),
    ] {
        out.text(name, Some(policy));
    }
    out.duration("cycle", Some(settings.cycle));
    out.duration("requeue_delay", Some(settings.requeue_delay));
    if settings.backfill == "slurm" {
        out.duration("bf_interval", Some(settings.slurm.bf_interval));
        out.duration("bf_resolution", Some(settings.slurm.bf_resolution));
        out.duration("bf_window", Some(settings.slurm.bf_window));
        out.value("backfill_depth", settings.backfill_depth);
    }
    if settings.order == "fairshare" {
        let fair = settings.fair_share;
        let (age, share, size) = (fair.age_weight, fair.fairshare_weight, fair.size_weight);
        out.value(
            "weights",
            format_args!("{{ age = {age}, fairshare = {share}, size = {size} }}"),
        );
        out.duration("half_life", Some(fair.half_life));
        out.duration("max_age", Some(fair.max_age));
        out.duration("calc_period", Some(fair.calc_period));
    }
}

fn inline(pairs: &[(String, String)]) -> String {
    let pairs: Vec<_> = pairs
        .iter()
        .map(|(name, text)| format!("{} = {}", key(name), quoted(text)))
        .collect();
    format!("{{ {} }}", pairs.join(", "))
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn stem(path: &Path) -> String {
    path.file_prefix()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// The way from a folder to a file, or the file's whole path if they share only the root.
fn relative(file: &Path, folder: &Path) -> Result<String> {
    let real = |path: &Path| {
        path.canonicalize().map_err(|error| {
            InputError::new(format!("a scenario cannot name it: {error}"))
                .in_file(path)
                .fix("save it as a file first")
        })
    };
    let (file, folder) = (real(file)?, real(folder)?);
    let shared = folder
        .ancestors()
        .enumerate()
        .find_map(|(up, shared)| Some((up, shared.parent().and(file.strip_prefix(shared).ok())?)));
    let path = shared.map_or_else(
        || file.clone(),
        |(up, down)| {
            std::iter::repeat_n("..", up)
                .collect::<PathBuf>()
                .join(down)
        },
    );
    let not_text = || {
        InputError::new(format!(
            "the path {} is not UTF-8",
            quote(&path.to_string_lossy())
        ))
        .fix("rename the file")
    };
    path.to_str().map(String::from).ok_or_else(not_text)
}
