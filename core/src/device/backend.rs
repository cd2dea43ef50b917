//! The names of APIs.

use crate::{Error, Result, fail};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::sync::{Mutex, PoisonError};
use std::{collections::BTreeSet, fmt, str::FromStr};

const MAX_NAME_BYTES: usize = 32;
const MAX_NAMES: usize = 4096;

/// An API through which kernels run. Between equal routes to one card, the earlier is preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// NVIDIA's CUDA driver API.
    Cuda,
    /// OpenCL, through the system's ICD loader.
    OpenCl,
    /// Vulkan, Metal or Direct3D 12, through wgpu.
    Wgpu,
    /// The CPU, with no driver.
    Native,
    /// One from another crate, or from a recording that a later release made. [`Backend::new`] makes it.
    #[non_exhaustive]
    Other {
        /// Its name.
        name: &'static str,
    },
}

impl Backend {
    /// Those that devpick itself has, in order.
    pub const ALL: &[Self] = &[Self::Cuda, Self::OpenCl, Self::Wgpu, Self::Native];

    /// The backend of this name, for the crate that implements it.
    ///
    /// ```
    /// # use devpick_core::{Backend, Position};
    /// const HIP: Backend = Backend::new("hip");
    /// assert_eq!(Position::new(HIP, 0, 1).to_string(), "hip:1");
    /// ```
    ///
    /// # Panics
    ///
    /// Unless the name is up to 32 of `a` to `z`, digits, `-` and `_`, and starts with a letter. In a constant, that is
    /// an error at compile time.
    pub const fn new(name: &'static str) -> Self {
        assert!(is_name(name), "a backend's name is a small letter, and up to 31 more or digits, `-` and `_`");
        let mut index = 0;
        while index < Self::ALL.len() {
            if Self::ALL[index].as_str().eq_ignore_ascii_case(name) {
                return Self::ALL[index];
            }
            index += 1;
        }
        Self::Other { name }
    }

    /// The backend of this name in any case, whether or not this build has it. `parse` takes only devpick's own, and so
    /// catches a slip of the pen.
    pub fn from_name(text: &str) -> Result<Self> {
        // A backend is `Copy`, so a name that is read lives for ever. It is kept once.
        static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        match Self::built_in(text) {
            Some(backend) => Ok(backend),
            None => intern(&mut NAMES.lock().unwrap_or_else(PoisonError::into_inner), text).map(Self::new),
        }
    }

    /// Its name.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::OpenCl => "opencl",
            Self::Wgpu => "wgpu",
            Self::Native => "native",
            Self::Other { name } => name,
        }
    }

    fn built_in(text: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|backend| backend.as_str().eq_ignore_ascii_case(text.trim()))
    }
}

const fn is_name(text: &str) -> bool {
    let mut rest = text.as_bytes();
    while let [b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_', others @ ..] = rest {
        rest = others;
    }
    rest.is_empty() && matches!(text.as_bytes(), [b'a'..=b'z', ..]) && text.len() <= MAX_NAME_BYTES
}

fn intern(names: &mut BTreeSet<&'static str>, text: &str) -> Result<&'static str> {
    let name = text.trim().to_ascii_lowercase();
    if !is_name(&name) {
        fail!(Input, "`{text}` is not a backend's name: a letter, and up to 31 more or digits, `-` and `_`");
    }
    if let Some(known) = names.get(name.as_str()) {
        return Ok(known);
    }
    if names.len() == MAX_NAMES {
        fail!(Input, "`{name}` is past the limit of {MAX_NAMES} backends that one process can tell apart");
    }
    let name = &*name.leak();
    names.insert(name);
    Ok(name)
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some(backend) = Self::built_in(text) else {
            let names: Vec<_> = Self::ALL.iter().map(|backend| backend.as_str()).collect();
            fail!(Input, "`{text}` is not a backend: expected one of {}", names.join(", "));
        };
        Ok(backend)
    }
}

impl Serialize for Backend {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Backend {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_name(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_means_one_backend_however_it_arrives() {
        assert_eq!(Backend::from_name(" Level-Zero "), Ok(Backend::new("level-zero")));
        assert_eq!([Backend::new("cuda"), Backend::from_name("CUDA").unwrap()], [Backend::Cuda; 2]);
        assert!("level-zero".parse::<Backend>().is_err());
        for text in ["", "3dfx", "a b", "hip:0", "hip/x", "é", "\x1b[2J", &"x".repeat(33)] {
            assert!(Backend::from_name(text).is_err(), "{text}");
        }
    }

    #[test]
    fn names_are_kept_once_and_within_the_limit() {
        let mut names = BTreeSet::new();
        (0..MAX_NAMES).for_each(|number| _ = intern(&mut names, &format!("api{number}")).unwrap());
        assert_eq!(intern(&mut names, "API7"), Ok("api7"));
        assert!(intern(&mut names, "another").unwrap_err().to_string().contains("limit of 4096"));
    }
}
