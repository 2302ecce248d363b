//! `apply()`.

use super::applying::{Applied, Sequence};
use super::elements::Position;
use super::gathering::Gathering;
use super::index::Index;
use super::parts::Part;
use crate::abi::{Access, Routine};
use crate::build::{Builder, Built, Callee, Given, Lent, Number, Value};
use crate::feedback::Assumption;
use crate::ir::Operand;
use crate::ir::Operand::Int;
use crate::objects::Attributes;
use crate::syntax::{Call, Expr, NodeId};
use crate::types::{Held, Mode, Type};

impl Builder<'_> {
    pub(super) fn apply_along(&mut self, node: NodeId, call: &Call) -> Built<Value> {
        let Applied { own, others } =
            self.applied(node, call, &["X", "MARGIN", "FUN", "...", "simplify"])?;
        let margin = match own[1].map(|it| self.tree().expr(it)) {
            Some(&Expr::Number { mode: Mode::Integer | Mode::Double, value })
                if value >= 1.0 && value.fract() == 0.0 =>
            {
                value as usize - 1
            }
            _ => return self.unsupported(node, "its margin is not a constant"),
        };
        self.as_transaction(node, |this| {
            let callee = this.function_given(node, this.required(node, own[2])?)?;
            let Sequence { value: x, node: source, .. } =
                this.sequence_given(this.required(node, own[0])?)?;
            let is_labelled = x.attributes() == Attributes::LABELS && x.dims().len() == 2;
            if (is_labelled || x.ty() == Type::strings()) && margin < 2 && own[4].is_none() {
                let others = this.handed_on(&others)?;
                return this.apply_along_labelled(
                    node,
                    &callee,
                    Given::unnamed(source, x),
                    margin,
                    &others,
                );
            }
            if x.mode().is_none()
                || x.dims().len() < 2
                || margin >= x.dims().len()
                || !this.written_flag(node, own[4], true)?
            {
                return this.unsupported(node, "`apply` has no native code for these arguments");
            }
            let (dims, others) = (x.dims().to_vec(), this.handed_on(&others)?);
            let has_elements = this.less(Int(0), x.length());
            this.guard(node, Assumption::Shape, has_elements)?;
            let result = this.calling(node, &others, |this| {
                this.gather(node, dims[margin], &Gathering::Numbers, |this, index| {
                    let mut indices = vec![Index::Empty; dims.len()];
                    indices[margin] = Index::Given(Number::integer(this.add(index, Int(1))).into());
                    let selection = this.selection(source, &x, &indices)?;
                    let shape = this.selected_shape(source, &selection)?;
                    let slice = this.generate(source, &shape, |this, position| {
                        let index = this.selected(None, &selection, position)?;
                        Ok(this.element_with_na(&x, Position::flat(index)))
                    })?;
                    this.call_with(
                        node,
                        &callee,
                        &[&[Given::unnamed(source, slice)], &others[..]].concat(),
                    )
                })
            })?;
            this.foresee_applying(source, Some(margin));
            Ok(result)
        })
    }

    /// `apply()` on a matrix that has dimnames or strings, where each call gives one number.
    fn apply_along_labelled(
        &mut self,
        node: NodeId,
        callee: &Callee,
        matrix: Given,
        margin: usize,
        others: &[Given],
    ) -> Built<Value> {
        let (source, x) = (matrix.node, matrix.value.unwrap_or(Value::Null));
        let extents = if x.dims().is_empty() {
            self.extents_of_strings(node, &x)?
        } else {
            x.dims().to_vec()
        };
        let [count, across] = [extents[margin], extents[1 - margin]];
        let is_wide = self.less(Int(1), across);
        self.guard(node, Assumption::Shape, is_wide)?;
        let result = self.calling(node, others, |this| {
            this.gather(node, count, &Gathering::Numbers, |this, index| {
                let mut indices = vec![Index::Empty; 2];
                indices[margin] = Index::Given(Number::integer(this.add(index, Int(1))).into());
                let part = Part { indices, ..Part::by(source, Access::Bracket, Value::Null) };
                let slice = Given::unnamed(source, this.part_of(&x, &part)?);
                let value = this.call_with(node, callee, &[&[slice], others].concat())?;
                let value = this.refined(node, value, Some(Type::single(Mode::Double)))?;
                match Self::unlabelled(&value).as_scalar() {
                    Some(number) => Ok(number.into()),
                    None => this.unsupported(node, "only R can name its result"),
                }
            })
        })?;
        if x.dims().is_empty() && result.mode().is_some() {
            let site = self.tree().call(node).map_or(node, |call| call.callee);
            let names = self.call_pure(
                node,
                ["rownames", "colnames"][margin],
                &[Lent::unnamed(&x)],
                Some(Type::any()),
            )?;
            let guess = super::borrowed::Gives::Labelled.guess(&[&result], false);
            return self.call_pure(
                site,
                "names<-",
                &[Lent::unnamed(&result), Lent::unnamed(&names)],
                guess,
            );
        }
        let labels = self.runtime(Routine::DimLabels, &[x.labels(), Int(margin as i64)]);
        Ok(if result.mode().is_some() { result.labelled(labels) } else { result })
    }

    fn extents_of_strings(&mut self, node: NodeId, x: &Value) -> Built<Vec<Operand>> {
        let pair = Type::Numbers { mode: Mode::Integer, held: Held::Int, count: 2 };
        match self.call_pure(node, "dim", &[Lent::unnamed(x)], Some(pair.clone()))? {
            Value::Numbers(all) if all.len() == 2 && all[0].held == Held::Int => {
                Ok(all.iter().map(|it| it.value).collect())
            }
            _ => self.unsupported(node, "`apply` has no native code for these arguments"),
        }
    }
}
