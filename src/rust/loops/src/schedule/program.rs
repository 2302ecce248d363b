//! The user's maps, checked against each other, and the dependences that follow from them.

use std::collections::BTreeMap;

use llvmr_ir::{Error, ErrorKind, Result, bail};

use super::Problem;
use super::order::Order;
use crate::isl::{Dim, Isl, Map, UnionMap};

/// The names that a schedule declares.
#[derive(Default)]
pub struct Statements {
    /// Each statement's indices, where the user named them.
    pub indices: BTreeMap<String, Vec<Option<String>>>,
    pub parameters: Vec<String>,
}

/// One reference to an array in one statement.
pub struct Access {
    pub array: String,
    pub rank: usize,
    pub is_write: bool,
    pub elements: UnionMap,
}

pub struct Program {
    pub original: Order,
    pub statements: Statements,
    pub accesses: Vec<Access>,
    /// Pairs of iterations that must stay in order. Pairs that follow from these are left out.
    pub dependences: UnionMap,
}

fn read_maps(isl: &Isl, argument: &str, texts: &[String]) -> Result<Vec<Map>> {
    let all = texts
        .iter()
        .try_fold(isl.map("{}"), |all, text| isl.parse(argument, text).map(|map| all.union(&map)));
    all?.maps()
}

fn tuple_name(map: &Map, tuple: Dim, argument: &str) -> Result<String> {
    map.tuple_name(tuple).ok_or_else(|| {
        let what =
            if matches!(tuple, Dim::In) { "statement, as in S[i]" } else { "array, as in A[i]" };
        Error::new(ErrorKind::Argument, format!("`{argument}` must name each {what}."))
    })
}

fn dim_names(map: &Map, tuple: Dim) -> Result<Vec<Option<String>>> {
    Ok((0..map.dim(tuple)?).map(|at| map.dim_name(tuple, at)).collect())
}

/// A pair of iterations in `map`, which is not empty, and the parameters for which it is one.
fn example(map: &Map) -> Result<[String; 3]> {
    let point = map.wrap().sample();
    let iteration = |tuple, start: usize| -> Result<String> {
        let places = start..start + map.dim(tuple)?;
        let indices = places.map(|at| point.coordinate(Dim::Out, at).to_text());
        let indices = indices.collect::<Result<Vec<_>>>()?.join(", ");
        Ok(format!("{}[{indices}]", map.tuple_name(tuple).unwrap_or_default()))
    };
    let mut setting = String::new();
    for (at, name) in dim_names(map, Dim::Parameter)?.into_iter().flatten().enumerate() {
        let value = point.coordinate(Dim::Parameter, at).to_text()?;
        setting += &format!("{} {name} = {value}", if at == 0 { " when" } else { "," });
    }
    Ok([iteration(Dim::In, 0)?, iteration(Dim::Out, map.dim(Dim::In)?)?, setting])
}

impl Statements {
    /// Reads a map from iterations to times.
    pub fn read(isl: &Isl, argument: &str, texts: &[String]) -> Result<(Order, Self)> {
        let (order, statements) = Self::read_times(isl, argument, texts)?;
        check_runnable(&order, argument)?;
        Ok((order, statements))
    }

    fn read_times(isl: &Isl, argument: &str, texts: &[String]) -> Result<(Order, Self)> {
        let mut statements = Self::default();
        let mut parts = Vec::new();
        for map in read_maps(isl, argument, texts)? {
            let name = tuple_name(&map, Dim::In, argument)?;
            statements.indices.entry(name).or_insert(dim_names(&map, Dim::In)?);
            statements.check_use(&map, argument)?;
            statements.parameters =
                dim_names(&map, Dim::Parameter)?.into_iter().flatten().collect();
            let times = map.flatten_range().unnamed(Dim::Out).to_union();
            parts.push(Order { times, depth: map.dim(Dim::Out)? });
        }
        Ok((Order::union(isl, &parts), statements))
    }

    /// A map about a statement that does not exist would silently apply to nothing.
    fn check_use(&self, map: &Map, argument: &str) -> Result<()> {
        let (name, given) = (tuple_name(map, Dim::In, argument)?, map.dim(Dim::In)?);
        match self.indices.get(&name).map(Vec::len) {
            None => bail!(Argument, "`{argument}` names `{name}`, which never runs in `original`."),
            Some(count) if count != given => bail!(
                Argument,
                "`{argument}` has the wrong number of indices for the statement `{name}`: \
                 {given}, where it has {count} elsewhere."
            ),
            Some(_) => Ok(()),
        }
    }
}

