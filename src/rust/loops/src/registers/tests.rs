//! The R tests run the host's register tiles. These enumerate those of other machines.

use std::collections::{BTreeMap, HashMap};

use super::*;
use crate::{Problem, Tiling};

type Values = HashMap<String, i64>;
/// The terms of each sum, in the order in which they are added.
type Sums = BTreeMap<[i64; 2], Vec<i64>>;

fn value(expr: &Expr, values: &Values) -> i64 {
    let (op, operands) = match expr {
        Expr::Number(number) => return *number,
        Expr::Name(name) => return values[name],
        Expr::Call(op, operands) => (op, operands),
        Expr::Truth(_) | Expr::Element(..) | Expr::Address(..) => panic!("{expr} is not isl's"),
    };
    let x: Vec<_> = operands.iter().map(|operand| value(operand, values)).collect();
    match op {
        Op::Negate => -x[0],
        Op::Not => (x[0] == 0).into(),
        Op::Add => x[0] + x[1],
        Op::Subtract => x[0] - x[1],
        Op::Multiply => x[0] * x[1],
        Op::Divide(kind) if kind.is_remainder() => x[0].rem_euclid(x[1]),
        Op::Divide(_) => x[0].div_euclid(x[1]),
        Op::Min | Op::And | Op::AndThen => x.into_iter().min().unwrap(),
        Op::Max | Op::Or | Op::OrElse => x.into_iter().max().unwrap(),
        Op::If | Op::Select => x[if x[0] != 0 { 1 } else { 2 }],
        Op::Compare(test) => i64::from(match test {
            Comparison::Equal => x[0] == x[1],
            Comparison::NotEqual => x[0] != x[1],
            Comparison::Less => x[0] < x[1],
            Comparison::LessOrEqual => x[0] <= x[1],
            Comparison::Greater => x[0] > x[1],
            Comparison::GreaterOrEqual => x[0] >= x[1],
        }),
    }
}

fn run(node: &Node, values: &mut Values, sums: &mut Sums) {
    match node {
        Node::Block(nodes) => nodes.iter().for_each(|node| run(node, values, sums)),
        Node::For(looped) => {
            let range = value(&looped.first, values)..=value(&looped.last, values);
            for counter in range.step_by(looped.step as usize) {
                values.insert(looped.counter.clone(), counter);
                run(&looped.body, values, sums);
            }
        }
        Node::If(test, yes, _) if value(test, values) != 0 => run(yes, values, sums),
        Node::If(_, _, no) => no.iter().for_each(|no| run(no, values, sums)),
        Node::Statement(_, indices) => {
            let [i, j, k] = [0, 1, 2].map(|at| value(&indices[at], values));
            sums.entry([i, j]).or_default().push(k);
        }
    }
}

#[test]
fn every_sum_gets_its_terms_in_order_on_any_machine() {
    let shapes = [
        "true",
        "j <= i",
        "j - 3 <= i <= 2j + 9",
        "i + j <= n",
        "3i <= n + j",
        "k <= j",
        "k < i < j",
        "i - j <= k <= i + j - 9",
    ];
    let operands = ["A[i, k]", "A[k, i]", "A[i + j, k]"];
    for (shape, operand) in shapes.iter().flat_map(|shape| operands.map(|it| (shape, it))) {
        let problem = Problem {
            original: vec![format!(
                "[n] -> {{ S[i, j, k] -> [i, j, k] : 1 <= i, j <= n and 0 <= k < 9 and {shape} }}"
            )],
            reads: vec![format!("{{ S[i, j, k] -> {operand}; S[i, j, k] -> B[k, j] }}")],
            writes: vec!["{ S[i, j, k] -> C[i, j] }".to_owned()],
        };
        let plain = problem.loops(&problem.original).unwrap();
        for (lanes, registers) in [(2, 16), (4, 16), (8, 32)] {
            // Caches so small that the sizes below span several tiles and panels.
            let machine = Machine { lanes, registers, first_cache: 48 * lanes, second_cache: 400 };
            let schedule = problem.schedule(None, Tiling::FittedTo(machine)).unwrap();
            let mut tiled = problem.loops_with_accumulations(&[schedule]).unwrap();
            let has_tiles = tile_registers(&mut tiled, machine);
            assert!(has_tiles || *shape != "true", "{operand}");
            for n in [0, 1, 13, 45] {
                let [expected, found] = [&plain, &tiled].map(|tree| {
                    let mut sums = Sums::new();
                    run(tree, &mut Values::from([("n".to_owned(), n)]), &mut sums);
                    sums
                });
                assert!(found == expected, "{shape}, {operand}, {machine:?}, n = {n}:\n{tiled}");
            }
        }
    }
}
