//! The `devpick` executable.

fn main() -> std::process::ExitCode {
    devpick_cli::main(&Vec::from_iter(std::env::args_os())).into()
}
