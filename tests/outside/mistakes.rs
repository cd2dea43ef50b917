//! What must not compile, and what the compiler then says.

use crate::project::Project;
use libtest_mimic::Trial;
use std::sync::LazyLock;

const HEAT: &str = "import package::helpers::twice;
alias real = f32;
struct Source { count: u32, strength: f32 }
struct Body { mass: f32, pos: vec3f }
const LANES = 64u;
override GAIN = 1.0;
@group(0) @binding(0) var<uniform> dt: real;
@group(0) @binding(1) var<uniform> dx: real;
@group(0) @binding(2) var<storage, read> old: array<real>;
@group(0) @binding(3) var<storage, read_write> next: array<real>;
@compute @workgroup_size(LANES) fn step() { next[0] = twice(old[0]) * dt / dx * GAIN; }
";

const FILES: [(&str, &str); 7] = [
    ("heat", HEAT),
    ("helpers", "alias real = f32;\nfn twice(x: real) -> real { return 2 * x; }\n"),
    ("typo", "@compute @workgroup_size(1) fn main() {\n    let a = 1;\n    _ = b;\n}\n"),
    ("imports_typo", "import package::typo::main;\n"),
    ("imports_nothing", "\nimport package::absent::twice;\n"),
    (
        "barrier",
        "@compute @workgroup_size(2)\nfn main(@builtin(local_invocation_index) i: u32) {\n    if i == 0 { workgroupBarrier(); }\n}\n",
    ),
    ("single", "alias real = f32;\nfn bits(x: real) -> u32 { return bitcast<u32>(x); }\n"),
];

const BINDINGS: &str = r#"#[devpick::kernels("src/heat.wgsl")] mod heat {}"#;
const GENERIC: &str = r#"#[devpick::kernels("src/heat.wgsl", real = f32 | f64)] mod heat {}"#;

