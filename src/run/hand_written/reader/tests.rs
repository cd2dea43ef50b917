use crate::{Access, CSource, DataType, Kernel, Result, Scalar};
use std::fs;

fn build(source: CSource) -> Result<Kernel> {
    // SAFETY: these kernels are never launched.
    unsafe { source.build() }
}

/// Each parameter as its name, how it is passed, its numbers and the size of one element.
fn parameters(source: CSource) -> String {
    let kernel = build(source).unwrap();
    let describe = |it: &crate::Parameter| {
        let mark = match it.access {
            _ if it.local_stride.is_some() => "@",
            Access::Uniform => "=",
            Access::Read => "&",
            Access::ReadWrite => "*",
        };
        let numbers = it.layout.scalar.filter(|_| mark != "@").map_or("", Scalar::as_str);
        format!("{}{mark}{numbers}/{}", it.name, it.local_stride.unwrap_or(it.layout.element_size))
    };
    Vec::from_iter(kernel.signature().parameters.iter().map(describe)).join(" ")
}

fn opencl(text: &str) -> String {
    parameters(CSource::opencl(text, ""))
}

fn cuda(text: &str) -> String {
    parameters(CSource::cuda(text, ""))
}

#[test]
fn plain_parameters() {
    assert_eq!(
        opencl(
            "kernel void k(unsigned a, const long b, __global float const *restrict c, global double *const d,
             __constant int4 e[], __local float2* f, float3 g, global uchar4* h, short i, global void* j) {}"
        ),
        "a=u32/4 b=i64/8 c&f32/4 d*f64/8 e&i32/16 f@/8 g=f32/16 h*/4 i=/2 j*/1"
    );
    assert_eq!(
        cuda("__global__ void k(size_t a, unsigned long long int b, const float3* __restrict__ c, bool, int local) {}"),
        "a=u64/8 b=u64/8 c&f32/12 _3=/1 local=i32/4"
    );
    assert_eq!(opencl("void kernel k(void) {}"), "");
}

#[test]
fn macros_conditions_and_typedefs_are_followed() {
    let text = "#ifdef __OPENCL_VERSION__\r\n# define pglobal \\\r\n global\r\ntypedef int int32_t;\r\n#else\r\n#define pglobal oops\r\n#endif
        #define PASTE(a, b) a ## b
        #define VECTOR(type, n) PASTE(type, n)
        #define CALL(f, ...) f(__VA_ARGS__)
        #define self self
        #if defined(WIDE) && WIDE * 2 > (1 << 2) ? 1 : 0
        typedef double real;
        #elif !defined NARROW
        typedef float real;
        #else
        typedef half real;
        #endif
        typedef pglobal const real* Input;
        constant char text[] = \"kernel void no() { /*\";
        static real helper(real x) { return x == '}' ? 0 : x; }
        #define NAME first
        kernel void NAME(int32_t n, Input x) {}
        #undef NAME
        #define NAME PASTE(sec, ond)
        kernel void NAME(CALL(VECTOR, float, 4) self) {}";
    let read = |entry, option| parameters(CSource::opencl(text, entry).option(option));
    assert_eq!(read("first", "-DWIDE=2"), "n=i32/4 x&f32/4");
    assert_eq!(read("first", "-cl-mad-enable -D WIDE=0x3"), "n=i32/4 x&f64/8");
    assert_eq!(read("first", "-DNARROW -DWIDE=9 -UWIDE"), "n=i32/4 x&f16/2");
    assert_eq!(read("second", ""), "self=f32/16");
}

#[test]
fn structs_are_laid_out_as_their_language_does() {
    let types = "typedef struct Inner Inner; struct Inner { char flag; float3 at; };
        typedef struct { int a[2 * 3], b; } Ints; typedef struct s { Inner inner[2]; double w; } Outer;";
    let offsets = |source| {
        let kernel = build(source).unwrap();
        let all = kernel.signature().structs.iter();
        Vec::from_iter(all.map(|(name, it)| (name.clone(), it.members.last().unwrap().offset, it.size)))
    };
    let in_opencl = [("Inner".into(), 16, 32), ("Outer".into(), 64, 80)];
    let in_cuda = [("Inner".into(), 4, 16), ("Outer".into(), 32, 40)];
    assert_eq!(offsets(CSource::opencl(&format!("{types} kernel void k(global Outer* x) {{}}"), "")), in_opencl);
    assert_eq!(offsets(CSource::cuda(&format!("{types} __global__ void k(Outer x) {{}}"), "")), in_cuda);
    assert_eq!(opencl(&format!("{types} kernel void k(global const Ints* x, struct s y) {{}}")), "x&i32/28 y=/80");
}

