//! Moves bytes at any offset and of any length, though wgpu moves only whole words.
//!
//! The stream is locked only to record and submit, so one thread's wait holds up no other.

use crate::memory::{WORD, WgpuMemory};
use crate::{fetch::Fetch, gpu::Gpu, staging::Chunks, stream::Stream};
use devpick_core::{Result, backend::Binding};
use devpick_host::lock;
use devpick_host::staging::{self, Patience};
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};
use wgpu::{BufferUsages, MapMode};

/// How much of a copy that passes through the host, or through a spare buffer, is held at a time.
const CHUNK: usize = 4 << 20;
/// Writes up to this size travel with the batch, and so neither submit nor wait.
const INLINE_BYTES: usize = 64 << 10;

type Part<'a> = Binding<'a, WgpuMemory>;

/// A device and its stream. Its methods are called under [`Gpu::guard`].
pub struct Queue {
    pub stream: Mutex<Stream>,
    uploads: Chunks,
    /// wgpu does not copy within one buffer.
    spare: OnceLock<wgpu::Buffer>,
    /// Held while a part of a word is replaced, since another thread may have the rest of it.
    splitting_word: Mutex<()>,
    pub gpu: Arc<Gpu>,
}

impl Queue {
    pub fn new(gpu: Gpu) -> Result<Self> {
        let (gpu, spare, splitting_word) = (Arc::new(gpu), OnceLock::new(), Mutex::default());
        Ok(Self { stream: Stream::new(&gpu)?.into(), uploads: Chunks::new(MapMode::Write), spare, splitting_word, gpu })
    }

    pub fn finish(&self) -> Result<()> {
        let last = lock(&self.stream).flush()?;
        self.gpu.wait(last.as_ref())?;
        self.uploads.trim();
        lock(&self.stream).finish()
    }

    pub fn write(&self, to: &WgpuMemory, offset: usize, data: &[u8]) -> Result<()> {
        let [head, words, tail] = split(offset, data.len());
        for edge in [head, tail].into_iter().filter(|edge| !edge.is_empty()) {
            self.write_within_word(to, offset + edge.start, &data[edge])?;
        }
        self.write_words(&to.buffer, offset + words.start, &data[words])
    }

    fn write_within_word(&self, to: &WgpuMemory, offset: usize, data: &[u8]) -> Result<()> {
        let (mut word, skipped, _turn) = ([0; WORD], offset % WORD, lock(&self.splitting_word));
        // The padding at the end of a buffer need not be kept, which spares an upload the wait.
        if skipped > 0 || offset + data.len() < to.bytes {
            self.read(&to.buffer, offset - skipped, &mut word)?;
        }
        word[skipped..][..data.len()].copy_from_slice(data);
        self.write_words(&to.buffer, offset - skipped, &word)
    }

    fn write_words(&self, buffer: &wgpu::Buffer, offset: usize, data: &[u8]) -> Result<()> {
        if data.len() <= INLINE_BYTES {
            return if data.is_empty() { Ok(()) } else { lock(&self.stream).write_inline(buffer, offset, data) };
        }
        let patience = if lock(&self.stream).may_be_computing() { Patience::IfFull } else { Patience::IfBusy };
        let step = staging::piece_bytes(data.len());
        for (piece, offset) in data.chunks(step).zip((offset..).step_by(step)) {
            let mut chunk = self.uploads.take(&self.gpu, step.min(data.len()), patience)?;
            chunk.fill(piece)?;
            let mut stream = lock(&self.stream);
            stream.copy((&chunk.buffer, 0), (buffer, offset), piece.len())?;
            stream.flush()?.into_iter().for_each(|submission| chunk.reclaim(submission));
        }
        Ok(())
    }

    pub fn fetch(&self, buffer: &wgpu::Buffer, offset: usize, bytes: usize) -> Result<Fetch> {
        lock(&self.stream).fetch(buffer, offset, bytes)
    }

    pub fn read(&self, buffer: &wgpu::Buffer, offset: usize, into: &mut [u8]) -> Result<()> {
        let batches = lock(&self.stream).batches();
        staging::read_in_pieces(into, |done, bytes| self.fetch(buffer, offset + done, bytes))?;
        lock(&self.stream).note_finished(batches);
        Ok(())
    }

    pub fn clear(&self, range: Part) -> Result<()> {
        let [head, words, tail] = split(range.offset, range.memory.with_padding(range));
        for edge in [head, tail].into_iter().filter(|edge| !edge.is_empty()) {
            self.write_within_word(range.memory, range.offset + edge.start, &[0; WORD][..edge.len()])?;
        }
        let (buffer, start) = (&range.memory.buffer, (range.offset + words.start) as u64);
        let clear = |encoder: &mut wgpu::CommandEncoder| encoder.clear_buffer(buffer, start, Some(words.len() as u64));
        if words.is_empty() { Ok(()) } else { lock(&self.stream).encode(clear) }
    }

    /// Whole words are copied on the device. Parts of words, and bytes that shift within theirs, pass through the host.
    pub fn copy(&self, from: Part, to: Part) -> Result<()> {
        let [head, words, tail] = match from.offset % WORD == to.offset % WORD {
            true => split(to.offset, to.memory.with_padding(to)),
            false => [0..to.bytes, 0..0, 0..0],
        };
        let (source, target) = (&from.memory.buffer, &to.memory.buffer);
        for part in [head, tail] {
            let mut chunk = vec![0; part.len().min(CHUNK)];
            for start in part.clone().step_by(CHUNK) {
                chunk.truncate(part.end - start);
                self.read(source, from.offset + start, &mut chunk)?;
                self.write(to.memory, to.offset + start, &chunk)?;
            }
        }
        let mut stream = lock(&self.stream);
        if from.memory.id != to.memory.id && !words.is_empty() {
            return stream.copy((source, from.offset + words.start), (target, to.offset + words.start), words.len());
        }
        words.clone().step_by(CHUNK).try_for_each(|start| {
            let (spare, bytes) = (self.spare()?, CHUNK.min(words.end - start));
            stream.copy((source, from.offset + start), (spare, 0), bytes)?;
            stream.copy((spare, 0), (target, to.offset + start), bytes)
        })
    }

    fn spare(&self) -> Result<&wgpu::Buffer> {
        if let Some(spare) = self.spare.get() {
            return Ok(spare);
        }
        let made = self.gpu.buffer(CHUNK, BufferUsages::COPY_SRC | BufferUsages::COPY_DST)?;
        Ok(self.spare.get_or_init(|| made))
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
