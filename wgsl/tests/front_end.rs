//! What the front end reports, refuses and emits. What the emitted code computes is the conformance suite's concern.

use devpick_core::kernel::{Access, KernelSpec, Scalar, Source};
use devpick_core::{ErrorKind, Result};
use devpick_wgsl::c::{Dialect, Driver, for_driver, translate};

/// A kernel with this body, on line 5.
fn kernel(body: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
@group(0) @binding(1) var<uniform> count: u32;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {{
{body}
}}"
    )
}

fn check(text: &str) -> Result<KernelSpec> {
    devpick_wgsl::check(Source::new(text))
}

#[track_caller]
fn refusal(text: &str) -> String {
    let error = check(text).expect_err("the kernel should be refused");
    assert_eq!(error.kind(), ErrorKind::Kernel);
    error.to_string()
}

fn opencl(text: &str) -> String {
    translate(&Source::new(text), Dialect::OpenCl).unwrap().code
}

#[test]
fn signature_and_needs_come_from_the_source() {
    let spec = check(include_str!("kernels/reduce.wgsl")).unwrap();
    let described: Vec<_> = spec
        .signature()
        .parameters
        .iter()
        .map(|p| (&*p.name, p.access, p.layout.element_size, p.layout.scalar))
        .collect();
    let float = Some(Scalar::F32);
    assert_eq!(
        described,
        [
            ("range", Access::Uniform, 8, None),
            ("input", Access::Read, 16, float),
            ("sums", Access::ReadWrite, 4, float)
        ]
    );
    let needs = spec.needs().clone();
    assert_eq!(
        (needs.f64, needs.workgroup_invocations, needs.workgroup_memory_bytes, needs.storage_buffers),
        (false, 64, 256, 2)
    );
}

#[test]
fn only_the_chosen_entry_point_sets_the_needs() {
    let text = format!(
        "enable wgpu_f64;\n{}\n@compute @workgroup_size(1) fn wide() {{ out[0] = u32(f64(count) * 0.5lf); }}",
        kernel("out[0] = 1u;")
    );
    assert!(refusal(&text).contains("main, wide"));
    for (entry, f64) in [("main", false), ("wide", true)] {
        let mut source = Source::new(&text);
        source.entry = Some(entry.into());
        assert_eq!(devpick_wgsl::check(source).unwrap().needs().f64, f64);
    }
}

#[test]
fn overrides_are_set_by_name_or_id_and_checked() {
    let with = |name: &str, value| {
        let mut source =
            Source::new("@id(7) override N: u32; override SPARE = 1.0; @compute @workgroup_size(N) fn main() {}");
        source.overrides.extend([(name.into(), value), ("SPARE".into(), 2.0)]);
        devpick_wgsl::check(source).map(|spec| spec.signature().workgroup_size[0]).map_err(|error| error.to_string())
    };
    assert_eq!((with("N", 8.0), with("7", 4.0)), (Ok(8), Ok(4)));
    assert!(with("N", 1.5).unwrap_err().contains("takes a u32"));
    assert!(with("M", 1.0).unwrap_err().contains("it has N, SPARE"));
    assert!(with("SPARE", 1.0).unwrap_err().contains("must be set"));
}

#[test]
fn textures_are_refused_with_their_line() {
    let text = format!(
        "{}\n@group(0) @binding(2) var image: texture_2d<u32>;",
        kernel("out[0] = textureLoad(image, id.xy, 0).x;")
    );
    insta::assert_snapshot!(refusal(&text));
}

#[test]
fn a_barrier_that_only_some_reach_is_refused() {
    insta::assert_snapshot!(refusal(&kernel("if lane < 32u { workgroupBarrier(); }")));
    for body in [
        "if id.x % 2u == 0u { return; } workgroupBarrier();",
        "for (var i = lane; i < 100u; i += 64u) { storageBarrier(); }",
        "if count > 0u { if lane == 0u { workgroupBarrier(); } }",
        "if lane == 0u { workgroupBarrier(); } else { workgroupBarrier(); }",
        "switch lane { case 3u: { workgroupBarrier(); } default: {} }",
    ] {
        assert!(refusal(&kernel(body)).contains("wgsl:5:"), "{body}");
    }
}

#[test]
fn a_barrier_that_all_may_reach_is_accepted() {
    for body in [
        "if id.x >= count { return; } workgroupBarrier();",
        "if lane < 64u { workgroupBarrier(); }",
        "for (var i = lane; i < 128u; i += 64u) { workgroupBarrier(); }",
        "if lane == 0u { out[0] = 1u; } storageBarrier(); if out[0] == 1u { workgroupBarrier(); }",
    ] {
        check(&kernel(body)).unwrap();
    }
}

