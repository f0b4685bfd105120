//! Finds the jobs that a trace's dependencies name.

use foldhash::HashMap;

use super::builder::Builder;
use crate::formats::{InputError, quote};
use crate::model::{Dependency, Parent, RowLinks, TraceLinks, field};

const DROPPED: &str = "dependencies on jobs that are not earlier in the trace are left out";

/// Called once the jobs are in their final order.
pub(super) fn resolve(builder: &mut Builder) -> Result<(), InputError> {
    let trace = &builder.trace;
    let (mut links, mut dropped) = (TraceLinks::default(), Vec::new());
    // The jobs so far by id, and the rows of each array.
    let (mut ids, mut arrays) = (HashMap::default(), HashMap::<&str, Vec<u32>>::default());
    for (row, job) in (0..).zip(&trace.jobs) {
        let array = job
            .extras
            .get(field::ARRAY)
            .map(|name| trace.names.get(name));
        if let Some(text) = job
            .extras
            .get(field::DEPENDENCY)
            .map(|text| trace.names.get(text))
        {
            let dependency = Dependency::parse(text).ok_or_else(|| {
                InputError::new(format!("{} is not a dependency", quote(text)))
                    .at_line(job.line)
                    .at_key("dependency")
                    .fix("write `afterok:ID`, `afternotok:ID`, `afterany:ID` or `singleton`, with `,` between those that must all hold or `?` if one is enough")
            })?;
            for (ending, id) in dependency.parents {
                let tasks = arrays.get(id).filter(|_| array != Some(id));
                let Some((rows, is_array)) = ids
                    .get(id)
                    .map(|row| (std::slice::from_ref(row), false))
                    .or(tasks.map(|rows| (&rows[..], true)))
                else {
                    dropped.push(job.line);
                    continue;
                };
                let parent = Parent {
                    row: rows[0],
                    is_array,
                };
                let chain = links
                    .get(&parent.row)
                    .map_or(parent.row, |links| links.chain);
                let in_chain = || RowLinks {
                    chain,
                    ..RowLinks::default()
                };
                for member in rows.iter().rev() {
                    let parts = &mut links.entry(*member).or_insert_with(in_chain).is_part_of;
                    if parts.contains(&parent) {
                        break;
                    }
                    parts.push(parent);
                }
                let child = links.entry(row).or_insert_with(in_chain);
                child.waits_for.push((ending, parent));
                child.needs_any = dependency.needs_any;
            }
        }
        ids.insert(trace.ids.get(job.id), row);
        array
            .into_iter()
            .for_each(|name| arrays.entry(name).or_default().push(row));
    }
    builder.trace.links = links;
    dropped.dedup();
    dropped
        .into_iter()
        .for_each(|line| builder.remark(DROPPED, line));
    Ok(())
}
