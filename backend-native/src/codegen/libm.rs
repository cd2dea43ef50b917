//! Calls into Rust's own mathematics, for the functions that are not worth inlining.

use super::Emitter;
use cranelift_codegen::ir::{self as cl, AbiParam, InstBuilder};
use devpick_wgsl::ir::{Binary, Math, Type};
use libm::Libm;

/// The address of a C function that computes in `Float`, which is `f32` or `f64`.
macro_rules! shim {
    ($ty:expr, |$($operand:ident),*| $body:expr) => {{
        extern "C" fn single($($operand: f32),*) -> f32 { #[allow(dead_code)] type Float = f32; $body }
        extern "C" fn double($($operand: f64),*) -> f64 { #[allow(dead_code)] type Float = f64; $body }
        if $ty == Type::F32 { single as *const u8 } else { double as *const u8 }
    }};
}

/// The system's function is the faster, but a Windows program may get MinGW's `sin` or Wine's `exp2`, which are far off.
macro_rules! library {
    ($ty:expr, $method:ident or $function:ident) => {
        shim!($ty, |x| if cfg!(windows) { Libm::<Float>::$function(x) } else { x.$method() })
    };
}

impl Emitter<'_> {
    pub(super) fn call_unary(&mut self, function: Math, ty: Type, operands: &[cl::Value]) -> cl::Value {
        let address = match function {
            Math::Sin => library!(ty, sin or sin),
            Math::Cos => library!(ty, cos or cos),
            Math::Tan => library!(ty, tan or tan),
            Math::Asin => library!(ty, asin or asin),
            Math::Acos => library!(ty, acos or acos),
            Math::Atan => library!(ty, atan or atan),
            Math::Sinh => library!(ty, sinh or sinh),
            Math::Cosh => library!(ty, cosh or cosh),
            Math::Tanh => library!(ty, tanh or tanh),
            // Rust's own lose their accuracy near 1, and overflow early.
            Math::Asinh => shim!(ty, |x| Libm::<Float>::asinh(x)),
            Math::Atanh => shim!(ty, |x| Libm::<Float>::atanh(x)),
            // libm gives a number for some negative arguments.
            Math::Acosh => shim!(ty, |x| if x < 1.0 { Float::NAN } else { Libm::<Float>::acosh(x) }),
            Math::Exp => library!(ty, exp or exp),
            Math::Exp2 => library!(ty, exp2 or exp2),
            Math::Log => library!(ty, ln or log),
            Math::Log2 => library!(ty, log2 or log2),
            Math::Rsqrt => shim!(ty, |x| x.sqrt().recip()),
        };
        self.call(address, operands)
    }

    pub(super) fn call_binary(&mut self, op: Binary, ty: Type, operands: &[cl::Value]) -> cl::Value {
        let address = match op {
            Binary::Pow => shim!(ty, |x, y| x.powf(y)),
            Binary::Rem => shim!(ty, |x, y| x % y),
            _ => shim!(ty, |y, x| y.atan2(x)),
        };
        self.call(address, operands)
    }

    fn call(&mut self, address: *const u8, operands: &[cl::Value]) -> cl::Value {
        let float = AbiParam::new(self.type_of(operands[0]));
        let signature = cl::Signature {
            params: vec![float; operands.len()],
            returns: vec![float],
            call_conv: self.f.func.signature.call_conv,
        };
        let call = ins!(
            self,
            call_indirect(self.f.import_signature(signature), self.long(address.expose_provenance()), operands)
        );
        self.f.inst_results(call)[0]
    }
}
