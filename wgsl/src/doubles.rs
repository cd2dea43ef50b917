//! `sin_f64` and its kin, which WGSL lacks. wgpu runs their WGSL, and lowering puts the platform's own in its place.

use crate::limits::tokens;
use naga::MathFunction as F;

const LIBRARY: &str = include_str!("doubles.wgsl");
/// What every name in the library starts with.
const PLACEHOLDER: &str = "own_";
const FUNCTIONS: [(&str, F); 11] = [
    ("sin_f64", F::Sin),
    ("cos_f64", F::Cos),
    ("tan_f64", F::Tan),
    ("asin_f64", F::Asin),
    ("acos_f64", F::Acos),
    ("atan_f64", F::Atan),
    ("atan2_f64", F::Atan2),
    ("exp_f64", F::Exp),
    ("log_f64", F::Log),
    ("pow_f64", F::Pow),
    ("tanh_f64", F::Tanh),
];

/// The functions that one source is given.
pub struct Doubles(Vec<(&'static str, F)>);

impl Doubles {
    /// Those that `text` mentions and does not declare, if it enables f64.
    pub fn wanted_by(text: &str) -> Self {
        let (mut mentioned, mut declared) = ([false; FUNCTIONS.len()], [false; FUNCTIONS.len()]);
        let (mut enabled, mut depth, mut previous) = (false, 0usize, "");
        for (_, token) in tokens(text) {
            match token {
                "wgpu_f64" => enabled = true,
                "{" | "(" => depth += 1,
                "}" | ")" => depth = depth.saturating_sub(1),
                _ => {}
            }
            if let Some(index) = FUNCTIONS.iter().position(|(name, _)| *name == token) {
                mentioned[index] = true;
                declared[index] |=
                    depth == 0 && matches!(previous, "fn" | "const" | "override" | "alias" | "struct" | "var" | ">");
            }
            previous = token;
        }
        let wanted = (0..FUNCTIONS.len()).filter(|&index| enabled && mentioned[index] && !declared[index]);
        Self(wanted.map(|index| FUNCTIONS[index]).collect())
    }

    /// They go last, so that the lines of `text` keep their numbers.
    pub fn appended_to(&self, text: &str) -> String {
        if self.0.is_empty() {
            return text.into();
        }
        let prefix = unused_prefix(text);
        let mut whole = format!("{text}\n{}", LIBRARY.replace(PLACEHOLDER, &prefix));
        for (name, function) in &self.0 {
            let (parameters, arguments) =
                if function.argument_count() == 2 { ("a: f64, b: f64", "a, b") } else { ("x: f64", "x") };
            let inner = name.trim_end_matches("_f64");
            whole += &format!("fn {name}({parameters}) -> f64 {{ return {prefix}{inner}({arguments}); }}\n");
        }
        whole
    }

    /// The operation that `function` stands for, if it is one of these.
    pub fn builtin_behind(&self, function: &naga::Function) -> Option<F> {
        self.0.iter().find(|(name, _)| function.name.as_deref() == Some(name)).map(|&(_, builtin)| builtin)
    }
}

/// The first of `devpick0_`, `devpick1_`, … that starts no word of `text`.
fn unused_prefix(text: &str) -> String {
    let numbers = tokens(text).filter_map(|(_, word)| word.strip_prefix("devpick")?.split_once('_')?.0.parse().ok());
    let taken: std::collections::HashSet<usize> = numbers.collect();
    format!("devpick{}_", (0..taken.len()).find(|number| !taken.contains(number)).unwrap_or(taken.len()))
}

#[cfg(test)]
mod tests {
    use crate::Shader;
    use devpick_core::kernel::Source;

    #[test]
    fn errors_point_at_the_users_lines() {
        for ending in ["let y = sin_f64(1u); }", "let y = pow_f64(1.0); }", "let y = sin_f64(1.0);", "sin_f64(1.0); /*"]
        {
            let text = format!("enable wgpu_f64;\n@compute @workgroup_size(1) fn main() {{\n{ending}");
            let error = Shader::parse(&Source::new(text)).err().unwrap().to_string();
            assert!(error.contains("wgsl:3:") && !error.contains("devpick0_"), "{error}");
        }
    }
}
