//! What a disruption's strikes do to nodes and to the attempts on them.

use std::collections::VecDeque;

use super::agenda::Event;
use super::engine::Sim;
use super::nodes::{Path, Trouble};
use super::rollout::Wave;
use super::strikes::{Strike, Strikes};
use super::{Observer, RunError};
use crate::model::{Cause, Disruption, Drain, Micros, NodeId, Outcome, Scenario, Stream, limits};

/// One disruption's strikes, on their way from being drawn to striking.
pub struct Striker<'a> {
    source: Strikes<'a>,
    next: Option<Strike>,
    /// Those whose notice has begun, and whether their nodes were given it.
    announced: VecDeque<(Strike, bool)>,
    wave: Option<Wave>,
}

impl<'a> Striker<'a> {
    pub fn new(scenario: &'a Scenario, disruption: &'a Disruption, root: Stream) -> Self {
        let mut source = Strikes::new(scenario, disruption, root);
        Self {
            next: source.next(),
            source,
            announced: VecDeque::new(),
            wave: disruption.rollout.map(Wave::new),
        }
    }

    /// Whether a rollout is under way.
    pub fn is_rolling(&self) -> bool {
        self.wave.as_ref().is_some_and(Wave::is_under_way)
    }

    /// Whether a rollout can take its next step at once.
    fn is_rolling_on(&self) -> bool {
        self.wave.as_ref().is_some_and(Wave::has_room_for_next)
    }
}

