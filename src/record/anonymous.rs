//! Takes user names, host names and home folders out of an inventory, leaving what identifies hardware.

use crate::{Descriptor, Inventory, Property};
use std::{collections::HashSet, env};

/// Names that identify nobody, and that drivers and messages use as ordinary words.
const COMMON_WORDS: &str = "admin amd apple arm cpu cuda debian default dev device devpick driver gpu graphics \
    host intel linux llvm localhost mesa metal native nvidia opencl pocl rocm root test ubuntu user vulkan wgpu";

/// The folders whose children are home folders, whoever's they are.
const HOMES: [&str; 4] = ["/home/", "/users/", "\\users\\", "/run/media/"];

const USER: &str = "<user>";
const HOST: &str = "<host>";

/// What must not appear in a recording. All of it is in ASCII lower case.
pub(crate) struct Private {
    home: Option<String>,
    /// Each name with what replaces it, longest first.
    names: Vec<(String, &'static str)>,
}

impl Private {
    pub fn of_this_process() -> Self {
        let home = env::home_dir().unwrap_or_default();
        let variables = ["USER", "LOGNAME", "USERNAME", "SUDO_USER"].into_iter().filter_map(env::var_os);
        let users = variables.chain(home.file_name().map(Into::into)).map(|name| name.to_string_lossy().into_owned());
        Self::new(&home.to_string_lossy(), users, &gethostname::gethostname().to_string_lossy())
    }

    fn new(home: &str, users: impl IntoIterator<Item = String>, host: &str) -> Self {
        let hosts = [host, host.split('.').next().unwrap_or(host)].map(|name| (name.to_owned(), HOST));
        let mut names: Vec<_> = users.into_iter().map(|name| (name, USER)).chain(hosts).collect();
        names.retain(|(name, _)| !name.is_empty());
        names.iter_mut().for_each(|(name, _)| name.make_ascii_lowercase());
        names.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        let home = home.trim_end_matches(['/', '\\']).to_ascii_lowercase();
        Self { home: Some(home).filter(|home| !home.is_empty()), names }
    }

    pub fn remove_from(&self, inventory: Inventory) -> Inventory {
        let ordinary = self.ordinary_names(&inventory);
        let scrub = |text: &mut String| *text = self.scrub(text, &ordinary);
        let (mut platforms, mut problems) = inventory.into_parts();
        for platform in &mut platforms {
            scrub(&mut platform.name);
            platform.devices.iter_mut().for_each(|device| scrub_device(device, scrub));
        }
        for problem in &mut problems {
            problem.remedy.iter_mut().chain([&mut problem.message]).for_each(scrub);
        }
        Inventory::new(platforms, problems)
    }

    /// The names that are also numbers, common words or words in the name of some hardware, such as `titan`.
    fn ordinary_names(&self, inventory: &Inventory) -> HashSet<&str> {
        let labels = inventory.devices().flat_map(|d| [&d.name, &d.vendor].into_iter().chain(&d.board_name));
        let labels = labels.chain(inventory.platforms().iter().map(|platform| &platform.name));
        let words = labels.map(String::as_str).chain([COMMON_WORDS]).flat_map(str::split_whitespace);
        let words: HashSet<_> = words.filter(|word| !is_address(word)).map(str::to_ascii_lowercase).collect();
        let is_ordinary = |name: &&str| {
            !name.contains(char::is_alphabetic) || words.iter().any(|word| occurrences(word, name).next().is_some())
        };
        self.names.iter().map(|(name, _)| name.as_str()).filter(is_ordinary).collect()
    }

