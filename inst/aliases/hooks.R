# All the code of an installed alias. The rest is read from the llvmr that is loaded, so an alias
# follows its upgrades. Installed copies outlive llvmr's versions, so these calls must keep working.

.onLoad <- function(libname, pkgname) llvmr:::fillAlias(pkgname)

.onAttach <- function(libname, pkgname) llvmr:::attachAlias(pkgname)
