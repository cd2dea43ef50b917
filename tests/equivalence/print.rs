//! A program as WGSL.

use crate::operators::ATOMICS;
use crate::program::*;
use std::fmt::{Display, Formatter, Result};

const IDS: &str = "serial, index, lane, id, group";
const ID_PARAMETERS: &str = "serial: u32, index: u32, lane: vec3u, id: vec3u, group: vec3u";

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let ([x, y, z], lanes) = (self.shape, self.lanes());
        let table = TABLE.map(|value| format!("{value}u")).join(", ");
        f.write_str(if self.features.f16 { "enable f16;\n" } else { "" })?;
        writeln!(
            f,
            "@group(0) @binding(0) var<uniform> params: vec2u; // {:?}
@group(0) @binding(1) var<storage, read> input: array<u32>;
@group(0) @binding(2) var<storage, read_write> output: array<u32>;
@group(0) @binding(3) var<storage, read_write> totals: array<atomic<u32>>;
const table = array({table});
var<workgroup> tile: array<u32, {lanes}>;
var<workgroup> tally: atomic<u32>;",
            self.params
        )?;
        PRIVATE.iter().try_for_each(|it| writeln!(f, "var<private> {it}: {};", it.kind.wgsl()))?;
        for (n, Function { value, pointer, body, result }) in self.functions.iter().enumerate() {
            writeln!(f, "fn f{n}({ID_PARAMETERS}, {value}: u32, {pointer}: ptr<function, u32>) -> u32 {{")?;
            writeln!(f, "{}    return {result};\n}}", indented(body))?;
        }
        // The opening lines use every binding, so that the arguments are always the same.
        writeln!(
            f,
            "@compute @workgroup_size({x}, {y}, {z})
fn main(@builtin(local_invocation_index) index: u32, @builtin(local_invocation_id) lane: vec3u,
        @builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u) {{
    let serial = group.x * {lanes}u + index;
    output[serial] = input[serial] + params.x;
    atomicAdd(&totals[0], 1u);
{}}}",
            indented(&self.main)
        )
    }
}

fn indented(block: &Block) -> String {
    block.iter().map(|statement| format!("    {}\n", statement.to_string().replace('\n', "\n    "))).collect()
}

impl Kind {
    fn wgsl(self) -> String {
        match self {
            Self::I32 => "i32".into(),
            Self::F16 => "f16".into(),
            Self::F32 => "f32".into(),
            Self::F64 => "f64".into(),
            Self::U64 => "u64".into(),
            Self::Bool => "bool".into(),
            Self::Vector => "vec4u".into(),
            Self::Array => format!("array<u32, {ARRAY_LEN}>"),
            Self::U32 | Self::Let | Self::Pointer => "u32".into(),
        }
    }

    fn holding(self, value: &Expr) -> String {
        match self {
            Self::I32 => signed(value),
            Self::F16 => format!("f16({value} & 2047u)"),
            Self::F32 => format!("f32({value} & 65535u)"),
            Self::F64 => format!("f64({value})"),
            Self::U64 => format!("(u64({value}) << 16u)"),
            Self::Bool => format!("(({value} & 1u) == 1u)"),
            Self::Vector => format!("vec4u({value})"),
            Self::Array => format!("array({})", vec![value.to_string(); ARRAY_LEN as usize].join(", ")),
            Self::U32 | Self::Let | Self::Pointer => value.to_string(),
        }
    }
}

fn signed(value: &Expr) -> String {
    if let Expr::Literal(bits) = value { format!("i32({})", *bits as i32) } else { format!("i32({value})") }
}

