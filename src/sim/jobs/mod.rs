//! The jobs in the system, from submission to their final state.

mod attempts;
mod dependencies;
mod disturbed;
mod elastic;
mod reshape;
mod services;
mod settlement;
mod spec;

use std::collections::BTreeSet;

pub use attempts::Interruption;
pub use dependencies::{Awaited, Links, NameKey};
use dependencies::{Dependencies, Verdict};
use disturbed::Disturbed;
use settlement::{Ended, History, gain};
pub use spec::{Details, JobSpec};

use super::agenda::Event;
use super::arrivals::Arrivals;
use super::engine::Context;
use super::nodes::Nodes;
use super::{Holding, JobRecord, RunError, WaitReason};
use crate::cluster::{Slot, grown};
use crate::model::{Bucket, JobId, JobState, Micros, Outcome, Symbol, limits};

/// Where a job is. It is in the scheduler's queue only while `Queued`, and holds nodes only while
/// `Running`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Phase {
    /// The slot is vacant, or its job has been drawn but not submitted.
    #[default]
    Absent,
    Held(Hold),
    Queued,
    Running,
    /// A failure has cut it, and the other failures of the instant decide what it keeps.
    Interrupted,
}

/// Why a waiting job is not yet eligible to start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Hold {
    NotBefore,
    RequeueDelay,
    /// With the parent that it waits for, if it is that.
    Dependency(Option<JobId>),
    ArrayLimit,
}

/// It is kept small, since a long queue is far larger than the processor's cache.
#[derive(Debug, Default)]
struct Entry {
    spec: JobSpec,
    phase: Phase,
    first_eligible: Option<Micros>,
    first_start: Option<Micros>,
    attempts: u32,
    /// Whether some of its pools have `overflow_after`.
    overflows: bool,
    /// Set while its attempt departs from its plan.
    disturbed: Option<Box<Disturbed>>,
    /// Set once an attempt has been settled.
    history: Option<Box<History>>,
}

impl Entry {
    /// It applies until the job's first start.
    #[inline]
    fn max_wait(&self) -> Option<Micros> {
        self.spec.details().max_wait.filter(|_| self.attempts == 0)
    }

    /// The disruption that cut its last attempt.
    fn cut_by(&self) -> Option<u32> {
        self.history.as_ref()?.cut_by
    }

    /// Books the time since its last attempt was cut, if that has not been done.
    #[inline]
    fn end_requeue(&mut self, cx: &mut Context<'_>, slot: Slot) {
        if let Some(history) = &mut self.history
            && let Some(cut) = history.cut_at.take()
        {
            let size = cx.cluster.job(slot).full_size();
            (cx.ledger).count_requeued(size, history.cut_by, cut, cx.cluster.now);
        }
    }
}

pub struct Jobs<'a> {
    arrivals: Arrivals<'a>,
    dependencies: Dependencies,
    /// By slot.
    entries: Vec<Entry>,
    submitted: u64,
    ended: u64,
    /// Counts submissions, and the starts and ends of attempts and jobs.
    changes: u64,
    /// The job whose waits are explained, and the reason last given.
    watched: Option<(Slot, Option<WaitReason>)>,
    /// The attempts of the jobs that are `Interrupted`.
    interrupted: Vec<Ended>,
    /// The running elastic jobs that lack slices.
    undersized: BTreeSet<Slot>,
    /// The jobs of services, by workload.
    replicas: BTreeSet<(u32, Slot)>,
    /// A job whose attempt has more segments than the limit.
    too_disturbed: Option<Slot>,
    /// A buffer for the records of attempts.
    holdings: Vec<Holding>,
}

impl<'a> Jobs<'a> {
    pub fn new(cx: &mut Context<'a>, replication: u32) -> Self {
        Self {
            arrivals: Arrivals::new(&mut cx.cluster, cx.root, replication),
            dependencies: Dependencies::default(),
            entries: Vec::new(),
            submitted: 0,
            ended: 0,
            changes: 0,
            watched: None,
            interrupted: Vec::new(),
            undersized: BTreeSet::new(),
            replicas: BTreeSet::new(),
            too_disturbed: None,
            holdings: Vec::new(),
        }
    }

    pub fn submitted(&self) -> u64 {
        self.submitted
    }

    pub fn ended(&self) -> u64 {
        self.ended
    }

    /// The jobs that have been submitted and have not ended.
    pub fn live(&self) -> u64 {
        self.submitted - self.ended
    }

