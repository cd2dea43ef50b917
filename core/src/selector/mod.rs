//! The selector language.

mod parse;
mod term;

pub(crate) use term::{Term, Test};

use crate::text::serde_as_text;
use crate::{Backend, Class, Descriptor, Error, Position, Result};
use std::{fmt, str::FromStr};

/// Which devices are wanted, in the one language of `--device`, `DEVPICK_DEVICE` and config files.
///
/// `;` separates alternatives, tried in order; `,` joins terms that must all hold; `!` negates a term. A term is a
/// class (`gpu`), a backend (`cuda`), a position (`opencl:1.0`), a fact (`f64`, `memory>=4GiB`), a field
/// (`vendor=amd`), or else a fragment of a name. Case is ignored, and the empty selector is `auto`.
///
/// ```
/// # use devpick_core::Selector;
/// let selector: Selector = "4090; gpu,!display; native".parse()?;
/// assert_eq!(selector.to_string(), "4090; gpu,!display; native");
/// # Ok::<(), devpick_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    text: String,
    alternatives: Vec<Alternative>,
}

/// Terms that must all hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Alternative {
    pub text: String,
    pub terms: Vec<Term>,
}

impl Alternative {
    fn of(text: &str, test: Test) -> Self {
        Self { text: text.into(), terms: vec![Term { text: text.into(), negated: false, test }] }
    }

    /// The first term that `device` fails.
    pub fn failed_term(&self, device: &Descriptor) -> Option<&Term> {
        self.terms.iter().find(|term| !term.matches(device))
    }

    pub fn demands(&self, wanted: impl Fn(&Test) -> bool) -> bool {
        self.terms.iter().any(|term| !term.negated && wanted(&term.test))
    }
}

impl Selector {
    fn single(text: &str, test: Test) -> Self {
        Self { text: text.into(), alternatives: vec![Alternative::of(text, test)] }
    }

    /// To end a sentence that says why `device` does not match: what is unknown of it, if that may be all.
    pub(crate) fn doubt_about(&self, device: &Descriptor) -> String {
        let may_matter = |it: &&Alternative| it.terms.iter().any(|term| term.unknown_fact(device).is_some());
        let unknown =
            self.alternatives.iter().filter(may_matter).find_map(|it| it.failed_term(device)?.unknown_fact(device));
        unknown.map(|fact| format!(", since {fact} is unknown")).unwrap_or_default()
    }

    /// Whether any alternative holds for `device`.
    pub fn matches(&self, device: &Descriptor) -> bool {
        self.alternatives.iter().any(|alternative| alternative.failed_term(device).is_none())
    }

    /// Whether this asks for nothing but the default choice.
    pub fn is_auto(&self) -> bool {
        self.alternatives
            .iter()
            .flat_map(|alternative| &alternative.terms)
            .all(|term| !term.negated && term.test == Test::Auto)
    }

    /// Whether this is the off switch: only `native` can match, so no driver need be loaded.
    pub fn is_native_only(&self) -> bool {
        self.alternatives.iter().all(|alternative| {
            alternative.demands(|test| {
                matches!(
                    test,
                    Test::Backend(Backend::Native) | Test::Position(Position { backend: Backend::Native, .. })
                )
            })
        })
    }

    pub(crate) fn demands_f64(&self) -> bool {
        self.alternatives.iter().all(|alternative| alternative.demands(|test| *test == Test::F64))
    }

    /// The alternatives as they apply to one machine.
    ///
    /// Text that is some device's whole name means that device, whatever punctuation it holds, and not another whose
    /// name merely contains it: `RTX 3060` is not `RTX 3060 Ti`. Likewise `hip` is not a `Chip` where it is a backend.
    pub(crate) fn resolve(&self, devices: &[&Descriptor]) -> Vec<Alternative> {
        let whole_name = |text: &str| {
            let test = Test::WholeName(text.to_lowercase());
            devices.iter().any(|device| test.holds(device)).then_some(test)
        };
        if let Some(test) = (self.alternatives.len() > 1).then(|| whole_name(&self.text)).flatten() {
            return vec![Alternative::of(&self.text, test)];
        }
        let resolve_one = |alternative: &Alternative| {
            let mut alternative = alternative.clone();
            for Term { test, .. } in &mut alternative.terms {
                if let Some(keyword) = devices.iter().find_map(|device| test.as_keyword_of(device)) {
                    *test = keyword;
                }
            }
            let is_keyword =
                matches!(&alternative.terms[..], [term] if !term.negated && term.test.fragment().is_none());
            if let Some(test) = (!is_keyword).then(|| whole_name(&alternative.text)).flatten() {
                return Alternative::of(&alternative.text, test);
            }
            for term in &mut alternative.terms {
                if let Some(test) = term.test.fragment().and_then(whole_name) {
                    term.test = test;
                }
            }
            alternative
        };
        self.alternatives.iter().map(resolve_one).collect()
    }
}

impl Default for Selector {
    fn default() -> Self {
        Self::single("auto", Test::Auto)
    }
}

impl From<Class> for Selector {
    fn from(class: Class) -> Self {
        Self::single(class.as_str(), Test::Class(class))
    }
}

impl From<Backend> for Selector {
    fn from(backend: Backend) -> Self {
        // As a bare word, the name of another crate's backend could also be part of a device's.
        let field = if Backend::ALL.contains(&backend) { "" } else { "backend=" };
        Self::single(&format!("{field}{backend}"), Test::Backend(backend))
    }
}

impl From<Position> for Selector {
    fn from(position: Position) -> Self {
        Self::single(&position.to_string(), Test::Position(position))
    }
}

/// Pins exactly this device, by its id.
impl From<&Descriptor> for Selector {
    fn from(device: &Descriptor) -> Self {
        Self::single(&format!("id={}", device.id), Test::Id(device.id.to_lowercase()))
    }
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse::selector(text)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

serde_as_text!(Selector);
