#include "graft/kernels/tf.hpp"
#include "prebuilt/prebuilt.hpp"

const graft::Kernels& prebuilt::tf_kernels() {
  static const graft::Kernels kernels = graft::tf::kernels();
  return kernels;
}
