import package::gravity::{Particle, field, real};

override LANES = 64u;

@group(0) @binding(0) var<uniform> dt: real;
@group(0) @binding(1) var<storage, read> old: array<Particle>;
@group(0) @binding(2) var<storage, read_write> next: array<Particle>;
@group(0) @binding(3) var<storage, read_write> energies: array<real>;
@group(0) @binding(4) var<storage, read_write> radii: array<real>;

// Moves each particle along its velocity.
@compute @workgroup_size(LANES)
fn drift(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&next) { next[id.x].position += dt * next[id.x].velocity; }
}

// Changes each velocity by the pull of the others.
@compute @workgroup_size(LANES)
fn kick(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&old) { return; }
    var particle = old[id.x];
    particle.velocity += dt * field(&old, id.x).acceleration;
    next[id.x] = particle;
}

// Each particle's kinetic energy, and its half of each pair's potential; and its distance from the middle.
@compute @workgroup_size(LANES)
fn measure(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&old) { return; }
    let particle = old[id.x];
    energies[id.x] = 0.5 * particle.mass * (dot(particle.velocity, particle.velocity) + field(&old, id.x).potential);
    radii[id.x] = length(particle.position);
}
