//! Buffers on their own, with no kernel. A `Vec` is the model.

use crate::check::{Outcome, ensure, noise, noises, on_threads, refused, same};
use devpick::{Class, Context, ErrorKind, Platform, Pod};
use std::{any::type_name, fmt::Debug};

trait Element: Pod + PartialEq + Debug {}
impl<T: Pod + PartialEq + Debug> Element for T {}

fn pattern<T: Pod>(len: usize, seed: usize) -> Vec<T> {
    let bytes: Vec<u8> = (0..len * size_of::<T>()).map(|at| noise(at + 7919 * seed) as u8).collect();
    bytemuck::pod_collect_to_vec(&bytes)
}

pub fn round_trips<P: Platform>(context: &Context<P>) -> Outcome {
    fn of<T: Element, P: Platform>(context: &Context<P>) -> Outcome {
        [1, 2, 3, 5, 64, 257, 20_011].into_iter().try_for_each(|len| {
            let data = pattern::<T>(len, len);
            same(format_args!("{len} x {}", type_name::<T>()), &context.upload(&data)?.to_vec()?, &data)
        })
    }
    of::<u8, P>(context)?;
    of::<u16, P>(context)?;
    of::<[u8; 3], P>(context)?;
    of::<i32, P>(context)?;
    of::<[u64; 3], P>(context)
}

/// Long enough to be staged in pieces, and on a card to be worth pinning memory for.
pub fn large_copies<P: Platform>(context: &Context<P>) -> Outcome {
    const PERIOD: usize = 65_521;
    let periods = if context.device().class == Class::Discrete { 1_100 } else { 80 };
    let [first, second] = [1, 2].map(|seed| pattern::<u8>(PERIOD, seed).repeat(periods));
    let (mut buffer, mut copy) = (context.upload(&first)?, context.zeros(first.len())?);
    copy.copy_from(0, &buffer, ..)?;
    let (start, end) = (5, first.len() - 2);
    buffer.write(start, &second[start..end])?;
    let mut part = vec![0; first.len() - 3];
    copy.read(3, &mut part)?;
    ensure(part == first[3..], "a copy queued before a write saw it, or was misread")?;
    ensure(buffer.to_vec()? == [&first[..start], &second[start..end], &first[end..]].concat(), "a write went astray")
}

pub fn zeros<P: Platform>(context: &Context<P>) -> Outcome {
    for len in [1, 3, 4, 7, 1024, 4099] {
        // Dropped dirty, for the allocator to hand out again.
        let mut dirty = context.upload(&vec![0xff_u8; len])?;
        context.finish()?;
        drop(dirty);
        same(format_args!("{len} zeros"), &context.zeros::<u8>(len)?.to_vec()?, &vec![0; len])?;
        dirty = context.upload(&vec![0xff_u8; len])?;
        dirty.clear()?;
        same(format_args!("{len} cleared bytes"), &dirty.to_vec()?, &vec![0; len])?;
    }
    Ok(())
}

pub fn ranges<P: Platform>(context: &Context<P>) -> Outcome {
    fn of<T: Element, P: Platform>(context: &Context<P>) -> Outcome {
        let mut model = pattern::<T>(11, 0);
        let mut buffer = context.upload(&model)?;
        for (start, end) in (0..=11).flat_map(|start| (start..=11).map(move |end| (start, end))) {
            let what = format!("{start}..{end} of 11 x {}", type_name::<T>());
            let mut part = pattern::<T>(end - start, start * 12 + end);
            buffer.write(start, &part)?;
            model[start..end].copy_from_slice(&part);
            part.fill(T::zeroed());
            same(format_args!("after writing {what}"), &buffer.to_vec()?, &model)?;
            buffer.read(start, &mut part)?;
            same(format_args!("reading {what}"), &part, &model[start..end])?;
        }
        Ok(())
    }
    of::<u8, P>(context)?;
    of::<u16, P>(context)?;
    of::<u32, P>(context)
}

pub fn copies<P: Platform>(context: &Context<P>) -> Outcome {
    fn of<T: Element, P: Platform>(context: &Context<P>) -> Outcome {
        let mut model = pattern::<T>(13, 0);
        let mut target = context.upload(&model)?;
        for (round, count) in [0, 1, 2, 3, 4, 8, 9].into_iter().enumerate() {
            for (from, to) in (0..25).map(|pair| (pair / 5, pair % 5)) {
                let data = pattern::<T>(13, 1 + round * 25 + from * 5 + to);
                let mut source = context.upload(&data)?;
                target.copy_from(to, &source, from..from + count)?;
                // The copy was issued first, and must not see this.
                source.clear()?;
                model[to..to + count].copy_from_slice(&data[from..from + count]);
                same(format_args!("{count} x {} from {from} to {to}", type_name::<T>()), &target.to_vec()?, &model)?;
            }
        }
        let mut whole = context.zeros(13)?;
        whole.copy_from(0, &target, ..)?;
        same("a whole copy", &whole.to_vec()?, &model)
    }
    of::<u8, P>(context)?;
    of::<u16, P>(context)?;
    of::<u32, P>(context)
}

pub fn empty<P: Platform>(context: &Context<P>) -> Outcome {
    let mut full = context.upload(&[1_u32, 2])?;
    for mut buffer in [context.upload::<u32>(&[])?, context.zeros(0)?] {
        buffer.write(0, &[])?;
        buffer.clear()?;
        buffer.copy_from(0, &full, 2..)?;
        full.copy_from(1, &buffer, ..)?;
        ensure(buffer.is_empty(), "an empty buffer has a length")?;
        same("an empty buffer", &buffer.to_vec()?, &[])?;
    }
    same("after copying nothing", &full.to_vec()?, &[1, 2])
}

pub fn bad_ranges<P: Platform>(context: &Context<P>) -> Outcome {
    let (mut buffer, source) = (context.upload(&[1_u16, 2, 3])?, context.zeros(5)?);
    refused("a write past the end", buffer.write(2, &[9, 9]), "offset 2")?;
    refused("an offset that overflows", buffer.write(usize::MAX, &[9, 9]), "offset")?;
    refused("a read past the end", buffer.read(3, &mut [0]), "offset 3")?;
    refused("a copy past the target's end", buffer.copy_from(0, &source, ..), "5 elements")?;
    refused("a copy past the source's end", buffer.copy_from(0, &source, 4..6), "offset 4")?;
    let huge = context.zeros::<u64>(usize::MAX / 2).map_err(|error| error.kind());
    ensure(matches!(huge, Err(ErrorKind::OutOfMemory)), format_args!("an impossible size gave {huge:?}"))?;
    same("after refused calls", &buffer.to_vec()?, &[1, 2, 3])
}

pub fn threads<P: Platform>(context: &Context<P>) -> Outcome {
    let data = noises(301);
    let shared = context.upload(&data)?;
    on_threads(|thread| {
        for round in 0..10 {
            let (mut own, mut model) = (context.zeros(data.len())?, data.clone());
            own.copy_from(0, &shared, ..)?;
            own.write(round, &[thread])?;
            model[round] = thread;
            same(format_args!("thread {thread}'s buffer"), &own.to_vec()?, &model)?;
            same("the shared buffer", &shared.to_vec()?, &data)?;
        }
        Ok(())
    })
}
