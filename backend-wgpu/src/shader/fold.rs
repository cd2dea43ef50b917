//! Runs a grid that is too long for the device as one rectangular dispatch.

use super::builder::Builder;
use naga::BinaryOperator::{Add, Divide, GreaterEqual, Modulo, Multiply};
use naga::{AddressSpace, BuiltIn, Scalar, Statement, TypeInner, VectorSize};

/// The workgroups that were asked for: along x, y and z, and in all.
pub type GridUniform = [u32; 4];

/// The shape of the grid that was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// Along x alone, and filling the rectangle. Short kernels are faster without a [`GridUniform`] to read.
    ExactLine,
    /// Along x alone, which needs no division.
    Line,
    Volume,
}

/// How many numbers of rows are tried, for one that divides a line.
const ROW_TRIALS: usize = 256;

impl Fold {
    /// Whether the kernel is given a [`GridUniform`].
    pub fn takes_grid(self) -> bool {
        self != Self::ExactLine
    }

    /// How to run `groups` with at most `limit` along an axis, and the workgroups to dispatch.
    #[inline]
    pub fn plan(groups: [u32; 3], limit: u32) -> (Option<Self>, [u32; 3]) {
        if groups.iter().all(|&count| count <= limit) {
            return (None, groups);
        }
        let total: u32 = groups.iter().product();
        let rows = total.div_ceil(limit.max(1));
        let divisor = || (rows..=limit).take(ROW_TRIALS).find(|&rows| total.is_multiple_of(rows));
        let (fold, rows) = match total == groups[0] {
            true => divisor().map_or((Self::Line, rows), |divisor| (Self::ExactLine, divisor)),
            false => (Self::Volume, rows),
        };
        (Some(fold), [total.div_ceil(rows), rows, 1])
    }

    /// Ends the workgroups that only fill the rectangle, and gives the rest the built-in values of the true grid.
    pub(super) fn unfold(self, builder: &mut Builder, binding: u32) {
        let (place, rectangle) = (builder.built_in(BuiltIn::WorkGroupId), builder.built_in(BuiltIn::NumWorkGroups));
        let (column, row, columns) = (builder.part(place, 0), builder.part(place, 1), builder.part(rectangle, 0));
        let row_start = builder.binary(row, Multiply, columns);
        let index = builder.binary(row_start, Add, column);
        let (zero, one) = (builder.number(0), builder.number(1));
        let [width, height, depth] = if self.takes_grid() {
            let ty = TypeInner::Vector { size: VectorSize::Quad, scalar: Scalar::U32 };
            let pointer = builder.resource("true_grid", AddressSpace::Uniform, ty, binding);
            let grid = builder.load(pointer);
            let [width, height, depth, total] = [0, 1, 2, 3].map(|index| builder.part(grid, index));
            let is_filler = builder.binary(index, GreaterEqual, total);
            builder.when(is_filler, |builder| builder.push(Statement::Return { value: None }));
            [width, height, depth]
        } else {
            let rows = builder.part(rectangle, 1);
            [builder.binary(rows, Multiply, columns), one, one]
        };

        let (group, count) = match self {
            Self::ExactLine | Self::Line => ([index, zero, zero], [width, one, one]),
            Self::Volume => {
                let (x, line) = (builder.binary(index, Modulo, width), builder.binary(index, Divide, width));
                (
                    [x, builder.binary(line, Modulo, height), builder.binary(line, Divide, height)],
                    [width, height, depth],
                )
            }
        };
        let size = builder.module.entry_points[0].workgroup_size.map(|extent| builder.number(extent));
        let [group, count, size] = [group, count, size].map(|components| builder.vector(components));
        let (origin, local) = (builder.binary(group, Multiply, size), builder.built_in(BuiltIn::LocalInvocationId));
        let global = builder.binary(origin, Add, local);
        builder.built_ins.extend([
            (BuiltIn::WorkGroupId, group),
            (BuiltIn::NumWorkGroups, count),
            (BuiltIn::GlobalInvocationId, global),
        ]);
    }
}

#[cfg(test)]
mod tests {
    use super::Fold;

    #[test]
    fn a_folded_grid_fits_the_limit_and_wastes_less_than_a_column() {
        assert_eq!(Fold::plan([65_535, 9, 2], 65_535), (None, [65_535, 9, 2]));
        let cases = [
            ([65_536, 1, 1], Fold::ExactLine),
            ([251 * 263, 1, 1], Fold::ExactLine),
            ([65_537, 1, 1], Fold::Line),
            ([i32::MAX as u32, 1, 1], Fold::Line),
            ([1, 1, 65_537], Fold::Volume),
            ([70_001, 3, 5], Fold::Volume),
        ];
        for (groups, shape) in cases {
            let (fold, [x, y, z]) = Fold::plan(groups, 65_535);
            assert_eq!((fold, z), (Some(shape), 1));
            assert!(shape.takes_grid() || x * y == groups[0]);
            assert!(x.max(y) <= 65_535 && x * y - groups.iter().product::<u32>() < y, "{groups:?}");
        }
    }
}
