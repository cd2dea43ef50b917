//! The manual shows only code that runs, and links only to what is there.

use devpick::settings::Config;
use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn texts(path: &Path, extensions: &[&str]) -> Vec<(PathBuf, String)> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| texts(&entry.unwrap().path(), extensions)).collect(),
        Err(_) if path.extension().is_some_and(|found| extensions.iter().any(|wanted| found == *wanted)) => {
            vec![(path.into(), fs::read_to_string(path).unwrap().replace('\r', ""))]
        }
        Err(_) => Vec::new(),
    }
}

fn under(places: &[&str], extensions: &[&str]) -> Vec<(PathBuf, String)> {
    places.iter().flat_map(|place| texts(&Path::new(ROOT).join(place), extensions)).collect()
}

fn pages() -> Vec<(PathBuf, String)> {
    under(&["README.md", "CONTRIBUTING.md", "docs"], &["md"])
}

fn blocks(language: &str) -> Vec<String> {
    let fence = format!("```{language}\n");
    let of_page = |(_, page): (_, String)| -> Vec<String> {
        page.split(&fence).skip(1).map(|rest| rest.split_once("```").unwrap().0.into()).collect()
    };
    let blocks: Vec<_> = pages().into_iter().flat_map(of_page).collect();
    assert!(!blocks.is_empty(), "the manual has no {language}");
    blocks
}

/// The code without its layout, its `//` comments, or the marks and hidden lines of a doc example.
fn bare(code: &str) -> String {
    let lines = code.lines().map(|line| line.trim().trim_start_matches("///").trim_start_matches("//!").trim());
    let shown = lines.filter(|line| !line.starts_with("# "));
    shown.flat_map(|line| line.split("//").next().unwrap_or_default().split_whitespace()).collect()
}

#[test]
fn each_block_of_code_is_an_excerpt_of_an_example_or_a_test() {
    let sources = under(&["src", "examples", "tests", "python/examples", "python/tests"], &["rs", "wgsl", "py"]);
    let sources: Vec<_> = sources.iter().map(|(_, text)| bare(text)).collect();
    for block in [blocks("rust"), blocks("wgsl"), blocks("python")].concat() {
        // A user's kernels lie in `src`, and ours beside the examples.
        let excerpt = bare(&block.replace("kernels(\"src/", "kernels(\"examples/"));
        assert!(sources.iter().any(|source| source.contains(&excerpt)), "nothing compiles this:\n{block}");
    }
}

#[test]
fn each_config_parses() {
    for block in blocks("toml").iter().filter(|block| !block.contains("devpick =")) {
        Config::parse(block, "the manual").unwrap();
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap().to_lowercase().replace([',', '`', '\''], "");
                text.lines()
                    .filter_map(|line| line.split_once("# "))
                    .any(|(_, title)| title.replace(' ', "-") == anchor)
            };
            assert!(target.exists() && (anchor.is_empty() || has_heading()), "{}: {link}", path.display());
        }
    }
}
