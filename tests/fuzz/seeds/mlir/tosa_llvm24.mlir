module {
  func.func @main(%arg0: tensor<1x2x2x1xi8>, %arg1: tensor<2xf16>, %arg2: tensor<i1>) -> (tensor<2xi8>, tensor<2xf16>) {
    %0 = tosa.const  values(dense<[[[[1], [-2]]]]> : tensor<1x1x2x1xi8>) : () -> tensor<1x1x2x1xi8>
    %1 = tosa.const  values(dense<1073741824> : tensor<1xi32>) : () -> tensor<1xi32>
    %2 = tosa.const  values(dense<31> : tensor<1xi8>) : () -> tensor<1xi8>
    %3 = tosa.const  values(dense<0> : tensor<1xi32>) : () -> tensor<1xi32>
    %4 = tosa.conv2d %arg0, %0, %3, %2, %2 pad([0, 0, 0, 1]) stride([1, 2]) dilation([3, 2]) acc_type(i32) local_bound(false) : (tensor<1x2x2x1xi8>, tensor<1x1x2x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x1x1xi32>
    %5 = tosa.rescale %4, %1, %2, %3, %2 scale32(true) rounding_mode<DOUBLE_ROUND> per_channel(false) input_unsigned(false) output_unsigned(false) : (tensor<1x2x1x1xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x2x1x1xi8>
    %6 = tosa.const_shape  values(dense<2> : tensor<1xindex>) : () -> !tosa.shape<1>
    %7 = tosa.reshape %5, %6 : (tensor<1x2x1x1xi8>, !tosa.shape<1>) -> tensor<2xi8>
    %8 = tosa.cond_if %arg2 (%arg3 = %arg1) : tensor<i1> (tensor<2xf16>) -> tensor<2xf16> {
    ^bb0(%arg3: tensor<2xf16>):
      tosa.yield %arg3 : tensor<2xf16>
    } else {
    ^bb0(%arg3: tensor<2xf16>):
      %9 = tosa.clamp %arg3 min_val(-1.500000e+00 : f16) max_val(2.000000e+00 : f16) nan_mode<IGNORE> : (tensor<2xf16>) -> tensor<2xf16>
      tosa.yield %9 : tensor<2xf16>
    }
    return %7, %8 : tensor<2xi8>, tensor<2xf16>
  }
}
