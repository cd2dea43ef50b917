//! Random kernels that are all subscripts: clamped, wrapped, strided and counted, over grids and buffers of any size.
//!
//! They aim at what spares a check or a gather. Each buffer is a slice between fences of other numbers, so an access
//! that strays is seen, and each kernel has several launches, since the host's claims hold for some and not others.

use devpick::{Context, Grid, Kernel, Platform};
use fastrand::Rng;

#[rustfmt::skip]
const SHAPES: [[usize; 3]; 12] = [
    [1, 1, 1], [3, 1, 1], [32, 1, 1], [64, 1, 1], [100, 1, 1], [128, 1, 1],
    [8, 8, 1], [16, 4, 1], [48, 2, 1], [5, 3, 1], [4, 4, 2], [64, 2, 1],
];
const EXTREMES: [u32; 6] = [0, 1, 0x7fff_fff0, 0x8000_0000, 0xffff_ffe0, u32::MAX];
const LAUNCHES: usize = 4;
/// Words on either side of a slice: as many as any device's alignment.
const FENCE: usize = 256;

pub struct Case {
    pub source: String,
    launches: Vec<Launch>,
}

struct Launch {
    groups: [usize; 3],
    invocations: usize,
    fields: [u32; 4],
    /// In words, of both the input and the marks.
    length: usize,
}

struct Generator {
    random: Rng,
    /// The integers in scope.
    names: Vec<String>,
    loops: usize,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn still(&mut self) -> String {
        match self.random.u32(..10) {
            0..3 => format!("{}u", self.pick(&[1, 1, 2, 3, 7, 64, 100, 255])),
            3 => "arrayLength(&input)".into(),
            4 => "(p.x - 1u)".into(),
            _ => format!("p.{}", self.pick(&["x", "x", "y", "z", "w"])),
        }
    }

