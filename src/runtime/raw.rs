//! The raw APIs' handles behind a context and its buffers.

#[cfg(feature = "opencl")]
mod opencl {
    use crate::opencl3::types::{cl_command_queue, cl_context, cl_device_id, cl_mem};
    use crate::{Buffer, Context, OpenCl};

    impl Context<OpenCl> {
        /// The `cl_context`, valid while this lives.
        pub fn raw_context(&self) -> cl_context {
            self.backend().raw_context()
        }

        /// The `cl_device_id`.
        pub fn raw_device(&self) -> cl_device_id {
            self.backend().raw_device()
        }

        /// The in-order `cl_command_queue`, valid while this lives.
        pub fn raw_queue(&self) -> cl_command_queue {
            self.backend().raw_queue()
        }
    }

    impl<T> Buffer<T, OpenCl> {
        /// The `cl_mem`, to be used only while this lives. An empty buffer has none.
        pub fn raw(&self) -> Option<cl_mem> {
            self.storage.memory.as_ref().map(|memory| memory.raw())
        }
    }
}

#[cfg(feature = "wgpu")]
mod wgpu {
    use crate::{Buffer, Context, Wgpu, wgpu};

    impl Context<Wgpu> {
        /// wgpu's device. Unless it is the application's own, an error that no scope catches fails this context.
        pub fn raw_device(&self) -> &wgpu::Device {
            self.backend().device()
        }

        /// wgpu's queue. Call [`Context::finish`] first, or a submission overtakes launches that are still batched.
        pub fn raw_queue(&self) -> &wgpu::Queue {
            self.backend().queue()
        }
    }

    impl<T> Buffer<T, Wgpu> {
        /// wgpu's buffer, to be used only while this lives. An empty buffer has none.
        pub fn raw(&self) -> Option<&wgpu::Buffer> {
            self.storage.memory.as_ref().map(|memory| memory.raw())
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
            self.backend().raw_context()
        }

        /// The stream that all work is queued on.
        pub fn raw_stream(&self) -> &Arc<CudaStream> {
            self.backend().raw_stream()
        }
    }

    impl<T> Buffer<T, Cuda> {
        /// The device pointer, to be used only while this lives. An empty buffer has none.
        pub fn raw(&self) -> Option<CUdeviceptr> {
            self.storage.memory.as_ref().map(|memory| memory.raw())
        }
    }
}
