//! How far down the queue a backfill pass looks.

use foldhash::HashMap;

use crate::cluster::{Filter, LaneId, Rank, State, Walk};
use crate::model::{Amount, Resource, Symbol};

/// Jobs count from the first that cannot start.
pub struct Depth {
    most: u32,
    /// Of the waiting tasks of one job array.
    most_of_array: u32,
    most_of_user: Option<u32>,
    /// For each user with more jobs than that, the rank of the first too many. It is worked out once in
    /// a pass, before any job has passed another.
    user_ends: Option<HashMap<Symbol, Rank>>,
    /// The jobs that have been counted, which are those before `counted_to`.
    counted: u32,
    counted_to: Rank,
    /// The count at the turn of the job that was last checked.
    at_turn: (u32, Rank),
    pub is_exceeded: bool,
}

impl Depth {
    pub fn new(most: u32, most_of_array: u32, most_of_user: Option<u32>) -> Self {
        Self {
            most,
            most_of_array,
            most_of_user,
            user_ends: None,
            counted: 0,
            counted_to: Rank::FIRST,
            at_turn: (0, Rank::FIRST),
            is_exceeded: false,
        }
    }

    #[inline]
    pub fn restart(&mut self) {
        *self = Self::new(self.most, self.most_of_array, self.most_of_user);
    }

    /// How many of the lane's jobs before `rank` the pass looks at.
    fn count_in(&self, cluster: &State<'_>, lane: LaneId, rank: Rank) -> u32 {
        let key = cluster.queue.key(lane);
        let end = key
            .user
            .and_then(|user| self.user_ends.as_ref()?.get(&user));
        let count = cluster
            .queue
            .count_before(lane, end.map_or(rank, |&end| end.min(rank)));
        if key.array.is_some() {
            count.min(self.most_of_array)
        } else {
            count
        }
    }

    /// How many more jobs of the lane the pass looks at, from `rank` on.
    #[inline]
    pub fn left_in(&self, cluster: &State<'_>, lane: LaneId, rank: Rank) -> u32 {
        let key = cluster.queue.key(lane);
        if key.array.is_none() && key.user.is_none() {
            return u32::MAX;
        }
        self.count_in(cluster, lane, Rank::LAST) - self.count_in(cluster, lane, rank)
    }

    /// Counts the jobs before `rank`, without planning them. Whether a job is in line changes only
    /// when another starts, so the count is carried forward at each start.
    pub fn count_to(&mut self, cluster: &State<'_>, rank: Rank) {
        if self.at_turn.1 == rank {
            return;
        }
        if let (Some(most), None) = (self.most_of_user, &self.user_ends) {
            self.user_ends = Some(self.find_user_ends(cluster, most));
        }
        let mut count = self.counted;
        if self.counted + cluster.queue.len() > self.most {
            for head in cluster
                .queue
                .heads_before(rank)
                .iter()
                .filter(|head| cluster.is_in_line(head.slot))
            {
                count += self.count_in(cluster, head.lane, rank);
                if head.rank < self.counted_to {
                    count -= self.count_in(cluster, head.lane, self.counted_to);
                }
                if count >= self.most {
                    break;
                }
            }
        }
        self.at_turn = (count, rank);
        self.is_exceeded |= count >= self.most;
    }

    /// Hears that the job at `rank` has started.
    pub fn note_start(&mut self, rank: Rank) {
        let count = if self.at_turn.1 == rank {
            self.at_turn.0
        } else {
            0
        };
        (self.counted, self.counted_to) = (count + u32::from(count > 0), rank);
    }

    /// As in Slurm, a job uses up one of its user's tries unless it is over a limit on running jobs.
    fn find_user_ends(&self, cluster: &State<'_>, most: u32) -> HashMap<Symbol, Rank> {
        let (queue, limits) = (&cluster.queue, &cluster.limits);
        let (mut walk, mut tries, mut ends) =
            (Walk::default(), HashMap::default(), HashMap::default());
        let counts_jobs = |limit| {
            limits
                .describe(limit)
                .is_some_and(|limit| limit.1 == Resource::Jobs)
        };
        while let Some(visit) = walk.next(queue, Rank::LAST, Amount(u64::MAX)) {
            let Some(user) = queue
                .key(visit.lane)
                .user
                .filter(|user| !ends.contains_key(user))
            else {
                continue;
            };
            if limits
                .all_exceeded_by(cluster.job(visit.slot))
                .any(counts_jobs)
                || self.left_in(cluster, visit.lane, visit.rank) == 0
            {
                continue;
            }
            let tries: &mut u32 = tries.entry(user).or_default();
            *tries += 1;
            if *tries > most {
                ends.insert(user, visit.rank);
            } else {
                walk.go_on(queue, visit.lane, visit.rank, &Filter::ALL);
            }
        }
        ends
    }
}
