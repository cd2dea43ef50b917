//! WGSL's types, as far as they decide what is a float, how wide, and how many.

use crate::link::Tokens;
use naga::{Scalar, ScalarKind};
use std::{collections::HashMap, rc::Rc};

/// The built-in names that edits use, which no declaration may therefore have.
pub const WRITTEN_NAMES: [&str; 23] = [
    "abs", "max", "array", "bool", "f16", "f32", "f64", "i32", "i64", "u32", "u64", "vec2", "vec3", "vec4", "mat2x2",
    "mat2x3", "mat2x4", "mat3x2", "mat3x3", "mat3x4", "mat4x2", "mat4x3", "mat4x4",
];

/// Each scalar type with its name, its suffix on a vector or a matrix, and that on a literal.
pub const SCALARS: [(Scalar, &str, Option<&str>, Option<&str>); 8] = [
    (Scalar::F64, "f64", None, Some("lf")),
    (Scalar::I64, "i64", None, Some("li")),
    (Scalar::U64, "u64", None, Some("lu")),
    (Scalar::F32, "f32", Some("f"), Some("f")),
    (Scalar::F16, "f16", Some("h"), Some("h")),
    (Scalar::I32, "i32", Some("i"), Some("i")),
    (Scalar::U32, "u32", Some("u"), Some("u")),
    (Scalar::BOOL, "bool", None, None),
];

/// A pointer or an atomic has the type of what it holds.
#[derive(Clone, Default)]
pub enum Type {
    #[default]
    Unknown,
    Numeric(Leaf, Shape),
    /// With its length, if it was constructed from its elements.
    Array(Rc<Type>, Option<usize>),
    Struct(Rc<[(String, Type)]>),
}

/// The type of each number.
#[derive(Clone, Copy, PartialEq)]
pub enum Leaf {
    Known(Scalar),
    /// A float whose width is still to be found, as an index into [`Widths`].
    Open(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Scalar,
    Vector(u8),
    Matrix { columns: u8, rows: u8 },
}

impl Shape {
    /// That of `vec3` or `mat2x4f`, and the suffix.
    pub fn named(name: &str) -> Option<(Self, &str)> {
        match name.as_bytes() {
            [b'v', b'e', b'c', size @ b'2'..=b'4', ..] => Some((Self::Vector(size - b'0'), &name[4..])),
            [b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4', ..] => {
                Some((Self::Matrix { columns: columns - b'0', rows: rows - b'0' }, &name[6..]))
            }
            _ => None,
        }
    }
}

impl Type {
    pub fn scalar(scalar: Scalar) -> Self {
        Self::Numeric(Leaf::Known(scalar), Shape::Scalar)
    }

    /// The type of a built-in name with these template arguments.
    pub fn predeclared(name: &str, arguments: &[Self]) -> Option<Self> {
        Some(match (name, Shape::named(name), arguments) {
            ("array", _, [element, ..]) => Self::Array(element.clone().into(), None),
            ("atomic", _, [inner]) | ("ptr", _, [_, inner, ..]) => inner.clone(),
            (_, Some((shape, "")), [scalar]) => Self::Numeric(scalar.leaf()?, shape),
            (_, Some((shape, suffix)), []) => {
                Self::Numeric(Leaf::Known(SCALARS.iter().find(|it| it.2 == Some(suffix))?.0), shape)
            }
            _ => Self::scalar(SCALARS.iter().find(|it| it.1 == name)?.0),
        })
    }

    pub fn leaf(&self) -> Option<Leaf> {
        match self {
            Self::Numeric(leaf, _) => Some(*leaf),
            Self::Array(element, _) => element.leaf(),
            _ => None,
        }
    }

    pub fn shape(&self) -> Option<Shape> {
        if let Self::Numeric(_, shape) = self { Some(*shape) } else { None }
    }

    /// Whether its numbers are known to be of this type.
    pub fn is(&self, scalar: Scalar) -> bool {
        self.leaf() == Some(Leaf::Known(scalar))
    }

