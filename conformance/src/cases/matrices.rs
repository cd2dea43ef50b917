//! Matrix arithmetic in every shape, on small whole numbers so that it is exact.

use super::table::Table;
use crate::check::Outcome;
use devpick::{Context, Platform};

type Columns = Vec<Vec<f32>>;

pub fn shapes() -> impl Iterator<Item = (usize, usize)> {
    (2..=4).flat_map(|columns| (2..=4).map(move |rows| (columns, rows)))
}

fn build(columns: usize, rows: usize, element: impl Fn(usize, usize) -> f32) -> Columns {
    (0..columns).map(|column| (0..rows).map(|row| element(column, row)).collect()).collect()
}

fn offset(column: usize, row: usize) -> f32 {
    ((column * column * 3 + row * (column + 2)) % 7) as f32
}

/// The host's twin of the WGSL function `m{columns}x{rows}`.
fn matrix(columns: usize, rows: usize, x: f32, y: f32) -> Columns {
    build(columns, rows, |column, row| [x, y][(column + row) % 2] + offset(column, row))
}

fn table() -> Table<f32> {
    let mut table = Table::of_pairs(&[-3.0, -1.0, 0.0, 2.0, 5.0]);
    for (columns, rows) in shapes() {
        let element =
            |(column, row): (usize, usize)| format!("{} + {}", ["x", "y"][(column + row) % 2], offset(column, row));
        let elements: Vec<_> = (0..columns * rows).map(|at| element((at / rows, at % rows))).collect();
        let (shape, elements) = (format!("{columns}x{rows}"), elements.join(", "));
        table.declare(&format!("fn m{shape}(x: f32, y: f32) -> mat{shape}f {{ return mat{shape}f({elements}); }}\n"));
    }
    table
}

fn product(left: &Columns, right: &Columns) -> Columns {
    build(right.len(), left[0].len(), |column, row| (0..left.len()).map(|k| left[k][row] * right[column][k]).sum())
}

fn transpose(m: &Columns) -> Columns {
    build(m[0].len(), m.len(), |column, row| m[row][column])
}

fn determinant(m: &Columns) -> f32 {
    let minor =
        |skip: usize| build(m.len() - 1, m.len() - 1, |column, row| m[column + 1][row + usize::from(row >= skip)]);
    if m.is_empty() {
        1.0
    } else {
        (0..m.len()).map(|row| [1.0, -1.0][row % 2] * m[0][row] * determinant(&minor(row))).sum()
    }
}

pub fn products<P: Platform>(context: &Context<P>) -> Outcome {
    let mut table = table();
    for (columns, rows) in shapes() {
        let (name, inner) = (format!("m{columns}x{rows}"), 2 + (columns + rows) % 3);
        let m = |x, y| matrix(columns, rows, x, y);
        let vector = |len: usize| format!("vec4(c, 1, b, -2).{}", &"xyzw"[..len]);
        let apply = |m: &Columns, b, c| product(m, &vec![vec![c, 1.0, b, -2.0]]).remove(0);
        table.check(&format!("{name}(a, b) * {}", vector(columns)), |a, b, c| apply(&m(a, b), b, c));
        table.check(&format!("{} * {name}(a, b)", vector(rows)), |a, b, c| apply(&transpose(&m(a, b)), b, c));
        table.check(&format!("transpose({name}(a, b))[u32(abs(c)) % {rows}]"), |a, b, c| {
            transpose(&m(a, b)).remove(c.abs() as usize % rows)
        });
        table.check(&format!("({name}(a, b) * m{inner}x{columns}(c, a)) * {}", vector(inner)), |a, b, c| {
            apply(&product(&m(a, b), &matrix(inner, columns, c, a)), b, c)
        });
        table.check(&format!("({name}(a, b) * c + 2 * {name}(b, c) - {name}(c, a))[{}]", columns - 1), |a, b, c| {
            build(columns, rows, |i, j| m(a, b)[i][j] * c + 2.0 * m(b, c)[i][j] - m(c, a)[i][j]).remove(columns - 1)
        });
    }
    table.run(context)
}

pub fn square<P: Platform>(context: &Context<P>) -> Outcome {
    let mut table = table();
    table.declare(
        "fn edited(x: f32, y: f32, at: u32) -> mat3x3f { var m = m3x3(x, y); m[at][2 - at] = 9; m *= m; return m; }",
    );
    table.check("edited(a, b, u32(abs(c)) % 3)[1]", |a, b, c| {
        let (mut m, at) = (matrix(3, 3, a, b), c.abs() as usize % 3);
        m[at][2 - at] = 9.0;
        product(&m, &m).remove(1)
    });
    table.check("(mat2x2f() + mat2x2(vec2(a, b), vec2(c, a)))[1]", |a, _, c| [c, a]);
    for n in 2..=4 {
        table.check(&format!("determinant(m{n}x{n}(a, b))"), |a, b, _| determinant(&matrix(n, n, a, b)));
    }
    table.run(context)
}
