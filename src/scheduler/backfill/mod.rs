//! What a job that cannot start holds against the jobs behind it.

mod block;
mod conservative;
mod easy;
mod profile;
mod slurm;
mod timeline;

use foldhash::HashMap;

use super::Job;
use super::placement::Placer;
use crate::cluster::{Allocation, Cluster, LaneId, Shape, Slot, Word};
use crate::model::{Amount, Micros, PoolId, Scenario};

/// Decides whether a job may start while earlier ones wait.
pub trait Backfill {
    /// What the jobs that cannot start hold. It is asked once.
    fn hold(&self) -> Hold;

    /// Whether this job may pass earlier ones, if it harms nothing that they hold.
    fn may_pass(&self, _job: &Job<'_>) -> bool {
        true
    }
}

/// What the jobs that cannot start hold against those behind them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hold {
    /// Nothing, as under `greedy`.
    Nothing,
    /// All the pools that they may use, as under `none`.
    Pools,
    /// The first in each pool holds its earliest start, as under `easy`.
    FirstStart,
    /// Each holds its earliest start, as under `conservative`.
    EveryStart,
    /// Their pools, but in a periodic pass bookings of whole nodes, as under `slurm`.
    Bookings,
}

/// The built-in policies differ only in what is held.
#[derive(Clone, Copy)]
pub struct Holding(Hold);

impl Backfill for Holding {
    fn hold(&self) -> Hold {
        self.0
    }
}

pub const BUILT_IN: &[(&str, Holding)] = &[
    ("none", Holding(Hold::Pools)),
    ("greedy", Holding(Hold::Nothing)),
    ("easy", Holding(Hold::FirstStart)),
    ("conservative", Holding(Hold::EveryStart)),
    ("slurm", Holding(Hold::Bookings)),
];

impl Hold {
    /// The plan of ordinary passes, and that of periodic ones if there are any.
    pub(super) fn plans(self, scenario: &Scenario) -> (Box<dyn Plan>, Option<Box<dyn Plan>>) {
        let blocking = || Box::new(block::Block::new(scenario));
        match self {
            Self::Nothing => (Box::new(NoPlan), None),
            Self::Pools => (blocking(), None),
            Self::FirstStart => (Box::new(easy::Easy::new(scenario)), None),
            Self::EveryStart => (Box::new(conservative::Conservative::default()), None),
            Self::Bookings => (blocking(), Some(Box::new(slurm::Bookings::new(scenario)))),
        }
    }
}

/// An attempt that is being weighed, before it has nodes.
#[derive(Clone, Copy)]
pub struct Proposal<'a> {
    pub pools: &'a [PoolId],
    pub shape: &'a Shape,
    /// Its expected length if its placement does not slow it.
    pub shortest: Micros,
    /// The same with the worst slowdown.
    pub longest: Micros,
}

/// The same, once it has them.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub allocation: &'a Allocation,
    pub length: Micros,
    pub victims: &'a [Slot],
}

/// What the waiting jobs hold in one pass. They are entered in order, and no start is
/// weighed against it before the first has been.
pub trait Plan {
    fn reset(&mut self);

    /// Enters a job that cannot start. Returns whether later jobs of its lane need entering.
    fn enter(&mut self, cluster: &mut Cluster<'_>, placer: &mut Placer<'_>, slot: Slot) -> bool;

    /// Whether entering more jobs would change nothing.
    fn is_complete(&self) -> bool {
        false
    }

    /// Whether no later job can start.
    fn is_closed(&self) -> bool {
        false
    }

    /// Whether `backfill_depth` limits it.
    fn has_depth(&self) -> bool {
        false
    }

    /// If counts alone rule the proposal out: the length past which they do so for the rest of the pass.
    fn screen(&mut self, _cluster: &mut Cluster<'_>, _proposal: &Proposal<'_>) -> Option<Micros> {
        None
    }

    /// A size and a length such that any job past both is ruled out for the rest of the pass.
    fn sieve(&self, _cluster: &mut Cluster<'_>) -> Option<(Amount, Micros)> {
        None
    }

    /// Of the jobs of this shape that are yet to be entered, the longest that could come to hold
    /// anything in the pool by `end`; `None` if none could.
    fn longest_by(
        &self,
        _cluster: &Cluster<'_>,
        _pool: PoolId,
        _shape: &Shape,
        _end: Micros,
    ) -> Option<Micros> {
        Some(Micros::NEVER)
    }

    /// Adds the nodes that it may not use.
    fn bar(
        &mut self,
        _cluster: &Cluster<'_>,
        _proposal: &Proposal<'_>,
        _barred: &mut Vec<(PoolId, Word)>,
    ) {
    }

    /// If the start would harm what is held: the length past which any on the same nodes would.
    fn clash(&mut self, _cluster: &mut Cluster<'_>, _start: &Start<'_>) -> Option<Micros> {
        None
    }

    /// After a clash: nodes on which it could start without one.
    fn other_nodes(
        &mut self,
        _cluster: &Cluster<'_>,
        _proposal: &Proposal<'_>,
    ) -> Option<Vec<(PoolId, Word)>> {
        None
    }

    /// Hears that the start last weighed has happened.
    fn started(&mut self, _cluster: &Cluster<'_>, _slot: Slot) {}
}

struct NoPlan;

impl Plan for NoPlan {
    fn reset(&mut self) {}

    fn enter(&mut self, _: &mut Cluster<'_>, _: &mut Placer<'_>, _: Slot) -> bool {
        false
    }

    fn is_complete(&self) -> bool {
        true
    }
}

/// Within a pass, a job cannot be planned earlier than a shorter one of its lane was.
#[derive(Default)]
struct Precedents(HashMap<(LaneId, usize), (Micros, Micros)>);

impl Precedents {
    /// Searches for the job's earliest start at one of its sites, from the time that `search` is given.
    fn earliest(
        &mut self,
        cluster: &mut Cluster<'_>,
        (slot, site): (Slot, usize),
        length: Micros,
        search: impl FnOnce(&mut Cluster<'_>, Micros) -> Option<Micros>,
    ) -> Option<Micros> {
        let (job, now) = (cluster.job(slot), cluster.now);
        let Some(lane) = job.lane.filter(|_| job.extras.is_none()) else {
            return search(cluster, now);
        };
        let (known_length, known_start) = self.0.entry((lane, site)).or_insert((Micros::ZERO, now));
        let from = if length >= *known_length {
            *known_start
        } else {
            now
        };
        let start = (from < Micros::NEVER)
            .then(|| search(cluster, from))
            .flatten();
        (*known_length, *known_start) = (length, start.unwrap_or(Micros::NEVER));
        start
    }
}
