// Transcendental functions in f64, for drivers that have none. Each `own_` becomes a prefix that the kernel lacks.
//
// This shares a scope with the kernel, which may redefine `abs` or `min`, so it calls no built-in but `bitcast`.
// Every product that must be exact has factors short enough to be so, fused or not. The series are Taylor's.

// The unevaluated sum of a number and a much smaller one.
struct own_Pair { high: f64, low: f64 }
struct own_Scaled { fraction: f64, exponent: i32 }
struct own_Angle { sine: f64, cosine: f64 }

const own_HALF_PI = 1.5707963267948966lf;
// ln 2, of which the first part has 40 bits.
const own_LN2_HIGH = 0.6931471805592082lf;
const own_LN2_LOW = 7.371002565167799e-13lf;
const own_LARGEST = 1.7976931348623157e308lf;

// The identity on all that it is given. A compiler cannot know that, so it cannot regroup sums across it.
fn own_fence(x: f64) -> f64 {
    if x > 1e305lf { return 1e305lf; }
    return x;
}

// Drivers may assume that floats are finite and zeros unsigned, so special values go through the bits of an f32.
fn own_bits(x: f64) -> i32 { return bitcast<i32>(f32(x)); }
fn own_from_bits(bits: i32) -> f64 { return f64(bitcast<f32>(bits)); }
fn own_nan() -> f64 { return own_from_bits(0x7fc00000); }
fn own_infinity() -> f64 { return own_from_bits(0x7f800000); }
fn own_is_nan(x: f64) -> bool { return (own_bits(x) & 0x7fffffff) > 0x7f800000; }

fn own_negated_if(negate: bool, x: f64) -> f64 {
    if negate { return -x; }
    return x;
}

fn own_abs(x: f64) -> f64 { return own_negated_if(own_bits(x) < 0, x); }
fn own_nearest(x: f64) -> i32 { return i32(x + own_negated_if(x < 0.0, 0.5lf)); }

// 2^n for |n| <= 1000.
fn own_power_of_two(n: i32) -> f64 {
    let root = own_from_bits(((n >> 3) + 127) << 23);
    let fourth = (root * root) * (root * root);
    return fourth * fourth * own_from_bits(((n & 7) + 127) << 23);
}

fn own_towards_one(x: own_Scaled, step: i32, up: f64, down: f64) -> own_Scaled {
    if x.fraction > up { return own_Scaled(x.fraction * down, x.exponent + step); }
    if x.fraction < down { return own_Scaled(x.fraction * up, x.exponent - step); }
    return x;
}

// A positive, finite x as a power of two times a fraction between the roots of 1/2 and 2.
fn own_split(x: f64) -> own_Scaled {
    var scaled = own_towards_one(own_Scaled(x, 0), 512, 1.3407807929942597e+154lf, 7.458340731200207e-155lf);
    scaled = own_towards_one(scaled, 256, 1.157920892373162e+77lf, 8.636168555094445e-78lf);
    scaled = own_towards_one(scaled, 128, 3.402823669209385e+38lf, 2.938735877055719e-39lf);
    scaled = own_towards_one(scaled, 64, 1.8446744073709552e+19lf, 5.421010862427522e-20lf);
    let rest = (own_bits(scaled.fraction) - 0x3f3504f3) >> 23;
    return own_Scaled(scaled.fraction * own_from_bits((127 - rest) << 23), scaled.exponent + rest);
}

// a + b, exactly.
fn own_sum(first: f64, second: f64) -> own_Pair {
    let a = own_fence(first);
    let b = own_fence(second);
    let high = own_fence(a + b);
    let from_b = own_fence(high - a);
    return own_Pair(high, own_fence(own_fence(a - own_fence(high - from_b)) + own_fence(b - from_b)));
}

// a * b to 75 bits, for factors in the range of an f32.
fn own_product(a: f64, b: f64) -> own_Pair {
    let short_a = f64(f32(a));
    let short_b = f64(f32(b));
    return own_sum(short_a * short_b, short_a * own_fence(b - short_b) + own_fence(a - short_a) * b);
}

// x - count * pi/2, for a count of 30 significant bits. Each part of pi/2 but the last has 23.
fn own_less_quarter_turns(x: f64, count: f64) -> own_Pair {
    let exact = own_fence(x - count * 1.570796251296997lf) - count * 7.549789415861596e-08lf;
    let third = own_sum(exact, count * -5.39030083589187e-15lf);
    let fourth = own_sum(third.high, count * -2.0222659584103533e-21lf);
    return own_sum(fourth.high, third.low + fourth.low - count * 2.9038559739793605e-28lf);
}

