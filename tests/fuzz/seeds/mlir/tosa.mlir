func.func @main(%x: tensor<1x2x2x1xi8>, %h: tensor<2xf16>, %c: tensor<i1>) -> (tensor<2xi8>, tensor<2xf16>) {
  %w = "tosa.const"() {values = dense<[[[[1], [-2]]]]> : tensor<1x1x2x1xi8>} : () -> tensor<1x1x2x1xi8>
  %m = "tosa.const"() {values = dense<1073741824> : tensor<1xi32>} : () -> tensor<1xi32>
  %s = "tosa.const"() {values = dense<31> : tensor<1xi8>} : () -> tensor<1xi8>
  %z = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %0 = tosa.conv2d %x, %w, %z, %s, %s {pad = array<i64: 0, 0, 0, 1>, stride = array<i64: 1, 2>, dilation = array<i64: 3, 2>, acc_type = i32}
      : (tensor<1x2x2x1xi8>, tensor<1x1x2x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x1x1xi32>
  %1 = tosa.rescale %0, %m, %s, %z, %s {scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false}
      : (tensor<1x2x1x1xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x2x1x1xi8>
  %shape = tosa.const_shape {values = dense<2> : tensor<1xindex>} : () -> !tosa.shape<1>
  %2 = tosa.reshape %1, %shape : (tensor<1x2x1x1xi8>, !tosa.shape<1>) -> tensor<2xi8>
  %3 = "tosa.cond_if"(%c, %h) ({
  ^bb0(%a: tensor<2xf16>):
    tosa.yield %a : tensor<2xf16>
  }, {
  ^bb0(%a: tensor<2xf16>):
    %4 = tosa.clamp %a {min_val = -1.5 : f16, max_val = 2.0 : f16, nan_mode = IGNORE} : (tensor<2xf16>) -> tensor<2xf16>
    tosa.yield %4 : tensor<2xf16>
  }) : (tensor<i1>, tensor<2xf16>) -> tensor<2xf16>
  return %2, %3 : tensor<2xi8>, tensor<2xf16>
}
