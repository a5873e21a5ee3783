#include "graft/kernels/tosa.hpp"
#include "prebuilt/prebuilt.hpp"

const graft::Kernels& prebuilt::tosa_kernels() {
  static const graft::Kernels kernels = graft::tosa::kernels();
  return kernels;
}
