//! What is timed, and on which numbers.

use clap::ValueEnum;
use std::fmt;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Task {
    SumU32,
    SumF32,
    MaxF32,
    ScanU32,
    ScanF32,
    SortU32,
    SortF32,
    SortPairs,
    Compact,
    Histogram,
    Uniform,
    Normal,
}

impl Task {
    pub fn is_sort(self) -> bool {
        matches!(self, Self::SortU32 | Self::SortF32 | Self::SortPairs)
    }

    pub fn has_peers(self) -> bool {
        !matches!(self, Self::Compact | Self::Histogram | Self::Uniform | Self::Normal)
    }

    /// In one round. A sort needs its keys put back after each.
    pub fn calls(self) -> usize {
        if self.is_sort() { 1 } else { 20 }
    }

    /// The unit of its rate, and how many of that an element is.
    pub fn unit(self) -> (&'static str, f64) {
        match self {
            Self::SortU32 | Self::SortF32 | Self::SortPairs => ("M/s", 1e-6),
            Self::ScanU32 | Self::ScanF32 => ("GB/s", 8e-9),
            // Flags and values are read, and half of the values written.
            Self::Compact => ("GB/s", 10e-9),
            _ => ("GB/s", 4e-9),
        }
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.pad(value.get_name()))
    }
}

pub struct Data {
    /// Any bits.
    pub integers: Vec<u32>,
    /// From -1 to 1.
    pub floats: Vec<f32>,
}

impl Data {
    pub fn new(count: usize) -> Self {
        let mix = |x: u64| (x ^ (x >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let integers = Vec::from_iter((1..=count as u64).map(|at| (mix(mix(mix(at))) >> 32) as u32));
        Self { floats: integers.iter().map(|&bits| bits as i32 as f32 / 2f32.powi(31)).collect(), integers }
    }
}
