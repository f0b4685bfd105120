//! What every kind of backfill plan does.

use crate::cluster::{
    Allocation, ClassId, CpuMem, Filter, NodeSet, PoolGroup, Shape, Slot, State, View,
};
use crate::model::{Amount, Micros, PoolId};
use crate::scheduler::Shortcuts;
use crate::scheduler::placement::Placer;

/// An attempt that is being admitted, before it has nodes.
#[derive(Clone, Copy)]
pub struct Proposal<'a> {
    pub slot: Slot,
    pub pools: &'a [PoolId],
    pub shape: &'a Shape,
    /// Its expected length if its placement does not slow it.
    pub shortest: Micros,
    /// The same with the worst slowdown.
    pub longest: Micros,
}

impl<'a> Proposal<'a> {
    #[inline]
    pub fn new(
        cluster: &State<'_>,
        slot: Slot,
        (pools, shape): (&'a [PoolId], &'a Shape),
        shortest: Micros,
    ) -> Self {
        let longest = if shape.worst_slowdown > 1.0 {
            cluster.planned_length(slot, pools[0], shape)
        } else {
            shortest
        };
        Self {
            slot,
            pools,
            shape,
            shortest,
            longest,
        }
    }
}

/// The same, once it has them.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub allocation: &'a Allocation,
    pub length: Micros,
    pub victims: &'a [Slot],
}

/// What came of entering jobs in a plan.
pub struct Reserved {
    /// The earliest time from which they hold anything.
    pub start: Micros,
    /// The later jobs of their lane that could still come to hold something.
    pub later: Filter,
}

/// How much of the cluster a plan has given away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Open,
    /// Entering more jobs would change nothing.
    Complete,
    /// Nor could any later job start.
    Closed,
}

/// What the waiting jobs hold in one pass. They are entered in order, and nothing is asked of a plan
/// before the first has been.
///
/// A later job meets it in three steps: [`Self::check_totals`], [`Self::bar`] before it is placed,
/// and [`Self::check`] after. Where one refuses, its filter picks the jobs of the same lane that it
/// might still let through.
pub trait Plan {
    fn clear(&mut self);

    /// Enters `count` identical jobs that cannot start, of which `slot` is the first.
    fn reserve(
        &mut self,
        view: &mut View<'_>,
        placer: &mut Placer<'_>,
        slot: Slot,
        count: u32,
    ) -> Reserved;

    fn extent(&self) -> Extent {
        Extent::Open
    }

    /// Until when the plan would come out the same if nothing else changed, given the earliest time
    /// that it holds for any job.
    fn valid_until(&self, first_start: Micros) -> Micros {
        first_start
    }

    /// Whether the counts of what is left allow the proposal. A refusal holds for the rest of the pass.
    fn check_totals(&mut self, view: &mut View<'_>, proposal: &Proposal<'_>) -> Result<(), Filter>;

    /// Adds the nodes that the proposal may not use.
    fn bar(&self, _cluster: &State<'_>, _proposal: &Proposal<'_>, _barred: &mut NodeSet) {}

    /// Whether the start keeps all that is held. A refusal holds for these nodes only.
    fn check(&mut self, _view: &mut View<'_>, _start: &Start<'_>) -> Result<(), Filter> {
        Ok(())
    }

    /// After that refused: whether every job could keep its time beside the start on other nodes.
    fn rearrange(&mut self, _view: &mut View<'_>, _start: &Start<'_>) -> bool {
        false
    }

    /// After that failed too: the nodes on which the plan has room for the proposal.
    fn other_nodes(
        &mut self,
        _view: &mut View<'_>,
        _proposal: &Proposal<'_>,
        _barred: &NodeSet,
    ) -> Option<&NodeSet> {
        None
    }

    /// Hears that the job last admitted has started.
    fn started(&mut self, _cluster: &State<'_>, _slot: Slot) {}

    /// A shortcut: a size and a length such that [`Self::check_totals`] refuses any job past both.
    fn spare(&self, _view: &mut View<'_>) -> Option<(Amount, Micros)> {
        None
    }

    /// A shortcut: only a job shorter than this could come to hold anything that the proposal may use.
    fn could_take_nodes(&mut self, _view: &mut View<'_>, _proposal: &Proposal<'_>) -> Micros {
        Micros::NEVER
    }

    /// A shortcut: of the jobs with this group of pools, only those shorter than this could come to hold
    /// anything there before `end`.
    fn could_start_before(
        &mut self,
        _view: &mut View<'_>,
        _group: &PoolGroup,
        _end: Micros,
    ) -> Micros {
        Micros::NEVER
    }
}

/// Nothing is held.
pub struct NoPlan;

impl Plan for NoPlan {
    fn clear(&mut self) {}

    fn reserve(&mut self, _: &mut View<'_>, _: &mut Placer<'_>, _: Slot, _: u32) -> Reserved {
        Reserved {
            start: Micros::NEVER,
            later: Filter::NONE,
        }
    }

    fn extent(&self) -> Extent {
        Extent::Complete
    }

    fn check_totals(&mut self, _: &mut View<'_>, _: &Proposal<'_>) -> Result<(), Filter> {
        Ok(())
    }
}

/// A plan only fills up. So a job cannot start earlier than the last one of its class did, unless it
/// needs less, and the search for its start can begin there.
pub struct LowerBounds {
    shortcuts: Shortcuts,
    /// By class, and then by its group of pools.
    last: Vec<Vec<Bound>>,
    /// Bounds of an earlier generation are void.
    generation: u64,
}

#[derive(Clone, Copy, Default)]
struct Bound {
    generation: u64,
    length: Micros,
    cpu_mem: CpuMem,
    start: Micros,
}

impl LowerBounds {
    pub fn new(shortcuts: Shortcuts) -> Self {
        Self {
            shortcuts,
            last: Vec::new(),
            generation: 1,
        }
    }

    pub fn clear(&mut self) {
        self.generation += 1;
    }

    /// Finds the job's earliest start in its class's group `group`, by a search from the time given.
    #[inline]
    pub fn earliest(
        &mut self,
        cluster: &State<'_>,
        (slot, group): (Slot, usize),
        length: Micros,
        search: impl FnOnce(Micros) -> Result<Micros, Micros>,
    ) -> Option<Micros> {
        let (job, generation) = (cluster.job(slot), self.generation);
        let has_shortcuts = self.shortcuts.are_on();
        let last = self.bound(job.class, group);
        let applies = last.generation == generation
            && length >= last.length
            && (!cluster.can_cpu_mem_bind() || last.cpu_mem.fits_in(job.cpu_mem));
        let from = if applies && has_shortcuts {
            last.start.max(cluster.now)
        } else {
            cluster.now
        };
        // A search that fails gives a time before which there is no start.
        let found = if from < Micros::NEVER {
            search(from)
        } else {
            Err(from)
        };
        let (Ok(start) | Err(start)) = found;
        *last = Bound {
            generation,
            length,
            cpu_mem: job.cpu_mem,
            start,
        };
        found.ok()
    }

    fn bound(&mut self, class: ClassId, group: usize) -> &mut Bound {
        if self.last.len() <= class as usize {
            self.last.resize(class as usize + 1, Vec::new());
        }
        let groups = &mut self.last[class as usize];
        if groups.len() <= group {
            groups.resize(group + 1, Bound::default());
        }
        &mut groups[group]
    }
}
