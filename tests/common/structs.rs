//! Random WGSL structs, laid out here by the specification's rules, and a kernel that visits each of their numbers.
//!
//! The numbers of a value count up from 1. A device must find each by its name, and write each to the same place.

use devpick::{Argument, Context, Kernel, Platform, Scalar, typed::f16};
use devpick_conformance::{Outcome, compile_kernel, same};
use fastrand::Rng;
use std::sync::Arc;

/// The elements of a runtime array.
const ITEMS: u32 = 3;
/// The most numbers of one member. All of a value's stay below 2,048, up to which an `f16` can count.
const MOST_NUMBERS: usize = 60;

/// A test's name, the types of number that its structs draw from, and what `real` is.
pub const KINDS: [(&str, &[&str], Scalar); 4] = [
    ("structs::single", &["real", "real", "f32", "i32", "u32"], Scalar::F32),
    ("structs::double", &["real", "real", "f32", "i32", "u32"], Scalar::F64),
    ("structs::halves", &["f16", "f16", "f32", "u32"], Scalar::F32),
    ("structs::wide", &["f64", "u64", "i64", "f32", "i32"], Scalar::F32),
];

#[derive(Clone)]
pub enum Type {
    Number(&'static str),
    Vector(&'static str, u32),
    Matrix { number: &'static str, columns: u32, rows: u32 },
    Array(Box<Type>, Option<u32>),
    Struct(String, Arc<[Member]>),
}

pub struct Member {
    pub ty: Type,
    align: Option<u32>,
    size: Option<u32>,
}

/// Structs that may hold each other. The last is the one under test.
pub struct Case {
    pub seed: u64,
    pub structs: Vec<Type>,
}

impl Case {
    pub fn random(seed: u64, numbers: &[&'static str]) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut cases = std::iter::repeat_with(|| Self::draw(seed, &mut random, numbers));
        cases.find(|case| [Scalar::F32, Scalar::F64].into_iter().all(|real| case.fills_a_binding(real))).unwrap()
    }

    /// wgpu wants room for a runtime array's first element and for the struct's padding after that.
    fn fills_a_binding(&self, real: Scalar) -> bool {
        let (Layout { align, size }, last) = (self.top().layout(real), self.top().parts(real).pop());
        let Some((_, offset, Type::Array(_, None))) = last else { return true };
        (offset + (size - offset) / ITEMS).next_multiple_of(align) <= size
    }

    fn draw(seed: u64, random: &mut Rng, numbers: &[&'static str]) -> Self {
        let mut structs = Vec::new();
        for index in 0..5 {
            let count = random.usize(if index == 4 { 4..9 } else { 1..5 });
            let mut members: Vec<_> = (0..count).map(|_| Member::random(random, numbers, &structs)).collect();
            if index == 4 && seed % 2 == 1 {
                let Member { ty, align, .. } = Member::random(random, numbers, &structs);
                members.push(Member { ty: Type::Array(ty.into(), None), align, size: None });
            }
            structs.push(Type::Struct(format!("S{index}"), members.into()));
        }
        Self { seed, structs }
    }

    pub fn top(&self) -> &Type {
        &self.structs[self.structs.len() - 1]
    }

    pub fn wgsl(&self) -> String {
        let uses_halves = self.structs.iter().flat_map(|it| it.numbers(Scalar::F32)).any(|it| it.ty == "f16");
        let mut text = format!("{}alias real = f32;\n", if uses_halves { "enable f16;\n" } else { "" });
        for ty in &self.structs {
            let Type::Struct(name, members) = ty else { continue };
            text += &format!("struct {name} {{\n");
            for (index, Member { ty, align, size }) in members.iter().enumerate() {
                let align = align.map(|bytes| format!("@align({bytes}) ")).unwrap_or_default();
                let size = size.map(|bytes| format!("@size({bytes}) ")).unwrap_or_default();
                text += &format!("    {align}{size}m{index}: {},\n", ty.name());
            }
            text += "}\n";
        }
        let visit = |(index, Number { path, ty, .. }): (usize, Number)| {
            format!("    seen[{index}] = u32(given{path}); written{path} = {ty}({});\n", index + 1)
        };
        let visits: String = self.top().numbers(Scalar::F32).into_iter().enumerate().map(visit).collect();
        text + &format!(
            "@group(0) @binding(0) var<storage> given: {0};\n\
             @group(0) @binding(1) var<storage, read_write> written: {0};\n\
             @group(0) @binding(2) var<storage, read_write> seen: array<u32>;\n\
             @compute @workgroup_size(1) fn visit() {{\n{visits}}}\n",
            self.top().name()
        )
    }

    /// The value, as the specification lays it out.
    pub fn bytes(&self, real: Scalar) -> Vec<u8> {
        let mut bytes = vec![0; self.top().layout(real).size as usize];
        for (Number { ty, offset, .. }, value) in self.top().numbers(real).into_iter().zip(1u16..) {
            let number = match scalar(ty, real) {
                Scalar::F16 => f16::from_f32(value.into()).to_le_bytes().to_vec(),
                Scalar::F32 => f32::from(value).to_le_bytes().to_vec(),
                Scalar::F64 => f64::from(value).to_le_bytes().to_vec(),
                integer => u64::from(value).to_le_bytes()[..integer.size()].to_vec(),
            };
            bytes[offset as usize..][..number.len()].copy_from_slice(&number);
        }
        bytes
    }

    /// Runs the kernel on `bytes` in a buffer, and as a uniform too if WGSL allows the struct there.
    pub fn check<P: Platform>(&self, context: &Context<P>, real: Scalar, bytes: &[u8]) -> Outcome {
        let (source, given) = (self.wgsl(), context.upload(bytes)?);
        let build = |source: &str| Kernel::builder(source).alias("real", real).build();
        let uniform = build(&source.replace("var<storage> given", "var<uniform> given"));
        let runs = [(build(&source)?, Argument::from(&given))].into_iter();
        for (kernel, given) in runs.chain(uniform.map(|kernel| (kernel, Argument::bytes(bytes)))) {
            let counted: Vec<u32> = (1..).take(self.top().numbers(real).len()).collect();
            let (mut written, mut seen) = (context.zeros::<u8>(bytes.len())?, context.zeros::<u32>(counted.len())?);
            let what = format!("DEVPICK_TEST_SEED={}, with {given:?} and real = {real}:\n{source}", self.seed);
            compile_kernel(context, &kernel)?.launch(1, [given, (&mut written).into(), (&mut seen).into()])?;
            same(format_args!("{what}the numbers read"), &seen.to_vec()?, &counted)?;
            same(format_args!("{what}the bytes written"), &written.to_vec()?, bytes)?;
        }
        Ok(())
    }
}

impl Member {
    /// Its attributes suit `f64`, and so both precisions.
    fn random(random: &mut Rng, numbers: &[&'static str], structs: &[Type]) -> Self {
        let mut types = std::iter::repeat_with(|| Type::random(random, numbers, structs));
        let ty = types.find(|ty| ty.numbers(Scalar::F32).len() <= MOST_NUMBERS).unwrap();
        let Layout { align, size } = ty.layout(Scalar::F64);
        let align = (random.u8(..5) == 0).then(|| (align << random.u32(..4)).min(256));
        Self { ty, align, size: (random.u8(..6) == 0).then(|| size + random.u32(..24)) }
    }

    fn layout(&self, real: Scalar) -> Layout {
        let Layout { align, size } = self.ty.layout(real);
        Layout { align: self.align.unwrap_or(align), size: self.size.unwrap_or(size) }
    }
}

struct Layout {
    align: u32,
    size: u32,
}

struct Number {
    path: String,
    ty: &'static str,
    offset: u32,
}

fn scalar(name: &str, real: Scalar) -> Scalar {
    if name == "real" { real } else { name.parse().unwrap() }
}

impl Type {
    fn random(random: &mut Rng, numbers: &[&'static str], structs: &[Type]) -> Self {
        let number = numbers[random.usize(..numbers.len())];
        match random.u8(..10) {
            0..=2 => Self::Vector(number, random.u32(2..5)),
            3 if !number.starts_with(['i', 'u']) => {
                Self::Matrix { number, columns: random.u32(2..5), rows: random.u32(2..5) }
            }
            4 | 5 => Self::Array(Self::random(random, numbers, structs).into(), Some(random.u32(1..4))),
            6 | 7 if !structs.is_empty() => structs[random.usize(..structs.len())].clone(),
            _ => Self::Number(number),
        }
    }

    fn name(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Vector(number, length) => format!("vec{length}<{number}>"),
            Self::Matrix { number, columns, rows } => format!("mat{columns}x{rows}<{number}>"),
            Self::Array(element, Some(length)) => format!("array<{}, {length}>", element.name()),
            Self::Array(element, None) => format!("array<{}>", element.name()),
            Self::Struct(name, _) => name.clone(),
        }
    }

    /// What it is directly made of: how each part is named, where it starts, and its type.
    pub fn parts(&self, real: Scalar) -> Vec<(String, u32, Type)> {
        let repeat = |part: Type, count: u32| {
            let Layout { align, size } = part.layout(real);
            (0..count).map(|index| (format!("[{index}]"), index * size.next_multiple_of(align), part.clone())).collect()
        };
        match *self {
            Self::Number(_) => Vec::new(),
            Self::Vector(number, length) => repeat(Self::Number(number), length),
            Self::Matrix { number, columns, rows } => repeat(Self::Vector(number, rows), columns),
            Self::Array(ref element, length) => repeat((**element).clone(), length.unwrap_or(ITEMS)),
            Self::Struct(_, ref members) => {
                let place = |end: &mut u32, (index, member): (usize, &Member)| {
                    let Layout { align, size } = member.layout(real);
                    let offset = end.next_multiple_of(align);
                    *end = offset + size;
                    Some((format!(".m{index}"), offset, member.ty.clone()))
                };
                members.iter().enumerate().scan(0, place).collect()
            }
        }
    }

    /// The size of a struct that ends in a runtime array is not rounded up, since a longer buffer has more elements.
    fn layout(&self, real: Scalar) -> Layout {
        let parts = self.parts(real);
        let Some((_, offset, last)) = parts.last() else {
            let size = scalar(&self.name(), real).size() as u32;
            return Layout { align: size, size };
        };
        let (Layout { align, size }, offset) = (last.layout(real), *offset);
        match self {
            Self::Vector(_, length) => Layout { align: align * length.next_power_of_two(), size: offset + size },
            Self::Struct(_, members) => {
                let align = members.iter().map(|member| member.layout(real).align).max().unwrap();
                let end = offset + members[members.len() - 1].layout(real).size;
                Layout {
                    align,
                    size: if matches!(last, Self::Array(_, None)) { end } else { end.next_multiple_of(align) },
                }
            }
            _ => Layout { align, size: (offset + size).next_multiple_of(align) },
        }
    }

    fn numbers(&self, real: Scalar) -> Vec<Number> {
        if let Self::Number(ty) = *self {
            return vec![Number { path: String::new(), ty, offset: 0 }];
        }
        let within = |(step, start, part): (String, u32, Type)| {
            let place =
                move |it: Number| Number { path: format!("{step}{}", it.path), offset: start + it.offset, ..it };
            part.numbers(real).into_iter().map(place)
        };
        self.parts(real).into_iter().flat_map(within).collect()
    }
}
