// Every name here means something in C, OpenCL C or CUDA, or is not ASCII.
struct float4 { int: u32, long: u32, x: u32, größe: u32 }

const M_PI = 3u;
var<private> global = 5u;
var<private> threadIdx: u32;

fn get_global_id(char: u32) -> u32 { return char + 1; }
fn barrier(void: u32, unsigned: u32) -> u32 { return void * unsigned; }
fn printf(kernel: float4) -> u32 { return kernel.int + 2 * kernel.long + 3 * kernel.x + 4 * kernel.größe; }
fn main(uint: u32) -> u32 { return uint + M_PI + global; }

fn keywords(short: u32, double: u32) -> u32 {
    var local = get_global_id(short);
    var constant = barrier(local, double);
    var half = printf(float4(short, double, local, constant));
    var INT_MAX = main(half);
    threadIdx = INT_MAX;
    var size_t = threadIdx;
    return size_t;
}

// These stay apart only if no character is dropped or replaced by the same filler.
fn 面积(α: u32, β: u32) -> vec4u {
    var é = α + 1;
    var è = β + 2;
    var _e1 = α + 3;
    var _e1_ = β + 4;
    return vec4(é, è, _e1, _e1_);
}
