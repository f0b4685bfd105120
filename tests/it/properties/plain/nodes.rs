//! Strikes, and the nodes' ways through their states.

use std::collections::VecDeque;

use super::Plain;
use crate::properties::records::Outage;
use crate::properties::world::{Disruption, NEVER, Strike, Time, World, path};

#[derive(Clone, Default)]
pub struct Node {
    /// Its place in the outages, when its state ends, and how long its main state lasts.
    out: Option<(usize, Time, Time)>,
    /// Strikes that wait their turn.
    unplanned: VecDeque<Blow>,
    planned: VecDeque<Blow>,
    disables: Vec<Blow>,
    /// When it reaches `max_lifetime`.
    expires: Option<Time>,
    is_overdue: bool,
    is_delivered: bool,
    is_retired: bool,
}

/// A strike on one node.
#[derive(Clone, Copy, PartialEq)]
struct Blow {
    disruption: usize,
    struck: Time,
    duration: Time,
}

pub struct Striker {
    coming: VecDeque<Strike>,
    /// Those that wait for room in a rollout.
    line: Vec<Strike>,
    /// When each drain times out, and on which node.
    timeouts: Vec<(Time, usize, Blow)>,
}

impl Striker {
    pub fn new(world: &World, disruption: &Disruption) -> Self {
        Self {
            coming: world.strikes(disruption).into(),
            line: Vec::new(),
            timeouts: Vec::new(),
        }
    }
}

