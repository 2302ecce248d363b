//! Encodes the few instructions of x86-64 that quick code uses. All are in its first version.

/// A general register or, where the opcode says so, a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u8);

pub const RAX: Register = Register(0);
pub const RCX: Register = Register(1);
pub const RDX: Register = Register(2);
pub const RBX: Register = Register(3);
pub const RSP: Register = Register(4);
pub const RBP: Register = Register(5);
pub const RSI: Register = Register(6);
pub const RDI: Register = Register(7);
pub const R8: Register = Register(8);
pub const R9: Register = Register(9);
pub const R10: Register = Register(10);
pub const R11: Register = Register(11);
pub const R14: Register = Register(14);
pub const XMM0: Register = Register(0);
pub const XMM1: Register = Register(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub base: Register,
    /// A register, and the bytes that a unit of it stands for.
    pub index: Option<(Register, u8)>,
    pub offset: i32,
}

impl Memory {
    pub fn at(base: Register, offset: i32) -> Self {
        Self { base, index: None, offset }
    }

    pub fn plus(self, bytes: i32) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

/// The operand of an instruction that may be in memory.
#[derive(Clone, Copy)]
pub enum Target {
    Register(Register),
    Memory(Memory),
}

impl From<Register> for Target {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<Memory> for Target {
    fn from(memory: Memory) -> Self {
        Self::Memory(memory)
    }
}

/// A test of the flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition(u8);

impl Condition {
    pub const OVERFLOW: Self = Self(0);
    pub const BELOW: Self = Self(2);
    pub const ABOVE_OR_EQUAL: Self = Self(3);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const ABOVE: Self = Self(7);
    pub const ORDERED: Self = Self(11);
    pub const LESS: Self = Self(12);
    pub const AT_MOST: Self = Self(14);
    pub const GREATER: Self = Self(15);

