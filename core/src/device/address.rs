//! Three ways to point at a device: its place in a list, on the bus, and its UUID.

use crate::text::serde_as_text;
use crate::{Backend, Error, ErrorKind, Result};
use std::{fmt, str::FromStr};

/// A device's place in the driver's order: `opencl:1.0` as `clinfo -l` counts, or `cuda:0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// The API.
    pub backend: Backend,
    /// The OpenCL platform's index; 0 on a backend that has no platforms.
    pub platform: u32,
    /// The device's index in its platform.
    pub device: u32,
}

impl Position {
    /// The position with these parts.
    pub const fn new(backend: Backend, platform: u32, device: u32) -> Self {
        Self { backend, platform, device }
    }

    /// Whether `text`, in lower case, spells this position.
    pub(crate) fn is_written(self, text: &str) -> bool {
        text.split_once(':').is_some_and(|(backend, indices)| {
            backend.trim() == self.backend.as_str() && indices_of(indices) == Some((self.platform, self.device))
        })
    }
}

/// The platform and the device in `1.2`, or in `2` on platform 0.
fn indices_of(text: &str) -> Option<(u32, u32)> {
    let (platform, device) = text.split_once('.').unwrap_or(("0", text));
    platform.trim().parse().ok().zip(device.trim().parse().ok())
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { backend, platform, device } = self;
        if *backend == Backend::OpenCl || *platform != 0 {
            f.pad(&format!("{backend}:{platform}.{device}"))
        } else {
            f.pad(&format!("{backend}:{device}"))
        }
    }
}

impl FromStr for Position {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (backend, indices) = text.split_once(':')?;
            let (platform, device) = indices_of(indices)?;
            let backend = Backend::from_name(backend).ok()?;
            (backend != Backend::OpenCl || indices.contains('.')).then_some(Self::new(backend, platform, device))
        };
        parse().ok_or_else(|| malformed(text, "a position such as opencl:1.0 or cuda:0"))
    }
}

/// A PCI address, written `0000:65:00.0`. Some drivers leave the domain out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PciAddress {
    /// The domain, if known.
    pub domain: Option<u32>,
    /// The bus.
    pub bus: u8,
    /// The device on that bus.
    pub device: u8,
    /// The function of that device.
    pub function: u8,
}

impl PciAddress {
    /// Whether the two agree in every part that both know.
    pub(crate) fn agrees_with(self, other: Self) -> bool {
        let domains_agree = self.domain.zip(other.domain).is_none_or(|(a, b)| a == b);
        domains_agree && (self.bus, self.device, self.function) == (other.bus, other.device, other.function)
    }
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(domain) = self.domain {
            write!(f, "{domain:04x}:")?;
        }
        write!(f, "{:02x}:{:02x}.{:x}", self.bus, self.device, self.function)
    }
}

impl FromStr for PciAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let byte = |digits| u8::from_str_radix(digits, 16).ok();
            let (rest, function) = text.trim().split_once('.').unwrap_or((text.trim(), "0"));
            let mut parts = rest.rsplitn(3, ':');
            let (device, bus) = (byte(parts.next()?)?, byte(parts.next()?)?);
            let domain = parts.next().map(|digits| u32::from_str_radix(digits, 16)).transpose().ok()?;
            Some(Self { domain, bus, device, function: byte(function)? })
        };
        parse().ok_or_else(|| malformed(text, "a PCI address such as 0000:65:00.0"))
    }
}

/// A device's UUID. It parses with or without dashes and NVIDIA's `GPU-` or `MIG-` prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid(pub [u8; 16]);

impl Uuid {
    /// What is left of a UUID, or of its start, without prefix and dashes.
    pub(crate) fn digits_in(text: &str) -> String {
        text.trim().to_ascii_lowercase().trim_start_matches("mig-").trim_start_matches("gpu-").replace('-', "")
    }

    pub(crate) fn starts_with(self, digits: &str) -> bool {
        self.to_string().replace('-', "").starts_with(digits)
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, byte) in self.0.iter().enumerate() {
            write!(f, "{}{byte:02x}", if matches!(index, 4 | 6 | 8 | 10) { "-" } else { "" })?;
        }
        Ok(())
    }
}

impl FromStr for Uuid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits = Self::digits_in(text);
        match u128::from_str_radix(&digits, 16) {
            Ok(number) if digits.len() == 32 => Ok(Self(number.to_be_bytes())),
            _ => Err(malformed(text, "a UUID of 32 hexadecimal digits")),
        }
    }
}

fn malformed(text: &str, expected: &str) -> Error {
    Error::new(ErrorKind::Input, format_args!("`{text}` is not {expected}"))
}

serde_as_text!(Position, PciAddress, Uuid);
