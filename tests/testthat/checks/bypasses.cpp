#include <cstdio>
#include <cstdlib>
#include <iostream>

void prints(int n) { std::cerr << n; } // warning: bypasses-r
void ends() { exit(1); } // warning: bypasses-r
int draws() { return rand(); } // warning: bypasses-r
void writes(FILE *file) { fprintf(file, "text"); }
