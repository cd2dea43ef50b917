import devpick::random;

fn uniform_numbers(seed: vec2u, counter: vec4u) -> vec4<f64> { return random::uniform_f64(seed, counter).xyxy; }
fn normal_numbers(seed: vec2u, counter: vec4u) -> vec4<f64> { return random::normal_f64(seed, counter).xyxy; }