#[test]
fn sources_past_the_limits_are_refused_and_those_within_accepted() {
    let doubling: String =
        (1..40).map(|n| format!("fn f{n}(x: u32) -> u32 {{ return f{0}(x) + f{0}(x + 1u); }}\n", n - 1)).collect();
    let chain: String = (1..500).map(|n| format!("fn f{n}(x: u32) -> u32 {{ return f{}(x); }}\n", n - 1)).collect();
    for text in [
        " ".repeat(2 << 20),
        kernel(&format!("out[0] = {}1u{};", "(".repeat(5000), ")".repeat(5000))),
        kernel(&format!("out[0] = lane{};", " + lane".repeat(50_000))),
        kernel(&format!("if lane == 0u {{}}{}", " else if lane == 1u {}".repeat(5000))),
        kernel("var big: array<u32, 1000000>; big[lane] = 1u; out[0] = big[count];"),
        kernel("out[0] = f39(lane);") + "fn f0(x: u32) -> u32 { return x; }" + &doubling,
        kernel("out[0] = f499(lane);") + "fn f0(x: u32) -> u32 { return x; }" + &chain,
    ] {
        assert!(refusal(&text).contains("limit"), "{}", &text[..300]);
    }
    check(&kernel(&format!("out[0] = lane{};", " + lane".repeat(2000)))).unwrap();
    check(&kernel(&format!("if lane == 0u {{}}{}", " else if out[lane] == 1u { out[0] = 1u; }".repeat(100)))).unwrap();
}

#[test]
fn a_bom_and_crlf_change_nothing() {
    let text = include_str!("kernels/reduce.wgsl");
    assert_eq!(opencl(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), opencl(text));
}

#[test]
fn checks_are_dropped_only_where_they_cannot_fire() {
    let is_checked =
        |body: &str| opencl(&kernel(body)).lines().any(|line| line.contains("if (") && line.contains("out_["));
    assert!(!is_checked("if id.x < arrayLength(&out) { out[id.x] = 1u; }"));
    assert!(!is_checked("if id.x >= arrayLength(&out) || count == 0u { return; } out[id.x] = 1u;"));
    assert!(is_checked("if id.x <= arrayLength(&out) { out[id.x] = 1u; }"));
    assert!(is_checked("if id.x < arrayLength(&out) { out[id.x + 1u] = 1u; }"));
    assert!(is_checked("if i32(count) < i32(arrayLength(&out)) { out[count] = 1u; }"));
    assert!(is_checked("var i = id.x; if i < arrayLength(&out) { i += count; out[i] = 1u; }"));
}

#[test]
fn workgroup_memory_is_zeroed_unless_it_is_filled_first() {
    let is_zeroed = |fill: &str| {
        let body = format!("{fill} workgroupBarrier(); out[id.x] = tile[count];");
        opencl(&(kernel(&body) + "var<workgroup> tile: array<u32, 64>;")).matches("barrier(").count() > 1
    };
    assert!(!is_zeroed("tile[63u - lane] = id.x;"));
    assert!(!is_zeroed("if id.x < count { tile[lane] = out[lane]; } else { tile[lane] = 1u; }"));
    assert!(is_zeroed("if id.x < count { tile[lane] = 1u; }"));
    assert!(!is_zeroed("if lane < 8u { for (var i = lane; i < 64u; i += 8u) { tile[i] = i; } }"));
    assert!(is_zeroed("if lane < 8u { for (var i = lane; i < count; i += 8u) { tile[i] = i; } }"));
    assert!(is_zeroed("for (var i = lane; i < 64u; i += 64u) { if out[i] == 0u { continue; } tile[i] = i; }"));
    assert!(is_zeroed("tile[lane / 2u] = 1u;"));
    assert!(is_zeroed("tile[id.x] = 1u;"));
    assert!(is_zeroed("tile[lane] += 1u;"));
    assert!(is_zeroed("if id.x >= count { return; } tile[lane] = 1u;"));
}

#[test]
fn a_lone_invocation_needs_no_barrier() {
    let text = kernel("out[id.x] = 1u; storageBarrier(); out[0] += subgroupAdd(count);");
    assert!(opencl(&text).contains("barrier(") && !opencl(&text.replace("size(64)", "size(1)")).contains("barrier("));
}

#[test]
fn emitted_opencl() {
    insta::assert_snapshot!(opencl(include_str!("kernels/reduce.wgsl")));
}

#[test]
fn assert_and_printf_leave_nothing_in_the_code() {
    let watched = r#"assert(id.x < count && out[id.x] > 0); debugPrintf("%u", out[lane]); out[id.x] = count;"#;
    let plain = opencl(&kernel("out[id.x] = count;"));
    assert_eq!(opencl(&format!("enable wgpu_debug_printf; {}", kernel(watched))), plain);
}

