#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

/* Calls R_registerRoutines() with the routines of bridge/src/lib.rs. */
void llvmr_register(DllInfo *library);

/* In abort.c. */
attribute_hidden void llvmr_note_r_thread(void);

attribute_visible void R_init_llvmr(DllInfo *library)
{
    llvmr_note_r_thread();
    llvmr_register(library);
    R_useDynamicSymbols(library, FALSE);
}
