//! WESL's `import` statement: `import package::{helpers::twice, shapes as s};`

use super::outline::{Outline, Tokens};
use crate::tokens::is_word;

/// One name that a statement brings into scope.
pub struct Import {
    pub name: String,
    /// What it stands for, as written: an item or a module.
    pub path: Vec<String>,
    /// The last part of that.
    pub tokens: Tokens,
}

/// The error is the token at which the statement goes wrong, and what should be there.
pub fn parse(outline: &Outline, statement: &Tokens) -> Result<Vec<Import>, (usize, &'static str)> {
    let mut parser = Parser { outline, at: statement.start + 1, imports: Vec::new() };
    parser.tree(Vec::new())?;
    if parser.eat(";") { Ok(parser.imports) } else { Err((parser.at - 1, "a `;` after this")) }
}

struct Parser<'a> {
    outline: &'a Outline,
    at: usize,
    imports: Vec<Import>,
}

impl Parser<'_> {
    fn tree(&mut self, mut path: Vec<String>) -> Result<(), (usize, &'static str)> {
        let start = self.at;
        while !self.eat("{") {
            path.push(self.name()?);
            if !self.eat("::") {
                let (tokens, last) = (start..self.at, path[path.len() - 1].clone());
                let name = if self.eat("as") { self.name()? } else { last };
                self.imports.push(Import { name, path, tokens });
                return Ok(());
            }
        }
        loop {
            self.tree(path.clone())?;
            let has_comma = self.eat(",");
            match self.eat("}") {
                true => return Ok(()),
                false if has_comma => {}
                false => return Err((self.at, "`,` or `}`")),
            }
        }
    }

    fn name(&mut self) -> Result<String, (usize, &'static str)> {
        let word = self.outline.word(self.at);
        if word == "*" {
            return Err((self.at, "the name of each item, since `*` is not supported"));
        }
        if !is_word(word) {
            return Err((self.at, "a name, as in `import package::helpers::twice;`"));
        }
        self.at += 1;
        Ok(word.into())
    }

    fn eat(&mut self, word: &str) -> bool {
        let is_next = self.outline.word(self.at) == word;
        self.at += usize::from(is_next);
        is_next
    }
}
