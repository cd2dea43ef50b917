//! `cargo test --test backend` runs the conformance suite on the toy.

mod toy;

fn main() -> std::process::ExitCode {
    devpick_conformance::run(|| toy::Toy)
}
