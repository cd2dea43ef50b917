//! Times what the macro adds to a rebuild, and to a launch. `cargo bench --bench bindings`, about 10 minutes.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/outside/project.rs"]
mod project;

use devpick::{Native, Picker};
use project::Project;
use std::{error::Error, time::Instant};

#[devpick::kernels("examples/scale.wgsl")]
mod gpu {}

const LINES: usize = 1000;

/// The median seconds of each of several jobs, which take turns.
fn medians<const N: usize, E>(rounds: usize, mut job: impl FnMut(usize) -> Result<(), E>) -> Result<[f64; N], E> {
    let mut times = [const { Vec::new() }; N];
    for index in (0..N).cycle().take(N * rounds) {
        let start = Instant::now();
        job(index)?;
        times[index].push(start.elapsed().as_secs_f64());
    }
    Ok(times.map(|mut times| *times.select_nth_unstable_by(rounds / 2, f64::total_cmp).1))
}

/// A kernel of 1,000 lines. Its functions share those that the rest leaves, and each entry point calls so many of them.
fn kernel(structs: usize, functions: usize, entry_points: usize, calls: usize) -> String {
    let repeat = |count, text: &dyn Fn(usize) -> String| (0..count).map(text).collect::<String>();
    let mut text = String::from(
        "alias real = f32;\n@group(0) @binding(0) var<uniform> dt: real;\n\
         @group(0) @binding(1) var<storage, read_write> cells: array<S0>;\n",
    );
    text += &repeat(structs, &|n| {
        format!("struct S{n} {{\n id: u32,\n at: vec3<real>,\n mass: real,\n}}\nconst K{n}: real = 1.{n};\n")
    });
    text += &repeat(entry_points, &|n| {
        let calls = repeat(calls, &|k| format!(" x = g{}(x, id.x);", (n * calls + k) % functions));
        format!(
            "@compute @workgroup_size(64)\nfn step{n}(@builtin(global_invocation_id) id: vec3u) {{\n\
             var x = cells[id.x].mass;\n{calls}\n cells[id.x].mass = x;\n}}\n"
        )
    });
    let statement = |n: usize| match n % 4 {
        0 => format!(" let a{n} = cells[i + {n}].at * y + vec3(0.5, dt, {n});\n"),
        1 => format!(" y += dot(a{0}, a{0}) * K0 - sin(y);\n", n - 1),
        2 => format!(" if y > {n}.5 {{ y = sqrt(y) + x; }}\n"),
        _ => " for (var k = 0u; k < i; k++) { y = y * 0.25 + cells[k].mass; }\n".into(),
    };
    let body = repeat((LINES - text.lines().count()).div_ceil(functions) - 2, &statement);
    text + &repeat(functions, &|n| format!("fn g{n}(x: real, i: u32) -> real {{ var y = x;\n{body} return y; }}\n"))
}

/// In Cargo's default profile, where macros have an `opt-level` of 0, and with macros optimised.
fn rebuilds() -> Result<(), String> {
    let (project, mut edits) = (Project::new("timed"), 0);
    let with_macro = |options| format!("#[devpick::kernels(\"src/k.wgsl\"{options})] mod k {{}}");
    let programs = [
        ("use devpick::Kernel;".into(), "Kernel::builder(include_str!(\"../k.wgsl\")).entry(\"step0\").build()"),
        (with_macro(""), "k::kernels()"),
        (with_macro(", real = f32 | f64"), "k::kernels::<f64>()"),
    ];
    for (name, text) in [
        ("20 structs, 60 functions, 10 entry points", kernel(20, 60, 10, 6)),
        ("10 entry points that each use all of it", kernel(20, 60, 10, 60)),
        ("50 entry points", kernel(5, 50, 50, 2)),
        ("one function", kernel(1, 1, 1, 1)),
    ] {
        for (edited, level) in [("Rust", 0), ("WGSL", 0), ("WGSL", 2)] {
            let macros = format!("--config=profile.dev.build-override.opt-level={level}");
            let [plain, single, both] = medians(7, |index| {
                let (items, call) = &programs[index];
                edits += 1;
                let [in_rust, in_wgsl] = if edited == "Rust" { [edits, 0] } else { [0, edits] };
                let main = format!("{items} fn main() {{ _ = ({in_rust}, {call}); }}");
                project.write(&format!("src/bin/b{index}.rs"), &main);
                project.write("src/k.wgsl", &format!("{text}// {in_wgsl}"));
                let build = ["--config=profile.dev.incremental=true", &macros, "build", "--bin", &format!("b{index}")];
                project.run(&build).map(drop)
            })?;
            let [single, both] = [single - plain, both - plain];
            print!("{name:42} {edited} edited, opt-level {level}: ");
            println!("{plain:.2} s; the macro adds {single:.2}, or {both:.2} if generic");
        }
    }
    Ok(())
}

fn launches() -> devpick::Result<()> {
    const BATCH: u32 = 10_000;
    let context = Picker::new(Native::new()).open()?;
    let (program, mut values) = (gpu::compile(&context)?.scale, context.zeros(1)?);
    let [tuple, named] = medians(101, |index| {
        (0..BATCH).try_for_each(|_| match index {
            0 => program.untyped().launch(1, (1f32, &mut values)),
            _ => program.launch(1, gpu::Scale { factor: 1.0, values: &mut values }),
        })
    })?
    .map(|seconds| seconds * 1e9 / f64::from(BATCH));
    println!("a tiny launch on the CPU takes {tuple:.0} ns with a tuple, and {named:.0} ns with generated arguments");
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    launches()?;
    Ok(rebuilds()?)
}
