//! Which of the nodes with room a job gets.

mod best_fit;
mod consecutive;
mod first_fit;
mod leaf;
mod least_loaded;
mod offer;
mod placer;
mod spread;

use crate::model::PlacementKind;
pub use offer::{FreeNode, Offer};
pub use placer::Placer;

/// Chooses among the nodes that have room for a job. Whether it fits is not its to decide.
///
/// It is also asked about starts that are only being weighed, so the same offer must always get
/// the same answer. A slice that is wired (`optical` or `fixed`) takes its domains without asking.
pub trait Placement {
    /// Takes [`Offer::needed`] nodes from the offer. Taking any other number is an error.
    fn place(&self, offer: &mut Offer<'_>);

    /// Which topology domain the offer is made from.
    fn domain(&self) -> DomainChoice {
        DomainChoice::Lowest
    }
}

/// Which of the topology domains with room for a slice it goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DomainChoice {
    /// The lowest-numbered, if the job has `within`; else the offer is of the whole pool.
    Lowest,
    /// The one with most free, if the job has `within`; else the offer is of the whole pool.
    Emptiest,
    /// Of the smallest level at which any has room, the one with least free.
    Tightest,
}

pub fn built_in(kind: PlacementKind) -> Box<dyn Placement> {
    match kind {
        PlacementKind::FirstFit => Box::new(first_fit::FirstFit),
        PlacementKind::BestFit => Box::new(best_fit::BestFit),
        PlacementKind::Spread => Box::new(spread::Spread),
        PlacementKind::LeastLoaded => Box::new(least_loaded::LeastLoaded),
        PlacementKind::Topology => Box::new(leaf::Leaf),
        PlacementKind::Consecutive => Box::new(consecutive::Consecutive::default()),
    }
}
