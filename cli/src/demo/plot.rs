//! A curve on logarithmic axes, in plain characters.

use crate::output::{DIM, GOOD, paint};

const WIDTH: usize = 64;
const HEIGHT: usize = 12;
/// Three heights within one line of text, from the top.
const MARKS: [char; 3] = ['\'', '-', '.'];

/// Plots positive `values`, taken at q evenly spaced in its logarithm over `q_range`.
pub fn log_log(values: &[f64], q_range: [f64; 2]) -> String {
    let (low, high) = values.iter().fold((f64::MAX, f64::MIN), |(low, high), &y| (low.min(y), high.max(y)));
    let steps = HEIGHT * MARKS.len() - 1;
    let mut rows = [[' '; WIDTH]; HEIGHT];
    for (column, piece) in values.chunks(values.len().div_ceil(WIDTH).max(1)).enumerate() {
        let depth = (high / piece[piece.len() / 2]).ln() / (high / low).ln();
        let step = ((depth * steps as f64).round() as usize).min(steps);
        rows[step / MARKS.len()][column] = MARKS[step % MARKS.len()];
    }
    let mut text = String::new();
    for (index, row) in rows.iter().enumerate() {
        let label = match index {
            0 => format!("{high:.1e}"),
            _ if index == HEIGHT / 2 => "I (1/cm)".into(),
            _ if index == HEIGHT - 1 => format!("{low:.1e}"),
            _ => String::new(),
        };
        let curve = String::from_iter(row);
        text += &format!("{}{}\n", paint(DIM, format_args!("{label:>8} |")), paint(GOOD, curve.trim_end()));
    }
    let ([first, last], middle) = (q_range, WIDTH - 16);
    let axis = format!("{:9}+{:-<WIDTH$}\n{:10}{first:<8}{:^middle$}{last:>8}", "", "", "", "q (1/Å), log-log");
    text + &paint(DIM, axis) + "\n"
}
