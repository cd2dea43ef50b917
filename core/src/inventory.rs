//! A whole machine as data, and its JSON form.

use crate::knowledge::identity;
use crate::{Backend, Class, Descriptor, Error, ErrorKind, Position, Result, fail, text};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};

/// The version of the JSON form. It changes only when an older reader would misunderstand a newer file.
const FORMAT: u64 = 1;

const MAX_ID_BYTES: usize = 1024;
const MAX_PLATFORMS: usize = 1024;
const MAX_DEVICES: usize = 16_384;

/// Every platform and device of a machine, and whatever went wrong while listing them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Inventory {
    format: u64,
    platforms: Vec<PlatformRecord>,
    problems: Vec<Problem>,
}

/// One driver and its devices, of which there may be none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PlatformRecord {
    /// The API.
    pub backend: Backend,
    /// The driver's name for itself.
    pub name: String,
    /// Its devices, in its own order.
    pub devices: Vec<Descriptor>,
}

impl PlatformRecord {
    /// A platform with these devices, which take its name.
    pub fn new(backend: Backend, name: &str, mut devices: Vec<Descriptor>) -> Self {
        let name = text::one_line(name);
        devices.iter_mut().for_each(|device| device.platform.clone_from(&name));
        Self { backend, name, devices }
    }
}

/// Why a backend, a driver or a device is missing from an inventory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// The API concerned.
    pub backend: Backend,
    /// What is wrong.
    pub message: String,
    /// What the user can do about it.
    pub remedy: Option<String>,
    /// Whether something is merely not installed or not plugged in, so that nothing has failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_absence: bool,
}

impl Problem {
    /// A failure with no known remedy. A driver that reports one is kept out of the program's process if it can be.
    pub fn new(backend: Backend, message: impl std::fmt::Display) -> Self {
        Self { backend, message: text::one_line(&message.to_string()), remedy: None, is_absence: false }
    }

    /// The lack of a driver, a compiler or hardware.
    pub fn absence(backend: Backend, message: impl std::fmt::Display) -> Self {
        Self { is_absence: true, ..Self::new(backend, message) }
    }

    /// Adds the remedy.
    #[must_use]
    pub fn with_remedy(self, remedy: &str) -> Self {
        Self { remedy: Some(text::one_line(remedy)), ..self }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.backend, self.message)?;
        self.remedy.iter().try_for_each(|remedy| write!(f, ". {remedy}"))
    }
}

impl Inventory {
    /// Tidies the records, and gives an id to each device that has no sound one of its own.
    pub fn new(mut platforms: Vec<PlatformRecord>, mut problems: Vec<Problem>) -> Self {
        for platform in &mut platforms {
            platform.name = text::one_line(&platform.name);
            platform.devices.iter_mut().for_each(Descriptor::tidy);
        }
        for problem in &mut problems {
            problem.message = text::one_line(&problem.message);
            problem.remedy = problem.remedy.as_deref().map(text::one_line);
        }
        let mut devices: Vec<_> = platforms.iter_mut().flat_map(|platform| &mut platform.devices).collect();
        pool_knowledge(&mut devices);
        assign_ids(devices);
        Self { format: FORMAT, platforms, problems }
    }

    /// Joins what several backends found on one machine.
    pub fn merge(parts: impl IntoIterator<Item = Self>) -> Self {
        let (platforms, problems): (Vec<_>, Vec<_>) = parts.into_iter().map(Self::into_parts).unzip();
        Self::new(platforms.into_iter().flatten().collect(), problems.into_iter().flatten().collect())
    }

    /// Leaves out the devices and problems of every other backend.
    #[must_use]
    pub fn only(mut self, backends: &[Backend]) -> Self {
        self.platforms.retain(|platform| backends.contains(&platform.backend));
        self.problems.retain(|problem| backends.contains(&problem.backend));
        self
    }

    /// Takes it apart, to be changed and put together again by [`Inventory::new`].
    pub fn into_parts(self) -> (Vec<PlatformRecord>, Vec<Problem>) {
        (self.platforms, self.problems)
    }

    /// The platforms, each backend's in its own order.
    pub fn platforms(&self) -> &[PlatformRecord] {
        &self.platforms
    }

    /// What went wrong while listing.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// Every device, platform by platform.
    pub fn devices(&self) -> impl Iterator<Item = &Descriptor> + Clone {
        self.platforms.iter().flat_map(|platform| &platform.devices)
    }

    /// Changes what is known of each device, such as its health.
    pub fn update(&mut self, change: impl FnMut(&mut Descriptor)) {
        self.platforms.iter_mut().flat_map(|platform| &mut platform.devices).for_each(change);
    }

    /// The device at a position.
    pub fn device(&self, position: Position) -> Option<&Descriptor> {
        self.devices().find(|device| device.position == position)
    }

    /// Refuses more than a file of any format may list.
    #[doc(hidden)]
    pub fn check_counts(platforms: usize, devices: usize) -> Result<()> {
        for (count, limit, what) in [(platforms, MAX_PLATFORMS, "platforms"), (devices, MAX_DEVICES, "devices")] {
            if count > limit {
                fail!(Input, "it lists more than the limit of {limit} {what}");
            }
        }
        Ok(())
    }

    /// Reads what [`Inventory::to_json`] wrote. Fields from later releases are ignored.
    pub fn from_json(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: u64,
        }
        let json = json.trim_start_matches('\u{feff}');
        let malformed = |error| Error::new(ErrorKind::Input, format_args!("not a devpick inventory: {error}"));
        check_format(serde_json::from_str::<Header>(json).map_err(malformed)?.format)?;
        serde_json::from_str(json).map_err(malformed)
    }

    /// The JSON form: indented, and in a fixed order, so that two recordings can be compared line by line.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("an inventory has only string keys") + "\n"
    }
}

