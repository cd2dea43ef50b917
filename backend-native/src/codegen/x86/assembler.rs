//! Instructions into bytes, with labels and constants. iced-x86 does the encoding.

use crate::codegen::lir::Label;
use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, OpKind, Register};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Where the code is taken to start while it is encoded. The constants lie before it, the first of them last.
const ORIGIN: usize = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    Register(Register),
    Memory(MemoryOperand),
    /// As wide as the instruction's `Code` says.
    Immediate(i64),
    /// An immediate of 8 bits.
    Byte(u8),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

type Words = SmallVec<[u32; 16]>;

pub struct Assembler {
    encoder: Encoder,
    length: usize,
    first_error: Option<IcedError>,
    labels: Vec<usize>,
    /// Where each jump ends, and its target.
    jumps: Vec<(usize, Label)>,
    vector_bytes: usize,
    constants: FxHashMap<Words, usize>,
}

impl Assembler {
    pub fn new(labels: usize, vector_bytes: usize) -> Self {
        let (encoder, labels, constants) = (Encoder::new(64), vec![0; labels], FxHashMap::default());
        Self { encoder, length: 0, first_error: None, labels, jumps: Vec::new(), vector_bytes, constants }
    }

    /// `mask` is an AVX-512 register that says which lanes to write, or `Register::None`.
    pub fn emit(&mut self, code: Code, operands: &[Operand], mask: Register) {
        let mut instruction = Instruction::new();
        instruction.set_code(code);
        instruction.set_op_mask(mask);
        for (index, &operand) in (0..).zip(operands) {
            let kind = match operand {
                Operand::Register(register) => {
                    instruction.set_op_register(index, register);
                    OpKind::Register
                }
                Operand::Memory(memory) => {
                    instruction.set_memory_base(memory.base);
                    instruction.set_memory_index(memory.index);
                    instruction.set_memory_index_scale(memory.scale);
                    instruction.set_memory_displ_size(memory.displ_size);
                    instruction.set_memory_displacement64(memory.displacement as u64);
                    OpKind::Memory
                }
                Operand::Byte(byte) => {
                    instruction.set_immediate8(byte);
                    OpKind::Immediate8
                }
                Operand::Immediate(value) if code == Code::Mov_r64_imm64 => {
                    instruction.set_immediate64(value as u64);
                    OpKind::Immediate64
                }
                Operand::Immediate(value) => {
                    instruction.set_immediate32(value as u32);
                    if super::opcodes::extends_immediate(code) { OpKind::Immediate32to64 } else { OpKind::Immediate32 }
                }
            };
            instruction.set_op_kind(index, kind);
        }
        self.encode(Ok(instruction));
    }

    /// Makes the next instruction atomic.
    pub fn lock(&mut self) {
        self.encode(Ok(Instruction::with_declare_byte_1(0xF0)));
    }

    fn encode(&mut self, instruction: Result<Instruction, IcedError>) {
        match instruction.and_then(|it| self.encoder.encode(&it, (ORIGIN + self.length) as u64)) {
            Ok(length) => self.length += length,
            Err(error) => _ = self.first_error.get_or_insert(error),
        }
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = self.length;
    }

    /// `code` is a jump whose distance has 32 bits.
    pub fn jump(&mut self, code: Code, label: Label) {
        self.encode(Instruction::with_branch(code, ORIGIN as u64));
        self.jumps.push((self.length, label));
    }

    /// A vector in memory, of the first of these words.
    pub fn constant(&mut self, words: impl Iterator<Item = u32>) -> Operand {
        let number = self.constants.len() + 1;
        let number = *self.constants.entry(words.take(self.vector_bytes / 4).collect()).or_insert(number);
        Operand::Memory(MemoryOperand::with_base_displ(Register::RIP, (ORIGIN - number * self.vector_bytes) as i64))
    }

    /// The constants and the code, and where the code starts.
    pub fn finish(mut self) -> Result<(Vec<u8>, usize), IcedError> {
        self.first_error.map_or(Ok(()), Err)?;
        let mut code = self.encoder.take_buffer();
        for (end, label) in self.jumps {
            let distance = self.labels[label.0].wrapping_sub(end) as i32;
            code[end - 4..end].copy_from_slice(&distance.to_le_bytes());
        }
        let entry = (self.constants.len() * self.vector_bytes).next_multiple_of(64);
        let mut image = vec![0; entry];
        for (words, number) in self.constants {
            let places = image[entry - number * self.vector_bytes..].as_chunks_mut().0;
            places.iter_mut().zip(words).for_each(|(place, word)| *place = word.to_le_bytes());
        }
        image.append(&mut code);
        Ok((image, entry))
    }
}
