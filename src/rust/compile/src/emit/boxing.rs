//! Values to and from R objects, and calls that R evaluates.

use super::values::NULL;
use super::*;
use crate::table::Builtin;
use crate::types::Callee;

/// The pattern that the runtime's `matches()` tests an object against.
fn pattern(ty: &Type) -> String {
    let letter = |elem: &Elem| match elem {
        Elem::Logical => 'l',
        Elem::Integer => 'i',
        Elem::Whole | Elem::Double => 'd',
        Elem::MixedWhole | Elem::Mixed => 'x',
    };
    match ty {
        Type::Null => "n".into(),
        Type::Scalar(elem) => letter(elem).into(),
        Type::Vector(elem) => letter(elem).to_ascii_uppercase().into(),
        Type::Record(fields) => {
            let fields: String =
                fields.iter().map(|(name, ty)| format!("{name}\x1f{}", pattern(ty))).collect();
            format!("{{{fields}\x1e")
        }
        _ => "a".into(),
    }
}

impl Emitter<'_, '_> {
    /// A buffer that holds the R object for `value`, which is given up.
    pub(super) fn boxed(&self, value: Value, site: Site) -> V {
        match &value.ty {
            Type::Boxed(_) => value.parts[0],
            Type::Never | Type::Null => {
                self.pointer("box_number", &[self.real(0.0), self.int(NULL)])
            }
            Type::Scalar(_) => {
                let num = self.nums(&value)[0];
                self.pointer("box_number", &[self.double(num), num.tag])
            }
            Type::Tuple(elem, _) | Type::Range(elem) => {
                let ty = Type::Vector(elem.stored());
                self.boxed(self.widen(value, &ty, site), site)
            }
            Type::Vector(_) => {
                let Vector { buffer, len, rows, cols, tag, .. } = self.vector(&value);
                self.pointer("box", &[buffer, len, rows, cols, tag])
            }
            Type::Record(fields) => {
                let named = |name: &crate::Name| (!name.is_empty()).then(|| name.clone());
                let args = fields.iter().map(|field| TemplateArg {
                    name: named(&field.0),
                    symbol: None,
                    empty: false,
                });
                let list = Template {
                    function: Builtin::required("list"),
                    args: args.collect(),
                    replaces: false,
                };
                let fields: Vec<_> =
                    value.fields().into_iter().map(|field| self.boxed(field, site)).collect();
                self.call_r(&list, &fields)
            }
            Type::Function(Callee::Builtin(builtin)) => {
                self.pointer("constant", &[self.constant_index(&Constant::Function(*builtin))])
            }
            Type::Function(_) | Type::Choice(_) => {
                self.needs.borrow_mut().escaping_closure.get_or_insert(site);
                self.zero(Kind::Ptr)
            }
        }
    }

    /// The value of an `Unbox`.
    pub(super) fn answer(&self, node: &Node) -> Value {
        let object = self.eval(&node.args[0]).parts[0];
        if !self.typed.unlabelled.contains(&node.site) {
            return self.unbox_checked(object, &node.ty, node.site);
        }
        let pattern = self.text(&format!("~{}", pattern(&node.ty)));
        self.runtime("expect", &[], &[object, pattern, self.site(node.site)]);
        self.unbox(object, &node.ty)
    }

    pub(super) fn unbox_checked(&self, object: V, ty: &Type, site: Site) -> Value {
        if !matches!(ty, Type::Boxed(_)) {
            self.runtime("expect", &[], &[object, self.text(&pattern(ty)), self.site(site)]);
        }
        self.unbox(object, ty)
    }

    /// The value of an object that is known to fit `ty`. The object is given up.
    pub(super) fn unbox(&self, object: V, ty: &Type) -> Value {
        let boxed = Value { ty: Type::ANY, parts: vec![object] };
        let value = match ty {
            Type::Boxed(_) => return Value { ty: ty.clone(), ..boxed },
            Type::Scalar(elem) => self.number_from("number", object, *elem),
            Type::Vector(elem) => {
                self.described(self.pointer("unbox", &[object, self.width(*elem)]), *elem).value()
            }
            Type::Record(fields) => {
                let field = |(field, index): (&(_, Type), i64)| {
                    self.unbox(self.pointer("item", &[object, self.int(index)]), &field.1)
                };
                Value::record(ty, fields.iter().zip(0..).map(field).collect())
            }
            _ => self.blank(ty),
        };
        self.release(&boxed);
        value
    }

    /// The number that a routine of the runtime reads from `source`.
    pub(super) fn number_from(&self, routine: &str, source: V, elem: Elem) -> Value {
        let v = self.runtime(routine, &[Kind::F64], &[source])[0];
        let num =
            Num { tag: self.run_field(RunField::Tag, Kind::I64), ..self.plain(Elem::Mixed, v) };
        self.scalar(self.cast(num, elem))
    }

    pub(super) fn list_element(&self, node: &Node) -> Value {
        let mut held = Vec::new();
        let list = self.borrow(&node.args[0], &node.args, &mut held);
        let position = self.truncated(node.site, self.num(&node.args[1]), values::LARGEST_INTEGER);
        let index = self.sub(position, self.int(1));
        let result = self.words(kinds(&node.ty).len(), "element");
        if let Type::Record(fields) = &list.ty {
            self.assume(node.site, self.below(index, self.int(fields.len() as i64)));
            for (field, place) in list.fields().into_iter().zip(0..) {
                self.when(self.eq(index, self.int(place)), || {
                    self.retain(&field);
                    self.put(result, &self.widen(field, &node.ty, node.site));
                });
            }
        } else {
            let object = self.pointer("element", &[list.parts[0], index, self.site(node.site)]);
            self.put(result, &Value { ty: Type::ANY, parts: vec![object] });
        }
        self.release_all(&held);
        self.fetch(result, &node.ty)
    }

    /// Has R evaluate `template` on these objects, which are given up.
    pub(super) fn call_r(&self, template: &Template, objects: &[V]) -> V {
        let args = self.words(objects.len(), "args");
        for (index, &object) in objects.iter().enumerate() {
            self.store(self.word(args, index), object, Region::Runtime);
        }
        let template = self.constant_index(&Constant::Call(template.clone()));
        self.pointer("call", &[template, args, self.int(objects.len() as i64)])
    }

    /// Does a scalar operation natively, or has R do it whenever an assumption fails.
    pub(super) fn rescued(&self, node: &Node, template: &Template) -> Value {
        let mut held = Vec::new();
        let operands: Vec<_> =
            node.args.iter().map(|arg| self.borrow(arg, &node.args, &mut held)).collect();
        let (result, slow, after) =
            (self.words(kinds(&node.ty).len(), ""), self.block("rescue"), self.block(""));
        self.rescue.set(Some(slow));
        let num = self.scalar_operation(node, &operands);
        self.rescue.set(None);
        self.put(result, &self.scalar(num));
        self.jump(after, slow);

        operands.iter().for_each(|operand| self.retain(operand));
        let objects: Vec<_> =
            operands.into_iter().map(|operand| self.boxed(operand, node.site)).collect();
        node.args.iter().filter(|arg| arg.variable().is_some()).for_each(|arg| self.disown(arg));
        let answer =
            self.unbox_checked(self.call_r(template, &objects), &node.ty.unboxable(), node.site);
        self.put(result, &self.scalar(self.cast(self.nums(&answer)[0], node.elem())));
        self.jump(after, after);
        self.release_all(&held);
        self.fetch(result, &node.ty)
    }
}
