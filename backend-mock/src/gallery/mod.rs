//! Typical machines, for testing what a program chooses on hardware that you do not have.
//!
//! ```
//! # use devpick_backend_mock::gallery;
//! for machine in gallery::all() {
//!     println!("{machine}: {} devices", machine.inventory.devices().count());
//!     let platform = machine.mock(); // goes wherever a real backend does
//! }
//! ```

mod parts;

use crate::Mock;
use devpick_core::{Backend, Class, Inventory, Problem};
pub(crate) use parts::native;
use parts::{Chip, GIB, adapter, cuda, dozen, rasteriser};
use std::fmt;

/// One machine of the gallery. It is displayed as its name and its provenance.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Machine {
    /// A name that suits a file or a snapshot, such as `hybrid-laptop`.
    pub name: &'static str,
    /// Where its figures come from.
    pub provenance: Provenance,
    /// What its drivers report.
    pub inventory: Inventory,
}

/// Where a machine's figures come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Provenance {
    /// From `devpick record` on real hardware.
    Recorded,
    /// Made up to resemble real hardware.
    Constructed,
}

impl Machine {
    /// A backend that has this machine's devices.
    pub fn mock(&self) -> Mock {
        Mock::replay(self.inventory.clone())
    }

    fn constructed(name: &'static str, inventory: Inventory) -> Self {
        Self { name, provenance: Provenance::Constructed, inventory }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.provenance {
            Provenance::Recorded => write!(f, "{} (recorded)", self.name),
            Provenance::Constructed => write!(f, "{} (constructed)", self.name),
        }
    }
}

/// Every machine. Later releases may add more.
pub fn all() -> Vec<Machine> {
    let machines = [
        hybrid_laptop,
        apple_silicon,
        multi_gpu_server,
        fpga_emulator,
        no_drivers,
        no_devices,
        h200,
        windows_desktop,
        wsl_laptop,
        amd_cluster_node,
    ];
    machines.map(|make| make()).into()
}

/// Intel graphics without f64, listed first, and a GeForce, each under OpenCL and Vulkan. Constructed.
pub fn hybrid_laptop() -> Machine {
    let iris = Chip::intel_graphics("Intel(R) Iris(R) Xe Graphics", 96, 1400, 12 * GIB).at(0, 0);
    let geforce = Chip::nvidia("NVIDIA GeForce RTX 3060 Laptop GPU", [8, 6], 30, 1425, 6 * GIB).on_bus(1).at(1, 0);
    let vulkan = [adapter("Vulkan", 0, &iris, Class::Integrated), adapter("Vulkan", 1, &geforce, Class::Discrete)];
    let cpu = native("12th Gen Intel(R) Core(TM) i7-12700H", "Intel", 20, 16 * GIB);
    Machine::constructed("hybrid-laptop", [iris, geforce].into_iter().chain(vulkan).chain([cpu]).collect())
}

/// One GPU under OpenCL and Metal, which has no PCI address and no f64. Constructed.
pub fn apple_silicon() -> Machine {
    let gpu = Chip::apple("Apple M2", 10, 10 * GIB).at(0, 0);
    let metal = adapter("Metal", 0, &gpu, Class::Integrated);
    Machine::constructed("apple-silicon", [gpu, metal, native("Apple M2", "Apple", 8, 16 * GIB)].into_iter().collect())
}

/// Seven cards that differ only in their PCI addresses. Constructed.
pub fn multi_gpu_server() -> Machine {
    let card =
        |(index, bus)| Chip::nvidia("NVIDIA A100-PCIE-40GB", [8, 0], 108, 1410, 40 * GIB).on_bus(bus).at(0, index);
    let cards = (0..).zip([0x01, 0x25, 0x41, 0x61, 0x81, 0xa1, 0xc1]).map(card);
    let cpu = native("AMD EPYC 7543 32-Core Processor", "AMD", 128, 512 * GIB);
    Machine::constructed("multi-gpu-server", cards.chain([cpu]).collect())
}

