//! A card's speed from its model, for drivers and dumps that do not count its cores.
//!
//! Makers number their cards by generation and by tier within it. So a name gives the generation's speed and the
//! tier's share of that, also for a card that is not yet built. The figures are rough GFLOP/s in `f32`: they only have
//! to put the cards of one machine in order.

use super::{Maker, Subject, amd};

/// The upper card of each GeForce generation, such as the GTX 1080 for 10.
const GEFORCE: [(u32, f64); 12] = [
    (2, 600.0),
    (4, 1300.0),
    (5, 1600.0),
    (6, 3100.0),
    (7, 4000.0),
    (9, 5000.0),
    (10, 8900.0),
    (16, 10_000.0),
    (20, 11_000.0),
    (30, 30_000.0),
    (40, 49_000.0),
    (50, 56_000.0),
];
/// The first PCI id of each of those generations.
const GEFORCE_IDS: [(u32, u32); 8] =
    [(0, 4), (0x0fc0, 6), (0x1340, 9), (0x1b00, 10), (0x1e00, 20), (0x2200, 30), (0x2680, 40), (0x2900, 50)];
/// The generation that the letter of a workstation's or a server's card stands for.
const NVIDIA_LETTERS: [(char, u32); 9] =
    [('c', 4), ('k', 6), ('m', 9), ('p', 10), ('v', 20), ('t', 20), ('a', 30), ('l', 40), ('h', 40)];

/// The upper card of each Radeon generation by its hundreds, such as the RX 580 for 5 and the RX 6800 for 60.
const RADEON: [(u32, f64); 7] =
    [(2, 3500.0), (3, 3800.0), (4, 5800.0), (50, 11_000.0), (60, 18_000.0), (70, 32_000.0), (90, 44_000.0)];
const RADEON_IDS: [(u32, u32); 5] = [(0, 2), (0x67c0, 4), (0x7300, 50), (0x73a0, 60), (0x7440, 70)];
/// The largest chip of each `gfx` family.
const GFX: [(u32, f64); 9] = [
    (6, 2500.0),
    (7, 4000.0),
    (8, 5000.0),
    (9, 12_000.0),
    (10, 9000.0),
    (103, 20_000.0),
    (110, 42_000.0),
    (120, 34_000.0),
    (130, 50_000.0),
];

/// Each tier's share of the upper card's speed, which is tier 8.
const TIERS: [f64; 10] = [0.05, 0.06, 0.09, 0.13, 0.2, 0.28, 0.45, 0.68, 1.0, 1.45];
/// The tier of a card that is known only by its generation.
const MIDDLE: u32 = 6;
/// What a generation gains on the last, beyond those that are known.
const PROGRESS: f64 = 1.35;
/// Of a discrete card that tells nothing but its memory.
const GFLOPS_PER_GIB: f64 = 900.0;

/// The row of `table` in whose range `key` lies.
fn row<T: Copy>(table: &[(u32, T)], key: u32) -> (u32, T) {
    *table.iter().rfind(|(start, _)| *start <= key).unwrap_or(&table[0])
}

/// `generations` are numbered in tens by now.
fn speed(generations: &[(u32, f64)], generation: u32, tier: u32) -> f64 {
    let (known, upper) = row(generations, generation);
    let is_newest = generations.last().is_some_and(|(newest, _)| *newest == known);
    let later = if is_newest { (generation - known) / 10 } else { 0 };
    upper * PROGRESS.powi(later.min(10) as i32) * TIERS[tier.min(9) as usize]
}

/// The letters before a word's first number, and that number: `a` and 4000 for `a4000m`.
fn split_model(word: &str) -> Option<(&str, u32)> {
    let (letters, rest) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
    Some((letters, rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?))
}

