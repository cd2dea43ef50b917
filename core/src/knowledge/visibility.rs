//! `CUDA_VISIBLE_DEVICES`, applied to the APIs that ignore it. On a cluster, a hidden card is someone else's.

use super::{Maker, Subject};
use crate::{Backend, Class, Descriptor, Inventory};

impl Inventory {
    /// For a process in which `CUDA_VISIBLE_DEVICES` is set: marks as unusable each NVIDIA card that is not among those
    /// that CUDA, or else NVIDIA's OpenCL, shows in `evidence`.
    #[doc(hidden)]
    pub fn hide_nvidia_cards(&mut self, evidence: &Inventory) {
        let has_cuda = evidence.devices().any(|device| device.backend == Backend::Cuda);
        let is_witness = |device: &&Descriptor| match has_cuda {
            true => device.backend == Backend::Cuda,
            false => device.backend == Backend::OpenCl && device.platform.contains("NVIDIA CUDA"),
        };
        self.update(|device| {
            let mut shown = evidence.devices().filter(is_witness);
            if is_nvidia_card(device) && !shown.any(|shown| is_same_card(shown, device)) {
                device.unusable = Some("is hidden by CUDA_VISIBLE_DEVICES".into());
            }
        });
    }

    /// Whether an NVIDIA card is listed by an API that may ignore `CUDA_VISIBLE_DEVICES`.
    #[doc(hidden)]
    pub fn may_show_hidden_cards(&self) -> bool {
        self.devices().any(|device| device.backend != Backend::Cuda && is_nvidia_card(device))
    }
}

fn is_nvidia_card(device: &Descriptor) -> bool {
    !matches!(device.class, Class::Cpu | Class::Software) && Subject::new(device).maker == Maker::Nvidia
}

fn is_same_card(a: &Descriptor, b: &Descriptor) -> bool {
    a.id == b.id || (a.uuid.is_some() && a.uuid == b.uuid) || a.pci.zip(b.pci).is_some_and(|(a, b)| a.agrees_with(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hidden(cards: &[(&str, &str, u8)]) -> Vec<String> {
        let card = |&(position, platform, bus): &(&str, &str, u8)| {
            let name = if bus == 9 { "AMD Radeon" } else { "NVIDIA A100" };
            let mut device = Descriptor::new(position.parse().unwrap(), name, Class::Discrete);
            (device.platform, device.pci) = (platform.into(), format!("{bus:02}:00.0").parse().ok());
            device
        };
        let mut machine: Inventory = cards.iter().map(card).collect();
        machine.hide_nvidia_cards(&machine.clone());
        machine.devices().filter(|it| it.unusable.is_some()).map(|it| it.position.to_string()).collect()
    }

    #[test]
    fn a_card_is_hidden_unless_nvidias_own_driver_shows_it() {
        let vulkan = [("wgpu:0", "Vulkan", 1), ("wgpu:1", "Vulkan", 2), ("wgpu:2", "Vulkan", 9)];
        let beside = |other| hidden(&[&vulkan[..], &[other]].concat());
        assert_eq!(hidden(&vulkan), ["wgpu:0", "wgpu:1"]);
        assert_eq!(beside(("cuda:0", "CUDA", 2)), ["wgpu:0"]);
        assert_eq!(beside(("opencl:0.0", "NVIDIA CUDA", 1)), ["wgpu:1"]);
        assert_eq!(beside(("opencl:0.0", "rusticl", 1)), ["wgpu:0", "wgpu:1", "opencl:0.0"]);
    }
}