impl Plain<'_> {
    pub(super) fn is_ready(&self, node: usize) -> bool {
        self.world.pool_of(node).in_service(self.now) && self.nodes[node].out.is_none()
    }

    pub(super) fn takes_work(&self, node: usize) -> bool {
        let own = &self.nodes[node];
        self.is_ready(node) && own.planned.is_empty() && own.disables.is_empty()
    }

    fn is_empty(&self, node: usize) -> bool {
        !self.running.iter().any(|running| running.is_on(node))
    }

    /// The first strike of which the node has notice.
    pub(super) fn deadline(&self, node: usize) -> Time {
        let all = self.strikers.iter().zip(&self.world.disruptions);
        let announced = all.flat_map(|(striker, disruption)| {
            let coming = striker.coming.iter();
            coming.take_while(|strike| strike.time - disruption.notice <= self.now)
        });
        let own = announced.filter(|strike| strike.has_notice && strike.nodes.contains(&node));
        own.map(|strike| strike.time).min().unwrap_or(NEVER)
    }

    pub(super) fn node_times(&self) -> Vec<Time> {
        let mut times = Vec::new();
        for pool in &self.world.pools {
            times.extend(pool.end.into_iter().chain([pool.start]));
        }
        for node in &self.nodes {
            times.extend(node.out.map(|out| out.1).into_iter().chain(node.expires));
            times.extend(node.disables.iter().map(|own| own.struck + own.duration));
        }
        for (striker, disruption) in self.strikers.iter().zip(&self.world.disruptions) {
            let strikes = striker.coming.iter().map(|strike| strike.time);
            times.extend(strikes.flat_map(|time| [time, time - disruption.notice]));
            times.extend(striker.timeouts.iter().map(|timeout| timeout.0));
        }
        times
    }

    /// Does the first thing that is due, in the order of an instant, and says whether there was any.
    pub(super) fn change_nodes(&mut self) -> bool {
        let (world, now) = (self.world, self.now);
        for (number, node) in self.nodes.iter_mut().enumerate() {
            let pool = world.pool_of(number);
            if now >= pool.start && !std::mem::replace(&mut node.is_delivered, true) {
                node.expires = pool.lifetime.map(|lifetime| now + lifetime);
            }
            node.disables.retain(|own| own.struck + own.duration > now);
        }
        let find = |is_due: &dyn Fn(usize, &Node) -> bool| {
            (0..self.nodes.len()).find(|&node| is_due(node, &self.nodes[node]))
        };
        let due = |is_unplanned| {
            (0..self.strikers.len()).find(|&number| {
                let next = self.strikers[number].coming.front();
                world.disruptions[number].is_unplanned() == is_unplanned
                    && (next.is_some_and(|next| next.time == now) || self.rolls_on(number))
            })
        };
        let timeout = |(number, striker): (usize, &Striker)| {
            let due = striker.timeouts.iter().filter(|timeout| timeout.0 == now);
            due.min_by_key(|timeout| timeout.1)
                .map(|timeout| (number, *timeout))
        };
        if let Some(node) = find(&|_, own| own.out.is_some_and(|out| out.1 == now)) {
            self.next_state(node);
        } else if let Some(node) =
            find(&|node, own| !own.is_retired && world.pool_of(node).end == Some(now))
        {
            self.clear(node, "expiry", None);
            self.nodes[node] = Node {
                is_delivered: true,
                is_retired: true,
                ..Node::default()
            };
        } else if let Some(number) = due(true) {
            self.strike_all(number);
        } else if let Some(node) = find(&|_, own| own.expires == Some(now)) {
            self.nodes[node].expires = None;
            self.nodes[node].is_overdue = true;
            if self.is_ready(node) {
                self.clear(node, "expiry", None);
                self.go_out(node, None, 0);
            }
        } else if let Some(number) = due(false) {
            self.strike_all(number);
        } else if let Some((number, due)) = self.strikers.iter().enumerate().find_map(timeout) {
            self.strikers[number].timeouts.retain(|own| *own != due);
            let ((_, node, blow), disruption) = (due, &world.disruptions[number]);
            let own = &self.nodes[node];
            if own.planned.contains(&blow) || own.disables.contains(&blow) {
                self.clear(node, disruption.cause, Some(disruption));
            }
        } else {
            let drained = self.drained();
            for &node in &drained {
                let blow = self.nodes[node].planned.pop_front().unwrap();
                self.go_out(node, Some(blow.disruption), blow.duration);
            }
            return !drained.is_empty();
        }
        true
    }

    /// The nodes on which a planned path can begin.
    pub(super) fn drained(&self) -> Vec<usize> {
        let can_begin = |&node: &usize| {
            !self.nodes[node].planned.is_empty() && self.is_ready(node) && self.is_empty(node)
        };
        (0..self.nodes.len()).filter(can_begin).collect()
    }

    fn rolls_on(&self, number: usize) -> bool {
        let busy = |node: &Node| {
            let waiting = node.planned.iter().chain(&node.disables);
            let out = node.out.and_then(|out| self.outages[out.0].disruption);
            let all = waiting.map(|blow| blow.disruption).chain(out);
            all.filter(|&own| own == number).count()
        };
        let most = self.world.disruptions[number]
            .max_parallel
            .unwrap_or(usize::MAX);
        !self.strikers[number].line.is_empty() && self.nodes.iter().map(busy).sum::<usize>() < most
    }

    fn strike_all(&mut self, number: usize) {
        let (disruption, now) = (&self.world.disruptions[number], self.now);
        let striker = &mut self.strikers[number];
        while let Some(strike) = striker.coming.pop_front_if(|strike| strike.time == now) {
            if striker.line.iter().all(|other| other.nodes != strike.nodes) {
                striker.line.push(strike);
            }
        }
        while self.rolls_on(number) {
            let is_idle = |node| self.takes_work(node) && self.is_empty(node);
            let mut line = self.strikers[number].line.iter();
            let idle = line.position(|strike| strike.nodes.clone().all(is_idle));
            let chooses = disruption.idle_first && disruption.max_parallel.is_some();
            let strike = self.strikers[number]
                .line
                .remove(idle.filter(|_| chooses).unwrap_or(0));
            let blow = Blow {
                disruption: number,
                struck: now,
                duration: strike.duration,
            };
            strike.nodes.for_each(|node| self.strike(node, blow));
        }
    }

    fn strike(&mut self, node: usize, blow: Blow) {
        let disruption = &self.world.disruptions[blow.disruption];
        let mut planned = self.nodes[node].planned.iter();
        let is_repeat = planned.any(|other| other.disruption == blow.disruption);
        if is_repeat || !self.world.pool_of(node).in_service(self.now) {
            return;
        }
        if disruption.drain != "taskCompletion" {
            self.clear(node, disruption.cause, Some(disruption));
        }
        let is_disable = disruption.cause == "disable";
        if let Some(timeout) = disruption.drain_timeout
            && !self.is_empty(node)
            && (!is_disable || timeout < blow.duration)
        {
            let timeouts = &mut self.strikers[blow.disruption].timeouts;
            timeouts.push((self.now + timeout, node, blow));
        }
        let own = &mut self.nodes[node];
        if is_disable {
            own.disables
                .extend(Some(blow).filter(|_| blow.duration > 0));
        } else if !disruption.is_unplanned() {
            own.planned.push_back(blow);
        } else if own.out.is_some() {
            own.unplanned.push_back(blow);
        } else {
            self.go_out(node, Some(blow.disruption), blow.duration);
        }
    }

    fn clear(&mut self, node: usize, cause: &str, disruption: Option<&Disruption>) {
        while let Some(running) = self.running.iter().find(|running| running.is_on(node)) {
            let job = running.job;
            self.stop(job, cause, disruption.map_or(0, |own| own.notice));
            let attempts = self.jobs[job].attempts.iter();
            let failures = attempts.filter(|own| own.outcome == "failure").count() as i64;
            if failures > self.world.jobs[job].max_retries.unwrap_or(i64::MAX) {
                self.finish(job, "failed");
            } else if disruption.is_some_and(|own| own.drain == "terminate") {
                self.finish(job, "terminated");
            }
        }
    }

    /// With no disruption, the node expires.
    fn go_out(&mut self, node: usize, disruption: Option<usize>, duration: Time) {
        self.nodes[node].out = Some((self.outages.len(), self.now, duration));
        self.outages.push(Outage {
            node,
            cause: disruption.map_or("expiry", |own| self.world.disruptions[own].cause),
            disruption,
            times: Vec::new(),
        });
        self.next_state(node);
    }

    fn next_state(&mut self, node: usize) {
        let (pool, own, now) = (self.world.pool_of(node), &mut self.nodes[node], self.now);
        let (place, _, duration) = own.out.take().unwrap();
        let outage = &mut self.outages[place];
        let (states, main) = path(outage.cause);
        for (step, state) in states.iter().enumerate().skip(outage.times.len()) {
            outage.times.push(now);
            let length = if Some(step) == main {
                duration
            } else {
                pool.transition(state)
            };
            if length > 0 {
                own.out = Some((place, now + length, duration));
                return;
            }
        }
        outage.times.push(now);
        if states.contains(&"CREATING") {
            (own.expires, own.is_overdue) = (pool.lifetime.map(|lifetime| now + lifetime), false);
        }
        own.unplanned
            .retain(|blow| blow.struck + blow.duration > now);
        if let Some(blow) = own.unplanned.pop_front() {
            self.go_out(
                node,
                Some(blow.disruption),
                blow.struck + blow.duration - now,
            );
        } else if own.is_overdue {
            self.go_out(node, None, 0);
        }
    }
}
