//! C's directives: conditions, definitions and included files.

use super::tokens::{Token, bracketed, lines, spelling};
use super::{Language, expression::evaluate, macros::Macros};
use crate::run::hand_written::{MAX_SOURCE_BYTES, read_source};
use devpick_core::{Result, fail, text::Bytes};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const MAX_INCLUDE_DEPTH: usize = 64;
const DOUBLES: &str = "cl_khr_fp64";

/// How the names of the macros that a compiler or a device may define begin.
const COMPILERS_PREFIXES: [&str; 10] = ["_", "cl_", "CL_", "FP_", "M_", "FLT_", "DBL_", "CUDA", "POCL_", "NV_"];

const OPENCL_MACROS: &str = "__OPENCL_VERSION__ 120\n__OPENCL_C_VERSION__ 120\n__ENDIAN_LITTLE__ 1\ncl_khr_fp64 1
    CL_VERSION_1_0 100\nCL_VERSION_1_1 110\nCL_VERSION_1_2 120\nCL_VERSION_2_0 200\nCL_VERSION_3_0 300";
const CUDA_MACROS: &str = "__CUDACC__ 1\n__CUDACC_RTC__ 1\n__CUDA_ARCH__ 750\n__cplusplus 201703L";

/// What the compiler proper would see.
#[derive(Default)]
pub struct Preprocessed {
    pub tokens: Vec<Token>,
    /// Whether a real compiler might see something else, for a file that was not found or a macro of its own.
    pub is_doubtful: bool,
    /// Whether it asks if the device has doubles, and so presumably works without.
    pub asks_for_doubles: bool,
    /// Whether `#pragma pack` may have moved the members of structs.
    pub is_packed: bool,
}

#[derive(Default)]
struct Preprocessor {
    macros: Macros,
    folders: Vec<PathBuf>,
    included_once: HashSet<PathBuf>,
    included_bytes: usize,
    /// The tokens since the last directive.
    unexpanded: Vec<Token>,
    output: Preprocessed,
}

/// An `#if` with its later branches.
#[derive(Clone, Copy, Default)]
struct Conditional {
    is_skipping: bool,
    /// Whether no later branch can be taken.
    is_settled: bool,
    is_doubtful: bool,
}

pub fn preprocess(text: &str, options: &[String], language: Language) -> Result<Preprocessed> {
    let mut preprocessor = Preprocessor::default();
    let builtin = if language == Language::OpenCl { OPENCL_MACROS } else { CUDA_MACROS };
    lines(builtin).for_each(|line| preprocessor.macros.define(&line));
    preprocessor.follow(&language.words_of(options));
    preprocessor.read(text, None, 0)?;
    preprocessor.flush().map(|()| preprocessor.output)
}

impl Preprocessor {
    fn follow(&mut self, options: &[String]) {
        let mut options = options.iter().map(String::as_str);
        while let Some(option) = options.next() {
            if let Some(version) = option.strip_prefix("-cl-std=CL") {
                self.macros
                    .define(&["__OPENCL_C_VERSION__", &format!("{}0", version.replace('.', ""))].map(Token::new));
            }
            let flags = ["-D", "--define-macro", "-U", "--undefine-macro", "-I", "--include-path"];
            let Some((flag, value)) = flags.into_iter().find_map(|flag| Some((flag, option.strip_prefix(flag)?)))
            else {
                self.output.is_doubtful |= option.contains("include");
                continue;
            };
            let value = if value.is_empty() { options.next().unwrap_or_default() } else { value };
            let value = value.trim_start_matches('=').trim();
            match flag {
                "-D" | "--define-macro" => {
                    let (name, body) = value.split_once('=').unwrap_or((value, "1"));
                    self.macros.define(&Vec::from_iter(lines(&format!("{name} {body}")).flatten()));
                }
                "-U" | "--undefine-macro" => self.macros.undefine(value),
                _ => self.folders.push(value.into()),
            }
        }
    }