impl Subject<'_> {
    /// By the name, or else the PCI id, or else the memory.
    pub(super) fn speed_by_model(&self) -> Option<f64> {
        let by_id = |ids: &[(u32, u32)], generations| Some(speed(generations, row(ids, self.pci_id()?).1, MIDDLE));
        let by_maker = match self.maker {
            Maker::Nvidia => self.nvidia_by_name().or_else(|| by_id(&GEFORCE_IDS, &GEFORCE[..])),
            Maker::Amd => self.radeon_by_name().or_else(|| self.amd_by_chip()).or_else(|| by_id(&RADEON_IDS, &RADEON)),
            Maker::Intel => self.intel_by_name().or_else(|| self.intel_card_by_id()),
            Maker::Apple | Maker::Other => None,
        };
        let by_memory = || Some(self.device.global_memory_bytes? as f64 / f64::from(1 << 30) * GFLOPS_PER_GIB);
        by_maker.map(|speed| speed * self.edition()).or_else(by_memory)
    }

    /// What the words after the model's number add or take away.
    fn edition(&self) -> f64 {
        let is_suffixed = |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && word.ends_with(['m', 'x']);
        let is_mobile = self.has_word("laptop mobile") || self.has(&["max-q"]) || self.words().any(is_suffixed);
        let boosts = [("ti", 1.18), ("super", 1.12), ("xt", 1.12), ("xtx", 1.25)];
        let boost: f64 = boosts.iter().filter(|(word, _)| self.has_word(word)).map(|(_, gain)| gain).product();
        // A partition such as `MIG 3g.20gb` has so many sevenths of its card.
        let sevenths =
            self.words().skip_while(|word| *word != "mig").find_map(|word| word.strip_suffix('g')?.parse::<u8>().ok());
        boost * if is_mobile { 0.7 } else { 1.0 } * f64::from(sevenths.unwrap_or(7)) / 7.0
    }

    /// The numbered words of the product's name. What follows in brackets is the driver's.
    fn models(&self) -> impl Iterator<Item = (&str, u32)> {
        self.product().split(|c: char| !c.is_ascii_alphanumeric()).filter_map(split_model)
    }

    fn nvidia_by_name(&self) -> Option<f64> {
        if self.has_word("titan") {
            let generations = [("rtx v", 20), ("xp pascal", 10), ("x", 9)];
            let generation = generations.into_iter().find(|(words, _)| self.has_word(words));
            return Some(speed(&GEFORCE, generation.map_or(7, |(_, generation)| generation), 9));
        }
        let (letters, number) = self.models().next()?;
        let is_geforce = self.has_word("geforce gt gtx") || self.has_word("rtx") && number % 100 != 0;
        let (generation, tier) = match letters {
            "mx" => (10, 3),
            // Before 2009 the numbers ran to 9800.
            "" | "gt" | "gtx" if is_geforce && number >= 6000 && !self.has_word("rtx") => (2, MIDDLE),
            "" | "gt" | "gtx" | "rtx" if is_geforce => (number / 100, number % 100 / 10),
            _ => (self.nvidia_professional_generation(letters)?, self.nvidia_professional_tier(number)),
        };
        Some(speed(&GEFORCE, generation, tier))
    }

    fn nvidia_professional_generation(&self, letters: &str) -> Option<u32> {
        match letters.trim_start_matches("rtx").trim_start_matches('g').chars().next() {
            _ if self.has_word("ada") => Some(40),
            _ if self.has_word("blackwell pro") => Some(50),
            Some('b') => Some(50),
            Some(letter) => {
                NVIDIA_LETTERS.iter().find(|(known, _)| *known == letter).map(|(_, generation)| *generation)
            }
            None if self.has_word("rtx") => Some(20),
            None => self.has_word("quadro").then_some(4),
        }
    }

    /// Workstations' cards run from 400 to 8000, and servers' from the T4 to the H200 and the A800.
    fn nvidia_professional_tier(&self, number: u32) -> u32 {
        match number {
            // A chip's own name, such as GA106.
            101..120 => 9u32.saturating_sub((number % 10).saturating_sub(3)),
            100..400 => 9,
            800 if !self.has_word("quadro") => 9,
            ..4 => 4,
            4..10 => 7,
            10..100 => 8,
            _ => row(&[(0, 3), (1000, 4), (2000, 5), (3000, 6), (4000, 7), (5000, 8), (6000, 9)], number).1,
        }
    }

    fn radeon_by_name(&self) -> Option<f64> {
        if self.has_word("vii fury vega") {
            return Some(if self.has_word("m") { 3000.0 } else { 11_000.0 });
        }
        let is_model = |&(letters, number): &(&str, u32)| {
            matches!(letters, "mi") || matches!(letters, "" | "w" | "r" | "rx" | "hd") && number >= 200
        };
        let (generation, tier) = match self.models().find(is_model)? {
            ("mi", number) => return Some(row(&[(0, 12e3), (100, 23e3), (200, 24e3), (300, 160e3)], number).1),
            // A whole series, such as the R9 200.
            (_, number @ ..1000) if number % 100 == 0 => return None,
            (_, number @ ..1000) => (number / 100, number % 100 / 10),
            (_, number) if self.has_word("wx") => (4, number / 1000 + 1),
            (_, number) if self.has_word("firepro") => (2, number / 1000),
            // These numbers were used before, for the generations that led up to the 200s.
            (letters, number) if letters == "hd" || self.has_word("hd") => (2, (number % 1000 / 100).max(1) - 1),
            // From 9000 on the tier is in the tens, as NVIDIA's is.
            (_, number @ 9000..) if number % 1000 < 100 => (number / 100, number % 100 / 10),
            (_, number) => (number / 1000 * 10, number % 1000 / 100),
        };
        Some(speed(&RADEON, generation, tier))
    }

    /// From RDNA on, a family's chips are numbered from its largest.
    fn amd_by_chip(&self) -> Option<f64> {
        let code = amd::code_of(self)?;
        let (family, step) = match code.parse().ok() {
            _ if matches!(code, "908" | "90a") => (103, 0),
            Some(940..1000) => return Some(160_000.0),
            Some(code @ ..1000) => (code / 100, 0),
            // RDNA 4 counts from its smallest.
            Some(code @ (1200 | 1201)) => (120, 1201 - code),
            code => (code? / 10, code? % 10),
        };
        Some(row(&GFX, family).1 * 0.65f64.powi(step as i32))
    }

    /// An Arc's letter is its generation, and its first digit the tier.
    fn intel_by_name(&self) -> Option<f64> {
        if self.has(&["gpu max"]) {
            return Some(22_000.0);
        }
        let (letters, number) = self.models().find(|(letters, _)| letters.len() == 1 && self.has_word("arc"))?;
        let generation = i32::from(letters.as_bytes()[0]) - i32::from(b'a');
        let rank = f64::from(if number < 100 { number * 10 - 100.min(number * 10) } else { number });
        Some(18_000.0 * 1.2f64.powi(generation) * (rank / 770.0).powi(2))
    }

    /// `None` unless the id is a card's. Those of the graphics in processors lie outside these ranges.
    pub(super) fn intel_card_by_id(&self) -> Option<f64> {
        match self.pci_id().filter(|_| self.maker == Maker::Intel)? {
            0x4905..=0x4909 => Some(2500.0),
            0x5693..=0x5695 | 0x56a5 | 0x56a6 | 0x56b0 | 0x56b1 | 0x56ba..=0x56bd | 0x56c1 => Some(4000.0),
            0x5690..=0x56ff => Some(16_000.0),
            0xe200..=0xe2ff => Some(12_000.0),
            0x0b69 | 0x0b6e | 0x0bd0..=0x0bdf => Some(22_000.0),
            _ => None,
        }
    }

    /// Intel's OpenCL puts it in the name of a card that it does not know.
    pub(super) fn pci_id(&self) -> Option<u32> {
        let in_name = || u32::from_str_radix(self.words().find_map(|word| word.strip_prefix("0x"))?, 16).ok();
        in_name().or_else(|| self.device.properties.number("device")?.try_into().ok()).filter(|&id| id != 0)
    }
}
