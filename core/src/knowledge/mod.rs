//! What devpick knows of real hardware and drivers, beyond what they say of themselves.

mod amd;
pub(crate) mod classify;
mod estimate;
pub(crate) mod identity;
mod models;
mod quirks;
mod scheduling;
pub(crate) mod subgroups;
mod throughput;
pub(crate) mod visibility;

pub use quirks::Quirk;
pub(crate) use quirks::{Route, Treatment};

use crate::Descriptor;
use crate::text::contains_any;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Maker {
    Nvidia,
    Amd,
    Intel,
    Apple,
    Other,
}

/// What Mesa's translation layers put before a card's name in brackets. The first is Dozen's, as under WSL.
const WRAPPERS: [&str; 3] = ["microsoft direct3d12", "d3d12 (", "zink"];

/// A device with its names in lower case, ready to be searched.
pub(crate) struct Subject<'a> {
    device: &'a Descriptor,
    /// The name and the board's name, without trademark signs.
    name: String,
    platform: String,
    maker: Maker,
}

impl<'a> Subject<'a> {
    pub fn new(device: &'a Descriptor) -> Self {
        let mut name = device.name.to_ascii_lowercase();
        device.board_name.iter().for_each(|board| name.extend([" ", &board.to_ascii_lowercase()]));
        if name.contains('(') {
            name = name.replace(" (tm)", "").replace("(tm)", "").replace("(r)", "");
        }
        let platform = device.platform.to_ascii_lowercase();
        // A translation layer gives its own vendor, so the name comes first; a bare list has only the platform.
        let clues = [&name, &device.vendor.to_ascii_lowercase(), &platform];
        let maker = clues.into_iter().find_map(|clue| maker_in(clue)).unwrap_or(Maker::Other);
        Self { device, name, platform, maker }
    }

    /// Whether it runs through a layer that turns one API into another.
    fn is_translated(&self) -> bool {
        contains_any(&self.platform, &["openclon12", "clvk"]) || WRAPPERS.iter().any(|name| self.name.starts_with(name))
    }

    /// The name under which it is sold, without what drivers add in brackets.
    fn product(&self) -> &str {
        // A board's name follows a code, which is one word.
        let has_board = self.device.board_name.is_some() && !self.device.name.contains(' ');
        let name = self.name.split_once(' ').filter(|_| has_board).map_or(&*self.name, |(_, board)| board);
        let is_wrapped = WRAPPERS.iter().any(|wrapper| name.starts_with(wrapper));
        let name = name.split_once('(').filter(|_| is_wrapped).map_or(name, |(_, inner)| inner);
        name.split(['(', ')']).next().unwrap_or(name)
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
    }

    /// Whether the name has one of the space-separated `words`.
    fn has_word(&self, words: &str) -> bool {
        self.words().any(|word| words.split(' ').any(|wanted| wanted == word))
    }

    fn has(&self, fragments: &[&str]) -> bool {
        contains_any(&self.name, fragments)
    }
}

fn maker_in(text: &str) -> Option<Maker> {
    let makers: [(Maker, &[&str]); 4] = [
        (Maker::Nvidia, &["nvidia", "geforce", "quadro", "tesla"]),
        (Maker::Amd, &["amd", "radeon", "advanced micro", "gfx"]),
        (Maker::Intel, &["intel", "iris", "hd graphics"]),
        (Maker::Apple, &["apple"]),
    ];
    makers.into_iter().find(|(_, fragments)| contains_any(text, fragments)).map(|(maker, _)| maker)
}
