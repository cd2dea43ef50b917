//! The untyped side of a descriptor: whatever the API reports.

use crate::text;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{collections::BTreeMap, fmt, sync::Arc};

/// The value of one property.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, from = "Value")]
#[non_exhaustive]
pub enum Property {
    /// Yes or no.
    Flag(bool),
    /// A count or a size.
    Number(u64),
    /// Free text.
    Text(String),
    /// Several counts.
    Numbers(Vec<u64>),
    /// Extensions, or the names of the bits that are set.
    Words(Vec<String>),
}

// A shape that a later release writes is kept as text, so that it cannot break this reader.
#[doc(hidden)]
impl From<Value> for Property {
    fn from(value: Value) -> Self {
        let known = match &value {
            Value::Bool(flag) => Some(Self::Flag(*flag)),
            Value::Number(number) => number.as_u64().map(Self::Number),
            Value::String(string) => Some(string.as_str().into()),
            Value::Array(items) => {
                let words = items.iter().map(|item| item.as_str().map(text::one_line)).collect::<Option<_>>();
                words
                    .map(Self::Words)
                    .or_else(|| items.iter().map(Value::as_u64).collect::<Option<_>>().map(Self::Numbers))
            }
            _ => None,
        };
        known.unwrap_or_else(|| value.to_string().as_str().into())
    }
}

impl From<bool> for Property {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<u64> for Property {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Property {
    fn from(string: &str) -> Self {
        Self::Text(text::one_line(string))
    }
}

impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(string) => string.fmt(f),
            Self::Numbers(numbers) => numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(" ").fmt(f),
            Self::Words(words) => words.join(" ").fmt(f),
        }
    }
}

/// Properties by name, in alphabetical order. Each getter gives `None` for one that is absent or of another type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "BTreeMap<String, Property>")]
pub struct Properties(Arc<BTreeMap<String, Property>>);

// Names in a file are no more to be trusted than values.
impl From<BTreeMap<String, Property>> for Properties {
    fn from(properties: BTreeMap<String, Property>) -> Self {
        Self(Arc::new(properties.into_iter().map(|(name, value)| (text::one_line(&name), value)).collect()))
    }
}

impl Properties {
    /// Adds or replaces a property.
    pub fn insert(&mut self, name: &str, value: impl Into<Property>) {
        Arc::make_mut(&mut self.0).insert(name.to_owned(), value.into());
    }

    /// Every name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Property)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The value, whatever its type.
    pub fn get(&self, name: &str) -> Option<&Property> {
        self.0.get(name)
    }

    /// A [`Property::Flag`].
    pub fn flag(&self, name: &str) -> Option<bool> {
        if let Property::Flag(flag) = self.get(name)? { Some(*flag) } else { None }
    }

    /// A [`Property::Number`].
    pub fn number(&self, name: &str) -> Option<u64> {
        if let Property::Number(number) = self.get(name)? { Some(*number) } else { None }
    }

    /// A [`Property::Text`].
    pub fn text(&self, name: &str) -> Option<&str> {
        if let Property::Text(string) = self.get(name)? { Some(string) } else { None }
    }

    /// A [`Property::Numbers`].
    pub fn numbers(&self, name: &str) -> Option<&[u64]> {
        if let Property::Numbers(numbers) = self.get(name)? { Some(numbers) } else { None }
    }

    /// A [`Property::Words`].
    pub fn words(&self, name: &str) -> Option<&[String]> {
        if let Property::Words(words) = self.get(name)? { Some(words) } else { None }
    }

    /// Whether the [`Property::Words`] called `name` holds `word`.
    pub fn has_word(&self, name: &str, word: &str) -> Option<bool> {
        self.words(name).map(|words| words.iter().any(|held| held == word))
    }
}
