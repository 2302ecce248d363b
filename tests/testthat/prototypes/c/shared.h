void in_header(int n); // error: prototype-mismatch
extern long in_both[]; // error: prototype-mismatch
