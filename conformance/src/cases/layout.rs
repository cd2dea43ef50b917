//! Where values lie in buffers. Offsets are worked out from WGSL's rules, in words.

use super::matrices::shapes;
use crate::check::{Outcome, compile, ensure, noise, noises, refused, same};
use devpick::{Buffer, Context, Platform, Pod};

const SOURCE: &str = include_str!("kernels/layout.wgsl");

fn untyped<T: Pod, P: Platform>(context: &Context<P>, words: &[T]) -> Outcome<Buffer<u8, P>> {
    Ok(context.upload(bytemuck::cast_slice(words))?)
}

fn words<T: Pod, P: Platform>(buffer: &Buffer<u8, P>) -> Outcome<Vec<T>> {
    Ok(bytemuck::pod_collect_to_vec(&buffer.to_vec()?))
}

pub fn structs<P: Platform>(context: &Context<P>) -> Outcome {
    const FIELDS: [usize; 16] = [0, 4, 5, 6, 7, 8, 12, 13, 16, 20, 21, 22, 24, 25, 26, 28];
    let data: Vec<[u32; 32]> = (0..7).map(|at| std::array::from_fn(|word| noise(32 * at + word) >> 1)).collect();
    let (mut edited, mut copied) = (context.zeros::<[u32; 32]>(7)?, context.zeros::<[u32; 32]>(7)?);
    compile(context, SOURCE, "structs")?.launch(7, (&context.upload(&data)?, &mut edited, &mut copied))?;
    let fields = |all: &[[u32; 32]]| all.iter().map(|one| FIELDS.map(|word| one[word])).collect::<Vec<_>>();
    same("whole structs", &fields(&copied.to_vec()?), &fields(&data))?;
    let raised: Vec<_> = data.iter().map(|one| FIELDS.map(|word| one[word] + word.max(1) as u32)).collect();
    same("field by field", &fields(&edited.to_vec()?), &raised)
}

/// A lone `vec3` takes three numbers, or four as it does in an array.
pub fn uniform_vectors<P: Platform>(context: &Context<P>) -> Outcome {
    let source = "@group(0) @binding(0) var<uniform> first: vec3f;
        @group(0) @binding(1) var<uniform> second: vec3f;
        @group(0) @binding(2) var<storage, read_write> sum: vec3f;
        @compute @workgroup_size(1) fn main() { sum = first + second; }";
    let (program, mut sum) = (compile(context, source, "main")?, context.upload(&[[9f32; 4]])?);
    program.launch(1, ([1f32, 2.0, 3.0, 4.0], [10f32, 20.0, 30.0], &mut sum))?;
    same("the sum", &sum.to_vec()?, &[[11.0, 22.0, 33.0, 9.0]])
}

