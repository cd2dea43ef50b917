//! What work demands of a device, and the first way in which a device falls short.

use crate::text::Bytes;
use crate::{Backend, Descriptor, Features, Selector};
use serde::{Deserialize, Serialize};

/// What a device must offer. A kernel derives most of this from its own source; no selector overrides it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Needs {
    /// Double precision.
    pub f64: bool,
    /// Other optional parts of WGSL.
    pub features: Features,
    /// Invocations in one workgroup.
    pub workgroup_invocations: u64,
    /// A workgroup's extent along x, y and z.
    pub workgroup_size: [u32; 3],
    /// `var<workgroup>` memory.
    pub workgroup_memory_bytes: u64,
    /// Storage buffers in one kernel.
    pub storage_buffers: u64,
    /// Uniforms in one kernel.
    pub uniforms: u64,
    /// Storage buffers and uniforms together in one kernel.
    pub bindings: u64,
    /// The largest uniform.
    pub uniform_bytes: u64,
    /// The largest buffer.
    pub buffer_bytes: u64,
    /// All buffers together.
    pub memory_bytes: u64,
    /// The only backends that can run the work, if a kernel has no WGSL.
    pub backends: Option<Vec<Backend>>,
    /// Selectors that the device must match, such as `!gpu`.
    pub conditions: Vec<Selector>,
    /// The fingerprints of the kernels, to keep each off a device that it has brought down.
    pub kernels: Vec<String>,
}

impl Needs {
    /// What one device needs to serve both.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.conditions.extend_from_slice(&other.conditions);
        self.kernels.extend_from_slice(&other.kernels);
        Self {
            f64: self.f64 || other.f64,
            features: self.features.union(other.features),
            workgroup_invocations: self.workgroup_invocations.max(other.workgroup_invocations),
            workgroup_size: [0, 1, 2].map(|axis| self.workgroup_size[axis].max(other.workgroup_size[axis])),
            workgroup_memory_bytes: self.workgroup_memory_bytes.max(other.workgroup_memory_bytes),
            storage_buffers: self.storage_buffers.max(other.storage_buffers),
            uniforms: self.uniforms.max(other.uniforms),
            bindings: self.bindings.max(other.bindings),
            uniform_bytes: self.uniform_bytes.max(other.uniform_bytes),
            buffer_bytes: self.buffer_bytes.max(other.buffer_bytes),
            memory_bytes: self.memory_bytes.max(other.memory_bytes),
            backends: match (self.backends, &other.backends) {
                (Some(ours), Some(theirs)) => Some(ours.into_iter().filter(|it| theirs.contains(it)).collect()),
                (ours, theirs) => ours.or_else(|| theirs.clone()),
            },
            conditions: self.conditions,
            kernels: self.kernels,
        }
    }

    /// Whether the work is done in double precision, so that devices are tested and ranked at that.
    pub fn is_double(&self) -> bool {
        self.f64 || self.conditions.iter().any(Selector::demands_f64)
    }

    /// Why `device` cannot do the work, or `None` if it can.
    pub fn shortfall(&self, device: &Descriptor) -> Option<String> {
        if let Some(reason) = &device.unusable {
            return Some(reason.clone());
        }
        if let Some(backends) = self.backends.as_ref().filter(|backends| !backends.contains(&device.backend)) {
            return Some(format!("cannot run the work, which {}", written_for(backends)));
        }
        match device.f64 {
            Some(false) if self.f64 => return Some("lacks f64, which the kernel needs".into()),
            None if self.f64 => return Some("is not known to have f64, which the kernel needs".into()),
            _ => {}
        }
        let mut features = self.features.named().into_iter().zip(device.features.named());
        if let Some(((name, _), _)) = features.find(|((_, needed), (_, offered))| *needed && !offered) {
            // What says nothing of doubles has no list of features.
            let lacks = if device.f64.is_some() { "lacks" } else { "is not known to have" };
            return Some(format!("{lacks} {name}, which the kernel needs"));
        }
        self.exceeded_limit(device).or_else(|| {
            let unmet = self.conditions.iter().find(|condition| !condition.matches(device))?;
            Some(format!("does not meet the need `{unmet}`{}", unmet.doubt_about(device)))
        })
    }

    fn exceeded_limit(&self, device: &Descriptor) -> Option<String> {
        let limits = &device.limits;
        let extent =
            |axis: usize| (self.workgroup_size[axis].into(), limits.workgroup_size.map(|size| size[axis].into()));
        let counts = [
            ("invocations per workgroup", (self.workgroup_invocations, limits.workgroup_invocations)),
            ("invocations along x", extent(0)),
            ("invocations along y", extent(1)),
            ("invocations along z", extent(2)),
            ("storage buffers", (self.storage_buffers, limits.storage_buffers)),
            ("uniforms", (self.uniforms, limits.uniforms)),
            ("storage buffers and uniforms together", (self.bindings, limits.bindings)),
        ];
        let sizes = [
            ("of workgroup memory", (self.workgroup_memory_bytes, limits.workgroup_memory_bytes)),
            ("per uniform", (self.uniform_bytes, limits.uniform_bytes)),
            ("per buffer", (self.buffer_bytes, limits.binding_bytes)),
            ("per buffer", (self.buffer_bytes, limits.buffer_bytes)),
            ("of memory", (self.memory_bytes, device.global_memory_bytes)),
        ];
        let first_exceeded = |rows: &[(&str, (u64, Option<u64>))], show: fn(u64) -> String| {
            rows.iter().find_map(|&(what, (needed, limit))| {
                let limit = limit.filter(|&limit| needed > limit)?;
                Some(format!("allows {} {what}, and the work needs {}", show(limit), show(needed)))
            })
        };
        first_exceeded(&counts, |count| count.to_string())
            .or_else(|| first_exceeded(&sizes, |size| Bytes(size).to_string()))
    }
}

pub(super) fn written_for(backends: &[Backend]) -> String {
    if backends.is_empty() {
        return "has kernels that share no backend".into();
    }
    let names: Vec<_> = backends.iter().map(|backend| backend.as_str()).collect();
    format!("is written only for {}", names.join(" and "))
}
