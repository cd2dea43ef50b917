// The functions that WGSL has only up to f32, for drivers that have none in f64.
//
// Vulkan promises no more of an f64 built-in than of an f32 one, so this calls none but `bitcast`.
// Every product that must be exact has factors short enough to be so, fused or not. The series are Taylor's.

// The unevaluated sum of a number and a much smaller one.
struct Pair { high: f64, low: f64 }
struct Scaled { fraction: f64, exponent: i32 }
struct Angle { sine: f64, cosine: f64 }
struct Frexp_1x64 { fract: f64, exp: i32 }

const HALF_PI = 1.5707963267948966lf;
// ln 2, of which the first part has 40 bits.
const LN2_HIGH = 0.6931471805592082lf;
const LN2_LOW = 7.371002565167799e-13lf;
const LOG2_E = 1.4426950408889634lf;
const LARGEST = 1.7976931348623157e308lf;

// The identity on all that it is given. A compiler cannot know that, so it cannot regroup sums across it.
fn fence(x: f64) -> f64 {
    if x > 1e305lf { return 1e305lf; }
    return x;
}

// Drivers may assume that floats are finite and zeros unsigned, so special values go through the bits of an f32.
fn bits(x: f64) -> i32 { return bitcast<i32>(f32(x)); }
fn from_bits(bits: i32) -> f64 { return f64(bitcast<f32>(bits)); }
fn nan() -> f64 { return from_bits(0x7fc00000); }
fn infinity() -> f64 { return from_bits(0x7f800000); }
fn is_nan(x: f64) -> bool { return (bits(x) & 0x7fffffff) > 0x7f800000; }

fn negated_if(negate: bool, x: f64) -> f64 {
    if negate { return -x; }
    return x;
}

fn magnitude(x: f64) -> f64 { return negated_if(bits(x) < 0, x); }
fn nearest(x: f64) -> i32 { return i32(x + negated_if(x < 0.0, 0.5lf)); }

// 2^n for |n| <= 1000.
fn power_of_two(n: i32) -> f64 {
    let root = from_bits(((n >> 3) + 127) << 23);
    let fourth = (root * root) * (root * root);
    return fourth * fourth * from_bits(((n & 7) + 127) << 23);
}

fn towards_one(x: Scaled, step: i32, up: f64, down: f64) -> Scaled {
    if x.fraction > up { return Scaled(x.fraction * down, x.exponent + step); }
    if x.fraction < down { return Scaled(x.fraction * up, x.exponent - step); }
    return x;
}

// A positive, finite x as a power of two times a fraction between the roots of 1/2 and 2.
fn split(x: f64) -> Scaled {
    var scaled = towards_one(Scaled(x, 0), 512, 1.3407807929942597e+154lf, 7.458340731200207e-155lf);
    scaled = towards_one(scaled, 256, 1.157920892373162e+77lf, 8.636168555094445e-78lf);
    scaled = towards_one(scaled, 128, 3.402823669209385e+38lf, 2.938735877055719e-39lf);
    scaled = towards_one(scaled, 64, 1.8446744073709552e+19lf, 5.421010862427522e-20lf);
    let rest = (bits(scaled.fraction) - 0x3f3504f3) >> 23;
    return Scaled(scaled.fraction * from_bits((127 - rest) << 23), scaled.exponent + rest);
}

fn frexp_f64(x: f64) -> Frexp_1x64 {
    if is_nan(x) || x == 0.0 || magnitude(x) > LARGEST { return Frexp_1x64(x, 0); }
    let scaled = split(magnitude(x));
    if scaled.fraction < 1.0 { return Frexp_1x64(negated_if(x < 0.0, scaled.fraction), scaled.exponent); }
    return Frexp_1x64(negated_if(x < 0.0, 0.5 * scaled.fraction), scaled.exponent + 1);
}

// a + b, exactly.
fn exact_sum(first: f64, second: f64) -> Pair {
    let a = fence(first);
    let b = fence(second);
    let high = fence(a + b);
    let from_b = fence(high - a);
    return Pair(high, fence(fence(a - fence(high - from_b)) + fence(b - from_b)));
}

// a * b to 75 bits, for factors in the range of an f32.
fn exact_product(a: f64, b: f64) -> Pair {
    let short_a = f64(f32(a));
    let short_b = f64(f32(b));
    return exact_sum(short_a * short_b, short_a * fence(b - short_b) + fence(a - short_a) * b);
}

// x - count * pi/2, for a count of 30 significant bits. Each part of pi/2 but the last has 23.
fn less_quarter_turns(x: f64, count: f64) -> Pair {
    let exact = fence(x - count * 1.570796251296997lf) - count * 7.549789415861596e-08lf;
    let third = exact_sum(exact, count * -5.39030083589187e-15lf);
    let fourth = exact_sum(third.high, count * -2.0222659584103533e-21lf);
    return exact_sum(fourth.high, third.low + fourth.low - count * 2.9038559739793605e-28lf);
}

