//! Many WGSL expressions of `a`, `b` and `c` in one kernel, each compared with a function on the host.
//!
//! Inputs come from a buffer, so nothing is folded. Each case runs once with its neighbours taking every branch, and
//! twice more with each invocation evaluating its own random half of the expressions. The count of invocations is odd.

use crate::check::{Outcome, Stop, compile, ensure, noise};
use devpick::{Context, Platform, Pod};
use std::fmt::Debug;

/// The host's answer where WGSL leaves the result open.
pub const ANY: f64 = f64::NAN;
const UNTOUCHED: u32 = 0x5eed_f00d;

/// A scalar type that inputs can have.
pub trait Input: Pod + Debug + Into<f64> {
    const NAME: &str;
    /// What results are stored as: `u32` bits, or `f64` values.
    type Stored: Input + From<u32>;
}

macro_rules! inputs {
    ($($type:ident in $slot:ident),*) => {
        $(impl Input for $type { const NAME: &str = stringify!($type); type Stored = $slot; })*
    };
}
inputs!(u32 in u32, i32 in u32, f32 in u32, f64 in f64);

/// The host's answer: a scalar, or the components of a vector. An `f64` also stands for an `f32` on the device.
pub trait Answer {
    const KIND: Kind;
    fn numbers(self) -> Vec<f64>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
}

macro_rules! answers {
    ($($type:ident is $kind:ident),*) => {
        $(impl Answer for $type {
            const KIND: Kind = Kind::$kind;
            fn numbers(self) -> Vec<f64> { vec![self.into()] }
        })*
    };
}
answers!(bool is Unsigned, u32 is Unsigned, i32 is Signed, f32 is Float, f64 is Float);

impl<A: Answer, const N: usize> Answer for [A; N] {
    const KIND: Kind = A::KIND;
    fn numbers(self) -> Vec<f64> {
        Vec::from(self).numbers()
    }
}

impl<A: Answer> Answer for Vec<A> {
    const KIND: Kind = A::KIND;
    fn numbers(self) -> Vec<f64> {
        self.into_iter().flat_map(A::numbers).collect()
    }
}

struct Row {
    expression: String,
    /// Above 1, the inputs are vectors made of so many consecutive cases.
    lanes: usize,
    kind: Kind,
    tolerance: f64,
    /// For each case, the components.
    expected: Vec<Vec<f64>>,
}

pub struct Table<T> {
    cases: Vec<[T; 3]>,
    declarations: String,
    tolerance: f64,
    rows: Vec<Row>,
}

impl<T: Input> Table<T> {
    pub fn new(cases: impl IntoIterator<Item = [T; 3]>) -> Self {
        Self { cases: cases.into_iter().collect(), declarations: String::new(), tolerance: 0.0, rows: Vec::new() }
    }

    /// Every pair of `values` as `a` and `b`, with any of them as `c`.
    pub fn of_pairs(values: &[T]) -> Self {
        let len = values.len();
        Self::new((0..len * len).map(|at| [at / len, at % len, noise(at) as usize % len].map(|index| values[index])))
    }

    /// Adds WGSL that expressions can call.
    pub fn declare(&mut self, source: &str) {
        self.declarations += source;
    }

    /// Allows later float results this error, relative to the larger of 1 and the true value.
    pub fn tolerate(&mut self, tolerance: f64) {
        self.tolerance = tolerance;
    }

    /// Checks an expression of scalars.
    pub fn check<A: Answer>(&mut self, expression: &str, host: impl Fn(T, T, T) -> A) {
        self.add(expression, 1, host);
    }

    /// Checks a component-wise expression on scalars and on vectors. `#u32` is `u32` or a vector of them, and so on.
    pub fn each<A: Answer>(&mut self, expression: &str, host: impl Fn(T, T, T) -> A) {
        self.add(expression, 1, &host);
        self.add(expression, 2 + self.rows.len() / 2 % 3, &host);
    }

    fn add<A: Answer>(&mut self, expression: &str, lanes: usize, host: impl Fn(T, T, T) -> A) {
        let expression = ["u32", "i32", "f32", "f64", "bool"].iter().fold(expression.to_owned(), |text, scalar| {
            let shaped = if lanes == 1 { scalar.to_string() } else { format!("vec{lanes}<{scalar}>") };
            text.replace(&format!("#{scalar}"), &shaped)
        });
        let answer = |case| self.inputs(case, lanes).flat_map(|[a, b, c]| host(a, b, c).numbers()).collect();
        let expected: Vec<Vec<f64>> = (0..self.cases.len()).map(answer).collect();
        assert!(expected.iter().flatten().any(|number| !number.is_nan()), "no case decides `{expression}`");
        let tolerance = if A::KIND == Kind::Float { self.tolerance } else { 0.0 };
        self.rows.push(Row { expression, lanes, kind: A::KIND, tolerance, expected });
    }

