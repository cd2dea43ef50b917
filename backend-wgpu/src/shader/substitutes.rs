//! WGSL for the operations that drivers give another meaning than devpick does.
//!
//! Drivers may assume that no float is NaN, and drop what is then redundant. So whatever must survive them is done on
//! the bits. Each text is one function of `a`, `b` and `c`, for scalars and vectors alike: see [`Substitute::text`].

use super::Driver;
use naga::{Arena, BinaryOperator, Expression, Handle, MathFunction as F, Scalar, ScalarKind};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Substitute {
    Math(F),
    Remainder,
    /// Mesa takes `f64(f32(x))` for `x`, and `f32(f16(x))` likewise, for a float or an integer.
    Narrow(Scalar),
    ToInteger(Scalar),
    /// With its operator. WGSL shifts modulo the width, but naga leaves that to the driver, and SwiftShader gives zero.
    Shift(&'static str),
}

impl Substitute {
    /// What an expression may need, and its operands.
    pub fn of(expressions: &Arena<Expression>, value: Handle<Expression>) -> Option<(Self, Vec<Handle<Expression>>)> {
        Some(match expressions[value] {
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                (Self::Math(fun), [Some(arg), arg1, arg2, arg3].into_iter().flatten().collect())
            }
            Expression::Binary { op: BinaryOperator::Modulo, left, right } => (Self::Remainder, vec![left, right]),
            Expression::Binary { right, .. } if matches!(expressions[right], Expression::Literal(_)) => return None,
            Expression::Binary { op: BinaryOperator::ShiftLeft, left, right } => (Self::Shift("<<"), vec![left, right]),
            Expression::Binary { op: BinaryOperator::ShiftRight, left, right } => {
                (Self::Shift(">>"), vec![left, right])
            }
            Expression::As { expr, target } if target.kind == ScalarKind::Float => (Self::Narrow(target), vec![expr]),
            Expression::As { expr, target } if target.kind != ScalarKind::Bool => (Self::ToInteger(target), vec![expr]),
            _ => return None,
        })
    }

    /// The function's parameters, of which it has as many as there are operands.
    pub fn parameters(self) -> &'static [&'static str] {
        match self {
            Self::Shift(_) => &["a: $T", "b: $U"],
            Self::Math(F::ExtractBits) => &["a: $T", "offset: u32", "count: u32"],
            Self::Math(F::InsertBits) => &["a: $T", "b: $T", "offset: u32", "count: u32"],
            _ => &["a: $T", "b: $T", "c: $T"],
        }
    }

    /// The function's body, for operands of this type, unless the driver can be left to itself.
    ///
    /// `$T` is the type of the operands and `$R` that of the result. `$F`, `$U` and `$L` have their shape, of `f32`,
    /// `u32` and `u64`. `$W` is the wider of `$T` and `$F`, or for an integer its form of 64 bits.
    pub fn text(self, scalar: Scalar, driver: Driver, makes_doubles: bool) -> Option<String> {
        let is_integer = matches!(scalar.kind, ScalarKind::Sint | ScalarKind::Uint);
        let is_misrounded = scalar == Scalar::F64 && driver.misrounds_doubles;
        Some(match self {
            Self::Shift(operator) => format!("return a {operator} (b & $U({}));", 8 * scalar.width - 1),
            // naga's SPIR-V extends by the sign of the new type.
            Self::ToInteger(Scalar::I64) if scalar == Scalar::U32 => "return $R($W(a));".into(),
            Self::ToInteger(Scalar::U64) if scalar == Scalar::I32 => "return $R($W(a));".into(),
            Self::Math(function) if matches!(scalar, Scalar::I64 | Scalar::U64) => long_bits(function)?,
            Self::Narrow(Scalar::F16) if is_integer => NARROW_TO_HALF.into(),
            Self::Narrow(Scalar::F32) if is_integer && makes_doubles => NARROW_TO_SINGLE.into(),
            _ if scalar.kind != ScalarKind::Float => return None,
            Self::Remainder => REMAINDER.into(),
            Self::Narrow(target) if target.width >= scalar.width => return None,
            Self::Narrow(Scalar::F32) => NARROW_TO_SINGLE.into(),
            Self::Narrow(_) => NARROW_TO_HALF.into(),
            Self::Math(F::Min | F::Max | F::Clamp | F::Saturate) if driver.passes_over_nan => return None,
            Self::Math(F::Min) => format!("return {};", bound("min", "a", "b")),
            Self::Math(F::Max) => format!("return {};", bound("max", "a", "b")),
            Self::Math(F::Clamp) => format!("let x = {}; return {};", bound("max", "a", "b"), bound("min", "x", "c")),
            Self::Math(F::Saturate) => format!("return select(saturate(a), $T(), {});", is_nan("a")),
            Self::Math(F::Asinh) => odd(&[ASINH, LOG_OF_ONE_MORE, OR_LOG_OF_TWICE]),
            Self::Math(F::Acosh) => odd(&[ACOSH, LOG_OF_ONE_MORE, OR_LOG_OF_TWICE, OR_NAN_BELOW_ONE]),
            Self::Math(F::Atanh) => odd(&["let t = 2.0 * x / (1.0 - x);", LOG_OF_ONE_MORE, "y *= 0.5;"]),
            Self::Math(F::Sinh) => odd(&[SMALL_SINH, LARGE_SINH]),
            Self::Math(F::Tanh) => odd(&[SMALL_SINH, TANH]),
            Self::ToInteger(_) | Self::Math(F::Trunc) if is_misrounded => format!("{TRUNCATE} return $R(whole);"),
            Self::Math(F::Modf) if is_misrounded => format!("{TRUNCATE} return $R(a - whole, whole);"),
            Self::Math(F::Round) if is_misrounded => ROUND.into(),
            _ => return None,
        })
    }
}

