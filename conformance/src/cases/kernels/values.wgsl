struct Record { flag: bool, position: vec3u, list: array<u32, 3> }

const PRIMES = array(2u, 3u, 5u, 7u, 11u);
const GRID = array(array(vec2(1u, 2u), vec2(3u, 4u)), array(vec2(5u, 6u), vec2(7u, 8u)));

var<private> counter = 40u;
var<private> history: array<u32, 4>;
var<private> unwritten: Record;

fn changed(list: array<u32, 3>, at: u32) -> array<u32, 3> {
    var copy = list;
    copy[at] += 100;
    return copy;
}

fn arrays_by_value(x: u32, y: u32, at: u32) -> vec3u {
    var original = array(x, y, 9);
    let before = original;
    let after = changed(original, at);
    original[at] = 0;
    return vec3(before[at], after[at], original[0] + original[1] + original[2]);
}

fn structs_by_value(x: u32, y: u32) -> vec4u {
    var first = Record(x < y, vec3(x, y, 1), array(y, x, 2));
    var second = first;
    second.position.y = 50;
    second.list[x % 3] = 60;
    first = Record(!first.flag, first.position.zxy, second.list);
    return vec4(u32(first.flag), first.position.z, second.position.y, first.list[1]);
}

fn exchange(p: ptr<function, u32>, q: ptr<function, u32>) {
    let held = *p;
    *p = *q;
    *q = held;
}

fn raise(list: ptr<function, array<u32, 3>>, at: u32) { (*list)[at] += 7; }

fn pointers(x: u32, y: u32, start: u32) -> vec4u {
    var p = x;
    var q = y;
    exchange(&p, &q);
    var list = array(1u, 2u, 3u);
    var at = start;
    // The pointer keeps the index that it was made with.
    let element = &list[at];
    at = (at + 1) % 3;
    *element *= 10;
    raise(&list, at);
    return vec4(p, q, list[start], list[at]);
}

fn tick(by: u32) -> u32 {
    counter += by;
    history[by % 4] += 1;
    return counter;
}

fn double_private(p: ptr<private, u32>) { *p *= 2; }

// Operands are evaluated from left to right, and each invocation has globals of its own.
fn globals(x: u32, y: u32) -> vec3u {
    let sum = counter + 100 * tick(x) + 10000 * tick(y);
    double_private(&counter);
    return vec3(sum, counter, history[x % 4]);
}

fn components(x: u32, y: u32, at: u32) -> vec4u {
    var v = vec4(vec2(x, y), vec2(3u));
    v[at] += 20;
    v = v.wzyx;
    v.x <<= 1;
    return v;
}

fn flags(x: u32, y: u32, at: u32) -> vec3<bool> {
    var v = vec3(x, y, 3) < vec3(y, 5, x);
    v[at] = !v[at];
    return v;
}

fn shadowed(x: u32) -> u32 {
    var total = x;
    {
        let x = x + 1;
        var total = total * x;
        { let x = total + x; return x; }
    }
}
