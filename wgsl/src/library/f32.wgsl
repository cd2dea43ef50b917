
const EPSILON = 5.960464477539063e-8;
const LARGEST = 3.4028234e38;
const SQUARES_FIT_BELOW = 0x1p50;
const RESCALING = 0x1p90;
const ERFC_VANISHES_AT = 10.1;
const GAMMA_OVERFLOWS_AT = 35.1;
// The first two parts of pi have 8 and 9 bits, so their products with a count of 15 bits are exact.
const PI_HIGH = 3.140625;
const PI_MIDDLE = 0.0009670257568359375;
const PI_LOW = 6.278329573009626e-7;
// The first part of ln 2 has 9 bits.
const LN2_HIGH = 0.693359375;
const LN2_LOW = -2.1219444005469057e-4;

fn power_of_two(n: i32) -> f32 { return bitcast<f32>((n + 127) << 23); }

// For any x but NaN.
fn exponential(x: f32) -> f32 {
    let within = clamp(x, -110.0, 90.0);
    let n = round(within * 1.4426950408889634);
    let r = fence(fence(within - n * LN2_HIGH) - n * LN2_LOW);
    let half = i32(n) >> 1;
    return fence((1.0 + fence(r + r * r * expm1_fit(r))) * power_of_two(half)) * power_of_two(i32(n) - half);
}

// For a positive, finite x: that of its fraction 1 + f is 2 atanh(s), with s = f / (2 + f).
fn logarithm(x: f32) -> f32 {
    let is_tiny = x < 0x1p-100;
    let bits = bitcast<i32>(x * select(1.0f, 0x1p24f, is_tiny));
    let exponent = (bits - 0x3f3504f3) >> 23;
    let f = fence(bitcast<f32>(bits - (exponent << 23)) - 1.0);
    let s = f / (2.0 + f);
    let n = f32(exponent - select(0, 24, is_tiny));
    return n * LN2_HIGH + fence(f - fence(s * (f - s * s * logarithm_fit(s * s)) - n * LN2_LOW));
}

// atan2, for anything but NaN.
fn angle(y: f32, x: f32) -> f32 {
    let larger = max(abs(x), abs(y));
    let smaller = min(abs(x), abs(y));
    var t = select(0.0f, 1.0f, larger > 0.0);
    if smaller < larger { t = smaller / larger; }
    var radians = t + t * (t * t) * arctangent_fit(t * t);
    if abs(y) > abs(x) { radians = 0.5 * PI - radians; }
    if is_negative(x) { radians = PI - radians; }
    return negated_if(is_negative(y), radians);
}
