//! Jobs as they arrive, each drawn only when its time has come. Only those of fillers and services
//! depend on the run.

mod bursts;
mod defaults;
mod fields;
mod holds;
mod rate;
mod replay;

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};

use super::jobs::JobSpec;
use crate::cluster::{Cluster, Slot};
use crate::model::{self, JobId, Micros, Replicas, Stream, Workload};
use bursts::Bursts;
use fields::Fields;
use holds::Holds;
use rate::Spacing;
use replay::Replay;

/// All workloads' jobs by time, then declaration order.
pub struct Arrivals<'a> {
    sources: Vec<Source<'a>>,
    /// Each source's next submission, if it has one.
    coming: BinaryHeap<Reverse<(Micros, u32)>>,
    fillers: Vec<u32>,
    has_services: bool,
    /// The next job, once it has been drawn.
    drawn: Option<Slot>,
}

struct Source<'a> {
    fields: Fields<'a>,
    process: Process<'a>,
    bursts: Option<Box<Bursts<'a>>>,
    holds: Option<Box<Holds<'a>>>,
    /// Nothing is submitted after this.
    last: Micros,
    /// Generated jobs: how many there have been, and may be.
    made: u64,
    count: u64,
    /// The workloads that follow this one, and the job that it drew last.
    followers: Vec<u32>,
    latest: JobId,
}

