//! Moves bytes at any offset and of any length, though wgpu moves only whole words.

use crate::{WgpuMemory, gpu::Gpu, stream::Stream};
use devpick_core::{Error, ErrorKind, Result, fail};
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use wgpu::{BufferUsages, MapMode};

pub const WORD: usize = wgpu::COPY_BUFFER_ALIGNMENT as usize;
const CHUNK: usize = 4 << 20;
/// Writes up to this size travel with the batch, and so neither submit nor wait.
const INLINE_BYTES: usize = 64 << 10;

/// A buffer that the host can map, and the submission that last used it.
struct Slot {
    buffer: wgpu::Buffer,
    last_use: Option<wgpu::SubmissionIndex>,
}

impl Slot {
    fn get<'a>(slot: &'a mut Option<Self>, gpu: &Gpu, usage: BufferUsages) -> Result<&'a mut Self> {
        match slot {
            Some(slot) => Ok(slot),
            None => Ok(slot.insert(Self { buffer: gpu.buffer(CHUNK, usage)?, last_use: None })),
        }
    }

    /// Waits until the device is done with the first `bytes`, and lends them to `access`.
    fn mapped(
        &self,
        gpu: &Gpu,
        mode: MapMode,
        bytes: usize,
        access: impl FnOnce(wgpu::BufferSlice) -> Result<(), wgpu::MapRangeError>,
    ) -> Result<()> {
        let slice = self.buffer.slice(..bytes as u64);
        let outcome = Arc::new(OnceLock::new());
        let report = Arc::clone(&outcome);
        slice.map_async(mode, move |result| _ = report.set(result));
        self.last_use.as_ref().map_or_else(|| gpu.poll(), |submission| gpu.wait(Some(submission)))?;
        if outcome.get().is_none() {
            gpu.wait(None)?;
        }
        let Some(Ok(())) = outcome.get() else { fail!(Driver, "a staging buffer could not be mapped") };
        let accessed = access(slice);
        self.buffer.unmap();
        accessed.map_err(|error| Error::new(ErrorKind::Driver, error))
    }
}

/// Two buffers for each direction, made on first use: the host works on one while the device works on the other.
#[derive(Default)]
pub struct Staging {
    up: [Option<Slot>; 2],
    down: [Option<Slot>; 2],
}

pub struct Transfer<'a> {
    pub gpu: &'a Gpu,
    pub stream: &'a mut Stream,
    pub staging: &'a mut Staging,
}

impl Transfer<'_> {
    pub fn write(&mut self, to: &WgpuMemory, offset: usize, data: &[u8]) -> Result<()> {
        let [head, words, tail] = split(offset, data.len());
        for edge in [head, tail].into_iter().filter(|edge| !edge.is_empty()) {
            self.write_within_word(to, offset + edge.start, &data[edge])?;
        }
        self.write_words(&to.buffer, offset + words.start, &data[words])
    }

    fn write_within_word(&mut self, to: &WgpuMemory, offset: usize, data: &[u8]) -> Result<()> {
        let (mut word, skipped) = ([0; WORD], offset % WORD);
        // The padding at the end of a buffer need not be kept, which spares an upload the wait.
        if skipped > 0 || offset + data.len() < to.bytes {
            self.read(&to.buffer, offset - skipped, &mut word)?;
        }
        word[skipped..][..data.len()].copy_from_slice(data);
        self.write_words(&to.buffer, offset - skipped, &word)
    }

    fn write_words(&mut self, to: &wgpu::Buffer, offset: usize, data: &[u8]) -> Result<()> {
        for (index, chunk) in data.chunks(CHUNK).enumerate() {
            let offset = offset + index * CHUNK;
            if chunk.len() <= INLINE_BYTES {
                self.stream.write_inline(self.gpu, to, offset, chunk)?;
                continue;
            }
            self.staging.up.swap(0, 1);
            let slot = Slot::get(&mut self.staging.up[0], self.gpu, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)?;
            slot.mapped(self.gpu, MapMode::Write, chunk.len(), |slice| {
                slice.get_mapped_range_mut().map(|mut view| view.copy_from_slice(chunk))
            })?;
            self.stream.copy(self.gpu, (&slot.buffer, 0), (to, offset), chunk.len())?;
            self.stream.flush(self.gpu)?;
            slot.last_use = self.stream.last_submission();
        }
        Ok(())
    }

    pub fn read(&mut self, from: &wgpu::Buffer, offset: usize, into: &mut [u8]) -> Result<()> {
        const USAGE: BufferUsages = BufferUsages::MAP_READ.union(BufferUsages::COPY_DST);
        // A chunk's length is a multiple of a word, and leaves room for the bytes skipped before it.
        const STEP: usize = CHUNK - 256;
        let (gpu, skipped, total) = (self.gpu, offset % WORD, into.len());
        let padded = |bytes: usize| (skipped + bytes).next_multiple_of(WORD);
        let mut requested = 0;
        for (index, chunk) in into.chunks_mut(STEP).enumerate() {
            while requested < total.div_ceil(STEP).min(index + 2) {
                let (slot, start) = (Slot::get(&mut self.staging.down[requested % 2], gpu, USAGE)?, requested * STEP);
                let bytes = padded(STEP.min(total - start));
                self.stream.copy(gpu, (from, offset - skipped + start), (&slot.buffer, 0), bytes)?;
                self.stream.flush(gpu)?;
                slot.last_use = self.stream.last_submission();
                requested += 1;
            }
            let slot = Slot::get(&mut self.staging.down[index % 2], gpu, USAGE)?;
            slot.mapped(gpu, MapMode::Read, padded(chunk.len()), |slice| {
                slice.get_mapped_range().map(|view| chunk.copy_from_slice(&view[skipped..][..chunk.len()]))
            })?;
        }
        self.stream.finish(gpu)
    }

    /// Whole words are copied on the device. Parts of words, and bytes that shift within theirs, pass through the host.
    pub fn copy(&mut self, from: (&WgpuMemory, usize), to: (&WgpuMemory, usize), bytes: usize) -> Result<()> {
        let [head, words, tail] =
            if from.1 % WORD == to.1 % WORD { split(to.1, bytes) } else { [0..bytes, 0..0, 0..0] };
        for part in [head, tail] {
            let mut chunk = vec![0; part.len().min(CHUNK)];
            for start in part.clone().step_by(CHUNK) {
                chunk.truncate(part.end - start);
                self.read(&from.0.buffer, from.1 + start, &mut chunk)?;
                self.write(to.0, to.1 + start, &chunk)?;
            }
        }
        if words.is_empty() {
            return Ok(());
        }
        let (from, to) = ((&from.0.buffer, from.1 + words.start), (&to.0.buffer, to.1 + words.start));
        self.stream.copy(self.gpu, from, to, words.len())
    }
}

/// Splits `bytes` that lie from `offset` on into the end of a word, whole words, and the start of a word.
fn split(offset: usize, bytes: usize) -> [Range<usize>; 3] {
    let head = (offset.next_multiple_of(WORD) - offset).min(bytes);
    let tail = bytes - (bytes - head) % WORD;
    [0..head, head..tail, tail..bytes]
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn ranges_split_at_word_boundaries() {
        assert_eq!(split(4, 8), [0..0, 0..8, 8..8]);
        assert_eq!(split(1, 2), [0..2, 2..2, 2..2]);
        assert_eq!(split(0, 3), [0..0, 0..0, 0..3]);
        assert_eq!(split(3, 11), [0..1, 1..9, 9..11]);
    }
}
