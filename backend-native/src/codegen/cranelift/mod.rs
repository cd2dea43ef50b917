//! Machine code for any other processor, through Cranelift. Its vectors have 128 bits, and a mask is a vector.

/// Emits an instruction. Its operands are evaluated first, so that they may emit instructions too.
macro_rules! ins {
    ($emitter:expr, $name:ident($($operand:expr),*)) => { ins!(@bind $emitter, $name, [] $($operand,)*) };
    (@bind $emitter:expr, $name:ident, [$($bound:ident)*] $next:expr, $($rest:expr,)*) => {{
        let operand = $next;
        ins!(@bind $emitter, $name, [$($bound)* operand] $($rest,)*)
    }};
    (@bind $emitter:expr, $name:ident, [$($bound:ident)*]) => { $emitter.f.ins().$name($($bound),*) };
}

mod operations;

use super::Compiled;
use super::lir::{Access, Class, Constant, Function, Inst, Interval, Label, Reg, Slots, intervals};
use cranelift_codegen::ir::{self as cl, AbiParam, Endianness, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;
use devpick_core::{Error, ErrorKind, Result};
use std::sync::{LazyLock, Mutex};

/// An access that cannot fault, at any alignment.
const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

/// Frees the code when dropped. The mutex is never locked: it only lets threads share the owner.
struct Pages(Option<Mutex<JITModule>>);

impl Drop for Pages {
    fn drop(&mut self) {
        if let Some(Ok(module)) = self.0.take().map(Mutex::into_inner) {
            // SAFETY: the code runs only through a borrow of the `Code` that owns these pages.
            unsafe { module.free_memory() };
        }
    }
}

static HOST: LazyLock<std::result::Result<OwnedTargetIsa, String>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    // Probes turn a frame that is too large for its thread into a clean stop at the guard page.
    let choices = [
        ("opt_level", "speed"),
        ("enable_verifier", verify),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ];
    choices.into_iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(|error| error.to_string())?;
    // On x86 the baseline is the same on every processor, so that a test on a new one speaks for an old one.
    let is_x86 = cfg!(target_arch = "x86_64");
    let mut isa = cranelift_native::builder_with_options(!is_x86)?;
    let mut extensions = ["has_sse3", "has_ssse3", "has_sse41", "has_sse42"].into_iter().filter(|_| is_x86);
    extensions.try_for_each(|name| isa.enable(name)).map_err(|error| error.to_string())?;
    isa.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
});

fn build_error(cause: impl std::fmt::Debug) -> Error {
    Error::new(ErrorKind::Build, "Cranelift could not compile the kernel").with_build_log(&format!("{cause:?}"))
}

pub fn compile(function: &Function) -> Result<Compiled> {
    let isa = HOST.as_ref().map_err(build_error)?;
    let mut module = JITModule::new(JITBuilder::with_isa(isa.clone(), cranelift_module::default_libcall_names()));
    let mut context = module.make_context();
    context.func.signature.params = vec![AbiParam::new(types::I64); Reg::PARAMETERS.len()];
    if cfg!(target_arch = "x86_64") {
        context.func.signature.call_conv = CallConv::SystemV;
    }
    let mut builder_context = FunctionBuilderContext::new();
    let mut f = FunctionBuilder::new(&mut context.func, &mut builder_context);
    let mut emitter = Emitter {
        function,
        blocks: (0..function.labels).map(|_| f.create_block()).collect(),
        f,
        lives: intervals(function),
        holders: vec![Holder::Nothing; function.regs.len()],
        variables: Default::default(),
        rarity: 0,
    };
    emitter.function();
    emitter.f.seal_all_blocks();
    emitter.f.finalize(isa.frontend_config());

    let mut define = || {
        let function = module.declare_anonymous_function(&context.func.signature).map_err(build_error)?;
        module.define_function(function, &mut context).map_err(build_error)?;
        module.finalize_definitions().map_err(build_error)?;
        Ok(module.get_finalized_function(function))
    };
    let address = define();
    let pages = Box::new(Pages(Some(Mutex::new(module))));
    Ok(Compiled { address: address?, frame_bytes: 0, pages })
}

#[derive(Clone, Copy)]
enum Holder {
    Nothing,
    Value(cl::Value),
    Variable(Variable),
}

struct Emitter<'a> {
    function: &'a Function,
    f: FunctionBuilder<'a>,
    blocks: Vec<cl::Block>,
    lives: Vec<Interval>,
    holders: Vec<Holder>,
    /// For vectors and for scalars. They are used again, since Cranelift's memory goes by variables times blocks.
    variables: [(Slots, Vec<Variable>); 2],
    rarity: u32,
}

