@group(0) @binding(0) var<uniform> term: u32;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> values: array<u32>;

// Every result depends on both lengths. The source may be empty.
@compute @workgroup_size(32)
fn blend(@builtin(global_invocation_id) id: vec3u) {
    let count = arrayLength(&source);
    if id.x < arrayLength(&values) {
        var taken = 0u;
        if count > 0u { taken = source[id.x % count]; }
        values[id.x] = 3u * values[id.x] + taken + term + 5u * count + 7u * arrayLength(&values);
    }
}

// Safe without bounds checks only while `term` is at most both lengths.
@compute @workgroup_size(32)
fn trusting(@builtin(global_invocation_id) id: vec3u) {
    if id.x < term { values[id.x] = source[id.x] | 1u; }
}

@group(0) @binding(3) var<storage, read_write> quads: array<vec4u>;

@compute @workgroup_size(32)
fn reverse_quads(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&quads) { quads[id.x] = quads[id.x].wzyx; }
}

// Too large to pass by value.
struct Table { rows: array<vec4u, 64> }
@group(0) @binding(4) var<uniform> table: Table;

@compute @workgroup_size(32)
fn add_table(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&values) { values[id.x] += table.rows[id.x % 64u].x; }
}
