struct Cell { count: atomic<u32>, values: array<u32, 3> }
struct Weights { scale: vec4u, offset: u32 }

@group(0) @binding(0) var<uniform> weights: Weights;
@group(0) @binding(1) var<storage> short: array<u32>;
@group(0) @binding(2) var<storage> long: array<u32>;
@group(0) @binding(3) var<storage, read_write> cells: array<Cell>;

var<workgroup> tiles: array<array<u32, 8>, 2>;

fn total(values: ptr<storage, array<u32>>) -> u32 {
    var sum = 0u;
    for (var i = 0u; i < arrayLength(values); i++) { sum += (*values)[i]; }
    return sum;
}

fn weigh(scale: ptr<uniform, vec4u>, at: u32, offset: ptr<uniform, u32>) -> u32 {
    return scale[at % 4] + *offset;
}

fn add(place: ptr<storage, u32, read_write>, value: u32) { *place += value; }

// The index that chose the cell is the one at the time of the call.
fn fill(cell: ptr<storage, Cell, read_write>, counter: ptr<function, u32>, values: vec3u) {
    *counter += 1;
    for (var k = 0; k < 3; k++) { add(&cell.values[k], values[k]); }
    bump(&cell.count);
}

fn bump(count: ptr<storage, atomic<u32>, read_write>) { atomicAdd(count, 1); }

fn reversed(tile: ptr<workgroup, array<u32, 8>>, lane: u32, value: u32) -> u32 {
    tile[lane] = value;
    workgroupBarrier();
    return tile[7 - lane];
}

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) lane: u32) {
    let twice = reversed(&tiles[1], lane, reversed(&tiles[0], lane, lane) * 10 + lane);
    var at = lane;
    let sums = total(&short) + 1000 * total(&long);
    fill(&cells[at], &at, vec3(sums, weigh(&weights.scale, lane, &weights.offset), twice));
    bump(&cells[at % 2].count);
}
