//! The count that a pixel of the Mandelbrot set must have, where rounding cannot change it.
//!
//! Near the set's edge an orbit is chaotic, and `f32` has many right answers. So the orbit is followed in `f64`, with a
//! disc around it that holds every `f32` orbit. The count is certain if the disc never touches the circle of escape.

/// A bound on the error that one step in `f32` adds, fused or not. It covers the error of the pixel's coordinates.
const ROUNDING: f64 = 4e-6;

/// The steps to escape, up to 256, of a pixel of a square image.
pub fn certain_steps(index: usize, side: usize) -> Option<u32> {
    let [column, row] = [index % side, index / side].map(|pixel| pixel as f64 * 2.5 / side as f64);
    let (mut x, mut y, mut radius) = (0.0_f64, 0.0_f64, 0.0);
    for count in 0..256 {
        let modulus = x.hypot(y);
        if (modulus - 2.0).abs() <= radius {
            return None;
        }
        if modulus > 2.0 {
            return Some(count);
        }
        radius = (2.0 * modulus + radius) * radius + ROUNDING;
        (x, y) = (x * x - y * y + column - 2.0, 2.0 * x * y + row - 1.25);
    }
    Some(256)
}

#[test]
fn nearly_every_pixel_has_the_count_that_f32_gives() {
    const SIDE: usize = 1008;
    let steps_in_f32 = |index: usize| {
        let [column, row] = [index % SIDE, index / SIDE].map(|pixel| pixel as f32 * (2.5 / SIDE as f32));
        let step = |&(x, y): &(f32, f32)| Some((x * x - y * y + (column - 2.0), 2.0 * x * y + (row - 1.25)));
        std::iter::successors(Some((0.0, 0.0)), step).take(256).take_while(|(x, y)| x * x + y * y <= 4.0).count() as u32
    };
    let pixels = 520 * SIDE..600 * SIDE;
    let certain: Vec<_> = pixels.clone().filter_map(|index| Some((index, certain_steps(index, SIDE)?))).collect();
    assert!(certain.len() * 10 > pixels.len() * 9, "only {} are certain", certain.len());
    assert_eq!(certain.into_iter().find(|&(index, count)| count != steps_in_f32(index)), None);
    // This pixel and its near surroundings stay for all 256 steps in `f64`.
    assert_eq!((certain_steps(582_090, SIDE), steps_in_f32(582_090)), (None, 252));
}
