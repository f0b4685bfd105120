//! Jobs that arrive together and share their draws.

use rand_pcg::Pcg64Mcg;

use super::fields::Fields;
use crate::model::{Burst, Dist, Micros, Stream, Workload, field, limits};

pub struct Bursts<'a> {
    burst: &'a Burst,
    runtime: Option<&'a Dist>,
    sizes: Pcg64Mcg,
    spread: Pcg64Mcg,
    /// The jobs of this burst that are still to be drawn.
    left: u64,
    /// The fields' random numbers as they were before the burst's first job.
    luck: Vec<Pcg64Mcg>,
}

impl<'a> Bursts<'a> {
    pub fn new(workload: &'a Workload, stream: Stream) -> Option<Self> {
        Some(Self {
            burst: workload.burst.as_ref()?,
            runtime: workload.jobs.dist(field::RUNTIME),
            sizes: stream.named("burst").rng(),
            spread: stream.named("burst_spread").rng(),
            left: 0,
            luck: Vec::new(),
        })
    }

    /// Whether the next job comes with the last one.
    pub fn goes_on(&self) -> bool {
        self.left > 0
    }

    /// Sets `fields` to draw the next job as the first of its burst was drawn. For each job but
    /// the first, returns a run time of its own, with the weight that it has against the shared one.
    #[inline(never)]
    pub fn prepare(&mut self, fields: &mut Fields<'_>) -> Option<(Micros, f64)> {
        let is_first = !self.goes_on();
        if !is_first {
            fields
                .luck()
                .zip(&self.luck)
                .for_each(|(rng, first)| rng.clone_from(first));
        } else {
            let size = self.burst.jobs.sample(&mut self.sizes).round() as u64;
            self.left = size.clamp(1, limits::LIVE_JOBS as u64);
            self.luck.clear();
            self.luck.extend(fields.luck().map(|rng| rng.clone()));
        }
        self.left -= 1;
        let runtime = self.runtime.filter(|_| !is_first)?;
        Some((runtime.sample_time(&mut self.spread), self.burst.spread))
    }
}