fn own_angle(radians: f64) -> own_Angle {
    var x = radians;
    if own_is_nan(x) || own_abs(x) > own_LARGEST { return own_Angle(own_nan(), own_nan()); }
    if own_abs(x) < 1e-9lf { return own_Angle(x, 1.0lf); }
    if own_abs(x) > 1e18lf {
        // Neighbouring numbers are many turns apart, so any angle will do.
        x = own_negated_if(x < 0.0, own_split(own_abs(x)).fraction);
    } else if own_abs(x) > 1.5e9lf {
        let blocks = own_nearest(x * (1.0 / (own_HALF_PI * 1073741824.0)));
        x = own_less_quarter_turns(x, own_fence(f64(blocks) * 1073741824.0)).high;
    }
    let quarters = own_nearest(x * (1.0 / own_HALF_PI));
    let r = own_less_quarter_turns(x, f64(quarters));
    let z = r.high * r.high;
    let odd = -1.0 / 6.0 + z * (1.0 / 120.0 + z * (-1.0 / 5040.0 + z * (1.0 / 362880.0
        + z * (-1.0 / 39916800.0 + z * (1.0 / 6227020800.0 + z * (-1.0 / 1307674368000.0
        + z * 1.0 / 355687428096000.0))))));
    let even = 1.0 / 24.0 + z * (-1.0 / 720.0 + z * (1.0 / 40320.0 + z * (-1.0 / 3628800.0
        + z * (1.0 / 479001600.0 + z * (-1.0 / 87178291200.0 + z * 1.0 / 20922789888000.0)))));
    let sine = r.high + own_fence(r.high * z * odd + r.low * (1.0 - 0.5 * z));
    let cosine = 1.0 - own_fence(0.5 * z - own_fence(z * z * even - r.high * r.low));
    let opposite = (quarters & 2) != 0;
    if (quarters & 1) != 0 { return own_Angle(own_negated_if(opposite, cosine), own_negated_if(!opposite, sine)); }
    return own_Angle(own_negated_if(opposite, sine), own_negated_if(opposite, cosine));
}

fn own_sin(x: f64) -> f64 { return own_angle(x).sine; }
fn own_cos(x: f64) -> f64 { return own_angle(x).cosine; }

fn own_tan(x: f64) -> f64 {
    let angle = own_angle(x);
    return angle.sine / angle.cosine;
}

// For 0 <= t <= 1, from the arc tangent of the quarter below it.
fn own_atan_of_fraction(t: f64) -> f64 {
    let quarters = i32(t * 4.0);
    var base = 0.0lf;
    switch quarters {
        case 1: { base = 0.24497866312686414lf; }
        case 2: { base = 0.4636476090008061lf; }
        case 3: { base = 0.6435011087932844lf; }
        case 4: { base = 0.5 * own_HALF_PI; }
        default: {}
    }
    let below = f64(quarters) * 0.25;
    let u = own_fence(own_fence(t - below) / (1.0 + t * below));
    let z = u * u;
    let series = -1.0 / 3.0 + z * (1.0 / 5.0 + z * (-1.0 / 7.0 + z * (1.0 / 9.0 + z * (-1.0 / 11.0
        + z * (1.0 / 13.0 + z * (-1.0 / 15.0 + z * (1.0 / 17.0 + z * (-1.0 / 19.0 + z * (1.0 / 21.0
        + z * (-1.0 / 23.0 + z * (1.0 / 25.0 + z * -1.0 / 27.0)))))))))));
    return base + own_fence(u + own_fence(u * z * series));
}

fn own_atan2(y: f64, x: f64) -> f64 {
    if own_is_nan(x) || own_is_nan(y) { return own_nan(); }
    let rise = own_abs(y);
    let run = own_abs(x);
    var angle = 0.0lf;
    if rise > run {
        angle = own_HALF_PI - own_fence(own_atan_of_fraction(run / rise));
    } else if rise < run {
        angle = own_atan_of_fraction(rise / run);
    } else if rise > 0.0 {
        angle = 0.5 * own_HALF_PI;
    }
    if own_bits(x) < 0 { angle = 2.0 * own_HALF_PI - own_fence(angle); }
    return own_negated_if(own_bits(y) < 0, angle);
}

fn own_atan(x: f64) -> f64 { return own_atan2(x, 1.0lf); }

// sqrt(1 - x^2), by Newton's method from a guess that halves the exponent.
fn own_other_leg(x: f64) -> f64 {
    if own_is_nan(x) || own_abs(x) > 1.0 { return own_nan(); }
    let square = own_product(x, x);
    let rest = own_fence(own_fence(1.0 - square.high) - square.low);
    if rest <= 0.0 { return 0.0lf; }
    var root = own_from_bits((own_bits(rest) >> 1) + (127 << 22));
    root = 0.5 * (root + rest / root);
    root = 0.5 * (root + rest / root);
    root = own_fence(0.5 * (root + rest / root));
    let again = own_product(root, root);
    return root + own_fence(0.5 * (own_fence(rest - again.high) - again.low) / root);
}

fn own_asin(x: f64) -> f64 { return own_atan2(x, own_other_leg(x)); }
fn own_acos(x: f64) -> f64 { return own_atan2(own_other_leg(x), x); }

