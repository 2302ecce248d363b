answer <- function() {
  fun <- Function("answer", Int32Type)
  IRBuilder(fun)$createReturn(42L)
  run(fun)
}

twice <- llvmr::makeRFunction(llvmr::parseIR(I(
  "define double @twice(double %x) { %y = fmul double %x, 2.0 ret double %y }"
))$twice)

total <- llvmr::compileFunction(function(x) sum(x))