    fn inputs(&self, case: usize, lanes: usize) -> impl Iterator<Item = [T; 3]> {
        (case..case + lanes).map(|case| self.cases[case % self.cases.len()])
    }

    fn source(&self) -> String {
        let (input, slot, stride) = (T::NAME, T::Stored::NAME, 4 * self.rows.len());
        let mut body = String::new();
        for (number, row) in self.rows.iter().enumerate() {
            body += &format!("if (mask & {}u) != 0u {{\n", 1_u32 << (number % 32));
            for name in ["a", "b", "c"] {
                body += &format!("let {name} = all_{name}.{}; ", &"xyzw"[..row.lanes]);
            }
            body += &format!("\nlet result = {};\n", row.expression);
            let width = row.expected[0].len();
            for component in 0..width {
                let value = if width == 1 { "result".into() } else { format!("result[{component}]") };
                let convert = if row.kind == Kind::Float && slot == "u32" { "bitcast<u32>" } else { slot };
                body += &format!("results[id.x * {stride}u + {}u] = {convert}({value});\n", 4 * number + component);
            }
            body += "}\n";
        }
        format!(
            "{}
            @group(0) @binding(0) var<storage> inputs: array<vec4<{input}>>;
            @group(0) @binding(1) var<storage> masks: array<u32>;
            @group(0) @binding(2) var<storage, read_write> results: array<{slot}>;
            @compute @workgroup_size(32)
            fn table(@builtin(global_invocation_id) id: vec3u) {{
                if id.x >= arrayLength(&masks) {{ return; }}
                let mask = masks[id.x];
                let all_a = inputs[3 * id.x];
                let all_b = inputs[3 * id.x + 1];
                let all_c = inputs[3 * id.x + 2];
                {body}
            }}",
            self.declarations
        )
    }

    pub fn run<P: Platform>(&self, context: &Context<P>) -> Outcome {
        let (cases, stride) = (self.cases.len(), 4 * self.rows.len());
        let count = (3 * cases) | 1;
        let masks: Vec<u32> = (0..count).map(|at| if at < cases { !0 } else { noise(at) }).collect();
        let operand = |at: usize| self.inputs(at / 3, 4).map(move |case| case[at % 3]);
        let inputs = context.upload(&(0..3 * count).flat_map(operand).collect::<Vec<T>>())?;
        let mut results = context.upload(&vec![T::Stored::from(UNTOUCHED); count * stride])?;
        compile(context, &self.source(), "table")?.launch(count, (&inputs, &context.upload(&masks)?, &mut results))?;
        let results: Vec<f64> = results.to_vec()?.into_iter().map(Into::into).collect();

        let mut complaints = Vec::new();
        for (number, row) in self.rows.iter().enumerate() {
            let judge = |at: usize| {
                let slots = &results[at * stride + 4 * number..][..row.expected[0].len()];
                match masks[at] >> (number % 32) & 1 {
                    0 => ensure(slots.iter().all(|&slot| slot == f64::from(UNTOUCHED)), "ran in a branch not taken"),
                    _ => self.judge(row, at % cases, slots),
                }
            };
            let mut wrong = (0..count).filter_map(|at| judge(at).err().map(|stop| (at, stop)));
            if let Some((at, Stop::Fail(why))) = wrong.next() {
                let (expression, more) = (&row.expression, wrong.count());
                complaints.push(format!("`{expression}` {why} (invocation {at}, and {more} more of {count})"));
            }
        }
        ensure(complaints.is_empty(), complaints.join("\n"))
    }

    fn judge(&self, row: &Row, case: usize, slots: &[f64]) -> Outcome {
        let decode = |&slot: &f64| match (T::Stored::NAME, row.kind) {
            ("u32", Kind::Signed) => (slot as u32).cast_signed().into(),
            ("u32", Kind::Float) => f32::from_bits(slot as u32).into(),
            _ => slot,
        };
        let (found, expected): (Vec<f64>, _) = (slots.iter().map(decode).collect(), &row.expected[case]);
        let close = |(found, expected): (&f64, &f64)| {
            !expected.is_finite() || (found - expected).abs() <= row.tolerance * expected.abs().max(1.0)
        };
        let inputs: Vec<_> = self.inputs(case, row.lanes).collect();
        let right = found.iter().zip(expected).all(close);
        ensure(right, format_args!("is {found:?}, expected {expected:?}, with {} [a, b, c] = {inputs:?}", T::NAME))
    }
}
