#include "graft/kernels/tf.hpp"
#include "graft/kernels/tfl.hpp"
#include "prebuilt/prebuilt.hpp"

const graft::Kernels& prebuilt::tf_kernels() {
  static const graft::Kernels kernels = graft::tf::kernels() + graft::tfl::kernels();
  return kernels;
}
