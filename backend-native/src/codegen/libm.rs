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

impl Emitter<'_> {
    pub(super) fn call_unary(&mut self, function: Math, ty: Type, operands: &[cl::Value]) -> cl::Value {
        let address = match function {
            Math::Sin => shim!(ty, |x| x.sin()),
            Math::Cos => shim!(ty, |x| x.cos()),
            Math::Tan => shim!(ty, |x| x.tan()),
            Math::Asin => shim!(ty, |x| x.asin()),
            Math::Acos => shim!(ty, |x| x.acos()),
            Math::Atan => shim!(ty, |x| x.atan()),
            Math::Sinh => shim!(ty, |x| x.sinh()),
            Math::Cosh => shim!(ty, |x| x.cosh()),
            Math::Tanh => shim!(ty, |x| x.tanh()),
            // Rust's own lose their accuracy near 1, and overflow early.
            Math::Asinh => shim!(ty, |x| Libm::<Float>::asinh(x)),
            Math::Atanh => shim!(ty, |x| Libm::<Float>::atanh(x)),
            // libm gives a number for some negative arguments.
            Math::Acosh => shim!(ty, |x| if x < 1.0 { Float::NAN } else { Libm::<Float>::acosh(x) }),
            Math::Exp => shim!(ty, |x| x.exp()),
            Math::Exp2 => shim!(ty, |x| x.exp2()),
            Math::Log => shim!(ty, |x| x.ln()),
            Math::Log2 => shim!(ty, |x| x.log2()),
            Math::Rsqrt => shim!(ty, |x| x.sqrt().recip()),
        };
        self.call(address, operands)
    }

    pub(super) fn call_binary(&mut self, op: Binary, ty: Type, operands: &[cl::Value]) -> cl::Value {
        self.call(if op == Binary::Pow { shim!(ty, |x, y| x.powf(y)) } else { shim!(ty, |y, x| y.atan2(x)) }, operands)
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
