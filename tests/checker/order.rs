//! What a seed changes, and what it does not.

use crate::run_on;
use devpick::{Check, Mock};
use std::collections::BTreeSet;

fn outcomes(mock: &Mock, body: &str) -> BTreeSet<Vec<u32>> {
    (0..24).map(|seed| run_on(mock.clone().seed(seed), body).unwrap()).collect()
}

const TICKETS: &str = "data[id.x] = atomicAdd(&tally, 1u);";

#[test]
fn without_a_seed_invocations_go_by_their_ids() {
    assert_eq!(run_on(Mock::new(), TICKETS).unwrap(), Vec::from_iter((0..128).map(|id| id % 64)));
}

#[test]
fn a_seed_gives_one_order_of_atomics_and_another_seed_another() {
    assert_eq!(outcomes(&Mock::new(), TICKETS), outcomes(&Mock::new(), TICKETS));
    assert_eq!(outcomes(&Mock::new(), TICKETS).len(), 24);
}

#[test]
fn a_seed_changes_which_workgroup_writes_last() {
    let last = outcomes(&Mock::new().allow(Check::Race), "data[0] = id.x / 64;");
    assert_eq!(Vec::from_iter(last.iter().map(|data| data[0])), [0, 1]);
}

#[test]
fn a_seed_exposes_a_missing_barrier_between_atomics() {
    let counting = |barrier| format!("atomicAdd(&tally, 1u); {barrier} data[id.x] = atomicLoad(&tally);");
    assert!(outcomes(&Mock::new(), &counting("")).len() > 1);
    assert_eq!(outcomes(&Mock::new(), &counting("workgroupBarrier();")), [vec![64; 128]].into());
}

#[test]
fn no_seed_splits_a_subgroup() {
    assert_eq!(outcomes(&Mock::new(), "data[id.x] = subgroupAdd(1u);"), [vec![32; 128]].into());
}
