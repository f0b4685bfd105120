//! The scheduling pass: each waiting job is admitted or refused once, in order.

use rand::RngExt;

use super::admission::{Admission, Turn};
use super::eviction::Evictor;
use super::guard::Fault;
use super::memo::Memo;
use super::order::Levels;
use super::placement::Placer;
use super::planner::Planner;
use super::refusal::Cure;
use super::{Event, Hold, Host, JobHandle, Policies, PolicyError, Shortcuts};
use crate::cluster::{
    Allocation, Cluster, Filing, Filter, LaneId, LaneKey, Needs, NodeSet, Rank, Slot, State, View,
    Visit, Walk,
};
use crate::model::{Amount, AttemptPlan, Micros, Scenario, Stream};

/// Start this job on the nodes of [`Scheduler::allocation`], once the victims have been evicted.
pub struct Decision {
    /// The job, or a further entry of it.
    pub slot: Slot,
    pub plan: AttemptPlan,
    pub victims: Vec<Slot>,
}

/// Slurm has two schedulers. Every other policy makes only main passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Made whenever something happens.
    Main,
    /// Made at the ticks of the backfill timer.
    Backfill,
}

pub struct Scheduler<'a> {
    pub(super) admission: Admission<'a>,
    /// A whole scheduler, if one takes the place of the pass.
    pub host: Option<Host>,
    pub(super) hold: Hold,
    pub(super) levels: Levels,
    /// By [`Pass`], for those that this policy makes.
    pub(super) stages: Vec<Stage>,
    pass: Pass,
    /// The backfill timer's interval, and its first tick.
    timer: Option<(Micros, Micros)>,
    pub(super) shortcuts: Shortcuts,
    pub(super) fault: Fault,
    walk: Walk,
    /// The lanes in which jobs were skipped for a refusal that a start would cure.
    retry_lanes: Vec<LaneId>,
    /// The job last handed out, and whether it had victims.
    decided: Option<(Visit, bool)>,
}

