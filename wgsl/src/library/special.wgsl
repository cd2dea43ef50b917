
// erfc(x) for x >= 1/2.
fn erfc_tail(x: Number) -> Number {
    if x > ERFC_VANISHES_AT { return 0.0; }
    // x^2 is too coarse an exponent, so it is taken in two parts, of which the first is exact.
    let high = floor(x * 256.0) * (1.0 / 256.0);
    let w = 1.0 / (x + 3.0);
    let low = fence(x - high) * (x + high);
    return exponential(-high * high) * fence(w * erfc_fit(w) * (1.0 + (low * low * expm1_fit(-low) - low)));
}

fn erf(x: Number) -> Number {
    if isNan(x) { return x; }
    if abs(x) < 1.0 { return x * erf_fit(x * x); }
    return negated_if(x < 0.0, 1.0 - erfc_tail(abs(x)));
}

fn erfc(x: Number) -> Number {
    if isNan(x) { return x; }
    if abs(x) < 0.5 { return 1.0 - x * erf_fit(x * x); }
    let tail = erfc_tail(abs(x));
    return select(tail, 2.0 - tail, x < 0.0);
}

// ln(gamma(x)) less (x - 1/2) ln(x) - x + ln(2 pi) / 2, for x >= 8.
fn stirling_rest(x: Number) -> Number {
    let inverse = 1.0 / min(x, 1e15);
    return inverse * stirling_fit(inverse * inverse);
}

fn gamma_of_positive(x: Number) -> Number {
    if x > GAMMA_OVERFLOWS_AT { return infinity(); }
    // Only an f64 gets here. The whole power would overflow before the result does.
    if x > 36.0 {
        let root = pow(x, 0.5 * x - 0.25);
        return fence(root * exponential(-x) * (2.5066282746310005 * exponential(stirling_rest(x)))) * root;
    }
    let t = fence(x - floor(x));
    var gamma = 1.0 + t * fence(t - 1.0) * gamma_fit(t);
    if x < 1.0 { return gamma / x; }
    for (var factor = 1.0 + t; factor < x; factor += 1.0) { gamma *= factor; }
    return gamma;
}

fn tgamma(x: Number) -> Number {
    if isNan(x) { return x; }
    if x == 0.0 { return negated_if(is_negative(x), infinity()); }
    if abs(x) < EPSILON { return 1.0 / x; }
    if x < 0.0 && floor(x) == x { return nan(); }
    if x < 1.0 - GAMMA_OVERFLOWS_AT { return negated_if(is_odd(floor(x)), 0.0); }
    let gamma = gamma_of_positive(abs(x));
    if x > 0.0 { return gamma; }
    return fence(-PI / (x * sine_of_half_turns(x))) / gamma;
}

// Each of its zeros, at 1 and 2, is a factor of a fit.
fn lgamma_of_positive(x: Number) -> Number {
    if x < 0.5 { return x * lgamma_near_one_fit(x) - logarithm(x); }
    if x < 1.5 { return fence(x - 1.0) * lgamma_near_one_fit(fence(x - 1.0)); }
    if x >= 8.0 { return (x - 0.5) * fence(logarithm(x) - 1.0) + (0.4189385332046727 + stirling_rest(x)); }
    var rest = x;
    var product = Number(1.0);
    while rest > 2.5 {
        rest -= 1.0;
        product *= rest;
    }
    let t = fence(rest - 2.0);
    return t * lgamma_near_two_fit(t) + logarithm(product);
}

fn lgamma(x: Number) -> Number {
    if isNan(x) { return x; }
    if isInf(x) || (x <= 0.0 && floor(x) == x) { return infinity(); }
    let of_positive = lgamma_of_positive(abs(x));
    if x > -EPSILON { return of_positive; }
    return logarithm(PI / abs(x * sine_of_half_turns(x))) - of_positive;
}

// Past 5, each Bessel function is a wave whose amplitude and phase change slowly.
fn j0(x: Number) -> Number {
    if isNan(x) { return x; }
    if abs(x) < 5.0 { return 1.0 + x * x * j0_fit(x * x); }
    if isInf(x) { return 0.0; }
    let w = 1.0 / abs(x);
    return sqrt(w) * j0_amplitude_fit(w * w) * shifted_sine(abs(x), 0.25, w * j0_phase_fit(w * w));
}

fn j1(x: Number) -> Number {
    if isNan(x) { return x; }
    if abs(x) < 5.0 { return x * j1_fit(x * x); }
    if isInf(x) { return 0.0; }
    let w = 1.0 / abs(x);
    let wave = shifted_sine(abs(x), -0.25, w * j1_phase_fit(w * w));
    return negated_if(x < 0.0, sqrt(w) * j1_amplitude_fit(w * w) * wave);
}
