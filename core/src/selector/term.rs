//! What each term means.

use crate::{Backend, Class, Descriptor, PciAddress, Position};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Term {
    /// As the user wrote it, for explanations.
    pub text: String,
    pub negated: bool,
    pub test: Test,
}

/// A question about a device. Strings are in lower case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Test {
    Auto,
    Class(Class),
    Backend(Backend),
    Position(Position),
    OpenClPlatform(u32),
    F64,
    F16,
    Display,
    MemoryAtLeast(u64),
    Name(String),
    Vendor(String),
    Platform(String),
    Id(String),
    Pci(PciAddress),
    /// The leading hexadecimal digits.
    Uuid(String),
    Fragment(String),
    WholeName(String),
}

impl Term {
    pub fn matches(&self, device: &Descriptor) -> bool {
        self.test.holds(device) != self.negated
    }

    /// The fact that it asks for, if the driver or the dump of `device` does not tell it.
    pub fn unknown_fact(&self, device: &Descriptor) -> Option<&'static str> {
        match self.test {
            Test::MemoryAtLeast(_) if device.global_memory_bytes.is_none() => Some("its memory"),
            Test::F64 if device.f64.is_none() => Some("whether it has f64"),
            Test::F16 if device.f16.is_none() => Some("whether it has f16"),
            Test::Display if device.display.is_none() => Some("whether it draws a screen"),
            _ => None,
        }
    }
}

impl Test {
    pub fn holds(&self, device: &Descriptor) -> bool {
        match self {
            Self::Auto => true,
            Self::Class(Class::Gpu) => device.class.is_gpu(),
            Self::Class(class) => device.class == *class,
            Self::Backend(backend) => device.backend == *backend,
            Self::Position(position) => device.position == *position,
            Self::OpenClPlatform(index) => device.backend == Backend::OpenCl && device.position.platform == *index,
            Self::F64 => device.f64 == Some(true),
            Self::F16 => device.f16 == Some(true),
            Self::Display => device.display == Some(true),
            Self::MemoryAtLeast(bytes) => device.global_memory_bytes.is_some_and(|memory| memory >= *bytes),
            Self::Name(fragment) => any_name(device, |name| name.contains(fragment)),
            Self::Vendor(fragment) => vendor_has(device, fragment),
            Self::Platform(fragment) => device.platform.to_lowercase().contains(fragment),
            Self::Id(id) => device.id.eq_ignore_ascii_case(id),
            Self::Pci(address) => device.pci.is_some_and(|pci| pci.agrees_with(*address)),
            Self::Uuid(digits) => device.uuid.is_some_and(|uuid| uuid.starts_with(digits)),
            Self::Fragment(fragment) => self.names(device) || vendor_has(device, fragment),
            Self::WholeName(whole) => device.id.eq_ignore_ascii_case(whole) || any_name(device, |name| name == whole),
        }
    }

    /// Whether this points at `device` in particular, which is what it takes to get a software device.
    pub fn names(&self, device: &Descriptor) -> bool {
        match self {
            Self::Fragment(text) => {
                device.id.eq_ignore_ascii_case(text)
                    || any_name(device, |name| name.contains(text))
                    || self.as_keyword_of(device).is_some()
            }
            Self::Auto | Self::F64 | Self::F16 | Self::Display | Self::MemoryAtLeast(_) | Self::Vendor(_) => false,
            _ => self.holds(device),
        }
    }

    /// The backend or the position of `device`, if this fragment spells one. The parser knows only our own backends.
    pub fn as_keyword_of(&self, device: &Descriptor) -> Option<Self> {
        match self {
            Self::Fragment(text) if text == device.backend.as_str() => Some(Self::Backend(device.backend)),
            Self::Fragment(text) if device.position.is_written(text) => Some(Self::Position(device.position)),
            _ => None,
        }
    }

    /// The text that is sought in names.
    pub fn fragment(&self) -> Option<&str> {
        match self {
            Self::Name(text) | Self::Fragment(text) => Some(text),
            _ => None,
        }
    }
}

fn any_name(device: &Descriptor, test: impl Fn(&str) -> bool) -> bool {
    test(&device.name.to_lowercase())
        || device
            .board_name
            .as_ref()
            .is_some_and(|board| test(&board.to_lowercase()) || test(&device.label().to_lowercase()))
}

fn vendor_has(device: &Descriptor, fragment: &str) -> bool {
    let vendor = device.vendor.to_lowercase();
    // AMD's drivers spell the company's name out, and nobody else does.
    vendor.contains(fragment) || (fragment == "amd" && vendor.starts_with("advanced micro"))
}
