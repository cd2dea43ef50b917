//! Generated bindings at work, on the mock. `tests/outside` has what must not compile.

mod named;
mod typed;

use devpick::{Context, Mock, Picker};

fn picker(mock: Mock) -> Picker<Mock> {
    Picker::new(mock).settings(Default::default())
}

fn context() -> Context<Mock> {
    picker(Mock::new()).open().unwrap()
}
