//! Ranges of buffers as arguments, and the copies that stay within one. A `Vec` is the model.

use crate::check::{Outcome, compile, ensure, noises, refused, same};
use devpick::{Context, ErrorKind, Platform};

pub const SOURCE: &str = include_str!("kernels/slices.wgsl");
/// Some that every device binds as they lie, and some that few do.
const OFFSETS: [usize; 6] = [0, 1, 3, 64, 256, 257];

/// The host's twin of the kernel `blend`.
pub fn blend(term: u32, source: &[u32], values: &mut [u32]) {
    let common = term.wrapping_add(5 * source.len() as u32 + 7 * values.len() as u32);
    for (at, value) in values.iter_mut().enumerate() {
        let taken = at.checked_rem(source.len()).map_or(0, |at| source[at]);
        *value = value.wrapping_mul(3).wrapping_add(taken).wrapping_add(common);
    }
}

pub fn any_offset<P: Platform>(context: &Context<P>) -> Outcome {
    let (program, input, mut model) = (compile(context, SOURCE, "blend")?, noises(500), noises(400));
    let (source, mut values) = (context.upload(&input)?, context.upload(&model)?);
    for (from, to, len) in OFFSETS.into_iter().flat_map(|from| OFFSETS.map(|to| (from, to, 1 + (from + 3 * to) % 100)))
    {
        program.launch(128, (9_u32, source.slice(from..from + 70)?, values.slice_mut(to..to + len)?))?;
        blend(9, &input[from..from + 70], &mut model[to..to + len]);
        same(format_args!("from {from} to {len} at {to}"), &values.to_vec()?, &model)?;
    }
    Ok(())
}

pub fn parts_of_one_buffer<P: Platform>(context: &Context<P>) -> Outcome {
    let (program, mut model) = (compile(context, SOURCE, "blend")?, noises(400));
    let mut values = context.upload(&model)?;
    for middle in OFFSETS {
        let ((mut front, mut back), (host_front, host_back)) =
            (values.split_at_mut(middle)?, model.split_at_mut(middle));
        program.launch(400, (1_u32, &front, &mut back))?;
        program.launch(400, (2_u32, &back, &mut front))?;
        blend(1, host_front, host_back);
        blend(2, host_back, host_front);
        same(format_args!("split at {middle}"), &values.to_vec()?, &model)?;
    }
    Ok(())
}

/// Passes over the finding of a device that checks kernels, since the stray index is meant.
pub fn despite_findings(outcome: devpick::Result<()>) -> devpick::Result<()> {
    outcome.or_else(|error| if error.kind() == ErrorKind::Check { Ok(()) } else { Err(error) })
}

pub fn stray_indices<P: Platform>(context: &Context<P>) -> Outcome {
    let (program, source) = (compile(context, SOURCE, "trusting")?, context.upload(&[2_u32; 400])?);
    for start in OFFSETS {
        let mut values = context.zeros::<u32>(400)?;
        despite_findings(program.launch(128, (128_u32, &source, values.slice_mut(start..start + 10)?)))?;
        despite_findings(context.finish())?;
        let found = values.to_vec()?;
        let outside = [&found[..start], &found[start + 10..]].concat();
        same(format_args!("around the slice at {start}"), &outside, &[0; 390])?;
    }
    Ok(())
}

pub fn misaligned_vectors<P: Platform>(context: &Context<P>) -> Outcome {
    let (program, mut model) = (compile(context, SOURCE, "reverse_quads")?, noises(400));
    let mut values = context.upload(&model)?;
    for start in [1, 2, 4, 64] {
        program.launch(9, values.slice_mut(start..start + 36)?.cast_mut::<[u32; 4]>()?)?;
        model[start..start + 36].chunks_mut(4).for_each(<[u32]>::reverse);
        same(format_args!("from {start}"), &values.to_vec()?, &model)?;
    }
    Ok(())
}