// e^x / 2^n - 1, where x is within ln 2 of n ln 2.
fn own_exp_excess(x: own_Pair, n: i32) -> f64 {
    let reduced = own_sum(x.high - f64(n) * own_LN2_HIGH, x.low - f64(n) * own_LN2_LOW);
    let r = reduced.high;
    let series = 1.0 / 2.0 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0
        + r * (1.0 / 5040.0 + r * (1.0 / 40320.0 + r * (1.0 / 362880.0 + r * (1.0 / 3628800.0
        + r * (1.0 / 39916800.0 + r * (1.0 / 479001600.0 + r * (1.0 / 6227020800.0
        + r * (1.0 / 87178291200.0 + r * (1.0 / 1307674368000.0 + r * (1.0 / 20922789888000.0
        + r * 1.0 / 355687428096000.0))))))))))))));
    return own_fence(r + own_fence(r * r * series + reduced.low));
}

fn own_exp_of_pair(x: own_Pair) -> f64 {
    if x.high > 710.0 { return own_infinity(); }
    if x.high < -746.0 { return 0.0lf; }
    let n = own_nearest(x.high * 1.4426950408889634lf);
    return own_fence((1.0 + own_exp_excess(x, n)) * own_power_of_two(n / 2)) * own_power_of_two(n - n / 2);
}

fn own_exp(x: f64) -> f64 {
    if own_is_nan(x) { return x; }
    return own_exp_of_pair(own_Pair(x, 0.0lf));
}

fn own_tanh(x: f64) -> f64 {
    let size = own_abs(x);
    if own_is_nan(x) || size < 1e-9lf { return x; }
    if size > 20.0 { return own_negated_if(x < 0.0, 1.0lf); }
    let n = i32(size * 2.8853900817779268lf);
    let scale = own_power_of_two(n);
    let grown = own_fence(own_fence(scale - 1.0) + scale * own_exp_excess(own_Pair(2.0 * size, 0.0lf), n));
    return own_negated_if(x < 0.0, grown / (grown + 2.0));
}

// ln x to 63 bits, for a positive, finite x: that of its fraction m is 2 atanh s, with s = (m - 1) / (m + 1).
fn own_log_as_pair(x: f64) -> own_Pair {
    let scaled = own_split(x);
    let above = own_fence(scaled.fraction - 1.0);
    let below = own_sum(scaled.fraction, 1.0lf);
    let s = own_fence(above / below.high);
    let back = own_product(s, below.high);
    let s_low = (own_fence(above - back.high) - back.low - s * below.low) / below.high;

    let square = own_product(s, s);
    let z = square.high;
    let cube = own_product(z, s);
    let series = 1.0 / 5.0 + z * (1.0 / 7.0 + z * (1.0 / 9.0 + z * (1.0 / 11.0 + z * (1.0 / 13.0
        + z * (1.0 / 15.0 + z * (1.0 / 17.0 + z * (1.0 / 19.0 + z * (1.0 / 21.0 + z * (1.0 / 23.0
        + z * (1.0 / 25.0 + z * 1.0 / 27.0))))))))));
    // The second number is what 1/3 loses as an f64.
    let factor = own_sum(1.0lf / 3.0lf, 1.850371707708594e-17lf + z * series);
    let tail = own_product(cube.high, factor.high);
    let tail_low = tail.low + cube.high * factor.low + (cube.low + square.low * s) * factor.high;

    let n = f64(scaled.exponent);
    let head = own_sum(n * own_LN2_HIGH, 2.0 * s);
    let whole = own_sum(head.high, 2.0 * tail.high);
    return own_sum(whole.high, whole.low + head.low + n * own_LN2_LOW + 2.0 * (tail_low + s_low / (1.0 - z)));
}

fn own_log(x: f64) -> f64 {
    if own_is_nan(x) || x < 0.0 { return own_nan(); }
    if x == 0.0 { return -own_infinity(); }
    if x > own_LARGEST { return x; }
    return own_log_as_pair(x).high;
}

// What is left of y >= 0 after whole twos are taken out, which is below 2.
fn own_less_twos(y: f64) -> f64 {
    if y >= 9007199254740992.0lf { return 0.0lf; }
    let rest = own_fence(y - f64(i32(y * (1.0 / 1073741824.0))) * 1073741824.0);
    return rest - 2.0 * f64(i32(rest * 0.5));
}

fn own_pow(x: f64, y: f64) -> f64 {
    if own_is_nan(y) {
        if !own_is_nan(x) && x == 1.0 { return x; }
        return y;
    }
    if y == 0.0 { return 1.0lf; }
    if own_is_nan(x) { return x; }
    let base = own_abs(x);
    let parity = own_less_twos(own_abs(y));
    let negative = own_bits(x) < 0 && parity == 1.0;
    let extreme = base == 0.0 || base > own_LARGEST;
    if x < 0.0 && !extreme && parity != 0.0 && parity != 1.0 { return own_nan(); }
    if base == 1.0 { return own_negated_if(negative, 1.0lf); }
    var size = 0.0lf;
    if extreme || own_abs(y) > 1e20lf {
        if (base > 1.0) == (y > 0.0) { size = own_infinity(); }
    } else {
        let logarithm = own_log_as_pair(base);
        let exponent = own_product(y, logarithm.high);
        size = own_exp_of_pair(own_Pair(exponent.high, exponent.low + y * logarithm.low));
    }
    return own_negated_if(negative, size);
}