/// What one kind of pass keeps for the next of its kind.
pub(super) struct Stage {
    pub planner: Planner,
    pub memo: Memo,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        scenario: &'a Scenario,
        policies: &Policies,
        root: Stream,
    ) -> Result<Self, PolicyError> {
        let chosen = policies.choose(scenario)?;
        let (hold, shortcuts) = (chosen.backfill.hold(), policies.shortcuts);
        let planners = hold.planners(scenario, shortcuts, root);
        let interval = scenario.scheduler.slurm.bf_interval;
        let first_tick = Micros(root.named("scheduler").rng().random_range(0..interval.0));
        Ok(Self {
            admission: Admission {
                ranking: chosen.ranking,
                backfill: chosen.backfill,
                placer: Placer::new(&scenario.pools, chosen.placement),
                is_placement_steady: chosen.is_placement_steady,
                evictor: Evictor::new(chosen.evictions, shortcuts),
                barred: NodeSet::new(&scenario.pools),
                kept_off: NodeSet::new(&scenario.pools),
            },
            host: chosen.host,
            hold,
            levels: Levels::new(scenario),
            timer: (planners.len() > 1).then_some((interval, first_tick)),
            stages: Vec::from_iter(planners.into_iter().map(|planner| Stage {
                planner,
                memo: Memo::new(),
            })),
            pass: Pass::Main,
            shortcuts,
            fault: chosen.fault,
            walk: Walk::default(),
            retry_lanes: Vec::new(),
            decided: None,
        })
    }

    /// The first tick of the backfill timer from `time` on, if there is such a timer.
    #[inline]
    pub fn next_backfill(&self, time: Micros) -> Option<Micros> {
        (self.timer).map(|(interval, first)| (time - first).round_up(interval) + first)
    }

    /// How often the order changes by itself, if it does.
    pub fn order_period(&self) -> Option<Micros> {
        self.admission.ranking.period()
    }

    /// Puts a job in the queue, at its place in the order.
    #[inline]
    pub fn enqueue(&mut self, cluster: &mut Cluster<'_>, slot: Slot) {
        cluster.make_entries(slot);
        let mut next = Some(slot);
        while let Some(entry) = next {
            self.file(cluster, entry);
            next = cluster.job(entry).next_entry;
        }
        if let Some(host) = &mut self.host {
            host.grants.note_queued(cluster, slot);
            if cluster.job(slot).eligible == cluster.now {
                host.tell(Event::Queued(JobHandle::of(cluster, slot)));
            }
        }
    }

    fn file(&mut self, cluster: &mut Cluster<'_>, slot: Slot) {
        let standing = self.admission.ranking.standing(cluster, slot);
        let (job, length) = (cluster.job(slot), cluster.least_length(slot));
        let has_depth = self.stages.iter().any(|stage| stage.planner.has_depth());
        let is_slurm = self.hold == Hold::Bookings;
        let mut cpu_mem = cluster.limits.limited_part(job);
        if self.hold == Hold::FirstStart && cluster.can_cpu_mem_bind() && cpu_mem.cpus == 0 {
            // EASY looks at the whole queue. Among jobs of like CPUs, one's refusal speaks for most others.
            cpu_mem.cpus = job.cpu_mem.cpus.div_ceil(Amount::UNIT);
        }
        let filing = Filing {
            key: LaneKey {
                class: job.class,
                limits: job.limits,
                cpu_mem,
                group: standing.group,
                priority: if self.admission.evictor.is_on() {
                    (job.priority, job.options.qos)
                } else {
                    (0, None)
                },
                array: job.options.array.filter(|_| is_slurm),
                user: job.user.filter(|_| {
                    is_slurm && cluster.scenario.scheduler.slurm.bf_max_job_user.is_some()
                }),
            },
            rank: Rank::new(
                self.levels.of(cluster, slot),
                standing.key,
                standing.serial,
                job.entry,
            ),
            term: standing.term,
            size: job.size(),
            needs: Needs {
                length,
                // Only a deep plan gains by knowing that jobs are identical.
                is_length_fixed: has_depth && length == cluster.greatest_length(slot),
                cpu_mem: cluster.classes.limited_part(job.cpu_mem),
            },
        };
        let (lane, rank) = cluster.file(slot, &filing);
        self.stages
            .iter_mut()
            .for_each(|stage| stage.memo.note_queued(lane, rank));
    }

    /// Under multifactor priority, a waiting job's priority and its fair-share factor.
    pub fn priority(&mut self, cluster: &State<'_>, slot: Slot) -> Option<(i64, f64)> {
        self.admission.ranking.priority(cluster, slot)
    }

    /// Hears that a job's attempt has started.
    #[inline]
    pub fn note_start(&mut self, cluster: &State<'_>, slot: Slot) {
        self.admission.ranking.note_start(cluster, slot);
        self.admission.evictor.note_start(cluster, slot);
        if let Some(host) = &mut self.host {
            host.grants.stop_waiting(cluster.now, slot, true);
        }
    }

    /// Hears that a job's attempt is about to stop.
    #[inline]
    pub fn note_stop(&mut self, cluster: &State<'_>, slot: Slot) {
        self.admission.ranking.note_stop(cluster, slot);
        if let Some(host) = &mut self.host {
            host.note_stop(cluster, slot);
        }
    }

    /// Hears that a job has reached its final state.
    #[inline]
    pub fn note_end(&mut self, cluster: &State<'_>, slot: Slot) {
        if let Some(host) = &mut self.host {
            host.grants.note_end(cluster.now, slot);
            host.tell(Event::Ended(JobHandle::of(cluster, slot)));
        }
    }

    /// Hears that the time has come which a whole scheduler asked for.
    pub fn note_timer(&mut self) {
        if let Some(host) = &mut self.host {
            host.tell(Event::Timer);
        }
    }

    /// Brings the order of the queue up to date.
    fn refresh_order(&mut self, cluster: &mut Cluster<'_>) {
        if self.admission.ranking.refresh(cluster) {
            self.refile_outdated(cluster);
        }
    }

    #[inline(never)]
    fn refile_outdated(&mut self, cluster: &mut Cluster<'_>) {
        self.stages
            .iter_mut()
            .for_each(|stage| stage.memo.note_reordered());
        loop {
            let heads = cluster.queue.heads().iter();
            let outdated = heads.filter(|head| {
                let group = cluster.queue.key(head.lane).group.id;
                self.admission
                    .ranking
                    .is_outdated(cluster, head.slot, group)
            });
            let slots = Vec::from_iter(outdated.map(|head| head.slot));
            if slots.is_empty() {
                return;
            }
            for slot in slots {
                cluster.unfile(slot);
                self.file(cluster, slot);
            }
        }
    }

    pub fn begin(&mut self, cluster: &mut Cluster<'_>, pass: Pass) {
        self.pass = pass;
        self.refresh_order(cluster);
        self.restart_walk();
        let Stage { planner, memo } = &mut self.stages[pass as usize];
        match memo.begin_pass(cluster).filter(|_| self.shortcuts.are_on()) {
            Some((last_refused, new_lanes)) => {
                planner.resume(cluster.now);
                self.walk.skip_to(&cluster.queue, last_refused, new_lanes);
            }
            None => planner.clear(),
        }
    }

    fn restart_walk(&mut self) {
        self.walk.restart();
        self.retry_lanes.clear();
        self.decided = None;
    }

    /// The pass's next decision, which must be carried out before this is called again. There is none
    /// once a policy is at [fault](Self::check).
    pub fn next(&mut self, mut view: View<'_>) -> Option<Decision> {
        let cluster = view.cluster;
        if cluster.queue.is_empty() {
            self.stages[self.pass as usize].planner.clear();
        } else if let decision @ Some(_) = self.decide(&mut view)
            && self.check().is_ok()
        {
            return decision;
        }
        self.stages[self.pass as usize].memo.end_pass(cluster);
        None
    }

    /// The first fault of a policy.
    #[inline]
    pub fn check(&self) -> Result<(), PolicyError> {
        self.fault.check()
    }

    /// The nodes of the last decision.
    pub fn allocation(&mut self) -> &mut Allocation {
        self.admission.placer.allocation_mut()
    }

    fn decide(&mut self, view: &mut View<'_>) -> Option<Decision> {
        let (cluster, queue) = (view.cluster, &view.cluster.queue);
        match self.decided.take() {
            // The victims are back in the queue, and may have freed more than was needed.
            Some((_, true)) => {
                self.restart_walk();
                self.stages[self.pass as usize].planner.clear();
            }
            Some((visit, false)) => self.go_on_after(cluster, visit),
            None => {}
        }
        let Stage { planner, memo } = &mut self.stages[self.pass as usize];
        let has_shortcuts = self.shortcuts.are_on();
        let largest = if has_shortcuts {
            self.admission.largest(view)
        } else {
            Amount(u64::MAX)
        };
        if largest.0 == 0 && !cluster.has_cpu_jobs {
            return None;
        }
        // Once known, it refuses most jobs without a full admission.
        let mut spare = None;
        loop {
            if has_shortcuts && planner.is_closed() {
                memo.note_refusal(planner.cure(Filter::NONE));
                return None;
            }
            let visit = self.walk.next(queue, Rank::LAST, largest)?;
            if let Some((spare_size, spare_length)) = spare
                && let (size, length) = queue.extent(visit.lane, visit.slot)
                && size > spare_size
                && length > spare_length
            {
                let shorter = Filter::shorter_than(spare_length + Micros::TICK);
                self.walk.go_on(queue, visit.lane, visit.rank, &shorter);
                continue;
            }
            if cluster.job(visit.slot).lane.is_none() {
                // Its job has started as another entry.
                self.walk.go_on(queue, visit.lane, visit.rank, &Filter::ALL);
                continue;
            }
            let turn = Turn {
                slot: visit.slot,
                rank: visit.rank,
            };
            let cure = match self.admission.admit(view, planner, turn) {
                Ok(plan) => {
                    let victims = std::mem::take(&mut self.admission.evictor.victims);
                    let slot = cluster.owner_of(visit.slot);
                    self.decided = Some((Visit { slot, ..visit }, !victims.is_empty()));
                    if queue.has_any_before(visit.rank) {
                        memo.note_backfilled();
                    }
                    return Some(Decision {
                        slot: visit.slot,
                        plan,
                        victims,
                    });
                }
                Err(refusal) if has_shortcuts => refusal.cure,
                Err(_) => Cure::anything(),
            };
            // This is the one rule by which jobs are skipped: the refusal stands for every later job
            // of the lane but those that its cure names, until a start if that would cure it.
            memo.note_refusal(cure);
            self.walk.go_on(queue, visit.lane, visit.rank, &cure.jobs);
            if cure.a_start {
                self.retry_lanes.push(visit.lane);
            }
            if spare.is_none() && has_shortcuts && !self.admission.evictor.is_on() {
                spare = planner.spare(view);
                if spare.is_some() {
                    memo.note_refusal(planner.cure(Filter::NONE));
                }
            }
        }
    }

    fn go_on_after(&mut self, cluster: &State<'_>, started: Visit) {
        (self.stages[self.pass as usize].planner).started(cluster, started.slot, started.rank);
        self.walk.resume(&cluster.queue);
        if !started.is_head {
            self.retry_lanes.push(started.lane);
        }
        if !self.retry_lanes.is_empty() {
            std::hint::cold_path();
            self.retry_lanes.sort_unstable();
            self.retry_lanes.dedup();
            self.walk.drop_lanes(&self.retry_lanes);
            for lane in self.retry_lanes.drain(..) {
                self.walk
                    .go_on(&cluster.queue, lane, started.rank, &Filter::ALL);
            }
        }
    }
}
