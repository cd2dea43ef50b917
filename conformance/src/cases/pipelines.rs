//! Futures, host memory, sequences and profiles.

use super::slices::{SOURCE, blend, despite_findings};
use crate::check::{Outcome, compile, compile_kernel, ensure, noises, refused, same};
use devpick::{Class, Context, Group, Job, Kernel, Platform};

/// Large enough to be staged, and on a card to be copied beside the launches. Simulators take their time over it.
fn large<P: Platform>(context: &Context<P>) -> usize {
    match context.device().class {
        Class::Software => 17_000,
        Class::Discrete => 600_000,
        _ => 70_000,
    }
}

pub fn downloads<P: Platform>(context: &Context<P>) -> Outcome {
    let (program, source) = (compile(context, SOURCE, "blend")?, context.upload(&[1_u32, 2, 3])?);
    for len in [0, 5, large(context)] {
        let mut model = noises(len);
        let (mut values, mut expected) = (context.upload(&model)?, Vec::new());
        for term in 0..3_u32 {
            program.launch(len, (term, &source, &mut values))?;
            blend(term, &[1, 2, 3], &mut model);
            drop((values.download(), context.fence()));
            expected.push((values.download(), model.clone()));
            model.reverse();
            values.write(0, &model)?;
        }
        let fence = context.fence();
        drop(values);
        let [first, second, third] = expected.try_into().expect("there are three");
        same("awaited", &pollster::block_on(third.0)?, &third.1)?;
        fence.wait()?;
        while !second.0.is_ready() {
            std::thread::yield_now();
        }
        same("polled", &second.0.wait()?, &second.1)?;
        same("waited for", &first.0.wait()?, &first.1)?;
    }
    Ok(())
}

/// On a card it comes in several chunks, while the buffer is already being overwritten.
pub fn long_downloads<P: Platform>(context: &Context<P>) -> Outcome {
    let data = noises(65_521).repeat(if context.device().class == Class::Discrete { 80 } else { 33 });
    let mut values = context.upload(&data)?;
    let download = values.slice(1..)?.download();
    values.clear()?;
    ensure(download.wait()? == data[1..], "it is not what the buffer held at the call")
}

pub fn host_buffers<P: Platform>(context: &Context<P>) -> Outcome {
    let (len, program) = (large(context), compile(context, SOURCE, "blend")?);
    let (mut host, mut model) = (context.host_buffer::<u32>(len + 2)?, noises(len));
    ensure(host.iter().all(|&value| value == 0) && context.host_buffer::<u64>(0)?.is_empty(), "it is not zeroed")?;
    let (source, mut values) = (context.upload(&[4_u32])?, context.zeros::<u32>(len)?);
    for term in 0..2_u32 {
        host[1..=len].copy_from_slice(&model);
        values.write(0, &host[1..=len])?;
        host.fill(0);
        program.launch(len, (term, &source, &mut values))?;
        blend(term, &[4], &mut model);
    }
    values.read(0, &mut host[2..])?;
    same("values", &host[2..], &model)
}

/// A group of one streams through its device, from ordinary memory and from a host buffer.
pub fn jobs<P: Platform>(context: &Context<P>) -> Outcome {
    const ADD: &str = "
        @group(0) @binding(0) var<storage, read> terms: array<u32>;
        @group(0) @binding(1) var<storage, read_write> values: array<u32>;
        @group(0) @binding(2) var<storage, read_write> before: array<u32>;
        @compute @workgroup_size(32) fn main(@builtin(global_invocation_id) id: vec3u) {
            if id.x < arrayLength(&values) { before[id.x] += values[id.x]; values[id.x] += terms[id.x]; }
        }";
    let (kernel, group, len) = (Kernel::wgsl(ADD)?, Group::new([context.clone()])?, large(context) + 1);
    compile_kernel(context, &kernel)?;
    let (terms, mut ordinary, mut host) = (noises(len), vec![0; 2 * len], context.host_buffer::<u32>(2 * len)?);
    for memory in [&mut ordinary[..], &mut host] {
        memory.fill(1);
        let (values, before) = memory.split_at_mut(len);
        group.run(Job::new(&kernel, len).input(&terms).in_place(values).output(before).budget(4 * len as u64))?;
        same("values", values, &terms.iter().map(|term| term.wrapping_add(1)).collect::<Vec<_>>())?;
        same("before", before, &vec![1; len])?;
    }
    Ok(())
}

