//! Kernels as a user would first write them: one invocation for each element, a guard, and no workgroup memory.

use crate::workload::{Element, Workload, folded, random, sample};

const WORKGROUP: usize = 256;
const SAMPLES: usize = 1 << 14;

/// A kernel's name, and its text for each compiler.
struct Sources {
    name: &'static str,
    texts: [String; 3],
}

macro_rules! sources {
    ($name:literal) => {
        Sources {
            name: $name,
            texts: [
                include_str!(concat!("kernels/", $name, ".wgsl")).into(),
                include_str!(concat!("kernels/", $name, ".c")).into(),
                include_str!(concat!("kernels/cpu/", $name, ".c")).into(),
            ],
        }
    };
}

/// `n` invocations that read no buffer and must each write exactly the expected number.
fn elementwise(sources: Sources, n: usize, expected: Vec<(usize, f64)>, work: (f64, &'static str)) -> Workload {
    let Sources { name, texts: [wgsl, c, cpu_c] } = sources;
    let groups = n.div_ceil(WORKGROUP);
    Workload {
        name,
        folded_wgsl: folded(&wgsl, groups, WORKGROUP),
        wgsl,
        c,
        cpu_c,
        workgroup: [WORKGROUP, 1],
        groups: [groups, 1],
        uniform: vec![n as u32],
        inputs: Vec::new(),
        input_element: Element::F32,
        output: vec![f32::NAN; n],
        expected,
        tolerance: 0.0,
        work,
    }
}

fn elements_per_second(n: usize) -> (f64, &'static str) {
    (1e-6 * n as f64, "Melem/s")
}

pub fn stencil(side: usize) -> Workload {
    let (cells, last) = (side * side, side - 1);
    let old = random(cells);
    let next = |index: usize| {
        let (x, y, at) = (index % side, index / side, |x: usize, y: usize| f64::from(old[y * side + x]));
        let across = at(x.saturating_sub(1), y) + at(last.min(x + 1), y);
        let down = at(x, y.saturating_sub(1)) + at(x, last.min(y + 1));
        0.5 * at(x, y) + 0.125 * (across + down)
    };
    let plain = elementwise(sources!("stencil"), cells, sample(cells, SAMPLES, next), (8e-9 * cells as f64, "GB/s"));
    Workload {
        folded_wgsl: None,
        workgroup: [16, 16],
        groups: [side.div_ceil(16); 2],
        uniform: vec![side as u32],
        inputs: vec![old],
        tolerance: 1e-6,
        ..plain
    }
}

pub fn nbody(n: usize) -> Workload {
    let x = random(4 * n);
    let pulls = |index: usize| {
        let (x, axis, body) = (&x, index / n, index % n);
        (0..n).map(move |other| {
            let d = [0, n, 2 * n].map(|start| f64::from(x[start + other]) - f64::from(x[start + body]));
            let squared = d.iter().map(|d| d * d).sum::<f64>() + 0.01;
            d[axis] * f64::from(x[3 * n + other]) / (squared * squared.sqrt())
        })
    };
    // Near the middle the pulls cancel, and a relative error means nothing.
    let mut expected = sample(3 * n, 256, |index| pulls(index).sum());
    expected.retain(|&(index, sum)| sum.abs() > 0.25 * pulls(index).map(f64::abs).sum::<f64>());
    let plain = elementwise(sources!("nbody"), n, expected, (1e-6 * (n as f64).powi(2), "Mpair/s"));
    Workload { inputs: vec![x], output: vec![f32::NAN; 3 * n], tolerance: 2e-4, ..plain }
}

pub fn transcendental(n: usize) -> Workload {
    let x = random(n);
    let term = |t: f64| (-t).exp() + t.ln_1p() * t.sin();
    let expected = sample(n, SAMPLES, |i| (1..=4).map(|k| term(0.5 * f64::from(k) * f64::from(x[i]))).sum());
    let plain = elementwise(sources!("transcendental"), n, expected, elements_per_second(n));
    Workload { inputs: vec![x], tolerance: 1e-4, ..plain }
}

pub fn polynomial(n: usize) -> Workload {
    const DEGREE: u8 = 64;
    let coefficients = || (1..=DEGREE).map(|k| 1.0 / f32::from(k + 1));
    let steps: String = coefficients().map(|coefficient| format!("p = p * t + {coefficient}f;\n")).collect();
    let mut sources = sources!("polynomial");
    sources.texts = sources.texts.map(|text| text.replace("HORNER_STEPS", &steps));
    let x = random(n);
    let expected = sample(n, SAMPLES, |i| coefficients().fold(1.0, |p, next| p * f64::from(x[i]) + f64::from(next)));
    let plain = elementwise(sources, n, expected, (2e-9 * f64::from(DEGREE) * n as f64, "GFLOP/s"));
    Workload { inputs: vec![x], tolerance: 1e-5, ..plain }
}

pub fn hash(n: usize) -> Workload {
    let hash = |i: usize| (0..16).fold(i as u32, |h, _| (h ^ (h >> 15)).wrapping_mul(0x9e37_79b1));
    elementwise(sources!("hash"), n, sample(n, SAMPLES, |i| f64::from(hash(i) >> 8)), elements_per_second(n))
}

pub fn lookup(n: usize) -> Workload {
    const ENTRIES: usize = 4096;
    let mut table: Vec<u32> = (0..ENTRIES as u32).collect();
    fastrand::shuffle(&mut table);
    let last_entry = |i: usize| (0..16).fold(i / ENTRIES, |entry, _| table[(entry + i) % ENTRIES] as usize);
    let expected = sample(n, SAMPLES, |i| last_entry(i) as f64);
    let plain = elementwise(sources!("lookup"), n, expected, elements_per_second(n));
    Workload { inputs: vec![bytemuck::cast_vec(table)], input_element: Element::U32, ..plain }
}

pub fn filter(n: usize) -> Workload {
    const TAPS: usize = 32;
    let x = random(n + TAPS - 1);
    let expected = sample(n, SAMPLES, |i| (0..TAPS).map(|k| f64::from(x[i + k]) * f64::from(x[k])).sum());
    let plain = elementwise(sources!("fir"), n, expected, (2e-9 * (TAPS * n) as f64, "GFLOP/s"));
    Workload { inputs: vec![x], tolerance: 1e-5, ..plain }
}
