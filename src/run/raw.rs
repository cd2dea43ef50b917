//! The raw APIs' handles behind a context and its buffers.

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

        /// The stream that all work is queued on.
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