    pub fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }
}

#[derive(Clone, Copy)]
pub struct Opcode {
    prefix: Option<u8>,
    /// Whether it works on 64 bits where it otherwise would on 32.
    is_long: bool,
    /// Those above 255 take two bytes.
    code: u16,
}

const fn long(code: u16) -> Opcode {
    Opcode { prefix: None, is_long: true, code }
}

const fn short(code: u16) -> Opcode {
    Opcode { prefix: None, is_long: false, code }
}

const fn after(prefix: u8, opcode: Opcode) -> Opcode {
    Opcode { prefix: Some(prefix), ..opcode }
}

pub const LOAD: Opcode = long(0x8b);
pub const STORE: Opcode = long(0x89);
pub const LOAD_INT32: Opcode = long(0x63);
pub const STORE_INT32: Opcode = short(0x89);
pub const LOAD_BYTE: Opcode = short(0x0fb6);
pub const STORE_BYTE: Opcode = short(0x88);
pub const LOAD_ADDRESS: Opcode = long(0x8d);
pub const MULTIPLY: Opcode = long(0x0faf);
pub const TEST: Opcode = long(0x85);
pub const TEST_BYTES: Opcode = short(0x84);
pub const LOAD_DOUBLE: Opcode = after(0xf2, short(0x0f10));
pub const STORE_DOUBLE: Opcode = after(0xf2, short(0x0f11));
pub const COPY_VECTOR: Opcode = short(0x0f28);
pub const XOR_VECTORS: Opcode = short(0x0f57);
pub const BITS_TO_VECTOR: Opcode = after(0x66, long(0x0f6e));
pub const BITS_FROM_VECTOR: Opcode = after(0x66, long(0x0f7e));
pub const ADD_DOUBLES: Opcode = after(0xf2, short(0x0f58));
pub const MULTIPLY_DOUBLES: Opcode = after(0xf2, short(0x0f59));
pub const SUBTRACT_DOUBLES: Opcode = after(0xf2, short(0x0f5c));
pub const DIVIDE_DOUBLES: Opcode = after(0xf2, short(0x0f5e));
pub const SQUARE_ROOT: Opcode = after(0xf2, short(0x0f51));
pub const COMPARE_DOUBLES: Opcode = after(0x66, short(0x0f2e));
pub const INT_TO_DOUBLE: Opcode = after(0xf2, long(0x0f2a));
/// These two give the least integer for what does not fit.
pub const DOUBLE_TO_INT: Opcode = after(0xf2, long(0x0f2c));
pub const DOUBLE_TO_INT32: Opcode = after(0xf2, short(0x0f2c));

/// An opcode that takes a number in place of its register.
#[derive(Clone, Copy)]
pub struct Unary(Opcode, u8);

pub const NOT: Unary = Unary(long(0xf7), 2);
pub const DIVIDE: Unary = Unary(long(0xf7), 7);
pub const SHIFT_LEFT_BY_CL: Unary = Unary(long(0xd3), 4);
pub const SHIFT_RIGHT_BY_CL: Unary = Unary(long(0xd3), 5);
pub const CALL: Unary = Unary(short(0xff), 2);
pub const PUSH_WIDE: Unary = Unary(short(0xdb), 5);
pub const POP_WIDE: Unary = Unary(short(0xdb), 7);
pub const PUSH_DOUBLE: Unary = Unary(short(0xdd), 0);
pub const POP_DOUBLE: Unary = Unary(short(0xdd), 3);
/// These take a byte.
pub const SHIFT_SIGNED: Unary = Unary(long(0xc1), 7);
pub const CLEAR_BIT: Unary = Unary(long(0x0fba), 6);
pub const FLIP_BIT: Unary = Unary(long(0x0fba), 7);

/// Each takes the two top numbers off the x87 stack. The lower one is the left operand.
pub const ADD_WIDES: &[u8] = &[0xde, 0xc1];
pub const MULTIPLY_WIDES: &[u8] = &[0xde, 0xc9];
pub const SUBTRACT_WIDES: &[u8] = &[0xde, 0xe9];
pub const DIVIDE_WIDES: &[u8] = &[0xde, 0xf9];
/// Here the upper one is.
pub const COMPARE_WIDES: &[u8] = &[0xdf, 0xe9, 0xdd, 0xd8];
pub const SPREAD_SIGN_TO_RDX: &[u8] = &[0x48, 0x99];
pub const PUSH_RBP: &[u8] = &[0x55];
pub const LEAVE_AND_RETURN: &[u8] = &[0xc9, 0xc3];
pub const TRAP: &[u8] = &[0x0f, 0x0b];

#[derive(Clone, Copy)]
pub enum Arithmetic {
    Add = 0,
    Or = 1,
    And = 4,
    Subtract = 5,
    Xor = 6,
    Compare = 7,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(usize);

/// Where a number of four bytes ends.
#[derive(Clone, Copy)]
pub struct Blank(usize);

#[derive(Default)]
pub struct Assembler {
    bytes: Vec<u8>,
    labels: Vec<Option<usize>>,
    references: Vec<(Blank, Label)>,
    /// The last jump, unless a label has come since.
    last_jump: Option<(Blank, Label)>,
}

impl Assembler {
    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn put_int32(&mut self, number: i32) -> Blank {
        self.put(&number.to_le_bytes());
        Blank(self.bytes.len())
    }

    pub fn fill(&mut self, blank: Blank, number: i32) {
        self.bytes[blank.0 - 4..blank.0].copy_from_slice(&number.to_le_bytes());
    }

