//! `demo` and `run` on each real backend. Those with a driver need `cargo test --test command -- --ignored`.

use crate::sandbox::{Sandbox, npy};

macro_rules! on_backends {
    ($($(#[$skip:meta])? $backend:ident,)*) => {$(
        mod $backend {
            #[test]
            $(#[$skip])?
            fn the_demo_is_correct() {
                super::the_demo_is_correct(stringify!($backend));
            }

            #[test]
            $(#[$skip])?
            fn run_launches_exactly_as_often_as_asked_and_keeps_shapes() {
                super::run_launches_exactly_as_often_as_asked_and_keeps_shapes(stringify!($backend));
            }
        }
    )*};
}

on_backends! {
    native,
    #[ignore = "needs an OpenCL device"] opencl,
    #[ignore = "needs a wgpu device"] wgpu,
}

fn the_demo_is_correct(backend: &str) {
    let json = Sandbox::new().run(&format!("demo --json --device {backend}"), 0).json();
    assert_eq!((json["correct"].as_bool(), json["device"]["backend"].as_str()), (Some(true), Some(backend)));
}

fn run_launches_exactly_as_often_as_asked_and_keeps_shapes(backend: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("x.npy", npy("<f4", "(2, 3)", &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
    sandbox.write("spare.bin", "as it is");
    let run = format!("run scale.wgsl --json --device {backend} --groups 2 --in factor=two.bin");
    let files = "--in values=x.npy --out values=x.npy --in spare=spare.bin --out spare=same.bin";
    assert!(sandbox.run(&format!("{run} --repeat 3 {files}"), 0).json()["seconds_per_launch"].is_f64());
    assert_eq!(sandbox.read("x.npy"), npy("<f4", "(2, 3)", &[8.0, 16.0, 24.0, 32.0, 40.0, 48.0]));
    assert_eq!(sandbox.read("same.bin"), b"as it is");

    sandbox.run(&format!("{run} --zeros values=1KiB --out values=zeros.npy"), 0);
    assert_eq!(sandbox.read("zeros.npy"), npy("<f4", "(256,)", &[0.0; 256]));
}

#[test]
#[ignore = "needs an OpenCL device"]
fn run_takes_opencl_c_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write("x.npy", npy("<f4", "(3,)", &[1.0, 2.0, 3.0]));
    sandbox.write("add.cl", "kernel void add(short n, global float* x) { x[get_global_id(0)] += SCALE * n; }");
    let run = "run add.cl --option -DSCALE=2 --value n=-4 --in x=x.npy --out x=y.npy";
    sandbox.run(&format!("{run} --elements 3"), 0);
    assert_eq!(sandbox.read("y.npy"), npy("<f4", "(3,)", &[-7.0, -6.0, -5.0]));
    sandbox.run(&format!("{run} --groups 1 --workgroup-size 2"), 0);
    assert_eq!(sandbox.read("y.npy"), npy("<f4", "(3,)", &[-7.0, -6.0, 3.0]));
}
