//! How each dialect spells things. CUDA is given OpenCL's names for the integer types.

use crate::ir::{Atomic, Binary, Cell, Input, Space, Type, Unary};

/// The language to emit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// OpenCL C 1.2. Drivers with 1.1 accept it too.
    OpenCl,
    /// CUDA C, with no headers, as NVRTC takes it.
    Cuda,
}

/// A call to a function that the output must first define.
pub(super) struct Helper {
    pub name: String,
    pub definition: String,
}

impl Dialect {
    fn pick<T>(self, opencl: T, cuda: T) -> T {
        if self == Self::OpenCl { opencl } else { cuda }
    }

    pub(super) fn prelude(self, uses_f64: bool, uses_wide_atomics: bool) -> String {
        if self == Self::Cuda {
            return "typedef unsigned char uchar;\ntypedef unsigned short ushort;\ntypedef unsigned int uint;\n".into();
        }
        let extensions = [("cl_khr_fp64", uses_f64), ("cl_khr_int64_base_atomics", uses_wide_atomics)];
        extensions
            .iter()
            .filter(|(_, used)| *used)
            .map(|(name, _)| format!("#pragma OPENCL EXTENSION {name} : enable\n"))
            .collect()
    }

    pub(super) fn kernel_header(self, [x, y, z]: [u32; 3]) -> String {
        self.pick(
            format!("__kernel __attribute__((reqd_work_group_size({x}, {y}, {z}))) void"),
            format!("extern \"C\" __global__ void __launch_bounds__({})", x * y * z),
        )
    }

