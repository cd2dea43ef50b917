//! Everything around the kernel's body: its parameters, arrays, tables and built-in values.

use super::dialect::AXES;
use super::{CArgument, Emitter, Translation};
use crate::ir::{Cell, Input, Op, RegionId, Space, Statement, Type, visit};

impl Emitter<'_> {
    pub(super) fn kernel(&mut self, entry: String) -> Translation {
        let program = self.program;
        let used =
            || program.values.iter().zip(program.use_counts()).filter(|(_, uses)| *uses > 0).map(|(value, _)| value);
        let ambient: Vec<_> = used().map(|value| value.op).filter(|op| op.is_ambient()).collect();
        let (arguments, mut parameters) = self.parameters(&ambient);
        let packed = self.driver.packs_values.then(|| self.pack_values(&arguments, &mut parameters)).flatten();
        let tables = self.declare_arrays();
        for op in ambient {
            if let (Op::Input(input), false) = (op, self.ambient.contains_key(&op)) {
                self.declare_input(input);
            }
        }
        if self.driver.miscompiles_barriers {
            self.feign_divergence();
        }
        self.block(&program.body);
        if self.driver.caps_loops {
            parameters.push("__global volatile uint* loop_check".into());
            self.loop_check();
        }

        let mut uses_wide_atomics = false;
        visit(&program.body, &mut |statement| {
            uses_wide_atomics |= matches!(statement, Statement::Atomic { address, .. } if address.cell == Cell::I64);
        });
        let prelude = self.dialect.prelude(used().any(|value| value.ty == Type::F64), uses_wide_atomics);
        let attributes: String = [self.vector_attribute(), self.subgroup_attribute()].into_iter().flatten().collect();
        let header = attributes + &self.dialect.kernel_header(program.workgroup_size);
        let parameters: Vec<_> = parameters.iter().map(|parameter| format!("\n    {parameter}")).collect();
        let kernel = format!("{header} {entry}({})\n{{\n{}}}\n", parameters.join(","), self.text);
        let sections = [prelude]
            .into_iter()
            .chain(packed.clone())
            .chain(tables)
            .chain(self.helpers.values().cloned())
            .chain([kernel]);
        Translation {
            code: sections.filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n"),
            entry,
            arguments,
            options: Vec::new(),
            local_size: program.workgroup_size,
            checks_loops: self.driver.caps_loops,
            packs_values: packed.is_some(),
            is_hand_written: false,
            forms: None,
        }
    }

    fn parameters(&mut self, ambient: &[Op]) -> (Vec<CArgument>, Vec<String>) {
        let (program, dialect) = (self.program, self.dialect);
        let written = program.written();
        // `restrict` would let a compiler keep a value across a barrier or an atomic, while another invocation changes it.
        let synchronises = |statement: &Statement| {
            matches!(statement, Statement::Barrier { storage: true, .. } | Statement::Atomic { .. })
        };
        let shares_writes = program.body.iter().any(|statement| statement.contains(&synchronises));

        let mut parameters = Vec::new();
        let resources =
            program.regions.iter().take_while(|region| matches!(region.space, Space::Storage | Space::Uniform));
        for (parameter, region) in resources.enumerate() {
            let name = &self.regions[parameter];
            if !name.is_empty() {
                let (prefix, element) =
                    (dialect.pointer_prefix(&region.space), dialect.cell_type(self.element_cells[parameter]));
                let constant = if written[parameter] { "" } else { "const " };
                let restrict = if written[parameter] && shares_writes { "" } else { dialect.restrict() };
                let argument = if region.space == Space::Storage {
                    CArgument::Buffer { parameter }
                } else {
                    CArgument::Block { parameter }
                };
                let pointer = format!("{prefix}{constant}{element}*");
                if self.driver.takes_offsets && region.space == Space::Storage {
                    let name = name.clone();
                    let [base, offset] = ["base", "offset"].map(|part| self.names.unique(&format!("{name}_{part}")));
                    self.line(&format!("{pointer} {name} = {base} + {offset} / sizeof({element});"));
                    parameters.push((argument, format!("{pointer}{restrict} {base}")));
                    parameters.push((CArgument::Offset { parameter }, format!("const ulong {offset}")));
                } else {
                    parameters.push((argument, format!("{pointer}{restrict} {name}")));
                }
            }
            for &op in ambient {
                let (argument, cell, suffix) = match op {
                    _ if self.ambient.contains_key(&op) => continue,
                    Op::Length(RegionId(id)) if id == parameter => {
                        (CArgument::Length { parameter }, Cell::I32, "length".into())
                    }
                    Op::Field(RegionId(id), offset, cell) if id == parameter => {
                        let argument =
                            CArgument::Field { parameter, offset: offset as usize, size: cell.size() as usize };
                        (argument, cell, if cell.size() == region.size { String::new() } else { format!("at{offset}") })
                    }
                    _ => continue,
                };
                let name = self.names.unique(&format!("{}_{suffix}", region.name));
                parameters.push((argument, format!("const {} {name}", dialect.cell_type(cell))));
                self.ambient.insert(op, name);
            }
        }
        parameters.into_iter().unzip()
    }

    /// Replaces the parameters that are values with one, and returns the definition of its type.
    fn pack_values(&mut self, arguments: &[CArgument], parameters: &mut Vec<String>) -> Option<String> {
        let mut is_value = arguments.iter().map(|it| !matches!(it, CArgument::Buffer { .. } | CArgument::Block { .. }));
        let values: Vec<_> = parameters.extract_if(.., |_| is_value.next() == Some(true)).collect();
        values.first()?;
        let [ty, whole] = ["Values", "values"].map(|name| self.names.unique(name));
        let (mut members, mut unpacking) = (String::new(), String::new());
        for declaration in &values {
            let name = declaration.rsplit(' ').next().unwrap_or_default();
            members += &format!("    {};\n", declaration.trim_start_matches("const "));
            unpacking += &format!("    {declaration} = {whole}.{name};\n");
        }
        self.text.insert_str(0, &unpacking);
        parameters.push(format!("const {ty} {whole}"));
        Some(format!("typedef struct {{\n{members}}} {ty};\n"))
    }

    /// Declares workgroup and private arrays in the kernel, and returns the tables that go before it.
    fn declare_arrays(&mut self) -> Vec<String> {
        let mut tables = Vec::new();
        for (index, region) in self.program.regions.iter().enumerate() {
            let (cell, name) = (self.element_cells[index], &self.regions[index]);
            let array =
                self.dialect.array(&region.space, self.dialect.cell_type(cell), name, region.size / cell.size());
            match &region.space {
                _ if name.is_empty() => {}
                Space::Workgroup | Space::Private => self.line(&format!("{array};")),
                Space::Constant(bytes) => {
                    let bits = |chunk: &[u8]| chunk.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                    let items = bytes
                        .chunks(cell.size() as usize)
                        .map(|chunk| self.literal(cell.value_type(), bits(chunk)).text().to_owned());
                    let rows: Vec<_> =
                        items.collect::<Vec<_>>().chunks(8).map(|row| format!("    {},\n", row.join(", "))).collect();
                    tables.push(format!("{array} = {{\n{}}};\n", rows.concat()));
                }
                Space::Storage | Space::Uniform => {}
            }
        }
        tables
    }

    fn declare_input(&mut self, input: Input) {
        let name = match input {
            Input::LocalIndex => "local_index".into(),
            Input::SubgroupId => "subgroup".into(),
            Input::LocalId(axis) => format!("local_{}", AXES[axis]),
            Input::GroupId(axis) => format!("group_{}", AXES[axis]),
            Input::GroupCount(axis) => format!("groups_{}", AXES[axis]),
        };
        self.line(&format!("const uint {name} = {};", self.dialect.input(input, self.program.workgroup_size)));
        self.ambient.insert(Op::Input(input), name);
    }
}
