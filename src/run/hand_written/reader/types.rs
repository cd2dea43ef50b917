//! C's declarations: of variables, parameters, structs and other names for types.

use super::tokens::{Token, after_template_arguments, bracketed, split};
use super::{Language, expression::evaluate, layout::Laid};
use crate::Struct;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

const MAX_NESTED_STRUCTS: usize = 16;
const INTEGER_WORDS: [&str; 6] = ["signed", "unsigned", "char", "short", "int", "long"];
const IDLE_WORDS: [&str; 9] = [
    "typedef",
    "extern",
    "static",
    "register",
    "volatile",
    "restrict",
    "__restrict",
    "__restrict__",
    "__grid_constant__",
];
/// Each is followed by brackets, and may change a layout.
pub const ATTRIBUTES: [&str; 7] =
    ["__attribute__", "__attribute", "__align__", "__builtin_align__", "alignas", "__declspec", "_Pragma"];

#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub name: Option<Rc<str>>,
    /// What it is, or points to.
    base: Base,
    pub pointers: usize,
    /// Of an array, outermost first, each if it is known.
    pub lengths: Vec<Option<u32>>,
    pub is_read_only: bool,
    /// Whether it is in a workgroup's memory.
    pub is_local: bool,
}

#[derive(Clone, Debug, Default)]
enum Base {
    #[default]
    Unknown,
    Known(Rc<Laid>),
    /// A struct, which may be defined later.
    Tag(Rc<str>),
}

pub struct Types {
    language: Language,
    is_packed: bool,
    aliases: HashMap<Rc<str>, Variable>,
    tags: HashMap<Rc<str>, Rc<Laid>>,
    pub structs: BTreeMap<String, Struct>,
}

impl Types {
    pub fn new(language: Language, is_packed: bool) -> Self {
        Self { language, is_packed, aliases: HashMap::new(), tags: HashMap::new(), structs: BTreeMap::new() }
    }

    /// Learns the types that a statement at file scope defines.
    pub fn learn(&mut self, statement: &[Token]) {
        let aliases = match statement {
            [using, name, equals, rest @ ..] if using.is("using") && equals.is("=") => {
                vec![Variable { name: Some(name.text.clone()), ..self.variable(rest) }]
            }
            _ if statement.iter().any(|token| token.is("typedef")) => self.variables(statement, 0),
            [first, ..] if first.is_any(&["struct", "enum"]) => return drop(self.variables(statement, 0)),
            _ => return,
        };
        for mut alias in aliases {
            // Two namespaces may each have one of this name.
            let ty = |variable| self.layout(variable, &[]).map(|laid| laid.ty);
            if alias.name.as_ref().and_then(|name| self.aliases.get(name)).is_some_and(|old| ty(old) != ty(&alias)) {
                alias.base = Base::Unknown;
            }
            self.aliases.extend(alias.name.clone().zip(Some(alias)));
        }
    }

    pub fn variable(&mut self, tokens: &[Token]) -> Variable {
        let (shared, rest) = self.specifiers(tokens, 0);
        declarator(Variable { base: unless_attributed(shared.base, rest), ..shared }, rest)
    }

    /// The layout of what lies behind the pointers and within `lengths`, if that can be told.
    pub fn layout(&self, variable: &Variable, lengths: &[Option<u32>]) -> Option<Laid> {
        let base = match &variable.base {
            Base::Known(laid) => laid,
            Base::Tag(name) => self.tags.get(name)?,
            Base::Unknown => return None,
        };
        lengths.iter().rev().try_fold(Laid::clone(base), |element, &length| element.array(length?))
    }

    fn variables(&mut self, tokens: &[Token], depth: usize) -> Vec<Variable> {
        let (mut shared, rest) = self.specifiers(tokens, depth);
        shared.base = unless_attributed(shared.base, tokens);
        split(rest, ",").map(|tokens| declarator(shared.clone(), tokens)).collect()
    }

