#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

/* Calls R_registerRoutines() with the routines of bridge/src/lib.rs. */
void llvmr_register(DllInfo *library);

/* In abort.c. */
attribute_hidden void llvmr_note_r_thread(void);

/* In threads.c. */
attribute_hidden void llvmr_prepare_threads(void);

attribute_visible void R_init_llvmr(DllInfo *library)
{
    llvmr_note_r_thread();
    llvmr_prepare_threads();
    llvmr_register(library);
    /* So that getNativeSymbolInfo() finds the routines of R and of the C library, to which this
     * library is linked. */
    R_useDynamicSymbols(library, TRUE);
}
