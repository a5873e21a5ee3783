// The one place that includes Eigen.
#pragma once

// g++ 12 warns about its own AVX-512 intrinsics once they are inlined, system header or not.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <Eigen/Core>
#pragma GCC diagnostic pop
#else
#include <Eigen/Core>
#endif

#include "graft/ir/dtype.hpp"

namespace graft::detail {

/// Consecutive elements, as an Eigen array.
template <Element T>
using Run = Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>>;
template <Element T>
using ConstRun = Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>>;

}  // namespace graft::detail
