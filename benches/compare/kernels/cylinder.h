// With cylinder.c, this is cylinder.wgsl, operation for operation.
typedef struct { float sine, cosine, weight; } Angle;
typedef struct { float radius, weight; } Radius;

FUNCTION float sine(float x) {
    float half_turns = rint(x * 0.318309886f);
    float r = (x - half_turns * 3.140625f) - half_turns * 9.67653590e-4f;
    float s = r * r;
    float series = 1.0f + s * (-1.0f / 6.0f + s * (1.0f / 120.0f + s * (-1.0f / 5040.0f
        + s * (1.0f / 362880.0f - s / 39916800.0f))));
    return ((int)half_turns & 1 ? -r : r) * series;
}

FUNCTION float disc_amplitude(float x) {
    if (x < 3.0f) {
        float t = x * x * (1.0f / 9.0f);
        return 2.0f * (0.5f + t * (-0.56249985f + t * (0.21093573f + t * (-0.03954289f
            + t * (0.00443319f + t * (-0.00031761f + t * 0.00001109f))))));
    }
    float inverse_root = rsqrt(x);
    float inverse = inverse_root * inverse_root;
    float u = 3.0f * inverse;
    float modulus = 0.79788456f + u * (0.00000156f + u * (0.01659667f + u * (0.00017105f
        + u * (-0.00249511f + u * (0.00113653f - u * 0.00020033f)))));
    float shift = -0.78539816f + u * (0.12499612f + u * (0.00005650f + u * (-0.00637879f
        + u * (0.00074348f + u * (0.00079824f - u * 0.00029166f)))));
    return 2.0f * modulus * sine(x + shift) * inverse_root * inverse;
}
