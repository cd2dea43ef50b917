//! From TOML to a [`Config`], with the line of everything.

use super::{Config, Located, Scope, Section, canonical_name};
use crate::{Error, ErrorKind, Result, Selector, fail, text};
use std::collections::HashSet;
use std::ops::Range;
use toml_edit::{Document, Item, TableLike, Value};

const FORMAT: i64 = 1;
const MAX_BYTES: usize = 1 << 20;
const KEYS: [&str; 9] =
    ["device", "deny", "cautious", "known_good", "isolate", "launch_limit", "app", "kernel", "format"];

pub fn config(text: &str, path: &str) -> Result<Config> {
    let document = document(text, path)?;
    let line_starts = document.raw().match_indices('\n').map(|(index, _)| index + 1).collect();
    let mut reader = Reader { line_starts, config: Config { path: path.into(), ..Config::default() } };
    reader.section(document.as_table(), Scope::default())?;
    Ok(reader.config)
}

/// Parses the TOML, forgiving a BOM, the no-break spaces of text copied from a web page, and `True` or `FALSE`.
pub fn document(text: &str, path: &str) -> Result<Document<String>> {
    if text.len() > MAX_BYTES {
        fail!(Input, "{path}: a config file may have at most {}", text::Bytes(MAX_BYTES as u64));
    }
    let mend = |line: &str| {
        let Some((key, rest)) = line.split_once('=').filter(|(key, _)| !key.contains('#')) else { return line.into() };
        let value = rest.split('#').next().unwrap_or_default();
        let is_flag = ["true", "false"].iter().any(|flag| value.trim().eq_ignore_ascii_case(flag));
        if is_flag { format!("{key}={}{}", value.to_lowercase(), &rest[value.len()..]) } else { line.to_owned() }
    };
    let text = text.trim_start_matches('\u{feff}').replace('\u{a0}', " ");
    let text: String = text.split_inclusive('\n').map(mend).collect();
    Document::parse(text.clone()).map_err(|error| {
        let line =
            1 + text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count();
        Error::new(ErrorKind::Input, format_args!("{path}:{line}: {}", error.message().trim()))
    })
}

struct Reader {
    line_starts: Vec<usize>,
    config: Config,
}

impl Reader {
    fn line(&self, span: Option<Range<usize>>) -> usize {
        1 + span.map_or(0, |span| self.line_starts.partition_point(|&start| start <= span.start))
    }

    fn error(&self, line: usize, message: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Input, format_args!("{}:{line}: {message}", self.config.path))
    }

    /// A table's entries with their lines, under keys without case.
    fn entries<'t>(&self, table: &'t dyn TableLike) -> Result<Vec<Located<(String, &'t Item)>>> {
        let mut seen = HashSet::new();
        let entry = |(key, item)| {
            let (line, name) = (self.line(table.key(key).and_then(|key| key.span())), canonical_name(key));
            match seen.insert(name.clone()) {
                true => Ok(Located { value: (name, item), line }),
                false => Err(self.error(line, format_args!("`{key}` is set twice, in different cases"))),
            }
        };
        table.iter().map(entry).collect()
    }

    fn section(&mut self, table: &dyn TableLike, scope: Scope) -> Result<()> {
        let (mut section, is_top) = (Section::default(), scope == Scope::default());
        for Located { value: (key, item), line } in self.entries(table)? {
            match key.replace('-', "_").as_str() {
                "device" => section.device = Some(self.selector(item.as_value(), &key, line)?),
                "deny" => section.deny.extend(self.selectors(item, &key, line)?),
                "known_good" => section.known_good.extend(self.selectors(item, &key, line)?),
                "cautious" => {
                    let value = item.as_bool().ok_or_else(|| self.error(line, "`cautious` takes true or false"))?;
                    section.cautious = Some(Located { value, line });
                }
                "isolate" => {
                    section.isolate =
                        Some(item.as_bool().ok_or_else(|| self.error(line, "`isolate` takes true or false"))?)
                }
                "launch_limit" => {
                    let limit =
                        item.as_float().or(item.as_integer().map(|whole| whole as f64)).and_then(super::seconds);
                    section.launch_limit =
                        Some(limit.ok_or_else(|| self.error(line, "`launch_limit` takes a number of seconds"))?);
                }
                "format" if is_top && item.as_integer() == Some(FORMAT) => {}
                "format" if is_top && !item.is_integer() => {
                    return Err(self.error(line, "`format` takes a whole number, without quotes"));
                }
                "format" if is_top => {
                    return Err(self.error(line, format_args!("this release reads format {FORMAT} only")));
                }
                "app" if is_top => self.named(item, &key, line, |name| Scope::new(Some(name), None))?,
                "kernel" if scope.kernel.is_none() => {
                    self.named(item, &key, line, |name| Scope::new(scope.application.as_deref(), Some(name)))?;
                }
                known if KEYS.contains(&known) => {
                    return Err(self.error(line, format_args!("`{key}` does not belong in this section")));
                }
                _ => {
                    let hint = text::nearest(&key, KEYS)
                        .map_or(format!("expected one of {}", KEYS.join(", ")), |near| {
                            format!("did you mean `{near}`?")
                        });
                    return Err(self.error(line, format_args!("unknown key `{key}`; {hint}")));
                }
            }
        }
        self.config.sections.insert(scope, section);
        Ok(())
    }

    fn named(&mut self, item: &Item, kind: &str, line: usize, scope: impl Fn(&str) -> Scope) -> Result<()> {
        let misplaced = |reader: &Self, line| {
            reader.error(line, format_args!("settings for one {kind} go under a heading such as [{kind}.NAME]"))
        };
        for Located { value: (name, item), line } in
            self.entries(item.as_table_like().ok_or_else(|| misplaced(self, line))?)?
        {
            self.section(item.as_table_like().ok_or_else(|| misplaced(self, line))?, scope(&name))?;
        }
        Ok(())
    }

    fn selector(&self, value: Option<&Value>, key: &str, line: usize) -> Result<Located<Selector>> {
        let text = value
            .and_then(Value::as_str)
            .ok_or_else(|| self.error(line, format_args!("`{key}` takes a selector in quotes, such as \"gpu\"")))?;
        Ok(Located { value: text.parse().map_err(|error| self.error(line, error))?, line })
    }

    /// One selector or an array of them. A blank one means none here, where `auto` would match every device.
    fn selectors(&self, item: &Item, key: &str, line: usize) -> Result<Vec<Located<Selector>>> {
        let values = match item.as_array() {
            Some(array) => array.iter().map(|value| (Some(value), self.line(value.span()))).collect(),
            None => vec![(item.as_value(), line)],
        };
        let is_blank =
            |value: &Option<&Value>| value.and_then(Value::as_str).is_some_and(|text| text.trim().is_empty());
        values
            .into_iter()
            .filter(|(value, _)| !is_blank(value))
            .map(|(value, line)| self.selector(value, key, line))
            .collect()
    }
}
