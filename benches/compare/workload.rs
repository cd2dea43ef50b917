//! What is timed: a kernel in each language, its data, and the right answer.

use crate::Result;
use devpick::{Class, Descriptor};
use std::iter::repeat_with;

/// The length of a row of workgroups, where raw wgpu must fold a long dispatch into two dimensions.
pub const FOLD: usize = 32_768;

/// What a kernel takes a buffer's words for.
#[derive(Clone, Copy)]
pub enum Element {
    F32,
    U32,
}

/// One launch, described so that any API can make it.
#[derive(Clone)]
pub struct Workload {
    /// The entry point, in every language.
    pub name: &'static str,
    pub wgsl: String,
    /// The same kernel for a dispatch in rows of [`FOLD`] workgroups, if it has more than wgpu takes along x.
    pub folded_wgsl: Option<String>,
    /// Written in the macros of `kernels/opencl.h`.
    pub c: String,
    /// The same work as loops for a CPU, to follow `kernels/cpu/prelude.h`.
    pub cpu_c: String,
    pub workgroup: [usize; 2],
    pub groups: [usize; 2],
    /// The arguments are the uniform, the inputs and the output, in that order.
    pub uniform: Vec<u32>,
    pub inputs: Vec<Vec<f32>>,
    pub input_element: Element,
    /// The output before the first launch: NaN wherever the kernel only writes.
    pub output: Vec<f32>,
    /// Places in the output, and their values after one launch.
    pub expected: Vec<(usize, f64)>,
    /// The relative error allowed in each.
    pub tolerance: f64,
    /// What one launch does, and the unit of that per second.
    pub work: (f64, &'static str),
}

impl Workload {
    /// Checks the output of the first launch.
    pub fn check(&self, output: &[f32]) -> Result {
        if let Some(index) = output.iter().position(|value| !value.is_finite()) {
            return Err(format!("element {index} is {}", output[index]).into());
        }
        let is_wrong =
            |(index, right): &&(usize, f64)| (f64::from(output[*index]) / right - 1.0).abs() > self.tolerance;
        match self.expected.iter().find(is_wrong) {
            Some((index, right)) => Err(format!("element {index} is {}, and should be {right}", output[*index]).into()),
            None => Ok(()),
        }
    }
}

/// How much work suits a device.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// Elements in a streamed buffer; a power of two.
    pub elements: usize,
    pub matrix_side: usize,
    /// One workgroup each, so no more than wgpu dispatches along x.
    pub q_values: usize,
    pub image_side: usize,
    /// The side of the largest square grid, of a power of two, that fits a streamed buffer.
    pub grid_side: usize,
    /// Elements for a kernel that computes much for each.
    pub computed_elements: usize,
    /// No more, on a software device, than the 65,535 trips that lavapipe allows a loop.
    pub bodies: usize,
}

impl Sizes {
    pub fn of(device: &Descriptor) -> Self {
        let units = device.compute_units.unwrap_or(1) as usize;
        let (mebibytes, matrix_side, q_values, image_side) = match device.class {
            Class::Software => (8, 256, 1 << 9, 512),
            Class::Cpu if units < 8 => (64, 512, 1 << 11, 1024),
            Class::Cpu => (256, 1024, (units << 9).min(65_535), 2048),
            Class::Integrated => (128, 1024, 1 << 14, 2048),
            _ => (512, 4096, 65_535, 8192),
        };
        let (computed_elements, bodies) = match device.class {
            Class::Software => (1 << 18, 1 << 11),
            Class::Cpu if units < 8 => (1 << 21, 1 << 12),
            Class::Cpu | Class::Integrated => (1 << 23, 1 << 14),
            _ => (1 << 25, 1 << 17),
        };
        // Two buffers on each of two sides, with as much again to spare.
        let share = device.global_memory_bytes.map(|bytes| bytes / 8);
        let limits = [device.limits.buffer_bytes, device.limits.binding_bytes, share];
        let bytes = limits.into_iter().flatten().fold(mebibytes << 20, u64::min).max(1 << 16);
        let elements = (1 << bytes.ilog2()) / size_of::<f32>();
        // Half, since the filter's input is a little longer than its output.
        let computed_elements = (elements / 2).min(computed_elements);
        let grid_side = 1 << (elements.ilog2() / 2);
        Self { elements, matrix_side, q_values, image_side, grid_side, computed_elements, bodies }
    }
}

