//! What is known about one device.

mod address;
mod backend;
mod health;
mod property;
mod rating;

pub use address::{PciAddress, Position, Uuid};
pub use backend::Backend;
pub use health::{Checkup, Health};
pub use property::{Properties, Property};
pub use rating::Rating;

use crate::text::{self, keywords};
use serde::{Deserialize, Serialize};
use std::fmt;

keywords! {
    /// The kind of hardware, in the default order of preference.
    pub enum Class ("a device class") {
        /// A GPU with memory of its own.
        Discrete = "discrete",
        /// A compute card that is not a GPU.
        Accelerator = "accelerator",
        /// A GPU not known to be discrete or integrated.
        Gpu = "gpu",
        /// A GPU that shares the CPU's memory.
        Integrated = "integrated",
        /// The host's processor.
        Cpu = "cpu",
        /// A rasteriser, emulator or simulator.
        Software = "software",
    }
}

impl Class {
    /// Whether this is one of the three GPU classes.
    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Discrete | Self::Gpu | Self::Integrated)
    }

    /// Whether its work is done by the host's processor.
    pub(crate) fn is_host(self) -> bool {
        matches!(self, Self::Cpu | Self::Software)
    }
}

/// One device as one driver presents it. `None` always means that the API cannot tell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Descriptor {
    /// Unique on its machine, and unchanged by reordering, reboots and driver updates.
    #[serde(default)]
    pub id: String,
    /// Where the driver lists it today.
    pub position: Position,
    /// The API that reaches it.
    pub backend: Backend,
    /// The OpenCL platform's name, or the graphics API under wgpu.
    #[serde(default)]
    pub platform: String,
    /// The name that the driver gives.
    pub name: String,
    /// The product's name, where the driver offers one beside a code such as `gfx1100`.
    pub board_name: Option<String>,
    /// The maker's name; empty if unknown.
    #[serde(default)]
    pub vendor: String,
    /// The driver's version, in the driver's own words.
    pub driver_version: Option<String>,
    /// The kind of hardware.
    pub class: Class,
    /// Cores, multiprocessors or compute units. Those of different vendors do not compare.
    pub compute_units: Option<u32>,
    /// The highest clock frequency.
    pub clock_mhz: Option<u32>,
    /// The memory that buffers live in.
    pub global_memory_bytes: Option<u64>,
    /// Whether it computes in double precision.
    pub f64: Option<bool>,
    /// Whether it computes in half precision without emulation.
    pub f16: Option<bool>,
    /// The invocations that the hardware runs as one subgroup: the most, where the driver may choose.
    pub subgroup_size: Option<u32>,
    /// Whether it draws a screen, or is under the watchdog that comes with one.
    pub display: Option<bool>,
    /// Its place on the PCI bus.
    pub pci: Option<PciAddress>,
    /// The driver's UUID for the hardware.
    pub uuid: Option<Uuid>,
    /// Why it cannot run any kernel, for example that it has no compiler.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unusable: Option<String>,
    /// The optional parts of WGSL that it runs.
    #[serde(default)]
    pub features: Features,
    /// How large a kernel and its buffers may be.
    #[serde(default)]
    pub limits: Limits,
    /// What trying it has shown.
    #[serde(default)]
    pub health: Health,
    /// Its speed, if that has been measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured: Option<Rating>,
    /// Everything the API reports, under the API's own names.
    #[serde(default)]
    pub properties: Properties,
}

/// Optional parts of WGSL: those a kernel uses, or those a device runs, natively or by emulation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Features {
    /// The `f16` type.
    pub f16: bool,
    /// The `i64` and `u64` types.
    pub int64: bool,
    /// Atomics on 64-bit integers.
    pub int64_atomics: bool,
    /// `atomic<f32>`.
    pub float_atomics: bool,
    /// Subgroup operations and built-in values.
    pub subgroups: bool,
}

impl Features {
    /// Every feature.
    pub const ALL: Self = Self { f16: true, int64: true, int64_atomics: true, float_atomics: true, subgroups: true };

    pub(crate) fn named(self) -> [(&'static str, bool); 5] {
        [
            ("f16", self.f16),
            ("64-bit integers", self.int64),
            ("64-bit atomics", self.int64_atomics),
            ("float atomics", self.float_atomics),
            ("subgroup operations", self.subgroups),
        ]
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            f16: self.f16 || other.f16,
            int64: self.int64 || other.int64,
            int64_atomics: self.int64_atomics || other.int64_atomics,
            float_atomics: self.float_atomics || other.float_atomics,
            subgroups: self.subgroups || other.subgroups,
        }
    }
}

/// A device's limits. An unknown one is taken to be large enough.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Limits {
    /// Invocations in one workgroup.
    pub workgroup_invocations: Option<u64>,
    /// A workgroup's extent along x, y and z.
    pub workgroup_size: Option<[u32; 3]>,
    /// `var<workgroup>` memory.
    pub workgroup_memory_bytes: Option<u64>,
    /// Storage buffers in one kernel.
    pub storage_buffers: Option<u64>,
    /// Uniforms in one kernel.
    pub uniforms: Option<u64>,
    /// Storage buffers and uniforms together, where they share one set of slots.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bindings: Option<u64>,
    /// One uniform.
    pub uniform_bytes: Option<u64>,
    /// One buffer.
    pub buffer_bytes: Option<u64>,
    /// One buffer that is passed to a kernel.
    pub binding_bytes: Option<u64>,
}

impl Descriptor {
    /// A device of which nothing else is known yet.
    pub fn new(position: Position, name: &str, class: Class) -> Self {
        Self {
            id: String::new(),
            position,
            backend: position.backend,
            platform: String::new(),
            name: text::one_line(name),
            board_name: None,
            vendor: String::new(),
            driver_version: None,
            class,
            compute_units: None,
            clock_mhz: None,
            global_memory_bytes: None,
            f64: None,
            f16: None,
            subgroup_size: None,
            display: None,
            pci: None,
            uuid: None,
            unusable: None,
            features: Features::default(),
            limits: Limits::default(),
            health: Health::default(),
            measured: None,
            properties: Properties::default(),
        }
    }

    /// The name to show a person: with the board's name first where the driver's is only a code.
    pub fn label(&self) -> String {
        match &self.board_name {
            Some(board) if !self.name.contains(' ') && *board != self.name && !is_placeholder(board) => {
                format!("{board} ({})", self.name)
            }
            _ => self.name.clone(),
        }
    }

    /// Makes every string safe to print, and turns the zeros that drivers use for "unknown" into `None`.
    pub(crate) fn tidy(&mut self) {
        let optional = [&mut self.board_name, &mut self.driver_version, &mut self.unusable];
        for field in optional {
            *field = field.as_deref().map(text::one_line).filter(|text| !text.is_empty());
        }
        for field in [&mut self.id, &mut self.platform, &mut self.name, &mut self.vendor] {
            *field = text::one_line(field);
        }
        self.class = crate::knowledge::classify::corrected(self);
        self.compute_units = self.compute_units.filter(|&units| units > 0);
        self.clock_mhz = self.clock_mhz.filter(|&clock| clock > 0);
        self.global_memory_bytes = self.global_memory_bytes.filter(|&bytes| bytes > 0);
        self.subgroup_size = crate::knowledge::subgroups::size(self);
        self.uuid = self.uuid.filter(|uuid| uuid.0 != [0; 16]);
    }
}

/// What AMD's driver says of a board that it does not know.
fn is_placeholder(board: &str) -> bool {
    board.starts_with("Device ") || board.starts_with("Unknown")
}

impl fmt::Display for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.label(), self.position)
    }
}