impl Display for Variable {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "v{}", self.id)
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Variable(variable) if variable.kind == Kind::Pointer => write!(f, "(*{variable})"),
            Self::Variable(variable) => write!(f, "{variable}"),
            Self::Element(variable, index) => write!(f, "{variable}[{index}]"),
            Self::Input(index) => write!(f, "input[{index}]"),
            Self::Table(index) => write!(f, "table[{index}]"),
            Self::Tile(index) => write!(f, "tile[{index}]"),
            Self::Output(index) => write!(f, "output[{index}]"),
        }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Literal(value) => write!(f, "{value}u"),
            Self::Builtin(Builtin::Serial) => f.write_str("serial"),
            Self::Builtin(Builtin::LocalIndex) => f.write_str("index"),
            Self::Builtin(Builtin::Local(axis)) => write!(f, "lane.{}", ['x', 'y', 'z'][*axis]),
            Self::Builtin(Builtin::GlobalX) => f.write_str("id.x"),
            Self::Builtin(Builtin::Group) => f.write_str("group.x"),
            Self::Builtin(Builtin::Param(n)) => write!(f, "params[{n}]"),
            Self::Read(place) => match **place {
                Place::Variable(Variable { kind: Kind::U64, .. }) => write!(f, "u32({place} >> 16u)"),
                Place::Variable(Variable {
                    kind: Kind::I32 | Kind::F16 | Kind::F32 | Kind::F64 | Kind::Bool, ..
                }) => write!(f, "u32({place})"),
                _ => write!(f, "{place}"),
            },
            Self::Apply(operator, operands) => {
                let [a, b, p] = &**operands;
                let text = operator.wgsl.replace("$a", &a.to_string()).replace("$b", &b.to_string());
                f.write_str(&text.replace("$i", &signed(a)).replace("$j", &signed(b)).replace("$p", &p.to_string()))
            }
        }
    }
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Declare(name, None) => write!(f, "var {name}: {};", name.kind.wgsl()),
            Self::Declare(name, Some(value)) if name.kind == Kind::Let => write!(f, "let {name} = {value};"),
            Self::Declare(name, Some(value)) => write!(f, "var {name} = {};", name.kind.holding(value)),
            Self::Assign(place @ Place::Variable(it), value) => write!(f, "{place} = {};", it.kind.holding(value)),
            Self::Assign(place, value) => write!(f, "{place} = {value};"),
            Self::If(test, [yes, no]) if no.is_empty() => write!(f, "if {test} {{\n{}}}", indented(yes)),
            Self::If(test, [yes, no]) => write!(f, "if {test} {{\n{}}} else {{\n{}}}", indented(yes), indented(no)),
            Self::Switch(selector, blocks) => {
                writeln!(f, "switch {selector} {{")?;
                for (n, block) in blocks.iter().enumerate() {
                    let default = if n + 1 == blocks.len() { ", default" } else { "" };
                    writeln!(f, "case {n}u{default} {{\n{}}}", indented(block))?;
                }
                f.write_str("}")
            }
            Self::Loop { form, counter: n, bound, blocks } => {
                let [body, continuing] = blocks.each_ref().map(indented);
                match form {
                    LoopForm::For => write!(f, "for (var {n} = 0u; {n} < {bound}; {n}++) {{\n{body}}}"),
                    LoopForm::While => write!(f, "var {n} = 0u;\nwhile {n} < {bound} {{\n    {n}++;\n{body}}}"),
                    LoopForm::Continuing => write!(
                        f,
                        "var {n} = 0u;\nloop {{\n{body}continuing {{\n{continuing}    {n}++;\n    \
                         break if {n} >= {bound};\n}}}}"
                    ),
                }
            }
            Self::Break => f.write_str("break;"),
            Self::Continue => f.write_str("continue;"),
            Self::Return(None) => f.write_str("return;"),
            Self::Return(Some(value)) => write!(f, "return {value};"),
            Self::Call { result, function, value, pointer } => {
                let address = if pointer.kind == Kind::Pointer { "" } else { "&" };
                write!(f, "let {result} = f{function}({IDS}, {value}, {address}{pointer});")
            }
            Self::Publish { index, value } => write!(
                f,
                "{{\n    let mine = {value};\n    let at = {index};\n    workgroupBarrier();\n    \
                 tile[at] = mine + atomicLoad(&tally);\n    workgroupBarrier();\n}}"
            ),
            Self::Tally(value) => write!(f, "atomicAdd(&tally, {value});"),
            Self::Collective { result, operator, value } => {
                write!(f, "let {result} = {};", operator.wgsl.replace("$a", &value.to_string()))
            }
            Self::Atomic { by_subgroup: true, operator, index, value } => {
                let (atomic, collective) =
                    (ATOMICS[*operator].wgsl, ATOMICS[*operator].wgsl.replace("atomic", "subgroup"));
                write!(
                    f,
                    "{{ let all = {collective}({value}); if subgroupElect() {{ {atomic}(&totals[{index}], all); }} }}"
                )
            }
            Self::Atomic { operator, index, value, .. } => {
                write!(f, "{}(&totals[{index}], {value});", ATOMICS[*operator].wgsl)
            }
        }
    }
}