    /// Reads what comes before the first `*` or name.
    fn specifiers<'a>(&mut self, all: &'a [Token], depth: usize) -> (Variable, &'a [Token]) {
        let (mut tokens, mut words) = (all, Vec::new());
        let (mut named, mut is_read_only, mut is_local) = (None, false, false);
        let is_opencl = self.language == Language::OpenCl;
        while let Some((token, mut rest)) = tokens.split_first() {
            let word = &*token.text;
            let space = if is_opencl { word.trim_start_matches("__") } else { "" };
            match (word, space) {
                ("const", _) | (_, "constant") => is_read_only = true,
                ("__shared__", _) | (_, "local") => is_local = true,
                (_, "global" | "private" | "read_only" | "write_only" | "read_write") => {}
                _ if token.is_any(&IDLE_WORDS) => {}
                _ if token.is_any(&ATTRIBUTES) => rest = bracketed(rest).map_or(rest, |(_, rest)| rest),
                ("<", _) if named.is_some() => {
                    rest = after_template_arguments(tokens);
                    named = Some(Variable::default());
                }
                _ if named.is_some() => break,
                _ if token.is_any(&INTEGER_WORDS) => words.push(word),
                _ if !words.is_empty() || !token.is_name() => break,
                ("struct" | "union" | "class" | "enum", _) => {
                    named = Some(Variable { base: self.compound(word, &mut rest, all, depth), ..Variable::default() });
                }
                _ if rest.first().is_some_and(|next| next.is("::")) => rest = &rest[1..],
                _ => named = Some(self.named(&token.text)),
            }
            tokens = rest;
        }
        let mut variable = named.unwrap_or_else(|| self.named(&integer_name(&words).into()));
        // On another name for a pointer, `const` is of the pointer itself.
        variable.is_read_only |= is_read_only && variable.pointers == 0;
        variable.is_local |= is_local;
        (Variable { name: None, ..variable }, tokens)
    }

    fn named(&self, name: &Rc<str>) -> Variable {
        let builtin = || Laid::builtin(name, self.language).map(|laid| Base::Known(laid.into()));
        let plain = || Variable { base: builtin().unwrap_or(Base::Tag(name.clone())), ..Variable::default() };
        self.aliases.get(name).cloned().unwrap_or_else(plain)
    }

    /// Takes what follows `struct` or the like, within `statement`.
    fn compound(&mut self, keyword: &str, tokens: &mut &[Token], statement: &[Token], depth: usize) -> Base {
        while let Some((_, rest)) = tokens.split_first().filter(|(it, _)| it.is_any(&ATTRIBUTES)) {
            *tokens = bracketed(rest).map_or(rest, |(_, rest)| rest);
        }
        let tag = tokens.first().filter(|tag| tag.is_name()).map(|tag| tag.text.clone());
        *tokens = &tokens[usize::from(tag.is_some())..];
        let Some((body, rest)) = bracketed(tokens).filter(|_| tokens[0].is("{")) else {
            return tag.map_or(Base::Unknown, Base::Tag);
        };
        *tokens = rest;
        let alias = rest.first().filter(|name| name.is_name() && (statement[0].is("typedef") || tag.is_none()));
        let laid = match (keyword, alias.map(|name| &name.text).or(tag.as_ref())) {
            _ if self.is_packed || depth > MAX_NESTED_STRUCTS || is_attributed(statement) => None,
            ("struct", Some(name)) => self.structure(name, body, depth),
            ("enum", _) => Laid::builtin("int", self.language),
            _ => None,
        };
        let laid = laid.map(Rc::new);
        self.tags.extend(tag.zip(laid.clone()));
        laid.map_or(Base::Unknown, Base::Known)
    }

    fn structure(&mut self, name: &str, body: &[Token], depth: usize) -> Option<Laid> {
        let mut members = Vec::new();
        for statement in split(body, ";") {
            let variables = self.variables(statement, depth + 1);
            // Methods, bit-fields, unnamed members and the like.
            if variables.is_empty() || statement.iter().any(|token| token.is_any(&["static", "typedef"])) {
                return None;
            }
            for member in variables {
                let laid = self.layout(&member, &member.lengths).filter(|_| member.pointers == 0)?;
                members.push((member.name?.to_string(), laid));
            }
        }
        Laid::structure(name, members, &mut self.structs)
    }
}

/// Adds the stars, the name and the lengths. Anything else there makes the type unknown.
fn declarator(mut variable: Variable, mut tokens: &[Token]) -> Variable {
    let inner = std::mem::take(&mut variable.lengths);
    while let Some((token, rest)) = tokens.split_first() {
        let brackets = bracketed(tokens).filter(|_| token.is("["));
        tokens = brackets.map_or(rest, |(_, rest)| rest);
        match (&*token.text, brackets) {
            (_, Some((length, _))) => variable.lengths.push(evaluate(length).and_then(|it| it.try_into().ok())),
            ("*", _) => variable.pointers += 1,
            ("=", _) => break,
            ("const" | "__private" | "private", _) => {}
            _ if token.is_any(&IDLE_WORDS) => {}
            _ if token.is_any(&ATTRIBUTES) => tokens = bracketed(rest).map_or(rest, |(_, rest)| rest),
            _ if token.is_name() && variable.name.is_none() => variable.name = Some(token.text.clone()),
            _ => variable.base = Base::Unknown,
        }
    }
    // A pointer to an array is one to its first element. No layout has more dimensions than are kept.
    variable.lengths.extend(inner.into_iter().filter(|_| variable.pointers == 0).take(MAX_NESTED_STRUCTS + 1));
    variable
}

fn is_attributed(tokens: &[Token]) -> bool {
    let words = [
        "packed",
        "__packed__",
        "aligned",
        "__aligned__",
        "__align__",
        "__builtin_align__",
        "alignas",
        "align",
        "mode",
    ];
    let vectors = ["vector_size", "ext_vector_type"];
    tokens.iter().any(|it| it.is_any(&ATTRIBUTES)) && tokens.iter().any(|it| it.is_any(&words) || it.is_any(&vectors))
}

fn unless_attributed(base: Base, tokens: &[Token]) -> Base {
    if is_attributed(tokens) { Base::Unknown } else { base }
}

/// `unsigned long long int` is `ulonglong`.
fn integer_name(words: &[&str]) -> String {
    let size: String = words.iter().copied().filter(|word| matches!(*word, "char" | "short" | "long")).collect();
    let sign = if words.contains(&"unsigned") { "u" } else { "" };
    format!("{sign}{}", if size.is_empty() && !words.is_empty() { "int" } else { &size })
}
