fn collatz(start: u32) -> u32 {
    var n = start;
    var steps = 0u;
    while n > 1 {
        if n % 2 == 0 { n /= 2; } else { n = 3 * n + 1; }
        steps++;
    }
    return steps;
}

fn choose(x: i32) -> u32 {
    var chosen = 1u;
    switch x {
        case -3, 2: { chosen = 10; }
        case 4, default: { chosen = 20; }
        case 0: { return 30; }
        case 24: {}
    }
    return chosen + 1;
}

// In a switch, `break` leaves the switch and `continue` goes on with the loop.
fn switch_in_loop(count: u32, shift: u32) -> u32 {
    var sum = 0u;
    for (var i = 0u; i < count; i++) {
        switch (i + shift) % 4 {
            case 0: { continue; }
            case 1: { if i > 4 { break; } sum += 100; }
            default: { sum += i; }
        }
        sum += 1000;
    }
    return sum;
}

// `continuing` runs after `continue`, and sees the body's values.
fn continued(limit: u32, skip: u32) -> u32 {
    var i = 0u;
    var sum = 0u;
    loop {
        let next = i + 1;
        if i == skip { continue; }
        sum += i;
        continuing {
            i = next;
            sum += 1000;
            break if i >= limit;
        }
    }
    return sum;
}

fn first_factors(product: u32, limit: u32) -> vec2u {
    for (var i = 2u; i < limit; i++) {
        for (var j = 2u; ; j++) {
            if j > i { break; }
            if i * j == product { return vec2(i, j); }
        }
    }
    return vec2u();
}

fn fresh_each_round(rounds: u32) -> u32 {
    var sum = 0u;
    for (var i = 0u; i < rounds; i++) {
        var number: u32;
        var list: array<u32, 3>;
        var seeded = 5u;
        number += i;
        list[i % 3] += 1;
        seeded++;
        sum += number + list[0] + list[1] + list[2] + seeded;
    }
    return sum;
}

var<private> trace: u32;

fn note(digit: u32, answer: bool) -> bool {
    trace = trace * 10 + digit;
    return answer;
}

fn short_circuit(p: bool, q: bool, r: bool) -> vec2u {
    trace = 0;
    let answer = (note(1, p) && note(2, q)) || note(3, r);
    return vec2(trace, u32(answer));
}

fn condition_each_round(rounds: u32) -> u32 {
    trace = 0;
    var i = 0u;
    while i < 5 && note(i + 1, i < rounds) { i++; }
    return trace;
}

fn ladder(x: u32, y: u32) -> u32 {
    if x < y { return 1; } else if x == y { return 2; } else if x > 2 * y { if y == 0 { return 3; } } else { return 4; }
    return 5;
}