pub fn runtime_arrays<P: Platform>(context: &Context<P>) -> Outcome {
    let program = compile(context, SOURCE, "kernel")?;
    for len in [1, 2, 13] {
        let input = noises(4 + 4 * len);
        let mut output = context.zeros::<u8>(16 + 16 * (len + 2))?;
        program.launch(len, (&untyped(context, &input)?, &mut output))?;
        let output = words::<[u32; 4], P>(&output)?;
        same("the lengths", &output[0][..2], &[len as u32, len as u32 + 2])?;
        let scaled = input[4..].chunks(4).map(|item| [2, 1, 0].map(|k| item[k].wrapping_mul(input[1])));
        let found: Vec<_> = output[1..].iter().map(|&[x, y, z, _]| [x, y, z]).collect();
        same(format_args!("{len} items after a header"), &found, &scaled.chain([[0; 3]; 2]).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// WebGPU wants a buffer to have room for its struct's padding too, so a backend may refuse the shortest.
pub fn short_tails<P: Platform>(context: &Context<P>) -> Outcome {
    let source = "struct List { header: vec4u, items: array<u32> }
        @group(0) @binding(0) var<storage, read_write> list: List;
        @compute @workgroup_size(1) fn main() { list.items[0] = arrayLength(&list.items); }";
    let program = compile(context, source, "main")?;
    for len in 1..=4 {
        let mut list = context.zeros::<u32>(4 + len)?;
        match program.launch(1, &mut list) {
            Err(error) if len < 4 => refused("a short buffer", Err::<(), _>(error), "only with 32 or more")?,
            launched => same("the length", &launched.and_then(|()| list.to_vec())?[4..5], &[len as u32])?,
        }
    }
    Ok(())
}

pub fn matrices<P: Platform>(context: &Context<P>) -> Outcome {
    let (mut members, mut body, mut places, mut end) = (String::new(), String::new(), Vec::new(), 0_usize);
    for (columns, rows) in shapes() {
        let (name, stride) = (format!("m{columns}x{rows}"), rows.next_power_of_two());
        members += &format!("before_{name}: f32, {name}: mat{columns}x{rows}f, ");
        body += &format!(
            "outputs[i].{name} = inputs[i].{name} + constants.{name};
            outputs[i].{name}[i % {columns}] += constants.{name}[i % {columns}];
            outputs[i].{name}[{}][i % {rows}] = inputs[i].before_{name};\n",
            columns - 1
        );
        let start = (end + 1).next_multiple_of(stride);
        places.push((name, end, start, columns, rows));
        end = start + columns * stride;
    }
    let source = format!(
        "struct All {{ {members} }}
        @group(0) @binding(0) var<uniform> constants: All;
        @group(0) @binding(1) var<storage> inputs: array<All>;
        @group(0) @binding(2) var<storage, read_write> outputs: array<All>;
        @compute @workgroup_size(5) fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}"
    );
    let constants: Vec<f32> = (0..end).map(|word| 1000.0 * word as f32).collect();
    let inputs: Vec<f32> = (0..5 * end).map(|word| word as f32).collect();
    let (uploaded, mut outputs) = (untyped(context, &inputs)?, context.zeros::<u8>(4 * inputs.len())?);
    let uniform = devpick::Argument::bytes(bytemuck::cast_slice(&constants));
    compile(context, &source, "main")?.launch(5, vec![uniform, (&uploaded).into(), (&mut outputs).into()])?;
    let outputs = words::<f32, P>(&outputs)?;
    for (i, (input, output)) in inputs.chunks(end).zip(outputs.chunks(end)).enumerate() {
        for &(ref name, before, start, columns, rows) in &places {
            let element = |at: usize| {
                let (column, row) = (at / rows, at % rows);
                let word = start + column * rows.next_power_of_two() + row;
                let sum = input[word] + constants[word] * if column == i % columns { 2.0 } else { 1.0 };
                (output[word], if (column, row) == (columns - 1, i % rows) { input[before] } else { sum })
            };
            let (found, expected): (Vec<_>, Vec<_>) = (0..columns * rows).map(element).unzip();
            same(format_args!("{name} of struct {i}"), &found, &expected)?;
        }
    }
    Ok(())
}

/// WGSL lets a stray access touch any part of its own variable, or nothing. So all inside are 0 or 1, and all outside
/// are marked.
pub fn stray_indices<P: Platform>(context: &Context<P>) -> Outcome {
    const MARKED: [u32; 64] = [0xffff_0000; 64];
    let program = compile(context, SOURCE, "stray_indices")?;
    let strays = [4, 5, 16, 32, 64, 65, 128, 256, 1024, 1 << 30, (1 << 30) + 64, 1 << 31, !0 - 63, !0 - 31, !0];
    let mut neighbours = vec![context.upload(&MARKED)?];
    let mut between_neighbours = |len: usize| -> Outcome<_> {
        let buffer = context.zeros::<u32>(len)?;
        neighbours.push(context.upload(&MARKED)?);
        Ok(buffer)
    };
    let (mut victim, mut fenced) = (between_neighbours(4)?, between_neighbours(12)?);
    let (mut counters, mut seen) = (between_neighbours(4)?, between_neighbours(strays.len())?);
    let indices = context.upload::<u32>(&strays)?;
    program.launch(1, (&indices, &mut victim, &mut fenced, &mut counters, &mut seen))?;
    neighbours.iter().try_for_each(|neighbour| same("a neighbouring buffer", &neighbour.to_vec()?, &MARKED))?;
    same("the indices", &indices.to_vec()?, &strays)?;
    let seen = seen.to_vec()?;
    ensure(seen.iter().all(|&word| word <= 1), format_args!("reads at {strays:?} saw foreign data: {seen:x?}"))
}

/// A guard on a count spares the checks only in the launches whose buffers are that long.
pub fn overstated_counts<P: Platform>(context: &Context<P>) -> Outcome {
    const COPY: &str = "diagnostic(off, devpick.out_of_bounds);
        @group(0) @binding(0) var<uniform> count: u32;
        @group(0) @binding(1) var<storage> source: array<u32>;
        @group(0) @binding(2) var<storage, read_write> copy: array<u32>;
        @compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u) {
            if id.x < count { copy[id.x] = source[id.x] + 1u; }
        }";
    const MARKED: [u32; 64] = [0xffff_0000; 64];
    let program = compile(context, COPY, "main")?;
    for (count, source_len, copy_len) in [(4, 4, 4), (512u32, 4, 512), (512, 512, 4), (4, 4, 4)] {
        let (source, before) = (context.zeros::<u32>(source_len)?, context.upload(&MARKED)?);
        let (mut copy, after) = (context.zeros::<u32>(copy_len)?, context.upload(&MARKED)?);
        program.launch(512, (count, &source, &mut copy))?;
        same(format_args!("{count} of {source_len} into {copy_len}"), &copy.to_vec()?, &vec![1; copy_len])?;
        [before, after]
            .iter()
            .try_for_each(|neighbour| same("a neighbouring buffer", &neighbour.to_vec()?, &MARKED))?;
    }
    Ok(())
}
