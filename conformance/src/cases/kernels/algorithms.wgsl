// Whole algorithms, each on one buffer that it changes in place.

const N = 64u;
@group(0) @binding(0) var<storage, read_write> words: array<u32>;
@group(0) @binding(0) var<storage, read_write> signal: array<vec2f>;
@group(0) @binding(0) var<storage, read_write> bodies: array<Body>;
@group(0) @binding(0) var<storage, read_write> field: array<array<array<f32, 16>, 16>, 2>;
@group(0) @binding(0) var<storage, read_write> bins: array<atomic<u32>, 16>;

struct Ids { @builtin(global_invocation_id) global: vec3u, @builtin(local_invocation_index) local: u32 }
struct Body { position: vec4f, pull: vec3f }

var<workgroup> keys: array<u32, N>;
var<workgroup> sums: array<u32, N>;

@compute @workgroup_size(N)
fn bitonic_sort(id: Ids) {
    let i = id.local;
    keys[i] = words[id.global.x];
    for (var size = 2u; size <= N; size <<= 1) {
        for (var gap = size >> 1; gap > 0; gap >>= 1) {
            workgroupBarrier();
            let j = i ^ gap;
            if j > i && (keys[i] > keys[j]) == ((i & size) == 0) {
                let held = keys[i];
                keys[i] = keys[j];
                keys[j] = held;
            }
        }
    }
    workgroupBarrier();
    words[id.global.x] = keys[i];
}

// The sum of the values before `i`, and of all: up a tree, then down it.
fn scan(i: u32, value: u32) -> vec2u {
    sums[i] = value;
    var step = 1u;
    while step < N {
        workgroupBarrier();
        if (i + 1) % (2 * step) == 0 { sums[i] += sums[i - step]; }
        step *= 2;
    }
    let total = workgroupUniformLoad(&sums[N - 1]);
    if i == N - 1 { sums[i] = 0; }
    loop {
        step /= 2;
        workgroupBarrier();
        if (i + 1) % (2 * step) == 0 {
            let left = sums[i - step];
            sums[i - step] = sums[i];
            sums[i] += left;
        }
        continuing { break if step == 1; }
    }
    workgroupBarrier();
    return vec2(sums[i], total);
}

@compute @workgroup_size(N)
fn prefix_scan(id: Ids) {
    words[id.global.x] = scan(id.local, words[id.global.x]).x;
}

@compute @workgroup_size(N)
fn radix_sort(id: Ids) {
    var key = words[id.global.x];
    for (var bit = 0u; bit < 32; bit++) {
        let one = extractBits(key, bit, 1);
        let zeros = scan(id.local, 1 - one);
        keys[select(zeros.x, zeros.y + id.local - zeros.x, bool(one))] = key;
        workgroupBarrier();
        key = keys[id.local];
    }
    words[id.global.x] = key;
}

var<workgroup> wave: array<vec2f, N>;

@compute @workgroup_size(N)
fn fft(id: Ids) {
    let i = id.local;
    var z = signal[id.global.x - i + (reverseBits(i) >> (32 - firstLeadingBit(N)))];
    for (var span = 1u; span < N; span *= 2) {
        wave[i] = z;
        workgroupBarrier();
        let angle = -radians(180.0) * f32(i % span) / f32(span);
        let turned = mat2x2(cos(angle), sin(angle), -sin(angle), cos(angle)) * wave[i | span];
        z = wave[i & ~span] + select(turned, -turned, (i & span) != 0);
        workgroupBarrier();
    }
    storageBarrier(); // In place: another invocation read this element.
    signal[id.global.x] = z;
}

var<workgroup> tile: array<vec4f, N>;

@compute @workgroup_size(N)
fn n_body(id: Ids) {
    let own = &bodies[id.global.x];
    var pull = vec3f();
    for (var start = 0u; start < arrayLength(&bodies); start += N) {
        tile[id.local] = bodies[start + id.local].position;
        workgroupBarrier();
        for (var j = 0u; j < N; j++) {
            let apart = tile[j].xyz - own.position.xyz;
            pull += apart * tile[j].w * pow(inverseSqrt(dot(apart, apart) + 0.5), 3);
        }
        workgroupBarrier();
    }
    own.pull = pull;
}

var<workgroup> halo: array<array<f32, 10>, 10>;

// One Jacobi step of a pressure solve, with the edges repeated.
@compute @workgroup_size(8, 8)
fn stencil(id: Ids, @builtin(workgroup_id) group: vec3u) {
    for (var k = id.local; k < 100; k += 64) {
        let cell = clamp(vec2i(group.xy * 8 + vec2(k % 10, k / 10)) - 1, vec2(0), vec2(15));
        halo[k / 10][k % 10] = field[0][cell.y][cell.x];
    }
    workgroupBarrier();
    const SIDES = array(vec2(-1, 0), vec2(1, 0), vec2(0, -1), vec2(0, 1));
    for (var side = 0; side < 4; side++) {
        let cell = vec2i(id.global.xy % 8) + 1 + SIDES[side];
        field[1][id.global.y][id.global.x] += halo[cell.y][cell.x] / 4;
    }
}

var<private> state: array<u32, 5>;
var<private> turn: u32;
var<workgroup> counts: array<atomic<u32>, 16>;

fn random() -> u32 {
    let word = &state[turn % 5];
    turn++;
    *word = (*word ^ (*word >> 15)) * 0x2c1b3c6d + state[turn % 5];
    return *word;
}

@compute @workgroup_size(N)
fn histogram(id: Ids) {
    state = array(id.global.x, 1, 2, 3, 4);
    for (var draw = 0u; draw < 10 + id.global.x % 7; draw++) { atomicAdd(&counts[random() >> 28], 1); }
    workgroupBarrier();
    if id.local < 16 { atomicAdd(&bins[id.local], atomicLoad(&counts[id.local])); }
}
