//! Whole algorithms, written as people write them, against the plainest way to the same answer.

use crate::check::{Outcome, compile, ensure, noise, noises, same};
use devpick::{Context, Grid, Platform, Pod};

const GROUP: usize = 64;
const LEN: usize = 3 * GROUP;

fn run<P: Platform, T: Pod>(context: &Context<P>, entry: &str, grid: impl Into<Grid>, data: &[T]) -> Outcome<Vec<T>> {
    let mut buffer = context.upload(data)?;
    compile(context, include_str!("kernels/algorithms.wgsl"), entry)?.launch(grid, &mut buffer)?;
    Ok(buffer.to_vec()?)
}

/// Multiples of 1/128 from -1 to 1.
fn floats(len: usize) -> Vec<f32> {
    (0..len).map(|at| (noise(at) >> 24) as f32 / 128.0 - 1.0).collect()
}

fn close(at: usize, found: &[f32], expected: &[f64], tolerance: f64) -> Outcome {
    let right = found.iter().zip(expected).all(|(&found, expected)| (f64::from(found) - expected).abs() <= tolerance);
    ensure(right, format_args!("element {at} is {found:?}, expected {expected:?}"))
}

fn sorts<P: Platform>(context: &Context<P>, entry: &str) -> Outcome {
    let mut keys = noises(LEN);
    let found = run(context, entry, LEN, &keys)?;
    keys.chunks_mut(GROUP).for_each(<[u32]>::sort_unstable);
    same("keys sorted in each workgroup", &found, &keys)
}

pub fn bitonic_sort<P: Platform>(context: &Context<P>) -> Outcome {
    sorts(context, "bitonic_sort")
}

pub fn radix_sort<P: Platform>(context: &Context<P>) -> Outcome {
    sorts(context, "radix_sort")
}

pub fn prefix_scan<P: Platform>(context: &Context<P>) -> Outcome {
    let data = noises(LEN);
    let before = |at: usize| data[at - at % GROUP..at].iter().copied().fold(0, u32::wrapping_add);
    same("sums", &run(context, "prefix_scan", LEN, &data)?, &(0..LEN).map(before).collect::<Vec<_>>())
}

pub fn fft<P: Platform>(context: &Context<P>) -> Outcome {
    let data = floats(2 * LEN);
    run(context, "fft", LEN, &data)?.chunks(2).enumerate().try_for_each(|(at, found)| {
        let mut sum = [0.0; 2];
        for (n, z) in data.chunks(2).skip(at - at % GROUP).take(GROUP).enumerate() {
            let (sin, cos) = (-std::f64::consts::TAU * (n * at) as f64 / GROUP as f64).sin_cos();
            let (re, im) = (f64::from(z[0]), f64::from(z[1]));
            sum = [sum[0] + re * cos - im * sin, sum[1] + re * sin + im * cos];
        }
        // WGSL allows sin and cos an error of 2^-11.
        close(at, found, &sum, 0.05)
    })
}

pub fn n_body<P: Platform>(context: &Context<P>) -> Outcome {
    let data = floats(8 * LEN);
    run(context, "n_body", LEN, data.as_chunks::<8>().0)?.iter().enumerate().try_for_each(|(at, found)| {
        let mut pull = [0.0; 3];
        for other in data.chunks(8) {
            let apart = [0, 1, 2].map(|axis| f64::from(other[axis] - data[8 * at + axis]));
            let scale = f64::from(other[3]) * (apart.iter().map(|x| x * x).sum::<f64>() + 0.5).powf(-1.5);
            pull = [0, 1, 2].map(|axis| pull[axis] + apart[axis] * scale);
        }
        close(at, &found[4..7], &pull, 1e-3)
    })
}

pub fn stencil<P: Platform>(context: &Context<P>) -> Outcome {
    let data = floats(512);
    let cell = |x: i32, y: i32| data[(y.clamp(0, 15) * 16 + x.clamp(0, 15)) as usize];
    let mut expected = data.clone();
    for (at, value) in (0..).zip(&mut expected[256..]) {
        let (x, y) = (at % 16, at / 16);
        *value += (cell(x - 1, y) + cell(x + 1, y) + cell(x, y - 1) + cell(x, y + 1)) / 4.0;
    }
    same("the field and its next step", &run(context, "stencil", [16, 16], &data)?, &expected)
}

pub fn histogram<P: Platform>(context: &Context<P>) -> Outcome {
    let mut bins = [0_u32; 16];
    let found = run(context, "histogram", LEN, &bins)?;
    for id in 0..LEN {
        let mut state = [id as u32, 1, 2, 3, 4];
        for turn in 0..10 + id % 7 {
            let word = state[turn % 5];
            state[turn % 5] = (word ^ (word >> 15)).wrapping_mul(0x2c1b_3c6d).wrapping_add(state[(turn + 1) % 5]);
            bins[(state[turn % 5] >> 28) as usize] += 1;
        }
    }
    same("counts of random numbers", &found, &bins)
}
