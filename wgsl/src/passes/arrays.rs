//! Keeps an invocation's arrays few, since each takes stack on a CPU and slow memory on a GPU.
//!
//! Lowering copies a large array wherever its value is taken, and gives each inlined call variables of its own. Here
//! a copy is read from its source if that cannot change meanwhile, and arrays that are never alive together share memory.
//!
//! Both go by lifetimes, as ranges of statements in the order of the source. Lowering writes all of an array before it
//! reads any, so nothing is carried round a loop that holds the first access.

use crate::ir::{Address, Block, Label, Program, RegionId, Snapshot, Space, Statement, visit_mut};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;

/// Up to this size a C compiler may keep an array in registers, which sharing with a larger one would prevent.
const SMALL_BYTES: u32 = 256;

pub fn read_through_copies(program: &mut Program) {
    if program.snapshots.is_empty() {
        return;
    }
    let timeline = Timeline::of(&program.body);
    let (mut sources, mut fillings) = (HashMap::new(), HashSet::<Label>::new());
    for Snapshot { copy, mut source, filling } in std::mem::take(&mut program.snapshots) {
        let Some(lifetime) = timeline.lifetimes.get(&copy) else { continue };
        redirect(&mut source, &sources);
        let happens = |positions: &Vec<usize>| {
            positions.get(positions.partition_point(|at| at < lifetime.start())).is_some_and(|at| lifetime.contains(at))
        };
        let is_shared = program[source.region].space != Space::Private;
        if !(timeline.writes.get(&source.region).is_some_and(happens) || is_shared && happens(&timeline.barriers)) {
            sources.insert(copy, source);
            fillings.insert(filling);
        }
    }
    visit_mut(&mut program.body, &mut |block| {
        block.retain(|statement| !matches!(statement, Statement::Scope(label, _) if fillings.contains(label)));
        block.iter_mut().filter_map(Statement::address_mut).for_each(|address| redirect(address, &sources));
    });
}

fn redirect(address: &mut Address, sources: &HashMap<RegionId, Address>) {
    if let Some(source) = sources.get(&address.region) {
        (address.region, address.offset) = (source.region, source.offset + address.offset);
        address.indices.insert_from_slice(0, &source.indices);
    }
}

pub fn share_memory(program: &mut Program) {
    let (timeline, cells) = (Timeline::of(&program.body), program.cells());
    let mut arrays = Vec::from_iter(timeline.lifetimes.iter().filter(|(id, _)| program[**id].space == Space::Private));
    arrays.sort_by_key(|(_, lifetime)| lifetime.start());
    // For each kind of array, the memory that has been given to it, by when that is free again.
    let (mut kinds, mut hosts) = (HashMap::<_, BTreeMap<_, _>>::new(), HashMap::new());
    for (&array, lifetime) in arrays {
        let size = program[array].size;
        let taken = kinds.entry((&cells[array.0], size.min(SMALL_BYTES + 1))).or_default();
        let free = taken.first_entry().filter(|entry| *entry.key() < (*lifetime.start(), RegionId(0)));
        let host = free.map_or(array, |entry| entry.remove());
        taken.insert((*lifetime.end(), host), host);
        program.regions[host.0].size = program[host].size.max(size);
        hosts.insert(array, host);
    }
    visit_mut(&mut program.body, &mut |block| {
        for address in block.iter_mut().filter_map(Statement::address_mut) {
            address.region = hosts.get(&address.region).copied().unwrap_or(address.region);
        }
    });
}

/// Where things happen, as positions among all statements.
#[derive(Default)]
struct Timeline {
    /// From the first access to the last, or to the end of a loop that holds the last and not the first.
    lifetimes: BTreeMap<RegionId, RangeInclusive<usize>>,
    writes: HashMap<RegionId, Vec<usize>>,
    barriers: Vec<usize>,
    position: usize,
}

impl Timeline {
    fn of(body: &Block) -> Self {
        let mut timeline = Self::default();
        timeline.add(body, &mut Vec::new());
        timeline
    }

    /// `loops` are those around the block, the outermost first.
    fn add(&mut self, block: &Block, loops: &mut Vec<RangeInclusive<usize>>) {
        for statement in block {
            self.position += 1;
            let (now, depth) = (self.position, loops.len());
            if let Some(&Address { region, .. }) = statement.address() {
                let lifetime = self.lifetimes.entry(region).or_insert(now..=now);
                let entered = loops.iter().find(|it| it.start() > lifetime.start());
                *lifetime = *lifetime.start()..=entered.map_or(now, |it| *it.end());
                if !matches!(statement, Statement::Load { .. }) {
                    self.writes.entry(region).or_default().push(now);
                }
            }
            match statement {
                Statement::Barrier { .. } => self.barriers.push(now),
                Statement::Loop(_, body) => {
                    let mut end = now;
                    crate::ir::visit(body, &mut |_| end += 1);
                    loops.push(now..=end);
                }
                _ => {}
            }
            statement.blocks().into_iter().for_each(|inner| self.add(inner, loops));
            loops.truncate(depth);
        }
    }
}
