//! The raw APIs' handles behind a context and its buffers.

#[cfg(any(feature = "cuda", feature = "opencl", feature = "wgpu"))]
use crate::platforms::OneOf4;
use crate::{Auto, Buffer, Context};
use std::marker::PhantomData;

/// The handles of whichever API a [`Context<Auto>`] uses. They are valid while it lives, and are those that the
/// context of that one backend gives.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named as their API names them")]
pub enum RawContext<'a> {
    /// cudarc's context, and the stream that launches are queued on.
    #[cfg(feature = "cuda")]
    Cuda {
        context: &'a std::sync::Arc<crate::cudarc::driver::CudaContext>,
        stream: &'a std::sync::Arc<crate::cudarc::driver::CudaStream>,
    },
    /// The queue is in-order.
    #[cfg(feature = "opencl")]
    OpenCl {
        context: crate::opencl3::types::cl_context,
        device: crate::opencl3::types::cl_device_id,
        queue: crate::opencl3::types::cl_command_queue,
    },
    /// Call [`Context::fence`] first, or a submission overtakes launches that are still batched.
    #[cfg(feature = "wgpu")]
    Wgpu { device: &'a crate::wgpu::Device, queue: &'a crate::wgpu::Queue },
    /// It has none: it is the native backend, or devpick moved the device to a worker.
    #[non_exhaustive]
    None(PhantomData<&'a ()>),
}

/// The handle of a [`Buffer<T, Auto>`], to be used only while that lives.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum RawBuffer<'a> {
    /// The device pointer.
    #[cfg(feature = "cuda")]
    Cuda(crate::cudarc::driver::sys::CUdeviceptr),
    /// The `cl_mem`.
    #[cfg(feature = "opencl")]
    OpenCl(crate::opencl3::types::cl_mem),
    /// wgpu's buffer.
    #[cfg(feature = "wgpu")]
    Wgpu(&'a crate::wgpu::Buffer),
    /// It has none: it is empty, or its context has none.
    #[non_exhaustive]
    None(PhantomData<&'a ()>),
}

impl Context<Auto> {
    /// The handles of the API that was chosen, for work of the program's own on the same device.
    pub fn raw(&self) -> RawContext<'_> {
        match self.backend_context() {
            #[cfg(feature = "cuda")]
            Some(OneOf4::First(it)) => RawContext::Cuda { context: it.raw_context(), stream: it.raw_stream() },
            #[cfg(feature = "opencl")]
            Some(OneOf4::Second(it)) => {
                RawContext::OpenCl { context: it.raw_context(), device: it.raw_device(), queue: it.raw_queue() }
            }
            #[cfg(feature = "wgpu")]
            Some(OneOf4::Third(it)) => RawContext::Wgpu { device: it.device(), queue: it.queue() },
            _ => RawContext::None(PhantomData),
        }
    }
}

impl<T> Buffer<T, Auto> {
    /// Its handle in the API of [`Context::raw`].
    pub fn raw(&self) -> RawBuffer<'_> {
        match self.backend_memory() {
            #[cfg(feature = "cuda")]
            Some(OneOf4::First(memory)) => RawBuffer::Cuda(memory.raw() + self.span().offset as u64),
            #[cfg(feature = "opencl")]
            Some(OneOf4::Second(memory)) => RawBuffer::OpenCl(memory.raw()),
            #[cfg(feature = "wgpu")]
            Some(OneOf4::Third(memory)) => RawBuffer::Wgpu(memory.raw()),
            _ => RawBuffer::None(PhantomData),
        }
    }
}

#[cfg(any(feature = "cuda", feature = "opencl", feature = "wgpu"))]
impl<P: crate::Platform> crate::Context<P> {
    fn in_process(&self) -> &devpick_core::backend::ContextOf<P> {
        self.backend_context().expect("a backend that a program names runs in its process")
    }
}

#[cfg(feature = "opencl")]
mod opencl {
    use crate::opencl3::types::{cl_command_queue, cl_context, cl_device_id, cl_mem};
    use crate::{Buffer, Context, OpenCl};

    impl Context<OpenCl> {
        /// The `cl_context`, valid while this lives.
        pub fn raw_context(&self) -> cl_context {
            self.in_process().raw_context()
        }

        /// The `cl_device_id`.
        pub fn raw_device(&self) -> cl_device_id {
            self.in_process().raw_device()
        }

        /// The in-order `cl_command_queue`, valid while this lives.
        pub fn raw_queue(&self) -> cl_command_queue {
            self.in_process().raw_queue()
        }
    }

    impl<T> Buffer<T, OpenCl> {
        /// The `cl_mem`, to be used only while this lives. An empty buffer has none.
        pub fn raw(&self) -> Option<cl_mem> {
            self.backend_memory().map(|memory| memory.raw())
        }
    }
}

#[cfg(feature = "wgpu")]
mod wgpu {
    use crate::{Buffer, Context, Wgpu, wgpu};

    impl Context<Wgpu> {
        /// wgpu's device. Unless it is the application's own, an error that no scope catches fails this context.
        pub fn raw_device(&self) -> &wgpu::Device {
            self.in_process().device()
        }

        /// wgpu's queue. Call [`Context::finish`] first, or a submission overtakes launches that are still batched.
        pub fn raw_queue(&self) -> &wgpu::Queue {
            self.in_process().queue()
        }
    }

    impl<T> Buffer<T, Wgpu> {
        /// wgpu's buffer, to be used only while this lives. An empty buffer has none.
        pub fn raw(&self) -> Option<&wgpu::Buffer> {
            self.backend_memory().map(|memory| memory.raw())
        }
    }
}

#[cfg(feature = "cuda")]
mod cuda {
    use crate::cudarc::driver::{CudaContext, CudaStream, sys::CUdeviceptr};
    use crate::{Buffer, Context, Cuda};
    use std::sync::Arc;

    impl Context<Cuda> {
        /// cudarc's context.
        pub fn raw_context(&self) -> &Arc<CudaContext> {
            self.in_process().raw_context()
        }

        /// The stream that launches are queued on, as is all work on a buffer whose pointer has been asked for.
        pub fn raw_stream(&self) -> &Arc<CudaStream> {
            self.in_process().raw_stream()
        }
    }

    impl<T> Buffer<T, Cuda> {
        /// The device pointer, to be used only while this lives. An empty buffer has none.
        pub fn raw(&self) -> Option<CUdeviceptr> {
            self.backend_memory().map(|memory| memory.raw())
        }
    }
}
