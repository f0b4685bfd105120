//! The scheduling pass: each waiting job is weighed once, in order.

use rand::RngExt;

use super::ahead::Ahead;
use super::backfill::Plan;
use super::eviction::Evictor;
use super::guard::Fault;
use super::lull::Lull;
use super::placement::Placer;
use super::trial::Trial;
use super::{Hold, Policies, PolicyError};
use crate::cluster::{Allocation, Cluster, Filing, LaneId, LaneKey, Rank, Slot, Visit, Walk};
use crate::model::{Amount, Course, Micros, Scenario, Stream};

/// Start this job on these nodes, once the victims have been evicted.
pub struct Decision {
    pub slot: Slot,
    pub course: Course,
    pub victims: Vec<Slot>,
}

pub struct Scheduler<'a> {
    pub(super) trial: Trial<'a>,
    pub(super) hold: Hold,
    pub(super) periodic: Option<Periodic>,
    fault: Fault,
    walk: Walk,
    /// Lanes with jobs passed over that may start after all, once another job has.
    doubtful: Vec<LaneId>,
    /// The decision last handed out, and whether it had victims.
    decided: Option<(Visit, bool)>,
    lull: Lull,
    /// Whether another pass straight after this one would refuse the same jobs.
    refusals_hold: bool,
}

