//! Futures, sequences, caches and lost devices, where a test decides what the device does. `conformance/` has the rest.

mod futures;
mod gated;
mod jobs;
mod kept;
mod losses;
mod sequences;
#[path = "../common/wrapper.rs"]
mod wrapper;

use devpick::{Context, Kernel, Picker, Platform, Program, settings::Settings};

const SCALE: &str = include_str!("../../examples/scale.wgsl");

fn picker<P: Platform>(platform: P) -> Picker<P> {
    Picker::new(platform).settings(Settings::default())
}

fn open<P: Platform>(platform: P) -> (Context<P>, Program<P>) {
    let context = picker(platform).open().unwrap();
    let program = context.compile(&Kernel::wgsl(SCALE).unwrap()).unwrap();
    (context, program)
}
