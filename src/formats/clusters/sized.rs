//! Job files that say how large their machine was: an SWF header, and Batsim's `nb_res`.

use serde::Deserialize;

use super::ClusterFile;
use crate::formats::text::numbered_lines;
use crate::formats::units::parse_count;
use crate::formats::{InputError, JobFormat, json};
use crate::model::{Pool, limits};

/// One pool, with a node for each processor, as such jobs may take any processors.
pub(in crate::formats) fn of_workload(
    text: &str,
    format: JobFormat,
) -> Result<Option<ClusterFile>, InputError> {
    #[derive(Deserialize)]
    struct Batsim {
        nb_res: Option<f64>,
    }
    let size = match format {
        JobFormat::Swf => ["MaxProcs", "MaxNodes"].into_iter().find_map(|key| {
            let (line, value) = header(text, key)?;
            Some((key, Some(line), value.split_whitespace().next()?.to_owned()))
        }),
        JobFormat::Batsim => json::parse::<Batsim>(text)?
            .nb_res
            .map(|count| ("nb_res", None, count.to_string())),
        _ => None,
    };
    let Some((key, line, count)) = size else {
        return Ok(None);
    };
    let nodes = parse_count(&count, 1, limits::NODES).map_err(|problem| InputError {
        line,
        ..InputError::new(problem).at_key(key)
    })?;
    Ok(Some(ClusterFile {
        description: header(text, "Computer").map(|(_, computer)| computer.to_owned()),
        pools: vec![(Pool::new("machine", 0, nodes, 1), None)],
        notes: vec![format!(
            "Each of the {nodes} processors of `{key}` is a node with one accelerator."
        )],
        ..ClusterFile::default()
    }))
}

/// The line and the value of an SWF header's `; Key: value`, unless that is -1 for unknown.
fn header<'a>(text: &'a str, key: &str) -> Option<(u32, &'a str)> {
    let lines = numbered_lines(text).map(|(number, line)| (number, line.trim()));
    let mut comments =
        lines.take_while(|(_, line)| line.is_empty() || line.starts_with([';', '#']));
    comments.find_map(|(number, line)| {
        let (own, value) = line.trim_start_matches([';', '#']).split_once(':')?;
        let is_known = !matches!(value.trim(), "" | "-1");
        (own.trim().eq_ignore_ascii_case(key) && is_known).then_some((number, value.trim()))
    })
}