#[test]
fn what_has_no_sure_layout_is_bytes() {
    for definition in [
        "typedef union { int a; float b; } T;",
        "typedef struct __attribute__((packed)) { char a; int b; } T;",
        "typedef struct { char a; int b; } __attribute__((aligned(32))) T;",
        "#pragma pack(1)\ntypedef struct { char a; int b; } T;",
        "typedef struct { int a : 3, b : 4; } T;",
        "typedef struct { int* a; } T;",
        "struct T { int a; int get() { return a; } };",
        "struct T { union { int a; float b; }; int c; };",
        "struct B { int a; }; struct T : B { int b; };",
        "enum { N = 4 }; struct T { int a[N]; };",
        "enum class T : char { A };",
    ] {
        assert_eq!(cuda(&format!("{definition}\n__global__ void k(T* x) {{}}")), "x*/1", "{definition}");
        let by_value = build(CSource::cuda(&format!("{definition}\n__global__ void k(T x) {{}}"), ""));
        assert!(by_value.unwrap_err().to_string().contains("`x` is a `T`, whose layout is not known"));
    }
}

#[test]
fn cuda_has_scopes_blocks_and_dynamic_shared_memory() {
    let text = "extern __shared__ float2 tile[]; using real = float;
        template <class T> __device__ T twice(T x) { return x + x; }
        namespace a { extern \"C\" { __global__ void __launch_bounds__(64, 2) one(real* x) { tile[0].x = 1; } } }
        __global__ void two(std::int32_t n = 3) { extern __shared__ int own[]; own[threadIdx.y] = n; }
        __global__ void three() { __shared__ int fixed[4]; }";
    for (entry, expected, size) in
        [("a::one", "x*f32/4 tile@/8", [64, 1, 1]), ("two", "n=i32/4 own@/4", [16, 16, 1]), ("three", "", [256, 1, 1])]
    {
        assert_eq!(parameters(CSource::cuda(text, entry)), expected);
        assert_eq!(build(CSource::cuda(text, entry)).unwrap().signature().workgroup_size, size);
    }
}

#[test]
fn shared_memory_is_found_through_functions_and_structs() {
    let text = "extern __shared__ float s[]; __device__ void f() { s[0] = 1; } __device__ void g() { f(); g(); }
        template <class T> struct Shared { __device__ operator T*() { extern __shared__ int words[]; return words; } };
        __global__ void called() { g(); }
        __global__ void sample() { float* x = Shared<float>(); }
        __global__ void hidden(float s) { s += 1; }";
    let read = |entry| parameters(CSource::cuda(text, entry));
    assert_eq!(["called", "sample", "hidden"].map(read), ["s@/4", "words@/4", "s=f32/4"]);
}

#[test]
fn templates_and_rival_names_have_no_layout() {
    let text = "namespace a { typedef float T; } namespace b { typedef int T; }
        __global__ void k(const Pair<int, Of<float>>* x, complex<float> const* y, a::T* z, int n) {}";
    assert_eq!(cuda(text), "x&/1 y&/1 z*/1 n=i32/4");
}

#[test]
fn the_version_of_opencl_c_is_the_one_asked_for() {
    let text = "kernel void k(\n#if __OPENCL_C_VERSION__ >= CL_VERSION_2_0\nlong\n#else\nint\n#endif\nn) {}";
    let read = |option| parameters(CSource::opencl(text, "").option(option));
    assert_eq!(["", "-cl-std=CL2.0"].map(read), ["n=i32/4", "n=i64/8"]);
}

#[test]
fn opencl_workgroups_are_free_unless_required() {
    let size = |kernel: Kernel| (kernel.signature().workgroup_size, kernel.signature().has_free_workgroup_size);
    let free = CSource::opencl("kernel void k() {}", "k");
    assert_eq!(size(build(free.clone()).unwrap()), ([1; 3], true));
    // SAFETY: it is never launched.
    let fixed = unsafe { free.declaration().unwrap().workgroup_size([4, 2, 1]).build([free]) };
    assert_eq!(size(fixed.unwrap()), ([4, 2, 1], false));
    let tiled = CSource::opencl("kernel void k() { local float tile[64]; }", "k");
    assert_eq!(size(build(tiled).unwrap()), ([64, 1, 1], false));
    let required = CSource::opencl("kernel __attribute__((reqd_work_group_size(N * 2, 1, 1))) void k() {}", "k");
    assert_eq!(size(build(required.option("-DN=16")).unwrap()), ([32, 1, 1], false));
}

#[test]
fn doubles_are_needed_unless_the_source_can_do_without() {
    let needs = |text| build(CSource::opencl(text, "")).unwrap().needs().f64;
    assert!(needs("kernel void k(global float* x) { double2 y; }"));
    assert!(!needs("#if 0\ndouble y;\n#endif\nkernel void k(global float* x) {} // double"));
    assert!(!needs("#ifdef cl_khr_fp64\ndouble helper() {}\n#endif\nkernel void k(global float* x) {}"));
    assert!(needs("#ifdef cl_khr_fp64\n#define T double\n#endif\nkernel void k(global T* x) {}"));
}

#[test]
fn a_length_is_no_parameter() {
    let source = CSource::opencl("kernel void k(global ushort* x, uint n) {}", "k").length_at(1, "x");
    assert_eq!(parameters(source.clone()), "x*/2");
    let kernel = build(source).unwrap();
    let shorts = &kernel.signature().parameters[0];
    assert!(matches!(&shorts.ty, Some(DataType::Array { stride: 2, .. })));
    shorts.check_type(Access::ReadWrite, crate::run::element::element_of::<u16>()).unwrap();
}

#[test]
fn a_file_includes_its_neighbours() {
    let folder = tempfile::Builder::new().prefix("two words").tempdir().unwrap();
    fs::write(folder.path().join("real.h"), "#pragma once\n#include \"real.h\"\ntypedef double real;").unwrap();
    fs::write(folder.path().join("loop.h"), "#include \"loop.h\"").unwrap();
    let source = |name: &str, text: &str| {
        fs::write(folder.path().join(name), text).unwrap();
        CSource::from_file(folder.path().join(name))
    };
    let fit =
        source("Fit.CL", "\u{feff}#include <stdio.h>\r\n#include \"real.h\"\r\nkernel void k(real x) {}").unwrap();
    assert_eq!((&*parameters(fit.clone()), build(fit).unwrap().name()), ("x=f64/8", "Fit"));
    let error = build(source("loop.cu", "#include \"loop.h\"").unwrap()).unwrap_err().to_string();
    assert!(error.contains("loop.cu: its includes are nested"), "{error}");
    assert!(source("fit.c", "").unwrap_err().to_string().contains("(.cl)"));
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let bomb: String = (0..40).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)).chain(["M0".into()]).collect();
    let nested = format!("#define F(x) x\n{}{}", "F(".repeat(300), ")".repeat(300));
    for (text, entry, cause) in [
        ("void f() {}", "", "defines no kernel"),
        ("__global__ void a() {} __global__ void b() {}", "", "name the entry point: a, b"),
        ("__global__ void a() {}", "c", "no kernel `c`; it has a"),
        ("__global__ void a(int) {} __global__ void a(float) {}", "a", "several kernels named `a`"),
        ("template <class T> __global__ void a(T x) {}", "a", "is a template"),
        (&bomb, "", "expand to more than"),
        (&nested, "", "nested more than 200 deep"),
    ] {
        let error = build(CSource::cuda(text, entry)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn no_jumble_of_tokens_panics() {
    let words = "kernel void k ( ) { } [ ] ; , * struct typedef enum T int unsigned float3 # ## define if else endif \n \n \
                 defined F ... \" ' /* */ // \\ = : :: 0 4294967295 é namespace extern __attribute__ using local";
    let (words, mut random) = (Vec::from_iter(words.split(' ')), fastrand::Rng::with_seed(1));
    let mut jumble = || Vec::from_iter((0..random.usize(..12)).map(|_| words[random.usize(..words.len())])).join(" ");
    let text = |_| format!("{}\n#define F({}) {}\n;kernel void k({}) {{}}", jumble(), jumble(), jumble(), jumble());
    let texts: Vec<_> = (0..20_000).map(text).collect();
    let read = texts.iter().filter(|text| build(CSource::opencl(text, "")).is_ok()).count();
    assert!(read > 500, "only {read} were read");
}
