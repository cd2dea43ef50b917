//! Holds the public API to what was released, and makes each addition a line that someone reviews.
//!
//! The record of releases only ever grows, so no option of this task can excuse a removal.

mod pages;

use crate::{cargo, process::output};
use anyhow::{Context, Result, ensure};
use std::{collections::BTreeSet, fs};

const RELEASED: &str = "tests/stored/released-api.txt";
const UNRELEASED: &str = "tests/stored/unreleased-api.txt";
const CRATES: [&str; 3] = ["devpick", "devpick_core", "devpick_conformance"];
/// Begins the one promise of an item that is spelt out under another path.
const ALIAS: &str = "is ";

/// Pairs of an item's path and one thing that it promises.
type Api = BTreeSet<(String, String)>;

#[derive(clap::Args)]
pub struct Options {
    /// Record what has been added since the last release
    #[arg(long)]
    write: bool,
    /// Promise those additions for good, as part of a release
    #[arg(long, conflicts_with = "write")]
    release: bool,
}

pub fn run(options: &Options) -> Result<()> {
    output(cargo::command("doc").arg("--no-deps").env("RUSTDOCFLAGS", "-D warnings"))?;
    let current = pages::read(cargo::metadata()?.target_directory.join("doc").as_ref(), &CRATES)?;
    let (released, recorded) = (load(RELEASED)?, load(UNRELEASED)?);
    ensure!(!released.is_empty(), "{RELEASED} is empty");
    let (gone, added) = compare(&released, &current);
    show("gone", &gone);
    ensure!(
        gone.is_empty(),
        "{} released entries are gone or changed, which breaks programs that use them",
        gone.len()
    );

    show("added", added.difference(&recorded));
    show("withdrawn", recorded.difference(&added));
    if options.write {
        return save(UNRELEASED, &added);
    }
    ensure!(added == recorded, "the additions differ from {UNRELEASED}: `cargo xtask api --write` records them");
    println!("all {} released entries are there, and {} more as recorded", released.len(), added.len());
    if options.release {
        save(RELEASED, &(&released | &added))?;
        save(UNRELEASED, &Api::new())?;
    }
    Ok(())
}

/// What is gone, and what was added. A new path to an item may move where that is spelt out, which is neither.
fn compare(released: &Api, current: &Api) -> (Api, Api) {
    let (promised, offered) = (spelt_out(released), spelt_out(current));
    let is_new = |entry: &&(String, String)| !promised.contains(&bare(entry)) && !released.contains(entry);
    (&promised - &offered, current.iter().filter(is_new).cloned().collect())
}

/// With each alias replaced by the promises that it stands for.
fn spelt_out(api: &Api) -> Api {
    let mut all = Api::new();
    for (path, promise) in api {
        match promise.strip_prefix(ALIAS) {
            Some(first) => {
                let promises = api.iter().filter(|(other, promise)| other == first && !promise.starts_with(ALIAS));
                all.extend(promises.map(|(_, promise)| (path.clone(), promise.clone())));
            }
            None => all.extend([(path.clone(), promise.clone())]),
        }
    }
    all.iter().map(bare).collect()
}

/// Whether private fields have names is no promise.
fn bare((path, promise): &(String, String)) -> (String, String) {
    (path.clone(), promise.replace("(/* private fields */);", ""))
}

fn show<'a>(change: &str, entries: impl IntoIterator<Item = &'a (String, String)>) {
    entries.into_iter().for_each(|(path, promise)| println!("{change:10} {path}: {promise}"));
}

fn load(name: &str) -> Result<Api> {
    Ok(parse(&fs::read_to_string(cargo::root().join(name)).with_context(|| format!("reading {name}"))?))
}

fn save(name: &str, api: &Api) -> Result<()> {
    let file = cargo::root().join(name);
    let new = file.with_added_extension("new");
    fs::write(&new, print(api)).and_then(|()| fs::rename(&new, &file)).with_context(|| format!("writing {name}"))
}

fn print(api: &Api) -> String {
    let (mut text, mut last) = (String::new(), "");
    for (path, promise) in api {
        if std::mem::replace(&mut last, path) != path {
            text.extend([path, "\n"]);
        }
        text.extend(["    ", promise, "\n"]);
    }
    text
}

fn parse(text: &str) -> Api {
    let (mut api, mut path) = (Api::new(), "");
    for line in text.lines().map(str::trim_end) {
        match line.strip_prefix("    ") {
            Some(promise) => api.extend([(path.into(), promise.into())]),
            None => path = line,
        }
    }
    api
}

#[cfg(test)]
mod tests {
    use super::*;

    const RELEASE: &str = "a::Item\n    fn old()\nb::Item\n    is a::Item\n";

    #[test]
    fn a_removal_shows_under_every_path() {
        let (gone, added) = compare(&parse(RELEASE), &parse(&RELEASE.replace("old", "new")));
        assert_eq!(print(&gone), "a::Item\n    fn old()\nb::Item\n    fn old()\n");
        assert_eq!(print(&added), "a::Item\n    fn new()\n");
        assert_eq!(print(&compare(&parse(RELEASE), &parse("a::Item\n    fn old()\n")).0), "b::Item\n    fn old()\n");
    }

    #[test]
    fn a_new_first_path_removes_nothing() {
        let current = "_::Item\n    fn old()\na::Item\n    is _::Item\nb::Item\n    is _::Item\n";
        assert_eq!(compare(&parse(RELEASE), &parse(current)).0, Api::new());
    }
}
