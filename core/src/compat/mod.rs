//! Other tools' settings, each read by that tool's own rules, so that a ported program keeps its users' set-ups.
//!
//! The tools disagree on case, on ties and on what a miss means, so they share no matcher. Values are used exactly
//! as they are set: trimming one would choose a different device from the original.

mod aparapi;
mod boost;
mod export;
mod neon;
mod opencl;
mod pyopencl;
mod sasmodels;
mod vexcl;
mod wgpu;

pub use export::Export;
pub use neon::NeonDevice;

use crate::text::{self, keywords};
use crate::{Backend, ErrorKind, Inventory, Needs, Origin, Position, Preference, Result, Selector, Variables};

/// What the tools that fall back on plain CPU code fall back on.
const NATIVE: Position = Position::new(Backend::Native, 0, 0);

keywords! {
    /// A tool whose way of choosing a device can be followed.
    pub enum Tool ("a tool") {
        /// Boost.Compute: `BOOST_COMPUTE_DEFAULT_*`.
        Boost = "boost",
        /// VexCL: `OCL_*`.
        VexCl = "vexcl",
        /// PyOpenCL: `PYOPENCL_CTX`.
        PyOpenCl = "pyopencl",
        /// sasmodels: `SAS_OPENCL`.
        SasModels = "sasmodels",
        /// Aparapi: its order of devices, and `com.aparapi.executionMode`.
        Aparapi = "aparapi",
        /// wgpu: `WGPU_BACKEND`, `WGPU_ADAPTER_NAME` and `WGPU_POWER_PREF`.
        Wgpu = "wgpu",
    }
}

impl Tool {
    /// The tool's choice as a selector of positions in its order, with a note on each fallback that it makes silently.
    ///
    /// Where the tool would fail for want of a device, the selector matches nothing and a note says why. A value that
    /// it could not read is an [`ErrorKind::Input`].
    pub fn preference(self, variables: &Variables, inventory: &Inventory, needs: &Needs) -> Result<Preference> {
        let mut notes = Vec::new();
        // Each reader reports a miss as `ErrorKind::NoDevice`.
        let choice = match self {
            Self::Boost => boost::choose(variables, inventory, &mut notes),
            Self::VexCl => vexcl::choose(variables, inventory, &mut notes),
            Self::PyOpenCl => pyopencl::choose(variables, inventory, &mut notes),
            Self::SasModels => sasmodels::choose(variables, inventory, needs, &mut notes),
            Self::Aparapi => aparapi::choose(variables, inventory, needs, &mut notes),
            Self::Wgpu => wgpu::choose(variables, inventory, &mut notes),
        };
        let positions = match choice {
            Err(miss) if miss.kind() == ErrorKind::NoDevice => {
                notes.push(miss.to_string());
                Vec::new()
            }
            choice => choice?,
        };
        let origin = match self.names_set(variables).as_slice() {
            [] => Origin::DefaultOf(self.to_string()),
            names => Origin::Variable(names.join(", ")),
        };
        let mut preference = Preference::new(in_order(&positions)?, origin);
        preference.notes = notes.iter().map(|note| text::printable(note).replace('\n', "\\n")).collect();
        Ok(preference)
    }

    /// Whether any of its variables is set.
    pub fn is_set(self, variables: &Variables) -> bool {
        !self.names_set(variables).is_empty()
    }

    /// Whether its variables alone demand the native CPU, as `SAS_OPENCL=none` does, so that no driver need be loaded.
    pub fn is_off(self, variables: &Variables) -> bool {
        match self {
            Self::SasModels => sasmodels::is_off(variables),
            Self::Aparapi => aparapi::is_off(variables),
            _ => false,
        }
    }

    fn names_set(self, variables: &Variables) -> Vec<&'static str> {
        let names = match self {
            Self::Boost => boost::VARIABLES,
            Self::VexCl => vexcl::VARIABLES,
            Self::PyOpenCl => pyopencl::VARIABLES,
            Self::SasModels => sasmodels::VARIABLES,
            Self::Wgpu => wgpu::VARIABLES,
            Self::Aparapi => return aparapi::setting(variables).map(|(name, _)| name).into_iter().collect(),
        };
        names.iter().copied().filter(|name| variables.get(name).is_some()).collect()
    }
}

/// The selector that tries each position in turn.
fn in_order(positions: &[Position]) -> Result<Selector> {
    let mut alternatives = Vec::new();
    for &position in positions {
        let alternative = if position == NATIVE { Backend::Native.to_string() } else { position.to_string() };
        if !alternatives.contains(&alternative) {
            alternatives.push(alternative);
        }
    }
    if alternatives.is_empty() { "!auto".parse() } else { alternatives.join("; ").parse() }
}
