//! Calls into Rust, a lane at a time, for what is too rare or too long to be inline.

use super::{Access, Address, Inst, Num, Nums, Reg, Rounding, Signs};
use devpick_wgsl::ir::{Binary, Math, Type, Unary};

/// From the bits of two 64-bit operands to those of the result. It takes any, and never panics.
type Function = fn(u64, u64) -> u64;

/// Where generated code and [`each_lane`] meet, at the start of the scratch memory.
#[repr(C)]
struct Exchange {
    /// The results replace the first.
    operands: [[u64; 8]; 2],
    lanes: u32,
}

pub const EXCHANGE_BYTES: usize = size_of::<Exchange>().next_multiple_of(64);

in_kernel_abi!([#[allow(improper_ctypes_definitions, reason = "to generated code it is just an address")]]
    fn each_lane(function: Function, Exchange { operands: [first, second], lanes }: &mut Exchange) {
        // A value that the lanes agree on is computed once.
        let mut last = None;
        for (a, &b) in first.iter_mut().zip(&*second).take(*lanes as usize) {
            let same = last.filter(|&(operands, _)| operands == (*a, b));
            *a = last.insert(same.unwrap_or_else(|| ((*a, b), function(*a, b)))).1;
        }
    }
);

macro_rules! of_doubles {
    (|$x:ident, $y:pat_param| $body:expr) => {
        |a, b| {
            let ($x, $y) = (f64::from_bits(a), f64::from_bits(b));
            f64::to_bits($body)
        }
    };
    // The system's function is the faster, but on Windows it may be MinGW's `sin` or Wine's `exp2`, which are far off.
    ($method:ident or $function:ident) => {
        of_doubles!(|x, _| if cfg!(windows) { libm::$function(x) } else { x.$method() })
    };
}

impl<'a> Num<'a> {
    /// Floats of 32 bits are computed as doubles.
    fn call(self, other: Self, function: Function) -> Self {
        if self.ty == Type::F32 {
            let [a, b] = [self, other].map(|it| it.widen(Unary::Resize, Type::F64));
            return Self::narrow([0, 1].map(|half| a[half].call(b[half], function)), Unary::Resize, Type::F32);
        }
        let (code, field) = (self.code, |offset: usize| Address::at(Reg::SCRATCH, offset as i32));
        code.store(Access::Vector, field(0), self);
        code.store(Access::Vector, field(size_of::<[u64; 8]>()), other);
        let lanes = code.target.width() / 2;
        code.store(Access::Scalar(4), field(std::mem::offset_of!(Exchange, lanes)), code.int(lanes));
        code.push(Inst::Call(each_lane as *const () as usize, [code.long(function as usize as u64).reg, Reg::SCRATCH]));
        code.load(Access::Vector, self.ty, field(0))
    }

    /// `usual` if this mask, for lanes of that type, is set in all of them, and otherwise `rare`.
    pub(super) fn in_every_lane(self, lanes: Type, usual: impl FnOnce() -> Self, rare: impl FnOnce() -> Self) -> Self {
        let one = |it| Nums::from_elem(it, 1);
        self.code.usually(&[self.all(lanes)], || one(usual()), || one(rare()))[0]
    }

    /// `inline` where `is_usual`, and elsewhere `library`. So a lane's result does not depend on its neighbours.
    pub(super) fn inline_if(is_usual: Self, inline: Self, library: impl FnOnce() -> Self) -> Self {
        is_usual.in_every_lane(inline.integers().ty, || inline, || is_usual.select(inline, library()))
    }

    pub(super) fn library_math(self, function: Math) -> Self {
        let function: Function = match function {
            Math::Sin => of_doubles!(sin or sin),
            Math::Cos => of_doubles!(cos or cos),
            Math::Tan => of_doubles!(tan or tan),
            Math::Asin => of_doubles!(asin or asin),
            Math::Acos => of_doubles!(acos or acos),
            Math::Atan => of_doubles!(atan or atan),
            Math::Sinh => of_doubles!(sinh or sinh),
            Math::Cosh => of_doubles!(cosh or cosh),
            Math::Tanh => of_doubles!(tanh or tanh),
            // Rust's own lose their accuracy near 1, and overflow early.
            Math::Asinh => of_doubles!(|x, _| libm::asinh(x)),
            Math::Atanh => of_doubles!(|x, _| libm::atanh(x)),
            // libm gives a number for some negative arguments.
            Math::Acosh => of_doubles!(|x, _| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
            Math::Exp => of_doubles!(exp or exp),
            Math::Exp2 => of_doubles!(exp2 or exp2),
            Math::Log => of_doubles!(ln or log),
            Math::Log2 => of_doubles!(log2 or log2),
            Math::Rsqrt => of_doubles!(|x, _| x.sqrt().recip()),
        };
        self.call(self, function)
    }

    pub(super) fn library_binary(self, op: Binary, other: Self) -> Self {
        let function: Function = match op {
            Binary::Pow => of_doubles!(|x, y| x.powf(y)),
            Binary::Rem => of_doubles!(|x, y| x % y),
            _ => of_doubles!(|y, x| y.atan2(x)),
        };
        self.call(other, function)
    }

    pub(super) fn library_quotient(self, divisor: Self) -> Self {
        self.call(divisor, |a, b| a / b.max(1))
    }

    pub(super) fn library_integer(self, is_signed: bool) -> Self {
        let [signed, unsigned]: [Function; 2] =
            [|a, _| f64::from_bits(a) as i64 as u64, |a, _| f64::from_bits(a) as u64];
        self.call(self, if is_signed { signed } else { unsigned })
    }

    /// `|a| - q * |b|` is the exact remainder if it is fused, and lies in `0..|b|`. The library has the other cases.
    pub(super) fn float_remainder(self, divisor: Self) -> Self {
        let library = || self.library_binary(Binary::Rem, divisor);
        if !self.code.target.has_fma() {
            return library();
        }
        let (x, y) = (self.abs(), divisor.abs());
        let rest = (x / y).round(Rounding::TowardsZero).fused(Signs::MinusProduct, y, x);
        Self::inline_if(rest.equals(rest.abs()) & rest.lt(y), rest.abs() | (self ^ x), library)
    }
}
