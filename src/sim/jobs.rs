//! A job's life outside its attempts: submission, waiting, and its final state.

use super::agenda::Event;
use super::engine::Sim;
use super::{Area, JobRecord, Observer, RunError};
use crate::cluster::{Cluster, Slot};
use crate::model::{Bucket, JobState, Micros, Outcome, PoolId, Symbol, limits};

/// What the scheduler is not told of a job.
#[derive(Clone, Debug, Default)]
pub struct Life {
    pub runtime: Micros,
    pub startup: Micros,
    pub restore: Micros,
    pub not_before: Micros,
    pub max_wait: Option<Micros>,
    pub deadline: Option<Micros>,
    pub recorded_wait: Option<Micros>,
    pub retries_left: Option<u32>,
    pub slice_prefix: Option<Symbol>,
    pub first_start: Option<Micros>,
    pub attempts: u32,
    /// Strikes in a row that cut it with nothing saved.
    pub fruitless_cuts: u32,
    /// When its last attempt was cut, until the next starts.
    pub cut_at: Option<Micros>,
    /// Saved work, whose bucket depends on how the job ends.
    pub saved: Area,
    pub pool: Option<PoolId>,
    pub checkpoint_interval: Option<Micros>,
    /// Whether some of its pools have `overflow_after`.
    pub overflows: bool,
    pub is_live: bool,
}

