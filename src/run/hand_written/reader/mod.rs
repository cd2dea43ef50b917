//! Reads the parameters of a kernel from its OpenCL C or CUDA C.
//!
//! An OpenCL driver can list them too, but only once a device has been chosen and has compiled the kernel. They are
//! needed before that: to choose, to replay a choice with no hardware, and for CUDA, which cannot list them. Real
//! kernels hide their names and types behind macros, so the source is preprocessed. Then only its declarations at
//! file scope are parsed. What is not understood becomes a type of unknown layout, and errors are left to the compiler.

mod expression;
mod layout;
mod macros;
mod preprocessor;
#[cfg(test)]
mod tests;
mod tokens;
mod types;

use crate::{Backend, Result, Struct};
use devpick_core::{fail, kernel::HandWritten};
pub use layout::Laid;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use tokens::{Token, bracketed, spelling, split};
use types::{ATTRIBUTES, Types, Variable};

const MAX_SCOPES: usize = 64;
const KERNEL_EXEC: &str = "__kernel_exec";
const LAUNCH_BOUNDS: &str = "__launch_bounds__";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    OpenCl,
    Cuda,
}

impl Language {
    /// Options as the compiler takes them apart. OpenCL's are one line, and NVRTC's a list.
    fn words_of(self, options: &[String]) -> Vec<String> {
        let (line, mut is_quoted) = (options.join(" "), false);
        let is_gap = |c: char| {
            is_quoted ^= c == '"';
            c.is_whitespace() && !is_quoted
        };
        match self {
            Self::OpenCl => line.split(is_gap).filter(|it| !it.is_empty()).map(|it| it.replace('"', "")).collect(),
            Self::Cuda => options.into(),
        }
    }
}

/// A kernel function, as its source declares it.
pub struct Prototype {
    pub name: String,
    /// CUDA's dynamic shared memory comes last, as if it were one.
    pub parameters: Vec<CParameter>,
    pub structs: BTreeMap<String, Struct>,
    /// Its `reqd_work_group_size`.
    pub required_size: Option<[u32; 3]>,
    /// The first of its `__launch_bounds__`.
    pub most_invocations: Option<u32>,
    /// How many axes of CUDA's `threadIdx` it names.
    pub dimensions: usize,
    /// Whether it works with the others of its workgroup, and so must know how many they are.
    pub uses_local_memory: bool,
    pub needs_doubles: bool,
    /// Whether a real compiler might read it otherwise.
    pub is_doubtful: bool,
}

pub struct CParameter {
    pub name: String,
    /// Its type as it is written.
    pub spelling: String,
    pub passing: Passing,
    /// That of the value, or of one element.
    pub layout: Option<Laid>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Passing {
    Value,
    Read,
    ReadWrite,
    Local,
}

/// A function's definition.
struct Function<'a> {
    name: String,
    head: &'a [Token],
    parameters: &'a [Token],
    body: &'a [Token],
}

/// What stands at file scope, other than types.
#[derive(Default)]
struct File<'a> {
    kernels: Vec<Function<'a>>,
    /// Other functions, structs and `extern __shared__` arrays, through which a kernel may reach such an array.
    others: HashMap<Rc<str>, Vec<&'a [Token]>>,
}

/// Reads the function that `code` names, or with no name its only kernel.
pub fn read(code: &HandWritten) -> Result<Prototype> {
    let language = if code.backend == Backend::Cuda { Language::Cuda } else { Language::OpenCl };
    let source = preprocessor::preprocess(&code.text, &code.options, language)?;
    let mut types = Types::new(language, source.is_packed);
    let file = scan(&source.tokens, language, &mut types);
    let kernel = file.kernel(&code.entry)?;
    let (lists, shared) = (tokens::parameters(kernel.parameters), file.shared_memory_of(kernel, &mut types));
    let parameters = lists.chain(shared).enumerate().map(|(place, it)| parameter(it, place, &mut types)).collect();
    let names_axis = |axis| {
        let is_index = |it: &[Token]| it[0].is("threadIdx") && it[1].is(".") && it[2].is(axis);
        kernel.body.windows(3).any(is_index)
    };
    let is_double = |token: &Token| token.text.trim_end_matches(|c: char| c.is_ascii_digit()) == "double";
    Ok(Prototype {
        name: kernel.name.clone(),
        parameters,
        structs: types.structs,
        required_size: kernel.attribute("reqd_work_group_size").try_into().ok(),
        most_invocations: kernel.attribute(LAUNCH_BOUNDS).first().copied(),
        dimensions: ["x", "y", "z"].into_iter().rposition(names_axis).unwrap_or(0) + 1,
        uses_local_memory: kernel.parameters.iter().chain(kernel.body).any(|it| it.is_any(&["local", "__local"])),
        needs_doubles: !source.asks_for_doubles && source.tokens.iter().any(is_double),
        is_doubtful: source.is_doubtful,
    })
}

fn parameter(tokens: &[Token], place: usize, types: &mut Types) -> CParameter {
    let variable = types.variable(tokens);
    let Variable { name, pointers, lengths, is_read_only, is_local, .. } = &variable;
    // An array is passed as a pointer to its first element.
    let (pointers, lengths) = lengths.split_first().map_or((*pointers, &[][..]), |(_, inner)| (pointers + 1, inner));
    let passing = match () {
        () if pointers == 0 => Passing::Value,
        () if *is_local => Passing::Local,
        () if *is_read_only && pointers == 1 => Passing::Read,
        () => Passing::ReadWrite,
    };
    let unnamed: Vec<_> = tokens.iter().filter(|token| Some(&token.text) != name.as_ref()).cloned().collect();
    CParameter {
        name: name.as_ref().map_or_else(|| format!("_{place}"), ToString::to_string),
        spelling: spelling(&unnamed),
        passing,
        layout: types.layout(&variable, lengths).filter(|_| pointers <= 1),
    }
}