impl Default for Inventory {
    fn default() -> Self {
        Self::new(Vec::new(), Vec::new())
    }
}

impl From<Problem> for Inventory {
    fn from(problem: Problem) -> Self {
        Self::new(Vec::new(), vec![problem])
    }
}

/// Groups devices into platforms by their position and platform name.
impl FromIterator<Descriptor> for Inventory {
    fn from_iter<I: IntoIterator<Item = Descriptor>>(devices: I) -> Self {
        let mut platforms = Vec::new();
        let mut indices = HashMap::new();
        for device in devices {
            let key = (device.backend, device.position.platform, device.platform.clone());
            let index = *indices.entry(key).or_insert_with(|| {
                platforms.push(PlatformRecord::new(device.backend, &device.platform, Vec::new()));
                platforms.len() - 1
            });
            platforms[index].devices.push(device);
        }
        Self::new(platforms, Vec::new())
    }
}

#[derive(Deserialize)]
struct Stored {
    format: u64,
    platforms: Vec<PlatformRecord>,
    #[serde(default)]
    problems: Vec<Problem>,
}

#[doc(hidden)]
impl TryFrom<Stored> for Inventory {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self> {
        check_format(stored.format)?;
        Self::check_counts(
            stored.platforms.len(),
            stored.platforms.iter().map(|platform| platform.devices.len()).sum(),
        )?;
        let mut positions = HashSet::new();
        for device in stored.platforms.iter().flat_map(|platform| &platform.devices) {
            if !positions.insert(device.position) {
                fail!(Input, "two devices have the position {}", device.position);
            }
        }
        Ok(Self::new(stored.platforms, stored.problems))
    }
}

fn check_format(format: u64) -> Result<()> {
    if format != FORMAT {
        fail!(Input, "the inventory has format {format}, and this release reads format {FORMAT}: update devpick");
    }
    Ok(())
}

/// What one route knows of a card holds for the others. Vulkan, Metal and CUDA state whether it is integrated, while
/// OpenCL leaves that to be guessed; Metal and Direct3D tell nothing of its memory, nor Vulkan of its screen.
fn pool_knowledge(devices: &mut [&mut Descriptor]) {
    let cards = identity::representatives(&devices.iter().map(|device| &**device).collect::<Vec<_>>());
    let mut known = vec![(None, None, None, None); devices.len()];
    for (device, &card) in devices.iter().zip(&cards).filter(|(device, _)| device.class.is_gpu()) {
        let (class, display, memory, subgroup) = &mut known[card];
        *class =
            (*class).max((device.class != Class::Gpu).then_some((device.backend != Backend::OpenCl, device.class)));
        (*display, *memory) = (device.display.max(*display), device.global_memory_bytes.max(*memory));
        *subgroup = device.subgroup_size.max(*subgroup);
    }
    for (device, &card) in devices.iter_mut().zip(&cards).filter(|(device, _)| device.class.is_gpu()) {
        let (class, display, memory, subgroup) = known[card];
        device.class = class.map_or(device.class, |(_, class)| class);
        (device.display, device.global_memory_bytes) = (display, device.global_memory_bytes.or(memory));
        device.subgroup_size = device.subgroup_size.or(subgroup);
    }
}

/// Devices that would share an id are numbered in an order that depends on position only as a last resort.
fn assign_ids(mut devices: Vec<&mut Descriptor>) {
    // A file may give any text, and an id must pick out one device as a selector.
    let is_sound = |id: &str| (1..=MAX_ID_BYTES).contains(&id.len()) && id.is_ascii() && !id.contains([',', ';', '"']);
    let mut taken = HashSet::new();
    devices.retain(|device| !(is_sound(&device.id) && taken.insert(device.id.to_ascii_lowercase())));
    devices.iter_mut().for_each(|device| device.id.clear());
    devices.sort_by_key(|d| (d.uuid, d.compute_units, d.class, d.f64, d.position));
    let mut copies = HashMap::new();
    for device in devices {
        let base = base_id(device);
        let copy = copies.entry(base.clone()).or_insert(0);
        while device.id.is_empty() || !taken.insert(device.id.clone()) {
            *copy += 1;
            device.id = if *copy == 1 { base.clone() } else { format!("{base}/{copy}") };
        }
    }
}

/// `backend/platform/model/place`, free of anything that a driver update changes.
fn base_id(device: &Descriptor) -> String {
    // Mesa puts its own, LLVM's and the kernel's versions in brackets after the model.
    let model = match device.name.rsplit_once(" (") {
        Some((model, details)) if text::contains_any(details, &["LLVM", "DRM"]) => model,
        _ => &device.name,
    };
    // Only NVIDIA's UUIDs belong to the card; others are made from its address or the driver's version.
    // A live wgpu adapter, which alone has a list of features, goes by its address in users' configs.
    let has_serial = device.vendor.contains("NVIDIA") && device.properties.get("features").is_none();
    let serial = device.uuid.filter(|_| has_serial).map(|uuid| uuid.to_string()[..8].to_owned());
    let place = serial.or(device.pci.map(|pci| pci.to_string()));
    let mut parts = vec![device.backend.to_string(), slug(&device.platform), slug(model), place.unwrap_or_default()];
    parts.retain(|part| !part.is_empty());
    parts.dedup();
    parts.join("/")
}

fn slug(name: &str) -> String {
    let name = name.to_ascii_lowercase().replace("(r)", "").replace("(tm)", "");
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.take(12).collect::<Vec<_>>().join("-");
    slug.truncate(MAX_ID_BYTES / 4);
    slug
}
