//! A choice, written as the variables that other tools read.
//!
//! A child sees less of the machine than we do: only some drivers, and of those only some cards. So this first works
//! out what it will see, and then names the chosen device as the child will count.

mod masks;

use crate::graphics::is_nonconformant;
use crate::knowledge::visibility::{CUDA, card_maker, is_witness};
use crate::{Backend, Checkup, Class, Descriptor, Inventory, Position, Request, Variables, select};
use masks::Mask;
use std::collections::{BTreeMap, BTreeSet};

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
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Export {
    /// The variables to set.
    pub set: BTreeMap<&'static str, String>,
    /// The inherited variables to remove.
    pub remove: Vec<&'static str>,
    /// Where a tool cannot be told the choice.
    pub notes: Vec<String>,
}

/// The machine as the child will see it.
struct View<'a> {
    machine: &'a Inventory,
    is_loaded: &'a dyn Fn(&Descriptor) -> Option<bool>,
    /// Those that their own driver will leave out.
    masked: BTreeSet<Position>,
}

impl<'a> View<'a> {
    fn shows(&self, device: &Descriptor) -> bool {
        (self.is_loaded)(device) != Some(false) && !self.masked.contains(&device.position)
    }

    fn devices(&self, api: Backend) -> impl Iterator<Item = &'a Descriptor> {
        self.machine.devices().filter(move |device| device.backend == api && self.shows(device))
    }

    /// The names of the OpenCL platforms that it may have, in order.
    fn platforms(&self) -> impl Iterator<Item = &'a str> {
        let is_filtered = self.devices(Backend::OpenCl).any(|device| (self.is_loaded)(device).is_some());
        let all = self.machine.platforms().iter().filter(|platform| platform.backend == Backend::OpenCl);
        all.filter(move |it| !is_filtered || it.devices.iter().any(|device| self.shows(device))).map(|it| &*it.name)
    }

    /// Whether PyOpenCL and sasmodels, given the name of this device's platform, can find no other.
    fn platform_has_own_name(&self, device: &Descriptor) -> bool {
        let name = device.platform.to_lowercase();
        let is_plain = name.contains(char::is_alphabetic) && !name.contains(':') && !name.starts_with("cuda");
        is_plain && self.platforms().filter(|other| other.to_lowercase().contains(&name)).count() == 1
    }
}

