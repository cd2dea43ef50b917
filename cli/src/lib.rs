//! The `devpick` command: what each subcommand calls, and the exit code of each kind of failure.
//!
//! It is a library so that the Python package can bring the command too.

mod bench;
mod completions;
mod count;
mod demo;
mod doctor;
mod exec;
mod grammar;
mod info;
mod kernel_options;
mod list;
mod options;
mod output;
mod pick;
mod progress;
mod record;
mod run;
mod save;
mod table;
mod translate;
mod workload_options;

use devpick::{Error, ErrorKind, Result};
use grammar::{Cli, Command};
use std::ffi::OsString;

const FAILURE: u8 = 1;
const BAD_INPUT: u8 = 2;

fn execute(Cli { options, command }: Cli) -> Result<()> {
    options.warn_of_bare_index();
    match command.unwrap_or(Command::List) {
        Command::List => list::execute(&options),
        Command::Info => info::execute(&options),
        Command::Pick(pick) => pick.execute(&options),
        Command::Record(record) => record.execute(&options),
        Command::Doctor(doctor) => doctor.execute(&options),
        Command::Bench => bench::execute(&options),
        Command::Demo(demo) => demo.execute(&options),
        Command::Run(run) => run.execute(&options),
        Command::Exec(exec) => exec.execute(&options),
        Command::Translate(translate) => translate.execute(),
        Command::Use(choice) => choice.execute(&options),
        Command::Completions(completions) => completions.execute(),
    }
}

/// Runs the command, whose name is the first argument, and returns its exit code. In a worker it never returns.
pub fn main(arguments: &[OsString]) -> u8 {
    devpick::init();
    devpick_host::limits::survive_large_files();
    let cli = match grammar::parse(arguments) {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(misuse) => {
            // clap would echo the offending argument raw, however long.
            output::error(Error::new(ErrorKind::Input, misuse.to_string().trim_start_matches("error: ").trim_end()));
            return BAD_INPUT;
        }
    };
    let Err(error) = execute(cli) else { return 0 };
    output::error(&error);
    match error.kind() {
        ErrorKind::Input | ErrorKind::Kernel | ErrorKind::Argument => BAD_INPUT,
        _ => FAILURE,
    }
}