    pub(super) fn value_type(self, ty: Type) -> &'static str {
        match ty {
            Type::Bool => "bool",
            Type::I32 => "uint",
            Type::I64 => self.pick("ulong", "unsigned long long"),
            Type::F32 => "float",
            Type::F64 => "double",
        }
    }

    pub(super) fn signed_type(self, ty: Type) -> &'static str {
        if ty == Type::I64 { self.pick("long", "long long") } else { "int" }
    }

    pub(super) fn cell_type(self, cell: Cell) -> &'static str {
        match cell {
            Cell::Bool | Cell::I8 => "uchar",
            Cell::I16 => "ushort",
            _ => self.value_type(cell.value_type()),
        }
    }

    /// What stands before the type of a pointer into `space`.
    pub(super) fn pointer_prefix(self, space: &Space) -> &'static str {
        match space {
            Space::Storage | Space::Uniform => self.pick("__global ", ""),
            Space::Workgroup => self.pick("__local ", ""),
            Space::Constant(_) => self.pick("__constant ", "const "),
            Space::Private => "",
        }
    }

    /// Declares an array in `space` that is aligned for any access.
    pub(super) fn array(self, space: &Space, element: &str, name: &str, length: u32) -> String {
        let storage = match space {
            Space::Workgroup => self.pick("__local ", "__shared__ "),
            Space::Constant(_) => self.pick("__constant ", "__device__ const "),
            _ => "",
        };
        self.pick(
            format!("{storage}{element} {name}[{length}] __attribute__((aligned(16)))"),
            format!("{storage}__align__(16) {element} {name}[{length}]"),
        )
    }

    pub(super) fn restrict(self) -> &'static str {
        self.pick(" restrict", " __restrict__")
    }

    pub(super) fn vector(self, vector_type: &str, components: &str) -> String {
        self.pick(format!("({vector_type})({components})"), format!("make_{vector_type}({components})"))
    }

    pub(super) fn barrier(self, storage: bool) -> &'static str {
        let opencl = if storage {
            "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
        } else {
            "barrier(CLK_LOCAL_MEM_FENCE);"
        };
        self.pick(opencl, "__syncthreads();")
    }

    pub(super) fn input(self, input: Input, size: [u32; 3]) -> String {
        let along = |function, variable, axis: usize| {
            self.pick(format!("(uint){function}({axis})"), format!("{variable}.{}", AXES[axis]))
        };
        match input {
            Input::LocalId(axis) => along("get_local_id", "threadIdx", axis),
            Input::GroupId(axis) => along("get_group_id", "blockIdx", axis),
            Input::GroupCount(axis) => along("get_num_groups", "gridDim", axis),
            Input::SubgroupId => format!("({}) / {}u", self.input(Input::LocalIndex, size), crate::ir::SUBGROUP_SIZE),
            Input::LocalIndex => {
                let [x, y, z] = [0, 1, 2].map(|axis| self.input(Input::LocalId(axis), size));
                format!("{x} + {}u * ({y} + {}u * {z})", size[0], size[1])
            }
        }
    }

    pub(super) fn wide_suffix(self) -> &'static str {
        self.pick("ul", "ull")
    }

    pub(super) fn multiply_high(self) -> &'static str {
        self.pick("mul_hi", "__umulhi")
    }

    /// A function of `math.h` on floats of type `ty`.
    pub(super) fn math(self, name: &str, ty: Type) -> String {
        format!("{name}{}", if ty == Type::F32 { self.pick("", "f") } else { "" })
    }

    /// The function that reads bits of another type as `to`.
    pub(super) fn bitcast(self, to: Type) -> &'static str {
        match to {
            Type::F32 => self.pick("as_float", "__uint_as_float"),
            Type::F64 => self.pick("as_double", "__longlong_as_double"),
            Type::I64 => self.pick("as_ulong", "(unsigned long long)__double_as_longlong"),
            _ => self.pick("as_uint", "__float_as_uint"),
        }
    }

    pub(super) fn helper(self, name: String, result: &str, parameters: &str, body: &str) -> Helper {
        let definition = format!(
            "{}{result} {name}({parameters}) {{\n    {}\n}}\n",
            self.pick("", "__device__ inline "),
            body.replace('\n', "\n    ")
        );
        Helper { name, definition }
    }

    /// The operations on bits that have no common spelling.
    pub(super) fn bit_helper(self, op: Unary, ty: Type) -> Helper {
        let (integer, bits) = (self.value_type(ty), ty.bits());
        let (parameter, wide) = (format!("{integer} x"), if ty == Type::I64 { "ll" } else { "" });
        match op {
            Unary::FromHalf => {
                let opencl = "ushort h = (ushort)x;\nreturn vload_half(0, (const half*)&h);";
                let cuda = "float f;\nasm(\"cvt.f32.f16 %0, %1;\" : \"=f\"(f) : \"h\"((ushort)x));\nreturn f;";
                self.helper("from_half".into(), "float", "uint x", self.pick(opencl, cuda))
            }
            Unary::ToHalf => {
                let opencl = "ushort h;\nvstore_half_rte(x, 0, (half*)&h);\nreturn h;";
                let cuda = "ushort h;\nasm(\"cvt.rn.f16.f32 %0, %1;\" : \"=h\"(h) : \"f\"(x));\nreturn h;";
                self.helper("to_half".into(), "uint", "float x", self.pick(opencl, cuda))
            }
            Unary::LeadingZeros => self.helper(
                format!("leading_zeros{bits}"),
                integer,
                &parameter,
                &self.pick("return clz(x);".into(), format!("return __clz{wide}(x);")),
            ),
            _ => {
                let opencl = "#if __OPENCL_C_VERSION__ >= 120\nreturn popcount(x);\n#else\nuint n = 0;\nfor (; x != 0; x &= x - 1) n++;\nreturn n;\n#endif";
                self.helper(
                    format!("count_ones{bits}"),
                    integer,
                    &parameter,
                    &self.pick(opencl.into(), format!("return __popc{wide}(x);")),
                )
            }
        }
    }

    /// A function of a pointer `p`, an operand `x` and, for an exchange with comparison, `expected`.
    pub(super) fn atomic_helper(self, op: Atomic, ty: Type, space: &Space) -> Helper {
        let (value, prefix, bits) = (self.value_type(ty), self.pointer_prefix(space), ty.bits());
        let signed = self.signed_type(ty);
        let (opencl, cuda) = match op {
            Atomic::Load => ("add", "Load"),
            Atomic::Exchange => ("xchg", "Exch"),
            Atomic::CompareExchange(_) => ("cmpxchg", "CAS"),
            Atomic::Update(Binary::And) => ("and", "And"),
            Atomic::Update(Binary::Or) => ("or", "Or"),
            Atomic::Update(Binary::Xor) => ("xor", "Xor"),
            Atomic::Update(Binary::Min | Binary::SignedMin) => ("min", "Min"),
            Atomic::Update(Binary::Max | Binary::SignedMax) => ("max", "Max"),
            Atomic::Update(_) => ("add", "Add"),
        };
        let is_signed = matches!(op, Atomic::Update(Binary::SignedMin | Binary::SignedMax));
        let function =
            self.pick(format!("{}_{opencl}", if bits == 64 { "atom" } else { "atomic" }), format!("atomic{cuda}"));
        let retry = |word: &str, exchange: &str, new: &str| {
            format!(
                "{word} old, seen = 0;\ndo {{\n    old = seen;\n    seen = {exchange}(({prefix}{word}*)p, old, {new});\n}} while (seen != old);\n"
            )
        };
        let body = match (self, op) {
            (Self::OpenCl, Atomic::Load) if ty.is_float() => {
                format!("return as_float(atomic_add(({prefix}uint*)p, 0u));")
            }
            (Self::OpenCl, Atomic::Update(_)) if ty.is_float() => {
                retry("uint", "atomic_cmpxchg", "as_uint(as_float(old) + x)") + "return as_float(old);"
            }
            // The base extension for 64 bits has only addition and exchange.
            (Self::OpenCl, Atomic::Update(op)) if bits == 64 && op != Binary::Add => {
                let new = match op {
                    Binary::And => "old & x".into(),
                    Binary::Or => "old | x".into(),
                    Binary::Xor => "old ^ x".into(),
                    _ => format!("(ulong){opencl}(({0})old, ({0})x)", if is_signed { signed } else { value }),
                };
                retry("ulong", "atom_cmpxchg", &new) + "return old;"
            }
            (_, Atomic::CompareExchange(_)) => format!("return {function}(p, expected, x);"),
            _ if is_signed => format!("return ({value}){function}(({prefix}{signed}*)p, ({signed})x);"),
            _ => format!("return {function}(p, x);"),
        };
        let kind = if ty.is_float() {
            'f'
        } else if is_signed {
            'i'
        } else {
            'u'
        };
        let name = format!(
            "{}_{}_{kind}{bits}",
            if *space == Space::Workgroup { "workgroup" } else { "buffer" },
            cuda.to_lowercase()
        );
        let expected =
            if matches!(op, Atomic::CompareExchange(_)) { format!(", {value} expected") } else { String::new() };
        self.helper(name, value, &format!("{prefix}{value}* p, {value} x{expected}"), &body)
    }
}

pub(super) const AXES: [char; 4] = ['x', 'y', 'z', 'w'];