/// A name, a crate's items, and the parts of its only error.
type Mistake = (&'static str, String, &'static [&'static str]);

fn launch(bindings: &str, statement: &str) -> String {
    format!(
        "{bindings}
        fn run(context: &devpick::Context) -> devpick::Result<()> {{
            let (mut a, mut b) = (context.zeros::<f32>(4)?, context.zeros::<f32>(4)?);
            let programs = heat::compile(context)?;
            {statement};
            Ok(())
        }}"
    )
}

fn step(arguments: &str) -> String {
    launch(BINDINGS, &format!("programs.step.launch(4, heat::Step {{ {arguments} }})?"))
}

fn own_struct(declaration: &str) -> String {
    let derive = "#[derive(Clone, Copy)] #[repr(C)]";
    let name = declaration.split(' ').next().unwrap();
    let pod =
        format!("unsafe impl devpick::Pod for {name} {{}} unsafe impl devpick::bytemuck::Zeroable for {name} {{}}");
    format!(r#"#[devpick::kernels("src/heat.wgsl")] mod heat {{ {derive} pub struct {declaration} {pod} }}"#)
}

fn file(options: &str) -> String {
    format!("#[devpick::kernels({options})] mod kernels {{}}")
}

#[rustfmt::skip]
fn mistakes() -> Vec<Mistake> {
    vec![
        ("fields_swapped", own_struct("Source { pub strength: f32, pub count: u32 }"),
            &["`Source::count` must be at byte 0, as it is in WGSL"]),
        ("values_swapped", launch(BINDINGS, "heat::Source { count: 0.5, strength: 10.0 }"),
            &["mismatched types", "expected `u32`, found floating-point number"]),
        ("padded_at_the_end", own_struct("Body { pub mass: f32, pub pos: [f32; 3], padding: [f32; 4] }"),
            &["`Body::pos` must be at byte 16, as it is in WGSL"]),
        ("not_padded_at_the_end", own_struct("Body { pub mass: f32, padding: [f32; 3], pub pos: [f32; 3] }"),
            &["`Body` must have 32 bytes, as it has in WGSL"]),
        ("field_of_another_type", own_struct("Source { pub count: i32, pub strength: f32 }"),
            &["mismatched types", "expected `u32`, found `i32`"]),
        ("not_plain_data", own_struct("Source { pub count: u32, pub strength: f32 }").replace("unsafe impl devpick::Pod for Source {}", ""),
            &["the trait `Pod` is not implemented for `heat::Source`"]),
        ("arguments_by_position", launch(BINDINGS, "programs.step.launch(4, (0.1f32, 0.5f32, &a, &mut b))?"),
            &["mismatched types", "expected `Step<'_>`, found `(f32, f32, "]),
        ("wrong_name", step("dt: 0.1, dy: 0.5, old: &a, next: &mut b"),
            &["has no field named `dy`", "dx: 0.5"]),
        ("missing_name", step("dt: 0.1, old: &a, next: &mut b"),
            &["missing field `dx` in initializer of `heat::Step<"]),
        ("repeated_name", step("dt: 0.1, dt: 0.1, dx: 0.5, old: &a, next: &mut b"),
            &["field `dt` specified more than once"]),
        ("wrong_value", step("dt: 1u32, dx: 0.5, old: &a, next: &mut b"),
            &["mismatched types", "expected `f32`, found `u32`"]),
        ("wrong_elements", step("dt: 0.1, dx: 0.5, old: &context.zeros::<u32>(4)?, next: &mut b"),
            &["expected `&Slice<f32>`, found `&Buffer<u32>`"]),
        ("not_mutable", step("dt: 0.1, dx: 0.5, old: &a, next: &b"),
            &["mismatched types", "types differ in mutability"]),
        ("read_and_written", step("dt: 0.1, dx: 0.5, old: &a, next: &mut a"),
            &["cannot borrow `a` as mutable because it is also borrowed as immutable"]),
        ("overlapping_slices", step("dt: 0.1, dx: 0.5, old: &*a.slice(..3)?, next: &mut *a.slice_mut(2..)?"),
            &["cannot borrow `a` as mutable because it is also borrowed as immutable"]),
        ("mixed_precisions", launch(GENERIC, "programs.step.launch(4, heat::Step { old: &a, next: &mut b, dt: 0.1f64, dx: 0.5 })?"),
            &["mismatched types", "expected `f32`, found `f64`"]),
        ("wrong_constant", launch(BINDINGS, "let _: f32 = heat::LANES"),
            &["expected `f32`, found `u32`"]),
        ("wrong_override", launch(BINDINGS, "heat::Overrides { GAIN: Some(true) }"),
            &["expected `f32`, found `bool`"]),
        ("error_in_the_file", file(r#""src/typo.wgsl""#),
            &["no definition in scope for identifier: `b`", "┌─ src/typo.wgsl:3:9", "3 │     _ = b;"]),
        ("error_in_an_import", file(r#""src/imports_typo.wgsl""#),
            &["no definition in scope for identifier: `b`", "typo.wgsl:3:9", "3 │     _ = b;"]),
        ("missing_import", file(r#""src/imports_nothing.wgsl""#),
            &["cannot import `package::absent`: there is no file src", "┌─ src/imports_nothing.wgsl:2:8"]),
        ("partial_barrier", file(r#""src/barrier.wgsl""#),
            &["┌─ src/barrier.wgsl:3:", "3 │     if i == 0 { workgroupBarrier(); }"]),
        ("error_in_one_precision", file(r#""src/single.wgsl", real = f32 | f64"#),
            &["with real = f64: ", "┌─ src/single.wgsl:2:"]),
        ("missing_file", file(r#""heat.wgsl""#),
            &["heat.wgsl", "the path starts at the crate's Cargo.toml"]),
        ("missing_alias", file(r#""src/heat.wgsl", float = f64"#),
            &["the source has no `alias float` to replace; it has real"]),
        ("unknown_type", file(r#""src/heat.wgsl", real = double"#),
            &["`double`", "f64"]),
    ]
}

static ERRORS: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let project = Project::new("mistakes");
    FILES.iter().for_each(|(name, text)| project.write(&format!("src/{name}.wgsl"), text));
    let right = ("right", step("next: &mut b, dx: 0.5, dt: 0.1, old: &a"));
    for (name, items) in mistakes().into_iter().map(|(name, items, _)| (name, items)).chain([right]) {
        project.write(&format!("src/bin/{name}.rs"), &format!("{items}\nfn main() {{}}\n"));
    }
    project.errors()
});

fn errors_of(name: &str) -> Vec<&'static str> {
    ERRORS.iter().filter(|(program, _)| program == name).map(|(_, error)| error.as_str()).collect()
}

pub fn trials() -> impl Iterator<Item = Trial> {
    let trial = |(name, _, parts): Mistake| {
        Trial::test(format!("mistakes::{name}"), move || match errors_of(name)[..] {
            [error] if parts.iter().all(|part| error.contains(part)) => Ok(()),
            ref errors => Err(format!("expected one error with {parts:?}, and found:\n{}", errors.concat()).into()),
        })
    };
    let right = Trial::test("mistakes::none", || match errors_of("right").concat() {
        errors if errors.is_empty() => Ok(()),
        errors => Err(errors.into()),
    });
    mistakes().into_iter().map(trial).chain([right])
}
