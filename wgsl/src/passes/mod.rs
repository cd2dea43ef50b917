//! From freshly lowered code to a program that keeps every promise in [`crate::ir`].

mod arrays;
mod claim;
mod converge;
mod dead;
mod divergence;
mod promote;
mod ranges;
pub mod regroup;
mod scopes;
mod serial;
mod simplify;
pub mod stretches;
pub mod uniformity;
mod zero;

use crate::ir::{Program, Space, Span, Statement, Visibility, validate};
use crate::limits::{MAX_PRIVATE_BYTES, MAX_PRIVATE_BYTES_PER_WORKGROUP, MAX_SERIAL_BYTES};
use crate::listing::Refusal;
use devpick_core::text::Bytes;
use uniformity::{Among, Uniformity};

/// Is shown the program after each pass.
type Verify = fn(&Program, &str, Visibility) -> Result<(), Refusal>;

/// An observed program stops short of the passes that would hide its bugs.
pub(crate) fn run(program: Program) -> Result<Program, Refusal> {
    let mut program = optimize(program, verify)?;
    claim::indices(&mut program);
    if program.is_observed {
        return Ok(program);
    }
    check_private_memory(&program)?;
    let may_diverge = check_barriers(&program)?;
    let program = zero::workgroup_memory(program, may_diverge);
    verify(&program, "zeroing", Visibility::Scoped)?;
    settle(converge::barriers(program), "converging")
}

/// A program whose workgroups are single invocations, and do the same.
pub(crate) fn serialize(program: &Program) -> Result<Program, Refusal> {
    let program = settle(serial::workgroups(program), "serializing")?;
    let (bytes, limit) = (Bytes(program.bytes_in(&Space::Private)), Bytes(MAX_SERIAL_BYTES));
    if bytes.0 > limit.0 {
        let message = format!("a workgroup keeps {bytes} across its barriers, and on this driver the limit is {limit}");
        return Err(Refusal::new(message, Span::UNDEFINED));
    }
    Ok(program)
}

fn settle(mut program: Program, pass: &str) -> Result<Program, Refusal> {
    verify(&program, pass, Visibility::Loose)?;
    scopes::repair(&mut program);
    verify(&program, "repairing scopes", Visibility::Scoped)?;
    dead::remove(&mut program);
    verify(&program, "removing dead code", Visibility::Scoped)?;
    Ok(program)
}

/// Refuses what [`run`] would, with no more work than that takes.
pub(crate) fn check(program: Program) -> Result<(), Refusal> {
    // Optimising adds neither barriers nor arrays.
    if !program.body.iter().any(Statement::has_barrier) && check_private_memory(&program).is_ok() {
        return Ok(());
    }
    let program = optimize(program, |_, _, _| Ok(()))?;
    check_private_memory(&program)?;
    check_barriers(&program).map(drop)
}

fn optimize(mut program: Program, verify: Verify) -> Result<Program, Refusal> {
    verify(&program, "lowering", Visibility::Loose)?;
    // To the checker, a copy is a read of the whole array.
    if !program.is_observed {
        arrays::read_through_copies(&mut program);
        verify(&program, "dropping copies", Visibility::Loose)?;
    }
    promote::private_scalars(&mut program);
    verify(&program, "promoting", Visibility::Loose)?;
    if !program.is_observed {
        arrays::share_memory(&mut program);
        verify(&program, "sharing memory", Visibility::Loose)?;
    }
    scopes::repair(&mut program);
    verify(&program, "repairing scopes", Visibility::Scoped)?;
    let mut program = tidy(program, verify)?;
    ranges::remove_needless_checks(&mut program);
    verify(&program, "range analysis", Visibility::Scoped)?;
    tidy(program, verify)
}

fn tidy(program: Program, verify: Verify) -> Result<Program, Refusal> {
    let mut program = simplify::rebuild(program);
    verify(&program, "simplifying", Visibility::Scoped)?;
    dead::remove(&mut program);
    verify(&program, "removing dead code", Visibility::Scoped)?;
    scopes::narrow(&mut program);
    verify(&program, "narrowing scopes", Visibility::Scoped)?;
    Ok(program)
}

/// In a debug build, blames the pass that broke a rule of the IR.
fn verify(program: &Program, pass: &str, visibility: Visibility) -> Result<(), Refusal> {
    let blame = |flaw| Refusal::new(format!("a bug in devpick: after {pass}, {flaw}"), Span::UNDEFINED);
    if cfg!(debug_assertions) { validate(program, visibility).map_err(blame) } else { Ok(()) }
}

/// Whether only some invocations might reach one.
fn check_barriers(program: &Program) -> Result<bool, Refusal> {
    let uniformity = Uniformity::of(program, Among::Workgroup);
    let may_diverge = uniformity.has_divergent_barrier();
    if may_diverge {
        divergence::refuse_partial_barriers(program, &uniformity)?;
    }
    Ok(may_diverge)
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
