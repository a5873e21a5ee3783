// What a host pays to try a rule: it defines one, and checks it on graft's kernels.
#include "graft/graft.hpp"

using namespace graft;
using namespace graft::vars;

constexpr auto negate = rule<"negate">(tf::Neg(x) >> tosa::negate(x)).when(is_float(x));

int main() { return check(negate) ? 0 : 1; }