    /// An ordinary name is replaced only inside a path or an address, and any other wherever it is a whole word.
    fn scrub(&self, text: &str, ordinary: &HashSet<&str>) -> String {
        let mut text = text.to_owned();
        if let Some(home) = &self.home {
            text = replace(&text, home, "~");
        }
        for (name, stand_in) in &self.names {
            text = if ordinary.contains(name.as_str()) {
                let in_address =
                    |word: &str| if is_address(word) { replace(word, name, stand_in) } else { word.into() };
                text.split_inclusive(' ').map(in_address).collect()
            } else {
                replace(&text, name, stand_in)
            };
        }
        HOMES.iter().fold(text, |text, homes| without_owners(&text, homes))
    }
}

fn scrub_device(device: &mut Descriptor, scrub: impl Fn(&mut String) + Copy) {
    let identity = |device: &Descriptor| (device.name.clone(), device.platform.clone());
    let before = identity(device);
    let optional = [&mut device.board_name, &mut device.driver_version, &mut device.unusable].into_iter().flatten();
    optional.chain([&mut device.name, &mut device.vendor, &mut device.platform]).for_each(scrub);
    if identity(device) != before {
        // The id spells out both, so it is made again.
        device.id.clear();
    }
    for (name, value) in std::mem::take(&mut device.properties).iter() {
        let mut value = value.clone();
        match &mut value {
            Property::Text(text) => scrub(text),
            Property::Words(words) => words.iter_mut().for_each(scrub),
            _ => {}
        }
        device.properties.insert(name, value);
    }
}

/// Whether a word holds a path, a URL or `user@host`. `AMD/ATI` and `CPU @ 2GHz` hold none.
fn is_address(word: &str) -> bool {
    let is_path = word.split_once('/').is_some_and(|(before, _)| !before.ends_with(char::is_alphanumeric));
    is_path || word.contains(['\\', '@'])
}

/// Where `name` stands in `text` and is not part of a longer word or of a stand-in.
fn occurrences<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> + 'a {
    text.match_indices(name).map(|(start, _)| start).filter(move |&start| {
        let (before, after) = (&text[..start], &text[start + name.len()..]);
        let is_stand_in = before.ends_with('<') && after.starts_with('>') && matches!(name, "user" | "host");
        let joins = |c: char| c.is_alphanumeric() || c == '_';
        !before.ends_with(joins) && !after.starts_with(joins) && !is_stand_in
    })
}

fn replace(text: &str, name: &str, stand_in: &str) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for start in occurrences(&text.to_ascii_lowercase(), name) {
        result.extend([&text[copied..start], stand_in]);
        copied = start + name.len();
    }
    result + &text[copied..]
}

/// A dump from another machine names users of whom this process knows nothing.
fn without_owners(text: &str, homes: &str) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for (start, _) in text.to_ascii_lowercase().match_indices(homes) {
        let (start, separator) = (start + homes.len(), &homes[..1]);
        // Windows allows spaces in the name.
        let ends = |c: char| "/\\:;,'\"`)".contains(c) || (c == ' ' && separator == "/");
        result.extend([&text[copied..start], USER]);
        copied = text[start..].find(ends).map_or(text.len(), |length| start + length);
    }
    result + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Backend, Class, Problem, mock::gallery};

    #[test]
    fn names_and_homes_leave_messages() {
        for (user, message, expected) in [
            ("ada", "/nfs/ada/lib/a.so: bad ELF", "~/lib/a.so: bad ELF"),
            ("ada", "Ada on NODE7 (node7.lab.example) has no adapter", "<user> on <host> (<host>) has no adapter"),
            ("ada", "/scratch/ada/x:/home/bo/y:/nfs/adam", "/scratch/<user>/x:/home/<user>/y:/nfs/adam"),
            ("ada", r"C:\Users\É Z\a.dll failed", r"C:\Users\<user>\a.dll failed"),
            ("gpu", "no gpu for gpu@node7 in '/tmp/gpu'", "no gpu for <user>@<host> in '/tmp/<user>'"),
            ("user", "/home/user/a", "/home/<user>/a"),
        ] {
            let private = Private::new(&format!("/nfs/{user}/"), [user.into()], "node7.lab.example");
            let problem = |text| Inventory::from(Problem::new(Backend::OpenCl, text).with_remedy(text));
            assert_eq!(private.remove_from(problem(message)), problem(expected));
            assert_eq!(private.remove_from(problem(expected)), problem(expected));
        }
    }

    #[test]
    fn no_field_of_a_device_keeps_them() {
        let text = "remote ada@node7 /nfs/ada";
        let mut device = Descriptor::new("opencl:0.0".parse().unwrap(), text, Class::Gpu);
        (device.platform, device.vendor) = (text.into(), text.into());
        [device.board_name, device.driver_version, device.unusable] = [text; 3].map(|text| Some(text.into()));
        device.properties.insert("text", text);
        device.properties.insert("words", Property::Words(vec![text.into()]));
        let private = Private::new("/nfs/ada", ["ada".into()], "node7");
        let json = private.remove_from(Inventory::from_iter([device])).to_json();
        assert!(!json.contains("ada") && !json.contains("node7") && json.contains("remote <user>@<host> ~"), "{json}");
    }

    #[test]
    fn a_name_shared_with_hardware_damages_nothing() {
        for name in ["root", "amd", "gpu", "nvidia", "H200", "xeon", "skylake", "m2", "cl", "0", "cuda", ""] {
            let private = Private::new(&format!("/{name}"), [name.into()], name);
            for machine in gallery::all() {
                assert_eq!(private.remove_from(machine.inventory.clone()), machine.inventory, "{name} on {machine}");
            }
        }
    }
}
