//! The front end for WGSL kernels.
