//! AMD's chips, which its drivers and Mesa's name by code rather than by product.

use super::Subject;

pub struct Chip {
    /// `gfx` codes and code names. One that ends in `*` is a prefix.
    names: &'static str,
    /// Mesa's Clover and some ROCm releases deny that an APU shares the host's memory.
    pub is_integrated: bool,
    /// Fused multiply-adds per compute unit and cycle.
    pub lanes: f64,
    /// How many times slower f64 is.
    pub f64_penalty: f64,
    /// Whether AMD's own drivers count pairs of compute units, as they do from RDNA on.
    pub is_paired: bool,
}

const fn chip(names: &'static str, is_integrated: bool, lanes: f64, f64_penalty: f64, is_paired: bool) -> Chip {
    Chip { names, is_integrated, lanes, f64_penalty, is_paired }
}

/// The first match counts. RDNA 3's second issue port is rarely filled, so it counts for a half.
const CHIPS: &[Chip] = &[
    chip(
        "gfx1103 gfx115* phoenix* strix* krackan* 740m 760m 780m 840m 860m 880m 890m 8050s 8060s",
        true,
        96.0,
        48.0,
        true,
    ),
    chip(
        "gfx1013 gfx1033 gfx1035 gfx1036 gfx1037 vangogh rembrandt yellow_carp raphael* mendocino 610m 660m 680m",
        true,
        64.0,
        16.0,
        true,
    ),
    chip(
        "gfx700 gfx703 gfx705 gfx801 gfx810 gfx902 gfx909 gfx90c raven* picasso renoir cezanne lucienne barcelo carrizo \
         bristol stoney kaveri kabini mullins spectre spooky kalindi loveland devastator scrapper beavercreek winterpark \
         aruba sumo* palm",
        true,
        64.0,
        16.0,
        false,
    ),
    chip("gfx94* gfx95* mi300* mi325* mi35*", false, 128.0, 2.0, false),
    chip("gfx90a aldebaran mi210 mi250*", false, 64.0, 1.0, false),
    chip("gfx908 arcturus mi100 mi50 mi60", false, 64.0, 2.0, false),
    chip("gfx906 vega20 vii tahiti cayman", false, 64.0, 4.0, false),
    chip("gfx701 gfx702 hawaii", false, 64.0, 8.0, false),
    chip("gfx11* gfx12* navi3* navi4*", false, 96.0, 48.0, true),
    chip("gfx10* navi* sienna_cichlid navy_flounder dimgrey_cavefish beige_goby", false, 64.0, 16.0, true),
];

const OTHER: Chip = chip("", false, 64.0, 16.0, false);

pub fn chip_of(subject: &Subject) -> &'static Chip {
    let words: Vec<_> = subject.words().collect();
    let is_named = |name: &str| match name.strip_suffix('*') {
        Some(prefix) => words.iter().any(|word| word.starts_with(prefix)),
        None => words.contains(&name),
    };
    CHIPS.iter().find(|chip| chip.names.split_ascii_whitespace().any(is_named)).unwrap_or(&OTHER)
}

/// The `gfx` code behind each code name of Mesa's and of AMD's older drivers.
const CODES: [(&str, &str); 29] = [
    ("600", "tahiti"),
    ("601", "pitcairn verde capeverde"),
    ("602", "oland hainan"),
    ("701", "hawaii"),
    ("704", "bonaire"),
    ("802", "tonga"),
    ("803", "fiji polaris10 polaris11 polaris12 vegam ellesmere baffin lexa"),
    ("900", "vega10"),
    ("902", "raven picasso"),
    ("904", "vega12"),
    ("906", "vega20"),
    ("908", "arcturus"),
    ("909", "raven2"),
    ("90a", "aldebaran"),
    ("90c", "renoir"),
    ("1010", "navi10"),
    ("1011", "navi12"),
    ("1012", "navi14"),
    ("1030", "navi21 sienna_cichlid"),
    ("1031", "navi22 navy_flounder"),
    ("1032", "navi23 dimgrey_cavefish"),
    ("1033", "vangogh"),
    ("1034", "navi24 beige_goby"),
    ("1035", "rembrandt yellow_carp"),
    ("1036", "raphael_mendocino"),
    ("1100", "navi31"),
    ("1101", "navi32"),
    ("1102", "navi33"),
    ("1103", "phoenix"),
];

/// The `1030` of `gfx1030`, however the name spells the chip. Mesa's newer names are the codes themselves.
pub fn code_of<'a>(subject: &'a Subject) -> Option<&'a str> {
    subject.words().find_map(|word| match word.strip_prefix("gfx") {
        Some(code) => code.split('_').next(),
        None => CODES.iter().find(|(_, names)| names.split(' ').any(|name| name == word)).map(|(code, _)| *code),
    })
}