impl<O: Observer> Sim<'_, O> {
    pub fn submit_due(&mut self) -> Result<(), RunError> {
        while self.arrivals.next_time() <= self.now() {
            if self.counts.submitted >= limits::JOBS
                || self.counts.live() >= limits::LIVE_JOBS as u64
            {
                return Err(RunError(format!(
                    "by {} s there are more than {} jobs, or more than {} in the system at once; lower the load or set a shorter `horizon`",
                    self.now(),
                    limits::JOBS,
                    limits::LIVE_JOBS
                )));
            }
            self.submit_next();
        }
        Ok(())
    }

    /// With no job in the system: rejects the next jobs ahead of their time, since they must not
    /// lengthen the run, and says whether none is left.
    pub fn only_rejections_remain(&mut self) -> bool {
        self.arrivals.refill(self.now());
        while self.arrivals.next_time() < Micros::NEVER && self.counts.submitted < limits::JOBS {
            let slot = self.arrivals.peek(&mut self.cluster, &mut self.lives);
            if could_ever_start(&mut self.cluster, slot) {
                return false;
            }
            self.submit_next();
        }
        self.arrivals.next_time() == Micros::NEVER
    }

    fn submit_next(&mut self) {
        let slot = self.arrivals.take(&mut self.cluster, &mut self.lives);
        let is_accepted = could_ever_start(&mut self.cluster, slot);
        let (job, life) = (
            &mut self.cluster.jobs[slot as usize],
            &mut self.lives[slot as usize],
        );
        job.serial = self.counts.submitted;
        self.counts.submitted += 1;
        self.timers.changes += 1;
        let (submit, id, serial, is_filler) = (job.submit, job.id, job.serial, job.is_filler);
        self.cluster.epoch += u64::from(!is_filler);
        life.overflows = !self.cluster.kinds.get(job.kind).overflows.is_empty();
        life.is_live = true;
        let (not_before, max_wait) = (life.not_before, life.max_wait);
        if self.observer.watches(id) {
            self.watched = Some((slot, None));
        }
        if is_accepted {
            if let Some(max_wait) = max_wait {
                self.agenda
                    .set(Event::MaxWait(serial, slot), submit + max_wait);
            }
            self.begin_waiting(slot, not_before);
        } else {
            self.finish(slot, JobState::Rejected);
        }
        if is_filler {
            self.arrivals.note_filler(id.workload, is_accepted, submit);
        }
    }

    /// The job joins the queue after `delay`.
    pub fn begin_waiting(&mut self, slot: Slot, delay: Micros) {
        self.count_waiting(slot, 1);
        if delay > Micros::ZERO {
            self.agenda.set(Event::Eligible(slot), self.now() + delay);
        } else {
            self.enqueue(slot);
        }
    }

    /// The job starts, or ends without starting again.
    pub fn end_waiting(&mut self, slot: Slot) {
        let (job, life) = (self.cluster.job(slot), &mut self.lives[slot as usize]);
        if let Some(cut) = life.cut_at.take() {
            self.ledger
                .count_requeued(job.size(), cut, self.cluster.now);
        }
        if life.max_wait.take().is_some() {
            self.agenda.cancel(Event::MaxWait(job.serial, slot));
        }
        if life.overflows {
            self.agenda.cancel(Event::Overflow(slot));
        }
        if job.lane.is_none() {
            self.agenda.cancel(Event::Eligible(slot));
        }
        self.cluster.dequeue(slot);
        self.count_waiting(slot, -1);
    }

    fn count_waiting(&mut self, slot: Slot, change: i64) {
        let job = self.cluster.job(slot);
        if job.is_filler {
            self.arrivals.count_waiting(job.id.workload, change);
        } else {
            self.ledger.count_waiting(job.size(), change);
        }
    }

    pub fn enqueue(&mut self, slot: Slot) {
        self.cluster.jobs[slot as usize].eligible = self.now();
        self.file(slot);
    }

    /// The job has waited long enough for more of its pools.
    pub fn widen(&mut self, slot: Slot) {
        self.cluster.dequeue(slot);
        self.file(slot);
    }

    fn file(&mut self, slot: Slot) {
        let (cluster, life) = (&mut self.cluster, &self.lives[slot as usize]);
        if life.overflows {
            let job = &mut cluster.jobs[slot as usize];
            let waited = cluster.now - job.submit - life.not_before - job.held_for;
            let full = cluster.kinds.of(&job.request, &cluster.names);
            let full = cluster.kinds.narrow(full, job.extras);
            let overflows = &cluster.kinds.get(full).overflows;
            let (past, ahead) =
                overflows.split_at(overflows.partition_point(|&wait| wait <= waited));
            if let Some(&next) = ahead.first() {
                self.agenda
                    .set(Event::Overflow(slot), cluster.now + (next - waited));
            }
            let stage = past.last().copied().unwrap_or_default();
            let kind = cluster
                .kinds
                .after_waiting(&job.request, stage, &cluster.names);
            job.kind = cluster.kinds.narrow(kind, job.extras);
        }
        self.scheduler.enqueue(cluster, slot);
    }

    pub fn expire_job(&mut self, slot: Slot) {
        self.end_waiting(slot);
        self.finish(slot, JobState::Expired);
    }

    /// Gives a job that neither waits nor runs its final state.
    pub fn finish(&mut self, slot: Slot, state: JobState) {
        let (cluster, life) = (&self.cluster, &mut self.lives[slot as usize]);
        let (job, now) = (cluster.job(slot), cluster.now);
        let is_kept = matches!(state, JobState::Completed | JobState::Unfinished);
        self.ledger.add(
            if is_kept {
                Bucket::Productive
            } else {
                Bucket::AbandonedWork
            },
            life.saved,
        );
        life.is_live = false;
        let first_pool = || {
            cluster
                .kinds
                .get(job.kind)
                .sites
                .first()
                .map(|site| site.pools[0])
        };
        self.observer.job_ended(&JobRecord {
            id: job.id,
            user: job.user.map(|user| cluster.names.get(user)),
            account: job
                .account
                .map(|account| (account, cluster.accounts.names.get(account))),
            accelerators: job.request.amount,
            slices: job.request.slices,
            submit: job.submit,
            start: life.first_start,
            end: (!matches!(state, JobState::Rejected | JobState::Unfinished)).then_some(now),
            wait: (state != JobState::Rejected)
                .then(|| life.first_start.unwrap_or(now) - job.submit),
            runtime: life.runtime,
            time_limit: job.work.time_limit,
            deadline: life.deadline,
            attempts: life.attempts,
            state,
            pool: life.pool.or_else(first_pool),
            checkpoint_interval: life.checkpoint_interval,
            recorded_wait: life.recorded_wait,
        });
        self.watched = self.watched.filter(|watched| watched.0 != slot);
        self.counts.ended += 1;
        self.timers.changes += 1;
        self.cluster.remove_job(slot);
    }

    /// At the horizon.
    pub fn leave_unfinished(&mut self) -> Result<(), RunError> {
        let mut slots: Vec<Slot> = (0..)
            .zip(&self.lives)
            .filter(|(_, life)| life.is_live)
            .map(|(slot, _)| slot)
            .collect();
        slots.sort_by_cached_key(|&slot| self.cluster.job(slot).serial);
        for slot in slots {
            if self.cluster.running.contains(slot) {
                self.cut(slot, Outcome::Unfinished, None)?;
                continue;
            }
            if let Some(cut) = self.lives[slot as usize].cut_at {
                self.ledger
                    .count_requeued(self.cluster.job(slot).size(), cut, self.cluster.now);
            }
            self.finish(slot, JobState::Unfinished);
        }
        Ok(())
    }

    /// A filler whose jobs end as they start would keep one instant going for ever.
    pub fn check_fillers_take_time(&self, submitted_before: u64) -> Result<(), RunError> {
        let is_endless = self.arrivals.has_endless_filler()
            && self.counts.submitted - submitted_before > limits::STANDSTILL + self.counts.live();
        if !is_endless {
            return Ok(());
        }
        Err(RunError(format!(
            "at {} s the jobs of a `backlog` end as fast as they come, so time stands still; give them a `runtime` and a `max_wait` above 0",
            self.now()
        )))
    }
}

/// Whether it fits on the healthy, empty cluster and within its quota. This also sets its kind.
fn could_ever_start(cluster: &mut Cluster<'_>, slot: Slot) -> bool {
    let job = &mut cluster.jobs[slot as usize];
    let kind = cluster.kinds.of(&job.request, &cluster.names);
    job.kind = cluster.kinds.narrow(kind, job.extras);
    job.size() <= cluster.accounts.ceiling(job.account)
        && cluster
            .kinds
            .could_ever_start(job.kind, job.extras, job.submit)
}
