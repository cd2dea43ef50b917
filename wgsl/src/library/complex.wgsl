
// A complex number is a vec2 of its real and imaginary parts, which WGSL can already add and scale.

fn has_nan(z: vec2<Number>) -> bool { return isNan(z.x) || isNan(z.y); }

fn complex_conj(z: vec2<Number>) -> vec2<Number> { return vec2(z.x, -z.y); }

fn complex_abs(z: vec2<Number>) -> Number { return hypot(z.x, z.y); }

fn complex_arg(z: vec2<Number>) -> Number {
    if has_nan(z) { return nan(); }
    return angle(z.y, z.x);
}

fn complex_mul(a: vec2<Number>, b: vec2<Number>) -> vec2<Number> {
    return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// Whether the sum of its parts could overflow, or be more than a GPU can divide by.
fn is_huge(z: vec2<Number>) -> bool { return max(abs(z.x), abs(z.y)) > LARGEST / 8.0; }

// Without the fence, a compiler may scale a sum instead of its terms.
fn eighth_of(x: Number) -> Number { return select(fence(0.125 * x), x, isNan(x) || isInf(x)); }

// Smith's way, which squares nothing.
fn complex_div(a: vec2<Number>, b: vec2<Number>) -> vec2<Number> {
    let turns = abs(b.y) > abs(b.x);
    var top = select(a, vec2(a.y, -a.x), turns);
    var bottom = select(b, vec2(b.y, -b.x), turns);
    if is_huge(a) || is_huge(b) {
        top = vec2(eighth_of(top.x), eighth_of(top.y));
        bottom = vec2(eighth_of(bottom.x), eighth_of(bottom.y));
    }
    let ratio = bottom.y / bottom.x;
    return vec2(top.x + top.y * ratio, top.y - top.x * ratio) / (bottom.x + bottom.y * ratio);
}

fn complex_polar(modulus: Number, radians: Number) -> vec2<Number> {
    if isNan(radians) || isInf(radians) { return vec2(nan()); }
    if radians == 0.0 { return vec2(modulus, radians); }
    return modulus * vec2(shifted_sine(radians, 0.5, 0.0), shifted_sine(radians, 0.0, 0.0));
}

fn complex_sqrt(z: vec2<Number>) -> vec2<Number> {
    if z.x == 0.0 && z.y == 0.0 { return vec2(abs(z.x), z.y); }
    let scale = rescaling_of(z.x, z.y);
    let larger = sqrt(0.5 * (abs(z.x * scale.x) + complex_abs(z * scale.x))) * sqrt(scale.y);
    let smaller = abs(z.y) / (2.0 * larger);
    let root = select(vec2(larger, smaller), vec2(smaller, larger), z.x < 0.0);
    return vec2(root.x, negated_if(is_negative(z.y), root.y));
}

fn complex_exp(z: vec2<Number>) -> vec2<Number> {
    if has_nan(z) { return vec2(nan()); }
    // The modulus can overflow where neither part does.
    let is_split = z.x > floor(log(LARGEST));
    let factor = exponential(select(z.x, 0.5 * z.x, is_split));
    return complex_polar(factor, z.y) * select(Number(1.0), fence(factor), is_split);
}

fn complex_log(z: vec2<Number>) -> vec2<Number> {
    var length = complex_abs(select(z, 0.5 * z, is_huge(z)));
    if length == 0.0 {
        length = -infinity();
    } else if !isNan(length) && !isInf(length) {
        length = logarithm(length) + select(Number(0.0), Number(0.6931471805599453), is_huge(z));
    }
    return vec2(length, complex_arg(z));
}

fn complex_pow(base: vec2<Number>, exponent: vec2<Number>) -> vec2<Number> {
    if exponent.x == 0.0 && exponent.y == 0.0 { return vec2<Number>(1.0, 0.0); }
    if base.x == 0.0 && base.y == 0.0 && exponent.x > 0.0 { return vec2<Number>(0.0, 0.0); }
    return complex_exp(complex_mul(exponent, complex_log(base)));
}
