import devpick::random;

fn uniform_numbers(seed: vec2u, counter: vec4u) -> vec4f { return random::uniform(seed, counter); }
fn normal_numbers(seed: vec2u, counter: vec4u) -> vec4f { return random::normal(seed, counter); }