fn sine_and_cosine(radians: f64) -> Angle {
    var x = radians;
    if is_nan(x) || magnitude(x) > LARGEST { return Angle(nan(), nan()); }
    if magnitude(x) < 1e-9lf { return Angle(x, 1.0lf); }
    if magnitude(x) > 1e18lf {
        // Neighbouring numbers are many turns apart, so any angle will do.
        x = negated_if(x < 0.0, split(magnitude(x)).fraction);
    } else if magnitude(x) > 1.5e9lf {
        let blocks = nearest(x * (1.0 / (HALF_PI * 1073741824.0)));
        x = less_quarter_turns(x, fence(f64(blocks) * 1073741824.0)).high;
    }
    let quarters = nearest(x * (1.0 / HALF_PI));
    let r = less_quarter_turns(x, f64(quarters));
    let z = r.high * r.high;
    let odd = -1.0 / 6.0 + z * (1.0 / 120.0 + z * (-1.0 / 5040.0 + z * (1.0 / 362880.0
        + z * (-1.0 / 39916800.0 + z * (1.0 / 6227020800.0 + z * (-1.0 / 1307674368000.0
        + z * 1.0 / 355687428096000.0))))));
    let even = 1.0 / 24.0 + z * (-1.0 / 720.0 + z * (1.0 / 40320.0 + z * (-1.0 / 3628800.0
        + z * (1.0 / 479001600.0 + z * (-1.0 / 87178291200.0 + z * 1.0 / 20922789888000.0)))));
    let sine = r.high + fence(r.high * z * odd + r.low * (1.0 - 0.5 * z));
    let cosine = 1.0 - fence(0.5 * z - fence(z * z * even - r.high * r.low));
    let opposite = (quarters & 2) != 0;
    if (quarters & 1) != 0 { return Angle(negated_if(opposite, cosine), negated_if(!opposite, sine)); }
    return Angle(negated_if(opposite, sine), negated_if(opposite, cosine));
}

fn sin_f64(x: f64) -> f64 { return sine_and_cosine(x).sine; }
fn cos_f64(x: f64) -> f64 { return sine_and_cosine(x).cosine; }

fn tan_f64(x: f64) -> f64 {
    let angle = sine_and_cosine(x);
    return angle.sine / angle.cosine;
}

// For 0 <= t <= 1, from the arc tangent of the quarter below it.
fn atan_of_fraction(t: f64) -> f64 {
    let quarters = i32(t * 4.0);
    var base = 0.0lf;
    switch quarters {
        case 1: { base = 0.24497866312686414lf; }
        case 2: { base = 0.4636476090008061lf; }
        case 3: { base = 0.6435011087932844lf; }
        case 4: { base = 0.5 * HALF_PI; }
        default: {}
    }
    let below = f64(quarters) * 0.25;
    let u = fence(fence(t - below) / (1.0 + t * below));
    let z = u * u;
    let series = -1.0 / 3.0 + z * (1.0 / 5.0 + z * (-1.0 / 7.0 + z * (1.0 / 9.0 + z * (-1.0 / 11.0
        + z * (1.0 / 13.0 + z * (-1.0 / 15.0 + z * (1.0 / 17.0 + z * (-1.0 / 19.0 + z * (1.0 / 21.0
        + z * (-1.0 / 23.0 + z * (1.0 / 25.0 + z * -1.0 / 27.0)))))))))));
    return base + fence(u + fence(u * z * series));
}

fn atan2_f64(y: f64, x: f64) -> f64 {
    if is_nan(x) || is_nan(y) { return nan(); }
    let rise = magnitude(y);
    let run = magnitude(x);
    var angle = 0.0lf;
    if rise > run {
        angle = HALF_PI - fence(atan_of_fraction(run / rise));
    } else if rise < run {
        angle = atan_of_fraction(rise / run);
    } else if rise > 0.0 {
        angle = 0.5 * HALF_PI;
    }
    if bits(x) < 0 { angle = 2.0 * HALF_PI - fence(angle); }
    return negated_if(bits(y) < 0, angle);
}

fn atan_f64(x: f64) -> f64 { return atan2_f64(x, 1.0lf); }

// For a number in the range of an f32, by Newton's method from a guess that halves the exponent.
fn square_root(rest: f64) -> f64 {
    if rest <= 0.0 { return 0.0lf; }
    var root = from_bits((bits(rest) >> 1) + (127 << 22));
    root = 0.5 * (root + rest / root);
    root = 0.5 * (root + rest / root);
    root = fence(0.5 * (root + rest / root));
    let again = exact_product(root, root);
    return root + fence(0.5 * (fence(rest - again.high) - again.low) / root);
}