    pub fn with_leaf(&self, leaf: Leaf) -> Self {
        match self {
            Self::Numeric(_, shape) => Self::Numeric(leaf, *shape),
            Self::Array(element, length) => Self::Array(element.with_leaf(leaf).into(), *length),
            other => other.clone(),
        }
    }

    /// The type of `self[index]`.
    pub fn element(&self) -> Self {
        match self {
            Self::Numeric(leaf, Shape::Matrix { rows, .. }) => Self::Numeric(*leaf, Shape::Vector(*rows)),
            Self::Numeric(leaf, _) => Self::Numeric(*leaf, Shape::Scalar),
            Self::Array(element, _) => (**element).clone(),
            _ => Self::Unknown,
        }
    }

    /// How WGSL writes it, if it is concrete and no struct.
    pub fn spelling(&self) -> Option<String> {
        let scalar = SCALARS.iter().find(|it| self.is(it.0))?.1;
        Some(match self {
            Self::Numeric(_, Shape::Vector(size)) => format!("vec{size}<{scalar}>"),
            Self::Numeric(_, Shape::Matrix { columns, rows }) => format!("mat{columns}x{rows}<{scalar}>"),
            Self::Array(element, length) => format!("array<{}, {}>", element.spelling()?, (*length)?),
            _ => scalar.into(),
        })
    }
}

impl Leaf {
    pub fn is_float(self) -> bool {
        self.rank() >= Self::Known(Scalar::ABSTRACT_FLOAT).rank()
    }

    /// Of the operands of one operation, that of the highest rank gives the result its type.
    pub fn rank(self) -> u8 {
        match self {
            Self::Known(Scalar { kind: ScalarKind::Bool, .. }) => 0,
            Self::Known(Scalar::ABSTRACT_INT) => 1,
            Self::Known(Scalar { kind: ScalarKind::Sint | ScalarKind::Uint, .. }) => 2,
            Self::Known(Scalar::ABSTRACT_FLOAT) => 3,
            Self::Open(_) => 4,
            Self::Known(_) => 5,
        }
    }
}

/// The widths of the floats that the source gives no type: a union-find over those that must be the same.
pub struct Widths {
    sites: HashMap<(usize, Tokens), usize>,
    /// Each leads to another, or is the root of its set and leads to itself or to what is known of that.
    links: Vec<Leaf>,
    /// The width of one that meets no other float.
    default: Scalar,
    is_settled: bool,
}

impl Widths {
    pub fn new(default: Scalar) -> Self {
        Self { sites: HashMap::new(), links: Vec::new(), default, is_settled: false }
    }

    /// From now on, every width is known.
    pub fn settle(&mut self) {
        self.is_settled = true;
    }

    pub fn default(&self) -> Scalar {
        self.default
    }

    /// That of the float at these tokens of a unit.
    pub fn of_site(&mut self, unit: usize, tokens: &Tokens) -> Leaf {
        let site = *self.sites.entry((unit, tokens.clone())).or_insert_with(|| {
            self.links.push(Leaf::Open(self.links.len()));
            self.links.len() - 1
        });
        match self.find(Leaf::Open(site)) {
            Leaf::Open(_) if self.is_settled => Leaf::Known(self.default),
            leaf => leaf,
        }
    }

    /// Notes that the numbers of two types must be of one kind. If they cannot be, naga will say so.
    pub fn unify(&mut self, a: &Type, b: &Type) {
        let (Some(a), Some(b)) = (a.leaf(), b.leaf()) else { return };
        match (self.find(a), self.find(b)) {
            (Leaf::Open(site), other) | (other, Leaf::Open(site)) if other.rank() >= Leaf::Open(site).rank() => {
                self.links[site] = other;
            }
            _ => {}
        }
    }

    fn find(&mut self, mut leaf: Leaf) -> Leaf {
        while let Leaf::Open(site) = leaf
            && self.links[site] != leaf
        {
            leaf = self.links[site];
            if let Leaf::Open(parent) = leaf {
                self.links[site] = self.links[parent];
            }
        }
        leaf
    }
}
