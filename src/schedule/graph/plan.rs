//! The jobs that run regularly, as one sorted list for each cadence. A list is compiled again only
//! when a job joins or leaves it.

use super::job::{JobId, Jobs};
use crate::schedule::step::Rank;

/// What makes a job's regular runs due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::schedule) enum Cadence {
    Frame,
    Tick,
    /// The end of each frame's and each tick's work.
    Collect,
    HandOver,
    Particles,
}

#[derive(Default)]
pub(super) struct Plan([List; 5]);

#[derive(Default)]
struct List {
    jobs: Vec<(Rank, JobId)>,
    is_stale: bool,
}

impl Plan {
    /// Moves a job to where it now belongs, which may be nowhere.
    pub fn list(&mut self, jobs: &mut Jobs, id: JobId, place: Option<(Cadence, Rank)>) {
        let before = std::mem::replace(&mut jobs[id].listed, place);
        if before == place {
            return;
        }
        for (cadence, _) in before.into_iter().chain(place) {
            self.0[cadence as usize].is_stale = true;
        }
        if let Some((cadence, rank)) = place {
            self.0[cadence as usize].jobs.push((rank, id));
        }
    }

    /// Sorts the list of `cadence`, and gives its length.
    pub fn compile(&mut self, jobs: &Jobs, cadence: Cadence) -> usize {
        let list = &mut self.0[cadence as usize];
        if std::mem::take(&mut list.is_stale) {
            list.jobs.retain(|&(rank, id)| jobs[id].listed == Some((cadence, rank)));
            list.jobs.sort_by_key(|&(rank, id)| (rank, jobs[id].spawned));
            list.jobs.dedup();
        }
        list.jobs.len()
    }

    /// Jobs that are listed later than the last [`Self::compile`] come after all others.
    pub fn get(&self, cadence: Cadence, index: usize) -> (Rank, JobId) {
        self.0[cadence as usize].jobs[index]
    }
}
