//! What the targets share.

use devpick_core::{Error, Inventory, text};
use std::sync::LazyLock;

/// A real machine, with one card seen through three APIs.
pub static MACHINE: LazyLock<Inventory> =
    LazyLock::new(|| Inventory::from_json(include_str!("../../tests/inventories/h200-three-routes.json")).unwrap());

/// Asserts that text cannot drive a terminal.
#[track_caller]
pub fn assert_harmless(shown: impl ToString) {
    let shown = shown.to_string();
    assert_eq!(text::printable(&shown), shown);
}

/// The value, or else `None` once the error has proved fit to show.
#[track_caller]
pub fn accepted<T>(result: Result<T, Error>) -> Option<T> {
    result.inspect_err(|error| assert_harmless(error)).ok()
}
