//! The node list of Alibaba's openb cluster.

use indexmap::IndexMap;

use super::ClusterFile;
use crate::formats::table::Table;
use crate::formats::units::parse_count;
use crate::formats::{InputError, hostlist};
use crate::model::{Pool, limits};

pub(super) const MARKS: [&str; 2] = ["sn", "gpu"];

/// A pool for each kind of node.
pub(super) fn parse(text: &str) -> Result<ClusterFile, InputError> {
    let table = Table::with_columns(text, &MARKS)?;
    let (name, gpus, model) = (
        table.require("sn")?,
        table.require("gpu")?,
        table.column("model")?,
    );
    let (cpus, memory) = (table.column("cpu_milli")?, table.column("memory_mib")?);
    let (mut kinds, mut lines, mut without) =
        (IndexMap::<_, Vec<String>>::new(), IndexMap::new(), 0);
    table.each_row(|row| {
        let node = row.text(Some(name))?.ok_or_else(|| row.lacks(name))?;
        hostlist::check_name(node).map_err(|problem| row.error(name, problem))?;
        if let Some(first) = lines.insert(node.to_owned(), row.line) {
            return Err(row
                .error(name, format!("the node is already on line {first}"))
                .fix("remove one"));
        }
        let gpus = row.needed(gpus, |cell| {
            parse_count(cell, 0, limits::ACCELERATORS_PER_NODE)
        })?;
        let size = |column| row.value(column, |cell| parse_count(cell, 1, u32::MAX));
        if gpus == 0 {
            without += 1;
        } else {
            let kind = (
                row.text(model)?.map(str::to_lowercase),
                gpus,
                size(cpus)?,
                size(memory)?,
            );
            kinds.entry(kind).or_default().push(node.to_owned());
        }
        Ok(())
    })?;
    let mut cluster = ClusterFile::default();
    for ((model, gpus, milli, mebibytes), names) in kinds {
        let name = format!("{}x{gpus}", model.as_deref().unwrap_or("gpu"));
        let mut pool = Pool::new(&name, 0, names.len() as u32, gpus);
        pool.names = Some(names);
        pool.accelerator = model;
        pool.cpus_per_node = milli.map(|milli| f64::from(milli) / 1e3);
        pool.memory_per_node = mebibytes.map(|mebibytes| f64::from(mebibytes) * 1_048_576.0);
        cluster.pools.push((pool, None));
    }
    cluster.leave_out(without, "without a GPU");
    Ok(cluster)
}
