use std::{env, fmt::Display, str::FromStr};

/// An environment variable's value, unless it is unset or blank.
pub fn variable<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>, String> {
    let value = env::var_os(name).unwrap_or_default().to_string_lossy().trim().to_owned();
    (!value.is_empty()).then(|| value.parse().map_err(|error| format!("{name}: {error}"))).transpose()
}
