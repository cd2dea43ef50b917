// A random fraction of twice the type's width, times the size of the range. No number is then favoured by more than
// one part in 2^32, and nothing has to be drawn again.

import devpick::random::philox;
import package::sizes::PER_BLOCK;

alias Number = u32;
const HALF = 32u / PER_BLOCK;

// The least result, and how far above it the greatest is.
@group(0) @binding(3) var<uniform> devpick_shape: vec4<Number>;

// The upper half of a * b + c + d, which cannot overflow.
fn upper_half(a: Number, b: Number, c: Number, d: Number) -> Number {
    let mask = (Number(1u) << HALF) - Number(1u);
    let low = (a & mask) * (b & mask) + (c & mask) + (d & mask);
    let first = (a >> HALF) * (b & mask) + (low >> HALF) + (c >> HALF);
    let second = (a & mask) * (b >> HALF) + (first & mask) + (d >> HALF);
    return (a >> HALF) * (b >> HALF) + (first >> HALF) + (second >> HALF);
}

fn scaled(low: Number, high: Number) -> Number {
    return devpick_shape.x + upper_half(high, devpick_shape.y, high, upper_half(low, devpick_shape.y, low, Number()));
}

fn draw(seed: vec2u, counter: vec4u) -> vec2<Number> {
    let words = vec4<Number>(philox(seed, counter));
    if PER_BLOCK == 2u { return vec2(scaled(words.x, words.y), scaled(words.z, words.w)); }
    return vec2(scaled(words.x | (words.y << HALF), words.z | (words.w << HALF)));
}
