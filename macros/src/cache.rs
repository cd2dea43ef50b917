//! The last bindings of each module, kept in this crate's own folder under `target`.
//!
//! The compiler expands a macro at every build, and Cargo leaves a macro and naga unoptimised, so checking a large
//! kernel can take seconds. This spares that to the builds in which it has not changed.

use devpick_core::Result;
use devpick_host::{digest::digest, files::write_atomically};
use std::{fs, path::Path};

/// What `generate` gives, which must depend only on `inputs`. Each `module` has one entry.
pub fn get_or_generate(module: &str, inputs: &str, generate: impl FnOnce() -> Result<String>) -> Result<String> {
    let (file, stamp) = (Path::new(env!("OUT_DIR")).join(digest(module)), digest(inputs));
    if let Some(code) = fs::read_to_string(&file).unwrap_or_default().strip_prefix(&stamp) {
        return Ok(code.into());
    }
    let code = generate()?;
    // The folder may be read-only, and then the next build is only slower.
    _ = write_atomically(&file, (stamp + &code).as_bytes());
    Ok(code)
}

#[test]
fn code_is_generated_again_only_for_other_inputs() {
    let get = |inputs, code: &str| get_or_generate("a test", inputs, || Ok(code.into())).unwrap();
    get("those of an earlier run", "");
    assert_eq!([get("a", "1"), get("a", "2"), get("b", "3"), get("a", "4")], ["1", "1", "3", "4"]);
}
