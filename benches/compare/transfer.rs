//! Copies between ordinary host memory and a buffer that exists.

use crate::measure::{Pair, take_turns};
use crate::workload::{self, Workload};
use crate::{Result, raw::Raw, report::Outcome};

const BYTES_PER_ROUND: usize = 64 << 20;
const MOST_COPIES_PER_ROUND: usize = 200;

impl<R: Raw> Pair<R> {
    pub fn transfer_rate(&self, bytes: usize, direction: Direction) -> Result<Outcome> {
        let (elements, copies) = (bytes / size_of::<f32>(), (BYTES_PER_ROUND / bytes).clamp(1, MOST_COPIES_PER_ROUND));
        let data = workload::random(elements);
        let carrier = Workload { output: vec![0.0; elements], ..workload::saxpy(256) };
        let mut ours = Transfer::new(&self.devpick, &carrier, &data, direction)?;
        let mut theirs =
            self.baseline.as_ref().map(|side| Transfer::new(side, &carrier, &data, direction)).transpose()?;
        let times = take_turns(
            || (0..copies).try_for_each(|_| ours.copy(direction)),
            theirs.as_mut().map(|theirs| || (0..copies).try_for_each(|_| theirs.copy(direction))),
        )?;
        ours.check()?;
        theirs.map_or(Ok(()), Transfer::check)?;
        Ok(Outcome::compared(times, "GB/s", |time| 1e-9 * (copies * bytes) as f64 / time))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Up,
    Down,
}

/// Data on its way from ordinary host memory to a device and back.
struct Transfer<'a, R: Raw> {
    side: &'a R,
    job: R::Job,
    sent: &'a [f32],
    received: Vec<f32>,
}

impl<'a, R: Raw> Transfer<'a, R> {
    fn new(side: &'a R, carrier: &Workload, sent: &'a [f32], timed: Direction) -> Result<Self> {
        let mut transfer = Self { side, job: side.load(carrier)?, sent, received: vec![f32::NAN; sent.len()] };
        if timed == Direction::Down {
            transfer.copy(Direction::Up)?;
        }
        Ok(transfer)
    }

    fn copy(&mut self, direction: Direction) -> Result {
        match direction {
            Direction::Up => self.side.upload(&mut self.job, self.sent),
            Direction::Down => self.side.download(&mut self.job, &mut self.received),
        }
    }

    fn check(mut self) -> Result {
        self.copy(Direction::Down)?;
        if self.received == self.sent { Ok(()) } else { Err("the data changed on the way".into()) }
    }
}
