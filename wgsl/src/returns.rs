//! naga ends a function with a bare `return` even where control cannot arrive, as after a `loop` that only returns,
//! and then refuses that `return` for having no value. This gives it one.

use naga::{Block, Expression, Module, Span, Statement as S};

pub fn complete(module: &mut Module) {
    for (_, function) in module.functions.iter_mut() {
        let Some(result) = &function.result else { continue };
        let mut unreached = Vec::new();
        exits(&mut function.body, true, &mut unreached);
        for value in unreached {
            *value = Some(function.expressions.append(Expression::ZeroValue(result.ty), Span::UNDEFINED));
        }
    }
}

/// The ways in which control can leave a block, other than by returning.
#[derive(Clone, Copy, Default)]
struct Exits {
    falls: bool,
    breaks: bool,
    continues: bool,
}

impl Exits {
    fn or(self, other: Self) -> Self {
        Self {
            falls: self.falls || other.falls,
            breaks: self.breaks || other.breaks,
            continues: self.continues || other.continues,
        }
    }
}

type Returned = Option<naga::Handle<Expression>>;

/// Also collects the added returns that are never reached.
fn exits<'a>(block: &'a mut Block, reached: bool, unreached: &mut Vec<&'a mut Returned>) -> Exits {
    let none = Exits::default();
    let mut so_far = Exits { falls: reached, ..none };
    for (statement, span) in block.span_iter_mut() {
        let reached = so_far.falls;
        let own = match statement {
            S::Block(block) => exits(block, reached, unreached),
            S::If { accept, reject, .. } => exits(accept, reached, unreached).or(exits(reject, reached, unreached)),
            S::Switch { cases, .. } => {
                let clauses = cases.iter_mut().filter(|case| !case.fall_through);
                let all = clauses.fold(none, |all, case| all.or(exits(&mut case.body, reached, unreached)));
                Exits { falls: all.falls || all.breaks, breaks: false, ..all }
            }
            S::Loop { body, break_if, .. } => {
                let body = exits(body, reached, unreached);
                Exits { falls: body.breaks || (break_if.is_some() && (body.falls || body.continues)), ..none }
            }
            S::Break => Exits { breaks: reached, ..none },
            S::Continue => Exits { continues: reached, ..none },
            S::Return { value } => {
                if !reached && value.is_none() && !span.is_some_and(|span| span.is_defined()) {
                    unreached.push(value);
                }
                none
            }
            _ => Exits { falls: reached, ..none },
        };
        so_far = own.or(Exits { falls: false, ..so_far });
    }
    so_far
}
