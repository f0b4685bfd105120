//! Slurm's Fair Tree, on a tree of accounts and their users.

/// One user of one account.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    /// Its place in the accounts' shares.
    pub account: usize,
    pub usage: f64,
}

/// Each leaf's fair-share factor: its rank over the number of leaves, the best served last.
///
/// Siblings go by share over usage, and an account's users have equal shares. The users of tied
/// accounts are ranked together, and tied users have the same rank.
pub fn factors(shares: &[f64], leaves: &[Leaf]) -> Vec<f64> {
    let mut accounts = vec![(0.0, 0.0); shares.len()];
    for leaf in leaves {
        let (usage, users) = &mut accounts[leaf.account];
        *usage += leaf.usage;
        *users += 1.0;
    }
    // Usage over share, which unlike its inverse is finite.
    let served = |leaf: &Leaf| {
        let (usage, users) = accounts[leaf.account];
        (
            usage / shares[leaf.account],
            if usage > 0.0 {
                leaf.usage * users / usage
            } else {
                0.0
            },
        )
    };
    let mut order: Vec<((f64, f64), usize)> = leaves.iter().map(served).zip(0..).collect();
    order.sort_unstable_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let (mut factors, mut rank) = (vec![0.0; leaves.len()], leaves.len());
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        tied.iter()
            .for_each(|&(_, leaf)| factors[leaf] = rank as f64 / leaves.len() as f64);
        rank -= tied.len();
    }
    factors
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leaves(rows: &[(usize, f64)]) -> Vec<Leaf> {
        rows.iter()
            .map(|&(account, usage)| Leaf { account, usage })
            .collect()
    }

    #[test]
    fn every_user_of_a_better_account_goes_before_every_user_of_a_worse_one() {
        // Share over usage: account 0 has 3 ÷ 120, and account 1 has 1 ÷ 50. So account 0's heavy
        // user (rank 3) beats account 1's idle one (rank 2).
        let found = factors(
            &[3.0, 1.0],
            &leaves(&[(0, 100.0), (0, 20.0), (1, 50.0), (1, 0.0)]),
        );
        assert_eq!(found, [0.75, 1.0, 0.25, 0.5]);
    }

    #[test]
    fn ties_share_a_rank_and_tied_accounts_mix_their_users() {
        // Both accounts have 1 ÷ 40. Their users' share over usage: ½ ÷ ¼, ½ ÷ ¾, and ½ ÷ ½ twice.
        let found = factors(
            &[1.0, 1.0],
            &leaves(&[(0, 10.0), (0, 30.0), (1, 20.0), (1, 20.0)]),
        );
        assert_eq!(found, [1.0, 0.25, 0.75, 0.75]);
    }
}