impl<O: Observer> Sim<'_, O> {
    pub fn plan_notice(&mut self, disruption: usize) {
        if let Some(next) = &self.strikers[disruption].next {
            let time = (next.time - self.scenario.disruptions[disruption].notice).max(self.now());
            self.agenda.set(Event::Notice(disruption), time);
        }
    }

    fn plan_strikes(&mut self, disruption: usize, time: Micros) {
        let is_unplanned = self.scenario.disruptions[disruption].cause.is_unplanned();
        self.agenda.set(
            if is_unplanned {
                Event::UnplannedStrikes(disruption)
            } else {
                Event::PlannedStrikes(disruption)
            },
            time,
        );
    }

    /// Announces the strikes that are within the disruption's notice, which may be none.
    pub fn give_notice(&mut self, disruption: usize) -> Result<(), RunError> {
        let (settings, now) = (&self.scenario.disruptions[disruption], self.now());
        while let Some(strike) = self.strikers[disruption]
            .next
            .take_if(|strike| strike.time - settings.notice <= now)
        {
            let striker = &mut self.strikers[disruption];
            striker.next = striker.source.next();
            let nodes = strike.nodes(settings);
            let has_notice = strike.time > now
                && striker
                    .wave
                    .as_mut()
                    .is_none_or(|wave| wave.is_in_first(&strike, nodes.clone().count()));
            if has_notice {
                nodes.for_each(|node| self.change_notice(node, Some(strike.time)));
            }
            if self.strikers[disruption].announced.is_empty()
                && !self.strikers[disruption].is_rolling_on()
            {
                self.plan_strikes(disruption, strike.time);
            }
            self.strikers[disruption]
                .announced
                .push_back((strike, has_notice));
            if self.strikers[disruption].announced.len() > limits::PENDING_STRIKES {
                return Err(RunError(format!(
                    "disruption `{}` has too many strikes at once, or within its notice; lengthen its interval",
                    settings.name
                )));
            }
        }
        self.plan_notice(disruption);
        Ok(())
    }

    pub fn strike_due(&mut self, disruption: usize) -> Result<(), RunError> {
        let (settings, now) = (&self.scenario.disruptions[disruption], self.now());
        while let Some((strike, has_notice)) = self.strikers[disruption]
            .announced
            .pop_front_if(|(strike, _)| strike.time <= now)
        {
            if has_notice {
                strike
                    .nodes(settings)
                    .for_each(|node| self.change_notice(node, None));
            }
            match &mut self.strikers[disruption].wave {
                Some(wave) => {
                    self.counts.background += 1;
                    wave.add(strike);
                }
                None => self.strike(disruption, &strike)?,
            }
        }
        while let Some(strike) = self.next_of_rollout(disruption) {
            self.strike(disruption, &strike)?;
        }
        let next = self.strikers[disruption]
            .announced
            .front()
            .map_or(Micros::NEVER, |(strike, _)| strike.time);
        self.plan_strikes(disruption, next);
        self.check_background()
    }

    fn next_of_rollout(&mut self, disruption: usize) -> Option<Strike> {
        let (scenario, capacity) = (self.scenario, &self.cluster.capacity);
        let settings = &scenario.disruptions[disruption];
        let is_idle = |node| {
            let pool = scenario.pool_of(node);
            capacity[pool]
                .whole()
                .contains(node - scenario.pools[pool].first_node)
        };
        self.strikers[disruption]
            .wave
            .as_mut()?
            .take(|strike| strike.nodes(settings).all(is_idle))
    }

    fn strike(&mut self, disruption: usize, strike: &Strike) -> Result<(), RunError> {
        let settings = &self.scenario.disruptions[disruption];
        let path = Path {
            cause: settings.cause,
            disruption: Some(disruption),
            struck: self.now(),
            times: strike.times,
        };
        for node in strike.nodes(settings) {
            self.counts.background += 1;
            self.ledger.count_strike(disruption, path.struck);
            if let Some(wave) = &mut self.strikers[disruption].wave {
                wave.begin_node();
            }
            let (pool, _) = self.locate(node);
            let has_same = |trouble: &Trouble| {
                trouble
                    .planned
                    .iter()
                    .any(|other| other.disruption == Some(disruption))
            };
            if !self.pools[pool].in_service
                || self
                    .troubles
                    .get(&node)
                    .is_some_and(|trouble| trouble.is_scaled_down() || has_same(trouble))
            {
                self.strike_over(disruption, false);
            } else if settings.cause.is_unplanned() {
                self.strike_unplanned(node, path, settings.drain)?;
            } else {
                self.strike_planned(node, path, disruption)?;
            }
        }
        Ok(())
    }

    pub fn strike_unplanned(
        &mut self,
        node: NodeId,
        path: Path,
        drain: Drain,
    ) -> Result<(), RunError> {
        if self.trouble(node).out.is_some() {
            // One that would be over before the last in line has no effect.
            let end = |path: &Path| path.struck + path.times[path.cause.main_step()];
            let line = &mut self.trouble(node).unplanned;
            match path
                .disruption
                .filter(|_| line.back().is_some_and(|last| end(last) >= end(&path)))
            {
                Some(disruption) => self.strike_over(disruption, false),
                None => self.trouble(node).unplanned.push_back(path),
            }
            return Ok(());
        }
        self.clear_node(node, path.cause, path.disruption, drain)?;
        self.begin_path(node, path);
        Ok(())
    }

    fn strike_planned(
        &mut self,
        node: NodeId,
        path: Path,
        disruption: usize,
    ) -> Result<(), RunError> {
        let (settings, now) = (&self.scenario.disruptions[disruption], self.now());
        let (pool, index) = self.locate(node);
        if settings.drain != Drain::TaskCompletion {
            self.clear_node(node, path.cause, path.disruption, settings.drain)?;
        } else if let Some(timeout) = settings
            .drain_timeout
            .filter(|_| !self.cluster.capacity[pool].is_empty(index))
        {
            // A disable that is over by then has no one to hurry.
            if path.cause != Cause::Disable || timeout < path.times[0] {
                self.agenda.set(
                    Event::DrainTimeout {
                        disruption,
                        node,
                        struck: now,
                    },
                    now + timeout,
                );
            }
        }
        if path.cause == Cause::Disable {
            self.disable(node, disruption, now + path.times[0]);
        } else {
            self.trouble(node).planned.push_back(path);
            self.check_drained(node);
            self.refresh(node);
        }
        Ok(())
    }

    pub fn time_drain_out(
        &mut self,
        disruption: usize,
        node: NodeId,
        struck: Micros,
    ) -> Result<(), RunError> {
        let cause = self.scenario.disruptions[disruption].cause;
        let still_waits = |trouble: &Trouble| {
            trouble
                .planned
                .iter()
                .any(|path| (path.disruption, path.struck) == (Some(disruption), struck))
        };
        if cause == Cause::Disable || self.troubles.get(&node).is_some_and(still_waits) {
            self.clear_node(node, cause, Some(disruption), Drain::Requeue)?;
        }
        Ok(())
    }

    /// Ends the attempts on a node.
    pub fn clear_node(
        &mut self,
        node: NodeId,
        cause: Cause,
        disruption: Option<usize>,
        drain: Drain,
    ) -> Result<(), RunError> {
        let (pool, index) = self.locate(node);
        let slots = self.cluster.attempts_on(pool, index);
        slots
            .into_iter()
            .try_for_each(|slot| self.cut(slot, Outcome::Struck { cause, disruption }, Some(drain)))
    }

    /// A node is done with a strike: it is back, or the strike came to nothing.
    pub fn strike_over(&mut self, disruption: usize, was_served: bool) {
        let now = self.now();
        self.ledger.count_strike_over(disruption, was_served, now);
        let striker = &mut self.strikers[disruption];
        striker.wave.iter_mut().for_each(Wave::end_node);
        if striker.is_rolling_on() {
            self.plan_strikes(disruption, now);
        }
    }
}
