//! A node that is partly held over a stretch of time.

use crate::cluster::{CpuMem, Piece, Span};
use crate::model::{Amount, Micros};

/// Throughout its span, it is left out of the count of empty nodes.
#[derive(Clone, Debug)]
pub struct SharedNode {
    /// `None` for a node that only reservations use, which may be any of its cell.
    pub node: Option<u32>,
    pub cell: u32,
    pub span: Span,
    /// No piece may end later.
    pub deadline: Micros,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug)]
pub struct Item {
    span: Span,
    /// A share counts as a whole accelerator, but only from when the others on it have ended.
    accelerators: u32,
    held_from: Micros,
    cpu_mem: CpuMem,
    label: Option<u32>,
}

impl SharedNode {
    pub fn new(node: Option<u32>, cell: u32, start: Micros, deadline: Micros) -> Self {
        Self {
            node,
            cell,
            span: start..start,
            deadline,
            items: Vec::new(),
        }
    }

    /// Adds a piece, and returns the time by which that lengthens the span. A running share has a `label`.
    pub fn add(&mut self, piece: &Piece, label: Option<u32>, span: &Span) -> Span {
        let sharers = self
            .items
            .iter()
            .filter(|item| label.is_some() && item.label == label);
        let held_from = sharers
            .map(|item| item.span.end)
            .fold(span.start, Micros::max);
        self.items.push(Item {
            span: span.clone(),
            accelerators: piece.accelerators(),
            held_from,
            cpu_mem: piece.cpu_mem,
            label,
        });
        let added = self.span.end..span.end.min(self.deadline);
        self.span.end = self.span.end.max(added.end);
        added
    }

    /// The most that is held at any time of the span.
    fn peak(&self, span: &Span) -> (u32, CpuMem) {
        let rises = self
            .items
            .iter()
            .flat_map(|item| [item.span.start, item.held_from])
            .filter(|time| span.start < *time && *time < span.end);
        let (mut most, mut most_cpu_mem) = (0, CpuMem::default());
        for time in rises.chain([span.start]) {
            let (mut accelerators, mut cpu_mem) = (0, CpuMem::default());
            for item in self.items.iter().filter(|item| item.span.contains(&time)) {
                accelerators += if time >= item.held_from {
                    item.accelerators
                } else {
                    0
                };
                cpu_mem = cpu_mem.plus(item.cpu_mem);
            }
            most = most.max(accelerators);
            most_cpu_mem = most_cpu_mem.at_least(cpu_mem);
        }
        (most, most_cpu_mem)
    }

    pub fn is_overfull(&self, node: &Piece, span: &Span) -> bool {
        let (accelerators, cpu_mem) = self.peak(span);
        accelerators > node.accelerators() || cpu_mem.places_in(node.cpu_mem) == 0
    }

    /// How many times the piece could join it for a span that begins within its own.
    pub fn places(&self, node: &Piece, piece: &Piece, span: &Span) -> u64 {
        if !self.span.contains(&span.start) || span.end > self.deadline {
            return 0;
        }
        let (accelerators, cpu_mem) = self.peak(span);
        let unused = Amount::whole(node.accelerators().saturating_sub(accelerators).into());
        piece
            .places_in(unused)
            .min(piece.cpu_mem.places_in(node.cpu_mem.minus(cpu_mem)))
    }
}
