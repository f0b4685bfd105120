//! Indexed state: free capacity, the queue and the running attempts, with the one rule for what fits.
//!
//! Only `sim` changes it for good. The scheduler tries things out on it, and undoes them.

mod accounts;
mod bitset;
mod capacity;
mod fit;
mod forecast;
mod job;
mod kinds;
mod lane;
mod notices;
mod queue;
mod running;
mod shape;
mod state;
mod stock;
mod tiers;
mod walk;

pub use bitset::{BitSet, Word};
pub use capacity::{Allocation, Capacity, Closed, PartHold, WholeHold};
pub use fit::{Region, Space};
pub use forecast::Question;
pub use job::Job;
pub use kinds::{Request, Site};
pub use lane::Rank;
pub use queue::{Filing, Head, LaneId, LaneKey};
pub use running::Attempt;
pub use shape::{Extras, Piece, Pieces, Shape};
pub use state::Cluster;
pub use walk::{Visit, Walk};

/// Where a job's data lies from its submission to its end. The slot is then used again.
pub type Slot = u32;
