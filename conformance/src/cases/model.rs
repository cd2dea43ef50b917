//! Random slices, copies, launches, futures and sequences from several threads, beside a model on the host.
//!
//! Each thread has a part of one buffer that all of them share, and a buffer of its own, and keeps a `Vec` of each.
//! `DEVPICK_TEST_SEED` gives other operations.

use super::slices::{SOURCE, blend};
use crate::check::{Outcome, Stop, compile, noises, same};
use devpick::{Class, Context, Platform, Program, Sequence, Slice};
use fastrand::Rng;
use std::ops::Range;

const THREADS: usize = 4;
const OPERATIONS: usize = 150;

/// Something that changes a thread's two arrays. `target` says which is written.
#[derive(Clone, Debug)]
struct Change {
    target: usize,
    range: Range<usize>,
    kind: Kind,
}

#[derive(Clone, Debug)]
enum Kind {
    Fill(u32),
    Write(usize),
    /// From this start in the same array.
    CopyWithin(usize),
    /// From this start in the other.
    Copy(usize),
    /// Reading this range of the other.
    Launch(Range<usize>),
    /// Reading all of the same array that lies before the range.
    LaunchWithin,
}

fn random_range(random: &mut Rng, len: usize) -> Range<usize> {
    let start = random.usize(..=len);
    let start = [0, start, start / 64 * 64][random.usize(..3)];
    // Few are long, to keep an interpreter's time short.
    let most = if random.u8(..8) == 0 { len - start } else { 200.min(len - start) };
    start..start + if random.bool() { most } else { random.usize(..=most) }
}

impl Change {
    fn random(random: &mut Rng, len: usize) -> Self {
        let range = random_range(random, len);
        let kind = match random.u8(..7) {
            0 => Kind::Fill(random.u32(..) * u32::from(random.bool())),
            1 | 2 => Kind::Write(random.usize(..1000)),
            3 => Kind::CopyWithin(random.usize(..=len - range.len())),
            4 => Kind::Copy(random.usize(..=len - range.len())),
            5 => Kind::Launch(random_range(random, len)),
            _ => Kind::LaunchWithin,
        };
        Self { target: random.usize(..2), range, kind }
    }

    fn data(&self, seed: usize) -> Vec<u32> {
        noises(self.range.len()).into_iter().map(|value| value ^ seed as u32).collect()
    }

    fn on_host(&self, term: u32, [first, second]: &mut [Vec<u32>; 2]) {
        let (target, other) = if self.target == 0 { (first, second) } else { (second, first) };
        let range = self.range.clone();
        match &self.kind {
            Kind::Fill(value) => target[range].fill(*value),
            Kind::Write(seed) => target[range].copy_from_slice(&self.data(*seed)),
            Kind::CopyWithin(from) => target.copy_within(*from..from + range.len(), range.start),
            Kind::Copy(from) => target[range.clone()].copy_from_slice(&other[*from..from + range.len()]),
            Kind::Launch(from) => blend(term, &other[from.clone()], &mut target[range]),
            Kind::LaunchWithin => {
                let (before, rest) = target.split_at_mut(range.start);
                blend(term, before, &mut rest[..range.len()]);
            }
        }
    }

    fn on_device<P: Platform>(
        &self,
        program: &Program<P>,
        [first, second]: &mut [&mut Slice<u32, P>; 2],
    ) -> devpick::Result<()> {
        let (target, other) = if self.target == 0 { (first, second) } else { (second, first) };
        let (range, len) = (self.range.clone(), self.range.len());
        match &self.kind {
            Kind::Fill(value) => target.slice_mut(range)?.fill(*value),
            Kind::Write(seed) => target.write(range.start, &self.data(*seed)),
            Kind::CopyWithin(from) => target.copy_within(*from..from + len, range.start),
            Kind::Copy(from) => target.slice_mut(range)?.copy_from_slice(&*other.slice(*from..from + len)?),
            Kind::Launch(from) => program.launch(len, (0_u32, other.slice(from.clone())?, target.slice_mut(range)?)),
            Kind::LaunchWithin => {
                let (before, mut rest) = target.split_at_mut(range.start)?;
                program.launch(len, (0_u32, &before, rest.slice_mut(..len)?))
            }
        }
    }

