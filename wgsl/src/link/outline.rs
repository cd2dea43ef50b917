//! One file's declarations, and which of its names are local.
//!
//! This is far less than a parser, and refuses nothing: naga reads the text afterwards, and explains what is wrong with
//! it. It only has to be right about valid WGSL.

use crate::tokens::{is_word, tokens};
use std::collections::{HashMap, HashSet};
use std::{ops::Range, sync::Arc};

/// A run of tokens, by their indices.
pub type Tokens = Range<usize>;

const KEYWORDS: [&str; 8] = ["alias", "const", "const_assert", "fn", "import", "override", "struct", "var"];

#[derive(Default)]
pub struct Outline {
    pub text: Arc<str>,
    tokens: Vec<Range<usize>>,
    pub imports: Vec<Tokens>,
    pub directives: Vec<Tokens>,
    pub declarations: Vec<Declaration>,
    /// Each use of a name that is not local, such as `f32`, `twice` or `package::helpers::twice`.
    pub paths: Vec<Tokens>,
    /// For each token that declares or uses a local name, the token that declares it.
    pub locals: HashMap<usize, usize>,
    /// Whether it ends where a file may, and so would not run on into the next.
    pub is_whole: bool,
}

pub struct Declaration {
    /// Its attributes included.
    pub tokens: Tokens,
    pub keyword: usize,
    pub name: Option<usize>,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let mut outline = Self { text: text.into(), tokens: tokens(text).collect(), is_whole: true, ..Self::default() };
        let mut start = 0;
        while start < outline.len() {
            let (keyword, end) = outline.statement(start);
            match outline.word(start) {
                "import" => outline.imports.push(start..end),
                "enable" | "requires" | "diagnostic" if outline.declarations.is_empty() => {
                    outline.directives.push(start..end);
                }
                _ => {
                    let declaration = Declaration { tokens: start..end, keyword, name: outline.declared_by(keyword) };
                    let (paths, locals) = Scopes::walk(&outline, &declaration);
                    outline.paths.extend(paths);
                    outline.locals.extend(locals);
                    outline.declarations.push(declaration);
                }
            }
            start = end;
        }
        outline
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    /// Empty past the end.
    pub fn word(&self, token: usize) -> &str {
        match self.tokens.get(token) {
            Some(bytes) => &self.text[bytes.start..bytes.end],
            None => "",
        }
    }

    pub fn bytes(&self, tokens: &Tokens) -> Range<usize> {
        let start = self.tokens.get(tokens.start).map_or(self.text.len(), |first| first.start);
        start..self.tokens.get(tokens.end.wrapping_sub(1)).map_or(self.text.len(), |last| last.end).max(start)
    }

    pub fn local_names(&self) -> HashSet<&str> {
        self.locals.values().map(|&token| self.word(token)).collect()
    }

    /// The words of a path, without the `::` between them.
    pub fn segments(&self, path: &Tokens) -> Vec<&str> {
        path.clone().step_by(2).map(|token| self.word(token)).collect()
    }

    /// A declaration as it is written, with the comment above it and without a function's body.
    pub fn quote(&self, declaration: &Declaration) -> &str {
        let Declaration { tokens, keyword, .. } = declaration;
        let body = tokens.clone().find(|&token| self.word(token) == "{" && self.word(*keyword) == "fn");
        let Range { mut start, end } = self.bytes(&(tokens.start..body.unwrap_or(tokens.end)));
        let previous = tokens.start.checked_sub(1).map(|token| self.tokens[token].end);
        let gap = &self.text[previous.unwrap_or(0)..start];
        // The first line of the gap belongs to what came before, and the last is this one's indentation.
        let lines: Vec<_> = gap.split_inclusive('\n').skip(previous.iter().len()).collect();
        let is_attached = |line: &&&str| line.trim_start().starts_with("//") || !line.ends_with('\n');
        start -= lines.iter().rev().take_while(is_attached).map(|line| line.len()).sum::<usize>();
        &self.text[start..end]
    }

    /// The keyword and the end of what starts here at module scope.
    fn statement(&mut self, start: usize) -> (usize, usize) {
        let (mut depth, mut keyword) = (0, None);
        for at in start..self.len() {
            match (self.word(at), keyword) {
                ("(" | "[" | "{", _) => depth += 1,
                (")" | "]" | "}", _) if depth == 0 => self.is_whole = false,
                ("}", Some(keyword)) if depth == 1 && self.word(keyword) != "import" => return (keyword, at + 1),
                (")" | "]" | "}", _) => depth -= 1,
                _ if depth > 0 => {}
                (";", _) => return (keyword.unwrap_or(start), at + 1),
                // A missing `;` must not hide the next declaration from those who import it.
                (word, Some(keyword)) if word == "@" && self.word(keyword) != "fn" => return (keyword, at),
                (word, Some(keyword)) if KEYWORDS.contains(&word) => return (keyword, at),
                (word, None) if KEYWORDS.contains(&word) => keyword = Some(at),
                _ => {}
            }
        }
        self.is_whole = false;
        (keyword.unwrap_or(start), self.len())
    }

