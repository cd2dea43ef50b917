//! Functions that take pointers to storage, uniform or workgroup memory.
//!
//! naga parses them and then refuses them, and Vulkan and Direct3D could not run them. Inlining would serve our own
//! backends, but wgpu is given naga's module. A WGSL pointer cannot be stored or chosen at run time, though, so each
//! call shows which variable it passes, and which members of that. Only indices are unknown. So each such function is
//! copied for each path that it is given: the copy names the variable itself, and takes the indices as arguments.

use crate::inner_blocks_mut;
use crate::limits::MAX_OPERATIONS;
use crate::listing::Refusal;
use crate::operands::{self, Value};
use naga::proc::ResolveContext;
use naga::{
    AddressSpace, Arena, Block, Expression, Function, FunctionArgument, GlobalVariable, Handle, Module, Range, Scalar,
    Span, Statement, Type, TypeInner,
};
use std::collections::HashMap;

/// Where a pointer points. Each step has the bytes of the source that took it, which a stray index is blamed on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Path {
    variable: Handle<GlobalVariable>,
    steps: Vec<(Step, std::ops::Range<usize>)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Fixed(u32),
    /// By an index of this type.
    Indexed(Scalar),
}

/// A function, with a path for each of its parameters that is such a pointer.
type Instance = (Handle<Function>, Vec<Option<Path>>);

pub fn specialize(module: &mut Module) -> Result<(), Refusal> {
    let is_plain = |function: &Function| !function.arguments.iter().any(|it| is_shared(&module.types[it.ty].inner));
    let plain: Vec<_> = module.functions.iter().filter(|(_, it)| is_plain(it)).map(|(handle, _)| handle).collect();
    if plain.len() == module.functions.len() {
        return Ok(());
    }
    let mut copier = Copier { module, functions: Arena::new(), instances: HashMap::new(), copied: 0 };
    for function in plain {
        copier.instance((function, vec![None; copier.module.functions[function].arguments.len()]))?;
    }
    for index in 0..copier.module.entry_points.len() {
        let mut function = std::mem::take(&mut copier.module.entry_points[index].function);
        copier.redirect_calls(&mut function)?;
        copier.module.entry_points[index].function = function;
    }
    copier.module.functions = copier.functions;
    Ok(())
}

fn is_shared(ty: &TypeInner) -> bool {
    use AddressSpace::{Immediate, Storage, Uniform, WorkGroup};
    matches!(ty.pointer_space(), Some(Storage { .. } | Uniform | Immediate | WorkGroup))
}

struct Copier<'a> {
    /// It keeps its old functions until the end.
    module: &'a mut Module,
    /// Each comes after those that it calls, as naga demands.
    functions: Arena<Function>,
    instances: HashMap<Instance, Handle<Function>>,
    /// Expressions, in the functions that take paths.
    copied: usize,
}

