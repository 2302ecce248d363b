//! Array views, and the addresses of their elements.

use llvmr_ir::llvm_sys::{LLVMIntPredicate::*, LLVMOpcode::*, core::LLVMSetIsInBounds};
use llvmr_ir::{Error, ErrorKind, Operand, Result, Type, Value, bail};

use super::arithmetic::Term;
use super::{Binding, Lowering, Overflow, whole_number};
use crate::expr::Expr;

#[derive(Clone)]
pub struct View {
    pointer: Value,
    element: Type,
    dims: Vec<Operand>,
    layout: Layout,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub is_row_major: bool,
    /// The subscript of the first element, in every dimension.
    pub origin: i64,
    pub checks_bounds: bool,
}

impl View {
    pub const MAX_RANK: usize = 64;

    /// Without `element`, the elements are what `pointer` is known to point to.
    pub fn new(
        pointer: Value,
        element: Option<Type>,
        dims: Vec<Operand>,
        layout: Layout,
    ) -> Result<Self> {
        if !pointer.plain_type().is_pointer() {
            return Err(pointer.mistyped("pointer", "a pointer"));
        }
        if dims.is_empty() {
            bail!(Argument, "`dim` must have at least one element.");
        }
        if dims.len() > Self::MAX_RANK {
            bail!(Limit, "`dim` is past the limit of {} dimensions.", Self::MAX_RANK);
        }
        for dim in &dims {
            let is_size = match dim.value() {
                Some(value) => value.plain_type().is_integer(),
                None => whole_number(dim) >= Some(0),
            };
            if !is_size {
                let expected = "integer Values or whole numbers from 0";
                return Err(Error::mismatch(ErrorKind::Argument, "dim", expected, &dim.describe()));
            }
        }
        let inside = |ty: &Type| ty.element().filter(|_| ty.is_array());
        let found =
            || std::iter::successors(pointer.pointee(), inside).last().filter(|ty| ty.is_sized());
        let Some(element) = element.or_else(found) else {
            bail!(
                Type,
                "What {} points to is not known: give its `type` to arrayView().",
                pointer.describe()
            );
        };
        let element = element.in_context(pointer.context())?.require_sized("type")?;
        Ok(Self { pointer, element, dims, layout })
    }

    pub fn pointer(&self) -> Value {
        self.pointer
    }

    pub fn element(&self) -> Type {
        self.element
    }
}

impl Lowering<'_> {
    /// A plain pointer is indexed as an R vector is.
    fn view(&self, name: &str) -> Result<View> {
        match self.binding(name)? {
            Binding::View(view) => Ok(view.clone()),
            Binding::Scalar(Operand::Value(pointer)) if pointer.plain_type().is_pointer() => {
                let layout = Layout { is_row_major: false, origin: 1, checks_bounds: false };
                View::new(*pointer, None, vec![Operand::Integer(0)], layout)
            }
            Binding::Scalar(other) => {
                let expected = "an array view or a pointer";
                Err(Error::mismatch(ErrorKind::Type, name, expected, &other.describe()))
            }
        }
    }

    pub(super) fn element(&mut self, name: &str, subscripts: &[Expr]) -> Result<Value> {
        let (address, element) = (self.address(name, subscripts)?, self.view(name)?.element);
        self.emitter.cursor.load(&Operand::Value(address), Some(element), false, "")
    }

    pub(super) fn address(&mut self, name: &str, subscripts: &[Expr]) -> Result<Value> {
        let View { pointer, element, dims, layout } = self.view(name)?;
        if subscripts.len() != dims.len() {
            let (rank, given) = (dims.len(), subscripts.len());
            bail!(
                Argument,
                "Wrong number of subscripts for `{name}`: it takes {rank}, not {given}."
            );
        }
        let origin = self.number(layout.origin)?;
        let mut steps = Vec::new();
        for (at, (subscript, dim)) in subscripts.iter().zip(&dims).enumerate() {
            let subscript = self.integer(subscript)?;
            let dim = self.scalar(dim, &format!("dim({name})"))?;
            if layout.checks_bounds {
                let message = format!("subscript {} of `{name}` is out of bounds", at + 1);
                self.check_bounds(subscript, origin, dim, message)?;
            }
            steps.push((subscript, dim));
        }
        if !layout.is_row_major {
            steps.reverse();
        }

        // The offset of an element that exists fits in an i64, so widening gains nothing.
        let overflow = self.overflow;
        self.overflow = if overflow == Overflow::Check { overflow } else { Overflow::Assume };
        let offset = self.offset(&steps, origin);
        self.overflow = overflow;

        let offset = Operand::Value(self.emitter.resize(offset?.value, 64)?);
        let base =
            Operand::Value(self.emitter.cursor.operand(&Operand::Value(pointer), None, name)?);
        let address = self.emitter.cursor.element_address(&base, &[offset], Some(element), "")?;
        if address.opcode() == Some(LLVMGetElementPtr) {
            // SAFETY: it is a getelementptr instruction.
            unsafe { LLVMSetIsInBounds(address.raw(), 1) };
        }
        Ok(address)
    }

    /// Horner's rule, over subscripts and dimensions from the slowest to the fastest.
    fn offset(&mut self, steps: &[(Term, Term)], origin: Term) -> Result<Term> {
        let mut offset = None;
        for &(subscript, dim) in steps {
            let place = match origin.value.as_i64() {
                Some(0) => subscript,
                _ => self.ring(LLVMSub, subscript, origin)?,
            };
            let passed = offset.map(|offset| self.ring(LLVMMul, offset, dim)).transpose()?;
            offset = Some(passed.map_or(Ok(place), |passed| self.ring(LLVMAdd, passed, place))?);
        }
        offset.map_or_else(|| self.number(0), Ok)
    }

    fn check_bounds(
        &mut self,
        subscript: Term,
        origin: Term,
        dim: Term,
        message: String,
    ) -> Result<()> {
        let bits = subscript.bits().max(dim.bits()).max(origin.bits());
        let emitter = &*self.emitter;
        let resized = |term: Term| emitter.resize(term.value, bits);
        let (subscript, origin, dim) = (resized(subscript)?, resized(origin)?, resized(dim)?);
        // From the origin up, the difference is exact as an unsigned number.
        let past = emitter.compare(LLVMIntUGE, emitter.binary(LLVMSub, subscript, origin)?, dim)?;
        let before = emitter.compare(LLVMIntSLT, subscript, origin)?;
        let is_empty = emitter.compare(LLVMIntSLT, dim, Value::zero(dim.plain_type())?)?;
        let outside = emitter.binary(LLVMOr, emitter.binary(LLVMOr, before, past)?, is_empty)?;
        self.emitter.raise_if(outside, message)
    }
}
