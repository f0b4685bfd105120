//! How a job's request divides over the nodes of a pool.

use crate::model::{Amount, Pool, Wiring};

/// CPUs, in thousandths, and memory, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CpuMem {
    pub cpus: u64,
    pub memory: u64,
}

impl CpuMem {
    const NO_LIMIT: u64 = u64::MAX;
    pub const UNLIMITED: Self = Self {
        cpus: Self::NO_LIMIT,
        memory: Self::NO_LIMIT,
    };

    pub fn new(cpus: f64, memory: f64) -> Self {
        Self {
            cpus: (cpus * 1_000.0 + 0.5) as u64,
            memory: memory as u64,
        }
    }

    pub fn cpu_count(self) -> f64 {
        self.cpus as f64 / 1_000.0
    }

    pub fn is_none(self) -> bool {
        self == Self::default()
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            cpus: self.cpus.saturating_add(other.cpus),
            memory: self.memory.saturating_add(other.memory),
        }
    }

    pub fn minus(self, other: Self) -> Self {
        Self {
            cpus: self.cpus.saturating_sub(other.cpus),
            memory: self.memory.saturating_sub(other.memory),
        }
    }

    /// The greater of each.
    #[inline]
    pub fn at_least(self, other: Self) -> Self {
        Self {
            cpus: self.cpus.max(other.cpus),
            memory: self.memory.max(other.memory),
        }
    }

    /// The CPUs with no memory, and the memory with no CPUs.
    pub fn each_alone(self) -> [Self; 2] {
        [Self { memory: 0, ..self }, Self { cpus: 0, ..self }]
    }

    pub fn fits_in(self, room: Self) -> bool {
        self.cpus <= room.cpus && self.memory <= room.memory
    }

    /// How many times this fits in `room`.
    pub fn places_in(self, room: Self) -> u64 {
        let times = |room: u64, need| room.checked_div(need).unwrap_or(u64::MAX);
        times(room.cpus, self.cpus).min(times(room.memory, self.memory))
    }
}

/// What a job holds on one node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Piece {
    pub amount: Amount,
    pub cpu_mem: CpuMem,
}

impl Piece {
    /// All of one of the pool's nodes.
    pub fn node_of(pool: &Pool) -> Self {
        let limit = |limit: Option<f64>| limit.unwrap_or(f64::INFINITY);
        Self {
            amount: pool.node_size(),
            cpu_mem: CpuMem::new(limit(pool.cpus_per_node), limit(pool.memory_per_node)),
        }
    }

    pub fn plus(self, other: &Self) -> Self {
        Self {
            amount: Amount(self.amount.0 + other.amount.0),
            cpu_mem: self.cpu_mem.plus(other.cpu_mem),
        }
    }

    pub fn minus(self, other: &Self) -> Self {
        Self {
            amount: Amount(self.amount.0.saturating_sub(other.amount.0)),
            cpu_mem: self.cpu_mem.minus(other.cpu_mem),
        }
    }

    pub fn fits_in(&self, room: &Self) -> bool {
        self.amount <= room.amount && self.cpu_mem.fits_in(room.cpu_mem)
    }

    pub fn is_share(&self) -> bool {
        (1..Amount::UNIT).contains(&self.amount.0)
    }

    /// The accelerators that it touches.
    pub fn accelerators(&self) -> u32 {
        self.amount.0.div_ceil(Amount::UNIT) as u32
    }

    /// How many times its accelerators fit in so many unused ones. A share cannot straddle two.
    pub fn places_in(&self, unused: Amount) -> u64 {
        if self.is_share() {
            unused.0 / Amount::UNIT * (Amount::UNIT / self.amount.0)
        } else {
            // Without any, it fits more often than there can be slices.
            (unused.0.checked_div(self.amount.0)).unwrap_or(u32::MAX.into())
        }
    }
}

/// So many equal pieces, each on its own node.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pieces {
    pub count: u32,
    pub piece: Piece,
}

/// A wired slice takes `per_slice` aligned blocks of `nodes` nodes, which must all be wholly free.
#[derive(Clone, Copy, Debug)]
pub struct Blocks {
    pub nodes: u32,
    pub per_slice: u32,
}

/// A request as it falls on the nodes of one pool, or of several that are alike.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub slices: u32,
    /// Of one slice.
    pub amount: Amount,
    /// One empty node.
    pub node: Piece,
    /// A slice is these two sets of pieces, all on different nodes. `large` may be whole nodes.
    pub large: Pieces,
    pub small: Pieces,
    /// Whether `large` is whole nodes and `small` at most one piece. Only then does the test of
    /// fit count on slices sharing a node.
    pub packs: bool,
    /// Whether a piece with all of a node's accelerators holds the rest of the node too.
    pub holds_nodes: bool,
    /// The topology level that each slice must stay inside, and its domains' size.
    pub within: Option<(usize, u32)>,
    pub blocks: Option<Blocks>,
    /// The most that the topology can slow it down.
    pub worst_slowdown: f64,
}

