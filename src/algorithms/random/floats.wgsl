import package::sizes::IS_NORMAL;
import package::standard::{normal_numbers, uniform_numbers};

alias Number = f32;

// The offset, the scale, and the least and the greatest result.
@group(0) @binding(3) var<uniform> devpick_shape: vec4<Number>;
@group(0) @binding(4) var<uniform> devpick_zero: Number;

fn draw(seed: vec2u, counter: vec4u) -> vec4<Number> {
    if IS_NORMAL == 1u { return devpick_shape.x + devpick_shape.y * normal_numbers(seed, counter); }
    // Adding zero rounds the product, whether or not a device fuses the two.
    let distances = devpick_shape.y * uniform_numbers(seed, counter) + devpick_zero;
    return clamp(devpick_shape.x + distances, devpick_shape.zzzz, devpick_shape.wwww);
}
