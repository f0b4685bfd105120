//! slurm.conf.

mod lines;
mod nodes;
mod scheduler;

use std::path::Path;

use super::ClusterFile;
use crate::formats::InputError;
use lines::Conf;
pub(super) use scheduler::default_settings;

pub(super) fn is_conf(text: &str) -> bool {
    const KEYS: [&str; 5] = [
        "NodeName",
        "PartitionName",
        "ClusterName",
        "SlurmctldHost",
        "SchedulerType",
    ];
    text.lines().take(10_000).any(|line| {
        let key = line.split_once('=').map_or("", |(key, _)| key.trim());
        KEYS.iter().any(|own| own.eq_ignore_ascii_case(key))
            || lines::included(line).is_some_and(|path| path.ends_with(".conf"))
    })
}

pub(super) fn parse(text: &str, path: &Path) -> Result<ClusterFile, InputError> {
    let conf = Conf::parse(text, path)?;
    let mut cluster = ClusterFile {
        name: conf
            .get("ClusterName")
            .filter(|name| !name.is_empty())
            .map(String::from),
        never_requeues: conf.get("JobRequeue") == Some("0"),
        ..ClusterFile::default()
    };
    nodes::read(&conf, &mut cluster)?;
    cluster.scheduler = Some(scheduler::settings(&conf, &mut cluster.notes)?);
    Ok(cluster)
}
