//! Which bounds checks a launch is spared. Whether that is safe is for the interpreter and random programs to say.

use devpick_core::backend::{Argument, Binding, Launch};
use devpick_core::kernel::{Signature, Source};
use devpick_wgsl::c::{Dialect, Translation, translate};
use devpick_wgsl::claims::Form;
use std::collections::HashSet;

struct Kernel(Signature, Translation);

impl Kernel {
    /// `body` sets `sum` from `x`, whose checks are counted.
    fn new(body: &str) -> Self {
        let source = Source::new(format!(
            "@group(0) @binding(0) var<uniform> n: u32;
            @group(0) @binding(1) var<storage, read> x: array<u32>;
            @group(0) @binding(2) var<storage, read_write> out: u32;
            @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
                let i = id.x;
                var sum = n;
                {body}
                out = sum;
            }}"
        ));
        Self(
            devpick_wgsl::check(source.clone()).unwrap().signature().clone(),
            translate(&source, Dialect::OpenCl).unwrap(),
        )
    }

    /// For two workgroups.
    fn form(&self, n: u32, length: usize) -> Form {
        let (n, buffer) = (n.to_le_bytes(), |length: usize| Argument::Buffer(Binding::new(&(), 4 * length)));
        self.1.form_for(&self.0, &Launch::new([2, 1, 1], &[Argument::Value(&n), buffer(length), buffer(1)]))
    }

    fn checks(&self, n: u32, length: usize) -> usize {
        self.1.text(self.form(n, length)).unwrap().matches("< x_length_ ?").count()
    }
}

#[test]
fn an_index_is_trusted_exactly_when_the_buffer_is_long_enough() {
    for (body, least_length) in [
        ("if i < n { sum = x[i]; }", 100),
        ("if i < n { sum = x[max(i, 1u) - 1u] + x[min(i + 1u, n - 1u)]; }", 100),
        ("let left = i - 1u; if i > 0u && i < n { sum = x[left]; }", 99),
        ("if i < n { sum = x[select(i - 1u, n - 1u, i == 0u)] + x[(i + 1u) % n]; }", 100),
        ("for (var k = 0u; k < 32u; k++) { sum += x[i + k] * x[k]; }", 128 + 31),
        ("for (var j = 0u; j < n; j++) { if j == i { continue; } sum += x[j + 2u * n]; }", 300),
        ("for (var j = i; j < n; j += 128u) { sum += x[j]; }", 100),
        ("for (var tile = 0u; tile < n; tile += 16u) { sum += x[tile + i % 16u]; }", 112),
        ("for (var j = n; j > 0u; j--) { sum += x[j - 1u]; }", 100),
        ("for (var j = i32(n) - 1; j >= 0; j--) { sum += x[j]; }", 100),
        ("if i >= 2u { for (var k = -2; k <= 2; k++) { sum += x[i32(i) + k]; } }", 130),
        ("for (var a = 0u; a < n; a++) { for (var b = 0u; b < a; b++) { sum += x[a * n + b]; } }", 9999),
        ("for (var k = 0u; k < 9u; k++) { sum = x[sum & 1023u]; }", 1024),
    ] {
        let kernel = Kernel::new(body);
        assert_eq!(kernel.checks(100, least_length), 0, "{body}");
        assert_ne!(kernel.checks(100, least_length - 1), 0, "{body}");
    }
}

#[test]
fn arithmetic_that_may_wrap_keeps_its_check() {
    let huge = u32::MAX as usize;
    for (body, n) in [
        ("if i < 100u { sum = x[i + n]; }", u32::MAX - 50),
        ("if i < 100u { sum = x[i * n]; }", 1 << 26),
        ("if i < n { sum = x[i - 1u]; }", 100),
        ("for (var j = 0; j <= i32(n); j++) { sum += x[j]; }", i32::MAX as u32),
        ("for (var j = 5; j < 9; j += i32(n)) { sum += x[j]; }", u32::MAX),
    ] {
        assert_eq!(Kernel::new(body).checks(n, huge), 1, "{body}");
    }
}

#[test]
fn a_sum_is_widened_only_where_it_cannot_wrap() {
    let is_widened = |body: &str, n| {
        let kernel = Kernel::new(body);
        kernel.1.text(kernel.form(n, 1000)).unwrap().contains("x_[(size_t)")
    };
    let shifted = "for (var j = 5u; j < 9u; j++) { sum += x[j + n]; }";
    assert!(is_widened(shifted, 100) && !is_widened(shifted, 1000) && !is_widened(shifted, u32::MAX));
    assert!(!is_widened("for (var k = -2; k <= 2; k++) { sum += x[k + i32(n)]; }", 100));
}

#[test]
fn a_claim_that_fails_costs_only_its_own_check() {
    assert_eq!(Kernel::new("if i < n { sum = x[i] + x[i + 1u] + x[i + 2u]; }").checks(100, 101), 1);
}

#[test]
fn what_the_host_cannot_know_is_checked_in_the_usual_form() {
    for body in ["if i < n { sum = x[x[i]]; }", "sum = x[i];", "var p = 0u; loop { if x[p] == 0u { break; } p++; }"] {
        let kernel = Kernel::new(body);
        assert_eq!((kernel.form(100, 100), kernel.checks(100, 100)), (Form::USUAL, 1), "{body}");
    }
}

#[test]
fn launches_that_fail_ever_other_claims_share_a_few_forms() {
    let reads: String = (0..20).map(|offset| format!("sum += x[i + {offset}u];")).collect();
    let kernel = Kernel::new(&format!("if i < n {{ {reads} }}"));
    let texts: HashSet<_> = (0..20).map(|cut| kernel.checks(100, 119 - cut)).collect();
    assert_eq!(texts, [0, 1, 2, 3, 20].into());
    assert_eq!(kernel.form(100, 119), Form::USUAL);
}

#[test]
fn a_counter_that_strays_costs_only_the_checks_that_rest_on_it() {
    let kernel = Kernel::new("if i < 100u { sum = x[i]; } for (var j = 0; j <= i32(n); j++) { sum += x[j]; }");
    assert_eq!([100, i32::MAX as u32].map(|n| kernel.checks(n, 1000)), [0, 1]);
}
