//! C's macros.
//!
//! An expansion is put back in front of the input and scanned again, since it may end in the name of a macro whose
//! arguments follow it. A marker behind it tells when that macro may be expanded anew.

use super::tokens::{Token, bracketed, split};
use devpick_core::{Result, fail};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// A few lines can expand to more than any machine holds.
const MAX_EXPANDED_TOKENS: usize = 4 << 20;
const MAX_NESTED_ARGUMENTS: usize = 200;

#[derive(Default)]
pub struct Macros {
    definitions: HashMap<Rc<str>, Rc<Definition>>,
    /// Those that are being expanded.
    active: HashSet<Rc<str>>,
    expanded_tokens: usize,
}

struct Definition {
    /// `None` for a macro that has no brackets.
    parameters: Option<HashMap<Rc<str>, usize>>,
    body: Vec<Token>,
}

enum Input {
    Token(Token),
    EndOf(Rc<str>),
}

impl Macros {
    /// Takes what follows `#define`.
    pub fn define(&mut self, line: &[Token]) {
        let Some((name, rest)) = line.split_first() else { return };
        let list = rest.first().filter(|it| it.is("(") && !it.follows_space).and_then(|_| bracketed(rest));
        let name_of = |part: &[Token]| if part[0].is("...") { "__VA_ARGS__".into() } else { part[0].text.clone() };
        let parameters = list.map(|(list, _)| split(list, ",").map(name_of).zip(0..).collect());
        let body = list.map_or(rest, |(_, body)| body).into();
        self.definitions.insert(name.text.clone(), Rc::new(Definition { parameters, body }));
    }

    pub fn undefine(&mut self, name: &str) {
        self.definitions.remove(name);
    }

    pub fn has(&self, name: &str) -> bool {
        self.definitions.contains_key(name)
    }

    pub fn expand(&mut self, tokens: Vec<Token>) -> Result<Vec<Token>> {
        self.expand_nested(tokens, 0)
    }

    fn expand_nested(&mut self, tokens: Vec<Token>, depth: usize) -> Result<Vec<Token>> {
        if depth > MAX_NESTED_ARGUMENTS {
            fail!(Kernel, "the arguments of its macros are nested more than {MAX_NESTED_ARGUMENTS} deep");
        }
        let (mut input, mut output): (Vec<_>, _) = (tokens.into_iter().rev().map(Input::Token).collect(), Vec::new());
        while let Some(next) = input.pop() {
            let mut token = match next {
                Input::Token(token) => token,
                Input::EndOf(name) => {
                    self.active.remove(&name);
                    continue;
                }
            };
            token.is_final |= self.active.contains(&token.text);
            let definition = self.definitions.get(&token.text).filter(|_| !token.is_final).cloned();
            let arguments = match definition.as_ref().map(|definition| &definition.parameters) {
                Some(Some(parameters)) => self.take_arguments(&mut input, parameters.len())?,
                Some(None) => Some(Vec::new()),
                None => None,
            };
            let Some((definition, arguments)) = definition.zip(arguments) else {
                output.push(token);
                continue;
            };
            let mut body = self.substitute(&definition, &arguments, depth)?;
            body.iter_mut().take(1).for_each(|first| first.follows_space = token.follows_space);
            self.active.insert(token.text.clone());
            input.push(Input::EndOf(token.text));
            input.extend(body.into_iter().rev().map(Input::Token));
        }
        Ok(output)
    }

    /// `None`, with nothing taken, unless a whole list follows. The last of `count` arguments gets any further ones.
    fn take_arguments(&mut self, input: &mut Vec<Input>, count: usize) -> Result<Option<Vec<Vec<Token>>>> {
        let (mut arguments, mut argument, mut depth) = (Vec::new(), Vec::new(), 0);
        for place in (0..input.len()).rev() {
            self.spend(1)?;
            let Input::Token(token) = &input[place] else { continue };
            match (&*token.text, depth) {
                ("(", 0) => {}
                (_, 0) => break,
                (")", 1) => {
                    for taken in input.drain(place..) {
                        if let Input::EndOf(name) = taken {
                            self.active.remove(&name);
                        }
                    }
                    self.spend(count)?;
                    arguments.push(argument);
                    arguments.resize(count, Vec::new());
                    return Ok(Some(arguments));
                }
                (",", 1) if arguments.len() + 1 < count => arguments.push(std::mem::take(&mut argument)),
                _ => argument.push(token.clone()),
            }
            depth += isize::from(token.is("(")) - isize::from(token.is(")"));
        }
        Ok(None)
    }

    fn substitute(&mut self, definition: &Definition, arguments: &[Vec<Token>], depth: usize) -> Result<Vec<Token>> {
        let (Definition { parameters, body }, mut output) = (definition, Vec::<Token>::new());
        let mut is_left_empty = true;
        for (place, token) in body.iter().enumerate().filter(|(_, token)| !token.is_any(&["#", "##"])) {
            let follows = |operator| place > 0 && body[place - 1].is(operator);
            let is_pasted = follows("##") || body.get(place + 1).is_some_and(|next| next.is("##"));
            let argument = parameters.as_ref().and_then(|all| arguments.get(*all.get(&token.text)?));
            let mut piece = match argument {
                // What a string says plays no part in a declaration.
                Some(_) if follows("#") => vec![Token::new("\"\"")],
                Some(argument) if is_pasted => argument.clone(),
                Some(argument) => self.expand_nested(argument.clone(), depth + 1)?,
                None => vec![token.clone()],
            };
            self.spend(piece.len() + 1)?;
            if let Some(first) = piece.first_mut() {
                first.follows_space = token.follows_space;
                if let Some(left) = output.pop_if(|left| follows("##") && !is_left_empty && !left.is(",")) {
                    self.spend(left.text.len() + first.text.len())?;
                    *first = Token { text: format!("{}{}", left.text, first.text).into(), is_final: false, ..left };
                }
            }
            is_left_empty = piece.is_empty() && (is_left_empty || !follows("##"));
            output.extend(piece);
        }
        Ok(output)
    }

    fn spend(&mut self, tokens: usize) -> Result<()> {
        self.expanded_tokens += tokens;
        if self.expanded_tokens > MAX_EXPANDED_TOKENS {
            fail!(Kernel, "its macros expand to more than {MAX_EXPANDED_TOKENS} tokens");
        }
        Ok(())
    }
}
