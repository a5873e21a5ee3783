!q = !quant.uniform<i8:f32, 0.5:-3>
func.func @main(%x: tensor<2x2xf32>, %unused: none) -> (tensor<2x3xf32>, tensor<2x2x!q>) {
  %none = "tfl.no_value"() <{value}> : () -> none
  %w = "tfl.pseudo_const"() <{value = dense<1.0> : tensor<2x2xf32>}> : () -> tensor<2x2xf32>
  %0 = tfl.add %x, %w {fused_activation_function = "RELU"} : tensor<2x2xf32>
  %1 = tfl.mul(%0, %w) <{fused_activation_function = "NONE"}> : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %2 = "tfl.fully_connected"(%1, %w, %none) <{asymmetric_quantize_inputs = false, fused_activation_function = "NONE",
      keep_num_dims = false, weights_format = "DEFAULT"}> : (tensor<2x2xf32>, tensor<2x2xf32>, none) -> tensor<2x2xf32>
  %p = arith.constant dense<[[0, 0], [1, 0]]> : tensor<2x2xi32>
  %3 = "tfl.mirror_pad"(%2, %p) <{mode = #tfl<mirror_pad_attr REFLECT>}>
      : (tensor<2x2xf32>, tensor<2x2xi32>) -> tensor<2x3xf32>
  %4 = "tfl.quantize"(%x) <{qtype = tensor<2x2x!q>}> : (tensor<2x2xf32>) -> tensor<2x2x!q>
  %f = "tfl.pseudo_qconst"() <{qtype = tensor<2x2x!quant.uniform<i8<-127:127>:f32:0, {0.5,0.25}>>,
      value = dense<3> : tensor<2x2xi8>}> : () -> tensor<2x2x!quant.uniform<i8<-127:127>:f32:0, {0.5,0.25}>>
  %5 = "tfl.fully_connected"(%4, %f, %unused)
      : (tensor<2x2x!q>, tensor<2x2x!quant.uniform<i8<-127:127>:f32:0, {0.5,0.25}>>, none) -> tensor<2x2x!q>
  return %3, %5 : tensor<2x3xf32>, tensor<2x2x!q>
}