// sqrt(1 - x^2)
fn other_leg(x: f64) -> f64 {
    if is_nan(x) || magnitude(x) > 1.0 { return nan(); }
    let square = exact_product(x, x);
    return square_root(fence(fence(1.0 - square.high) - square.low));
}

fn asin_f64(x: f64) -> f64 { return atan2_f64(x, other_leg(x)); }
fn acos_f64(x: f64) -> f64 { return atan2_f64(other_leg(x), x); }

// e^x / 2^n - 1, where x is within ln 2 of n ln 2.
fn exp_excess(x: Pair, n: i32) -> f64 {
    let reduced = exact_sum(x.high - f64(n) * LN2_HIGH, x.low - f64(n) * LN2_LOW);
    let r = reduced.high;
    let series = 1.0 / 2.0 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0
        + r * (1.0 / 5040.0 + r * (1.0 / 40320.0 + r * (1.0 / 362880.0 + r * (1.0 / 3628800.0
        + r * (1.0 / 39916800.0 + r * (1.0 / 479001600.0 + r * (1.0 / 6227020800.0
        + r * (1.0 / 87178291200.0 + r * (1.0 / 1307674368000.0 + r * (1.0 / 20922789888000.0
        + r * 1.0 / 355687428096000.0))))))))))))));
    return fence(r + fence(r * r * series + reduced.low));
}

fn scaled_by(x: f64, n: i32) -> f64 { return fence(x * power_of_two(n / 2)) * power_of_two(n - n / 2); }

fn exp_of_pair(x: Pair) -> f64 {
    if x.high > 710.0 { return infinity(); }
    if x.high < -746.0 { return 0.0lf; }
    let n = nearest(x.high * LOG2_E);
    return scaled_by(1.0 + exp_excess(x, n), n);
}

fn exp_f64(x: f64) -> f64 {
    if is_nan(x) { return x; }
    return exp_of_pair(Pair(x, 0.0lf));
}

fn exp2_f64(x: f64) -> f64 {
    if is_nan(x) { return x; }
    if x > 1025.0 { return infinity(); }
    if x < -1076.0 { return 0.0lf; }
    let n = nearest(x);
    let rest = fence(x - f64(n));
    let exponent = exact_product(rest, LN2_HIGH);
    return scaled_by(1.0 + exp_excess(Pair(exponent.high, exponent.low + rest * LN2_LOW), 0), n);
}

// e^x - 1, for 0 <= x <= 40.
fn exp_less_one(x: f64) -> f64 {
    let n = i32(x * LOG2_E);
    let scale = power_of_two(n);
    return fence(fence(scale - 1.0) + scale * exp_excess(Pair(x, 0.0lf), n));
}

// e^x / 2, which is finite a little longer than e^x.
fn half_exp(x: f64) -> f64 {
    let less = exact_sum(x, -LN2_HIGH);
    return exp_of_pair(Pair(less.high, less.low - LN2_LOW));
}

fn sinh_f64(x: f64) -> f64 {
    let size = magnitude(x);
    if is_nan(x) || size < 1e-9lf { return x; }
    if size > 20.0 { return negated_if(x < 0.0, half_exp(size)); }
    let grown = exp_less_one(size);
    return negated_if(x < 0.0, 0.5 * (grown + grown / (grown + 1.0)));
}

fn cosh_f64(x: f64) -> f64 {
    let size = magnitude(x);
    if is_nan(x) { return x; }
    if size > 20.0 { return half_exp(size); }
    let grown = exp_of_pair(Pair(size, 0.0lf));
    return 0.5 * (grown + 1.0 / grown);
}

fn tanh_f64(x: f64) -> f64 {
    let size = magnitude(x);
    if is_nan(x) || size < 1e-9lf { return x; }
    if size > 20.0 { return negated_if(x < 0.0, 1.0lf); }
    let grown = exp_less_one(2.0 * size);
    return negated_if(x < 0.0, grown / (grown + 2.0));
}