fn scan<'a>(mut tokens: &'a [Token], language: Language, types: &mut Types) -> File<'a> {
    let markers: &[_] = if language == Language::Cuda { &["__global__"] } else { &["kernel", "__kernel", KERNEL_EXEC] };
    // Namespaces, and with no name the blocks of `extern "C"`.
    let (mut file, mut scopes) = (File::default(), Vec::new());
    while let Some(end) = tokens.iter().position(|token| token.is_any(&[";", "{", "}"])) {
        let (head, rest) = tokens.split_at(end);
        match (head, &*rest[0].text) {
            _ if scopes.len() > MAX_SCOPES => break,
            (_, "}") => _ = scopes.pop(),
            ([first, name @ ..], "{") if first.is("namespace") => scopes.push(spelling(name)),
            ([first, _], "{") if first.is("extern") => scopes.push(String::new()),
            (_, "{") if let Some((name, parameters)) = name_and_parameters(head) => {
                let Some((body, after)) = bracketed(rest) else { break };
                if head.iter().any(|token| token.is_any(markers)) {
                    let path = scopes.iter().map(String::as_str).filter(|it| !it.is_empty()).chain([name]);
                    file.kernels.push(Function { name: Vec::from_iter(path).join("::"), head, parameters, body });
                } else {
                    file.others.entry(name.into()).or_default().push(body);
                }
                tokens = after;
                continue;
            }
            ([], ";") => {}
            _ => {
                let statement = split(tokens, ";").next().unwrap_or(tokens);
                types.learn(statement);
                if let Some(shared) = dynamic_shared(statement) {
                    // A struct with such an array in a method goes by the name before its body.
                    let tag =
                        head.iter().rposition(|it| it.is_any(&["struct", "class"])).and_then(|at| head.get(at + 1));
                    let name =
                        tag.filter(|_| rest[0].is("{")).map(|tag| tag.text.clone()).or(types.variable(shared).name);
                    name.into_iter().for_each(|name| file.others.entry(name).or_default().push(statement));
                }
                tokens = &tokens[statement.len()..];
                continue;
            }
        }
        tokens = &rest[1..];
    }
    file
}

/// `None` unless this is how a function starts.
fn name_and_parameters(mut head: &[Token]) -> Option<(&str, &[Token])> {
    while let Some(name) = head.split_off_first().filter(|token| !token.is_any(&["=", "typedef"])) {
        if head.first()?.is("(") {
            let (inside, rest) = bracketed(head)?;
            if !name.is_any(&ATTRIBUTES)
                && !name.is_any(&[LAUNCH_BOUNDS, KERNEL_EXEC, "__maxnreg__", "__cluster_dims__"])
            {
                return Some((&name.text, inside));
            }
            head = rest;
        }
    }
    None
}

/// The first declaration of an `extern __shared__` array.
fn dynamic_shared(tokens: &[Token]) -> Option<&[Token]> {
    let mut statements = tokens.split(|token| token.is_any(&[";", "{", "}"]));
    statements.find(|statement| ["extern", "__shared__"].iter().all(|word| statement.iter().any(|it| it.is(word))))
}

impl<'a> File<'a> {
    /// The first dynamic shared memory that it names, itself or by way of others. All such arrays are one memory.
    fn shared_memory_of(&self, kernel: &Function<'a>, types: &mut Types) -> Option<&'a [Token]> {
        let mut seen: HashSet<_> =
            tokens::parameters(kernel.parameters).filter_map(|it| types.variable(it).name).collect();
        let mut unread = vec![kernel.body];
        while let Some(code) = unread.pop() {
            if let Some(shared) = dynamic_shared(code) {
                return Some(shared);
            }
            let named = code.iter().filter_map(|token| self.others.get_key_value(&token.text));
            unread.extend(named.filter(|(name, _)| seen.insert(Rc::clone(name))).flat_map(|(_, all)| all));
        }
        None
    }

    fn kernel(&self, entry: &str) -> Result<&Function<'a>> {
        let mut meant = self.kernels.iter().filter(|kernel| entry.is_empty() || kernel.name == entry);
        let names = || Vec::from_iter(self.kernels.iter().map(|kernel| kernel.name.as_str())).join(", ");
        match (meant.next(), meant.next()) {
            (Some(kernel), None) if kernel.head.iter().any(|token| token.is("template")) => {
                fail!(Kernel, "kernel `{}` is a template: call it from a kernel that is none", kernel.name)
            }
            (Some(kernel), None) => Ok(kernel),
            _ if self.kernels.is_empty() => fail!(Kernel, "it defines no kernel function"),
            (None, _) => fail!(Kernel, "it has no kernel `{entry}`; it has {}", names()),
            _ if entry.is_empty() => fail!(Kernel, "it has several kernels, so name the entry point: {}", names()),
            _ => fail!(Kernel, "it has several kernels named `{entry}`"),
        }
    }
}

impl Function<'_> {
    /// The numbers in brackets after `name`, up to the first that is not a constant.
    fn attribute(&self, name: &str) -> Vec<u32> {
        let list = self.head.iter().position(|token| token.is(name)).and_then(|at| bracketed(&self.head[at + 1..]));
        let numbers = list.into_iter().flat_map(|(list, _)| split(list, ","));
        numbers.map_while(|number| expression::evaluate(number)?.try_into().ok()).collect()
    }
}
