//! Notes on a selector that did not do what its author may have meant.

use crate::selector::{Alternative, Term, Test};
use crate::{Backend, Class, Descriptor, text};
use std::collections::BTreeSet;

const MAX_MODELS_LISTED: usize = 5;

/// `chosen` is the winner, with the index of the alternative that admitted it.
pub fn about(
    alternatives: &[Alternative],
    devices: &[&Descriptor],
    chosen: Option<(&Descriptor, usize)>,
) -> Vec<String> {
    let passed_over = &alternatives[..chosen.map_or(alternatives.len(), |(_, index)| index)];
    let terms = passed_over.iter().flat_map(|alternative| &alternative.terms);
    let misses = terms.filter(|term| !term.negated && !devices.iter().any(|device| term.matches(device)));
    let mut notes: Vec<_> = misses.filter_map(|term| about_miss(term, devices)).collect();
    notes.extend(chosen.and_then(|(device, index)| about_ambiguity(&alternatives[index], devices, device)));
    notes
}

fn about_miss(term: &Term, devices: &[&Descriptor]) -> Option<String> {
    let backends = || Backend::ALL.iter().chain(devices.iter().map(|device| &device.backend)).map(|it| it.as_str());
    let is_id = |text: &str| text.split_once('/').is_some_and(|(backend, _)| backends().any(|it| it == backend));
    let typed = match &term.test {
        Test::Fragment(text) if !is_id(text) => text,
        Test::Name(text) | Test::Vendor(text) | Test::Platform(text) => text,
        Test::Id(_) | Test::Fragment(_) | Test::Uuid(_) | Test::Pci(_) => {
            return Some(format!(
                "the pinned device `{}` is gone: it was removed or hidden, or its driver is missing",
                term.text
            ));
        }
        _ => return None,
    };
    let (field, _) = typed.split_once(['=', '>']).unwrap_or((typed, ""));
    if field.len() < typed.len() {
        let near =
            text::nearest(field.trim(), ["name", "vendor", "platform", "backend", "id", "pci", "uuid", "memory"])?;
        return Some(format!("nothing matches `{}`; did you mean `{near}{}`?", term.text, &typed[field.len()..]));
    }
    let is_bare = matches!(term.test, Test::Fragment(_));
    let keywords = Class::ALL.iter().map(|class| class.as_str()).chain(backends());
    let keywords = keywords.chain(["auto", "f64", "f16", "display"]).filter(|_| is_bare);
    let names: BTreeSet<&str> = devices
        .iter()
        .flat_map(|device| match term.test {
            Test::Platform(_) => [Some(&device.platform), None, None],
            Test::Vendor(_) => [Some(&device.vendor), None, None],
            _ => [Some(&device.name), device.board_name.as_ref(), is_bare.then_some(&device.vendor)],
        })
        .flatten()
        .flat_map(|name| phrases(name, typed.split(' ').count()))
        .collect();
    let near = text::nearest(typed, keywords).or_else(|| text::nearest(typed, names))?;
    Some(format!("nothing matches `{}`; did you mean `{near}`?", term.text))
}

/// Each run of so many words in a name, and the parts of words such as `Intel(R)`.
fn phrases(name: &str, words: usize) -> impl Iterator<Item = &str> {
    let starts = std::iter::once(0).chain(name.match_indices(' ').map(|(index, _)| index + 1));
    let runs = starts.map(move |start| {
        name[start..].match_indices(' ').nth(words - 1).map_or(&name[start..], |(end, _)| &name[start..start + end])
    });
    runs.chain(name.split(|c: char| !c.is_alphanumeric()))
}

fn about_ambiguity(alternative: &Alternative, devices: &[&Descriptor], chosen: &Descriptor) -> Option<String> {
    let term = alternative.terms.iter().find(|term| !term.negated && term.test.fragment().is_some())?;
    let matching = devices.iter().filter(|device| alternative.failed_term(device).is_none());
    // Another API's name for the same card is no other model.
    let others: BTreeSet<_> = matching
        .filter(|device| device.backend == chosen.backend && device.name != chosen.name)
        .map(|device| device.label())
        .collect();
    let listed: Vec<_> = others.into_iter().take(MAX_MODELS_LISTED).collect();
    (!listed.is_empty()).then(|| {
        format!("`{}` matches different models; took {}, not {}", term.text, chosen.label(), listed.join(" or "))
    })
}
