//! The model of `devpick demo`, with the demo's own data and reference.

#[allow(dead_code, unused_imports, reason = "the command uses more of it")]
#[path = "../../cli/src/demo/model.rs"]
mod model;

use crate::workload::{Element, Workload, sample};
pub use model::ANGLES;
use model::{Cylinders, LENGTH, RADII, SPREAD};

pub fn workload(points: usize) -> Workload {
    let cylinders = Cylinders::new(SPREAD);
    // Evenly spread in the logarithm from 0.001 to 0.5, the demo's range.
    let mut q_values: Vec<f32> = (0..points).map(|_| 0.001 * 500f32.powf(fastrand::f32())).collect();
    q_values.sort_by(f32::total_cmp);
    let narrow = |values: &[f64]| values.iter().map(|&value| value as f32).collect();
    let shared = format!("#define ANGLES {ANGLES}\n#define RADII {RADII}\n{}", include_str!("kernels/cylinder.h"));
    Workload {
        name: "cylinder",
        wgsl: include_str!("kernels/cylinder.wgsl").into(),
        folded_wgsl: None,
        c: shared.clone() + include_str!("kernels/cylinder.c"),
        cpu_c: shared + include_str!("kernels/cpu/cylinder.c"),
        workgroup: [RADII, 1],
        groups: [points, 1],
        uniform: vec![(LENGTH as f32 / 2.0).to_bits()],
        expected: sample(points, 512, |index| cylinders.curve(&q_values[index..=index])[0]),
        tolerance: 1e-4,
        inputs: vec![narrow(cylinders.angles.as_flattened()), narrow(cylinders.radii.as_flattened()), q_values],
        input_element: Element::F32,
        output: vec![f32::NAN; points],
        work: (1e-6 * (points * ANGLES * RADII) as f64, "Mterm/s"),
    }
}
