//! A kernel as it was written, for an interpreter that looks for its bugs.

use crate::ir::{Program, RegionId, Span};
use crate::{Line, Shader, limits, lower::Target};
use devpick_core::Result;
use devpick_core::kernel::{Check, Finding, KernelSpec};
use naga::TypeInner;
use naga::proc::Alignment;

/// A kernel in [`ir`](crate::ir), before the passes that converge barriers and zero memory, and with its source.
pub struct Observed {
    /// The code.
    pub program: Program,
    shader: Shader,
}

impl Observed {
    /// Lowers for subgroups of this size, a power of two up to 128. `watches_floats` asks for
    /// [`Intrinsic::Finite`](crate::ir::Intrinsic::Finite).
    pub fn of(kernel: &KernelSpec, subgroup_size: u32, watches_floats: bool) -> Result<Self> {
        limits::with_deep_stack(|| {
            let shader = Shader::parse_here(kernel.wgsl()?)?;
            Ok(Self { program: shader.lower_here(Target::Interpreter { subgroup_size, watches_floats })?, shader })
        })
    }

    /// Whether the source turns a check off there.
    pub fn is_off(&self, check: Check, at: Span) -> bool {
        self.shader.filters.is_off(check, at)
    }

    /// The source there.
    pub fn text(&self, span: Span) -> &str {
        self.shader.listing.text(span)
    }

    /// What a statement has before its first brace or line break.
    pub fn heading(&self, span: Span) -> Span {
        self.shader.listing.heading(span)
    }

    /// The line on which it starts.
    pub fn line(&self, span: Span) -> Line {
        self.shader.listing.line(span)
    }

    /// The name of the file that has a line.
    pub fn file_name(&self, line: Line) -> &str {
        self.shader.listing.file_name(line)
    }

    /// The lines of the source, with these words at this place.
    pub fn excerpt(&self, span: Span, words: String) -> String {
        self.shader.listing.excerpt(&[(span, words)])
    }

    /// A finding whose excerpt has these words at these places. The first is where it is said to be.
    pub fn finding(&self, check: Check, message: &str, marks: &[(Span, String)]) -> Finding {
        self.shader.listing.finding(check, message, marks)
    }

    /// The name of the variable that a region is, unless lowering made the region up.
    pub fn variable(&self, region: RegionId) -> Option<&str> {
        let region = &self.program[region];
        region.span.is_defined().then_some(&region.name)
    }

    /// The number that lies so many bytes into a module's variable, as WGSL would reach it: `cells[3].speed.y`.
    pub fn path(&self, region: RegionId, mut offset: u64) -> String {
        let (module, region) = (&self.shader.module, &self.program[region]);
        let mut path = region.name.clone();
        let variable = module.global_variables.iter().find(|(_, it)| it.name.as_ref() == Some(&region.name));
        let mut ty = variable.map(|(_, variable)| variable.ty);
        while let Some(outer) = ty.take() {
            let mut split = |stride: u32| {
                let index = offset / u64::from(stride);
                offset %= u64::from(stride);
                index as usize
            };
            path += &match module.types[outer].inner {
                TypeInner::Array { base, stride, .. } => {
                    ty = Some(base);
                    format!("[{}]", split(stride))
                }
                TypeInner::Struct { ref members, .. } => {
                    let member = &members[members.partition_point(|it| u64::from(it.offset) <= offset) - 1];
                    (ty, offset) = (Some(member.ty), offset - u64::from(member.offset));
                    format!(".{}", member.name.as_deref().unwrap_or_default())
                }
                TypeInner::Matrix { rows, scalar, .. } => {
                    let column_stride = Alignment::from(rows) * u32::from(scalar.width);
                    format!("[{}][{}]", split(column_stride), split(scalar.width.into()))
                }
                TypeInner::Vector { scalar, .. } => format!(".{}", ["x", "y", "z", "w"][split(scalar.width.into())]),
                _ => String::new(),
            };
        }
        path
    }
}
