//! A choice, written as the variables that other tools read.

use crate::{Backend, Class, Descriptor, Inventory, Request, Variables, select};
use serde::Serialize;
use std::collections::BTreeMap;

const VISIBLE_CARDS: &str = "CUDA_VISIBLE_DEVICES";

/// Variables that would narrow or overrule the choice if a child inherited them.
const RIVALS: [&str; 19] = [
    "BOOST_COMPUTE_DEFAULT_DEVICE",
    "BOOST_COMPUTE_DEFAULT_DEVICE_TYPE",
    "BOOST_COMPUTE_DEFAULT_ENFORCE",
    "BOOST_COMPUTE_DEFAULT_PLATFORM",
    "BOOST_COMPUTE_DEFAULT_VENDOR",
    "CUDA_DEVICE",
    "OCL_DEVICE",
    "OCL_EXTENSION",
    "OCL_MAX_DEVICES",
    "OCL_PLATFORM",
    "OCL_POSITION",
    "OCL_TYPE",
    "OCL_VENDOR",
    "PYOPENCL_CTX",
    "PYOPENCL_TEST",
    "SAS_OPENCL",
    "WGPU_ADAPTER_NAME",
    "WGPU_BACKEND",
    "WGPU_POWER_PREF",
];

/// The changes to an environment that send other tools to one piece of hardware.
#[doc(hidden)]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Export {
    /// The variables to set.
    pub set: BTreeMap<&'static str, String>,
    /// The inherited variables to remove.
    pub remove: Vec<&'static str>,
    /// Where a tool cannot be told the choice.
    pub notes: Vec<String>,
}

impl Export {
    /// The changes to `inherited` for `chosen`, on a `machine` that was listed under those same variables.
    pub fn new(chosen: &Descriptor, machine: &Inventory, inherited: &Variables) -> Self {
        let mut export = Self::default();
        let native = chosen.backend == Backend::Native;
        // The word, unlike the id, also keeps the child from loading drivers.
        export.put("DEVPICK_DEVICE", if native { "native" } else { &chosen.id });

        let [opencl, cuda, wgpu] =
            [Backend::OpenCl, Backend::Cuda, Backend::Wgpu].map(|api| route(chosen, api, machine));
        let card = [cuda, opencl].into_iter().flatten().find(|device| obeys_visible_cards(device));
        let hiding = export.hide_other_cards(chosen, card, opencl, machine, inherited);
        match opencl {
            Some(device) => export.opencl(device, machine, hiding),
            None => export.without_opencl(chosen, cuda.filter(|_| export.set.contains_key(VISIBLE_CARDS)).is_some()),
        }
        if native {
            export.put("SAS_OPENCL", "none");
        }
        export.wgpu(chosen, wgpu, machine);

        let stale = |name: &&str| inherited.get(name).is_some() && !export.set.contains_key(name);
        export.remove = RIVALS.into_iter().filter(stale).collect();
        export
    }

    fn put(&mut self, name: &'static str, value: impl ToString) {
        self.set.insert(name, value.to_string());
    }

    /// Leaves CUDA with `card` alone, or with nothing. Returns whether OpenCL loses devices by it.
    fn hide_other_cards(
        &mut self,
        chosen: &Descriptor,
        card: Option<&Descriptor>,
        opencl: Option<&Descriptor>,
        machine: &Inventory,
        inherited: &Variables,
    ) -> bool {
        let visible = match card {
            Some(card) => cuda_name(card, inherited),
            None => (!is_nvidia(chosen)).then(String::new),
        };
        let hiding = devices(machine, Backend::OpenCl).any(|other| is_hidden(other, opencl));
        let obstacle = match visible {
            None => "this card's name under CUDA is unknown",
            Some(_) if hiding && opencl.is_some_and(|device| !platform_has_own_name(device, machine)) => {
                "hiding cards could renumber the OpenCL platforms, and this one cannot be told by name"
            }
            Some(visible) => {
                self.put(VISIBLE_CARDS, visible);
                return hiding;
            }
        };
        self.notes.push(format!("{VISIBLE_CARDS} is left as it is: {obstacle}"));
        false
    }

    fn opencl(&mut self, device: &Descriptor, machine: &Inventory, hiding: bool) {
        // A platform that loses cards may vanish, and the loader sorts platforms by their number of GPUs.
        let platform = if hiding { device.platform.clone() } else { device.position.platform.to_string() };
        let index = if hiding && obeys_visible_cards(device) { 0 } else { device.position.device };
        self.put("PYOPENCL_CTX", format!("{platform}:{index}"));
        self.put("SAS_OPENCL", format!("{platform}:{index}"));

        let name = &device.name;
        let namesakes: Vec<_> = devices(machine, Backend::OpenCl)
            .take_while(|other| other.position != device.position)
            .filter(|other| !(hiding && is_hidden(other, Some(device))))
            .filter(|other| other.platform.contains(&device.platform) && other.name.contains(&device.name))
            .collect();
        self.put("OCL_PLATFORM", &device.platform);
        self.put("OCL_DEVICE", name);
        self.put("OCL_POSITION", namesakes.len());
        self.put("BOOST_COMPUTE_DEFAULT_PLATFORM", &device.platform);
        self.put("BOOST_COMPUTE_DEFAULT_DEVICE", name);
        self.put("BOOST_COMPUTE_DEFAULT_ENFORCE", 1);
        if let Some(first) = namesakes.first() {
            self.notes.push(format!("Boost.Compute chooses by name alone, and will take {first}"));
        }
    }

