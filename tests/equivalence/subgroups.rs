//! Subgroup operations, with their meanings. Only those invocations take part that are active.

/// What every backend but wgpu has, with consecutive invocations in each subgroup.
pub const SIZE: usize = 32;

pub struct Collective {
    /// `$a` is the operand.
    pub wgsl: &'static str,
    /// From the lane and operand of each active invocation of a subgroup, the result of the one at this position.
    pub apply: fn(&[(u32, u32)], usize) -> u32,
}

fn sum(lanes: &[(u32, u32)]) -> u32 {
    lanes.iter().fold(0, |sum, (_, value)| sum.wrapping_add(*value))
}

const fn op(wgsl: &'static str, apply: fn(&[(u32, u32)], usize) -> u32) -> Collective {
    Collective { wgsl, apply }
}

/// Its result is the same however a workgroup is divided.
pub const OF_ANY_SIZE: Collective = op("(subgroupInclusiveAdd($a) - subgroupExclusiveAdd($a))", |all, own| all[own].1);

#[rustfmt::skip]
pub const OF_OUR_SIZE: &[Collective] = &[
    op("subgroupAdd($a)", |all, _| sum(all)),
    op("subgroupExclusiveAdd($a)", |all, own| sum(&all[..own])),
    op("subgroupInclusiveMul($a | 1u)", |all, own| all[..=own].iter().fold(1, |product, it| (it.1 | 1).wrapping_mul(product))),
    op("u32(subgroupMin(i32($a)))", |all, _| all.iter().map(|it| it.1 as i32).min().unwrap_or(0) as u32),
    op("u32(subgroupMax(f32($a & 65535u)))", |all, _| all.iter().map(|it| it.1 & 65535).max().unwrap_or(0)),
    op("subgroupBallot(($a & 1u) == 1u).x", |all, _| all.iter().map(|(lane, value)| (value & 1) << lane).sum()),
    op("u32(subgroupAny(($a & 7u) == 1u))", |all, _| all.iter().any(|it| it.1 & 7 == 1).into()),
    op("subgroupBroadcastFirst($a)", |all, _| all[0].1),
    op("subgroupShuffle($a, firstLeadingBit(subgroupBallot(true).x))", |all, _| all[all.len() - 1].1),
    op("select(7u, $a, subgroupElect())", |all, own| if own == 0 { all[0].1 } else { 7 }),
];
