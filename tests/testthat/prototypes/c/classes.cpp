extern "C" void from_cpp(int x); // error: prototype-mismatch
extern "C" void target(double &x);
int measure(int n); // error: prototype-mismatch
namespace space { extern int level; } // error: prototype-mismatch

struct Base { virtual ~Base(); int n; };
struct Derived : Base { char c; };
extern Derived instance;

int use_classes(double x)
{
    from_cpp(1), target(x);
    return measure(1) + space::level + instance.c;
}