    fn without_opencl(&mut self, chosen: &Descriptor, only_cuda_card: bool) {
        if is_host(chosen) {
            self.put("SAS_OPENCL", "none");
            self.put("OCL_TYPE", "CPU");
            self.put("BOOST_COMPUTE_DEFAULT_DEVICE_TYPE", "CPU");
            self.put("BOOST_COMPUTE_DEFAULT_ENFORCE", 1);
        } else if only_cuda_card {
            self.put("SAS_OPENCL", "cuda:0");
        }
        self.notes.push(format!("no OpenCL device is known to be {chosen}, so OpenCL programs cannot be sent to it"));
    }

    fn wgpu(&mut self, chosen: &Descriptor, adapter: Option<&Descriptor>, machine: &Inventory) {
        let Some(adapter) = adapter else {
            if devices(machine, Backend::Wgpu).next().is_some() {
                self.notes.push(format!("no wgpu adapter is known to be {chosen}, so wgpu programs choose their own"));
            }
            return;
        };
        self.put("WGPU_BACKEND", adapter.platform.to_lowercase().replace("direct3d 12", "dx12"));
        self.put("WGPU_ADAPTER_NAME", &adapter.name);
        let name = adapter.name.to_lowercase();
        let first = devices(machine, Backend::Wgpu)
            .find(|other| other.platform == adapter.platform && other.name.to_lowercase().contains(&name));
        if let Some(first) = first.filter(|first| first.position != adapter.position) {
            self.notes.push(format!("wgpu chooses by name alone, and will take {first}"));
        }
    }
}

fn devices(machine: &Inventory, api: Backend) -> impl Iterator<Item = &Descriptor> {
    machine.devices().filter(move |device| device.backend == api)
}

/// The best way to the chosen hardware through `api`.
fn route<'a>(chosen: &'a Descriptor, api: Backend, machine: &'a Inventory) -> Option<&'a Descriptor> {
    if chosen.backend == api {
        return Some(chosen);
    }
    let routes: Inventory =
        devices(machine, api).filter(|other| same_hardware(chosen, other, machine)).cloned().collect();
    let mut request = Request::default();
    request.backend = Some(api);
    machine.device(select(&routes, &request).chosen?.position)
}

fn same_hardware(a: &Descriptor, b: &Descriptor, machine: &Inventory) -> bool {
    if is_host(a) || is_host(b) {
        return is_host(a) && is_host(b);
    }
    let one_of_a_kind =
        |device: &Descriptor| devices(machine, device.backend).filter(|d| d.name == a.name).count() == 1;
    match (a.uuid.zip(b.uuid), a.pci.zip(b.pci)) {
        // The slices of a partitioned card share its address. Other vendors' UUIDs differ from driver to driver.
        (Some((x, y)), _) if x == y || (obeys_visible_cards(a) && obeys_visible_cards(b)) => x == y,
        (_, Some((x, y))) => x.agrees_with(y),
        // Metal and Direct3D give no address.
        _ => a.name == b.name && one_of_a_kind(a) && one_of_a_kind(b),
    }
}

fn is_host(device: &Descriptor) -> bool {
    matches!(device.class, Class::Cpu | Class::Software)
}

fn is_nvidia(device: &Descriptor) -> bool {
    !is_host(device) && device.vendor.contains("NVIDIA")
}

fn obeys_visible_cards(device: &Descriptor) -> bool {
    device.backend == Backend::Cuda || (device.backend == Backend::OpenCl && device.platform.contains("NVIDIA CUDA"))
}

fn is_hidden(device: &Descriptor, kept: Option<&Descriptor>) -> bool {
    obeys_visible_cards(device) && kept.is_none_or(|kept| kept.position != device.position)
}

/// The card's entry in `CUDA_VISIBLE_DEVICES`. An ordinal counts within the inherited list.
fn cuda_name(card: &Descriptor, inherited: &Variables) -> Option<String> {
    match (card.uuid, card.backend, inherited.get(VISIBLE_CARDS)) {
        (Some(uuid), ..) => Some(format!("{}-{uuid}", if card.name.contains(" MIG ") { "MIG" } else { "GPU" })),
        (None, Backend::Cuda, Some(list)) => Some(list.split(',').nth(card.position.device as usize)?.trim().into()),
        (None, Backend::Cuda, None) => Some(card.position.device.to_string()),
        _ => None,
    }
}

/// Whether PyOpenCL and sasmodels, given the name of this device's platform, can find no other.
fn platform_has_own_name(device: &Descriptor, machine: &Inventory) -> bool {
    let name = device.platform.to_lowercase();
    let platforms = machine.platforms().iter().filter(|platform| platform.backend == Backend::OpenCl);
    let plain = name.contains(char::is_alphabetic) && !name.contains(':') && !name.starts_with("cuda");
    plain && platforms.filter(|platform| platform.name.to_lowercase().contains(&name)).count() == 1
}
