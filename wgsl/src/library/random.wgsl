// Random numbers with no state: each is a function of a seed and a counter.

import devpick::math::{logarithm, sine_of_half_turns};

// The upper word of a * b. Only wgpu runs this text, as lowering has one operation for it.
fn multiply_high(a: u32, b: u32) -> u32 {
    let low = (a & 0xffffu) * (b & 0xffffu);
    let first = (a >> 16u) * (b & 0xffffu) + (low >> 16u);
    let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u);
}

// Philox4x32-10, of Salmon, Moraes, Dror and Shaw: "Parallel random numbers: as easy as 1, 2, 3" (2011).
fn philox(seed: vec2u, counter: vec4u) -> vec4u {
    var key = seed;
    var words = counter;
    for (var turn = 0u; turn < 10u; turn++) {
        words = vec4u(
            multiply_high(words.z, 0xcd9e8d57u) ^ words.y ^ key.x,
            words.z * 0xcd9e8d57u,
            multiply_high(words.x, 0xd2511f53u) ^ words.w ^ key.y,
            words.x * 0xd2511f53u,
        );
        key += vec2u(0x9e3779b9u, 0xbb67ae85u);
    }
    return words;
}

// No step of these two rounds, so every device gives the same bits.
fn uniform(seed: vec2u, counter: vec4u) -> vec4f {
    return vec4f(vec4i(philox(seed, counter) >> vec4u(8u))) * 0x1p-24;
}

fn uniform_f64(seed: vec2u, counter: vec4u) -> vec2<f64> {
    let words = philox(seed, counter);
    return vec2<f64>(words.yw) * 0x1p-32 + vec2<f64>(words.xz >> vec2u(11u)) * 0x1p-53;
}

// Box and Muller's pair of normal numbers, from two in [0, 1).
fn normal_pair(u: vec2f) -> vec2f {
    let radius = sqrt(-2.0 * logarithm(1.0 - u.x));
    return radius * vec2(sine_of_half_turns(0.5 - 2.0 * u.y), sine_of_half_turns(2.0 * u.y));
}

fn normal(seed: vec2u, counter: vec4u) -> vec4f {
    let u = uniform(seed, counter);
    return vec4f(normal_pair(u.xy), normal_pair(u.zw));
}

fn normal_f64(seed: vec2u, counter: vec4u) -> vec2<f64> {
    let u = uniform_f64(seed, counter);
    let radius = sqrt(-2.0 * logarithm(1.0 - u.x));
    return radius * vec2(sine_of_half_turns(0.5 - 2.0 * u.y), sine_of_half_turns(2.0 * u.y));
}