impl Export {
    /// Why a program that has no worker to keep it in is better off without this device's driver.
    pub fn objection(device: &Descriptor) -> Option<&'static str> {
        let has = |name| device.properties.get(name).is_some();
        if [&device.health.single, &device.health.double].contains(&&Some(Checkup::PassedInWorker)) {
            Some("its driver prints to stdout, or crashes or hangs at exit")
        } else {
            (has("CL_PLATFORM_VERSION") && !has("CL_DEVICE_NAME")).then_some("its driver does not answer queries")
        }
    }

    /// The device whose driver a child gets for `api`: the best sound route to `chosen`, or else to the CPU.
    pub fn entrance<'a>(
        api: Backend,
        chosen: &'a Descriptor,
        machine: &'a Inventory,
        request: &Request,
    ) -> Option<&'a Descriptor> {
        if chosen.backend == api {
            return Some(chosen);
        }
        let mut rules = request.rules();
        rules.backend = Some(api);
        let best = |routes: Vec<&Descriptor>| {
            let is_sound = |route: &&Descriptor| route.backend == api && Self::objection(route).is_none();
            machine.device(select(&routes.into_iter().filter(is_sound).cloned().collect(), &rules).chosen?.position)
        };
        best(machine.routes_to(chosen)).or_else(|| best(machine.devices().filter(|it| it.class.is_host()).collect()))
    }

    /// The changes to `inherited` for `chosen`, on a `machine` that was listed under those same variables.
    ///
    /// `is_loaded` says whether the child will load a device's driver; `None` if its loader cannot be told.
    pub fn new(
        chosen: &Descriptor,
        machine: &Inventory,
        request: &Request,
        inherited: &Variables,
        is_loaded: &dyn Fn(&Descriptor) -> Option<bool>,
    ) -> Self {
        let mut export = Self::default();
        let native = chosen.backend == Backend::Native;
        // The word, unlike the id, also keeps the child from loading drivers.
        export.put("DEVPICK_DEVICE", if native { "native" } else { &chosen.id });

        let routes = machine.routes_to(chosen);
        let is_route = |device: &&Descriptor| {
            routes.iter().any(|it| it.position == device.position) || device.class.is_host() && chosen.class.is_host()
        };
        let [opencl, cuda, wgpu] = [Backend::OpenCl, Backend::Cuda, Backend::Wgpu]
            .map(|api| Self::entrance(api, chosen, machine, request).filter(is_route));
        let mut view = View { machine, is_loaded, masked: BTreeSet::new() };
        let any_card = Descriptor::new(Position::new(Backend::Cuda, 0, 0), "", Class::Discrete);
        let is_gpu_off = chosen.class.is_host() && !request.preference.selector.matches(&any_card);
        export.hide_other_cards(masks::for_choice(&routes, is_gpu_off, &view, inherited), &routes, opencl, &mut view);
        match opencl {
            Some(device) => export.opencl(device, &view),
            None => export.without_opencl(chosen, cuda.is_some() && export.set.contains_key(CUDA)),
        }
        if native {
            export.put("SAS_OPENCL", "none");
        }
        export.wgpu(chosen, wgpu, &view);
        export.note_what_stays(chosen, request, &view);

        let stale = |name: &&str| inherited.get(name).is_some() && !export.set.contains_key(name);
        export.remove = RIVALS.into_iter().filter(stale).collect();
        export
    }

    fn put(&mut self, name: &'static str, value: impl ToString) {
        self.set.insert(name, value.to_string());
    }

    fn hide_other_cards(
        &mut self,
        masks: Vec<Mask>,
        routes: &[&Descriptor],
        opencl: Option<&Descriptor>,
        view: &mut View,
    ) {
        // Among all the loader's drivers, a platform that loses cards may move or vanish.
        let is_told_by_index =
            opencl.is_some_and(|it| (view.is_loaded)(it).is_none() && !view.platform_has_own_name(it));
        for mask in masks {
            let is_other = |device: &&Descriptor| !routes.iter().any(|route| route.position == device.position);
            let obeys = |device: &&Descriptor| is_witness(device) && card_maker(device) == Some(mask.maker);
            let others: Vec<_> = view.machine.devices().filter(obeys).filter(is_other).collect();
            let values = match mask.values {
                Ok(_) if is_told_by_index && others.iter().any(|other| other.backend == Backend::OpenCl) => {
                    Err("hiding cards could renumber the OpenCL platforms, and this one cannot be told by name")
                }
                values => values,
            };
            match values {
                Ok(values) => {
                    self.set.extend(values);
                    view.masked.extend(others.iter().map(|other| other.position));
                }
                Err(obstacle) => self.notes.push(format!("{} is left as it is: {obstacle}", mask.name)),
            }
        }
    }

    fn opencl(&mut self, device: &Descriptor, view: &View) {
        let earlier: Vec<_> =
            view.devices(Backend::OpenCl).take_while(|other| other.position != device.position).collect();
        let mut platforms: Vec<_> = earlier.iter().map(|other| other.position.platform).collect();
        let neighbours = platforms.extract_if(.., |platform| *platform == device.position.platform).count();
        platforms.dedup();
        let is_filtered = (view.is_loaded)(device).is_some();
        let is_changed = is_filtered || view.masked.iter().any(|masked| masked.backend == Backend::OpenCl);
        // A name holds under any loader, and the child may bring its own.
        let platform = match is_changed {
            false => device.position.platform.to_string(),
            true if view.platform_has_own_name(device) => device.platform.clone(),
            true => platforms.len().to_string(),
        };
        let index = if is_changed { neighbours } else { device.position.device as usize };
        self.put("PYOPENCL_CTX", format!("{platform}:{index}"));
        self.put("SAS_OPENCL", format!("{platform}:{index}"));

        let name = &device.name;
        let is_namesake = |other: &&Descriptor| other.platform.contains(&device.platform) && other.name.contains(name);
        let namesakes: Vec<_> = earlier.into_iter().filter(is_namesake).collect();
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
        if chosen.class.is_host() {
            self.put("SAS_OPENCL", "none");
            self.put("OCL_TYPE", "CPU");
            self.put("BOOST_COMPUTE_DEFAULT_DEVICE_TYPE", "CPU");
            self.put("BOOST_COMPUTE_DEFAULT_ENFORCE", 1);
        } else if only_cuda_card {
            self.put("SAS_OPENCL", "cuda:0");
        }
        self.notes.push(format!("no OpenCL device is known to be {chosen}, so OpenCL programs cannot be sent to it"));
    }

    fn wgpu(&mut self, chosen: &Descriptor, adapter: Option<&Descriptor>, view: &View) {
        let Some(adapter) = adapter else {
            if view.devices(Backend::Wgpu).next().is_some() {
                self.notes.push(format!("no wgpu adapter is known to be {chosen}, so wgpu programs choose their own"));
            }
            return;
        };
        self.put("WGPU_BACKEND", adapter.platform.to_lowercase().replace("direct3d 12", "dx12"));
        self.put("WGPU_ADAPTER_NAME", &adapter.name);
        if is_nonconformant(adapter) {
            self.put("WGPU_ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER", 1);
        }
        let name = adapter.name.to_lowercase();
        let is_namesake =
            |other: &&Descriptor| other.platform == adapter.platform && other.name.to_lowercase().contains(&name);
        let first = view.devices(Backend::Wgpu).find(is_namesake);
        if let Some(first) = first.filter(|first| first.position != adapter.position) {
            self.notes.push(format!("wgpu chooses by name alone, and will take {first}"));
        }
    }

    /// Names the devices that the child should not have, and can still see.
    fn note_what_stays(&mut self, chosen: &Descriptor, request: &Request, view: &View) {
        let is_for_others =
            |device: &&Descriptor| device.backend != Backend::Native && device.position != chosen.position;
        for device in view.machine.devices().filter(is_for_others).filter(|device| view.shows(device)) {
            let verdict = match device.health.has_failed() {
                _ if request.denials.iter().any(|denial| denial.rule.selector.matches(device)) => "is denied",
                true => "has failed its health check",
                false => continue,
            };
            let obstacle = match (view.is_loaded)(device) {
                Some(_) => "a loader can hide only whole drivers, and this one is needed",
                None => "its driver cannot be hidden from other programs here",
            };
            self.notes.push(format!("{device} {verdict}, but stays visible: {obstacle}"));
        }
    }
}
