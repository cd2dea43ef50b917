alias Value = f32;
alias Element = Value;

@group(0) @binding(4) var<uniform> devpick_parameter: Value;

// For a dot product. The parameter is zero: adding it rounds the product, whether or not a device fuses the two.
fn map(x: Element, y: Element, i: u32) -> Value { return x * y + devpick_parameter; }
fn combine(a: Value, b: Value) -> Value { return a + b; }