/// Vulkan has these only for 32 bits. With more, naga panics, and a driver may fail or use the low half.
fn long_bits(function: F) -> Option<String> {
    let halves = |of: &str| format!("let low = $U({of}); let high = $U({of} >> $U(32u));");
    let leading = "$R(select(countLeadingZeros(high), countLeadingZeros(low) + 32u, high == $U()))";
    let trailing = "$R(select(countTrailingZeros(low), countTrailingZeros(high) + 32u, low == $U()))";
    let field = "let start = min(offset, 64u); let rest = 64u - min(count, 64u - start);";
    let (before, result) = match function {
        F::CountOneBits => (halves("a"), "$R(countOneBits(low) + countOneBits(high))".into()),
        F::CountLeadingZeros => (halves("a"), leading.into()),
        F::CountTrailingZeros => (halves("a"), trailing.into()),
        F::FirstLeadingBit => (halves("select(a, ~a, a < $T())"), format!("$R(63) - {leading}")),
        F::FirstTrailingBit => (halves("a"), format!("select({trailing}, ~$R(), a == $T())")),
        F::ReverseBits => (halves("a"), "$R(($L(reverseBits(low)) << $U(32u)) | $L(reverseBits(high)))".into()),
        F::ExtractBits => (field.into(), "select((a << $U(rest - start)) >> $U(rest), $R(), rest == 64u)".into()),
        F::InsertBits => (
            format!("{field} let mask = $T((~$L() >> $U(rest)) << $U(start));"),
            "select((a & ~mask) | ((b << $U(start)) & mask), a, rest == 64u)".into(),
        ),
        _ => return None,
    };
    Some(format!("{before} return {result};"))
}

fn is_nan(x: &str) -> String {
    format!("(bitcast<$U>($F({x})) & $U(0x7fffffffu)) > $U(0x7f800000u)")
}

