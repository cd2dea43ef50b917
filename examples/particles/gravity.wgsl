// What particles are, and how they attract each other.

alias real = f32;

struct Particle {
    position: vec3<real>,
    mass: real,
    velocity: vec3<real>,
}

// Keeps the force finite when two particles meet.
const SOFTENING = 0.1;

struct Field {
    acceleration: vec3<real>,
    potential: real,
}

// The field at particle `at` of all the others.
fn field(particles: ptr<storage, array<Particle>>, at: u32) -> Field {
    var sum = Field();
    for (var other = 0u; other < arrayLength(particles); other++) {
        let offset = particles[other].position - particles[at].position;
        let inverse = inverseSqrt(dot(offset, offset) + SOFTENING * SOFTENING);
        let potential = select(particles[other].mass * inverse, 0, other == at);
        sum.acceleration += offset * potential * inverse * inverse;
        sum.potential -= potential;
    }
    return sum;
}