enum Process<'a> {
    Trace(Box<Replay<'a>>),
    Spaced(Box<Spacing<'a>>),
    /// The jobs of the leading workload that have no follower yet.
    Follows(VecDeque<JobId>),
    AtOnce,
    Filler(Filler),
    Service(Service<'a>),
}

struct Service<'a> {
    replicas: &'a Replicas,
    /// Its jobs in the system.
    live: u32,
    /// These are not replaced, as the next would fare no better.
    rejected: u32,
}

struct Filler {
    /// How many more should be waiting.
    lacking: i64,
    rejected_in_a_row: u32,
    is_coming: bool,
}

impl<'a> Arrivals<'a> {
    pub fn new(cluster: &mut Cluster<'a>, root: Stream, replication: u32) -> Self {
        let mut arrivals = Self {
            sources: Vec::new(),
            coming: BinaryHeap::new(),
            fillers: Vec::new(),
            has_services: false,
            drawn: None,
        };
        for (id, workload) in (0..).zip(&cluster.scenario.workloads) {
            let mut source = Source::new(
                cluster,
                workload,
                root.named("workloads").named(&workload.name),
                replication,
            );
            arrivals.coming.extend(
                source
                    .time_of_next(workload.start)
                    .map(|time| Reverse((time, id))),
            );
            arrivals.fillers.extend(workload.is_filler().then_some(id));
            arrivals.has_services |= workload.replicas().is_some();
            if let model::Arrivals::Follows { leader } = workload.arrivals {
                arrivals.sources[leader].followers.push(id);
                arrivals.sources[leader].fields.is_followed = true;
            }
            arrivals.sources.push(source);
        }
        arrivals
    }

    /// [`Micros::NEVER`] if no job is to come, or only as a filler's are started.
    pub fn next_time(&self) -> Micros {
        self.coming.peek().map_or(Micros::NEVER, |next| next.0.0)
    }

    /// The slot of the next job, if it has been drawn.
    pub fn drawn(&self) -> Option<Slot> {
        self.drawn
    }

    /// Draws the next job, of which there must be one, into a vacant slot.
    pub fn draw(&mut self, cluster: &mut Cluster<'_>, slot: Slot, spec: &mut JobSpec) {
        let Reverse((time, id)) = self.coming.peek().copied().unwrap_or_default();
        self.sources[id as usize].draw(cluster, (slot, spec), id, time);
        self.drawn = Some(slot);
    }

    /// Moves on to the job after the one that was drawn.
    pub fn advance(&mut self) {
        self.drawn = None;
        let drawn = self.coming.peek().map(|next| next.0);
        if let Some(mut next) = self.coming.peek_mut() {
            let Reverse((time, id)) = *next;
            let source = &mut self.sources[id as usize];
            source.made += 1;
            if let Process::Service(service) = &mut source.process {
                service.live += 1;
            }
            // A filler goes on once it is known whether this job waits.
            let is_filler = matches!(source.process, Process::Filler(_));
            match (!is_filler).then(|| source.time_of_next(time)).flatten() {
                Some(time) => next.0.0 = time,
                None => _ = PeekMut::pop(next),
            }
        }
        let Some((time, id)) = drawn else { return };
        for place in 0..self.sources[id as usize].followers.len() {
            std::hint::cold_path();
            let Source {
                followers, latest, ..
            } = &self.sources[id as usize];
            let (follower, leader) = (followers[place], *latest);
            let source = &mut self.sources[follower as usize];
            if let Process::Follows(leaders) = &mut source.process
                && time <= source.last
            {
                self.coming
                    .extend(leaders.is_empty().then_some(Reverse((time, follower))));
                leaders.push_back(leader);
            }
        }
    }

    /// A filler's job was accepted or rejected at `time`.
    pub fn note_filler(&mut self, id: u32, is_accepted: bool, time: Micros) {
        if let Process::Filler(filler) = &mut self.sources[id as usize].process {
            filler.rejected_in_a_row = if is_accepted {
                0
            } else {
                filler.rejected_in_a_row + 1
            };
            filler.is_coming = false;
            self.top_up(id, time);
        }
    }

    pub fn count_waiting(&mut self, id: u32, change: i64) {
        if let Process::Filler(filler) = &mut self.sources[id as usize].process {
            filler.lacking -= change;
        }
    }

    /// Has the fillers replace the jobs that have left the queue.
    pub fn refill(&mut self, now: Micros) {
        (0..self.fillers.len()).for_each(|filler| self.top_up(self.fillers[filler], now));
    }

    fn top_up(&mut self, id: u32, now: Micros) {
        self.coming.extend(
            self.sources[id as usize]
                .time_of_next(now)
                .map(|time| Reverse((time, id))),
        );
    }

    pub fn live_replicas(&self, id: u32) -> u32 {
        match &self.sources[id as usize].process {
            Process::Service(service) => service.live,
            _ => 0,
        }
    }

    pub fn reject_replica(&mut self, id: u32) {
        if let Process::Service(service) = &mut self.sources[id as usize].process {
            (service.live, service.rejected) = (service.live - 1, service.rejected + 1);
        }
    }

    /// A replica has ended, so its service's next may be due sooner than was planned.
    pub fn replace_replica(&mut self, id: u32, now: Micros) {
        if let Process::Service(service) = &mut self.sources[id as usize].process {
            service.live -= 1;
            self.coming.retain(|next| next.0.1 != id);
            self.top_up(id, now);
        }
    }

    pub fn refills_without_end(&self) -> bool {
        self.has_services
            || (self.fillers.iter()).any(|&id| self.sources[id as usize].count == Source::ENDLESS)
    }
}

impl<'a> Source<'a> {
    const ENDLESS: u64 = u64::MAX;
    /// A filler whose jobs are rejected so many times in a row gives up.
    const REJECTIONS: u32 = 1_000;

    fn new(
        cluster: &mut Cluster<'a>,
        workload: &'a Workload,
        stream: Stream,
        replication: u32,
    ) -> Self {
        let before_horizon = cluster.scenario.horizon.unwrap_or(Micros::NEVER) - Micros::TICK;
        let last = workload
            .end
            .map_or(before_horizon, |end| end.min(before_horizon));
        let (process, count) = match &workload.arrivals {
            model::Arrivals::Trace { trace, resample } => (
                Process::Trace(Box::new(Replay::new(
                    workload,
                    trace,
                    resample.filter(|_| replication > 0),
                    stream,
                ))),
                None,
            ),
            model::Arrivals::Spaced {
                interarrival,
                count,
                shape,
            } => (
                Process::Spaced(Box::new(Spacing::new(
                    workload,
                    interarrival,
                    shape.as_deref(),
                    stream,
                ))),
                *count,
            ),
            model::Arrivals::Follows { .. } => (Process::Follows(VecDeque::new()), None),
            model::Arrivals::AtOnce { count } => (Process::AtOnce, Some(*count)),
            model::Arrivals::Backlog { waiting, count } => (
                Process::Filler(Filler {
                    lacking: (*waiting).into(),
                    rejected_in_a_row: 0,
                    is_coming: false,
                }),
                *count,
            ),
            model::Arrivals::Service(replicas) => (
                Process::Service(Service {
                    replicas,
                    live: 0,
                    rejected: 0,
                }),
                None,
            ),
        };
        let count = count.map_or(Self::ENDLESS, |count| {
            (count as f64 * workload.demand).round() as u64
        });
        Self {
            fields: Fields::new(cluster, workload, stream),
            process,
            bursts: Bursts::new(workload, stream).map(Box::new),
            holds: workload
                .holds
                .as_deref()
                .map(|rules| Box::new(Holds::new(rules, stream))),
            last,
            followers: Vec::new(),
            latest: JobId::default(),
            made: 0,
            count,
        }
    }

    /// Moves on to the job after the one at `time`.
    fn time_of_next(&mut self, time: Micros) -> Option<Micros> {
        if self.made >= self.count {
            return None;
        }
        let next = match &mut self.process {
            Process::Trace(replay) => replay.advance(),
            _ if self.bursts.as_ref().is_some_and(|bursts| bursts.goes_on()) => Some(time),
            Process::Spaced(spacing) => spacing.next_after(time, self.last),
            Process::Follows(leaders) => leaders.front().map(|_| time),
            Process::AtOnce => Some(time),
            Process::Filler(filler) => {
                let is_due = !filler.is_coming
                    && filler.lacking > 0
                    && filler.rejected_in_a_row < Self::REJECTIONS;
                filler.is_coming |= is_due;
                is_due.then_some(time)
            }
            Process::Service(service) => {
                let taken = service.live + service.rejected;
                service.replicas.first(time, |wanted| wanted > taken)
            }
        };
        next.filter(|&next| next <= self.last)
    }

    fn draw(
        &mut self,
        cluster: &mut Cluster<'_>,
        (slot, spec): (Slot, &mut JobSpec),
        workload: u32,
        submit: Micros,
    ) {
        let (row, id) = match &self.process {
            Process::Trace(replay) => {
                let (index, copy, row) = replay.current();
                (
                    Some(row),
                    JobId {
                        workload,
                        index,
                        copy,
                    },
                )
            }
            _ => (
                None,
                JobId {
                    workload,
                    index: self.made as u32,
                    copy: 0,
                },
            ),
        };
        let spread = self
            .bursts
            .as_mut()
            .and_then(|bursts| bursts.prepare(&mut self.fields));
        let leader = match &mut self.process {
            Process::Follows(leaders) => leaders.pop_front(),
            _ => None,
        };
        self.latest = id;
        self.fields
            .draw(cluster, (slot, spec), id, submit, row, leader);
        let job = cluster.job_mut(slot);
        if let Some((runtime, weight)) = spread {
            std::hint::cold_path();
            spec.runtime += (runtime - spec.runtime).scaled(weight);
            job.work.remaining = spec.runtime;
        }
        if let Some(holds) = &mut self.holds {
            std::hint::cold_path();
            spec.details_mut().not_before = holds.draw(job, spec.runtime);
        }
    }
}
