//! `devpick completions`

use crate::output;
use clap::builder::PossibleValuesParser;
use clap::{Arg, Args, Command};
use clap_complete::Shell;
use devpick::{Backend, Class, Result, compat::Tool};

pub const EXAMPLES: &str = "\
Examples:
  devpick completions bash > ~/.local/share/bash-completion/completions/devpick
  devpick completions zsh > ~/.zfunc/_devpick    or any other folder in $fpath
  devpick completions fish > ~/.config/fish/completions/devpick.fish
  devpick completions powershell >> $PROFILE";

#[derive(Args)]
pub struct Completions {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn execute(self) -> Result<()> {
        let mut command = with_suggestions(crate::grammar::command());
        // The generator panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "devpick", &mut script);
        output::print(&String::from_utf8_lossy(&script))
    }
}

/// Offers the keywords of arguments whose parsers take other text too.
fn with_suggestions(command: Command) -> Command {
    let suggest = |argument: Arg| {
        let words: Vec<_> = match argument.get_id().as_str() {
            "device" | "need" | "selector" => {
                let classes = Class::ALL.iter().map(|class| class.as_str());
                let backends = Backend::ALL.iter().map(|backend| backend.as_str());
                classes.chain(backends).chain(["auto", "f64", "f16", "display"]).collect()
            }
            "compat" => Tool::ALL.iter().map(|tool| tool.as_str()).collect(),
            _ => return argument,
        };
        argument.value_parser(PossibleValuesParser::new(words))
    };
    command.mut_args(suggest).mut_subcommands(with_suggestions)
}
