//! Attempts start and end here, and nowhere else.

use super::agenda::Event;
use super::engine::Sim;
use super::split::{Ended, Keeps};
use super::{AttemptRecord, Checkpoints, Holding, Observer, RunError};
use crate::cluster::{Allocation, Slot};
use crate::model::{
    Cause, Course, Drain, JobState, Micros, Outcome, Pool, PoolId, limits, saves_on_notice,
};

impl<O: Observer> Sim<'_, O> {
    /// Starts a waiting job on the nodes of the scheduler's last decision.
    pub fn start_attempt(&mut self, slot: Slot, course: Course) -> Result<(), RunError> {
        let now = self.now();
        self.end_waiting(slot);
        if !self
            .cluster
            .start(slot, self.scheduler.allocation(), course)
        {
            let job = self.scenario.job_name(self.cluster.job(slot).id);
            let policy = &self.scenario.scheduler.placement;
            return Err(RunError(format!(
                "at {now} s, with placement `{policy}`, job {job} was given nodes that are not free or are over its quota"
            )));
        }
        self.scheduler.charge(&self.cluster, slot, true);
        let (job, attempt, life) = (
            self.cluster.job(slot),
            self.cluster.attempt(slot),
            &mut self.lives[slot as usize],
        );
        life.attempts = life.attempts.saturating_add(1);
        life.first_start.get_or_insert(now);
        life.pool = attempt.pools.first().copied();
        life.checkpoint_interval = course.interval;
        self.ledger.count_held(attempt, job.size(), 1);
        self.agenda
            .ends
            .set(slot, now + course.duration(), job.serial);
        if self.min_runtime_counts() {
            self.agenda.set(
                Event::Evictable(slot),
                now + self.scenario.scheduler.min_runtime,
            );
        }
        if let Some(watched) = self.watched.as_mut().filter(|watched| watched.0 == slot) {
            watched.1 = None;
        }
        self.timers.changes += 1;
        Ok(())
    }

    fn min_runtime_counts(&self) -> bool {
        self.scenario.scheduler.min_runtime > Micros::ZERO
            && !self.scenario.scheduler.eviction.is_empty()
    }

    /// Ends the attempts that complete or time out now.
    pub fn end_attempts(&mut self) -> Result<(), RunError> {
        while let Some(slot) = self.agenda.ends.pop(self.now()) {
            let course = &self.cluster.attempt(slot).course;
            let outcome = if course.length <= course.expected {
                Outcome::Completed
            } else {
                Outcome::Timeout
            };
            self.end_attempt(slot, outcome, None)?;
        }
        Ok(())
    }

    /// Ends an attempt before its time. A strike has a `drain` policy.
    pub fn cut(
        &mut self,
        slot: Slot,
        outcome: Outcome,
        drain: Option<Drain>,
    ) -> Result<(), RunError> {
        self.agenda.ends.cancel(slot);
        self.end_attempt(slot, outcome, drain)
    }

    fn end_attempt(
        &mut self,
        slot: Slot,
        outcome: Outcome,
        drain: Option<Drain>,
    ) -> Result<(), RunError> {
        self.scheduler.charge(&self.cluster, slot, false);
        self.cluster.stop(slot);
        self.nodes_freed(slot);
        if self.min_runtime_counts() {
            self.agenda.cancel(Event::Evictable(slot));
        }
        self.timers.changes += 1;
        let saved_any = self.settle(slot, outcome);
        let life = &mut self.lives[slot as usize];
        let state = match outcome {
            Outcome::Completed => Some(JobState::Completed),
            Outcome::Timeout => Some(JobState::Timeout),
            Outcome::Unfinished => Some(JobState::Unfinished),
            Outcome::Struck {
                cause: Cause::Failure,
                ..
            } => {
                let is_last = life.retries_left == Some(0);
                life.retries_left = life.retries_left.map(|left| left.saturating_sub(1));
                is_last.then_some(JobState::Failed)
            }
            Outcome::Struck { .. } | Outcome::Evicted { .. } => {
                (drain == Some(Drain::Terminate)).then_some(JobState::Terminated)
            }
        };
        if let Some(state) = state {
            self.finish(slot, state);
            return Ok(());
        }
        life.cut_at = Some(self.cluster.now);
        life.fruitless_cuts = if saved_any {
            0
        } else {
            life.fruitless_cuts.saturating_add(drain.is_some().into())
        };
        if life.fruitless_cuts >= limits::FRUITLESS_CUTS && self.scenario.horizon.is_none() {
            return Err(RunError(format!(
                "job {} was cut {} times in a row with nothing saved, and may never finish; give it a shorter `checkpoint_interval` or a `max_retries`, or set a `horizon`",
                self.scenario.job_name(self.cluster.job(slot).id),
                limits::FRUITLESS_CUTS
            )));
        }
        self.begin_waiting(slot, self.scenario.scheduler.requeue_delay);
        Ok(())
    }

    /// Books the time of an attempt that has just stopped, and reports it. Returns whether it saved any work.
    fn settle(&mut self, slot: Slot, outcome: Outcome) -> bool {
        let now = self.now();
        let (job, attempt) = (
            &mut self.cluster.jobs[slot as usize],
            &self.cluster.attempts[slot],
        );
        let (life, course, elapsed) = (
            &mut self.lives[slot as usize],
            &attempt.course,
            now - attempt.start,
        );
        let keeps = match outcome {
            Outcome::Completed | Outcome::Unfinished => Keeps::All,
            Outcome::Struck {
                disruption: Some(disruption),
                ..
            } if job.work.checkpointing.is_some()
                && saves_on_notice(self.scenario.disruptions[disruption].notice, course.write) =>
            {
                Keeps::LastCheckpoint
            }
            _ => Keeps::Checkpoints,
        };
        let ended = Ended::new(course, elapsed, keeps);
        let split =
            ended.split((self.scenario.warmup - attempt.start).clamp(Micros::ZERO, elapsed));
        life.saved += self.ledger.count_attempt(job.size(), &split, outcome, now);
        self.ledger.count_held(attempt, job.size(), -1);

        let (resumed_from, left) = (life.runtime - job.work.remaining, job.work.remaining);
        let in_work = |wall: Micros| {
            if wall >= course.work {
                left
            } else {
                wall.scaled(1.0 / course.stretch).min(left)
            }
        };
        let kept = if outcome == Outcome::Completed {
            left
        } else {
            in_work(ended.kept)
        };
        job.work.remaining = left - kept;
        if kept > Micros::ZERO {
            job.work.setup = life.startup + life.restore;
        }
        if self.observer.wants_attempts() {
            list_holdings(
                &self.scenario.pools,
                &attempt.allocation,
                &mut self.holdings,
            );
            let interval = course.interval.unwrap_or_default();
            self.observer.attempt_ended(&AttemptRecord {
                job: job.id,
                attempt: life.attempts,
                start: attempt.start,
                end: now,
                outcome,
                slices: job.request.slices,
                slice_prefix: life
                    .slice_prefix
                    .map(|prefix| self.cluster.names.get(prefix)),
                holdings: &self.holdings,
                resumed_from,
                reached: resumed_from + in_work(ended.phases.work),
                kept: resumed_from + kept,
                checkpoints: Checkpoints {
                    count: ended.phases.checkpoints as u64,
                    work_began: attempt.start + course.setup,
                    cycle: interval + course.write,
                    work_per_cycle: interval.0 as f64 / course.stretch,
                    on_notice: keeps == Keeps::LastCheckpoint && ended.kept > ended.checkpointed(),
                },
            });
        }
        kept > Micros::ZERO
    }
}

fn list_holdings(pools: &[Pool], allocation: &Allocation, holdings: &mut Vec<Holding>) {
    let holding = |slice, pool: PoolId, nodes: std::ops::Range<u32>, per_node| {
        let first = pools[pool].first_node;
        Holding {
            slice,
            pool,
            nodes: first + nodes.start..first + nodes.end,
            per_node,
        }
    };
    holdings.clear();
    for hold in &allocation.whole {
        holdings.extend(
            hold.word
                .runs()
                .map(|run| holding(hold.slice, hold.pool, run, pools[hold.pool].node_size())),
        );
    }
    holdings.extend(allocation.parts.iter().map(|hold| {
        holding(
            hold.slice,
            hold.pool,
            hold.node..hold.node + 1,
            hold.piece.amount,
        )
    }));
    holdings.sort_unstable_by_key(|holding| (holding.slice, holding.nodes.start));
    holdings.dedup_by(|next, run| {
        let joins = (next.slice, next.pool, next.per_node, next.nodes.start)
            == (run.slice, run.pool, run.per_node, run.nodes.end);
        if joins {
            run.nodes.end = next.nodes.end;
        }
        joins
    });
}
