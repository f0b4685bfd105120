//! Attempts start and end here, and nowhere else.

use super::settlement::{Ended, add_holdings, checkpoint_interval};
use super::{Hold, Jobs, Phase};
use crate::cluster::Slot;
use crate::model::{
    AttemptPlan, Cause, Drain, JobId, JobState, Micros, NodeId, Outcome, Scenario, VictimFate,
    limits,
};
use crate::scheduler::Terms;
use crate::sim::RunError;
use crate::sim::agenda::Event;
use crate::sim::engine::Context;
use crate::sim::nodes::Nodes;

/// Why attempts must leave a node, and what then becomes of their jobs.
#[derive(Clone, Copy)]
pub struct Interruption {
    pub cause: Cause,
    pub disruption: Option<usize>,
    pub drain: Drain,
}

impl Interruption {
    pub const EXPIRY: Self = Self {
        cause: Cause::Expiry,
        disruption: None,
        drain: Drain::Requeue,
    };

    pub fn strike(scenario: &Scenario, id: usize) -> Self {
        Self {
            cause: scenario.disruptions[id].cause,
            disruption: Some(id),
            drain: scenario.disruptions[id].drain,
        }
    }

    pub fn outcome(self) -> Outcome {
        Outcome::Struck {
            cause: self.cause,
            disruption: self.disruption,
        }
    }

    pub fn drain_timeout(scenario: &Scenario, id: usize) -> Self {
        Self {
            drain: Drain::Requeue,
            ..Self::strike(scenario, id)
        }
    }
}

