// In f32, WGSL lets `sin` be off by 2^-11 and `log` by 2^-21, so nothing here calls those. Special values are tested
// first, by their bits, and steps that must stay apart have a `fence` between them.

const PI = 3.141592653589793;

fn from_bits(bits: u32) -> Number { return Number(bitcast<f32>(bits)); }
fn nan() -> Number { return from_bits(0x7fc00000u); }
fn infinity() -> Number { return from_bits(0x7f800000u); }
fn is_negative(x: Number) -> bool { return bitcast<i32>(f32(x)) < 0; }
fn is_odd(n: Number) -> bool { return floor(0.5 * n) != 0.5 * n; }
fn negated_if(negate: bool, x: Number) -> Number { return select(x, -x, negate); }

// The identity on finite numbers. A compiler cannot know that, so it cannot regroup sums across it.
fn fence(x: Number) -> Number { return min(x, LARGEST); }

fn minimum(a: Number, b: Number) -> Number { return select(a, b, isNan(b) | (!isNan(a) & (b < a))); }
fn maximum(a: Number, b: Number) -> Number { return select(a, b, isNan(b) | (!isNan(a) & (b > a))); }

// For |r| <= 1.7.
fn small_sine(r: Number) -> Number { return r + r * (r * r) * sine_fit(r * r); }

// sin(x + half_turns pi + shift), for a multiple of 1/4 and a shift below 0.1. Neither is rounded into x.
fn shifted_sine(x: Number, half_turns: Number, shift: Number) -> Number {
    let n = round(x * (1.0 / PI) + half_turns);
    let count = fence(n - half_turns);
    let r = fence(fence(fence(x - count * PI_HIGH) - count * PI_MIDDLE) - count * PI_LOW);
    return negated_if(is_odd(n), small_sine(clamp(r + shift, -1.7, 1.7)));
}

// sin(pi x)
fn sine_of_half_turns(x: Number) -> Number {
    let n = round(x);
    return negated_if(is_odd(n), small_sine(PI * fence(x - n)));
}

fn log1p(x: Number) -> Number {
    if isNan(x) || abs(x) < EPSILON { return x; }
    if x < -1.0 { return nan(); }
    if x == -1.0 { return -infinity(); }
    if isInf(x) { return x; }
    let sum = fence(1.0 + x);
    // What the sum has lost, times the logarithm's slope.
    return logarithm(sum) + (x - fence(sum - 1.0)) / min(sum, 1e30);
}

fn expm1(x: Number) -> Number {
    if isNan(x) || abs(x) < EPSILON { return x; }
    if abs(x) < 1.0 { return x + x * x * expm1_fit(x); }
    return exponential(x) - 1.0;
}

// An even power of two that keeps the squares of both in range, and its inverse. They round nothing.
fn rescaling_of(x: Number, y: Number) -> vec2<Number> {
    let larger = max(abs(x), abs(y));
    var scale = vec2<Number>(1.0, 1.0);
    if larger > SQUARES_FIT_BELOW { scale = vec2<Number>(1.0 / RESCALING, RESCALING); }
    if larger < 1.0 / SQUARES_FIT_BELOW { scale = vec2<Number>(RESCALING, 1.0 / RESCALING); }
    return scale;
}

fn hypot(x: Number, y: Number) -> Number {
    if isInf(x) || isInf(y) { return infinity(); }
    if isNan(x) || isNan(y) { return nan(); }
    let scale = rescaling_of(x, y);
    let a = fence(x * scale.x);
    let b = fence(y * scale.x);
    return fence(sqrt(a * a + b * b)) * scale.y;
}
