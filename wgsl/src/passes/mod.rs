//! From freshly lowered code to a program that keeps every promise in [`crate::ir`].

mod converge;
mod dead;
mod divergence;
mod promote;
mod ranges;
mod scopes;
mod simplify;
pub mod uniformity;
mod zero;

use crate::ir::{Program, Space};
use crate::limits::{MAX_PRIVATE_BYTES, MAX_PRIVATE_BYTES_PER_WORKGROUP};
use crate::shader::Refusal;
use devpick_core::text::Bytes;
use uniformity::{Among, Uniformity};

pub(crate) fn run(mut program: Program) -> Result<Program, Refusal> {
    promote::private_scalars(&mut program);
    scopes::repair(&mut program);
    let mut program = tidy(program);
    ranges::remove_needless_checks(&mut program);
    let program = tidy(program);
    check_private_memory(&program)?;
    let uniformity = Uniformity::of(&program, Among::Workgroup);
    let may_diverge = uniformity.has_divergent_barrier();
    if may_diverge {
        divergence::refuse_partial_barriers(&program, &uniformity)?;
    }
    let mut program = converge::barriers(zero::workgroup_memory(program, may_diverge));
    scopes::repair(&mut program);
    dead::remove(&mut program);
    Ok(program)
}

fn tidy(program: Program) -> Program {
    let mut program = simplify::rebuild(program);
    dead::remove(&mut program);
    scopes::narrow(&mut program);
    program
}

fn check_private_memory(program: &Program) -> Result<(), Refusal> {
    let bytes = program.bytes_in(&Space::Private);
    let limit = MAX_PRIVATE_BYTES.min(MAX_PRIVATE_BYTES_PER_WORKGROUP / u64::from(program.invocations()));
    match program.regions_in(&Space::Private).max_by_key(|(_, region)| region.size) {
        Some((_, largest)) if bytes > limit => {
            let (bytes, limit) = (Bytes(bytes), Bytes(limit));
            let message =
                format!("arrays take {bytes} in each invocation, and at this workgroup size the limit is {limit}");
            Err(Refusal::new(message, largest.span))
        }
        _ => Ok(()),
    }
}