    /// A number that grows whenever a job is submitted, starts, stops or ends.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    pub fn next_arrival(&self) -> Micros {
        self.arrivals.next_time()
    }

    pub fn refill_backlogs(&mut self, now: Micros) {
        self.arrivals.refill(now);
    }

    /// The jobs that wait, and that no `max_wait` or service will end.
    pub fn waiting_without_limit(&self) -> impl Iterator<Item = Slot> {
        (0..).zip(&self.entries).filter_map(|(slot, entry)| {
            let waits = matches!(entry.phase, Phase::Held(_) | Phase::Queued);
            (waits && entry.max_wait().is_none() && !entry.spec.details().is_replica)
                .then_some(slot)
        })
    }

    pub fn submit_due(&mut self, cx: &mut Context<'_>) -> Result<(), RunError> {
        while self.next_arrival() <= cx.now() {
            if self.submitted >= limits::JOBS || self.live() >= limits::LIVE_JOBS as u64 {
                std::hint::cold_path();
                return Err(RunError(format!(
                    "by {} s there are more than {} jobs, or more than {} in the system at once; lower the load or set a shorter `horizon`",
                    cx.now(),
                    limits::JOBS,
                    limits::LIVE_JOBS
                )));
            }
            self.submit_next(cx);
        }
        Ok(())
    }

    /// With no job in the system, says whether every job still to come would be rejected. Such jobs
    /// must not lengthen the run, so they are submitted here, ahead of their time.
    #[inline(never)]
    pub fn only_rejections_remain(&mut self, cx: &mut Context<'_>) -> bool {
        self.arrivals.refill(cx.now());
        while self.next_arrival() < Micros::NEVER && self.submitted < limits::JOBS {
            let slot = self.draw_next(cx);
            if self.can_ever_start(cx, slot) {
                return false;
            }
            self.submit_next(cx);
        }
        self.next_arrival() == Micros::NEVER
    }

    /// Puts the next job in a vacant slot, unless that has been done.
    fn draw_next(&mut self, cx: &mut Context<'_>) -> Slot {
        if let Some(slot) = self.arrivals.drawn() {
            return slot;
        }
        let slot = cx.cluster.vacant_slot();
        let entry = grown(&mut self.entries, slot as usize);
        *entry = Entry::default();
        self.arrivals.draw(&mut cx.cluster, slot, &mut entry.spec);
        slot
    }

    #[inline]
    fn can_ever_start(&mut self, cx: &mut Context<'_>, slot: Slot) -> bool {
        let spec = &mut self.entries[slot as usize].spec;
        let fits = cx.cluster.classify(slot)
            || cx.scenario.workloads[cx.cluster.job(slot).id.workload as usize].reshapes
                && !spec.details().is_cancelled_then
                && reshape::reshape(&mut cx.cluster, slot, spec);
        fits && (cx.scheduler.host.as_ref())
            .is_none_or(|host| host.could_ever_admit(&cx.cluster, slot))
    }

    fn submit_next(&mut self, cx: &mut Context<'_>) {
        let slot = self.draw_next(cx);
        self.arrivals.advance();
        let is_accepted = self.can_ever_start(cx, slot);
        cx.cluster.submit(slot, self.submitted);
        let (job, entry) = (cx.cluster.job(slot), &mut self.entries[slot as usize]);
        self.submitted += 1;
        self.changes += 1;
        let (submit, id, is_filler) = (job.submit, job.id, job.is_filler);
        entry.overflows = !cx.cluster.class_of(slot).overflows.is_empty();
        if let Some(links) = &entry.spec.links {
            self.dependencies.submit((job.serial, slot), links);
        }
        if cx.observer.watches(id) {
            self.watched = Some((slot, None));
        }
        match (entry.spec.details().is_replica, is_accepted) {
            (true, true) => self.count_replica(cx, slot, true),
            (true, false) => self.arrivals.reject_replica(id.workload),
            (false, _) => {}
        }
        if is_accepted {
            self.plan_expiry(cx, slot);
            self.begin_waiting(cx, slot, Hold::NotBefore);
        } else if self.entries[slot as usize].spec.details().is_cancelled_then
            && cx.scenario.workloads[id.workload as usize]
                .trace()
                .is_some_and(|trace| trace.recorded)
        {
            self.finish(cx, slot, JobState::Cancelled);
        } else {
            self.finish(cx, slot, JobState::Rejected);
        }
        if is_filler {
            self.arrivals.note_filler(id.workload, is_accepted, submit);
        }
    }

    #[inline]
    fn plan_expiry(&self, cx: &mut Context<'_>, slot: Slot) {
        if let Some(max_wait) = self.entries[slot as usize].max_wait() {
            let job = cx.cluster.job(slot);
            (cx.agenda).set(Event::MaxWait(job.serial, slot), job.submit + max_wait);
        }
    }

    /// The job joins the queue once its hold is over, which may be now.
    fn begin_waiting(&mut self, cx: &mut Context<'_>, slot: Slot, hold: Hold) {
        self.count_waiting(cx, slot, 1);
        let entry = &mut self.entries[slot as usize];
        entry.phase = Phase::Held(hold);
        let delay = match hold {
            Hold::NotBefore => entry.spec.details().not_before,
            Hold::RequeueDelay => cx.scenario.scheduler.requeue_delay,
            Hold::Dependency(_) | Hold::ArrayLimit => Micros::ZERO,
        };
        if delay > Micros::ZERO {
            cx.agenda.set(Event::Eligible(slot), cx.now() + delay);
        } else {
            self.release(cx, slot);
        }
    }

    /// The job is about to start, or to end without starting again.
    fn end_waiting(&mut self, cx: &mut Context<'_>, slot: Slot) {
        let entry = &mut self.entries[slot as usize];
        entry.end_requeue(cx, slot);
        let job = cx.cluster.job(slot);
        if entry.max_wait().is_some() {
            cx.agenda.cancel(Event::MaxWait(job.serial, slot));
        }
        if entry.overflows {
            cx.agenda.cancel(Event::Overflow(slot));
        }
        match entry.phase {
            Phase::Held(_) => cx.agenda.cancel(Event::Eligible(slot)),
            _ => {
                cx.limit_waits.leaves_queue(&cx.cluster, slot);
                cx.cluster.dequeue(slot);
            }
        }
        self.count_waiting(cx, slot, -1);
    }

    fn count_waiting(&mut self, cx: &mut Context<'_>, slot: Slot, change: i64) {
        let job = cx.cluster.job(slot);
        if job.is_filler {
            self.arrivals.count_waiting(job.id.workload, change);
        } else {
            cx.ledger.count_waiting(job.size(), change);
        }
    }

    /// Puts a held job in the queue, unless it must wait for other jobs first.
    pub fn release(&mut self, cx: &mut Context<'_>, slot: Slot) {
        let entry = &self.entries[slot as usize];
        if entry.spec.links.is_some() && entry.attempts == 0 && !self.is_free_of_others(cx, slot) {
            return;
        }
        let entry = &mut self.entries[slot as usize];
        entry.phase = Phase::Queued;
        entry.first_eligible.get_or_insert(cx.now());
        cx.cluster.job_mut(slot).eligible = cx.now();
        self.enqueue(cx, slot);
    }

    /// If other jobs keep it out of the queue, it is held, or cancelled if they always will.
    #[inline(never)]
    fn is_free_of_others(&mut self, cx: &mut Context<'_>, slot: Slot) -> bool {
        let (job, entry) = (cx.cluster.job(slot), &mut self.entries[slot as usize]);
        let Some(links) = &entry.spec.links else {
            return true;
        };
        entry.phase = Phase::Held(
            match self.dependencies.admit((job.serial, slot), links, cx.now()) {
                Verdict::Free => {
                    // The time until it overflows to other pools counts from here.
                    entry.spec.details_mut().not_before = cx.now() - job.submit;
                    return true;
                }
                Verdict::Never => {
                    self.withdraw(cx, slot, JobState::Cancelled);
                    return false;
                }
                Verdict::Dependency(parent) => Hold::Dependency(parent),
                Verdict::Throttled => Hold::ArrayLimit,
                Verdict::Until(time) => {
                    cx.agenda.set(Event::Eligible(slot), time);
                    Hold::Dependency(None)
                }
            },
        );
        false
    }

    /// The job has waited long enough to overflow into more of its pools.
    pub fn widen(&mut self, cx: &mut Context<'_>, slot: Slot) {
        cx.limit_waits.leaves_queue(&cx.cluster, slot);
        cx.cluster.dequeue(slot);
        self.enqueue(cx, slot);
    }

    /// Queues the job for the pools that it may use so far.
    fn enqueue(&mut self, cx: &mut Context<'_>, slot: Slot) {
        let (cluster, entry) = (&mut cx.cluster, &self.entries[slot as usize]);
        if entry.overflows {
            std::hint::cold_path();
            let job = cluster.job(slot);
            let waited = cluster.now - job.submit - entry.spec.details().not_before - job.held_for;
            if let Some(next) = cluster.open_overflow_pools(slot, waited) {
                cx.agenda
                    .set(Event::Overflow(slot), cluster.now + (next - waited));
            }
        }
        cx.scheduler.enqueue(cluster, slot);
        cx.limit_waits.joins_queue(cluster, slot);
    }

    /// Ends a job that has not started by its `max_wait` or `cancel_after`.
    pub fn give_up(&mut self, cx: &mut Context<'_>, slot: Slot) {
        let state = match self.entries[slot as usize].spec.details().is_cancelled_then {
            true => JobState::Cancelled,
            false => JobState::Expired,
        };
        self.withdraw(cx, slot, state);
    }

    /// Has the jobs that wait for one which has ended look again, later in this instant.
    #[inline(never)]
    fn wake_dependants(
        &mut self,
        cx: &mut Context<'_>,
        slot: Slot,
        state: JobState,
        links: &Links,
    ) {
        let (serial, has_completed) = (cx.cluster.job(slot).serial, state == JobState::Completed);
        for (serial, slot) in self
            .dependencies
            .end(serial, links, has_completed, cx.now())
        {
            let phase = self.entries[slot as usize].phase;
            if matches!(phase, Phase::Held(Hold::Dependency(_) | Hold::ArrayLimit))
                && cx.cluster.job(slot).serial == serial
            {
                cx.agenda.set(Event::Eligible(slot), cx.now());
            }
        }
    }

    /// Ends a job that is held or queued.
    pub fn withdraw(&mut self, cx: &mut Context<'_>, slot: Slot, state: JobState) {
        self.end_waiting(cx, slot);
        self.finish(cx, slot, state);
    }

    /// Gives a job that neither waits nor runs its final state.
    #[inline(never)]
    fn finish(&mut self, cx: &mut Context<'_>, slot: Slot, state: JobState) {
        let history = self.entries[slot as usize].history.take();
        self.finish_with(
            cx,
            slot,
            state,
            &history.map_or_else(History::default, |it| *it),
        );
    }

    fn finish_with(
        &mut self,
        cx: &mut Context<'_>,
        slot: Slot,
        state: JobState,
        history: &History,
    ) {
        let (cluster, entry) = (&cx.cluster, &mut self.entries[slot as usize]);
        let (job, now) = (cluster.job(slot), cluster.now);
        let speed = history.pool.map_or(1.0, |pool| cluster.speed(slot, pool));
        let is_replica = entry.spec.details().is_replica;
        if matches!(state, JobState::Completed | JobState::Unfinished) || is_replica {
            cx.ledger
                .add(Bucket::Productive, history.saved + history.in_memory);
            cx.ledger
                .count_gain(history.gain + gain(history.in_memory, speed));
        } else {
            cx.ledger.add(Bucket::AbandonedWork, history.saved);
            cx.ledger.add(Bucket::LostWork, history.in_memory);
        }
        entry.phase = Phase::Absent;
        let first_pool = || Some(cluster.class_of(slot).groups.first()?.pools[0]);
        let pool = history.pool.or_else(first_pool);
        let named = |name: Option<Symbol>| name.map(|name| (name, cluster.names.get(name)));
        let listed = named(job.request.pool).filter(|_| !cx.scenario.partitions.is_empty());
        let partition = listed.and_then(|(_, list)| cx.scenario.partition_of(list, pool));
        cx.observer.job_ended(&JobRecord {
            id: job.id,
            user: named(job.user),
            qos: named(job.options.qos_name),
            partition: partition.map(|id| (id, &*cx.scenario.partitions[id].name)),
            account: job
                .account
                .map(|account| (account, cluster.limits.account_names.get(account))),
            accelerators: job.request.amount,
            slices: job.all_slices(),
            min_slices: job.request.slices,
            submit: job.submit,
            eligible: entry.first_eligible,
            held: history.held,
            start: entry.first_start,
            end: (!matches!(state, JobState::Rejected | JobState::Unfinished)).then_some(now),
            wait: (!matches!(state, JobState::Rejected | JobState::Cancelled))
                .then(|| entry.first_start.unwrap_or(now) - job.submit),
            room_wait: (cx.scheduler.host.as_ref()).and_then(|host| host.room_wait(now, slot)),
            runtime: match is_replica {
                true => entry.spec.runtime - job.work.remaining,
                false => entry.spec.runtime,
            },
            time_limit: job.work.time_limit,
            deadline: job.deadline,
            attempts: entry.attempts,
            time_held: history.time_held,
            cost: history.cost,
            speed,
            interruptions: history.interruptions,
            state,
            pool,
            checkpoint_interval: history.checkpoint_interval,
            recorded_wait: entry.spec.recorded_wait,
        });
        self.watched = self.watched.filter(|watched| watched.0 != slot);
        if let Some(links) = self.entries[slot as usize].spec.links.take() {
            self.wake_dependants(cx, slot, state, &links);
        }
        if is_replica && state != JobState::Rejected {
            self.count_replica(cx, slot, false);
        }
        self.ended += 1;
        self.changes += 1;
        cx.scheduler.note_end(&cx.cluster, slot);
        cx.cluster.remove_job(slot);
    }

    /// Ends every job that is left at the horizon, in order of submission.
    pub fn leave_unfinished(
        &mut self,
        cx: &mut Context<'_>,
        nodes: &mut Nodes,
    ) -> Result<(), RunError> {
        let mut slots = Vec::from_iter(0..self.entries.len() as Slot);
        slots.retain(|&slot| self.entries[slot as usize].phase != Phase::Absent);
        slots.sort_by_cached_key(|&slot| cx.cluster.job(slot).serial);
        for slot in slots {
            let entry = &self.entries[slot as usize];
            if entry.spec.details().is_replica {
                self.retire(cx, nodes, slot)?;
                continue;
            } else if entry.phase == Phase::Running {
                self.cut(cx, nodes, slot, Outcome::Unfinished, None)?;
                continue;
            }
            // The queue is not read again, so the job need not be taken out of it.
            self.entries[slot as usize].end_requeue(cx, slot);
            self.finish(cx, slot, JobState::Unfinished);
        }
        Ok(())
    }

    /// Tells the observer if the job in `slot`, which is about to start, is behind the watched job.
    #[inline]
    fn tell_if_passed(&self, cx: &mut Context<'_>, slot: Slot) {
        let rank = |slot| Some(cx.cluster.queue.rank(cx.cluster.job(slot).lane?, slot));
        if let Some((watched, _)) = self.watched
            && let Some(watched) = rank(watched)
            && rank(slot) > Some(watched)
        {
            cx.observer
                .passed_by(cx.cluster.now, cx.cluster.job(slot).id);
        }
    }

    /// Tells the observer why the watched job waits, if the reason has changed.
    #[inline]
    pub fn explain_wait(&mut self, cx: &mut Context<'_>) {
        let Some((slot, last)) = self.watched else {
            return;
        };
        std::hint::cold_path();
        let reason = match self.entries[slot as usize].phase {
            Phase::Held(Hold::NotBefore) => Some(WaitReason::NotBefore),
            Phase::Held(Hold::Dependency(parent)) => {
                Some(parent.map_or(WaitReason::Dependency, WaitReason::Parent))
            }
            Phase::Held(Hold::ArrayLimit) => Some(WaitReason::ArrayLimit),
            Phase::Held(Hold::RequeueDelay) => Some(WaitReason::RequeueDelay),
            Phase::Queued => {
                if let Some(priority) = cx.scheduler.priority(&cx.cluster, slot) {
                    cx.observer.priority(cx.cluster.now, priority);
                }
                Some(cx.scheduler.why(cx.cluster.view(), slot))
            }
            Phase::Absent | Phase::Running | Phase::Interrupted => None,
        };
        if let Some(reason) = reason.filter(|_| reason != last) {
            cx.observer.wait_reason(cx.cluster.now, reason);
        }
        self.watched = Some((slot, reason));
    }

    /// A filler or a service whose jobs end as they start would keep one instant going for ever.
    pub fn check_fillers_take_time(
        &self,
        now: Micros,
        submitted_before: u64,
    ) -> Result<(), RunError> {
        let is_endless = self.arrivals.refills_without_end()
            && self.submitted - submitted_before > limits::STANDSTILL + self.live();
        if !is_endless {
            return Ok(());
        }
        Err(RunError(format!(
            "at {now} s the jobs of a `backlog` or of `replicas` end as fast as they come, so time stands still; give them a `runtime` and a `max_wait` above 0"
        )))
    }
}
