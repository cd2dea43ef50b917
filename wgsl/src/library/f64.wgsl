
const EPSILON = 1.1102230246251565e-16;
const LARGEST = 1.7976931348623157e308;
const SQUARES_FIT_BELOW = 0x1p450;
const RESCALING = 0x1p600;
const ERFC_VANISHES_AT = 27.3;
const GAMMA_OVERFLOWS_AT = 171.7;
// The first two parts of pi have 24 bits each, so their products with a count of 29 bits are exact.
const PI_HIGH = 3.141592502593994;
const PI_MIDDLE = 1.5099578831723193e-7;
const PI_LOW = 1.0780605716316238e-14;

// These are within 4 units in the last place on every device.
fn exponential(x: f64) -> f64 { return exp(x); }
fn logarithm(x: f64) -> f64 { return log(x); }
fn angle(y: f64, x: f64) -> f64 { return atan2(y, x); }
