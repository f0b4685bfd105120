//! The order of the queue.

mod fair_tree;
mod fairshare;
mod simple;

use super::Job;
use crate::cluster::{Cluster, Slot};
use crate::model::{Micros, Scenario};

/// Puts waiting jobs in order.
pub trait Order {
    /// A job with a lower key goes first; ties go by first submit time, then input order.
    ///
    /// It is asked once each time a job joins the queue, and the key holds while the job waits.
    /// With `eviction = ["order"]` it is also asked of running jobs. NaN is an error.
    fn key(&self, job: &Job<'_>) -> f64;
}

type Make = fn(&Scenario) -> Box<dyn Ranking>;

pub const BUILT_IN: &[(&str, Make)] = &[
    ("fifo", |_| Box::new(Keyed(Box::new(simple::Fifo)))),
    ("sjf", |_| Box::new(Keyed(Box::new(simple::ShortestFirst)))),
    ("priority", |_| {
        Box::new(Keyed(Box::new(simple::HighestPriority)))
    }),
    ("las", |_| Box::new(Keyed(Box::new(simple::LeastAttained)))),
    ("fairshare", |scenario| {
        Box::new(fairshare::FairShare::new(scenario))
    }),
];

/// A job's place in the order is `key + term`. The key stays while it waits; its group's term may move.
#[derive(Clone, Copy, Debug)]
pub struct Standing {
    pub key: i64,
    pub group: u32,
    pub term: i64,
}

/// An order that may also change with time and use.
pub trait Ranking {
    fn standing(&mut self, cluster: &Cluster<'_>, slot: Slot) -> Standing;

    /// Hears that the job's attempt begins or ends now.
    fn charge(&mut self, _cluster: &Cluster<'_>, _slot: Slot, _running: bool) {}

    /// Brings the queue's terms up to date, before a pass.
    fn refresh(&mut self, _cluster: &mut Cluster<'_>) {}

    /// Whether a waiting job's standing has run out, so that it must be filed again.
    fn is_outdated(&self, _cluster: &Cluster<'_>, _slot: Slot, _group: u32) -> bool {
        false
    }

    /// How often the order changes by itself, if it does.
    fn period(&self) -> Option<Micros> {
        None
    }
}

pub struct Keyed<O: ?Sized>(pub Box<O>);

impl<O: Order + ?Sized> Ranking for Keyed<O> {
    fn standing(&mut self, cluster: &Cluster<'_>, slot: Slot) -> Standing {
        // Adding 0 makes −0 and 0 one key. The bits of a negative float rise as it falls.
        let bits = (self.0.key(&Job::new(cluster, slot)) + 0.0).to_bits() as i64;
        Standing {
            key: if bits < 0 { bits ^ i64::MAX } else { bits },
            group: 0,
            term: 0,
        }
    }
}