impl Copier<'_> {
    fn instance(&mut self, instance: Instance) -> Result<Handle<Function>, Refusal> {
        if let Some(&handle) = self.instances.get(&instance) {
            return Ok(handle);
        }
        let (mut function, span) =
            (self.module.functions[instance.0].clone(), self.module.functions.get_span(instance.0));
        if instance.1.iter().any(Option::is_some) {
            self.copied += function.expressions.len();
            if self.copied > MAX_OPERATIONS {
                let message =
                    format!("copied for each pointer, functions exceed the limit of {MAX_OPERATIONS} operations");
                return Err(Refusal::new(message, span));
            }
            self.bind(&mut function, &instance.1).ok_or_else(|| {
                Refusal::new("a function that takes such a pointer can use only buffers and workgroup memory", span)
            })?;
        }
        self.redirect_calls(&mut function)?;
        let handle = self.functions.append(function, span);
        self.instances.insert(instance, handle);
        Ok(handle)
    }

    /// Replaces pointer parameters with their paths, which become the function's first expressions.
    fn bind(&mut self, function: &mut Function, paths: &[Option<Path>]) -> Option<()> {
        let (mut old, mut body, mut parameters) = (function.expressions.take(), Block::new(), Vec::new());
        let (arguments, expressions) = (std::mem::take(&mut function.arguments), &mut function.expressions);
        let mut take = |argument: FunctionArgument, expressions: &mut Arena<Expression>, span| {
            function.arguments.push(argument);
            expressions.append(Expression::FunctionArgument(function.arguments.len() as u32 - 1), span)
        };
        for (argument, path) in arguments.into_iter().zip(paths) {
            let is_own = |it: &Expression| *it == Expression::FunctionArgument(parameters.len() as u32);
            let span = old.fetch_if(is_own).map(|handle| old.get_span(handle)).unwrap_or_default();
            let Some(Path { variable, steps }) = path else {
                parameters.push(take(argument, expressions, span));
                continue;
            };
            let mut base = expressions.append(Expression::GlobalVariable(*variable), span);
            for (step, bytes) in steps {
                let span = Span::from(bytes.clone());
                let access = match *step {
                    Step::Fixed(index) => Expression::AccessIndex { base, index },
                    Step::Indexed(scalar) => {
                        let ty = self.module.types.insert(Type { name: None, inner: TypeInner::Scalar(scalar) }, span);
                        let index = take(FunctionArgument { name: None, ty, binding: None }, expressions, span);
                        Expression::Access { base, index }
                    }
                };
                base = expressions.append(access, span);
                body.push(Statement::Emit(Range::new_from_bounds(base, base)), span);
            }
            parameters.push(base);
        }

        let mut moved = Vec::<Value>::new();
        for (_, mut expression, span) in old.drain() {
            operands::of_expression(&mut expression)?.into_iter().for_each(|value| *value = moved[value.index()]);
            moved.push(match expression {
                Expression::FunctionArgument(index) => parameters[index as usize],
                other => expressions.append(other, span),
            });
        }
        operands::renumber_function(function, &moved, &moved)?;
        function.body.splice(..0, body);
        Some(())
    }

    fn redirect_calls(&mut self, function: &mut Function) -> Result<(), Refusal> {
        let mut types = naga::front::Typifier::new();
        let context = ResolveContext::with_locals(self.module, &function.local_variables, &function.arguments);
        for (value, _) in function.expressions.iter() {
            let untyped = |error| Refusal::new(format!("{error}"), function.expressions.get_span(value));
            types.grow(value, &function.expressions, &context).map_err(untyped)?;
        }
        self.redirect_in(&mut function.body, &mut function.expressions, &types)
    }

    fn redirect_in(
        &mut self,
        block: &mut Block,
        expressions: &mut Arena<Expression>,
        types: &naga::front::Typifier,
    ) -> Result<(), Refusal> {
        for (statement, span) in block.span_iter_mut() {
            let Statement::Call { function, arguments, result } = statement else {
                let mut inner = inner_blocks_mut(statement).into_iter();
                inner.try_for_each(|inner| self.redirect_in(inner, expressions, types))?;
                continue;
            };
            let (callee, span) = (&self.module.functions[*function], span.copied().unwrap_or_default());
            let name = callee.name.as_deref().unwrap_or_default();
            if arguments.len() != callee.arguments.len() {
                let message =
                    format!("`{name}` takes {} arguments, and is given {}", callee.arguments.len(), arguments.len());
                return Err(Refusal::new(message, span));
            }
            let mut paths = Vec::new();
            for (given, parameter) in std::mem::take(arguments).into_iter().zip(&callee.arguments) {
                if !is_shared(&self.module.types[parameter.ty].inner) {
                    arguments.push(given);
                    paths.push(None);
                    continue;
                }
                // naga has compared the types.
                let path = self.path_of(given, expressions, types, arguments);
                let unknown = || Refusal::new(format!("`{name}` is given a pointer to no variable"), span);
                paths.push(Some(path.ok_or_else(unknown)?));
            }
            *function = self.instance((*function, paths))?;
            result.iter().for_each(|&result| expressions[result] = Expression::CallResult(*function));
        }
        Ok(())
    }

    /// Also appends the path's indices.
    fn path_of(
        &self,
        pointer: Value,
        expressions: &Arena<Expression>,
        types: &naga::front::Typifier,
        indices: &mut Vec<Value>,
    ) -> Option<Path> {
        let (base, index, step) = match expressions[pointer] {
            Expression::GlobalVariable(variable) => return Some(Path { variable, steps: Vec::new() }),
            Expression::AccessIndex { base, index } => (base, None, Step::Fixed(index)),
            Expression::Access { base, index } => {
                (base, Some(index), Step::Indexed(types.get(index, &self.module.types).scalar()?))
            }
            _ => return None,
        };
        let mut path = self.path_of(base, expressions, types, indices)?;
        path.steps.push((step, expressions.get_span(pointer).to_range().unwrap_or_default()));
        indices.extend(index);
        Some(path)
    }
}
