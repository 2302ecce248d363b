double measure(int n) { return n; }
namespace space { double level; }

struct Base { virtual ~Base(); int n; };
struct Derived : Base { char c; };
Base::~Base() {}
Derived instance;
