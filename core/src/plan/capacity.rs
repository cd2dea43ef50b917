//! How large a piece a device can take.

use crate::{Class, Descriptor, Result, fail, text::Bytes};

/// Short enough that the screen stays responsive, and far from any watchdog.
const DISPLAY_SECONDS: f64 = 0.05;
/// Short enough for progress and cancelling.
const WATCHED_SECONDS: f64 = 0.25;
/// Each launch ends with idle units, which on a large card costs milliseconds.
const UNWATCHED_SECONDS: f64 = 0.5;
/// For a device that does not tell its memory.
const ASSUMED_MEMORY_BYTES: u64 = 1 << 30;
/// Keeps every index into a piece within a `u32`.
const LARGEST_BUFFER_BYTES: u64 = 1 << 31;

/// One piece is uploaded while the one before it is computed, and the one before that downloaded.
const PIPELINE_DEPTH: usize = 3;
/// A copy of this size reaches the bus's full speed. Larger pieces only leave more at the ends that nothing overlaps.
const STREAMED_BYTES: u64 = 32 << 20;
/// However large its items are, a piece may have this many workgroups for each compute unit.
const WAVES_PER_PIECE: usize = 8;

/// What a job asks of a device's memory.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// Pieces start at multiples of this many items. Zero means one.
    pub alignment: usize,
    /// The bytes per item of each buffer that is cut into pieces.
    pub split_bytes: Vec<u64>,
    /// The size of each buffer that every device holds whole.
    pub shared_bytes: Vec<u64>,
    /// The most that the job's buffers may take on a device. `None` is its memory, less headroom.
    pub budget: Option<u64>,
    /// Whether its progress is reported, or it may be cancelled.
    pub is_watched: bool,
}

/// What one device can take of a job.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capacity {
    /// The most items in a piece: a multiple of the alignment.
    pub items: usize,
    /// How many pieces it has under way at once.
    pub depth: usize,
    /// The items that give each compute unit the same work: a multiple of the alignment.
    pub wave: usize,
    /// How long a piece should take at most.
    pub seconds: f64,
    /// Its expected speed, in any unit that the devices share.
    pub speed: f64,
}

impl Capacity {
    /// Fails if the device cannot hold even the smallest piece. One that `borrows` the host's memory holds nothing.
    pub fn of(device: &Descriptor, shape: &Shape, borrows: bool) -> Result<Self> {
        let memory = device.global_memory_bytes.unwrap_or(ASSUMED_MEMORY_BYTES);
        // The host's memory also holds the job's own data.
        let is_hosts = matches!(device.class, Class::Integrated | Class::Cpu | Class::Software);
        let budget = shape.budget.unwrap_or(if is_hosts { memory / 4 } else { memory / 4 * 3 });
        let budget = if borrows { u64::MAX } else { budget.min(device.global_memory_bytes.unwrap_or(u64::MAX)) };
        let limits = [device.limits.buffer_bytes, device.limits.binding_bytes];
        let per_buffer = limits.into_iter().flatten().min().unwrap_or(u64::MAX);
        if let Some(&bytes) = shape.shared_bytes.iter().find(|&&bytes| bytes > per_buffer) {
            fail!(Limit, "a shared input has {}, and {device} binds at most {}", Bytes(bytes), Bytes(per_buffer));
        }
        let sum = |sizes: &[u64]| sizes.iter().copied().fold(0, u64::saturating_add);
        let item_bytes = sum(&shape.split_bytes).max(1);
        let by_memory = budget.checked_sub(sum(&shape.shared_bytes)).map_or(0, |free| free / item_bytes);
        let widest = shape.split_bytes.iter().copied().max().unwrap_or(0).max(1);
        let items = by_memory.min(per_buffer.min(LARGEST_BUFFER_BYTES) / widest) as usize;
        let alignment = shape.alignment.max(1);
        if items < alignment {
            fail!(
                Limit,
                "the shared inputs and a piece of {alignment} items do not fit {device}, which has a budget of {} and {} per buffer",
                Bytes(budget),
                Bytes(per_buffer.min(LARGEST_BUFFER_BYTES))
            );
        }
        let wave = alignment.saturating_mul(device.compute_units.unwrap_or(1).max(1) as usize);
        // A processor would only take turns at copying and computing.
        let overlaps = !borrows && !matches!(device.class, Class::Cpu | Class::Software);
        let depth = if overlaps { (by_memory / alignment as u64).min(PIPELINE_DEPTH as u64) as usize } else { 1 };
        let streamed = ((STREAMED_BYTES / widest) as usize).max(wave.saturating_mul(WAVES_PER_PIECE));
        let items =
            if borrows { items } else { (items as u64).min(by_memory / depth as u64).min(streamed as u64) as usize };
        let seconds = match device.display {
            Some(true) => DISPLAY_SECONDS,
            _ if shape.is_watched => WATCHED_SECONDS,
            _ => UNWATCHED_SECONDS,
        };
        Ok(Self { items: items - items % alignment, depth, wave, seconds, speed: device.rating().f32_rate })
    }
}
