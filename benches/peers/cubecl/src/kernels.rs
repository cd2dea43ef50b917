//! The algorithms of `compare/kernels`, through CubeCL's checked launches.

use cubecl::prelude::*;

#[cube(launch)]
pub fn saxpy(a: f32, n: u32, x: &[f32], y: &mut [f32]) {
    let i = ABSOLUTE_POS;
    if i < n as usize {
        y[i] = a * x[i] + y[i];
    }
}

#[cube(launch)]
pub fn saxpy4(a: f32, n: u32, x: &[Vector<f32, Const<4>>], y: &mut [Vector<f32, Const<4>>]) {
    let i = ABSOLUTE_POS;
    if i < n as usize {
        y[i] = Vector::new(a) * x[i] + y[i];
    }
}

#[cube(launch)]
pub fn reduce(n: u32, values: &[f32], sums: &mut [f32]) {
    let mut partial = Shared::<[f32]>::new_slice(256usize);
    let lane = UNIT_POS_X as usize;
    let mut sum = 0.0f32;
    for k in 0..16u32 {
        let i = CUBE_POS_X * 4096 + k * 256 + UNIT_POS_X;
        if i < n {
            sum += values[i as usize];
        }
    }
    partial[lane] = sum;
    sync_cube();
    let mut stride = 128usize;
    while stride > 0 {
        if lane < stride {
            partial[lane] = partial[lane] + partial[lane + stride];
        }
        sync_cube();
        stride /= 2;
    }
    if lane == 0 {
        sums[CUBE_POS_X as usize] = partial[0];
    }
}

#[cube(launch)]
pub fn matmul(side: u32, a: &[f32], b: &[f32], c: &mut [f32]) {
    let mut tile_a = Shared::<[f32]>::new_slice(256usize);
    let mut tile_b = Shared::<[f32]>::new_slice(256usize);
    let (n, column, row) = (side as usize, ABSOLUTE_POS_X as usize, ABSOLUTE_POS_Y as usize);
    let (x, y) = (UNIT_POS_X as usize, UNIT_POS_Y as usize);
    let mut sum = 0.0f32;
    for tile in 0..n / 16 {
        tile_a[y * 16 + x] = a[row * n + tile * 16 + x];
        tile_b[y * 16 + x] = b[(tile * 16 + y) * n + column];
        sync_cube();
        for k in 0..16usize {
            sum += tile_a[y * 16 + k] * tile_b[k * 16 + x];
        }
        sync_cube();
    }
    c[row * n + column] = sum;
}

#[cube(launch)]
pub fn mandelbrot(side: u32, counts: &mut [f32]) {
    let cx = ABSOLUTE_POS_X as f32 * (2.5 / side as f32) - 2.0;
    let cy = ABSOLUTE_POS_Y as f32 * (2.5 / side as f32) - 1.25;
    let mut x = 0.0f32;
    let mut y = 0.0f32;
    let mut count = 0u32;
    while count < 256 && x * x + y * y <= 4.0 {
        let next = x * x - y * y + cx;
        y = 2.0 * x * y + cy;
        x = next;
        count += 1;
    }
    counts[(ABSOLUTE_POS_Y * side + ABSOLUTE_POS_X) as usize] = count as f32;
}
