//! The nodes that only look: assertions, subscripts of values, floats and prints.

use crate::arithmetic::float;
use crate::code::{Lane, Register, Watch, WatchKind};
use crate::run::Run;
use devpick_wgsl::ir::{Span, Type};

impl Run<'_> {
    pub fn watch(&mut self, Watch { kind, operands, span }: &Watch, lanes: &[Lane]) {
        for &lane in lanes {
            match *kind {
                WatchKind::Assert if self.get(operands[0].0, lane) == 0 => self.failed_assertion(*span, lane),
                WatchKind::Assert => {}
                WatchKind::InBounds => {
                    let (index, length) = (self.get(operands[0].0, lane), self.get(operands[1].0, lane));
                    if index >= length {
                        self.stray_index(*span, None, lane, Some(index), length);
                    }
                }
                WatchKind::Finite(1) if self.float(operands[0], lane).is_finite() => {}
                WatchKind::Finite(results) => self.seek_origin(*span, lane, &operands[..results], &operands[results..]),
                WatchKind::Print(ref format) => {
                    let numbers = operands.iter().map(|&(at, ty)| (ty, self.file[at + usize::from(lane)].get()));
                    self.printer.print((self.group, lane), format, numbers);
                }
            }
        }
    }

    #[inline(always)]
    pub fn float(&self, (register, ty): (Register, Type), lane: Lane) -> f64 {
        float(ty, self.get(register, lane))
    }

    /// A NaN or an infinity that is only passed on has arisen elsewhere.
    fn seek_origin(&mut self, span: Span, lane: Lane, results: &[(Register, Type)], operands: &[(Register, Type)]) {
        let given = || operands.iter().map(|&operand| self.float(operand, lane));
        let is_new = |result: &f64| match result.is_nan() {
            true => !given().any(f64::is_nan),
            false => result.is_infinite() && given().all(f64::is_finite),
        };
        if let Some(result) = results.iter().map(|&result| self.float(result, lane)).find(is_new)
            && self.first_non_finite.is_none_or(|first| first == span)
            && self.non_finite(span, lane, result, operands)
        {
            self.first_non_finite = Some(span);
        }
    }
}