/// Their edges lie within words.
pub fn halves<P: Platform>(context: &Context<P>) -> Outcome {
    const COUNT: &str = "enable f16;
        @group(0) @binding(0) var<storage, read_write> values: array<f16>;
        @compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u) {
            if id.x < arrayLength(&values) { values[id.x] += f16(arrayLength(&values)); }
        }";
    let (program, mut model) = (compile(context, COUNT, "main")?, vec![half::f16::ZERO; 141]);
    let mut values = context.zeros::<u16>(model.len())?;
    for range in [0..3, 1..4, 1..5, 128..131, 128..141] {
        program.launch(16, values.slice_mut(range.clone())?)?;
        model[range.clone()].iter_mut().for_each(|value| *value += half::f16::from_f32(range.len() as f32));
        let found: Vec<_> = values.to_vec()?.into_iter().map(half::f16::from_bits).collect();
        same(format_args!("{range:?}"), &found, &model)?;
    }
    Ok(())
}

pub fn empty_inputs<P: Platform>(context: &Context<P>) -> Outcome {
    let (program, mut model) = (compile(context, SOURCE, "blend")?, noises(40));
    let (mut none, some, mut values) =
        (context.zeros::<u32>(0)?, context.upload(&[5_u32; 8])?, context.upload(&model)?);
    program.launch(40, (1_u32, &none, &mut values))?;
    program.launch(40, (2_u32, some.slice(3..3)?, &mut values))?;
    program.launch(40, (3_u32, &some, &mut none))?;
    program.launch(40, (3_u32, &some, values.slice_mut(7..7)?))?;
    [1, 2].into_iter().for_each(|term| blend(term, &[], &mut model));
    same("values", &values.to_vec()?, &model)
}

pub fn fills_and_copies<P: Platform>(context: &Context<P>) -> Outcome {
    fn of<T: devpick::Pod + PartialEq + std::fmt::Debug, P: Platform>(context: &Context<P>, value: T) -> Outcome {
        const LEN: usize = 150_001;
        let mut model =
            bytemuck::cast_slice::<_, T>(&bytemuck::cast_slice::<_, u8>(&noises(4 * LEN))[..LEN * size_of::<T>()])
                .to_vec();
        let mut buffer = context.upload(&model)?;
        for (from, to) in [(0..9, 20), (5..40, 6), (6..41, 5), (3..70_000, 70_001), (100..140_000, 7), (9..9, LEN)] {
            buffer.copy_within(from.clone(), to)?;
            model.copy_within(from, to);
        }
        let before = (buffer.try_clone()?, model.clone());
        for (range, value) in [(1..LEN - 2, value), (3..10, T::zeroed()), (LEN - 1..LEN, value), (4..4, value)] {
            buffer.slice_mut(range.clone())?.fill(value)?;
            model[range].fill(value);
        }
        same("after the copies", &before.0.to_vec()?, &before.1)?;
        same("after the fills", &buffer.to_vec()?, &model)
    }
    of(context, 7_u8)?;
    of(context, [1_u8, 2, 3])?;
    of(context, [0x0102_0304_u32, 0, 5])
}

pub fn casts<P: Platform>(context: &Context<P>) -> Outcome {
    let mut buffer = context.upload(&[1.0_f32, 2.0, 3.0])?;
    same("as bits", &buffer.slice(1..)?.cast::<u32>()?.to_vec()?, &[2.0_f32.to_bits(), 3.0_f32.to_bits()])?;
    refused("a cast that leaves bytes over", buffer.cast::<u64>(), "whole number")?;
    refused("a slice past the end", buffer.slice(2..4), "do not lie within")?;
    refused("a split past the end", buffer.split_at_mut(4), "do not lie within")?;
    refused("a copy past the end", buffer.copy_within(0..2, 2), "do not lie within")?;
    let (mut front, back) = buffer.split_at_mut(1)?;
    refused("unequal lengths", front.copy_from_slice(&back), "2 elements cannot be copied over 1")?;
    drop((front, back));
    ensure(buffer.into_cast::<[f32; 3]>()?.to_vec()? == [[1.0, 2.0, 3.0]], "a cast changed the bytes")
}
