//! Making another program load one of a backend's drivers, or none.

use super::loader::{Filter, Loader};
use super::{Discovery, Route};
use devpick_core::Descriptor;
use std::{collections::BTreeMap, path::Path};

/// The drivers of one backend, where its loader can be told which to load.
pub struct DriverChoice {
    loader: &'static Loader,
    routes: BTreeMap<String, Route>,
    /// Whether they all worked together, with whatever layers are installed.
    are_layers_sound: bool,
}

impl DriverChoice {
    /// `discovery` has tried each driver alone. `None` if that failed to show whose each device is.
    pub fn new(loader: &'static Loader, discovery: Discovery) -> Option<Self> {
        let is_traced = discovery.inventory.devices().all(|device| discovery.routes.contains_key(&device.id));
        // A program may bring a loader with drivers that we know nothing of.
        let has_drivers = discovery.drivers.iter().any(|driver| driver.file.is_some());
        let choice = Self { loader, routes: discovery.routes, are_layers_sound: discovery.is_safe_in_process };
        (is_traced && has_drivers).then_some(choice)
    }

    pub fn have_one_driver(&self, a: &Descriptor, b: &Descriptor) -> bool {
        self.routes.get(&a.id).zip(self.routes.get(&b.id)).is_some_and(|(a, b)| a.filter == b.filter)
    }

    /// The id that a device has once its driver is alone.
    pub fn id_alone(&self, device: &Descriptor) -> Option<&str> {
        self.routes.get(&device.id).map(|route| &*route.id)
    }

    /// The variables that leave the loader with the driver of `device`, or with none.
    pub fn only(&self, device: Option<&Descriptor>) -> Filter {
        let nothing = Path::new("/dev/null");
        let route = device.and_then(|device| self.routes.get(&device.id));
        let mut filter = route.map_or_else(|| (self.loader.only)(nothing, nothing), |route| route.filter.clone());
        filter.retain(|(name, _)| !self.are_layers_sound || Some(&**name) != self.loader.layer_switch);
        filter
    }
}
