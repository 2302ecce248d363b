//! What R cannot reach quickly. The R tests compare orders and results with brute force.

use std::time::{Duration, Instant};

use llvmr_ir::ErrorKind;

use super::*;

#[test]
fn running_out_of_operations_at_any_point_is_a_limit_error() {
    let problem = Problem {
        original: vec!["[n] -> { S[t, i] -> [t, i] : 0 <= t, i < n }".to_owned()],
        reads: vec!["{ S[t, i] -> A[i - 1]; S[t, i] -> A[i + 1] }".to_owned()],
        writes: vec!["{ S[t, i] -> A[i] }".to_owned()],
    };
    let loops_within = |operations| {
        let isl = Isl::new()?;
        let program = Program::read(&isl, &problem)?;
        isl.allow_operations(operations);
        let order = search::best_order(&program, Tiling::Sizes(&[8]))?;
        program.check(&order, "The schedule")?;
        ast::generate(&order, &program.statements, Some(&program)).map(|tree| tree.to_string())
    };
    let whole = loops_within(10_000_000).unwrap();
    let budgets = std::iter::successors(Some(1), |budget| Some(budget + budget / 8 + 1));
    let (tries, first_success) = budgets
        .map(loops_within)
        .enumerate()
        .find(|(_, outcome)| !matches!(outcome, Err(error) if error.kind == ErrorKind::Limit))
        .unwrap();
    assert!(tries > 50);
    assert_eq!(first_success.unwrap(), whole);
}

#[test]
fn slow_operations_run_into_the_limit_on_time() {
    let problem = Problem {
        original: vec!["[n] -> { S[i, j, k] -> [i, j, k] : 0 <= i, j, k <= n }".to_owned()],
        reads: vec!["{ S[i, j, k] -> A[(13i + 7j) mod 17, floor((j + 5k) / 9)] }".to_owned()],
        writes: vec!["{ S[i, j, k] -> A[(i + 3k) mod 19, floor((j + 7i) / 4)] }".to_owned()],
    };
    let start = Instant::now();
    for milliseconds in [0, 1, 20, 200] {
        let isl = Isl::with_time_limit(Duration::from_millis(milliseconds)).unwrap();
        let outcome = Program::read(&isl, &problem)
            .and_then(|it| search::best_order(&it, Tiling::Sizes(&[])));
        let error = outcome.err().unwrap();
        assert!(error.kind == ErrorKind::Limit && error.message.contains("seconds"), "{error}");
    }
    assert!(start.elapsed() < Duration::from_secs(20));
}

#[test]
fn damaged_maps_give_loops_or_blame_the_argument() {
    let map = "[ n , m ] -> { S [ i , j ] -> [ floor ( i / 3 ) , j mod 3 , i , j ] : exists ( e : \
               i = 2 e ) and 0 <= j <= i < min ( n , m ) ; T [ i ] -> [ i ] : 0 <= i < 9 or i = 20 }";
    let tokens: Vec<_> = map.split(' ').collect();
    let mut generated = 0;
    for at in 0..tokens.len() {
        for replacement in ["", "0", "-", "n", "(", "]", ";", "*", "infty", "9223372036854775807"] {
            let mut damaged = tokens.clone();
            damaged[at] = replacement;
            match loops_of_map(&[damaged.join(" ")]) {
                Ok(_) => generated += 1,
                Err(error) if error.kind == ErrorKind::Limit => {}
                Err(error) => assert!(error.message.contains("`schedule`"), "{damaged:?}: {error}"),
            }
        }
    }
    assert!(generated > 20);
}
