// one_rule.cpp with only the headers and kernels that it needs.
#include "graft/dialect/tf.hpp"
#include "graft/dialect/tosa.hpp"
#include "graft/dsl.hpp"
#include "graft/kernels/tf.hpp"
#include "graft/kernels/tosa.hpp"
#include "graft/verify/check.hpp"

using namespace graft;
using namespace graft::vars;

constexpr auto negate = rule<"negate">(tf::Neg(x) >> tosa::negate(x)).when(is_float(x));

int main() { return check(negate, tf::kernels() + tosa::kernels()) ? 0 : 1; }