/// A GeForce under CUDA, OpenCL, Vulkan and Direct3D 12, and Intel graphics under the last three. Direct3D gives no PCI
/// address, and adds a software adapter. Constructed.
pub fn windows_desktop() -> Machine {
    let geforce = Chip::nvidia("NVIDIA GeForce RTX 4070", [8, 9], 46, 2475, 12 * GIB).on_bus(1).at(0, 0);
    let uhd = Chip::intel_graphics("Intel(R) UHD Graphics 770", 32, 1550, 12 * GIB).at(1, 0);
    let cards = [(&geforce, Class::Discrete), (&uhd, Class::Integrated)];
    let vulkan = (0..).zip(cards).map(|(index, (card, class))| adapter("Vulkan", index, card, class));
    let direct3d = (2..).zip(cards).map(|(index, (card, class))| adapter("Direct3D 12", index, card, class));
    let others = [
        rasteriser("Direct3D 12", 4, "Microsoft Basic Render Driver", "Microsoft"),
        native("13th Gen Intel(R) Core(TM) i7-13700K", "Intel", 24, 32 * GIB),
    ];
    let compute = [cuda(&geforce), geforce.clone(), uhd.clone()];
    Machine::constructed("windows-desktop", compute.into_iter().chain(vulkan).chain(direct3d).chain(others).collect())
}

/// Linux under Windows: a GeForce under CUDA, and it and Intel graphics under Dozen, which turns Vulkan into Direct3D
/// and gives no PCI address. There is no OpenCL. Constructed.
pub fn wsl_laptop() -> Machine {
    let geforce = Chip::nvidia("NVIDIA GeForce RTX 4060 Laptop GPU", [8, 9], 24, 1890, 8 * GIB).on_bus(1).at(0, 0);
    let iris = Chip::intel_graphics("Intel(R) Iris(R) Xe Graphics", 96, 1500, 8 * GIB).at(1, 0);
    let devices = Inventory::from_iter([
        cuda(&geforce),
        dozen(0, &geforce, Class::Discrete),
        dozen(1, &iris, Class::Integrated),
        rasteriser("Vulkan", 2, "llvmpipe (LLVM 19.1.7, 256 bits)", "Mesa"),
        native("13th Gen Intel(R) Core(TM) i7-13700H", "Intel", 20, 8 * GIB),
    ]);
    let no_opencl = Problem::absence(Backend::OpenCl, "no OpenCL driver was found");
    Machine::constructed("wsl-laptop", Inventory::merge([devices, no_opencl.into()]))
}

/// Four MI250X boards, which ROCm's OpenCL lists as eight cards, and not in the order of their addresses. Constructed.
pub fn amd_cluster_node() -> Machine {
    let card = |(index, bus)| Chip::instinct("gfx90a:sramecc+:xnack-", "AMD Instinct MI250X", 110, bus).at(0, index);
    let cards = (0..).zip([0xc1, 0xc6, 0xc9, 0xce, 0x81, 0x86, 0x89, 0x8e]).map(card);
    let cpu = native("AMD EPYC 7763 64-Core Processor", "AMD", 128, 512 * GIB);
    Machine::constructed("amd-cluster-node", cards.chain([cpu]).collect())
}

/// An emulator that is listed first and claims to be an accelerator, beside a GPU with less memory. Constructed.
pub fn fpga_emulator() -> Machine {
    let devices = [
        Chip::fpga_emulator(16, 4800, 32 * GIB).at(0, 0),
        Chip::nvidia("NVIDIA GeForce GTX 1650", [7, 5], 14, 1590, 4 * GIB).on_bus(1).at(1, 0),
        native("Intel(R) Core(TM) i7-10700 CPU @ 2.90GHz", "Intel", 16, 32 * GIB),
    ];
    Machine::constructed("fpga-emulator", devices.into_iter().collect())
}

/// No driver, and a program built without the native backend, so that nothing can be chosen. Constructed.
pub fn no_devices() -> Machine {
    Machine::constructed("no-devices", Inventory::new(Vec::new(), missing_drivers()))
}

/// No driver, so that the native backend is all there is. Constructed.
pub fn no_drivers() -> Machine {
    let cpu = Inventory::from_iter([native("Intel(R) Xeon(R) Processor", "Intel", 2, 4 * GIB)]);
    Machine::constructed("no-drivers", Inventory::merge([cpu, no_devices().inventory]))
}

/// An NVIDIA H200 under OpenCL and Vulkan, beside PoCL, which is platform 0. Recorded without the native backend.
pub fn h200() -> Machine {
    let inventory = Inventory::from_json(include_str!("../../recordings/h200.json")).expect("the tests read this file");
    Machine { name: "h200", provenance: Provenance::Recorded, inventory }
}

fn missing_drivers() -> Vec<Problem> {
    vec![
        Problem::absence(Backend::OpenCl, "no OpenCL driver was found"),
        Problem::absence(Backend::Wgpu, "no graphics adapter was found"),
    ]
}
