//! `devpick record`

use crate::{options::Options, output};
use clap::Args;
use devpick::{Result, files};
use std::path::PathBuf;

pub const EXAMPLES: &str = "\
Examples:
  devpick record -o machine.json
  clinfo | devpick record --inventory -    convert a dump
  ssh node7 devpick record | devpick pick --inventory -";

#[derive(Args)]
pub struct Record {
    /// Where to save it [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Record {
    pub fn execute(self, options: &Options) -> Result<()> {
        let inventory = options.examined_inventory()?;
        let Some(path) = self.output.filter(|path| path.as_os_str() != "-") else {
            return output::print(&files::recording(&inventory));
        };
        files::save_inventory(&inventory, &path)?;
        let count = inventory.devices().count();
        output::note(format_args!("saved {count} device{} in {}", if count == 1 { "" } else { "s" }, path.display()));
        Ok(())
    }
}
