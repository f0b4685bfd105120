//! Ranges of nodes as host lists, at a cost that does not grow with the ranges' length.

use std::fmt;
use std::ops::Range;

use crate::model::{NodeId, Pool};

/// The cluster's node names, as runs of consecutive numbers.
pub struct NodeNames(Vec<Run>);

/// Nodes whose names are one prefix and a rising number, or one node whose name ends in no number.
struct Run {
    nodes: Range<NodeId>,
    prefix: String,
    first_number: Option<u64>,
    /// Numbers are padded with zeros to this many digits.
    width: usize,
}

impl Run {
    fn of_name(node: NodeId, name: &str) -> Self {
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = &name[prefix.len()..];
        let first_number = digits.parse::<u32>().ok().map(u64::from);
        Self {
            nodes: node..node + 1,
            prefix: first_number.map_or(name, |_| prefix).to_owned(),
            first_number,
            width: digits.len(),
        }
    }

    fn write_number(&self, f: &mut fmt::Formatter<'_>, node: NodeId) -> fmt::Result {
        let Some(first) = self.first_number else {
            return Ok(());
        };
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(first + u64::from(node - self.nodes.start));
        (digits.len()..self.width).try_for_each(|_| f.write_str("0"))?;
        f.write_str(digits)
    }

    fn continues_with(&self, name: &str) -> bool {
        let next = fmt::from_fn(|f| self.write_number(f, self.nodes.end)).to_string();
        self.first_number.is_some() && name.strip_prefix(&self.prefix) == Some(&next)
    }

    fn shares_brackets_with(&self, other: &Self) -> bool {
        self.first_number.and(other.first_number).is_some() && self.prefix == other.prefix
    }
}

impl NodeNames {
    pub fn new(pools: &[Pool]) -> Self {
        let mut runs: Vec<Run> = Vec::new();
        for pool in pools {
            let Some(names) = &pool.names else {
                let nodes = pool.node_ids();
                let first = Run::of_name(nodes.start, &pool.node_name(0));
                runs.push(Run { nodes, ..first });
                continue;
            };
            for (node, name) in pool.node_ids().zip(names) {
                match runs.last_mut() {
                    Some(run) if run.continues_with(name) => run.nodes.end += 1,
                    _ => runs.push(Run::of_name(node, name)),
                }
            }
        }
        Self(runs)
    }

    /// Sorted ranges as one host list: `gpu[001-004,009],login`.
    pub fn list(&self, ranges: impl Iterator<Item = Range<NodeId>> + Clone) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let ranges = joined(ranges.clone());
            let mut pieces = ranges.flat_map(|range| self.split(range)).peekable();
            let mut in_brackets = false;
            while let Some((run, nodes)) = pieces.next() {
                let next = pieces.peek().map(|(next, _)| next);
                let more = next.is_some_and(|next| run.shares_brackets_with(next));
                if !in_brackets {
                    in_brackets = more || nodes.len() > 1;
                    f.write_str(&run.prefix)?;
                    f.write_str(if in_brackets { "[" } else { "" })?;
                }
                run.write_number(f, nodes.start)?;
                if nodes.len() > 1 {
                    f.write_str("-")?;
                    run.write_number(f, nodes.end - 1)?;
                }
                if in_brackets && !more {
                    in_brackets = false;
                    f.write_str("]")?;
                }
                if next.is_some() {
                    f.write_str(",")?;
                }
            }
            Ok(())
        })
    }

    fn split(&self, range: Range<NodeId>) -> impl Iterator<Item = (&Run, Range<NodeId>)> {
        let Range { start, end } = range;
        let first = self.0.partition_point(|run| run.nodes.end <= start);
        self.0[first..]
            .iter()
            .take_while(move |run| run.nodes.start < end)
            .map(move |run| (run, start.max(run.nodes.start)..end.min(run.nodes.end)))
    }
}

/// Joins sorted ranges that touch or overlap.
pub fn joined(ranges: impl Iterator<Item = Range<u32>>) -> impl Iterator<Item = Range<u32>> {
    let mut ranges = ranges.peekable();
    std::iter::from_fn(move || {
        let mut range = ranges.next()?;
        while let Some(next) = ranges.next_if(|next| next.start <= range.end) {
            range.end = range.end.max(next.end);
        }
        Some(range)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_keep_padding_and_cross_pools() {
        let names = ["gpu098", "gpu099", "gpu100", "gpu7", "login", "login2"];
        let named = Pool {
            names: Some(names.map(String::from).to_vec()),
            ..Pool::new("named", 12, 6, 8)
        };
        let names = NodeNames::new(&[Pool::new("h100", 0, 12, 8), named]);
        let list = |ranges: &[(u32, u32)]| {
            let ranges = ranges.iter().map(|&(start, end)| start..end);
            names.list(ranges).to_string()
        };
        assert_eq!(list(&[(3, 4)]), "h100-3");
        assert_eq!(
            list(&[(0, 2), (5, 6), (9, 10), (10, 11)]),
            "h100-[0-1,5,9-10]"
        );
        assert_eq!(list(&[(11, 18)]), "h100-11,gpu[098-100,7],login,login2");
        assert_eq!(list(&[(13, 14)]), "gpu099");
    }
}
