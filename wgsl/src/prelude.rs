//! The functions that WGSL lacks and a kernel is given: `assert`, and `sin_f64` and its kin.
//!
//! Their WGSL is appended to the source, which is what wgpu runs. Lowering puts its own in their place.

use crate::limits::tokens;
use naga::MathFunction as F;

const DOUBLES: &str = include_str!("doubles.wgsl");
/// What every name in that library starts with.
const PLACEHOLDER: &str = "own_";
const FUNCTIONS: [(&str, Provided); 12] = [
    ("assert", Provided::Assert),
    ("sin_f64", Provided::Double(F::Sin)),
    ("cos_f64", Provided::Double(F::Cos)),
    ("tan_f64", Provided::Double(F::Tan)),
    ("asin_f64", Provided::Double(F::Asin)),
    ("acos_f64", Provided::Double(F::Acos)),
    ("atan_f64", Provided::Double(F::Atan)),
    ("atan2_f64", Provided::Double(F::Atan2)),
    ("exp_f64", Provided::Double(F::Exp)),
    ("log_f64", Provided::Double(F::Log)),
    ("pow_f64", Provided::Double(F::Pow)),
    ("tanh_f64", Provided::Double(F::Tanh)),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Provided {
    Assert,
    /// A built-in function, for `f64`.
    Double(F),
}

/// The functions that one source is given.
pub struct Prelude(Vec<(&'static str, Provided)>);

impl Prelude {
    /// Those that `text` mentions and does not declare. For f64, it must enable that.
    pub fn wanted_by(text: &str) -> Self {
        let (mut mentioned, mut declared) = ([false; FUNCTIONS.len()], [false; FUNCTIONS.len()]);
        let (mut has_doubles, mut depth, mut previous) = (false, 0usize, "");
        for (_, token) in tokens(text) {
            match token {
                "wgpu_f64" => has_doubles = true,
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
        let wanted = (0..FUNCTIONS.len()).filter(|&index| mentioned[index] && !declared[index]);
        Self(wanted.map(|index| FUNCTIONS[index]).filter(|(_, it)| has_doubles || *it == Provided::Assert).collect())
    }

    /// They go last, so that the lines of `text` keep their numbers.
    pub fn appended_to(&self, text: &str) -> String {
        let (mut whole, mut prefix) = (text.to_owned(), None);
        for (name, function) in &self.0 {
            let Provided::Double(function) = function else {
                whole += &format!("\nfn {name}(condition: bool) {{}}");
                continue;
            };
            let prefix = prefix.get_or_insert_with(|| {
                let prefix = unused_prefix(text);
                whole += &format!("\n{}", DOUBLES.replace(PLACEHOLDER, &prefix));
                prefix
            });
            let (parameters, arguments) =
                if function.argument_count() == 2 { ("a: f64, b: f64", "a, b") } else { ("x: f64", "x") };
            let inner = name.trim_end_matches("_f64");
            whole += &format!("\nfn {name}({parameters}) -> f64 {{ return {prefix}{inner}({arguments}); }}");
        }
        whole
    }

    /// What `function` stands for, if it is one of these.
    pub fn behind(&self, function: &naga::Function) -> Option<Provided> {
        self.0.iter().find(|(name, _)| function.name.as_deref() == Some(name)).map(|&(_, provided)| provided)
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