pub fn sequences<P: Platform>(context: &Context<P>) -> Outcome {
    let (program, mut hosts) = (compile(context, SOURCE, "blend")?, [noises(80), vec![0; 80]]);
    let (mut old, mut new) = (context.upload(&hosts[0])?, context.zeros::<u32>(80)?);
    // More steps than a backend submits at once.
    let mut sequence = context.record(|| {
        (0..150).try_for_each(|_| {
            program.launch(80, (1_u32, &old, &mut new))?;
            program.launch(80, (1_u32, &new, &mut old))
        })?;
        new.slice_mut(..64)?.clear()?;
        new.copy_from(64, &old, ..8)?;
        old.write(2, &[77])
    })?;
    same("before the first run", &old.to_vec()?, &hosts[0])?;
    for (term, last_term) in [(1, 1), (1, 1), (8, 8), (8, 3_u32)] {
        sequence.set("term", term)?;
        sequence.set_in(299, "term", last_term)?;
        sequence.run()?;
        let [old, new] = &mut hosts;
        for round in 0..150 {
            blend(term, old, new);
            blend(if round == 149 { last_term } else { term }, new, old);
        }
        new[..64].fill(0);
        new[64..72].copy_from_slice(&old[..8]);
        old[2] = 77;
    }
    same("old", &old.to_vec()?, &hosts[0])?;
    same("new", &new.to_vec()?, &hosts[1])?;
    refused("an unknown name", sequence.set("terms", 1_u32), "`terms`")?;
    refused("a buffer's name", sequence.set("values", 1_u32), "`values`")?;
    refused("another type", sequence.set("term", 1.0_f32), "was given f32")?;
    refused("a launch too many", sequence.set_in(300, "term", 1_u32), "no launch 300")?;
    refused("a read", context.record(|| old.to_vec().map(drop)), "cannot be recorded")?;
    refused("a wrong argument", context.record(|| program.launch(1, (1.0_f32, &old, &mut new))), "was given f32")
}

pub fn sequences_keep_their_buffers<P: Platform>(context: &Context<P>) -> Outcome {
    let (mut values, mut model) = (context.zeros::<u32>(77)?, vec![0; 77]);
    let mut inner = {
        let (program, source) = (compile(context, SOURCE, "blend")?, context.upload(&[6_u32; 77])?);
        context.record(|| program.launch(77, (0_u32, &source, &mut values)))?
    };
    let mut twice = context.record(|| inner.run().and_then(|()| inner.run()))?;
    drop(inner);
    // It would be given the memory of the source, if that had been let go.
    let newcomer = context.upload(&[9_u32; 77])?;
    twice.run()?;
    drop(twice);
    (0..2).for_each(|_| blend(0, &[6; 77], &mut model));
    same("values", &values.to_vec()?, &model)?;
    same("a later buffer", &newcomer.to_vec()?, &[9; 77])
}

pub fn large_uniforms_in_sequences<P: Platform>(context: &Context<P>) -> Outcome {
    let (program, mut values) = (compile(context, SOURCE, "add_table")?, context.zeros::<u32>(100)?);
    let table = |term: u32| [[term; 4]; 64];
    let mut sequence = context
        .record(|| [1, 10].into_iter().try_for_each(|it| program.launch(100, (&mut values, Table(table(it))))))?;
    sequence.run()?;
    program.launch(100, (&mut values, Table(table(100))))?;
    sequence.set_in(0, "table", Table(table(1000)))?;
    sequence.run()?;
    same("values", &values.to_vec()?, &[1121; 100])
}

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Table([[u32; 4]; 64]);

/// The first count lets a backend leave out its bounds checks, and the second does not.
pub fn new_uniforms_are_checked<P: Platform>(context: &Context<P>) -> Outcome {
    let (program, source) = (compile(context, SOURCE, "trusting")?, context.upload(&[2_u32; 256])?);
    let mut values = context.zeros::<u32>(256)?;
    let mut sequence = context.record(|| program.launch(256, (64_u32, &source, values.slice_mut(..64)?)))?;
    sequence.run()?;
    sequence.set("term", 256_u32)?;
    despite_findings(sequence.run())?;
    despite_findings(context.finish())?;
    same("values", &values.to_vec()?, &[[3; 64], [0; 64], [0; 64], [0; 64]].concat())
}

pub fn profiles<P: Platform>(context: &Context<P>) -> Outcome {
    let (program, source, mut model) = (compile(context, SOURCE, "blend")?, context.upload(&[1_u32])?, noises(5000));
    let mut values = context.upload(&model)?;
    let mut sequence = context.record(|| program.launch(5000, (0_u32, &source, &mut values)))?;
    sequence.run()?;
    let start = std::time::Instant::now();
    context.start_profiling();
    for _ in 0..2 {
        program.launch(5000, (0_u32, &source, &mut values))?;
        values = values.try_clone()?;
    }
    program.time(5000, (0_u32, &source, &mut values))?;
    (0..4).for_each(|_| blend(0, &[1], &mut model));
    same("values", &values.to_vec()?, &model)?;
    sequence.run()?;
    let (times, elapsed) = (context.kernel_times()?, start.elapsed());
    let is_right =
        |it: &devpick::KernelTime| it.kernel == "blend" && it.launches == 4 && !it.time.is_zero() && it.time < elapsed;
    ensure(matches!(&times[..], [only] if is_right(only)), format_args!("{times:?} within {elapsed:?}"))
}
