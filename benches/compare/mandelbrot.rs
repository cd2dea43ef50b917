//! A kernel whose neighbouring invocations leave a loop at different times.

use crate::escape::certain_steps;
use crate::workload::{Element, Workload, sample};

pub fn workload(side: usize) -> Workload {
    let mut expected = sample(side * side, 1 << 14, |index| certain_steps(index, side).map_or(f64::NAN, f64::from));
    expected.retain(|(_, count)| !count.is_nan());
    Workload {
        name: "mandelbrot",
        wgsl: include_str!("kernels/mandelbrot.wgsl").into(),
        folded_wgsl: None,
        c: include_str!("kernels/mandelbrot.c").into(),
        cpu_c: include_str!("kernels/cpu/mandelbrot.c").into(),
        workgroup: [16, 16],
        groups: [side / 16; 2],
        uniform: vec![side as u32],
        inputs: Vec::new(),
        input_element: Element::F32,
        output: vec![f32::NAN; side * side],
        expected,
        tolerance: 0.0,
        work: (1e-6 * (side * side) as f64, "Mpixel/s"),
    }
}