fn check_runnable(order: &Order, argument: &str) -> Result<()> {
    for map in order.times.maps()? {
        let name = tuple_name(&map, Dim::In, argument)?;
        if !map.domain().is_bounded()? {
            bail!(
                Argument,
                "The iterations of `{name}` in `{argument}` are unbounded: \
                 each index needs a lower and an upper bound."
            );
        }
        if !map.is_single_valued()? {
            bail!(
                Argument,
                "`{argument}` gives an iteration of `{name}` more than one time. \
                 Is a name on the right of `->` misspelt or not declared?"
            );
        }
    }
    Ok(())
}

impl Program {
    pub fn read(isl: &Isl, problem: &Problem) -> Result<Self> {
        let (original, statements) = Statements::read(isl, "original", &problem.original)?;
        let mut program =
            Self { original, statements, accesses: Vec::new(), dependences: isl.map("{}") };
        let reads = program.read_accesses("reads", &problem.reads, false)?;
        let writes = program.read_accesses("writes", &problem.writes, true)?;
        program.check_ties(&reads, &writes)?;

        let times = &program.original.times;
        let after_write = reads.flow_into().must_source(&writes);
        let after_any = writes.flow_into().must_source(&writes).may_source(&reads);
        let [after_write, after_any] =
            [after_write, after_any].map(|flow| flow.ordered_by(times).compute().dependences());
        program.dependences = after_write.union(&after_any).coalesce();
        Ok(program)
    }

    fn read_accesses(
        &mut self,
        argument: &str,
        texts: &[String],
        is_write: bool,
    ) -> Result<UnionMap> {
        let isl = self.original.times.isl();
        let mut all = isl.map("{}");
        for map in read_maps(isl, argument, texts)? {
            self.statements.check_use(&map, argument)?;
            let (array, rank) = (tuple_name(&map, Dim::Out, argument)?, map.dim(Dim::Out)?);
            let disagrees = |other: &&Access| other.array == array && other.rank != rank;
            if let Some(other) = self.accesses.iter().find(disagrees) {
                bail!(
                    Argument,
                    "`{argument}` has the wrong number of subscripts for the array `{array}`: \
                     {rank}, where it has {} elsewhere.",
                    other.rank
                );
            }
            let pieces = map.piece_list();
            for at in 0..pieces.size()? {
                let elements = pieces.at(at).to_union();
                self.accesses.push(Access { array: array.clone(), rank, is_write, elements });
            }
            all = all.union(&map.to_union());
        }
        Ok(all.intersect_domain(&self.original.times.domain()))
    }

    /// Iterations that share a time have no order to keep, which matters only if they conflict.
    fn check_ties(&self, reads: &UnionMap, writes: &UnionMap) -> Result<()> {
        let times = &self.original.times;
        let ties = times.apply_range(&times.reverse()).subtract(&times.domain().identity());
        let conflicts = writes.apply_range(&reads.union(writes).reverse());
        if let Some(map) = ties.intersect(&conflicts).maps()?.first() {
            let [one, other, setting] = example(map)?;
            bail!(
                Argument,
                "`original` must order {one} and {other}, which use the same element{setting}, \
                 but gives them the same time."
            );
        }
        Ok(())
    }

    /// Reads another order of the same iterations. It need not repeat their bounds.
    pub fn read_schedule(&self, texts: &[String]) -> Result<Order> {
        let domain = self.original.times.domain();
        let (mut order, _) = Statements::read_times(self.original.times.isl(), "schedule", texts)?;
        for map in order.times.maps()? {
            self.statements.check_use(&map, "schedule")?;
        }
        order.times = order.times.intersect_domain(&domain);
        if let Some(map) = domain.subtract(&order.times.domain()).identity().maps()?.first() {
            let [iteration, _, setting] = example(map)?;
            bail!(Argument, "`schedule` gives no time to {iteration}{setting}.");
        }
        check_runnable(&order, "schedule")?;
        self.check(&order, "The schedule")?;
        Ok(order)
    }

    /// Fails, blaming `subject`, unless `order` keeps every dependence.
    pub fn check(&self, order: &Order, subject: &str) -> Result<()> {
        if order.distances(&self.dependences).are_forward()? {
            return Ok(());
        }
        let broken = self.dependences.intersect(&order.times.not_before(&order.times)).maps()?;
        let Some(map) = broken.first() else { return Ok(()) };
        let [first, second, setting] = example(map)?;
        let [source, sink] = [Dim::In, Dim::Out].map(|end| map.tuple_name(end).unwrap_or_default());
        let message = format!(
            "{subject} breaks a dependence from `{source}` to `{sink}`: \
             {first} must run before {second}{setting}."
        );
        Err(Error::new(ErrorKind::Argument, message)
            .with("source", first.as_str())
            .with("sink", second.as_str()))
    }
}
