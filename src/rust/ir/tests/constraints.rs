//! Random constraint strings get the verdict that LLVM's own parser gives.

use llvmr_ir::assembly::constraints;
use llvmr_ir::inkwell::{context::Context, memory_buffer::MemoryBuffer};
use llvmr_ir::{OwnedContext, Type};

/// `^` and `@` are always complete here: LLVM reads past the end of the string if they are not.
const CODES: [&str; 22] = [
    "r", "r", "r", "m", "0", "0", "1", "2", "00", "{ax}", "{a|b}", "|", "|", "^Wx", "@2ab", "&",
    "%", "*", "#", "{", "=", "",
];

fn constraint(random: &mut fastrand::Rng, prefix: &str) -> String {
    let modifier = ["", "", "", "", "", "", "", "*", "&", "%", "*&%"][random.usize(..11)];
    if prefix == "~" && random.u8(..10) > 0 {
        return "~{cc}".to_owned();
    }
    let count = [1, 1, 1, 2, 3, 4][random.usize(..6)];
    let codes: String = (0..count).map(|_| CODES[random.usize(..CODES.len())]).collect();
    format!("{prefix}{modifier}{codes}")
}

fn llvm_accepts(signature: Type, text: &str) -> bool {
    let arguments = vec!["i32 0"; signature.parts().len() - 1].join(", ");
    let ir = format!(
        "define void @f() {{ call {} asm \"\", \"{text}\"({arguments}) unreachable }}\0",
        signature.text()
    );
    let buffer = MemoryBuffer::create_from_memory_range_copy(ir.as_bytes(), "case");
    Context::create().create_module_from_ir(buffer).is_ok()
}

#[test]
fn verdicts_agree_with_llvm() {
    let (mut random, context) = (fastrand::Rng::with_seed(4), OwnedContext::default());
    let int = Type::int::<32>(context.get());
    let structure =
        |count| Type::structure(&vec![int; count], Vec::new(), None, false, context.get()).unwrap();
    let results = [
        Type::simple("void", context.get()).unwrap(),
        int,
        structure(2),
        structure(3),
        structure(1),
    ];
    let mut verdicts = [0, 0];
    for _ in 0..20_000 {
        let counts =
            [random.usize(..4), random.usize(..3), random.usize(..4) / 3, random.usize(..2)];
        let mut prefixes: Vec<&str> = ["=", "", "!", "~"]
            .into_iter()
            .zip(counts)
            .flat_map(|(prefix, count)| vec![prefix; count])
            .collect();
        if random.u8(..10) == 0 {
            random.shuffle(&mut prefixes);
        }
        let parts: Vec<String> =
            prefixes.into_iter().map(|prefix| constraint(&mut random, prefix)).collect();
        // Mostly the type that the constraints call for, so that both verdicts are common.
        let indirect = parts.iter().filter(|part| part.starts_with("=*")).count();
        let result = if random.u8(..10) == 0 {
            random.usize(..5)
        } else {
            counts[0].saturating_sub(indirect)
        };
        let parameters = vec![int; counts[1] + indirect + random.usize(..16) / 15];
        let signature = results[result].function(&parameters, random.u8(..50) == 0).unwrap();

        let text = parts.join(",");
        let ours =
            constraints::parse(&text).and_then(|parsed| constraints::check(&parsed, signature));
        assert_eq!(ours.is_ok(), llvm_accepts(signature, &text), "{signature} {text:?}: {ours:?}");
        verdicts[usize::from(ours.is_ok())] += 1;
    }
    assert!(verdicts.iter().all(|&count| count > 2000), "{verdicts:?}");
}