impl Shape {
    /// `None` if the pool's nodes are too small for it. `nodes` spreads a slice evenly.
    pub fn new(
        pool: &Pool,
        amount: Amount,
        nodes: Option<u32>,
        slices: u32,
        within: Option<usize>,
    ) -> Option<Self> {
        let node = Piece::node_of(pool);
        let pieces = |count: u64, amount| Pieces {
            count: count as u32,
            piece: Piece {
                amount,
                cpu_mem: CpuMem::default(),
            },
        };
        let accelerators = amount.0 / Amount::UNIT;
        let spread = nodes.map_or(0, |nodes| match amount {
            Amount(0) => nodes.into(),
            _ => accelerators.min(nodes.into()),
        });
        let (large, small) = if spread > 1 {
            let (each, over) = (accelerators / spread, accelerators % spread);
            match over {
                0 => (pieces(spread, Amount::whole(each)), Pieces::default()),
                _ => (
                    pieces(over, Amount::whole(each + 1)),
                    pieces(spread - over, Amount::whole(each)),
                ),
            }
        } else {
            let rest = amount.0 % node.amount.0;
            (
                pieces(amount.0 / node.amount.0, node.amount),
                pieces((rest > 0 || amount.0 == 0).into(), Amount(rest)),
            )
        };
        if large.piece.amount > node.amount || (spread == 1 && amount > node.amount) {
            return None;
        }
        let count = large.count + small.count;
        let wired = pool
            .topology
            .iter()
            .rfind(|level| level.wiring != Wiring::Any && level.nodes <= count);
        let spanned = &pool.topology[..within.unwrap_or(pool.topology.len())];
        Some(Self {
            slices,
            amount,
            node,
            large,
            small,
            packs: large.piece.amount == node.amount && small.count <= 1,
            holds_nodes: true,
            within: within.map(|level| (level, pool.topology[level].nodes)),
            blocks: wired.map(|level| match (level.wiring, count.div_ceil(level.nodes)) {
                (Wiring::Fixed, domains) => Blocks {
                    nodes: domains * level.nodes,
                    per_slice: 1,
                },
                (_, domains) => Blocks {
                    nodes: level.nodes,
                    per_slice: domains,
                },
            }),
            worst_slowdown: if count > 1 {
                spanned.iter().map(|level| level.slowdown).product()
            } else {
                1.0
            },
        })
    }

    /// As it is where jobs with no accelerator may share its nodes: every piece is a part of one.
    pub fn beside_cpu_jobs(self, are_any: bool) -> Self {
        Self {
            holds_nodes: !are_any,
            ..self
        }
    }

    /// With a slice's CPUs and memory split as its accelerators are; `None` if a node has too little.
    pub fn with_cpu_mem(mut self, cpu_mem: CpuMem) -> Option<Self> {
        for pieces in [&mut self.large, &mut self.small]
            .into_iter()
            .filter(|pieces| pieces.count > 0)
        {
            let part = |total: u64, limit: u64| match limit {
                CpuMem::NO_LIMIT => 0,
                _ if self.amount.0 == 0 => total / u64::from(pieces.count),
                _ if pieces.piece.amount == self.amount => total,
                _ => {
                    (u128::from(total) * u128::from(pieces.piece.amount.0)
                        / u128::from(self.amount.0)) as u64
                }
            };
            let limits = self.node.cpu_mem;
            pieces.piece.cpu_mem = CpuMem {
                cpus: part(cpu_mem.cpus, limits.cpus),
                memory: part(cpu_mem.memory, limits.memory),
            };
            if !pieces.piece.cpu_mem.fits_in(limits) {
                return None;
            }
        }
        Some(self)
    }

    /// The same, but with a share of an accelerator raised to a whole one.
    pub fn with_whole_accelerators(mut self) -> Self {
        if self.small.piece.is_share() {
            self.amount = Amount::whole(1);
            self.small.piece.amount = self.amount;
        }
        self
    }

    /// Whether it asks for a larger part of a node's CPUs or memory than of its accelerators. While
    /// no job does, CPUs and memory never keep a job off a node.
    pub fn is_heavy(&self) -> bool {
        let exceeds = |piece: &Piece, of: fn(&CpuMem) -> u64| {
            u128::from(of(&piece.cpu_mem)) * u128::from(self.node.amount.0)
                > u128::from(of(&self.node.cpu_mem)) * u128::from(piece.amount.0)
        };
        [&self.large.piece, &self.small.piece]
            .iter()
            .any(|piece| exceeds(piece, |asked| asked.cpus) || exceeds(piece, |asked| asked.memory))
    }

    /// Whether it is a part of one node, and any will do.
    #[inline]
    pub fn is_one_part(&self) -> bool {
        self.large.count == 0 && self.slices == 1 && self.within.is_none() && self.blocks.is_none()
    }

    pub fn is_whole(&self, piece: &Piece) -> bool {
        self.holds_nodes && piece.amount == self.node.amount
    }

    /// Whether it takes whole nodes only, and any will do, so that their count says whether it fits.
    pub fn is_plain(&self) -> bool {
        self.packs
            && self.holds_nodes
            && self.small.count == 0
            && self.within.is_none()
            && self.blocks.is_none()
    }

    /// The accelerators of all slices.
    pub fn size(&self) -> Amount {
        self.amount.times(self.slices)
    }

    pub fn nodes_per_slice(&self) -> u32 {
        self.large.count + self.small.count
    }

    /// The nodes of all slices, if none is shared.
    pub fn nodes(&self) -> u32 {
        self.nodes_per_slice().saturating_mul(self.slices)
    }

    /// How many wholly free nodes it needs at the least.
    pub fn whole_nodes(&self) -> u32 {
        if self.is_whole(&self.large.piece) {
            self.large.count.saturating_mul(self.slices)
        } else {
            0
        }
    }
}
