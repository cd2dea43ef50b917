//! Reads the public API from rustdoc's pages.
//!
//! Unlike its JSON, they need no nightly compiler and no second build, and they show what a user sees, with other
//! crates' items in the places where `devpick` re-exports them.

use super::{ALIAS, Api};
use anyhow::{Context, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::{fs, path::Path};

pub fn read(pages: &Path, crates: &[&str]) -> Result<Api> {
    let (mut api, mut first_paths) = (Api::new(), BTreeMap::new());
    for name in crates {
        read_module(&pages.join(name), name, &mut api, &mut first_paths)?;
    }
    Ok(api)
}

/// An item that has several paths is spelt out under the first. `first_paths` has those, by name and summary.
fn read_module(folder: &Path, module: &str, api: &mut Api, first_paths: &mut BTreeMap<String, String>) -> Result<()> {
    let entries = fs::read_dir(folder).with_context(|| format!("reading {}", folder.display()))?;
    for file in entries.map(|entry| Ok(entry?.path())).collect::<Result<BTreeSet<_>>>()? {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        match name.split('.').collect::<Vec<_>>()[..] {
            [inner] => read_module(&file, &format!("{module}::{inner}"), api, first_paths)?,
            ["index", "html"] => {
                let page = fs::read_to_string(&file)?;
                api.extend(elements(&page, "<dt id=\"reexport.", "</dt>").map(|it| (module.into(), text(it))));
            }
            [_, item, "html"] => {
                let (page, path) = (fs::read_to_string(&file)?, format!("{module}::{item}"));
                if page.contains("http-equiv=\"refresh\"") {
                    continue;
                }
                let promises = promises(&page).with_context(|| format!("reading {}", file.display()))?;
                let summary = elements(&page, "name=\"description\" content=\"", "\"").next().unwrap_or(&path);
                match first_paths.entry(format!("{item} {summary}")).or_insert(path.clone()) {
                    first if *first == path => api.extend(promises.into_iter().map(|it| (path.clone(), it))),
                    first => api.extend([(path, format!("{ALIAS}{first}"))]),
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn promises(page: &str) -> Result<Vec<String>> {
    let declaration = elements(page, "<pre class=\"rust item-decl\"", "</pre>").next().map(text);
    let declaration = declaration.context("this rustdoc writes its pages in a new way")?;
    // A new field or variant of a closed type breaks programs, so there the whole list is one promise.
    let is_open = ["non_exhaustive]pub", "private fields", "pub trait", "macro_rules"];
    let is_open = is_open.iter().any(|mark| declaration.contains(mark));
    let head = declaration.split(" {").next().filter(|_| is_open).unwrap_or(&declaration);
    let mut promises = vec![head.replace("]pub", "] pub")];
    // An alias's page repeats that of its type.
    if declaration.starts_with("pub type") {
        return Ok(promises);
    }
    promises.extend(elements(page, "<span id=\"structfield.", "</code>").filter(|_| is_open).map(text));

    let page = page.split("id=\"blanket-implementations\"").next().unwrap_or(page);
    let (written, automatic) = page.split_once("id=\"synthetic-implementations\"").unwrap_or((page, ""));
    let mut owner = String::new();
    for section in elements(written, "<section id=\"", "</h") {
        let Some((_, header)) = section.split_once("class=\"code-header\"") else { continue };
        let (tag, header) = (section.split('>').next().unwrap_or_default(), text(header));
        if tag.starts_with("impl-") && !tag.contains("-for-") {
            owner = format!("{header} / ");
        } else if tag.starts_with("variant.") {
            let start = format!("<span id=\"variant.{header}.field.");
            let fields: String = elements(page, &start, "</code>").map(|field| format!(", {}", text(field))).collect();
            promises.extend(is_open.then_some(header + &fields));
        } else if tag.starts_with("impl-") {
            promises.extend((!tag.contains("StructuralPartialEq")).then_some(header));
        } else if !tag.contains("trait-impl") {
            promises.push(format!("{owner}{header}"));
        }
    }
    // The other automatic traits come and go with the compiler.
    let is_kept = |section: &&str| section.starts_with("impl-Send-") || section.starts_with("impl-Sync-");
    promises.extend(elements(automatic, "<section id=\"", "</h").filter(is_kept).map(text));
    Ok(promises)
}

/// What lies between each `start` and the next `end`, which begins inside a tag.
fn elements<'a>(html: &'a str, start: &'a str, end: &'a str) -> impl Iterator<Item = &'a str> {
    html.split(start).skip(1).filter_map(move |rest| rest.split(end).next())
}

/// The text on one line, of HTML that begins inside a tag.
fn text(html: &str) -> String {
    let html = html.replace("<div class=\"where\">", "<div> ");
    let text: String = html.split('<').filter_map(|part| Some(part.split_once('>')?.1)).collect();
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let changes = [("&lt;", "<"), ("&gt;", ">"), ("&#39;", "'"), ("&amp;", "&"), ("§", ""), ("( ", "("), (", )", ")")];
    changes.iter().fold(text, |text, (from, to)| text.replace(from, to)).trim_end_matches(',').into()
}
