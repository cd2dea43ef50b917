//! A kernel whose neighbouring invocations leave a loop at different times.

use crate::workload::{Element, Workload, sample};

pub fn workload(side: usize) -> Workload {
    let steps_near = |index: usize, [dx, dy]: [f64; 2]| {
        let [x, y] = [index % side, index / side].map(|pixel| pixel as f64 * 2.5 / side as f64);
        steps(x - 2.0 + dx, y - 1.25 + dy)
    };
    // Rounding decides the count near an edge, so only points whose surroundings agree with them are checked.
    let mut expected = sample(side * side, 1 << 14, |index| steps_near(index, [0.0; 2]));
    let nudges = [1e-6, -1e-6, 1e-4, -1e-4].map(|by| [[by, 0.0], [0.0, by]]);
    expected.retain(|&(index, count)| nudges.as_flattened().iter().all(|&by| steps_near(index, by) == count));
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

fn steps(cx: f64, cy: f64) -> f64 {
    let orbit = std::iter::successors(Some((0.0, 0.0)), |(x, y)| Some((x * x - y * y + cx, 2.0 * x * y + cy)));
    orbit.take(256).take_while(|(x, y)| x * x + y * y <= 4.0).count() as f64
}
