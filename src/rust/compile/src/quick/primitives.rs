//! The pure operations. Each gives the place that has its result until the next instruction.

use super::Translator;
use super::places::Place;
use super::x86::{Arithmetic, Condition, *};
use crate::ir::Kind;
use crate::ir::Primitive::{self, *};

const WORD: Place = Place::General(RAX);
const DOUBLE: Place = Place::Vector(XMM0);
const SIGN_BIT: u8 = 63;

impl Translator<'_> {
    /// `kind` is that of the last argument.
    pub(super) fn primitive(&mut self, primitive: Primitive, args: &[Place], kind: Kind) -> Place {
        let (x, y) = (args[0], args[args.len() - 1]);
        match primitive {
            Add => self.arithmetic(Arithmetic::Add, x, y),
            Sub => self.arithmetic(Arithmetic::Subtract, x, y),
            BitAnd | And => self.arithmetic(Arithmetic::And, x, y),
            BitOr | Or => self.arithmetic(Arithmetic::Or, x, y),
            BitXor => self.arithmetic(Arithmetic::Xor, x, y),
            Mul | WrappingMul => self.multiply(x, y),
            MulOverflows => {
                self.multiply(x, y);
                Place::Flags(Condition::OVERFLOW)
            }
            Div | Mod => self.divide(primitive == Mod, x, y),
            Min => self.replaced_if(Condition::GREATER, x, y),
            Max => self.replaced_if(Condition::LESS, x, y),
            ShiftLeft => self.shift(SHIFT_LEFT_BY_CL, x, y),
            ShiftRight => self.shift(SHIFT_RIGHT_BY_CL, x, y),
            Less => self.compare(Condition::LESS, x, y),
            AtMost => self.compare(Condition::AT_MOST, x, y),
            Equal => self.compare(Condition::EQUAL, x, y),
            Below => self.compare(Condition::BELOW, x, y),
            Not => Place::Flags(self.condition(x).inverse()),
            Select => self.select(x, args[1], y, kind),
            FloatAdd | FloatAccumulate => self.real(ADD_DOUBLES, ADD_WIDES, [x, y], kind),
            FloatSub => self.real(SUBTRACT_DOUBLES, SUBTRACT_WIDES, [x, y], kind),
            FloatMul => self.real(MULTIPLY_DOUBLES, MULTIPLY_WIDES, [x, y], kind),
            FloatDiv => self.real(DIVIDE_DOUBLES, DIVIDE_WIDES, [x, y], kind),
            FloatNeg => self.change_sign(FLIP_BIT, x),
            // A NaN sets the flags as "below" does, so the test is whether `y` is above `x`.
            FloatLess => self.compare_reals(Condition::ABOVE, y, x, kind),
            FloatAtMost => self.compare_reals(Condition::ABOVE_OR_EQUAL, y, x, kind),
            Ordered => self.compare_reals(Condition::ORDERED, x, y, kind),
            FloatEqual => {
                self.compare_reals(Condition::EQUAL, x, y, kind);
                self.code.set_if(Condition::EQUAL, RAX);
                self.code.set_if(Condition::ORDERED, RCX);
                self.code.op(TEST_BYTES, RAX, RCX);
                Place::Flags(Condition::NOT_EQUAL)
            }
            BoolToInt | FloatBits | Address => x,
            IntToFloat => {
                let whole = self.as_target(x, RAX);
                // The conversion would otherwise wait for whatever last wrote the register.
                self.code.op(XOR_VECTORS, XMM0, XMM0);
                self.code.op(INT_TO_DOUBLE, XMM0, whole);
                DOUBLE
            }
            FloatToInt => self.saturate(x),
            FloatToInteger => {
                let double = self.as_double_target(x);
                self.code.op(DOUBLE_TO_INT32, RAX, double);
                self.code.op(LOAD_INT32, RAX, RAX);
                WORD
            }
            Widen => {
                self.store(self.scratch, x);
                self.code.unary(PUSH_DOUBLE, self.scratch);
                self.pop(POP_WIDE)
            }
            Narrow => {
                self.push_wide(x);
                self.pop(POP_DOUBLE)
            }
        }
    }

    fn compute(&mut self, how: Arithmetic, register: Register, by: Place) {
        if let Some(small) = by.as_small() {
            self.code.compute_with(how, register, small);
        } else {
            let by = self.as_target(by, RCX);
            self.code.compute(how, register, by);
        }
    }

    pub(super) fn arithmetic(&mut self, how: Arithmetic, x: Place, y: Place) -> Place {
        self.load(RAX, x);
        self.compute(how, RAX, y);
        WORD
    }

    pub(super) fn compare(&mut self, condition: Condition, x: Place, y: Place) -> Place {
        let register = self.in_register(x, RAX);
        self.compute(Arithmetic::Compare, register, y);
        Place::Flags(condition)
    }

    pub(super) fn multiply(&mut self, x: Place, y: Place) -> Place {
        self.load(RAX, x);
        let by = self.as_target(y, RCX);
        self.code.op(MULTIPLY, RAX, by);
        WORD
    }

    /// `x`, or `y` if they compare so.
    fn replaced_if(&mut self, condition: Condition, x: Place, y: Place) -> Place {
        self.load(RAX, x);
        let other = self.as_target(y, RCX);
        self.code.compute(Arithmetic::Compare, RAX, other);
        self.code.load_if(condition, RAX, other);
        WORD
    }

    fn shift(&mut self, how: Unary, x: Place, count: Place) -> Place {
        self.load(RAX, x);
        self.load(RCX, count);
        self.code.unary(how, RAX);
        WORD
    }

    /// The quotient rounded down, or what it leaves.
    fn divide(&mut self, wants_rest: bool, x: Place, y: Place) -> Place {
        if let Place::Constant(power @ 1..) = y
            && power.count_ones() == 1
        {
            if wants_rest {
                return self.arithmetic(Arithmetic::And, x, Place::Constant(power - 1));
            }
            self.load(RAX, x);
            self.code.with_byte(SHIFT_SIGNED, RAX, power.ilog2() as u8);
            return WORD;
        }
        let divisor = self.replaced_if(Condition::LESS, y, Place::Constant(1));
        self.load(RCX, divisor);
        self.load(RAX, x);
        self.code.put(SPREAD_SIGN_TO_RDX);
        self.code.unary(DIVIDE, RCX);
        if wants_rest {
            self.code.op(LOAD, RAX, RDX);
        }
        // All ones if the division rounded up.
        self.code.with_byte(SHIFT_SIGNED, RDX, SIGN_BIT);
        if wants_rest {
            self.code.compute(Arithmetic::And, RDX, RCX);
        }
        self.code.compute(Arithmetic::Add, RAX, RDX);
        WORD
    }

    fn select(&mut self, truth: Place, yes: Place, no: Place, kind: Kind) -> Place {
        let condition = self.condition(truth);
        // Of wide numbers, it is the address that is chosen.
        let [yes, no] = [yes, no].map(|place| match place {
            Place::Memory(memory) if kind == Kind::Wide => Place::Address(memory),
            other => other,
        });
        self.load(RAX, no);
        let yes = self.as_target(yes, RCX);
        self.code.load_if(condition, RAX, yes);
        if kind == Kind::Wide { Place::Memory(Memory::at(RAX, 0)) } else { WORD }
    }

    fn push_wide(&mut self, wide: Place) {
        let memory = self.as_target(wide, RAX);
        self.code.unary(PUSH_WIDE, memory);
    }

    fn pop(&mut self, how: Unary) -> Place {
        self.code.unary(how, self.scratch);
        Place::Memory(self.scratch)
    }

    fn on_doubles(&mut self, opcode: Opcode, x: Place, y: Place) -> Place {
        self.load_double(XMM0, x);
        let y = self.as_double_target(y);
        self.code.op(opcode, XMM0, y);
        DOUBLE
    }

    fn real(&mut self, doubles: Opcode, wides: &[u8], [x, y]: [Place; 2], kind: Kind) -> Place {
        if kind != Kind::Wide {
            return self.on_doubles(doubles, x, y);
        }
        self.push_wide(x);
        self.push_wide(y);
        self.code.put(wides);
        self.pop(POP_WIDE)
    }

    fn compare_reals(&mut self, condition: Condition, x: Place, y: Place, kind: Kind) -> Place {
        if kind == Kind::Wide {
            self.push_wide(y);
            self.push_wide(x);
            self.code.put(COMPARE_WIDES);
        } else {
            self.on_doubles(COMPARE_DOUBLES, x, y);
        }
        Place::Flags(condition)
    }

    pub(super) fn change_sign(&mut self, how: Unary, x: Place) -> Place {
        self.load(RAX, x);
        self.code.with_byte(how, RAX, SIGN_BIT);
        WORD
    }

    pub(super) fn square_root(&mut self, x: Place) -> Place {
        self.on_doubles(SQUARE_ROOT, x, DOUBLE)
    }

    fn saturate(&mut self, x: Place) -> Place {
        let done = self.code.label();
        self.load_double(XMM0, x);
        self.code.op(DOUBLE_TO_INT, RAX, XMM0);
        // Only the least integer overflows here.
        self.code.compute_with(Arithmetic::Compare, RAX, 1);
        self.code.jump_if(Condition::OVERFLOW.inverse(), done);
        self.code.op(XOR_VECTORS, XMM1, XMM1);
        self.code.op(COMPARE_DOUBLES, XMM0, XMM1);
        self.code.set(RCX, 0);
        self.code.load_if(Condition::ORDERED.inverse(), RAX, RCX);
        self.code.jump_if(Condition::ABOVE.inverse(), done);
        self.code.unary(NOT, RAX);
        self.code.bind(done);
        WORD
    }
}
