//! All that is done with a kernel before a device is opened.

use crate::sandbox::{Sandbox, npy};

#[test]
fn a_kernel_and_its_overrides_steer_the_choice() {
    let sandbox = Sandbox::new();
    for (lanes, class) in [(256, "discrete"), (512, "cpu")] {
        let arguments = format!("pick --json --inventory machine.json --kernel scale.wgsl --set LANES={lanes}");
        assert_eq!(sandbox.run(&arguments, 0).json()["chosen"]["class"], class);
    }
}

#[test]
fn translate_prints_each_dialect() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run("translate scale.wgsl --to opencl", 0).stdout.contains("kernel"));
    assert!(sandbox.run("translate scale.wgsl --to CUDA --entry scale", 0).stdout.contains("__global__"));
    sandbox.write("broken.wgsl", "\nfn main( {");
    sandbox.refuses("translate broken.wgsl --to opencl", "broken.wgsl:2");
    sandbox.refuses("translate scale.wgsl --to opencl --entry other", "scale");
}

#[test]
fn run_names_what_is_wrong_and_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("doubles.npy", npy("<f8", "(1,)", &[0.0; 2]));
    sandbox.write("short.npy", npy("<f4", "(3,)", &[0.0; 2]));
    sandbox.write("out.bin", "old");
    for (arguments, cause) in [
        ("", "`values` needs --in"),
        ("--zeros valeus=4", "values: array<f32>"),
        ("--zeros values=4 --zeros factor=4", "more than once"),
        ("--zeros values=6", "not a whole number"),
        ("--zeros values=lots", "size in bytes"),
        ("--in values=absent.bin", "absent.bin"),
        ("--in values=doubles.npy", "holds float64"),
        ("--in values=short.npy", "promises 12 bytes"),
        ("--zeros values=4 --out factor=absent/out.bin", "no folder"),
        ("--zeros values=4 --out factor=./out.bin", "more than once"),
        ("--in values=2.5", "`--value values=2.5`"),
        ("--value values=1,x", "cannot hold `x`"),
        ("--value values=1e39", "cannot hold `1e39`"),
        ("--zeros values=4 --value spare=1", "does not use `spare`"),
        ("--zeros values=4 --value factor=1", "more than once"),
        ("--zeros values=4 --repeat 0", "--repeat"),
    ] {
        sandbox
            .refuses(&format!("run scale.wgsl --groups 1 --in factor=two.bin --out values=out.bin {arguments}"), cause);
    }
    for groups in ["0", "1,1,1,1", "x", "1,"] {
        sandbox.refuses(&format!("run scale.wgsl --groups {groups}"), "--groups");
    }
    assert_eq!(sandbox.read("out.bin"), b"old");
}

#[test]
fn rows_of_three_are_not_taken_for_vec3() {
    let sandbox = Sandbox::new();
    let kernel = "@group(0) @binding(0) var<storage, read_write> p: array<vec3f>;
                  @compute @workgroup_size(1) fn main() { p[0].x = 1.0; }";
    sandbox.write("points.wgsl", kernel);
    sandbox.write("points.npy", npy("<f4", "(4, 3)", &[0.0; 12]));
    sandbox.refuses("run points.wgsl --groups 1 --in p=points.npy", "fourth column");
    sandbox.refuses("run points.wgsl --groups 1 --value p=1,2,3,4", "has padding");
}

#[test]
fn typed_numbers_take_the_variables_type() {
    let sandbox = Sandbox::new();
    let kernel = "@group(0) @binding(0) var<uniform> step: vec3i;
                  @group(0) @binding(1) var<storage, read_write> x: array<f32>;
                  @compute @workgroup_size(1) fn main() { x[1] += f32(step.z); }";
    sandbox.write("step.wgsl", kernel);
    sandbox.run("run step.wgsl -d native --groups 1 --value step=1,2,-3 --value x=1,.5 --out x=x.npy", 0);
    assert_eq!(sandbox.read("x.npy"), npy("<f4", "(2,)", &[1.0, -2.5]));
    sandbox.refuses("run step.wgsl --groups 1 --value step=1,2,0.5 --zeros x=8", "cannot hold `0.5`");
    sandbox.refuses("run step.wgsl --groups 1 --value step=1,2 --zeros x=8", "takes 12 bytes");
}

#[test]
fn imports_are_read_and_an_alias_is_replaced() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("kernels")).unwrap();
    let kernel = "import package::helpers::{real, third};
                  @group(0) @binding(0) var<storage, read_write> x: real;
                  @compute @workgroup_size(1) fn main() { x = third(x); }";
    sandbox.write("kernels/k.wgsl", kernel);
    sandbox.write("helpers.wesl", "alias real = f32;\nfn third(x: real) -> real { return x / 3; }");
    let run = "run kernels/k.wgsl --check --groups 1 --value x=1 --out x=x.bin";
    sandbox.refuses(run, "there is no file");
    sandbox.run(&format!("{run} --root ."), 0);
    assert_eq!(sandbox.read("x.bin"), (1f32 / 3.0).to_le_bytes());
    sandbox.run(&format!("{run} --root . --type real=F64"), 0);
    assert_eq!(sandbox.read("x.bin"), (1f64 / 3.0).to_le_bytes());

    let pick = "pick --json --inventory machine.json --kernel kernels/k.wgsl --root . --type real=f64";
    assert_eq!(sandbox.run(pick, 0).json()["chosen"]["class"], "cpu");
    for (flags, cause) in [
        ("--type real=double", "`double`"),
        ("--type rael=f64", "it has real"),
        ("--type real=f64 --type real=f32", "more than one type"),
    ] {
        sandbox.refuses(&format!("translate kernels/k.wgsl --to cuda --root . {flags}"), cause);
    }
    sandbox.write("kernels/helpers.wgsl", "alias real = f32;\nfn third(x: real) -> real { return y; }");
    sandbox.refuses(run, "helpers.wgsl:2:36");
}

#[test]
fn c_files_are_read_for_their_needs_and_parameters() {
    let sandbox = Sandbox::new();
    sandbox.write("fit.cl", "\u{feff}kernel void a(global REAL* x, uchar n) {}\r\nkernel void b() {}");
    sandbox.write("fit.CU", "__global__ void a(float* x) {}");
    let pick = "pick --json --inventory machine.json --kernel";
    for (real, class) in [("float", "discrete"), ("double", "cpu")] {
        let json = sandbox.run(&format!("{pick} fit.cl --entry a --option -DREAL={real}"), 0).json();
        assert_eq!(json["chosen"]["class"], class);
    }
    assert!(sandbox.run(&format!("{pick} fit.CU"), 1).stderr.contains("written only for cuda"));
    let run = "run fit.cl --entry a --option -DREAL=float --elements 4";
    for (arguments, cause) in [
        (format!("{pick} fit.cl"), "fit.cl: it has several kernels, so name the entry point: a, b"),
        (format!("{pick} fit.CU --set N=1"), "are for WGSL"),
        (format!("{pick} scale.wgsl --option -DN=1"), "are for .cl and .cu"),
        (format!("{run} --value n=1"), "x: global float*"),
        (format!("{run} --zeros x=16 --value n=256"), "cannot hold `256`"),
        (format!("{run} --zeros x=16 --value n=1 --check"), "interprets only WGSL"),
    ] {
        sandbox.refuses(&arguments, cause);
    }
}
