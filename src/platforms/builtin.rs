//! The one list of devpick's own backends.

use super::{Union, one_of::OneOf4};
use devpick_core::Platform;
use std::any::TypeId;

macro_rules! with_feature {
    ($($feature:literal $name:ident $path:ty;)*) => {$(
        #[cfg(feature = $feature)]
        type $name = $path;
        #[cfg(not(feature = $feature))]
        type $name = super::one_of::Absent;
    )*};
}

with_feature! {
    "cuda" Cuda devpick_backend_cuda::Cuda;
    "opencl" OpenCl devpick_backend_opencl::OpenCl;
    "wgpu" Wgpu devpick_backend_wgpu::Wgpu;
    "native" Native super::native::ConfiguredNative;
}

/// Any one of them.
pub type Builtin = OneOf4<Cuda, OpenCl, Wgpu, Native>;

fn each() -> Vec<Builtin> {
    vec![
        #[cfg(feature = "cuda")]
        OneOf4::First(Cuda::new()),
        #[cfg(feature = "opencl")]
        OneOf4::Second(OpenCl::new()),
        #[cfg(feature = "wgpu")]
        OneOf4::Third(Wgpu::new()),
        #[cfg(feature = "native")]
        OneOf4::Fourth(Native::from_environment()),
    ]
}

pub fn builtin() -> Union<Builtin> {
    each().into_iter().fold(Union::new(None), Union::with)
}

/// Those through which a maker's own driver tells which cards its variables leave.
pub fn makers_compute() -> Union<Builtin> {
    let is_cuda_or_opencl = |platform: &Builtin| matches!(platform, OneOf4::First(_) | OneOf4::Second(_));
    each().into_iter().filter(is_cuda_or_opencl).fold(Union::new(None), Union::with)
}

/// In a worker that was started for one of them, serves it and never returns.
pub fn serve_builtin() {
    for platform in each() {
        if let [only] = &platform.backends()[..] {
            devpick_isolate::serve(only.backend.as_str(), || platform);
        }
    }
}

/// Whether `P` has no code but devpick's. A name cannot tell, since a wrapper keeps those of the backends inside.
pub fn is_builtin<P: Platform>() -> bool {
    let own = [
        TypeId::of::<super::Auto>(),
        TypeId::of::<Union<Builtin>>(),
        TypeId::of::<Cuda>(),
        TypeId::of::<OpenCl>(),
        TypeId::of::<Wgpu>(),
        #[cfg(feature = "native")]
        TypeId::of::<devpick_backend_native::Native>(),
    ];
    own.contains(&TypeId::of::<P>())
}
