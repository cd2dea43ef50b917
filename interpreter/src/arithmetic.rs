//! The IR's operations, each as a function that takes many lanes in one tight loop.
//!
//! Transcendental functions are worked in f64. All but `pow` are `libm`'s, and so give the same bits on every machine.

use crate::code::{Lane, Register};
use devpick_wgsl::ir::{Binary, Math, Type, Unary};
use half::f16;
use std::cell::Cell;

/// Computes the first register from the others in these lanes, which ascend. False if some case was undefined.
pub type Function = fn(&[Cell<u64>], [Register; 4], &[Lane]) -> bool;

#[inline(always)]
fn each(
    file: &[Cell<u64>],
    registers: [Register; 4],
    lanes: &[Lane],
    compute: impl Fn(u64, u64, u64) -> Option<u64>,
) -> bool {
    let (first, end) = (lanes[0] as usize, lanes[lanes.len() - 1] as usize + 1);
    let [to, a, b, c] = registers;
    let (to, a, b, c) = (&file[to..to + end], &file[a..a + end], &file[b..b + end], &file[c..c + end]);
    let mut is_defined = true;
    macro_rules! apply {
        ($lane:expr) => {
            match compute(a[$lane].get(), b[$lane].get(), c[$lane].get()) {
                Some(bits) => to[$lane].set(bits),
                None => is_defined = false,
            }
        };
    }
    // These are `while` loops because users' tests are built without optimisation, where iterators cost many calls.
    let mut at = 0;
    if end - first == lanes.len() {
        at = first;
        while at < end {
            apply!(at);
            at += 1;
        }
    } else {
        while at < lanes.len() {
            apply!(lanes[at] as usize);
            at += 1;
        }
    }
    is_defined
}

/// A [`Function`] of bits, which may use `?` for an undefined case.
macro_rules! lanewise {
    (|$a:pat_param| $body:expr) => {
        lanewise!(|$a, _, _| $body)
    };
    (|$a:pat_param, $b:pat_param| $body:expr) => {
        lanewise!(|$a, $b, _| $body)
    };
    (|$a:pat_param, $b:pat_param, $c:pat_param| $body:expr) => {
        |file, registers, lanes| {
            each(
                file,
                registers,
                lanes,
                #[inline(always)]
                |$a, $b, $c| Some($body),
            )
        }
    };
}

/// A [`Function`] whose operands are floats of type `$ty`.
macro_rules! of_floats {
    ($ty:expr, |$($operand:ident),*| $body:expr) => {
        if $ty == Type::F32 {
            lanewise!(|$($operand),*| { $(let $operand = f32::from_bits($operand as u32);)* Bits::bits($body) })
        } else {
            lanewise!(|$($operand),*| { $(let $operand = f64::from_bits($operand);)* Bits::bits($body) })
        }
    };
}

/// The same, worked in f64 whatever the type.
macro_rules! in_doubles {
    ($ty:expr, |$($operand:ident),*| $body:expr) => {
        if $ty == Type::F32 {
            lanewise!(|$($operand),*| { $(let $operand = float(Type::F32, $operand);)* Bits::bits($body as f32) })
        } else {
            lanewise!(|$($operand),*| { $(let $operand = f64::from_bits($operand);)* Bits::bits($body) })
        }
    };
}

/// What a register holds for a number.
trait Bits {
    fn bits(self) -> u64;
}

macro_rules! bits {
    ($($type:ty: |$value:ident| $bits:expr;)*) => {$(
        impl Bits for $type {
            #[inline(always)]
            fn bits(self) -> u64 {
                let $value = self;
                $bits
            }
        }
    )*};
}

bits! {
    bool: |flag| flag as u64;
    i32: |number| number as u32 as u64;
    u32: |number| number as u64;
    i64: |number| number as u64;
    u64: |number| number;
    f32: |number| number.to_bits() as u64;
    f64: |number| number.to_bits();
}

#[inline(always)]
pub fn float(ty: Type, bits: u64) -> f64 {
    if let Type::F32 = ty { f32::from_bits(bits as u32) as f64 } else { f64::from_bits(bits) }
}

pub const COPY: Function = lanewise!(|a| a);
pub const SELECT: Function = lanewise!(|condition, accept, reject| if condition != 0 { accept } else { reject });

pub fn fma(ty: Type) -> Function {
    of_floats!(ty, |a, b, c| a.mul_add(b, c))
}

