// Names that mean something to Rust, to Markdown or to the generated code. ``` [not a link] <b>

struct Kernels { box: u32, dyn: vec2u, _padding0: u32 }
struct Option { Some: u32 }
struct Result { kernels: Kernels }
struct P { R: u32 }
struct R { P: P }
struct lower_case { mixedCase: u32, 面积: u32 }
struct Main { in: u32 }

const open = 1u;
const context = 2u;
const lower = 3.14159f;

override box = 4u;

@group(0) @binding(0) var<uniform> in: Main;
@group(0) @binding(1) var<storage, read> Ok: Result;
@group(0) @binding(2) var<storage, read_write> dyn: R;

@compute @workgroup_size(1) fn main() { dyn.P.R = in.in + Ok.kernels.dyn.y + open + context + box; }
@compute @workgroup_size(1) fn kernels() {}
@compute @workgroup_size(1) fn two_words() {}
@compute @workgroup_size(1) fn twoWords() {}