    pub fn op(&mut self, opcode: Opcode, register: Register, target: impl Into<Target>) {
        let target = target.into();
        let (base, index) = match target {
            Target::Register(base) => (base.0, 0),
            Target::Memory(memory) => (memory.base.0, memory.index.map_or(0, |it| it.0.0)),
        };
        let extension =
            u8::from(opcode.is_long) << 3 | (register.0 >> 3) << 2 | (index >> 3) << 1 | base >> 3;
        self.bytes.extend(opcode.prefix);
        self.bytes.extend((extension != 0).then_some(0x40 | extension));
        self.put(&opcode.code.to_be_bytes()[usize::from(opcode.code < 256)..]);
        let (field, base) = ((register.0 & 7) << 3, base & 7);
        let Target::Memory(memory) = target else { return self.put(&[0xc0 | field | base]) };
        let near = i8::try_from(memory.offset).ok();
        let mode = if near.is_some() { 0x40 } else { 0x80 } | field;
        match memory.index {
            Some((_, scale)) => {
                self.put(&[mode | RSP.0, (scale.ilog2() as u8) << 6 | (index & 7) << 3 | base]);
            }
            // The number of `RSP` says that a byte for the index follows.
            None if base == RSP.0 => self.put(&[mode | RSP.0, RSP.0 << 3 | base]),
            None => self.put(&[mode | base]),
        }
        match near {
            Some(offset) => self.put(&offset.to_le_bytes()),
            None => _ = self.put_int32(memory.offset),
        }
    }

    pub fn unary(&mut self, unary: Unary, target: impl Into<Target>) {
        self.op(unary.0, Register(unary.1), target);
    }

    pub fn with_byte(&mut self, unary: Unary, target: impl Into<Target>, byte: u8) {
        self.unary(unary, target);
        self.put(&[byte]);
    }

    pub fn compute(&mut self, how: Arithmetic, register: Register, by: impl Into<Target>) {
        self.op(long((how as u16) << 3 | 3), register, by);
    }

    pub fn compute_in(&mut self, how: Arithmetic, memory: Memory, by: Register) {
        self.op(long((how as u16) << 3 | 1), by, memory);
    }

    pub fn compute_with(&mut self, how: Arithmetic, target: impl Into<Target>, by: i32) -> Blank {
        self.op(long(0x81), Register(how as u8), target);
        self.put_int32(by)
    }

    pub fn set_small(&mut self, target: impl Into<Target>, number: i32) {
        self.op(long(0xc7), RAX, target);
        self.put_int32(number);
    }

    /// It leaves the flags alone.
    pub fn set(&mut self, register: Register, number: i64) {
        if let Ok(small) = i32::try_from(number) {
            return self.set_small(register, small);
        }
        self.put(&[0x48 | register.0 >> 3, 0xb8 | register.0 & 7]);
        self.put(&number.to_le_bytes());
    }

    /// Sets the low byte of one of the first four registers.
    pub fn set_if(&mut self, condition: Condition, register: Register) {
        self.op(short(0x0f90 | u16::from(condition.0)), RAX, register);
    }

    pub fn load_if(&mut self, condition: Condition, register: Register, from: impl Into<Target>) {
        self.op(long(0x0f40 | u16::from(condition.0)), register, from);
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() - 1)
    }

    /// A jump that would only come here is taken out.
    pub fn bind(&mut self, label: Label) {
        if self.last_jump.take().is_some_and(|(end, to)| to == label && end.0 == self.bytes.len()) {
            self.references.pop();
            self.bytes.truncate(self.bytes.len() - 5);
        }
        self.labels[label.0] = Some(self.bytes.len());
    }

    fn refer(&mut self, opcode: &[u8], label: Label) -> Blank {
        self.put(opcode);
        let blank = self.put_int32(0);
        self.references.push((blank, label));
        blank
    }

    pub fn jump(&mut self, label: Label) {
        self.last_jump = Some((self.refer(&[0xe9], label), label));
    }

    pub fn jump_if(&mut self, condition: Condition, label: Label) {
        self.refer(&[0x0f, 0x80 | condition.0], label);
    }

    pub fn call(&mut self, label: Label) {
        self.refer(&[0xe8], label);
    }

    /// `None` if a label was never bound.
    pub fn finish(mut self) -> Option<Vec<u8>> {
        for (blank, label) in std::mem::take(&mut self.references) {
            self.fill(blank, self.labels[label.0]? as i32 - blank.0 as i32);
        }
        Some(self.bytes)
    }
}
