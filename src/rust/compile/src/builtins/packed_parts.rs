//! Reads and replaces elements of complex and raw values. A subscript with gaps is left to R.

use super::elements::Position;
use super::index::Index;
use super::numbers::LARGEST_INTEGER;
use super::packed::converts_to;
use super::parts::Part;
use crate::abi::Access;
use crate::build::{Assignment, Builder, Built, Packed, Value};
use crate::feedback::Assumption;
use crate::ir::Operand::Int;
use crate::ir::{LoopKind, Operand, Primitive};
use crate::packed::Packing;
use crate::syntax::NodeId;

impl Builder<'_> {
    fn packed_indices(&mut self, part: &Part) -> Built<Vec<Index>> {
        match (part.access, &part.indices[..]) {
            _ if self.has_failed(part.node, Assumption::InBounds) => {
                self.unsupported(part.node, "its subscript has gaps")
            }
            (Access::Bracket, [] | [Index::Empty]) => {
                self.unsupported(part.node, "it has no index")
            }
            (Access::Bracket, indices) => Ok(indices.to_vec()),
            (Access::DoubleBracket, indices) => self.single_indices(part.node, indices.to_vec()),
            (Access::Dollar | Access::Get | Access::GetInherited, _) => {
                self.unsupported(part.node, "it takes a part that native code cannot")
            }
        }
    }

    pub(super) fn packed_item(
        &mut self,
        node: NodeId,
        x: &Value,
        packing: Packing,
        index: Operand,
    ) -> Built<Value> {
        Ok(Packed::one(packing, self.element_as(node, x, Position::flat(index))?).into())
    }

    pub(super) fn part_of_packed(
        &mut self,
        x: &Value,
        packing: Packing,
        part: &Part,
    ) -> Built<Value> {
        let (node, indices) = (part.node, self.packed_indices(part)?);
        let selection = self.selection(node, &x.outline(), &indices)?;
        self.guard_listed(node, &selection)?;
        let shape = self.subset_shape(node, &selection, part.drops.unwrap_or(true))?;
        self.pack(node, packing, &shape, |this, at| {
            let index = this.selected(None, &selection, at)?;
            this.element_as(node, x, Position::flat(index))
        })
    }

    pub(super) fn assign_packed(
        &mut self,
        to: &Assignment,
        x: &Value,
        part: &Part,
        value: &Value,
    ) -> Built<()> {
        let node = to.node;
        let packing = x.packing().filter(|&it| x.vector().is_some() && converts_to(value, it));
        let Some(packing) = packing else {
            return self.unsupported(node, "it assigns a part that native code cannot");
        };
        let (indices, outline) = (self.packed_indices(part)?, x.outline());
        // Converting has guards, which must all come before the first store.
        let mut source = value.without_dims();
        if source.packing().is_none() {
            source = self.packed_each(node, packing, &[&source], |_, all| Ok(all[0].clone()))?;
        }
        if let ([Index::Given(index)], None) = (&indices[..], source.vector())
            && self.grows(node, part.node, &outline, index, false)
        {
            return self.append_packed(to, packing, index, &source);
        }
        let selection = self.selection(node, &outline, &indices)?;
        let shape = self.selected_shape(node, &selection)?;
        self.guard_listed(node, &selection)?;
        let recycles = self.fits_selection(node, &source.outline(), shape.length)?;
        let vector = self.writable(to, None)?;
        self.fold(node, LoopKind::Update, &shape, &[], |this, at, _| {
            let index = this.selected(None, &selection, at)?;
            let from = if recycles {
                this.binary(Primitive::Mod, at.flat, source.length())
            } else {
                at.flat
            };
            let words = this.element_as(node, &source, Position::flat(from))?;
            this.store_words(packing, &vector, index, &words);
            Ok(Vec::new())
        })?;
        self.after_change(to);
        Ok(())
    }

    fn append_packed(
        &mut self,
        to: &Assignment,
        packing: Packing,
        index: &Value,
        value: &Value,
    ) -> Built<()> {
        let index = self.scalar(to.node, index)?;
        let length = self.toward_zero(index);
        let valid = self.between(length, 1, LARGEST_INTEGER - 1);
        self.guard(to.node, Assumption::Domain, valid)?;
        let words = self.element_as(to.node, value, Position::flat(Int(0)))?;
        let (vector, last) = (self.writable(to, Some(length))?, self.sub(length, Int(1)));
        self.store_words(packing, &vector, last, &words);
        self.after_change(to);
        Ok(())
    }
}
