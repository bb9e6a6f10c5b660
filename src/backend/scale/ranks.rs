//! The processes of one distributed run.
//!
//! Every step that they take together starts with a vote, which a rank that has failed also joins.
//! Nothing can fail between the vote and the end of the step, so no rank is left waiting.

// Only the command starts ranks.
#![cfg_attr(not(all(feature = "cli", feature = "mpi", unix)), allow(dead_code))]

use crate::backend::Fault;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How long a rank that has failed waits for the others to notice, before it ends them.
const PATIENCE: Duration = Duration::from_secs(3);
/// Each rank waits this much longer than the one before it, so that one message is written.
const STAGGER: Duration = Duration::from_millis(20);
/// The topic of the last vote.
const END: usize = i64::MAX as usize;

#[derive(Clone, Debug, thiserror::Error)]
pub enum RanksError {
    #[error("this mx was built without the feature `mpi`, or for a system other than Unix")]
    NotBuilt,
    #[error("cannot load an MPI library: tried {tried}")]
    NoLibrary { tried: String },
    #[error("{library} is not an MPI library that mx can use: {cause}")]
    Unusable { library: String, cause: String },
    #[error("the launcher started {started} processes, but {library} sees {seen}")]
    WrongLibrary { library: String, started: usize, seen: usize },
    #[error("the ranks have come to different steps of the script")]
    Diverged,
    #[error("rank {0} has failed")]
    Elsewhere(usize),
}

/// What ranks need of MPI. Each call returns when its buffers are free again.
pub(super) trait Link: std::fmt::Debug + Send + Sync {
    /// The least of each number over all ranks. `waiting` is called until that is known.
    fn minimum(&self, numbers: [i64; 3], waiting: &dyn Fn()) -> [i64; 3];
    /// From the first rank.
    fn broadcast(&self, bytes: &mut [u8]);
    /// Sends to and receives from the numbered ranks, which expect these lengths.
    fn exchange(&self, sends: &[(usize, &[u8])], receives: &mut [(usize, &mut [u8])]);
    fn finish(&self);
    /// Ends every rank's process.
    fn abort(&self, status: u8);
}

/// Why the run has ended on all ranks.
#[derive(Clone, Copy, Debug)]
struct Ending {
    /// The first rank that failed; `None` if they diverged.
    rank: Option<usize>,
    status: u8,
}

/// Joins the bytes of some ranks with those of the ranks that follow.
type Merge<'a> = &'a dyn Fn(&[u8], &[u8]) -> Result<Vec<u8>, Fault>;

#[derive(Debug)]
pub struct Ranks {
    pub rank: usize,
    pub count: usize,
    /// Its number among the ranks on this machine, and how many those are.
    pub on_machine: [usize; 2],
    link: Box<dyn Link>,
    ending: OnceLock<Ending>,
    steps: AtomicUsize,
    moved: AtomicUsize,
}

impl Ranks {
    pub fn start() -> Result<Self, Fault> {
        cfg_select! {
            all(feature = "mpi", unix) => {
                let super::mpi::Started { link, rank, count, machine } = super::mpi::start()?;
                let (ending, steps, moved) = Default::default();
                Self { rank, count, on_machine: [0, 1], link, ending, steps, moved }.meet(machine)
            }
            _ => Err(RanksError::NotBuilt.into())
        }
    }

    /// `machine` is a hash of its name.
    fn meet(self, machine: [u8; 8]) -> Result<Self, Fault> {
        let all = self.reduce(0, machine.into(), &|own, later| Ok([own, later].concat()))?;
        let here = |ranks| all.chunks(8).take(ranks).filter(|own| **own == machine).count();
        let (steps, moved) = Default::default();
        Ok(Self { on_machine: [here(self.rank), here(self.count)], steps, moved, ..self })
    }

    /// The steps taken together so far, and the bytes that this rank has sent and received.
    pub fn traffic(&self) -> [usize; 2] {
        [&self.steps, &self.moved].map(|count| count.load(Relaxed))
    }

