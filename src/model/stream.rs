//! Named random streams.
//!
//! The generator (PCG XSL RR 128/64 MCG) and the hash of names (FNV-1a, finished by SplitMix64's
//! mixer) are part of the results: changing either changes every draw.

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

/// The name of a random stream. Streams with different names are independent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream(u64);

impl Stream {
    /// The root of all streams of one replication.
    pub fn root(seed: u64, replication: u32) -> Self {
        Self(0).numbered(seed).numbered(replication.into())
    }

    pub fn named(self, name: &str) -> Self {
        let fold = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        self.numbered(name.bytes().fold(0xcbf2_9ce4_8422_2325, fold))
    }

    pub fn numbered(self, number: u64) -> Self {
        Self(mix(mix(self.0) ^ number))
    }

    pub fn rng(self) -> Pcg64Mcg {
        Pcg64Mcg::seed_from_u64(self.0)
    }
}

fn mix(value: u64) -> u64 {
    let z = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_mixer_gives_splitmix64s_first_output() {
        assert_eq!(super::mix(0), 0xe220_a839_7b1d_cdaf);
    }
}