    fn read(&mut self, text: &str, file: Option<&Path>, depth: usize) -> Result<()> {
        let mut conditionals = Vec::<Conditional>::new();
        for line in lines(text).filter(|line| !line.is_empty()) {
            let current = conditionals.last().copied().unwrap_or_default();
            let (directive, rest) = match &line[..] {
                [hash, name, rest @ ..] if hash.is("#") => (&*name.text, rest),
                [hash] if hash.is("#") => continue,
                _ => ("", &[][..]),
            };
            match directive {
                "if" | "ifdef" | "ifndef" => {
                    let outer = Conditional { is_settled: current.is_skipping, ..current };
                    conditionals.push(self.branch(outer, directive, rest)?);
                }
                "elif" | "else" if conditionals.pop().is_some() => {
                    conditionals.push(self.branch(current, directive, rest)?);
                }
                "endif" => _ = conditionals.pop(),
                "pragma" if !current.is_skipping => match rest.first().map(|it| &*it.text) {
                    Some("once") => self.included_once.extend(file.map(Into::into)),
                    word => self.output.is_packed |= word == Some("pack"),
                },
                "pragma" | "error" | "warning" | "line" => {}
                _ => {
                    self.output.is_doubtful |= current.is_doubtful;
                    match directive {
                        _ if current.is_skipping => {}
                        "" => self.unexpanded.extend(line),
                        _ => self.obey(directive, rest, file, depth)?,
                    }
                }
            }
        }
        Ok(())
    }

    fn obey(&mut self, directive: &str, rest: &[Token], file: Option<&Path>, depth: usize) -> Result<()> {
        self.flush()?;
        match directive {
            "define" => self.macros.define(rest),
            "undef" => rest.iter().take(1).for_each(|name| self.macros.undefine(&name.text)),
            "include" => return self.include(rest, file, depth),
            _ => {}
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.macros.expand(std::mem::take(&mut self.unexpanded)).map(|tokens| self.output.tokens.extend(tokens))
    }

    fn branch(&mut self, before: Conditional, directive: &str, condition: &[Token]) -> Result<Conditional> {
        if before.is_settled {
            return Ok(Conditional { is_skipping: true, ..before });
        }
        let is_compilers = |token: &Token| COMPILERS_PREFIXES.iter().any(|it| token.text.starts_with(it));
        self.output.asks_for_doubles |= condition.iter().any(|token| token.is(DOUBLES));
        let is_defined = condition.first().is_some_and(|name| self.macros.has(&name.text));
        let holds = match directive {
            "ifdef" => Some(is_defined),
            "ifndef" => Some(!is_defined),
            "else" => Some(true),
            _ => self.test(condition)?,
        };
        let is_doubtful = before.is_doubtful || holds.is_none() || condition.iter().any(is_compilers);
        Ok(Conditional { is_skipping: holds != Some(true), is_settled: holds == Some(true), is_doubtful })
    }

    fn test(&mut self, mut condition: &[Token]) -> Result<Option<bool>> {
        let (truth, mut tokens) = (|holds| Token::new(if holds { "1" } else { "0" }), Vec::new());
        while let Some(token) = condition.split_off_first() {
            if !token.is("defined") {
                tokens.push(token.clone());
                continue;
            }
            let Some((name, rest)) = bracketed(condition).or(condition.split_at_checked(1)) else { return Ok(None) };
            tokens.push(truth(name.iter().any(|name| self.macros.has(&name.text))));
            condition = rest;
        }
        let tokens = self.macros.expand(tokens)?.into_iter();
        let tokens: Vec<_> =
            tokens.map(|token| if token.is_name() { truth(token.is("true")) } else { token }).collect();
        Ok(evaluate(&tokens).map(|value| value != 0))
    }

    /// A file that is not found may be one of the compiler's own.
    fn include(&mut self, name: &[Token], includer: Option<&Path>, depth: usize) -> Result<()> {
        let name = spelling(&self.macros.expand(name.into())?);
        let folders = includer.and_then(Path::parent).into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        let find = |folder: &Path| folder.join(name.trim_matches(['"', '<', '>'])).canonicalize().ok();
        let Some(path) = folders.chain([Path::new(".")]).filter_map(find).find(|path| path.is_file()) else {
            self.output.is_doubtful = true;
            return Ok(());
        };
        if self.included_once.contains(&path) {
            return Ok(());
        }
        if depth >= MAX_INCLUDE_DEPTH {
            fail!(Kernel, "its includes are nested more than {MAX_INCLUDE_DEPTH} deep, at {name}");
        }
        let text = read_source(&path)?;
        // A short file counts for the work of finding it.
        self.included_bytes += text.len().max(1024);
        if self.included_bytes > MAX_SOURCE_BYTES {
            fail!(Kernel, "it includes more than {}", Bytes(MAX_SOURCE_BYTES as u64));
        }
        self.read(&text, Some(&path), depth + 1)
    }
}
