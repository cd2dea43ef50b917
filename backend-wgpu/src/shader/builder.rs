//! Writes a function in naga's IR.

use naga::{
    AddressSpace, BinaryOperator, Binding, Block, BuiltIn, Expression, Function, FunctionArgument, GlobalVariable,
    Handle, Literal, MemoryDecorations, Module, Range, ResourceBinding, Scalar, Span, Statement, Type, TypeInner,
    VectorSize,
};
use std::collections::HashMap;

pub type Value = Handle<Expression>;

pub const U32: TypeInner = TypeInner::Scalar(Scalar::U32);
pub const VEC3: TypeInner = TypeInner::Vector { size: VectorSize::Tri, scalar: Scalar::U32 };

pub struct Builder<'a> {
    pub module: &'a mut Module,
    pub function: Function,
    /// The value of each built-in, as the kernel is to see it.
    pub built_ins: HashMap<BuiltIn, Value>,
}

impl<'a> Builder<'a> {
    pub fn new(module: &'a mut Module, name: Option<String>) -> Self {
        Self { module, function: Function { name, ..Function::default() }, built_ins: HashMap::new() }
    }

    pub fn finish(mut self, value: Option<Value>) -> Function {
        self.push(Statement::Return { value });
        self.function
    }

    pub fn ty(&mut self, inner: TypeInner) -> Handle<Type> {
        self.module.types.insert(Type { name: None, inner }, Span::UNDEFINED)
    }

    pub fn push(&mut self, statement: Statement) {
        self.function.body.push(statement, Span::UNDEFINED);
    }

    /// Evaluates an expression here.
    pub fn value(&mut self, expression: Expression) -> Value {
        let needs_emit = !expression.needs_pre_emit();
        let value = self.function.expressions.append(expression, Span::UNDEFINED);
        if needs_emit {
            self.push(Statement::Emit(Range::new_from_bounds(value, value)));
        }
        value
    }

    pub fn load(&mut self, pointer: Value) -> Value {
        self.value(Expression::Load { pointer })
    }

    /// A pointer to a new variable of group 0.
    pub fn resource(&mut self, name: &str, space: AddressSpace, ty: TypeInner, binding: u32) -> Value {
        let ty = self.ty(ty);
        let variable = self.declare(name, space, ty, binding);
        self.value(Expression::GlobalVariable(variable))
    }

    pub fn declare(
        &mut self,
        name: &str,
        space: AddressSpace,
        ty: Handle<Type>,
        binding: u32,
    ) -> Handle<GlobalVariable> {
        let variable = GlobalVariable {
            name: Some(name.into()),
            space,
            binding: Some(ResourceBinding { group: 0, binding }),
            ty,
            init: None,
            memory_decorations: MemoryDecorations::empty(),
        };
        self.module.global_variables.append(variable, Span::UNDEFINED)
    }

    pub fn number(&mut self, number: u32) -> Value {
        self.value(Expression::Literal(Literal::U32(number)))
    }

    pub fn binary(&mut self, left: Value, op: BinaryOperator, right: Value) -> Value {
        self.value(Expression::Binary { op, left, right })
    }

    pub fn with_number(&mut self, left: Value, op: BinaryOperator, right: u32) -> Value {
        let right = self.number(right);
        self.binary(left, op, right)
    }

    pub fn part(&mut self, base: Value, index: u32) -> Value {
        self.value(Expression::AccessIndex { base, index })
    }

    pub fn vector(&mut self, components: [Value; 3]) -> Value {
        let ty = self.ty(VEC3);
        self.value(Expression::Compose { ty, components: components.into() })
    }

    /// A built-in value, which becomes an argument of the function when first asked for.
    pub fn built_in(&mut self, built_in: BuiltIn) -> Value {
        use BuiltIn::{GlobalInvocationId, LocalInvocationId, NumWorkGroups, WorkGroupId, WorkGroupSize};
        if let Some(&value) = self.built_ins.get(&built_in) {
            return value;
        }
        let is_vector =
            matches!(built_in, GlobalInvocationId | LocalInvocationId | NumWorkGroups | WorkGroupId | WorkGroupSize);
        let ty = self.ty(if is_vector { VEC3 } else { U32 });
        let value = self.value(Expression::FunctionArgument(self.function.arguments.len() as u32));
        self.function.arguments.push(FunctionArgument { name: None, ty, binding: Some(Binding::BuiltIn(built_in)) });
        self.built_ins.insert(built_in, value);
        value
    }

    /// The statements that `write` adds, as a block of their own.
    pub fn block(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.function.body);
        write(self);
        std::mem::replace(&mut self.function.body, outer)
    }

    pub fn when(&mut self, condition: Value, write: impl FnOnce(&mut Self)) {
        let accept = self.block(write);
        self.push(Statement::If { condition, accept, reject: Block::new() });
    }
}