    fn launches(&self) -> bool {
        matches!(self.kind, Kind::Launch(_) | Kind::LaunchWithin) && !self.range.is_empty()
    }
}

fn run<P: Platform>(context: &Context<P>, program: &Program<P>, shared: &mut Slice<u32, P>, seed: u64) -> Outcome {
    let (mut random, len) = (Rng::with_seed(seed), shared.len());
    let mut own = context.upload(&noises(len))?;
    let (mut model, mut arrays) = ([vec![0; len], noises(len)], [shared, &mut *own]);
    let mut sequences: Vec<(Sequence<P>, Vec<Change>, u32)> = Vec::new();
    let mut downloads = Vec::new();
    for _ in 0..OPERATIONS {
        match random.u8(..16) {
            0 => {
                let changes: Vec<_> = (0..random.u8(..6)).map(|_| Change::random(&mut random, len)).collect();
                let record = || changes.iter().try_for_each(|change| change.on_device(program, &mut arrays));
                sequences.push((context.record(record)?, changes, 0));
            }
            1..=3 if !sequences.is_empty() => {
                let place = random.usize(..sequences.len());
                let (sequence, changes, term) = &mut sequences[place];
                if random.bool() && changes.iter().any(Change::launches) {
                    *term = random.u32(..);
                    sequence.set("term", *term)?;
                }
                sequence.run()?;
                changes.iter().for_each(|change| change.on_host(*term, &mut model));
                if random.u8(..5) == 0 {
                    sequences.swap_remove(place);
                }
            }
            4 | 5 => {
                let (which, range) =
                    (random.usize(..2), if random.bool() { 0..len } else { random_range(&mut random, len) });
                downloads.push((arrays[which].slice(range.clone())?.download(), model[which][range].to_vec()));
            }
            6 if !downloads.is_empty() => {
                match (downloads.swap_remove(random.usize(..downloads.len())), random.u8(..3)) {
                    ((download, expected), 0) => {
                        same("a download that was awaited", &pollster::block_on(download)?, &expected)?
                    }
                    ((download, expected), 1) => same("a download that was waited for", &download.wait()?, &expected)?,
                    (dropped, _) => drop(dropped),
                }
            }
            7 if random.bool() => pollster::block_on(context.fence())?,
            _ => {
                let change = Change::random(&mut random, len);
                change.on_device(program, &mut arrays)?;
                change.on_host(0, &mut model);
            }
        }
    }
    downloads.into_iter().try_for_each(|(download, expected)| same("a late download", &download.wait()?, &expected))?;
    same("the shared buffer's part", &arrays[0].to_vec()?, &model[0])?;
    same("the thread's own buffer", &arrays[1].to_vec()?, &model[1])
}

pub fn threads<P: Platform>(context: &Context<P>) -> Outcome {
    let seed = std::env::var("DEVPICK_TEST_SEED").map_or(Ok(1), |seed| seed.trim().parse::<u64>());
    let seed = seed.map_err(|error| Stop::Fail(format!("DEVPICK_TEST_SEED: {error}")))?;
    // On a card, long enough for copies to go beside the launches.
    let len = if context.device().class == Class::Discrete { 300_032 } else { 1_024 };
    let (program, mut shared) = (compile(context, SOURCE, "blend")?, context.zeros::<u32>(THREADS * len + 1)?);
    // The later parts start one element past where any device could bind them.
    let (mut front, mut back) = shared.split_at_mut(2 * len + 1)?;
    let ((first, second), (third, fourth)) = (front.split_at_mut(len)?, back.split_at_mut(len)?);
    std::thread::scope(|scope| {
        let (program, mut seeds) =
            (&program, (0..).map(|thread| seed.wrapping_mul(THREADS as u64).wrapping_add(thread)));
        let threads = [first, second, third, fourth].map(|mut part| {
            let seed = seeds.next().unwrap_or_default();
            scope.spawn(move || run(context, program, &mut part, seed))
        });
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
    .map_err(
        |stop| if let Stop::Fail(reason) = stop { Stop::Fail(format!("with seed {seed}: {reason}")) } else { stop },
    )
}
