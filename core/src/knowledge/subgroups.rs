//! How many invocations a device runs as one subgroup.

use crate::{Descriptor, Properties};

/// What WGSL allows. wgpu gives the least of these as a range's start where it cannot tell, as on Metal.
const LEAST: u64 = 4;
const MOST: u64 = 128;

/// Reading the properties, and not the driver, also gives a size to recordings that have only those.
pub(crate) fn size(device: &Descriptor) -> Option<u32> {
    let size = device.subgroup_size.map(u64::from).or_else(|| reported(&device.properties))?;
    (size.is_power_of_two() && (LEAST..=MOST).contains(&size)).then_some(size as u32)
}

fn reported(properties: &Properties) -> Option<u64> {
    let exact = ["CU_DEVICE_ATTRIBUTE_WARP_SIZE", "CL_DEVICE_WARP_SIZE_NV", "CL_DEVICE_WAVEFRONT_WIDTH_AMD"];
    exact.into_iter().find_map(|name| properties.number(name)).or_else(|| {
        let (least, most) = (properties.number("subgroup_min_size")?, properties.number("subgroup_max_size")?);
        (least == most || least > LEAST).then_some(most)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Class;

    fn size_from(properties: &[(&str, u64)]) -> Option<u32> {
        let mut device = Descriptor::new("wgpu:0".parse().unwrap(), "Card", Class::Gpu);
        properties.iter().for_each(|&(name, value)| device.properties.insert(name, value));
        size(&device)
    }

    #[test]
    fn a_range_gives_its_end_unless_it_is_a_placeholder() {
        let of_range = |(least, most)| size_from(&[("subgroup_min_size", least), ("subgroup_max_size", most)]);
        let ranges = [(32, 64), (8, 8), (4, 4), (4, 64), (4, 128)];
        assert_eq!(ranges.map(of_range), [Some(64), Some(8), Some(4), None, None]);
    }

    #[test]
    fn a_size_that_wgsl_forbids_is_unknown() {
        let of_width = |width| size_from(&[("CL_DEVICE_WAVEFRONT_WIDTH_AMD", width)]);
        assert_eq!([64, 0, 1, 48, 1 << 40].map(of_width), [Some(64), None, None, None, None]);
    }
}
