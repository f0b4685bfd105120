//! What must hold of any run, checked from its records alone.

mod books;
mod holdings;
mod lives;
mod outages;
mod scaling;

use super::records::Records;
use super::world::World;

pub fn check(world: &World, records: &Records) {
    lives::check(world, records);
    holdings::check(world, records);
    outages::check(world, records);
    scaling::check(world, records);
    books::check(world, records);
}
