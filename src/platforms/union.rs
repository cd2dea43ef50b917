//! Several platforms of one type as one.

use devpick_core::backend::{BackendInfo, Platform, Process, device_gone};
use devpick_core::{Backend, Descriptor, Inventory, Result};

/// Sends each call to the member that has the backend.
pub struct Union<P> {
    members: Vec<P>,
    /// Each with the index of its member.
    backends: Vec<(BackendInfo, usize)>,
}

impl<P: Platform> Union<P> {
    /// Starts with the backends of `base`, as they describe themselves.
    pub fn new(base: Option<P>) -> Self {
        Self {
            backends: base.iter().flat_map(P::backends).map(|info| (info, 0)).collect(),
            members: Vec::from_iter(base),
        }
    }

    /// Adds backends that may go to workers, since a program that leaves the API open cannot count on its handles.
    pub fn with(mut self, member: P) -> Self {
        let index = self.members.len();
        for mut info in member.backends() {
            match self.backends.iter_mut().find(|(earlier, _)| earlier.backend == info.backend) {
                // A worker for that name would serve the one that is replaced.
                Some(earlier) => *earlier = (info, index),
                None => {
                    if info.process == Process::Caller && !info.is_simulated {
                        info.process = Process::Any;
                    }
                    self.backends.push((info, index));
                }
            }
        }
        self.members.push(member);
        self
    }

    fn owner(&self, backend: Backend) -> Option<usize> {
        self.backends.iter().find(|(info, _)| info.backend == backend).map(|&(_, index)| index)
    }
}

impl<P: Platform> Platform for Union<P> {
    type Device = P::Device;

    fn backends(&self) -> Vec<BackendInfo> {
        self.backends.iter().map(|(info, _)| info.clone()).collect()
    }

    fn list(&self, backends: &[Backend]) -> Inventory {
        Inventory::merge(self.members.iter().enumerate().filter_map(|(index, member)| {
            let own: Vec<_> = backends.iter().copied().filter(|&backend| self.owner(backend) == Some(index)).collect();
            (!own.is_empty()).then(|| member.list(&own))
        }))
    }

    fn device(&self, descriptor: &Descriptor) -> Result<P::Device> {
        self.members[self.owner(descriptor.backend).ok_or_else(|| device_gone(descriptor))?].device(descriptor)
    }
}
