//! Nodes by name.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

use super::field::{Field, Result};
use crate::formats::{hostlist, suggest};
use crate::model::{NodeId, Pool, PoolId};

/// The names in a host list, or in a list of them.
pub fn host_list(field: &Field) -> Result<Vec<String>> {
    let text = field.list(Field::text)?.join(",");
    let names = hostlist::expand(&text).map_err(|problem| field.problem(problem))?;
    if names.is_empty() {
        return Err(field.error("the list names no node", "write names such as `gpu-[0-7]`"));
    }
    Ok(names)
}

/// Finds nodes by name. It stores nothing for each node of a pool without `names`.
pub struct NodeIndex<'a> {
    pools: &'a [Pool],
    named: HashMap<&'a str, NodeId>,
    numbered: HashMap<&'a str, &'a Pool>,
}

impl<'a> NodeIndex<'a> {
    pub fn new(pools: &'a [Pool]) -> Self {
        let mut index = Self {
            pools,
            named: HashMap::new(),
            numbered: HashMap::new(),
        };
        for pool in pools {
            match &pool.names {
                Some(names) => index
                    .named
                    .extend(names.iter().map(String::as_str).zip(pool.node_ids())),
                None => drop(index.numbered.insert(&pool.name, pool)),
            }
        }
        index
    }

    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.find_numbered(name)
            .or_else(|| self.named.get(name).copied())
    }

    fn find_numbered(&self, name: &str) -> Option<NodeId> {
        let (pool, number) = name.rsplit_once('-')?;
        let (pool, index) = (self.numbered.get(pool)?, number.parse::<u32>().ok()?);
        (index < pool.nodes && itoa::Buffer::new().format(index) == number)
            .then(|| pool.first_node + index)
    }

    /// A name that two nodes have, and a pool whose `names` hold it.
    pub fn repeated_name(&self) -> Option<(PoolId, &'a str)> {
        self.pools.iter().enumerate().find_map(|(id, pool)| {
            let mut nodes = pool.names.as_ref()?.iter().zip(pool.node_ids());
            let (name, _) = nodes.find(|(name, node)| self.find(name) != Some(*node))?;
            Some((id, name.as_str()))
        })
    }

    /// The fix for a name that no node has: the names of the pool that was likely meant.
    pub fn advice(&self, name: &str) -> String {
        let stem = |name: &str| {
            name.trim_end_matches(|c: char| c.is_ascii_digit())
                .to_owned()
        };
        let stems: Vec<String> = self
            .pools
            .iter()
            .map(|pool| stem(&pool.node_name(0)))
            .collect();
        let close = suggest(&stem(name), stems.iter().map(String::as_str));
        let pool = &self.pools[stems
            .iter()
            .position(|stem| Some(stem.as_str()) == close)
            .unwrap_or(0)];
        if pool.nodes == 0 {
            return format!("pool `{}` is disabled, so it has no nodes", pool.name);
        }
        format!(
            "the nodes of pool `{}` are `{}` to `{}`",
            pool.name,
            pool.node_name(0),
            pool.node_name(pool.nodes - 1)
        )
    }
}

/// Sorted, disjoint ranges that hold `nodes`, each inside one pool.
pub fn ranges(mut nodes: Vec<NodeId>, pools: &[Pool]) -> Vec<Range<NodeId>> {
    nodes.sort_unstable();
    nodes.dedup();
    let begins_pool = |node| {
        pools
            .binary_search_by_key(&node, |pool| pool.first_node)
            .is_ok()
    };
    let runs = nodes.chunk_by(|node, next| node + 1 == *next && !begins_pool(*next));
    runs.map(|run| run[0]..run[0] + run.len() as u32).collect()
}

pub fn count(ranges: &[Range<NodeId>]) -> u32 {
    ranges.iter().map(|range| range.end - range.start).sum()
}
