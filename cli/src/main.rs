//! The `devpick` command: what each subcommand calls, and the exit code of each kind of failure.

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
use std::{env, process::ExitCode};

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

fn main() -> ExitCode {
    devpick::init();
    devpick_host::limits::survive_large_files();
    let cli = match grammar::parse(&env::args_os().collect::<Vec<_>>()) {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(misuse) => {
            // clap would echo the offending argument raw, however long.
            output::error(Error::new(ErrorKind::Input, misuse.to_string().trim_start_matches("error: ").trim_end()));
            return BAD_INPUT.into();
        }
    };
    let Err(error) = execute(cli) else { return ExitCode::SUCCESS };
    output::error(&error);
    match error.kind() {
        ErrorKind::Input | ErrorKind::Kernel | ErrorKind::Argument => BAD_INPUT.into(),
        _ => FAILURE.into(),
    }
}
