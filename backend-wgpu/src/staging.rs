//! Mappable buffers that copies to and from the host are staged through.

use crate::mapping::{read_mapped, with_mapped};
use crate::{gpu::Gpu, memory::WORD, stream::Stream};
use devpick_core::{Result, fail};
use devpick_host::staging::{self, CHUNKS, StagedCopy};
use wgpu::{BufferUsages, MapMode};

const SMALLEST_CHUNK_BYTES: usize = 64 << 10;

/// A buffer that the host can map, and the submission that last used it.
struct Chunk {
    buffer: wgpu::Buffer,
    last_use: Option<wgpu::SubmissionIndex>,
}

impl Chunk {
    /// Chunks grow with the copies, since making a large one takes longer than a small program runs.
    fn of_at_least<'a>(
        chunk: &'a mut Option<Self>,
        bytes: usize,
        gpu: &Gpu,
        usage: BufferUsages,
    ) -> Result<&'a mut Self> {
        match chunk.take().filter(|chunk| chunk.buffer.size() >= bytes as u64) {
            Some(old) => Ok(chunk.insert(old)),
            None => {
                let buffer = gpu.buffer(bytes.next_power_of_two().max(SMALLEST_CHUNK_BYTES), usage)?;
                Ok(chunk.insert(Self { buffer, last_use: None }))
            }
        }
    }
}

/// The chunks of each direction, made on first use.
#[derive(Default)]
pub struct Staging {
    up: [Option<Chunk>; CHUNKS],
    down: [Option<Chunk>; CHUNKS],
}

/// Every offset is that of a word. So is the end of what is sent; a request is rounded up to one.
pub struct MappedCopy<'a> {
    pub gpu: &'a Gpu,
    pub stream: &'a mut Stream,
    pub staging: &'a mut Staging,
    pub buffer: &'a wgpu::Buffer,
}

impl StagedCopy for MappedCopy<'_> {
    fn send(&mut self, chunk: usize, offset: usize, data: &[u8]) -> Result<()> {
        let Self { gpu, stream, staging, .. } = self;
        let usage = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
        let chunk = Chunk::of_at_least(&mut staging.up[chunk], data.len(), gpu, usage)?;
        with_mapped(gpu, (&chunk.buffer, chunk.last_use.as_ref()), (MapMode::Write, data.len()), |slice| {
            let mut view = slice.get_mapped_range_mut()?;
            let mut rest = view.slice(..);
            staging::copy_with(
                data,
                |bytes| rest.split_off(..bytes).unwrap_or_default(),
                |mut to, from| to.copy_from_slice(from),
            );
            Ok(())
        })?;
        stream.copy(gpu, (&chunk.buffer, 0), (self.buffer, offset), data.len())?;
        stream.flush(gpu).map(|()| chunk.last_use = stream.last_submission())
    }

    fn request(&mut self, chunk: usize, offset: usize, bytes: usize) -> Result<()> {
        let Self { gpu, stream, staging, .. } = self;
        let (bytes, usage) = (bytes.next_multiple_of(WORD), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let chunk = Chunk::of_at_least(&mut staging.down[chunk], bytes, gpu, usage)?;
        stream.copy(gpu, (self.buffer, offset), (&chunk.buffer, 0), bytes)?;
        stream.flush(gpu).map(|()| chunk.last_use = stream.last_submission())
    }

    fn receive(&mut self, chunk: usize, into: &mut [u8]) -> Result<()> {
        let Some(chunk) = &self.staging.down[chunk] else { fail!(Driver, "a staging buffer is missing") };
        read_mapped(self.gpu, &chunk.buffer, chunk.last_use.as_ref(), into)
    }
}