    /// The token of the name that a keyword declares.
    pub fn declared_by(&self, keyword: usize) -> Option<usize> {
        let name = match self.word(keyword) {
            "var" if self.word(keyword + 1) == "<" => (keyword..keyword + 8).find(|&at| self.word(at) == ">")? + 1,
            "alias" | "const" | "fn" | "let" | "override" | "struct" | "var" => keyword + 1,
            _ => return None,
        };
        is_word(self.word(name)).then_some(name)
    }
}

/// The local names that are in scope at one point of a declaration.
#[derive(Default)]
struct Scopes<'a> {
    /// For each name, the tokens that declare it, the innermost last.
    visible: HashMap<&'a str, Vec<usize>>,
    /// Those of each open block, and whether that is the header of a `for`, which closes with the next block.
    blocks: Vec<(Vec<&'a str>, bool)>,
    /// Declared, but not in scope until the statement or the parameters end.
    pending: Vec<(&'a str, usize)>,
}

impl<'a> Scopes<'a> {
    /// The paths and the locals of one declaration.
    fn walk(outline: &'a Outline, declaration: &Declaration) -> (Vec<Tokens>, Vec<(usize, usize)>) {
        let (mut scopes, mut paths, mut locals) = (Self::default(), Vec::new(), Vec::new());
        let is_function = outline.word(declaration.keyword) == "fn";
        let Range { start: mut at, end } = declaration.tokens;
        while at < end {
            let (word, mut next) = (outline.word(at), at + 1);
            match word {
                "." => next += usize::from(is_word(outline.word(next))),
                // These take words that are no names.
                "@" if matches!(outline.word(next), "builtin" | "diagnostic" | "interpolate") => {
                    next = (next..end).find(|&at| outline.word(at) == ")").unwrap_or(end);
                }
                "@" => next += 1,
                "for" => scopes.blocks.push((Vec::new(), true)),
                "{" if is_function => {
                    scopes.blocks.push((Vec::new(), false));
                    scopes.admit();
                }
                "}" => scopes.close(),
                ";" => scopes.admit(),
                _ if !is_word(word) => {}
                _ if let Some(name) = outline.declared_by(at) => {
                    if at != declaration.keyword {
                        scopes.pending.push((outline.word(name), name));
                        locals.push((name, name));
                    }
                    next = name + 1;
                }
                // A parameter or a member.
                _ if scopes.blocks.is_empty() && outline.word(next) == ":" => {
                    if is_function {
                        scopes.pending.push((word, at));
                        locals.push((at, at));
                    }
                }
                _ => {
                    while outline.word(next) == "::" && is_word(outline.word(next + 1)) {
                        next += 2;
                    }
                    match scopes.visible.get(word).and_then(|tokens| tokens.last()) {
                        Some(&local) if next == at + 1 => locals.push((at, local)),
                        _ => paths.push(at..next),
                    }
                }
            }
            at = next;
        }
        (paths, locals)
    }

    fn admit(&mut self) {
        for (name, token) in self.pending.drain(..) {
            self.visible.entry(name).or_default().push(token);
            if let Some((names, _)) = self.blocks.last_mut() {
                names.push(name);
            }
        }
    }

    fn close(&mut self) {
        let block = self.blocks.pop();
        let header = self.blocks.pop_if(|(_, is_header)| *is_header);
        for name in block.into_iter().chain(header).flat_map(|(names, _)| names) {
            self.visible.entry(name).or_default().pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_local_from_the_end_of_its_declaration_to_the_end_of_its_block() {
        let outline = Outline::of(
            "struct S { @size(N) x: x }
            @compute fn f(@builtin(x) y: y) -> y {
                let x = x + y.x;
                for (var z = z; z < x; z++) { case z: { let w = z; } w; }
                z; m::x; x;
            }",
        );
        let paths: Vec<_> = outline.paths.iter().map(|path| &outline.text[outline.bytes(path)]).collect();
        assert_eq!(paths, ["N", "x", "y", "y", "x", "z", "case", "w", "z", "m::x"]);
    }

    #[test]
    fn a_quote_has_the_comment_that_is_attached() {
        let outline = Outline::of("// A.\nconst a = 1; // a\n// Apart.\n\n// F.\n// G.\n@compute fn f() { }");
        let quotes: Vec<_> = outline.declarations.iter().map(|it| outline.quote(it)).collect();
        assert_eq!(quotes, ["// A.\nconst a = 1;", "// F.\n// G.\n@compute fn f()"]);
    }
}
