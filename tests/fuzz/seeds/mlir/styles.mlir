// Aliases, resources, locations, and both forms of an op.
!t = tensor<2xf32>
#here = loc("add")
module {
  func.func @main(%x: !t {graft.name = "x"}) -> !t {
    %c = "tf.Const"() <{value = dense<[1.0, -2.5]> : tensor<2xf32>}> : () -> !t
    %r = arith.constant dense_resource<blob> : tensor<2xf32>
    %0 = "tf.AddV2"(%x, %c) {device = ""} : (!t, !t) -> !t loc(#here)
    %1 = tosa.maximum %0, %r {nan_mode = PROPAGATE} : (!t, !t) -> !t
    return %1 : !t
  }
}
{-# dialect_resources: {builtin: {blob: "0x040000000000803F00000040"}} #-}