/// Slurm's backfill, which runs on a timer.
pub(super) struct Periodic {
    /// The plan that is not in use.
    other: Box<dyn Plan>,
    is_in_use: bool,
    interval: Micros,
    phase: Micros,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        scenario: &'a Scenario,
        policies: &Policies,
        root: Stream,
    ) -> Result<Self, PolicyError> {
        let chosen = policies.choose(scenario)?;
        let hold = chosen.backfill.hold();
        let (plan, periodic) = hold.plans(scenario);
        let interval = scenario.scheduler.slurm.bf_interval;
        let phase = Micros(root.named("scheduler").rng().random_range(0..interval.0));
        Ok(Self {
            trial: Trial {
                ranking: chosen.ranking,
                backfill: chosen.backfill,
                placer: Placer::new(&scenario.pools, chosen.placement),
                evictor: Evictor::new(chosen.evictions),
                ahead: Ahead::new(plan),
                barred: Vec::new(),
            },
            hold,
            periodic: periodic.map(|other| Periodic {
                other,
                is_in_use: false,
                interval,
                phase,
            }),
            fault: chosen.fault,
            walk: Walk::default(),
            doubtful: Vec::new(),
            decided: None,
            lull: Lull::default(),
            refusals_hold: false,
        })
    }

    /// The first tick of the backfill timer from `time` on, if there is such a timer.
    pub fn next_backfill(&self, time: Micros) -> Option<Micros> {
        self.periodic
            .as_ref()
            .map(|timer| (time - timer.phase).round_up(timer.interval) + timer.phase)
    }

    /// How often the order changes by itself, if it does.
    pub fn order_period(&self) -> Option<Micros> {
        self.trial.ranking.period()
    }

    /// Puts a job in the queue, at its place in the order.
    pub fn enqueue(&mut self, cluster: &mut Cluster<'_>, slot: Slot) {
        let standing = self.trial.ranking.standing(cluster, slot);
        let job = cluster.job(slot);
        let key = LaneKey {
            kind: job.kind,
            account: cluster.accounts.limited(job.account),
            group: standing.group,
            priority: if self.trial.evictor.is_on() {
                job.priority
            } else {
                0
            },
        };
        let rank = Rank {
            key: standing.key,
            serial: job.serial,
        };
        let filing = Filing {
            key,
            rank,
            term: standing.term,
            size: job.size(),
            length: cluster.least_length(job, true),
        };
        self.lull.file(cluster.enqueue(slot, &filing), rank);
    }

    /// Hears that a job's attempt begins or ends now.
    pub fn charge(&mut self, cluster: &Cluster<'_>, slot: Slot, running: bool) {
        self.trial.ranking.charge(cluster, slot, running);
    }

    /// Begins a pass, which is that of the backfill timer if `is_periodic`.
    pub fn begin(&mut self, cluster: &mut Cluster<'_>, is_periodic: bool) {
        self.use_plan(is_periodic);
        self.trial.ranking.refresh(cluster);
        while self.order_period().is_some() {
            let heads = cluster.queue.heads().iter();
            let outdated = heads.filter(|head| {
                self.trial.ranking.is_outdated(
                    cluster,
                    head.slot,
                    cluster.queue.key(head.lane).group,
                )
            });
            let slots: Vec<Slot> = outdated.map(|head| head.slot).collect();
            if slots.is_empty() {
                break;
            }
            for slot in slots {
                cluster.dequeue(slot);
                self.enqueue(cluster, slot);
            }
        }
        self.restart();
        // Under these, time alone can change a refusal.
        self.refusals_hold = !is_periodic
            && cluster.notices.is_empty()
            && !self.trial.evictor.is_on()
            && self.order_period().is_none();
        if let Some((last_old, lanes)) = self.lull.newcomers(cluster).filter(|_| self.refusals_hold)
        {
            self.walk.skip_to(&cluster.queue, last_old, lanes);
        }
    }

    pub(super) fn use_plan(&mut self, is_periodic: bool) {
        if let Some(timer) = self
            .periodic
            .as_mut()
            .filter(|timer| timer.is_in_use != is_periodic)
        {
            timer.is_in_use = is_periodic;
            std::mem::swap(&mut timer.other, &mut self.trial.ahead.plan);
        }
    }

    fn restart(&mut self) {
        self.trial.ahead.reset();
        self.walk.restart();
        self.doubtful.clear();
        self.decided = None;
    }

    /// The pass's next decision, which must be carried out before this is called again.
    pub fn next(&mut self, cluster: &mut Cluster<'_>) -> Result<Option<Decision>, PolicyError> {
        let decision = if cluster.queue.heads().is_empty() {
            None
        } else {
            self.decide(cluster)
        };
        if decision.is_none() {
            self.lull
                .end_pass(cluster, self.refusals_hold && self.doubtful.is_empty());
        }
        self.fault.check().map(|()| decision)
    }

    /// The nodes of the last decision.
    pub fn allocation(&mut self) -> &mut Allocation {
        self.trial.placer.allocation_mut()
    }

    fn decide(&mut self, cluster: &mut Cluster<'_>) -> Option<Decision> {
        match self.decided.take() {
            // The victims are back in the queue, and may have freed more than was needed.
            Some((_, true)) => self.restart(),
            Some((visit, false)) => self.go_on_after(cluster, visit),
            None => {}
        }
        let largest = if self.trial.evictor.is_on() {
            Amount(u64::MAX)
        } else {
            cluster.capacity.free()
        };
        if largest.0 == 0 {
            return None;
        }
        let mut sieve = None;
        while !self.trial.ahead.is_closed() {
            let visit = self.walk.next(&cluster.queue, Rank::LAST, largest)?;
            if let Some((spare, gap)) = sieve {
                let (size, length) = cluster.queue.extent(visit.lane, visit.slot);
                if size > spare && length > gap {
                    self.walk.go_on(&cluster.queue, visit.lane, visit.rank, gap);
                    continue;
                }
            }
            match self.trial.weigh(cluster, visit.slot, visit.rank) {
                Ok(course) => {
                    // A start can move where a refused job would land, put the holder of a
                    // reservation over its quota, or bring a job within `backfill_depth`.
                    self.refusals_hold &= self.doubtful.is_empty()
                        && !cluster.accounts.has_quotas()
                        && !self.trial.ahead.plan.has_depth();
                    let victims = self.trial.evictor.victims.clone();
                    self.decided = Some((visit, !victims.is_empty()));
                    return Some(Decision {
                        slot: visit.slot,
                        course,
                        victims,
                    });
                }
                Err(refusal) => {
                    if sieve.is_none() && !self.trial.evictor.is_on() {
                        sieve = self.trial.ahead.plan.sieve(cluster);
                    }
                    if !refusal.is_firm {
                        self.doubtful.push(visit.lane);
                    }
                    if !refusal.covers_all() {
                        self.walk
                            .go_on(&cluster.queue, visit.lane, visit.rank, refusal.limit);
                    }
                }
            }
        }
        None
    }

    fn go_on_after(&mut self, cluster: &Cluster<'_>, started: Visit) {
        self.trial.ahead.started(cluster, started.slot);
        self.walk.resume(&cluster.queue);
        if !started.is_head {
            self.doubtful.push(started.lane);
        }
        if !self.doubtful.is_empty() {
            self.doubtful.sort_unstable();
            self.doubtful.dedup();
            self.walk.drop_lanes(&self.doubtful);
            self.doubtful.drain(..).for_each(|lane| {
                self.walk
                    .go_on(&cluster.queue, lane, started.rank, Micros::NEVER)
            });
        }
    }
}
