// The one place that includes Eigen, which supplies vector arithmetic for every processor.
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

#include <cstdint>

namespace graft::detail::simd {

/// As many floats as a vector register holds.
using Packet = Eigen::internal::packet_traits<float>::type;
inline constexpr std::int64_t lanes = Eigen::internal::packet_traits<float>::size;

inline Packet repeat(float x) { return Eigen::internal::pset1<Packet>(x); }
inline Packet load(const float* from) { return Eigen::internal::ploadu<Packet>(from); }
inline void store(float* to, Packet x) { Eigen::internal::pstoreu(to, x); }
inline Packet add(Packet x, Packet y) { return Eigen::internal::padd(x, y); }

/// `sum + x * y`, rounded once where the processor can.
inline Packet multiply_add(Packet sum, Packet x, Packet y) { return Eigen::internal::pmadd(x, y, sum); }

}  // namespace graft::detail::simd
