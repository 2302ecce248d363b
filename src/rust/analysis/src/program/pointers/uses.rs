//! What each use does with a pointer that reaches it.

use super::Target;
use super::constraints::Solver;
use super::graph::{Access, Mirror, NodeId, Pointer, Use};
use super::span::Span;
use crate::snapshot::POINTER_BYTES;

impl Solver<'_> {
    /// Code outside the module may put `held` at a place.
    pub fn open_cell(&mut self, at: Pointer, held: Target) {
        let cell = self.graph.cell_to_write(at);
        self.graph.cell_mut(cell).open = true;
        self.graph.point(self.graph.cell(cell).written, held);
        self.graph.memory_mut(at.target).written = true;
    }

    pub fn apply(&mut self, used: Use, pointer: Pointer) {
        let memory = self.graph.memory(pointer.target);
        let target = if memory.lost { Target::Unknown } else { memory.target };
        let words = |access: Access| Pointer { span: pointer.span.plus(access.words), ..pointer };
        match used {
            Use::Copy(into) => self.graph.add(into, pointer),
            Use::Shift { into, by, stride } => {
                let span = pointer.span.plus(by);
                let span = if stride == 0 { span } else { span.repeated(stride) };
                self.graph.add(into, Pointer { span, ..pointer });
            }
            Use::Load { into, access } if target.has_cells() => {
                let read = self.graph.node_to_read(words(access));
                self.graph.connect(read, into);
            }
            Use::Load { into, access } => match target {
                Target::RValue | Target::Unknown => self.graph.point(into, target),
                Target::Numbers if access.is_pointer => self.graph.point(into, Target::Unknown),
                _ => {}
            },
            Use::Store { .. } | Use::Overwrite | Use::Clear { .. } | Use::CopyIn { .. }
                if target.is_read_only(self.snapshot) => {}
            Use::Store { from, access, write } if target.has_cells() => {
                let cell = self.graph.cell_to_write(words(access));
                self.graph.connect(from, self.graph.cell(cell).written);
                self.graph.cell_mut(cell).writes.extend(write);
                self.graph.cell_mut(cell).open |= write.is_none();
                self.graph.memory_mut(pointer.target).written = true;
            }
            Use::Store { from, access, write } => {
                self.graph.connect(from, self.escaping);
                // The code has gone from a number to the struct around it.
                if target == Target::Numbers && access.is_pointer && write.is_some() {
                    for node in self.number_arguments.take().into_iter().flatten() {
                        self.graph.attach(node, Use::Escape);
                    }
                }
            }
            Use::Overwrite => self.graph.memory_mut(pointer.target).written = true,
            Use::Clear { site, bytes } => {
                let cleared = (site, pointer.span.plus(Span::steps(POINTER_BYTES.into(), bytes)));
                let memory = self.graph.memory_mut(pointer.target);
                memory.written = true;
                if target.has_cells() && memory.cleared_by.last() != Some(&cleared) {
                    memory.cleared_by.push(cleared);
                }
            }
            Use::CopyOut { via, bytes } if target.has_cells() => {
                self.graph.mirror(pointer.target, Mirror::Out { starts: pointer.span, bytes, via })
            }
            Use::CopyOut { via, bytes } => {
                if let Target::RValue | Target::Unknown = target {
                    let span = Span::steps(POINTER_BYTES.into(), bytes);
                    self.open_cell(Pointer { target: via, span }, target);
                }
            }
            Use::CopyIn { via } if target.has_cells() => {
                self.graph.memory_mut(pointer.target).written = true;
                self.graph.mirror(via, Mirror::In { to: pointer })
            }
            Use::CopyIn { via } => {
                let read = self.graph.node_to_read(Pointer { target: via, span: Span::ALL });
                self.graph.connect(read, self.escaping);
            }
            Use::Spill(into) if target == Target::RValue => self.graph.add(into, pointer),
            Use::Spill(into) => {
                self.apply(Use::Escape, pointer);
                self.graph.point(into, Target::Unknown);
            }
            Use::Call(site) => self.bind(site, target),
            Use::CallBack { args } => match target {
                Target::Function(id) if self.snapshot[id].is_defined() => self.call_back(id, args),
                Target::Function(id) if self.snapshot[id].api.is_some() => {}
                Target::Function(_) | Target::Unknown => self.graph.connect(args, self.escaping),
                _ => {}
            },
            Use::Open | Use::Escape | Use::Lend if !target.has_cells() => {
                if let Target::Function(id) = target {
                    self.open_function(id);
                }
            }
            Use::Open => {}
            Use::Escape => self.hand_out(Pointer { span: Span::ALL, ..pointer }, self.escaping),
            Use::Lend => {
                self.hand_out(Pointer { span: pointer.span.onward(), ..pointer }, self.lent)
            }
        }
    }

    /// Code outside the module may read and write a place. What it reads goes to `readers`.
    fn hand_out(&mut self, at: Pointer, readers: NodeId) {
        let read = self.graph.node_to_read(at);
        self.graph.connect(read, readers);
        if !self.graph.memory(at.target).target.is_read_only(self.snapshot) {
            self.open_cell(at, Target::Unknown);
            self.graph.memory_mut(at.target).lost = at.span == Span::ALL;
        }
    }
}
