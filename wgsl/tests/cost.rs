//! What an invocation is found to cost.

use devpick_core::kernel::{Cost, Source};

/// Reads 4 bytes.
const READ: &str = "{ sum += data[id.x + u32(i)]; }";

fn cost(code: &str) -> Cost {
    let text = format!(
        "enable wgpu_f64;
        @group(0) @binding(0) var<storage, read_write> data: array<f32>;
        @group(0) @binding(1) var<uniform> count: u32;
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {{
            var sum = f32(count);
            {code}
            data[id.x] = sum;
        }}"
    );
    devpick_wgsl::check(Source::new(text)).unwrap().parts().cost.clone()
}

#[test]
fn constant_trip_counts_are_derived() {
    for (header, trips) in [
        ("var i = 0u; i < 40u; i++", 40),
        ("var i = 0u; i < 1000000u; i++", 1_000_000),
        ("var i = 500; i > 0; i--", 500),
        ("var i = 499; i >= 0; i--", 500),
        ("var i = 0u; i != 500u; i++", 500),
        ("var i = lane; i < 6400u; i += 64u", 100),
        ("var i = 128u; i > 0u; i /= 2u", 8),
        ("var i = 1u; i < 1024u; i <<= 1u", 10),
    ] {
        let cost = cost(&format!("for ({header}) {READ}"));
        assert!(!cost.depends_on_data(), "{header}");
        assert_eq!(cost.effort(0.0).bytes, f64::from(4 * trips + 4), "{header}");
    }
}

#[test]
fn loops_that_depend_on_data_count_by_depth() {
    let cost = cost(&format!("for (var j = 0u; j < count; j++) {{ for (var i = j; i < count; i++) {READ} }}"));
    assert_eq!(cost.by_depth.iter().map(|effort| effort.bytes).collect::<Vec<_>>(), [4.0, 0.0, 4.0]);
    assert_eq!((cost.effort(10.0).bytes, cost.touched_bytes), (404.0, 8));
}

#[test]
fn an_early_exit_makes_a_loop_depend_on_data() {
    assert!(cost("for (var i = 0; i < 999; i++) { if sum > 4.0 { break; } sum *= sum; }").depends_on_data());
}

#[test]
fn operations_are_weighed_by_kind_and_precision() {
    let [plain, sine, double] =
        ["sum *= sum;", "sum = sin(sum);", "sum = f32(f64(sum) * f64(count));"].map(|code| cost(code).effort(0.0));
    assert!(sine.f32_operations > plain.f32_operations + 10.0);
    assert!(plain.f64_operations == 0.0 && double.f64_operations > 0.0);
}

#[test]
fn a_loop_diverges_only_if_its_count_differs_between_neighbours() {
    let diverges = |bound: &str| {
        let text = format!(
            "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
             @group(0) @binding(1) var<uniform> count: u32;
             @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
                 for (var i = 0u; i < {bound}; i++) {{ out[id.x] += count; }}
             }}"
        );
        devpick_wgsl::check(devpick_core::kernel::Source::new(text)).unwrap().parts().cost.diverges
    };
    assert_eq!(["16u", "count", "out[id.x]"].map(diverges), [false, false, true]);
}