/// Positive, so that no sum cancels and a relative error means something.
pub fn random(count: usize) -> Vec<f32> {
    let mut generator = fastrand::Rng::new();
    repeat_with(|| 0.5 + generator.f32()).take(count).collect()
}

/// Both ends of an output, and up to `count` random places in it.
pub fn sample(len: usize, count: usize, right: impl Fn(usize) -> f64) -> Vec<(usize, f64)> {
    let places = repeat_with(|| fastrand::usize(..len)).take(count.min(len)).chain([0, len - 1]);
    places.map(|index| (index, right(index))).collect()
}

/// What [`Workload::folded_wgsl`] is for a kernel whose index is `id.x`.
pub fn folded(wgsl: &str, groups: usize, workgroup: usize) -> Option<String> {
    (groups > u16::MAX.into()).then(|| wgsl.replace("id.x", &format!("id.y * {}u + id.x", FOLD * workgroup)))
}

pub fn saxpy(n: usize) -> Workload {
    saxpy_by(1, "saxpy", [include_str!("kernels/saxpy.wgsl"), include_str!("kernels/saxpy.c")], n)
}

pub fn saxpy4(n: usize) -> Workload {
    saxpy_by(4, "saxpy4", [include_str!("kernels/saxpy4.wgsl"), include_str!("kernels/saxpy4.c")], n)
}

fn saxpy_by(width: usize, name: &'static str, [wgsl, c]: [&str; 2], n: usize) -> Workload {
    let (a, x, y) = (1.5f32, random(n), random(n));
    let groups = (n / width).div_ceil(256);
    Workload {
        name,
        wgsl: wgsl.into(),
        folded_wgsl: folded(wgsl, groups, 256),
        c: c.into(),
        cpu_c: include_str!("kernels/cpu/saxpy.c").into(),
        workgroup: [256, 1],
        groups: [groups, 1],
        uniform: vec![a.to_bits(), (n / width) as u32],
        expected: sample(n, 1 << 20, |i| f64::from(a) * f64::from(x[i]) + f64::from(y[i])),
        tolerance: 1e-6,
        inputs: vec![x],
        input_element: Element::F32,
        output: y,
        work: (12e-9 * n as f64, "GB/s"),
    }
}

pub fn reduce(n: usize) -> Workload {
    let values = random(n);
    let sums = values.chunks(4096).map(|chunk| chunk.iter().copied().map(f64::from).sum());
    let expected: Vec<_> = sums.enumerate().collect();
    Workload {
        name: "reduce",
        wgsl: include_str!("kernels/reduce.wgsl").into(),
        folded_wgsl: None,
        c: include_str!("kernels/reduce.c").into(),
        cpu_c: include_str!("kernels/cpu/reduce.c").into(),
        workgroup: [256, 1],
        groups: [expected.len(), 1],
        uniform: vec![n as u32],
        inputs: vec![values],
        input_element: Element::F32,
        output: vec![f32::NAN; expected.len()],
        expected,
        tolerance: 1e-5,
        work: (4e-9 * n as f64, "GB/s"),
    }
}

pub fn matmul(n: usize) -> Workload {
    let (a, b) = (random(n * n), random(n * n));
    let product = |i| (0..n).map(|k| f64::from(a[i / n * n + k]) * f64::from(b[k * n + i % n])).sum();
    Workload {
        name: "matmul",
        wgsl: include_str!("kernels/matmul.wgsl").into(),
        folded_wgsl: None,
        c: include_str!("kernels/matmul.c").into(),
        cpu_c: include_str!("kernels/cpu/matmul.c").into(),
        workgroup: [16, 16],
        groups: [n / 16; 2],
        uniform: vec![n as u32],
        expected: sample(n * n, 4096, product),
        tolerance: 2e-5,
        inputs: vec![a, b],
        input_element: Element::F32,
        output: vec![f32::NAN; n * n],
        work: (2e-9 * (n as f64).powi(3), "GFLOP/s"),
    }
}

/// One tile of [`matmul`] that no driver has in its cache: the sum starts from a fresh, negligible constant.
pub fn uncached_matmul() -> Workload {
    let workload = matmul(16);
    let start = format!("sum = 0.0000000000{}", fastrand::u32(1_000_000..10_000_000));
    let [wgsl, c] = [&workload.wgsl, &workload.c].map(|source| {
        assert!(source.contains("sum = 0.0"), "the kernel lacks the constant to vary");
        source.replace("sum = 0.0", &start)
    });
    Workload { wgsl, c, ..workload }
}