impl Emitter<'_> {
    fn function(&mut self) {
        let entry = self.f.create_block();
        self.f.append_block_params_for_function_params(entry);
        self.enter(entry);
        for (reg, &value) in Reg::PARAMETERS.into_iter().zip(self.f.block_params(entry)) {
            self.holders[reg.index()] = Holder::Value(value);
        }
        self.function.body.iter().for_each(|&inst| self.instruction(inst));
        ins!(self, return_(&[]));
    }

    /// For a block whose predecessors are all known.
    fn enter(&mut self, block: cl::Block) {
        self.start(block);
        self.f.seal_block(block);
    }

    fn start(&mut self, block: cl::Block) {
        self.f.switch_to_block(block);
        if self.rarity > 0 {
            self.f.set_cold_block(block);
        }
    }

    /// Jumps, and goes on in a block that nothing reaches.
    fn leave_for(&mut self, label: Label) {
        let unreachable = self.f.create_block();
        ins!(self, jump(self.blocks[label.0], &[]));
        self.enter(unreachable);
    }

    fn instruction(&mut self, inst: Inst) {
        match inst {
            Inst::Let(result, op) => {
                let value = self.operation(self.function.class(result), op);
                self.assign(result, value);
            }
            Inst::Store(access, address, value) => {
                let (value, (to, offset)) = (self.held(value), self.address(address));
                match access {
                    Access::Scalar(1) => ins!(self, istore8(ACCESS, value, to, offset)),
                    Access::Scalar(2) => ins!(self, istore16(ACCESS, value, to, offset)),
                    Access::Scalar(4) => ins!(self, istore32(ACCESS, value, to, offset)),
                    _ => ins!(self, store(ACCESS, value, to, offset)),
                };
            }
            Inst::StoreEach(ty, address, value) => self.store_each(ty, address, value),
            Inst::Call(function, arguments) => {
                let (params, call_conv) = (vec![AbiParam::new(types::I64); 2], self.f.func.signature.call_conv);
                let signature = self.f.import_signature(cl::Signature { params, returns: Vec::new(), call_conv });
                let arguments = arguments.map(|reg| self.held(reg));
                ins!(self, call_indirect(signature, ins!(self, iconst(types::I64, function as i64)), &arguments));
            }
            Inst::Label(label) => {
                ins!(self, jump(self.blocks[label.0], &[]));
                self.enter(self.blocks[label.0]);
            }
            Inst::Loop(label) => {
                ins!(self, jump(self.blocks[label.0], &[]));
                self.start(self.blocks[label.0]);
            }
            Inst::Jump(label) => self.leave_for(label),
            Inst::Repeat(label) => {
                self.leave_for(label);
                self.f.seal_block(self.blocks[label.0]);
            }
            Inst::JumpIf(test, label) => {
                let next = self.f.create_block();
                ins!(self, brif(self.test(test), self.blocks[label.0], &[], next, &[]));
                self.enter(next);
            }
            Inst::Rare { start, end } => {
                ins!(self, jump(self.blocks[end.0], &[]));
                self.rarity += 1;
                self.enter(self.blocks[start.0]);
            }
            // Cranelift has no such instruction.
            Inst::Prefetch(_) => {}
            Inst::Rejoin(_) => self.rarity -= 1,
            Inst::MaskedStore(..) | Inst::Scatter(..) => unreachable!("the baseline has no {inst:?}"),
        }
    }

    fn assign(&mut self, reg: Reg, value: cl::Value) {
        let (life, is_scalar) = (self.lives[reg.index()], self.function.class(reg) == Class::Scalar);
        if life.assignments == 1 {
            return self.holders[reg.index()] = Holder::Value(value);
        }
        let ty = if is_scalar { types::I64 } else { types::I32X4 };
        let variable = match self.holders[reg.index()] {
            Holder::Variable(variable) => variable,
            _ => {
                let (slots, variables) = &mut self.variables[usize::from(is_scalar)];
                let slot = slots.take(life);
                variables.resize_with(slots.count(), || self.f.declare_var(ty));
                variables[slot]
            }
        };
        let value = self.cast(ty, value);
        self.f.def_var(variable, value);
        self.holders[reg.index()] = Holder::Variable(variable);
    }

    /// A register's contents, in whichever type they happen to have.
    fn held(&mut self, reg: Reg) -> cl::Value {
        match (self.holders[reg.index()], self.function.constant(reg)) {
            (Holder::Value(value), _) => value,
            (Holder::Variable(variable), _) => self.f.use_var(variable),
            (_, Some(Constant::Bits(bits))) if self.function.class(reg) == Class::Scalar => {
                ins!(self, iconst(types::I64, bits as i64))
            }
            (_, constant) => {
                let words = constant.expect("a register is assigned before it is read").words().take(4);
                let constant = self.f.func.dfg.constants.insert(words.flat_map(u32::to_le_bytes).collect());
                ins!(self, vconst(types::I32X4, constant))
            }
        }
    }

    fn read(&mut self, ty: cl::Type, reg: Reg) -> cl::Value {
        let value = self.held(reg);
        self.cast(ty, value)
    }

    /// Changes the width of an integer, or else the type of the same bits.
    fn cast(&mut self, ty: cl::Type, value: cl::Value) -> cl::Value {
        match self.f.func.dfg.value_type(value) {
            same if same == ty => value,
            from if from.bits() < ty.bits() => ins!(self, uextend(ty, value)),
            from if from.bits() > ty.bits() => ins!(self, ireduce(ty, value)),
            _ => ins!(self, bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)),
        }
    }
}
