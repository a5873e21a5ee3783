func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = tosa.custom %x, %x operator_name("softmax") domain_name("my") implementation_attrs("graft.version = 1 : i64, axis = 0 : i64, beta = 0.5 : f32") : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
