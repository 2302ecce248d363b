//! Tables: local vectors of whole doubles that are kept as 32-bit integers, with no `NA`.
//!
//! Each read of one converts to double and each store converts back, so the program means what it
//! did. A table that is used in another way is noted as a misfit, and the result is not to be used.

use super::*;
use crate::feedback::Level;

const HELD_AS: Type = Type::Vector(Elem::Integer);
const COERCE: Op = Op::Native(Native::Map(Map::Coerce));

/// The type of the same shape, with other elements.
fn reshaped(ty: &Type, elem: Elem) -> Type {
    match ty {
        Type::Scalar(_) => Type::Scalar(elem),
        _ => Type::sized(elem.stored(), ty.known_length()),
    }
}

fn as_double(integers: Tree) -> Tree {
    integers.with(reshaped(&integers.ty, Elem::Whole), COERCE, vec![integers.clone()])
}

impl Inference<'_> {
    fn table(&self, place: Place) -> Option<Local> {
        let local = self.instances[place.owner?.0].function.local(place.index);
        self.tables.contains(&local).then_some(local)
    }

    fn is_table_read(&self, node: &Node) -> bool {
        node.ty == HELD_AS && node.variable().is_some_and(|place| self.table(place).is_some())
    }

    /// The integers behind `value`, if it is a table or a part of one.
    fn held(&self, value: &Node) -> Option<Tree> {
        let inner =
            value.args.first().filter(|_| value.op == COERCE && value.elem().is_double())?;
        let whole = match inner.op {
            Op::Native(Native::Index { .. }) => &inner.args[0],
            _ => inner,
        };
        self.is_table_read(whole).then(|| inner.clone())
    }

    pub(super) fn read_as_double(&self, read: Tree) -> Tree {
        if self.is_table_read(&read) { as_double(read) } else { read }
    }

    pub(super) fn read_as_held(&self, read: Tree) -> Tree {
        self.held(&read).filter(|held| held.variable().is_some()).unwrap_or(read)
    }

    /// Indexes or measures a table before it is converted.
    pub(super) fn converted_last(&self, tree: Tree) -> Tree {
        let Some(table) = tree.args.first().map(|first| self.read_as_held(first.clone())) else {
            return tree;
        };
        let args = || [std::slice::from_ref(&table), &tree.args[1..]].concat();
        match tree.op {
            _ if tree.level != Level::Bold || !self.is_table_read(&table) => tree,
            Op::Native(Native::Index { .. }) => {
                as_double(tree.with(reshaped(&tree.ty, Elem::Integer), tree.op.clone(), args()))
            }
            Op::Native(Native::Length | Native::Extent(_)) => {
                tree.with(tree.ty.clone(), tree.op.clone(), args())
            }
            _ => tree,
        }
    }

    /// What is assigned to the whole of a variable, as that holds it.
    pub(super) fn new_contents(&mut self, place: Place, value: Tree) -> Tree {
        let Some(table) = self.table(place) else { return value };
        let filled = || {
            let fill = value.args[0].with(
                Type::Scalar(Elem::Integer),
                value.args[0].op.clone(),
                Vec::new(),
            );
            value.with(HELD_AS, value.op.clone(), [&[fill], &value.args[1..]].concat())
        };
        let held = if value.is_whole_fill() { Some(filled()) } else { self.held(&value) };
        held.filter(|held| held.ty == HELD_AS).unwrap_or_else(|| {
            self.misfits.insert(table);
            value
        })
    }

    /// What is assigned to some elements of a variable, as that holds it.
    pub(super) fn new_elements(&mut self, place: Place, value: Tree, site: Site) -> Tree {
        let Some(table) = self.table(place) else { return value };
        let is_whole = value.ty.elem().is_some_and(|elem| !elem.is_float());
        match self.held(&value) {
            Some(held) if self.feedback.level(site) == Level::Bold => held,
            _ if is_whole && self.feedback.follows_hunch(site) => {
                let ty = reshaped(&value.ty, Elem::Integer);
                self.node(site, ty, Op::Native(Native::Map(Map::Narrow)), vec![value])
            }
            _ => {
                self.misfits.insert(table);
                value
            }
        }
    }
}
