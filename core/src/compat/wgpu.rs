//! wgpu's `initialize_adapter_from_env_or_default`, on an instance made from the environment.

use crate::{Backend, Class, Descriptor, Inventory, Position, Result, Variables, fail};

const APIS: &str = "WGPU_BACKEND";
const NAME: &str = "WGPU_ADAPTER_NAME";
const POWER: &str = "WGPU_POWER_PREF";
pub const VARIABLES: &[&str] = &[APIS, NAME, POWER];

pub fn choose(variables: &Variables, inventory: &Inventory, notes: &mut Vec<String>) -> Result<Vec<Position>> {
    let mut adapters: Vec<_> = inventory.devices().filter(|device| device.backend == Backend::Wgpu).collect();
    if let Some(list) = variables.get(APIS) {
        for word in list.split(',').filter(|word| api(word).is_none()) {
            notes.push(format!("wgpu ignores `{word}` in {APIS}: it knows `vulkan`, `metal`, `dx12` and `gl`"));
        }
        adapters.retain(|adapter| {
            let own = api(adapter.properties.text("backend").unwrap_or(&adapter.platform));
            list.split(',').filter_map(api).any(|wanted| own == Some(wanted))
        });
        if adapters.is_empty() {
            fail!(NoDevice, "{APIS}=`{list}` leaves wgpu with no adapter");
        }
    }
    if let Some(name) = variables.get(NAME) {
        let fragment = name.to_lowercase();
        return match adapters.iter().find(|adapter| adapter.name.to_lowercase().contains(&fragment)) {
            Some(adapter) => Ok(vec![adapter.position]),
            None => fail!(NoDevice, "no wgpu adapter has {NAME}=`{name}` in its name"),
        };
    }
    match variables.get(POWER).map(str::to_lowercase).as_deref() {
        Some("low") => adapters.sort_by_key(|adapter| rank(adapter, Class::Integrated)),
        Some("high") => adapters.sort_by_key(|adapter| rank(adapter, Class::Discrete)),
        Some("none") | None => {}
        Some(word) => notes.push(format!("wgpu ignores {POWER}=`{word}`: it knows `low`, `high` and `none`")),
    }
    let Some(first) = adapters.first() else { fail!(NoDevice, "wgpu finds no adapter") };
    Ok(vec![first.position])
}

/// One spelling for each graphics API.
fn api(word: &str) -> Option<&'static str> {
    Some(match word.trim().to_lowercase().as_str() {
        "vulkan" | "vk" => "vulkan",
        "dx12" | "d3d12" | "direct3d 12" => "dx12",
        "metal" | "mtl" => "metal",
        "opengl" | "gles" | "gl" => "gl",
        "webgpu" => "webgpu",
        "noop" => "noop",
        _ => return None,
    })
}

/// Less is better.
fn rank(adapter: &Descriptor, preferred: Class) -> u8 {
    match adapter.class {
        class if class == preferred => 0,
        Class::Discrete | Class::Integrated => 1,
        Class::Cpu | Class::Software => 4,
        _ if adapter.properties.text("device_type") == Some("VirtualGpu") => 3,
        _ => 2,
    }
}
