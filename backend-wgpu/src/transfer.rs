//! Moves bytes at any offset and of any length, though wgpu moves only whole words.

use crate::memory::{WORD, WgpuMemory};
use crate::staging::{MappedCopy, Staging};
use crate::{gpu::Gpu, stream::Stream};
use devpick_core::Result;
use devpick_host::staging;
use std::ops::Range;

/// How much of a copy that passes through the host is held at a time.
const CHUNK: usize = 4 << 20;
/// Writes up to this size travel with the batch, and so neither submit nor wait.
const INLINE_BYTES: usize = 64 << 10;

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

    fn staged_copy<'a>(&'a mut self, buffer: &'a wgpu::Buffer) -> MappedCopy<'a> {
        MappedCopy { gpu: self.gpu, stream: self.stream, staging: self.staging, buffer }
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

    fn write_words(&mut self, buffer: &wgpu::Buffer, offset: usize, data: &[u8]) -> Result<()> {
        match data.len() {
            0 => Ok(()),
            1..=INLINE_BYTES => self.stream.write_inline(self.gpu, buffer, offset, data),
            _ => staging::upload(&mut self.staged_copy(buffer), offset, data),
        }
    }

    pub fn read(&mut self, buffer: &wgpu::Buffer, offset: usize, into: &mut [u8]) -> Result<()> {
        let [head, ..] = split(offset, into.len());
        let (head, rest) = into.split_at_mut(head.end);
        let copy = &mut self.staged_copy(buffer);
        if !head.is_empty() {
            let (mut word, skipped) = ([0; WORD], offset % WORD);
            staging::download(copy, offset - skipped, &mut word)?;
            head.copy_from_slice(&word[skipped..][..head.len()]);
        }
        staging::download(copy, offset + head.len(), rest)?;
        self.stream.note_finished(self.gpu)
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
