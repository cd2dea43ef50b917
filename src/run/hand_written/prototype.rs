//! Compares a C function's parameter list with a kernel's signature.
//!
//! Drivers answer a mismatch with a bare code at the first launch, or crash. This is no C parser: it judges only a list
//! that the preprocessor cannot change, and passes any other.

use crate::{Access, Backend, Result, Signature};
use devpick_core::{fail, kernel::HandWritten};
use std::collections::HashSet;

/// Types that cannot hide a pointer, as the name of a `typedef` can.
const NUMBERS: [&str; 9] = ["unsigned", "char", "short", "int", "long", "float", "double", "uint", "ulong"];

pub fn check(code: &HandWritten, signature: &Signature) -> Result<()> {
    let text = without_comments(&code.text);
    let Some(found) = parameters(&text, code) else { return Ok(()) };
    let function = format_args!("the {} function `{}`", code.backend, code.entry);
    let is_local = |it: &&&str| it.contains('*') && words(it).any(|word| matches!(word, "local" | "__local"));
    if let Some(local) = found.iter().find(is_local).filter(|_| code.backend == Backend::OpenCl) {
        fail!(Kernel, "{function} takes `{local}`, which cannot be passed: make it a `__local` array in the body");
    }
    let mut declared: Vec<_> = signature.parameters.iter().map(|it| (it.access, it.name.clone())).collect();
    for (&position, &buffer) in &code.lengths {
        declared.insert(position, (Access::Uniform, format!("length of {}", signature.parameters[buffer].name)));
    }
    if found.len() != declared.len() {
        let names: Vec<_> = declared.iter().map(|(_, name)| name.as_str()).collect();
        fail!(
            Kernel,
            "{function} takes {} parameters, and the kernel has {} ({})",
            found.len(),
            names.len(),
            names.join(", ")
        );
    }
    for (found, declared) in found.into_iter().zip(declared) {
        let is_pointer = found.contains(['*', '[']);
        let is_number = !is_pointer && words(found).any(|word| NUMBERS.contains(&word));
        match declared {
            (Access::Uniform, name) if is_pointer => {
                fail!(Kernel, "{function} takes `{found}` where the kernel has the value `{name}`")
            }
            (Access::Read | Access::ReadWrite, name) if is_number => {
                fail!(Kernel, "{function} takes `{found}` where the kernel has the buffer `{name}`")
            }
            _ => {}
        }
    }
    Ok(())
}

/// `None` unless the function's name stands once, after `void`, and no macro can reach into its list.
fn parameters<'a>(text: &'a str, code: &HandWritten) -> Option<Vec<&'a str>> {
    let mut places = words(text).filter(|word| *word == code.entry);
    let name = places.next().filter(|_| places.next().is_none())?;
    let (before, after) = text.split_at(name.as_ptr().addr() - text.as_ptr().addr());
    let (list, _) = after[name.len()..].trim_start().strip_prefix('(')?.split_once(')')?;
    let directives = || text.lines().filter(|line| line.trim_start().starts_with('#'));
    let options = || code.options.iter().flat_map(|option| option.split("-D"));
    let macros: HashSet<_> =
        directives().filter_map(|it| words(it).nth(1)).chain(options().filter_map(|it| words(it).next())).collect();
    let is_open = list.contains(['#', '(', '<', '\\'])
        || words(list).any(|word| macros.contains(word))
        || directives().chain(options()).any(|it| it.contains("include"));
    let found: Vec<_> = list.split(',').map(str::trim).filter(|it| !matches!(*it, "" | "void")).collect();
    (words(before).next_back() == Some("void") && !is_open).then_some(found)
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn without_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some(start) = text.as_bytes().windows(2).position(|pair| pair == b"//" || pair == b"/*") {
        let (end, space) = if text[start..].starts_with("//") { ("\n", "\n") } else { ("*/", " ") };
        kept.extend([&text[..start], space]);
        text = text[start + 2..].split_once(end).map_or("", |(_, rest)| rest);
    }
    kept + text
}

#[cfg(test)]
mod tests {
    use crate::{CSource, Kernel, Result};

    fn build(before: &str, list: &str) -> Result<Kernel> {
        let source = CSource::opencl(&format!("{before}\n__kernel void k({list}) {{}}"), "k").option("-DMORE=,int*x");
        // SAFETY: it is never launched.
        unsafe { Kernel::declare("k", [1; 3]).value::<i32>("n").buffer::<f32>("x").build([source]) }
    }

    #[test]
    fn a_list_that_cannot_match_is_refused() {
        for (list, cause) in [
            ("int n, __global float *x, __local float *tmp", "`__local float *tmp`, which cannot be passed"),
            ("int n /* , int m */", "takes 1 parameters, and the kernel has 2 (n, x)"),
            ("void", "takes 0 parameters"),
            ("global float* x, int n", "`global float* x` where the kernel has the value `n`"),
            ("int n, const unsigned int x", "`const unsigned int x` where the kernel has the buffer `x`"),
        ] {
            let error = build("#define TILE 16 // k", list).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_list_that_may_match_is_passed() {
        for (before, list) in [
            ("", "const int n, // a, b\r\n __global const float x[]"),
            ("typedef __global float* Floats;", "int n, Floats x"),
            ("#define ALL int n, global float* x", "ALL"),
            ("#include \"all.h\"", "ALL"),
            ("", "int n MORE"),
            ("", "int n\n#if 0\n, int m\n#endif\n, global float* x"),
            ("#if 0\n__kernel void k(int n) {}\n#endif", "int n, global float* x"),
        ] {
            build(before, list).unwrap();
        }
    }
}
