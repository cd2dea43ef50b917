//! Subgroup operations, among the lanes that are active.

use crate::arithmetic;
use crate::code::{Collective, Lane};
use crate::run::Run;

impl Run<'_> {
    pub fn collective(&self, Collective { fold, ty, result, operands }: &Collective, lanes: &[Lane]) {
        let (size, mut prefixes) = (self.interpreter.subgroup_size as Lane, Vec::new());
        for members in lanes.chunk_by(|a, b| a / size == b / size) {
            // Both kinds name a lane of the subgroup by their second operand.
            let named = |lane| members[0] / size * size + self.get(operands[1], lane) as Lane;
            let Some(op) = *fold else {
                for &lane in members {
                    let source = members.binary_search(&named(lane));
                    self.set(*result, lane, source.map_or(0, |at| self.get(operands[0], members[at])));
                }
                continue;
            };
            let combine = arithmetic::binary(op, *ty);
            prefixes.clear();
            for &lane in members {
                let own = self.get(operands[0], lane);
                prefixes.push(prefixes.last().map_or(own, |&so_far| arithmetic::apply(combine, so_far, own)));
            }
            for &lane in members {
                let below = members.partition_point(|&other| other < named(lane));
                self.set(*result, lane, prefixes[..below].last().copied().unwrap_or(self.get(operands[2], lane)));
            }
        }
    }
}
