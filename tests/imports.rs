//! Kernels of several modules, from memory and from files.

use devpick::{Check, Grid, Kernel, KernelBuilder, Mock, Picker, Result};
use std::fs;
use tempfile::TempDir;

/// A kernel that stores one expression, which is on line 5.
fn kernel(items: &str, expression: &str) -> String {
    format!(
        "{items}
@group(0) @binding(0) var<storage, read_write> out: array<u32>;
@compute @workgroup_size(1) fn main() {{
    let one = out[0] + 1;
    out[0] = {expression};
}}"
    )
}

fn with(modules: &[(&str, &str)], source: &str) -> KernelBuilder {
    modules.iter().fold(Kernel::builder(source), |builder, (path, text)| builder.module(path, text))
}

fn run(builder: KernelBuilder) -> Result<u32> {
    let context = Picker::new(Mock::new()).settings(Default::default()).open()?;
    let mut out = context.zeros(1)?;
    context.compile(&builder.build()?)?.launch(Grid::groups(1), &mut out)?;
    Ok(out.to_vec()?[0])
}

#[track_caller]
fn assert_refused(builder: KernelBuilder, parts: &[&str]) {
    let error = builder.build().expect_err("it should be refused").to_string();
    assert!(parts.iter().all(|part| error.contains(part)), "{parts:?} are not all in:\n{error}");
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn file(folder: &TempDir, name: &str) -> KernelBuilder {
    KernelBuilder::from_file(folder.path().join(name)).unwrap()
}

const TWICE: &str = "fn twice(x: u32) -> u32 { return 2 * x; }";

#[test]
fn every_form_of_import_reaches_its_item() {
    let modules = [
        ("package", "const ROOT = 7u;"),
        ("helpers", TWICE),
        ("shapes::disc", "import super::square::SIDE; const AREA = 3 * SIDE + super::super::helpers_2::TEN;"),
        ("shapes::square", "const SIDE = 4u; struct Pair { a: u32, b: u32 }"),
        ("package::helpers_2", "const TEN = 10u;"),
    ];
    for (imports, expression, expected) in [
        ("import package::helpers::twice;", "twice(one)", 2),
        ("import package::helpers::twice as double;", "double(3)", 6),
        ("import package::helpers;", "helpers::twice(4)", 8),
        ("import package::shapes as s;", "s::square::SIDE", 4),
        ("import package::{ROOT, shapes::{disc::AREA, square::{Pair, SIDE as S,}}};", "Pair(ROOT, AREA + S).b", 26),
        ("import {package::helpers::twice, super::ROOT};", "twice(ROOT)", 14),
        ("import package::helpers::twice; import package::helpers::twice;", "twice(5)", 10),
        ("import package::helpers; import package::shapes::square::SIDE;", "one", 1),
        ("", "package :: helpers /* inline */ :: twice(package::ROOT)", 14),
    ] {
        assert_eq!(run(with(&modules, &kernel(imports, expression))), Ok(expected), "{imports}");
    }
}

#[test]
fn each_module_has_names_of_its_own() {
    let modules = [
        ("a", "const K = 10u; struct S { x: u32 } fn fetch() -> u32 { return S(K).x + min(1u, 2u); }"),
        ("b", "const K = 200u; struct S { y: u32, x: u32 } fn fetch() -> u32 { let a_K = S(0, K); return a_K.x; }"),
        ("c", "fn one() -> u32 { return 3000; } var<private> out = 40000u; fn peek() -> u32 { return out; }"),
    ];
    let items = "import package::{a, b::fetch, c}; const K = 500000u; fn min(x: u32) -> u32 { return x; }";
    assert_eq!(
        run(with(&modules, &kernel(items, "a::fetch() + fetch() + c::one() + c::peek() + min(K)"))),
        Ok(543_211)
    );
    assert_refused(with(&modules, &kernel("import package::a::fetch;", "fetch() + K")), &["`K`", "wgsl:5:"]);
    let needs_the_kernels = [("a", "\nfn fetch() -> u32 { return out[0]; }")];
    assert_refused(with(&needs_the_kernels, &kernel("", "package::a::fetch()")), &["`out`", "package::a:2:"]);
}

#[test]
fn a_module_may_use_the_name_of_an_address_space() {
    let modules = [("random", "fn uniform() -> u32 { return 4; } fn storage() {} const read_write = 1;")];
    let items = "import package::random::uniform; @group(1) @binding(0) var<uniform> unused: u32;";
    assert_eq!(run(with(&modules, &kernel(items, "uniform()"))), Ok(4));
}

#[test]
fn a_name_means_to_the_host_what_it_means_in_the_kernel() {
    let modules = [("a", "override GAIN = 1u; fn gain() -> u32 { return GAIN; }"), ("x::b", "override GAIN = 2u;")];
    let imported = kernel("import package::{a::gain, x::b::GAIN};", "10 * gain() + GAIN");
    assert_eq!(run(with(&modules, &imported).set("GAIN", 7).set("a_GAIN", 3)), Ok(37));
    let neither = kernel("", "10 * package::a::GAIN + package::x::b::GAIN");
    assert_refused(with(&modules, &neither).set("GAIN", 7), &["no override `GAIN`", "a_GAIN", "x_b_GAIN"]);
}

#[test]
fn a_module_that_two_import_exists_once() {
    let modules = [
        ("state", "var<private> count = 0u;"),
        ("left", "import package::state::count; fn add() -> u32 { count += 1; return count; }"),
        ("right", "import package::state::count as n; fn add() -> u32 { n += 10; return n; }"),
    ];
    assert_eq!(run(with(&modules, &kernel("", "100 * package::left::add() + package::right::add()"))), Ok(111));
}

#[test]
fn a_module_brings_its_variables_and_overrides_but_no_entry_point() {
    let module = "enable f16; override GAIN = 2u; @group(1) @binding(0) var<uniform> unit: f16;
        fn fetch() -> u32 { return GAIN * u32(unit); } @compute @workgroup_size(1) fn other() {}";
    let kernel = with(&[("m", module)], &kernel("", "package::m::fetch()")).set("GAIN", 3).build().unwrap();
    let names: Vec<_> = kernel.signature().parameters.iter().map(|parameter| &parameter.name).collect();
    assert_eq!((kernel.name(), names), ("main", vec![&"out".into(), &"unit".into()]));
}

#[test]
fn mistakes_are_shown_in_their_own_file() {
    let importing = |text: &str| with(&[("helpers", text)], &kernel("import package::helpers::twice;", "twice(1)"));
    assert_refused(importing("\n\nfn twice(x: u32) -> u32 { return y; }"), &["package::helpers:3:34", "`y`"]);
    assert_refused(importing("\nfn twice(x: u32) -> u32 { return 1.5f; }"), &["package::helpers:2:"]);
    assert_refused(importing("\nfn twice(x: u32) -> u32 { return x;"), &["package::helpers:2:"]);
    assert_refused(importing(&format!("{TWICE}\n/* open")), &["package::helpers:2:"]);
    assert_refused(importing(&format!("const A = 1\n{TWICE}")), &["expected `;`", "package::helpers:2:"]);
    assert_refused(importing("const A = 1; fn thrice() {}"), &["has no `twice`; it declares A, thrice", "wgsl:1:8"]);
    for wrong in ["u33;", "vec2<u32;", "vec2<u32> const A = 1;", "twice;"] {
        assert_refused(importing(&format!("\nalias twice = {wrong}")), &["package::helpers:2:"]);
    }
    let filtered = format!("diagnostic(off, devpick.race); {TWICE}");
    assert_refused(importing(&filtered), &["use `@diagnostic` on a function", "package::helpers:1:"]);

    for (items, expression, parts) in [
        ("import package::helpers::twice;", "twice(1) + typo", ["`typo`", "wgsl:5:25"]),
        ("import package::helpers::twice; fn twice() {}", "1", ["already a name in this module", "wgsl:1:"]),
        ("import package::helpers::*;", "1", ["`*` is not supported", "wgsl:1:26"]),
        ("import package::helpers::twice", "1", ["this import needs a `;`", "wgsl:1:26"]),
        ("import package::absent;", "absent::twice(1)", ["given only package::helpers", "wgsl:1:8"]),
        ("import util::helpers;", "helpers::twice(1)", ["there is no package `util`", "wgsl:1:8"]),
        ("import bevy::noise::perlin;", "1", ["there is no package `bevy`", "wgsl:1:8"]),
        ("import package::absent::twice;", "1", ["cannot import `package::absent`", "wgsl:1:8"]),
        ("import super::super::secret::KEY;", "1", ["leaves the root of the package", "wgsl:1:8"]),
    ] {
        assert_refused(with(&[("helpers", TWICE)], &kernel(items, expression)), &parts);
    }
}

#[test]
fn a_cycle_is_named() {
    let modules = [("a", "import package::b::B; const A = 1u;"), ("b", "\nimport package::a::A; const B = A;")];
    let cycle = "in a cycle: package::a → package::b → package::a";
    assert_refused(with(&modules, &kernel("import package::a::A;", "A")), &[cycle, "package::b:2:8"]);

    let files = folder(&[("k.wgsl", &kernel("import package::a::A;", "A")), ("a.wgsl", "const A = package::k::B;")]);
    assert_refused(file(&files, "k.wgsl"), &["in a cycle", "a.wgsl:1:11"]);
}

#[test]
fn files_are_found_from_the_kernels_folder_or_from_a_root() {
    let files = folder(&[
        ("kernels/k.wgsl", &kernel("import package::util::n::N;", "N")),
        ("kernels/up.wgsl", &kernel("import super::util::n::N;", "N")),
        ("kernels/util/n.wesl", "\u{feff}// As Windows saves it.\r\nconst N = 1u;\r\n"),
        ("util/n.wgsl", "const N = 2u;"),
    ]);
    assert_eq!(run(file(&files, "kernels/k.wgsl")), Ok(1));
    assert_eq!(run(file(&files, "kernels/k.wgsl").root(files.path())), Ok(2));
    assert_eq!(run(file(&files, "kernels/up.wgsl").root(files.path())), Ok(1));
    assert_eq!(run(file(&files, "kernels/k.wgsl").module("util::n", "const N = 3u;")), Ok(3));
    assert_eq!(run(Kernel::builder(&kernel("", "package::util::n::N")).root(files.path())), Ok(2));
}

#[test]
fn a_file_that_cannot_be_had_is_named() {
    let files = folder(&[("both.wgsl", ""), ("both.wesl", ""), ("nested.wgsl/x", "")]);
    let importing = |module| Kernel::builder(&kernel("", &format!("package::{module}::N"))).root(files.path());
    assert_refused(importing("absent"), &["there is no file", "absent.wgsl", "absent.wesl", "wgsl:5:"]);
    assert_refused(importing("both"), &["both.wgsl and", "keep one"]);
    assert_refused(importing("nested"), &["nested.wgsl", "folder"]);
}

#[test]
#[cfg(unix)]
fn a_link_may_not_leave_the_root() {
    let files = folder(&[("root/real.wgsl", "const N = 1u;"), ("secret.wgsl", "const N = 2u;")]);
    std::os::unix::fs::symlink("real.wgsl", files.path().join("root/inside.wgsl")).unwrap();
    std::os::unix::fs::symlink("..", files.path().join("root/up")).unwrap();
    let importing = |path| Kernel::builder(&kernel("", path)).root(files.path().join("root"));
    assert_eq!(run(importing("package::inside::N")), Ok(1));
    assert_refused(importing("package::up::secret::N"), &["leaves the root of the package"]);
}

#[test]
fn limits_cover_the_sum() {
    let chain = |count: usize, filler: &dyn Fn(usize) -> String| {
        let module = |n| format!("const N = package::m{}::N + 1u; {}", n + 1, filler(n));
        let start = Kernel::builder(&kernel("", "package::m0::N")).module(&format!("m{count}"), "const N = 0u;");
        (0..count).fold(start, |builder, n| builder.module(&format!("m{n}"), &module(n)))
    };
    let (spaces, aliases) = (|_| " ".repeat(300_000), |_| (0..1500).map(|n| format!("alias a{n} = u32;")).collect());
    assert_eq!([run(chain(3, &spaces)), run(chain(2, &aliases))], [Ok(3), Ok(2)]);
    assert_eq!(run(chain(100, &|_| String::new())), Ok(100));
    assert_refused(chain(4, &spaces), &["package::m3", "limit"]);
    assert_refused(chain(3, &aliases), &["more declarations", "limit"]);
    assert_refused(chain(300, &|_| String::new()), &["modules", "limit"]);
}

#[test]
fn a_finding_names_the_module_and_its_line() {
    let module =
        "\n\nfn peek(values: ptr<storage, array<u32>, read_write>, at: u32) -> u32 {\n    return values[at];\n}";
    let files =
        folder(&[("k.wgsl", &kernel("import package::helpers::peek;", "peek(&out, one)")), ("helpers.wgsl", module)]);
    let error = run(file(&files, "k.wgsl")).unwrap_err();
    let finding = &error.findings()[0];
    assert_eq!((finding.kind, finding.line), (Check::OutOfBounds, 4), "{error}");
    assert!(
        finding.file.ends_with("helpers.wgsl") && error.to_string().contains("4 │     return values[at];"),
        "{error}"
    );
}

#[test]
fn an_edit_to_an_import_makes_another_kernel() {
    let needs = |text| with(&[("m", text)], &kernel("", "package::m::N")).build().unwrap().needs().clone();
    assert!(needs("const N = 1u;") == needs("const N = 1u;") && needs("const N = 1u;") != needs("const N = 2u;"));
}

#[test]
fn a_function_of_the_library_takes_the_type_of_its_argument() {
    for (items, expression, expected) in [
        ("import devpick::math::hypot;", "u32(hypot(f32(3 * one), 4))", 5),
        ("import devpick::math::hypot as h;", "u32(h(1, 1) * 1e6)", 1_414_213),
        // Each of the two precisions has its own digits, in one kernel.
        (
            "import devpick::math;",
            "u32(1e9 * fract(1e3 * math::erf(f64(one)))) + u32(math::erf(f32(one)))",
            700_792_949,
        ),
        ("fn wide() -> f64 { let x = 1e-12; return devpick::math::log1p(x) - x; }", "u32(wide() * -4.2e24)", 2),
        ("import devpick::workgroup;", "workgroup::sum(arrayLength(&out), 0) + u32(workgroup::max(-3, 0) + 4)", 2),
        ("import devpick::workgroup::min;", "u32(min(u64(one) << 40, 0) >> 38)", 4),
        // The library's own names are no concern of a kernel.
        (
            "import devpick::{math, random}; fn nan() -> u32 { return 7; } const PI = 3u;",
            "nan() + PI + u32(math::j0(0))",
            11,
        ),
        (
            "fn multiply_high(a: u32, b: u32) -> u32 { return a + b; }",
            "multiply_high(one, 2) + u32(devpick::random::uniform(vec2u(), vec4u()).x)",
            3,
        ),
    ] {
        assert_eq!(
            run(Kernel::builder(&kernel(items, expression))).map_err(|it| it.to_string()),
            Ok(expected),
            "{expression}"
        );
    }
}

#[test]
fn the_library_says_what_it_has() {
    let refused = |items, expression, parts| assert_refused(Kernel::builder(&kernel(items, expression)), parts);
    refused(
        "import devpick::maths;",
        "one",
        &["no module `devpick::maths`", "devpick::math, devpick::random", "wgsl:1:"],
    );
    refused("import devpick::entry::devpick_invocations;", "one", &["no module `devpick::entry`"]);
    refused("import devpick::math::fence;", "one", &["devpick::math has no `fence`; it has erf, erfc"]);
    refused("import devpick::math::erf;", "erf(one)", &["expected `f32`, found `u32`", "wgsl:4:"]);
    let partial = "import devpick::workgroup;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) lane: u32) {
            if lane < 2 { _ = workgroup::sum(lane, lane); }
        }";
    assert_refused(Kernel::builder(partial), &["must reach a barrier", "wgsl:3:"]);
    let source = kernel("import devpick::workgroup;", "workgroup::sum(one, 0)");
    assert_refused(Kernel::builder(&source).set("LANES", 1), &["no override `LANES`; it has none"]);
}

#[test]
fn the_library_adds_no_need_that_a_kernel_does_not_use() {
    let source = kernel("import devpick::{math, random, workgroup};", "u32(workgroup::sum(math::erf(f32(one)), 0))");
    let needs = Kernel::wgsl(&source).unwrap().needs().clone();
    assert_eq!((needs.f64, needs.features, needs.workgroup_memory_bytes), (false, Default::default(), 16));
}