impl Jobs<'_> {
    /// Starts a waiting job on the nodes of the scheduler's last decision.
    pub fn start_attempt(
        &mut self,
        cx: &mut Context<'_>,
        nodes: &Nodes,
        queue_entry: Slot,
        plan: AttemptPlan,
    ) -> Result<(), RunError> {
        let (now, slot) = (cx.now(), cx.cluster.owner_of(queue_entry));
        self.tell_if_passed(cx, slot);
        self.end_waiting(cx, slot);
        cx.cluster.adopt_entry(queue_entry);
        if !cx.cluster.start(slot, cx.scheduler.allocation(), plan) {
            return Err(bad_placement(cx, slot));
        }
        cx.scheduler.note_start(&cx.cluster, slot);
        let (job, attempt) = (cx.cluster.job(slot), cx.cluster.attempt(slot));
        let entry = &mut self.entries[slot as usize];
        entry.phase = Phase::Running;
        entry.attempts = entry.attempts.saturating_add(1);
        entry.first_start.get_or_insert(now);
        cx.ledger.count_held(attempt, job.size(), 1);
        let end = now + plan.length.min(plan.expected);
        cx.agenda.ends.set(slot, end, job.serial);
        if let Some(min_runtime) = min_runtime(cx, slot) {
            cx.agenda.set(Event::Evictable(slot), now + min_runtime);
        }
        if let Some(watched) = self.watched.as_mut().filter(|watched| watched.0 == slot) {
            watched.1 = None;
        }
        if job.work.elastic.is_some() || !nodes.all_are_healthy() {
            self.begin_disturbed(cx, nodes, slot);
        }
        self.changes += 1;
        Ok(())
    }

    /// For an attempt that may not go as planned from its start.
    #[inline(never)]
    fn begin_disturbed(&mut self, cx: &mut Context<'_>, nodes: &Nodes, slot: Slot) {
        let elastic = cx.cluster.job(slot).work.elastic;
        if let Some(elastic) = elastic {
            self.begin_elastic(cx, slot, elastic.slices);
        }
        if !nodes.all_are_healthy() {
            self.check_health(cx, nodes, slot, cx.cluster.attempt(slot).allocation.words());
            self.update_rate(cx, slot);
        }
        if elastic.is_some() {
            self.change_size(cx, slot, None);
        }
    }

    /// Ends the attempts that complete or time out now.
    pub fn end_attempts(
        &mut self,
        cx: &mut Context<'_>,
        nodes: &mut Nodes,
    ) -> Result<(), RunError> {
        if let Some(slot) = self.too_disturbed {
            std::hint::cold_path();
            return Err(RunError(format!(
                "by {} s an attempt of job {} has changed its size or speed more than {} times; make the disruptions rarer, or the run shorter",
                cx.now(),
                cx.scenario.job_name(cx.cluster.job(slot).id),
                limits::SEGMENTS
            )));
        }
        while let Some(slot) = cx.agenda.ends.pop(cx.now()) {
            let plan = &cx.cluster.attempt(slot).plan;
            let is_done = match &self.entries[slot as usize].disturbed {
                Some(disturbed) => disturbed.segments.completion() <= cx.now(),
                None => plan.length <= plan.expected,
            };
            let outcome = if is_done {
                Outcome::Completed
            } else {
                Outcome::Timeout
            };
            self.end_attempt(cx, nodes, slot, outcome, None)?;
        }
        Ok(())
    }

    /// Ends the attempts on a node, or takes the slices on it from those that are elastic.
    pub fn clear_node(
        &mut self,
        cx: &mut Context<'_>,
        nodes: &mut Nodes,
        node: NodeId,
        by: Interruption,
    ) -> Result<(), RunError> {
        let (pool, index) = cx.locate(node);
        for slot in cx.cluster.attempts_on(pool, index) {
            if !self.shrink(cx, nodes, (slot, node), by) {
                self.cut(cx, nodes, slot, by.outcome(), Some(by))?;
            }
        }
        Ok(())
    }

    /// Ends an attempt for another job's sake, on the terms of its QOS or partition.
    pub fn evict(
        &mut self,
        cx: &mut Context<'_>,
        nodes: &mut Nodes,
        slot: Slot,
        by: JobId,
    ) -> Result<(), RunError> {
        let fate = Terms::of(cx.scenario, cx.cluster.job(slot))
            .fate
            .unwrap_or(VictimFate::Requeued);
        self.cut(
            cx,
            nodes,
            slot,
            Outcome::Evicted { by: Some(by), fate },
            None,
        )
    }

    /// Ends an attempt before its time.
    pub fn cut(
        &mut self,
        cx: &mut Context<'_>,
        nodes: &mut Nodes,
        slot: Slot,
        outcome: Outcome,
        interruption: Option<Interruption>,
    ) -> Result<(), RunError> {
        cx.agenda.ends.cancel(slot);
        self.end_attempt(cx, nodes, slot, outcome, interruption)
    }

    fn end_attempt(
        &mut self,
        cx: &mut Context<'_>,
        nodes: &mut Nodes,
        slot: Slot,
        outcome: Outcome,
        interruption: Option<Interruption>,
    ) -> Result<(), RunError> {
        cx.scheduler.note_stop(&cx.cluster, slot);
        if let Some(host) = &mut cx.scheduler.host {
            std::hint::cold_path();
            host.note_cut(&cx.cluster, slot, outcome);
        }
        if !cx.cluster.in_grace.is_empty() {
            std::hint::cold_path();
            cx.agenda.cancel(Event::GraceEnd(slot));
        }
        cx.cluster.stop(slot);
        cx.limit_waits.holding_changes(&cx.cluster, slot);
        nodes.hear_of_release(cx, slot);
        if min_runtime(cx, slot).is_some() {
            cx.agenda.cancel(Event::Evictable(slot));
        }
        self.changes += 1;
        let attempt = cx.cluster.attempt(slot);
        cx.ledger.count_held(attempt, attempt.size, -1);
        match self.settle_plain(cx, slot, outcome) {
            Some(history) => self.finish_with(cx, slot, JobState::Completed, &history),
            None => self.close_attempt(cx, slot, outcome, interruption)?,
        }
        Ok(())
    }

    /// For an attempt that has released its nodes.
    #[inline(never)]
    fn close_attempt(
        &mut self,
        cx: &mut Context<'_>,
        slot: Slot,
        outcome: Outcome,
        interruption: Option<Interruption>,
    ) -> Result<(), RunError> {
        let disturbed = self.entries[slot as usize].disturbed.take();
        if let Some(disturbed) = &disturbed {
            cx.ledger
                .count_rate(&disturbed.segments.rate(), -1, cx.cluster.now);
            self.undersized.remove(&slot);
        }
        let attempt = cx.cluster.attempt(slot);
        if matches!(outcome, Outcome::Evicted { .. }) && attempt.start == cx.now() {
            self.undo_start(cx, slot);
            return Ok(());
        }
        let plan = disturbed
            .as_ref()
            .map_or(&attempt.plan, |it| &it.segments.plan);
        let entry = &mut self.entries[slot as usize];
        let history = entry.history.get_or_insert_default();
        history.pool = attempt.pools.first().copied();
        history.checkpoint_interval = checkpoint_interval(plan);
        let may_keep_quick_checkpoint = interruption.is_some_and(|by| by.cause == Cause::Failure)
            && cx.cluster.job(slot).work.quick_interval > Micros::ZERO
            && entry.spec.details().retries_left != Some(0);
        let mut holdings = std::mem::take(&mut self.holdings);
        holdings.clear();
        let (segments, slices) = match disturbed {
            Some(disturbed) => (disturbed.segments, disturbed.slices),
            None => (self.planned_segments(cx, slot), None),
        };
        if let Some(slices) = slices {
            holdings = slices.close(cx, slot, outcome);
        } else if may_keep_quick_checkpoint
            || attempt.pools.len() > 1
            || cx.observer.wants_attempts()
        {
            let stay = |_| (attempt.start..cx.now(), outcome);
            add_holdings(&cx.scenario.pools, &attempt.allocation, stay, &mut holdings);
        }
        let ended = Ended {
            slot,
            outcome,
            interruption,
            segments,
            holdings,
            keeps_quick_checkpoint: false,
        };
        if !may_keep_quick_checkpoint {
            return self.conclude(cx, ended);
        }
        self.entries[slot as usize].phase = Phase::Interrupted;
        self.interrupted.push(ended);
        cx.agenda.set(Event::FailuresCounted, cx.now());
        Ok(())
    }

    /// A quick checkpoint lies in the other nodes' memory, so it survives the loss of one node.
    pub fn conclude_failed(&mut self, cx: &mut Context<'_>, nodes: &Nodes) -> Result<(), RunError> {
        let failed = nodes.faulty_or_failing(cx.now());
        for mut ended in std::mem::take(&mut self.interrupted) {
            ended.keeps_quick_checkpoint = ended.lost_one_of_several(&failed, cx.now());
            self.conclude(cx, ended)?;
        }
        Ok(())
    }

    /// Settles an ended attempt, and ends its job or has it wait again.
    #[inline]
    fn conclude(&mut self, cx: &mut Context<'_>, ended: Ended) -> Result<(), RunError> {
        let (slot, outcome, interruption) = (ended.slot, ended.outcome, ended.interruption);
        self.settle(cx, ended);
        let entry = &mut self.entries[slot as usize];
        let state = match (outcome, interruption) {
            (Outcome::Completed, _) => Some(JobState::Completed),
            (Outcome::Timeout, _) => Some(JobState::Timeout),
            (Outcome::Unfinished, _) => Some(JobState::Unfinished),
            (
                Outcome::Evicted {
                    fate: VictimFate::Cancelled,
                    ..
                },
                _,
            ) => Some(JobState::Terminated),
            (_, Some(by)) if by.cause == Cause::Failure => {
                let retries = &mut entry.spec.details_mut().retries_left;
                let is_last = *retries == Some(0);
                *retries = retries.map(|left| left.saturating_sub(1));
                is_last.then_some(JobState::Failed)
            }
            (_, Some(by)) if by.drain == Drain::Terminate => Some(JobState::Terminated),
            _ => None,
        };
        if let Some(state) = state {
            self.finish(cx, slot, state);
            return Ok(());
        }
        let history = entry.history.get_or_insert_default();
        history.cut_at = Some(cx.now());
        history.cut_by = interruption.and_then(|by| Some(by.disruption? as u32));
        let saved = entry.spec.runtime - cx.cluster.job(slot).work.remaining;
        if saved > history.most_saved {
            (history.most_saved, history.fruitless_cuts) = (saved, 0);
        } else if interruption.is_some() {
            history.fruitless_cuts = history.fruitless_cuts.saturating_add(1);
        }
        if history.fruitless_cuts >= limits::FRUITLESS_CUTS && cx.scenario.horizon.is_none() {
            return Err(RunError(format!(
                "job {} was cut {} times in a row with nothing saved, and may never finish; give it a shorter `checkpoint_interval` or a `max_retries`, or set a `horizon`",
                cx.scenario.job_name(cx.cluster.job(slot).id),
                limits::FRUITLESS_CUTS
            )));
        }
        self.begin_waiting(cx, slot, Hold::RequeueDelay);
        Ok(())
    }

    /// A job that is evicted in the instant that starts it has not started, and waits as before.
    fn undo_start(&mut self, cx: &mut Context<'_>, slot: Slot) {
        let entry = &mut self.entries[slot as usize];
        entry.attempts -= 1;
        entry.phase = Phase::Queued;
        if entry.attempts > 0 {
            entry.history.get_or_insert_default().cut_at = Some(cx.now());
        } else {
            entry.first_start = None;
            self.plan_expiry(cx, slot);
        }
        self.count_waiting(cx, slot, 1);
        self.enqueue(cx, slot);
    }
}

#[cold]
pub fn bad_placement(cx: &Context<'_>, slot: Slot) -> RunError {
    let (now, job) = (cx.now(), cx.scenario.job_name(cx.cluster.job(slot).id));
    let policy = &cx.scenario.scheduler.placement;
    RunError(format!(
        "at {now} s, with placement `{policy}`, job {job} was given nodes that are not free or are over its quota"
    ))
}

/// How long an attempt is safe from eviction, where that matters.
#[inline]
fn min_runtime(cx: &Context<'_>, slot: Slot) -> Option<Micros> {
    let evicts = !cx.scenario.scheduler.eviction.is_empty();
    if !evicts {
        return None;
    }
    std::hint::cold_path();
    let terms = Terms::of(cx.scenario, cx.cluster.job(slot));
    Some(terms.min_runtime).filter(|&time| time > Micros::ZERO)
}