// ln x to 63 bits, for a positive, finite x: that of its fraction m is 2 atanh s, with s = (m - 1) / (m + 1).
fn log_as_pair(x: f64) -> Pair {
    let scaled = split(x);
    let above = fence(scaled.fraction - 1.0);
    let below = exact_sum(scaled.fraction, 1.0lf);
    let s = fence(above / below.high);
    let back = exact_product(s, below.high);
    let s_low = (fence(above - back.high) - back.low - s * below.low) / below.high;

    let square = exact_product(s, s);
    let z = square.high;
    let cube = exact_product(z, s);
    let series = 1.0 / 5.0 + z * (1.0 / 7.0 + z * (1.0 / 9.0 + z * (1.0 / 11.0 + z * (1.0 / 13.0
        + z * (1.0 / 15.0 + z * (1.0 / 17.0 + z * (1.0 / 19.0 + z * (1.0 / 21.0 + z * (1.0 / 23.0
        + z * (1.0 / 25.0 + z * 1.0 / 27.0))))))))));
    // The second number is what 1/3 loses as an f64.
    let factor = exact_sum(1.0lf / 3.0lf, 1.850371707708594e-17lf + z * series);
    let tail = exact_product(cube.high, factor.high);
    let tail_low = tail.low + cube.high * factor.low + (cube.low + square.low * s) * factor.high;

    let n = f64(scaled.exponent);
    let head = exact_sum(n * LN2_HIGH, 2.0 * s);
    let whole = exact_sum(head.high, 2.0 * tail.high);
    return exact_sum(whole.high, whole.low + head.low + n * LN2_LOW + 2.0 * (tail_low + s_low / (1.0 - z)));
}

fn log_f64(x: f64) -> f64 {
    if is_nan(x) || x < 0.0 { return nan(); }
    if x == 0.0 { return -infinity(); }
    if x > LARGEST { return x; }
    return log_as_pair(x).high;
}

fn log2_f64(x: f64) -> f64 {
    if is_nan(x) || x <= 0.0 || x > LARGEST { return log_f64(x); }
    let natural = log_as_pair(x);
    let product = exact_product(natural.high, LOG2_E);
    // The number is what LOG2_E loses as an f64.
    return product.high + fence(product.low + natural.low * LOG2_E + natural.high * 2.0355273740931033e-17lf);
}

// ln(1 + x), for 0 <= x < 1e305.
fn log_of_one_more(x: f64) -> f64 {
    let more = exact_sum(1.0lf, x);
    let logarithm = log_as_pair(more.high);
    return logarithm.high + fence(logarithm.low + more.low / more.high);
}

fn asinh_f64(x: f64) -> f64 {
    let size = magnitude(x);
    if is_nan(x) || size < 1e-9lf { return x; }
    if size > 1e9lf { return negated_if(x < 0.0, log_f64(size) + 0.6931471805599453lf); }
    let square = size * size;
    return negated_if(x < 0.0, log_of_one_more(size + square / (1.0 + square_root(1.0 + square))));
}

fn acosh_f64(x: f64) -> f64 {
    if is_nan(x) || x < 1.0 { return nan(); }
    if x > 1e9lf { return asinh_f64(x); }
    let above = fence(x - 1.0);
    return log_of_one_more(above + square_root(above * (above + 2.0)));
}

fn atanh_f64(x: f64) -> f64 {
    let size = magnitude(x);
    if is_nan(x) || size < 1e-9lf { return x; }
    if size > 1.0 { return nan(); }
    if size == 1.0 { return negated_if(x < 0.0, infinity()); }
    return negated_if(x < 0.0, 0.5 * log_of_one_more(2.0 * size / fence(1.0 - size)));
}

fn radians_f64(x: f64) -> f64 { return x * 0.017453292519943295lf; }
fn degrees_f64(x: f64) -> f64 { return x * 57.29577951308232lf; }

// What is left of y >= 0 after whole twos are taken out, which is below 2.
fn less_twos(y: f64) -> f64 {
    if y >= 9007199254740992.0lf { return 0.0lf; }
    let rest = fence(y - f64(i32(y * (1.0 / 1073741824.0))) * 1073741824.0);
    return rest - 2.0 * f64(i32(rest * 0.5));
}

fn pow_f64(x: f64, y: f64) -> f64 {
    if is_nan(y) {
        if !is_nan(x) && x == 1.0 { return x; }
        return y;
    }
    if y == 0.0 { return 1.0lf; }
    if is_nan(x) { return x; }
    let base = magnitude(x);
    let parity = less_twos(magnitude(y));
    let negative = bits(x) < 0 && parity == 1.0;
    let extreme = base == 0.0 || base > LARGEST;
    if x < 0.0 && !extreme && parity != 0.0 && parity != 1.0 { return nan(); }
    if base == 1.0 { return negated_if(negative, 1.0lf); }
    var size = 0.0lf;
    if extreme || magnitude(y) > 1e20lf {
        if (base > 1.0) == (y > 0.0) { size = infinity(); }
    } else {
        let logarithm = log_as_pair(base);
        let exponent = exact_product(y, logarithm.high);
        size = exp_of_pair(Pair(exponent.high, exponent.low + y * logarithm.low));
    }
    return negated_if(negative, size);
}