#[test]
fn a_kernel_keeps_an_assert_of_its_own() {
    assert!(opencl(&format!("{} fn assert(n: u32) {{ out[0] = n; }}", kernel("assert(1234u);"))).contains("1234u"));
    check(&kernel("let assert = 1u; out[0] = assert;")).unwrap();
    assert!(refusal(&kernel("assert(lane);")).contains("5 │ assert(lane);"));
}

#[test]
fn a_pointer_of_the_wrong_kind_is_refused_with_its_line() {
    let functions = "fn peek(p: ptr<storage, u32>) -> u32 { return *p; } fn poke(p: ptr<uniform, u32>) { *p = 1u; }";
    for body in ["_ = peek(&out[0]);", "_ = peek(&count);", "_ = peek();"] {
        assert!(refusal(&format!("{} {functions}", kernel(body))).contains("wgsl:5:"), "{body}");
    }
    assert!(refusal(&format!("{} {functions}", kernel("poke(&count);"))).contains("wgsl:6:"));
}

#[test]
fn a_helper_that_takes_a_buffer_costs_nothing() {
    let helper = "fn put(p: ptr<storage, array<u32>, read_write>, i: u32) { if i < arrayLength(p) { p[i] = 1u; } }";
    let inline = opencl(&kernel("if id.x < arrayLength(&out) { out[id.x] = 1u; }"));
    assert_eq!(opencl(&(kernel("put(&out, id.x);") + helper)), inline);
}

#[test]
fn an_array_that_is_passed_by_value_is_not_copied() {
    let calls = "out[lane] += pick(table, count); ".repeat(30);
    let text = kernel(&format!("var table: array<u32, 256>; table[lane] = count; {calls}"))
        + "fn pick(a: array<u32, 256>, at: u32) -> u32 { return a[at]; }";
    assert_eq!(opencl(&text).matches("[256]").count(), 1);
}

#[test]
fn copies_that_are_never_alive_together_share_memory() {
    let arrays = |calls: usize| {
        let calls = "row = bumped(bumped(row, count), lane); ".repeat(calls);
        let text = kernel(&format!("var row: Row; {calls} out[lane] = row[count];"))
            + "alias Row = array<u32, 256>; fn bumped(a: Row, at: u32) -> Row { var b = a; b[at]++; return b; }";
        opencl(&text).matches("[256]").count()
    };
    assert!(arrays(1) > 0);
    assert_eq!(arrays(100), arrays(1));
}

#[test]
fn an_emulated_subgroup_visits_only_the_lanes_that_exist() {
    let code = opencl(&kernel("out[lane] = subgroupAdd(count);").replace("size(64)", "size(5)"));
    assert!(code.contains("5u <= i_") && !code.contains("32u <= i_"), "{code}");
}

#[test]
fn what_naga_cannot_take_is_refused_with_a_way_round() {
    let long = kernel(&format!("var table = array({}); out[0] = table[lane];", "count, ".repeat(2100)));
    assert!(refusal(&long).contains("must be a `const` of numbers"), "{}", refusal(&long));
    let uncomputed = refusal(&kernel("const BITS = pack4x8unorm(vec4f(1.0)); out[0] = BITS;"));
    assert!(uncomputed.contains("compute it in a `let`"), "{uncomputed}");
}

#[test]
fn only_a_loop_keeps_a_faulty_vectorizer_off_a_kernel() {
    let is_hinted = |body: &str, misvectorizes_loops| {
        let mut driver = Driver::default();
        driver.misvectorizes_loops = misvectorizes_loops;
        for_driver(&check(&kernel(body)).unwrap(), driver).unwrap().code.contains("vec_type_hint")
    };
    let looping = "if lane > 0u { for (var i = 0u; i <= count; i++) { out[lane] += i; } }";
    assert!(is_hinted(looping, true) && !is_hinted(looping, false));
    assert!(!is_hinted("out[lane] = count;", true));
}

#[test]
fn a_driver_that_miscompiles_barriers_is_given_none() {
    let mut driver = Driver::default();
    driver.miscompiles_barriers = true;
    let translate = |text: &str| for_driver(&check(text).unwrap(), driver);
    let serial = translate(include_str!("kernels/reduce.wgsl")).unwrap();
    assert_eq!((serial.code.contains("barrier("), serial.local_size), (false, [1, 1, 1]));
    assert_eq!(translate(&kernel("out[lane] = count;")).unwrap().local_size, [64, 1, 1]);

    let [loads, stores] = ["let vN = out[lane + N];", "out[lane + N] = vN;"]
        .map(|line| String::from_iter((0..300).map(|at| line.replace('N', &at.to_string()))));
    let body =
        format!("var big: array<u32, 1536>; big[lane] = 1u; {loads} storageBarrier(); {stores} out[0] = big[count];");
    let error = translate(&kernel(&body).replace("size(64)", "size(1024)")).unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains("7 MiB"), "{error}");
}
