//! Lists of Cloud TPU nodes. Each is a slice, whose hosts are podsim's nodes.

use super::ClusterFile;
use crate::formats::google::tpu::Slice;
use crate::formats::google::{Documents, Field};
use crate::formats::{InputError, choices, hostlist, quote};
use crate::model::{Cause, Level, NodeState, Pool, Provisioning, Wiring, limits};

/// A pool for each kind of slice.
pub(super) fn parse(text: &str) -> Result<ClusterFile, InputError> {
    let documents = Documents::parse(text)?;
    let (mut cluster, mut kinds) = (ClusterFile::default(), Vec::new());
    let (mut ids, mut total) = (foldhash::HashSet::default(), 0);
    for node in documents.objects("nodes")? {
        let (name, slice, provisioning) = (
            node.require("name")?,
            Slice::of(&node)?,
            provisioning(&node),
        );
        let id = name.id()?;
        hostlist::check_name(id).map_err(|problem| name.error(problem))?;
        if !ids.insert(id) {
            return Err(name
                .error(format!("two nodes are named {}", quote(id)))
                .fix("rename one"));
        }
        total += slice.hosts();
        if total > limits::NODES {
            return Err(node.error(format!(
                "the list is past the limit of {} hosts",
                limits::NODES
            )));
        }
        let hosts = (0..slice.hosts()).map(|host| format!("{id}-w{host}"));
        let place = kinds
            .iter()
            .position(|kind| *kind == (slice, provisioning))
            .unwrap_or_else(|| {
                kinds.push((slice, provisioning));
                cluster.pools.push((pool(slice, provisioning), None));
                kinds.len() - 1
            });
        let (pool, _) = &mut cluster.pools[place];
        pool.nodes += slice.hosts();
        pool.names.get_or_insert_default().extend(hosts.clone());
        let state = node
            .read("state", |state| state.parsed(state_name))?
            .unwrap_or("READY");
        let cause = match state {
            "READY" => continue,
            "REPAIRING" | "UNKNOWN" => Cause::Failure,
            "PREEMPTED" if provisioning.can_be_preempted() => Cause::Preemption,
            "TERMINATED" => Cause::Maintenance,
            "HIDING" | "HIDDEN" | "UNHIDING" => Cause::Hiding,
            "REIMAGING" => Cause::Reimage,
            "RESTARTING" => Cause::Restart,
            _ => Cause::Stop,
        };
        cluster.mark_absent(state, cause, hosts);
    }
    cluster.notes.push(
        "Each TPU node's hosts are nodes here, and a job may take any hosts of a pool; to keep each of its slices inside one TPU node, give its workload `within = \"slice\"`.".to_owned(),
    );
    Ok(cluster)
}

fn pool(slice: Slice, provisioning: Provisioning) -> Pool {
    Pool {
        accelerator: Some(slice.generation.to_owned()),
        provisioning,
        topology: vec![Level {
            name: "slice".to_owned(),
            nodes: slice.hosts(),
            wiring: Wiring::Any,
            slowdown: 1.0,
        }],
        ..Pool::new(slice.generation, 0, 0, slice.chips_per_host)
    }
}

fn provisioning(node: &Field) -> Provisioning {
    let kinds = [
        ("schedulingConfig.spot", Provisioning::Spot),
        ("schedulingConfig.preemptible", Provisioning::Preemptible),
        ("schedulingConfig.reserved", Provisioning::Reserved),
    ];
    kinds
        .into_iter()
        .find(|(flag, _)| node.is_set(flag))
        .map_or(Provisioning::OnDemand, |(_, kind)| kind)
}

/// A state's name, from its name or number. One that is not given counts as READY.
fn state_name(word: &str) -> Result<&'static str, String> {
    let states = NodeState::all().map(|state| (state.name(), state as u8));
    let states: Vec<_> = states
        .chain([("UNKNOWN", 16), ("STATE_UNSPECIFIED", 0)])
        .collect();
    match states
        .iter()
        .find(|(name, number)| name.eq_ignore_ascii_case(word) || word.parse() == Ok(*number))
    {
        Some((_, 0)) => Ok("READY"),
        Some((name, _)) => Ok(name),
        None => Err(format!(
            "{} is no state; {}",
            quote(word),
            choices(word, states.iter().map(|state| state.0))
        )),
    }
}
