// TensorFlow's kernels and TFLite's, which share most of their code.
#define GRAFT_COMPILE_TF_KERNELS

#include "graft/kernels/tf.hpp"
#include "graft/kernels/tfl.hpp"