    fn number(&mut self, depth: u32) -> String {
        if depth == 0 {
            let any = self.random.usize(..self.names.len());
            let index = self.pick(&[0, 0, any, self.names.len() - 1]);
            return self.names[index].clone();
        }
        let (a, still) = (self.number(depth - 1), self.still());
        match self.random.u32(..20) {
            0..3 => format!("({a} + {still})"),
            3 => format!("({a} - {still})"),
            4 | 5 => format!("({a} + {} * {still})", self.number(0)),
            6 => format!("({a} * {}u)", self.pick(&[2, 4, 8, 0x8000_0001u32])),
            7 | 8 => format!("{}({a}, {still})", self.pick(&["min", "max"])),
            9 => format!("u32(clamp(i32({a}) - 2, 0, i32({still})))"),
            10 | 11 => format!("({a} {} {still})", self.pick(&["%", "/", "&"])),
            12 => format!("u32(i32({a}) {} i32({still}))", self.pick(&["%", "/"])),
            13 => format!("({a} >> {}u)", self.pick(&[1, 6, 7])),
            14 => format!("select({a}, {still}, {})", self.condition(0)),
            15 => format!("select({}, {a}, {})", self.number(0), self.condition(0)),
            16 => format!("({still} - {a})"),
            17 => format!("(input[{a}] % 97u)"),
            _ => a,
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let (a, b, order) =
            (self.number(depth), self.still(), self.pick(&["<", "<", "<", "<=", ">", ">=", "==", "!="]));
        match self.random.u32(..6) {
            0 => format!("(i32({a}) {order} i32({b}))"),
            1 => format!("(({a} {order} {b}) {} {})", self.pick(&["&&", "||"]), self.condition(0)),
            _ => format!("({a} {order} {b})"),
        }
    }

    fn block(&mut self, depth: u32, declared: Option<String>) -> String {
        let outer = self.names.len();
        self.names.extend(declared);
        let statements: String = (0..self.random.u32(1..4)).map(|_| self.statement(depth) + "\n").collect();
        self.names.truncate(outer);
        statements
    }

    fn statement(&mut self, depth: u32) -> String {
        let nesting = self.random.u32(..4);
        let (index, name) = (self.number(nesting), format!("v{}", self.names.len()));
        match self.random.u32(..if depth == 0 { 8 } else { 14 }) {
            0..3 => format!("sum = sum * 31u + input[{index}];"),
            3 => format!("sum = sum * 31u + dot(quads[{index}], vec4(1u, 3u, 5u, 7u));"),
            4 => format!("marks[{index}] = 1u;"),
            5 if self.loops > 0 => format!("if {} {{ {}; }}", self.condition(1), self.pick(&["break", "continue"])),
            5..8 => {
                self.names.push(name.clone());
                format!("let {name} = {index};")
            }
            8..11 => format!("if {} {{\n{}}}", self.condition(nesting / 2), self.block(depth - 1, None)),
            11 => format!(
                "if {} {{\n{}}} else {{\n{}}}",
                self.condition(0),
                self.block(depth - 1, None),
                self.block(0, None)
            ),
            _ => self.counted_loop(depth, name),
        }
    }

    /// `p.w` is always small, so that every loop is short.
    fn counted_loop(&mut self, depth: u32, k: String) -> String {
        let header = match self.random.u32(..6) {
            0 => format!("var {k} = 0u; {k} < 3u; {k}++"),
            1 => format!("var {k} = 0u; {k} < p.w; {k} += {}u", self.pick(&[1, 2, 4, 6])),
            2 => format!("var {k} = p.w; {k} > 0u; {k}--"),
            3 => format!("var {k} = -2; {k} <= i32(p.w) - 3; {k}++"),
            4 => format!("var {k} = i32(p.w); {k} >= 0; {k} -= 2"),
            _ => format!("var {k} = id.x; {k} < min(p.x, 400u); {k} += 150u"),
        };
        self.loops += 1;
        let body = self.block(depth - 1, Some(format!("u32({k})")));
        self.loops -= 1;
        format!("for ({header}) {{\n{body}}}")
    }
}

impl Case {
    pub fn generate(seed: u64) -> Self {
        let mut it = Generator { random: Rng::with_seed(seed), names: vec!["id.x".into(), "id.y".into()], loops: 0 };
        // A kernel that knows its lane cannot be regrouped.
        let (size @ [width, height, depth], knows_lane) = (it.pick(&SHAPES), it.random.u32(..3) == 0);
        it.names.extend(knows_lane.then(|| "lane".into()));
        let source = format!(
            "@group(0) @binding(0) var<uniform> p: vec4u;
@group(0) @binding(1) var<storage, read> input: array<u32>;
@group(0) @binding(2) var<storage, read> quads: array<vec4u>;
@group(0) @binding(3) var<storage, read_write> marks: array<u32>;
@group(0) @binding(4) var<storage, read_write> sums: array<u32>;
@compute @workgroup_size({width}, {height}, {depth})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) count: vec3u,
    @builtin(local_invocation_index) lane: u32) {{
var sum = p.x + arrayLength(&input) + arrayLength(&quads) + arrayLength(&marks);
{}sums[(id.z * count.y * {height}u + id.y) * count.x * {width}u + id.x] += sum;
}}",
            it.block(3, None)
        );
        let launch = |_| {
            let groups = [it.random.usize(1..300).div_ceil(width), it.random.usize(1..3), it.random.usize(1..3)];
            let (extent, small) = (groups[0] * width, it.random.u32(..7));
            let near = |it: &mut Generator, count: usize| (count + it.random.usize(..5)).saturating_sub(2);
            let mut field = || match it.random.u32(..8) {
                0 => it.pick(&EXTREMES),
                1..4 => it.random.u32(..200),
                _ => near(&mut it, extent) as u32,
            };
            let (fields, times) = ([field(), field(), field(), small], it.pick(&[1, 1, 2, 4, 40]));
            let invocations = groups.iter().chain(&size).product();
            Launch { groups, invocations, fields, length: near(&mut it, times * extent).max(4) }
        };
        Self { source, launches: (0..LAUNCHES).map(launch).collect() }
    }

    /// The marks with their fences and the sums, of each launch in turn.
    pub fn run<P: Platform>(&self, context: &Context<P>) -> devpick::Result<Vec<u32>> {
        let (program, mut results) = (context.compile(&Kernel::wgsl(&self.source)?)?, Vec::new());
        for &Launch { groups, invocations, fields, length } in &self.launches {
            let numbers: Vec<_> =
                (1..=(length + 2 * FENCE) as u32).map(|index| index.wrapping_mul(0x9e37_79b9)).collect();
            let (input, mut marks) = (context.upload(&numbers)?, context.zeros::<u32>(numbers.len())?);
            let (within, mut sums) = (FENCE..FENCE + length, context.zeros::<u32>(invocations + FENCE)?);
            let (words, quads) = (input.slice(within.clone())?, input.slice(FENCE..FENCE + length / 4 * 4)?);
            program.launch(Grid::groups(groups), (fields, words, quads, marks.slice_mut(within)?, &mut sums))?;
            results.extend([marks.to_vec()?, sums.to_vec()?].concat());
        }
        Ok(results)
    }
}