fn bound(function: &str, a: &str, b: &str) -> String {
    format!("select(select({function}({a}, {b}), {b}, {}), {a}, {})", is_nan(a), is_nan(b))
}

/// `steps` make `y` of `x`, which is `a` without its sign. Drivers use the textbook formulas, which cancel near 0 and 1
/// and overflow early.
fn odd(steps: &[&str]) -> String {
    let signed = "$T(bitcast<$F>(bitcast<$U>(y) | (bitcast<$U>($F(a)) & $U(0x80000000u))))";
    format!("let x = abs($F(a)); {} return {signed};", steps.concat())
}

const ASINH: &str = "let t = x + x * x / (1.0 + sqrt(1.0 + x * x));";
const ACOSH: &str = "let t = (x - 1.0) + sqrt((x - 1.0) * (x + 1.0));";
const OR_LOG_OF_TWICE: &str = "y = select(y, log(x) + 0.69314718, x > $F(4096));";
const OR_NAN_BELOW_ONE: &str = "y = select(y, bitcast<$F>(bitcast<$U>(x) | $U(0x7fc00000u)), a < $T(1));";

/// `log` has only absolute accuracy near 1, so there this is the series of `2 atanh(s)`.
const LOG_OF_ONE_MORE: &str = "
    let s = t / (2.0 + t);
    let z = s * s;
    let series = 2.0 + z * (2.0 / 3.0 + z * (2.0 / 5.0 + z * (2.0 / 7.0 + z * (2.0 / 9.0))));
    var y = select(log(1.0 + t), s * series, abs(t) < $F(0.5));";

const SMALL_SINH: &str = "let z = x * x; let small = x * (1.0 + z * (1.0 / 6.0 + z * (1.0 / 120.0 + z / 5040.0)));";
const LARGE_SINH: &str = "let y = select(select(sinh(x), exp(x - 1.0) * 1.3591409, x > $F(88)), small, x < $F(0.5));";
const TANH: &str = "
    let large = select(tanh(x), $F(1), x > $F(10));
    let y = select(large, small * inverseSqrt(1.0 + small * small), x < $F(0.5));";

/// The plain formula can land on either side of `0..y`. Where `fma` is fused, each round is exact and gains 22 bits.
const REMAINDER: &str = "
    let x = abs($W(a));
    let y = abs($W(b));
    var r = fma(-floor(x / y), y, x);
    r = fma(-floor(r / y), y, r);
    r = select(r, r + y, r < $W());
    r = select(r, r - y, r >= y);
    r = select(r, $W(), (r < $W()) | (r >= y));
    return select($T(select(r, -r, a < $T())), a, x < y);";

/// That `min` changes only one NaN, into another.
const NARROW_TO_SINGLE: &str = "return bitcast<$F>(min(bitcast<$U>($F(a)), $U(0xfffffffeu)));";
/// Rounds to what an `f16` holds first, so that a conversion which is dropped would have changed nothing.
const NARROW_TO_HALF: &str = "
    let bits = bitcast<$U>($F(a));
    let normal = bitcast<$F>((bits + $U(0xfffu) + ((bits >> $U(13u)) & $U(1u))) & $U(0xffffe000u));
    let size = bits & $U(0x7fffffffu);
    let subnormal = round($F(a) * 16777216.0) / 16777216.0;
    let beyond = bitcast<$F>(select(bits, (bits ^ size) | $U(0x7f800000u), size < $U(0x7f800000u)));
    return $R(select(select(normal, subnormal, size < $U(0x38800000u)), beyond, size >= $U(0x477ff000u)));";

const TRUNCATE: &str = "let whole = select(floor(a), ceil(a), a < $T());";
/// Ties go to the even neighbour.
const ROUND: &str = "
    let below = floor(a);
    let is_odd = floor(below * 0.5) != below * 0.5;
    return select(below, ceil(a), (a - below > $T(0.5)) | ((a - below == $T(0.5)) & is_odd));";