    fn vote(&self, topic: usize, failure: Option<u8>, waiting: &dyn Fn()) -> Result<(), Fault> {
        if self.ending.get().is_none() {
            self.steps.fetch_add(1, Relaxed);
            let failure =
                failure.map_or(i64::MAX, |status| (self.rank as i64) << 8 | i64::from(status));
            let [failure, least, most] =
                self.link.minimum([failure, topic as i64, !(topic as i64)], waiting);
            let ending = match failure {
                i64::MAX if least == !most => return Ok(()),
                i64::MAX => Ending { rank: None, status: 1 },
                _ => Ending { rank: Some(failure as usize >> 8), status: failure as u8 },
            };
            self.ending.get_or_init(|| ending);
        }
        let first = self.ending.get().and_then(|ending| ending.rank);
        Err(first.map_or(RanksError::Diverged, RanksError::Elsewhere).into())
    }

    fn exchange(&self, sends: &[(usize, &[u8])], receives: &mut [(usize, &mut [u8])]) {
        let lengths =
            sends.iter().map(|own| own.1.len()).chain(receives.iter().map(|own| own.1.len()));
        self.moved.fetch_add(lengths.sum(), Relaxed);
        self.link.exchange(sends, receives);
    }

    /// Each rank's packet for this one goes in its place in `received`. All ranks give one `topic`.
    pub(super) fn trade(
        &self,
        topic: usize,
        packets: Vec<&[u8]>,
        received: Vec<&mut [u8]>,
    ) -> Result<(), Fault> {
        self.vote(2 * topic + 1, None, &|| {})?;
        let mut receives: Vec<_> = received.into_iter().enumerate().collect();
        receives.remove(self.rank).1.copy_from_slice(packets[self.rank]);
        let sends = packets.into_iter().enumerate().filter(|&(rank, _)| rank != self.rank);
        self.exchange(&Vec::from_iter(sends), &mut receives);
        Ok(())
    }

    /// Every rank's bytes, joined in a tree that depends only on the number of ranks.
    pub fn reduce(&self, topic: usize, own: Vec<u8>, merge: Merge) -> Result<Vec<u8>, Fault> {
        /// In place of a length.
        const FAILED: usize = usize::MAX;
        self.vote(2 * topic, None, &|| {})?;
        let length =
            |bytes: &Option<Vec<u8>>| bytes.as_ref().map_or(FAILED, Vec::len).to_ne_bytes();
        let room = |length| {
            Some(usize::from_ne_bytes(length)).filter(|&len| len != FAILED).map(|len| vec![0; len])
        };
        let (mut bytes, mut fault, mut distance) = (Some(own), None, 1);
        while distance < self.count && self.rank & distance == 0 {
            let (from, mut len) = (self.rank + distance, length(&None));
            if from < self.count {
                self.link.exchange(&[], &mut [(from, &mut len)]);
                let mut later = room(len);
                self.exchange(&[], &mut [(from, later.as_deref_mut().unwrap_or_default())]);
                let merged = bytes.zip(later).map(|(own, later)| merge(&own, &later));
                bytes = merged.and_then(|merged| merged.map_err(|own| fault = Some(own)).ok());
            }
            distance *= 2;
        }
        let mut len = length(&bytes);
        if self.rank > 0 {
            self.link.exchange(&[(self.rank - distance, &len)], &mut []);
            self.exchange(&[(self.rank - distance, bytes.as_deref().unwrap_or_default())], &mut []);
        }
        self.link.broadcast(&mut len);
        let Some(mut all) = (if self.rank == 0 { bytes } else { room(len) }) else {
            // The rank whose merge failed will vote so.
            return Err(fault
                .or_else(|| self.vote(0, None, &|| {}).err())
                .unwrap_or(RanksError::Diverged.into()));
        };
        self.link.broadcast(&mut all);
        self.moved.fetch_add(all.len(), Relaxed);
        Ok(all)
    }

    /// Fails unless every rank has come to the end of the script.
    pub fn agree_to_end(&self) -> Result<(), Fault> {
        self.vote(END, None, &|| {})
    }

    /// Ends the run on every rank, and gives the exit status of all. One of the ranks that have a
    /// `failure` is asked to `report` it.
    pub fn conclude(&self, failure: Option<u8>, report: &dyn Fn()) -> u8 {
        if let Some(status) = failure {
            let deadline = Instant::now() + PATIENCE + STAGGER * self.rank as u32;
            let _ = self.vote(END, failure, &|| {
                if Instant::now() > deadline {
                    report();
                    self.link.abort(status);
                }
            });
        }
        let ending = self.ending.get();
        if ending.is_some_and(|ending| ending.rank.unwrap_or(0) == self.rank) {
            report();
        }
        self.link.finish();
        ending.map_or(0, |ending| ending.status)
    }
}
