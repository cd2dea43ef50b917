//! What OpenCL's drivers differ in, beyond what their compilers say of themselves.

use super::dialect::Helper;
use super::{Dialect, Emitter};
use crate::ir::{Block, Label, Program, SUBGROUP_SIZE, Statement, Type};

/// What C one OpenCL driver is given. The default is right on every driver that keeps to the standard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Driver {
    /// Whether it cannot be trusted with a barrier. One work-item then does the work of each group that has any.
    pub miscompiles_barriers: bool,
    /// Whether it gets loops wrong when it vectorises across work-items. It is then told not to, if a kernel has any.
    pub misvectorizes_loops: bool,
    /// How its subgroups exchange values. Without a way, subgroup operations are emulated.
    pub shuffle: Option<Shuffle>,
    /// Whether it silently cuts loops short. The function then takes a last parameter, which points to [`LOOP_CHECK`].
    pub caps_loops: bool,
    /// Whether each storage buffer is followed by an offset into it, since a `cl_mem` cannot point into the middle.
    pub takes_offsets: bool,
    /// Whether each parameter adds to the cost of a launch. All that are not pointers are then members of one struct,
    /// which comes after the pointers.
    pub packs_values: bool,
    /// Whether a volatile access is atomic. `atomicLoad` and `atomicStore` otherwise cost as much as an exchange.
    pub has_atomic_volatiles: bool,
}

impl Driver {
    pub(super) fn must_not_vectorize(&self, program: &Program) -> bool {
        self.misvectorizes_loops && program.body.iter().any(Statement::has_loop)
    }
}

/// An exchange among 32 invocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shuffle {
    /// `cl_intel_subgroups`, at a size that `cl_intel_required_subgroup_size` fixes.
    Intel,
    /// Inline PTX, from compute capability 3.
    Nvidia,
}

/// The words that a kernel is given where loops are capped. It changes the second if it has reached the cap.
///
/// llvmpipe counts down the trips of all of a kernel's loops together, and at zero leaves each after one trip. So the
/// kernel ends with a loop of its own, as long as the first word says, which no compiler can know.
pub const LOOP_CHECK: [u32; 2] = [2, 0];

impl Emitter<'_> {
    /// PoCL adds barriers of its own to a loop that it can see all work-items go through together.
    pub(super) fn feign_divergence(&mut self) {
        self.line(&format!("if (get_local_id(0) >= {}u) return;", self.program.workgroup_size[0]));
    }

    /// An exit that is never taken, for the top of a loop that has none there.
    ///
    /// llvmpipe loads zeros for the work-items that have left a loop, over what they loaded last. Where two exits meet,
    /// it has to keep a copy.
    pub(super) fn feigned_exit(&self, label: Label, body: &Block) -> Option<&'static str> {
        let leaves = |block: &Block| matches!(block[..], [Statement::Break(target)] if target == label);
        let first = body.iter().find(|statement| !matches!(statement, Statement::Let(_)));
        let has_one = matches!(first, Some(Statement::If { accept, reject, .. }) if leaves(accept) || leaves(reject));
        (self.driver.caps_loops && !has_one).then_some(" if (loop_check[0] == 0u) break;")
    }

    pub(super) fn loop_check(&mut self) {
        self.line("uint trips = 0u;");
        self.line("while (trips < loop_check[0]) trips++;");
        self.line(&format!("if (trips != {}u) loop_check[1] = 1u;", LOOP_CHECK[0]));
    }

    /// A function of a value and a lane.
    pub(super) fn shuffle_helper(&self, ty: Type) -> Helper {
        let (dialect, value) = (self.dialect, self.dialect.value_type(ty));
        let of_word = |word: &str, result: &str| match self.driver.shuffle {
            Some(Shuffle::Intel) => format!("{result} = intel_sub_group_shuffle({word}, lane);"),
            _ => format!(
                r#"asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"({result}) : "r"({word}), "r"(lane));"#
            ),
        };
        let body = match ty {
            _ if dialect == Dialect::Cuda => "return __shfl_sync(~0u, x, lane);".into(),
            Type::Bool => format!("uint word = x;\n{}\nreturn word;", of_word("word", "word")),
            Type::I32 | Type::F32 => {
                format!("uint word = as_uint(x);\n{}\nreturn as_{value}(word);", of_word("word", "word"))
            }
            Type::I64 | Type::F64 => {
                let (low, high) = (of_word("low", "low"), of_word("high", "high"));
                format!(
                    "uint low = as_uint2(x).x, high = as_uint2(x).y;\n{low}\n{high}\nreturn as_{value}((uint2)(low, high));"
                )
            }
        };
        dialect.helper(format!("shuffle_{ty:?}").to_lowercase(), value, &format!("{value} x, uint lane"), &body)
    }

    /// Says that the kernel is vectorised already, so that the driver leaves it alone.
    pub(super) fn vector_attribute(&self) -> Option<String> {
        self.driver.must_not_vectorize(self.program).then(|| "__attribute__((vec_type_hint(float4)))\n".into())
    }

    /// What stands before a kernel that shuffles.
    pub(super) fn subgroup_attribute(&self) -> Option<String> {
        let shuffles = self.helpers.keys().any(|name| name.starts_with("shuffle"));
        (shuffles && self.driver.shuffle == Some(Shuffle::Intel))
            .then(|| format!("__attribute__((intel_reqd_sub_group_size({SUBGROUP_SIZE})))\n"))
    }
}
