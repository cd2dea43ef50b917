//! The results as an SVG: for each device, a column of bars that say how many times as fast devpick is.

use crate::measure::Measurement;
use clap::ValueEnum;
use serde_json::Value;

const LABEL_WIDTH: f64 = 150.0;
const COLUMN_WIDTH: f64 = 240.0;
const TOP: f64 = 84.0;
const ROW_HEIGHT: f64 = 19.0;
/// Where parity lies in a column, and how wide a doubling is.
const PARITY: f64 = 56.0;
const DOUBLING: f64 = 40.0;
/// Longer bars are cut short. Their labels stay exact.
const DOUBLINGS_SHOWN: (f64, f64) = (-1.2, 3.0);

pub fn draw(results: &Value) -> String {
    let devices = results["devices"].as_array().map_or(&[][..], Vec::as_slice);
    let rows: Vec<_> =
        row_names().filter(|name| devices.iter().any(|device| speed_up(device, name).is_some())).collect();
    let (width, bottom) = (LABEL_WIDTH + COLUMN_WIDTH * devices.len() as f64, TOP + ROW_HEIGHT * rows.len() as f64);
    let baseline = |row: usize| TOP + ROW_HEIGHT * row as f64 + 13.0;
    let mut shapes = vec![
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        text(
            12.0,
            24.0,
            r#"font-size="15" font-weight="bold""#,
            "Speed through devpick, as a multiple of the baseline's",
        ),
    ];
    for (row, name) in rows.iter().enumerate() {
        if row % 2 == 0 {
            let y = baseline(row) - 13.0;
            shapes.push(format!(r##"<rect y="{y}" width="100%" height="{ROW_HEIGHT}" fill="#f4f5f7"/>"##));
        }
        shapes.push(text(12.0, baseline(row), "", name));
    }
    for (column, device) in devices.iter().enumerate() {
        let parity = LABEL_WIDTH + COLUMN_WIDTH * column as f64 + PARITY;
        shapes.push(text(parity, TOP - 26.0, r#"font-weight="bold""#, device["position"].as_str().unwrap_or_default()));
        shapes.push(text(parity, TOP - 10.0, "", &format!("{:.28}", device["name"].as_str().unwrap_or_default())));
        for (row, name) in rows.iter().enumerate() {
            shapes.extend(speed_up(device, name).map(|factor| bar(parity, baseline(row), factor)));
        }
        shapes.push(format!(r##"<path d="M{parity} {TOP}V{bottom}" stroke="#333"/>"##));
    }
    shapes.push(text(
        12.0,
        bottom + 20.0,
        r##"fill="#555""##,
        "The line is parity. The scale is logarithmic, and ends at 8.",
    ));
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {}\" font-family=\"sans-serif\" font-size=\"12\">\n{}\n</svg>\n",
        bottom + 32.0,
        shapes.join("\n")
    )
}

/// The raw APIs' rows, and then each peer's.
fn row_names() -> impl Iterator<Item = String> {
    use Measurement::{Behind, Behind16M, Group, StreamGroup};
    // These are set against devpick itself.
    let compared =
        || Measurement::value_variants().iter().filter(|it| ![Group, StreamGroup, Behind, Behind16M].contains(it));
    ["", "opencl-", "pytorch-", "cubecl-"]
        .into_iter()
        .flat_map(move |peer| compared().map(move |each| format!("{peer}{}", each.name())))
}

fn speed_up(device: &Value, name: &str) -> Option<f64> {
    let result = &device["results"][name];
    let (ratio, is_rate) = (result["ratio"].as_f64()?, result["unit"].as_str()?.ends_with("/s"));
    Some(if is_rate { ratio } else { 1.0 / ratio })
}

fn bar(parity: f64, baseline: f64, factor: f64) -> String {
    let end = parity + DOUBLING * factor.log2().clamp(DOUBLINGS_SHOWN.0, DOUBLINGS_SHOWN.1);
    let (left, right, colour) = if factor < 1.0 { (end, parity, "#d9822b") } else { (parity, end, "#2b7bba") };
    let label = text(right + 5.0, baseline, "", &format!("{factor:.0$}", if factor < 10.0 { 2 } else { 0 }));
    let (y, width) = (baseline - 10.0, right - left);
    format!(r#"<rect x="{left:.1}" y="{y}" width="{width:.1}" height="13" fill="{colour}"/>{label}"#)
}

fn text(x: f64, y: f64, style: &str, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x:.1}" y="{y}" {style}>{content}</text>"#)
}