pub fn unary(op: Unary, from: Type, to: Type) -> Function {
    use Type::{Bool, F32, F64, I32, I64};
    /// As the compiler folds it.
    macro_rules! exact {
        ($op:ident, $from:ident, $to:ident) => {
            lanewise!(|a| Unary::$op.evaluate($from, $to, a)? & $to.ones())
        };
    }
    match (op, from, to) {
        (Unary::Bitcast, ..) | (Unary::Resize, I32, I64) => COPY,
        (Unary::Not, Bool, _) => exact!(Not, Bool, Bool),
        (Unary::Not, I32, _) => exact!(Not, I32, I32),
        (Unary::Not, ..) => exact!(Not, I64, I64),
        (Unary::LeadingZeros, I32, _) => exact!(LeadingZeros, I32, I32),
        (Unary::LeadingZeros, ..) => exact!(LeadingZeros, I64, I64),
        (Unary::CountOnes, ..) => exact!(CountOnes, I64, I64),
        (Unary::SignExtend, ..) => exact!(SignExtend, I32, I64),
        (Unary::Resize, _, F32) => lanewise!(|a| (f64::from_bits(a) as f32).bits()),
        (Unary::Resize, _, F64) => lanewise!(|a| float(F32, a).bits()),
        (Unary::Resize, ..) => exact!(Resize, I64, I32),
        (Unary::Negate, ..) => of_floats!(from, |x| -x),
        (Unary::Abs, ..) => of_floats!(from, |x| x.abs()),
        (Unary::Floor, ..) => of_floats!(from, |x| x.floor()),
        (Unary::Ceil, ..) => of_floats!(from, |x| x.ceil()),
        (Unary::Trunc, ..) => of_floats!(from, |x| x.trunc()),
        (Unary::Round, ..) => of_floats!(from, |x| x.round_ties_even()),
        (Unary::Sqrt, ..) => of_floats!(from, |x| x.sqrt()),
        (Unary::Math(function), ..) => math(function, from),
        (Unary::FromSigned, I32, F32) => lanewise!(|a| (a as i32 as f32).bits()),
        (Unary::FromSigned, I32, _) => lanewise!(|a| (a as i32 as f64).bits()),
        (Unary::FromSigned, _, F32) => lanewise!(|a| (a as i64 as f32).bits()),
        (Unary::FromSigned, ..) => lanewise!(|a| (a as i64 as f64).bits()),
        (Unary::FromUnsigned, _, F32) => lanewise!(|a| (a as f32).bits()),
        (Unary::FromUnsigned, ..) => lanewise!(|a| (a as f64).bits()),
        (Unary::ToSigned, _, I32) => of_floats!(from, |x| x as i32),
        (Unary::ToSigned, ..) => of_floats!(from, |x| x as i64),
        (Unary::ToUnsigned, _, I32) => of_floats!(from, |x| x as u32),
        (Unary::ToUnsigned, ..) => of_floats!(from, |x| x as u64),
        (Unary::FromHalf, ..) => lanewise!(|a| f16::from_bits(a as u16).to_f32().bits()),
        (Unary::ToHalf, ..) => lanewise!(|a| f16::from_f32(f32::from_bits(a as u32)).to_bits().into()),
    }
}

fn math(function: Math, ty: Type) -> Function {
    macro_rules! from_libm {
        ($($function:ident $name:ident),*) => {
            match function {
                $(Math::$function => in_doubles!(ty, |x| libm::$name(x)),)*
                // libm gives a number for some negative arguments.
                Math::Acosh => in_doubles!(ty, |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
                Math::Rsqrt => in_doubles!(ty, |x| x.sqrt().recip()),
            }
        };
    }
    from_libm!(
        Sin sin, Cos cos, Tan tan, Asin asin, Acos acos, Atan atan, Sinh sinh, Cosh cosh, Tanh tanh,
        Asinh asinh, Atanh atanh, Exp exp, Exp2 exp2, Log log, Log2 log2
    )
}

/// `ty` is that of the operands.
pub fn binary(op: Binary, ty: Type) -> Function {
    macro_rules! of_integers {
        ($($op:ident)*) => {
            match (op, ty) {
                $((Binary::$op, Type::I64) => lanewise!(|a, b| Binary::$op.evaluate(Type::I64, a, b)?),
                (Binary::$op, _) => lanewise!(|a, b| Binary::$op.evaluate(Type::I32, a, b)? as u32 as u64),)*
                _ => unreachable!("{op:?} is not for an interpreter's {ty:?}"),
            }
        };
    }
    match op {
        _ if !ty.is_float() => of_integers!(
            Add Sub Mul MulHigh Div Rem SignedDiv SignedRem And Or Xor Shl Shr SignedShr
            Min Max SignedMin SignedMax Eq Ne Lt Le SignedLt SignedLe
        ),
        Binary::Add => of_floats!(ty, |x, y| x + y),
        Binary::Sub => of_floats!(ty, |x, y| x - y),
        Binary::Mul => of_floats!(ty, |x, y| x * y),
        Binary::Div => of_floats!(ty, |x, y| x / y),
        Binary::Rem => of_floats!(ty, |x, y| x % y),
        Binary::Min => of_floats!(ty, |x, y| if y < x || x.is_nan() { y } else { x }),
        Binary::Max => of_floats!(ty, |x, y| if y > x || x.is_nan() { y } else { x }),
        // `libm::pow` is hundreds of ulp off for a base near 1 and a huge exponent.
        Binary::Pow => in_doubles!(ty, |x, y| x.powf(y)),
        Binary::Atan2 => in_doubles!(ty, |y, x| libm::atan2(y, x)),
        Binary::Eq => of_floats!(ty, |x, y| x == y),
        Binary::Ne => of_floats!(ty, |x, y| x != y),
        Binary::Lt => of_floats!(ty, |x, y| x < y),
        Binary::Le => of_floats!(ty, |x, y| x <= y),
        _ => unreachable!("{op:?} is not for floats"),
    }
}

/// A function of two operands on one pair of them.
pub fn apply(function: Function, a: u64, b: u64) -> u64 {
    let file = [Cell::new(a), Cell::new(b)];
    function(&file, [0, 0, 1, 1], &[0]);
    file[0].get()
}
