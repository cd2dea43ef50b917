//! Changes one choice in a config file's text, and nothing else.

use super::{Config, Scope, canonical_name, parse};
use crate::{Result, Selector, fail};
use toml_edit::{Item, Table, TableLike, Value};

/// The text with the device of `scope` set to `selector`, or unset if that is `auto`. Comments and layout are kept.
///
/// Text that is not a valid config is an error, so that a file which was not understood is never rewritten.
#[doc(hidden)]
pub fn set_device(text: &str, path: &str, scope: &Scope, selector: &Selector) -> Result<String> {
    if scope.keys().any(str::is_empty) {
        fail!(Input, "the name of an application or kernel cannot be empty");
    }
    Config::parse(text, path)?;
    let keys: Vec<_> = scope.keys().collect();
    let edited = if selector.is_auto() {
        let mut document = parse::document(&without_own_line(text, path, &keys)?, path)?.into_mut();
        remove(document.as_table_mut(), &keys);
        document
    } else {
        let mut document = parse::document(text, path)?.into_mut();
        insert(document.as_table_mut(), &keys, selector, false);
        document
    };
    let edited = edited.to_string();
    Config::parse(&edited, path).map(|_| edited)
}

/// The key as this file spells it.
fn spelling(table: &dyn TableLike, key: &str) -> String {
    table.iter().map(|(held, _)| held).find(|held| canonical_name(held) == key).unwrap_or(key).into()
}

fn insert(table: &mut dyn TableLike, keys: &[&str], selector: &Selector, is_inline: bool) {
    let key = spelling(table, keys.first().unwrap_or(&"device"));
    let Some((_, rest)) = keys.split_first() else {
        let mut value = Value::from(selector.to_string());
        if let Some(old) = table.get_mut(&key).and_then(Item::as_value_mut) {
            value.decor_mut().clone_from(old.decor());
            *old = value;
        } else {
            table.insert(&key, Item::Value(value));
        }
        return;
    };
    let mut new = Table::new();
    new.set_implicit(true);
    let item = table.entry(&key).or_insert(if is_inline {
        Item::Value(new.into_inline_table().into())
    } else {
        Item::Table(new)
    });
    let is_inline = item.is_inline_table();
    item.as_table_like_mut().into_iter().for_each(|inner| insert(inner, rest, selector, is_inline));
}

/// Cuts the setting out of the text, since removing its key would take the comments around it too.
fn without_own_line(text: &str, path: &str, keys: &[&str]) -> Result<String> {
    let document = parse::document(text, path)?;
    let mut text = document.raw().to_owned();
    let mut item = Some(document.as_item());
    let mut is_inline = false;
    for key in keys.iter().chain(&["device"]) {
        is_inline |= item.is_some_and(Item::is_inline_table);
        item = item.and_then(Item::as_table_like).and_then(|table| table.get(&spelling(table, key)));
    }
    if let Some(span) = item.and_then(Item::span).filter(|_| !is_inline) {
        let start = text[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
        let rest = text[span.end..].trim_start_matches([' ', '\t', '\r']);
        let end = text.len() - rest.strip_prefix('\n').unwrap_or(rest).len();
        text.replace_range(start..end, "");
    }
    Ok(text)
}

/// Removes the setting, and the headings that it leaves with nothing under or above them.
fn remove(table: &mut dyn TableLike, keys: &[&str]) {
    let key = spelling(table, keys.first().unwrap_or(&"device"));
    if let (Some(item), [_, rest @ ..]) = (table.get_mut(&key), keys) {
        item.as_table_like_mut().into_iter().for_each(|inner| remove(inner, rest));
        let decor = item.as_table().into_iter().flat_map(|table| [table.decor().prefix(), table.decor().suffix()]);
        let has_comment = decor.flatten().any(|text| text.as_str().is_some_and(|text| text.contains('#')));
        if has_comment || !item.as_table().is_some_and(Table::is_empty) {
            return;
        }
    }
    table.remove(&key);
}
