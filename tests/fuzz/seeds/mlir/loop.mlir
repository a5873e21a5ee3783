module attributes {tf.versions = {bad_consumers = [], min_consumer = 12 : i32, producer = 2129 : i32}} {
  func.func @main(%arg0: tensor<2x3xf32>) -> tensor<2x3xf32> attributes {tf.entry_function = {control_outputs = "", inputs = "in0", outputs = "out0"}} {
    %cst = "tf.Const"() <{value = dense<0> : tensor<i32>}> {device = ""} : () -> tensor<i32>
    %cst_0 = "tf.Const"() <{value = dense<-1> : tensor<i32>}> {device = ""} : () -> tensor<i32>
    %0:3 = "tf.While"(%cst, %cst_0, %arg0) <{body = @while_body_29660, cond = @while_cond_29650, is_stateless = true, parallel_iterations = 10 : i64, shape_invariant}> {T = [i32, i32, f32], _lower_using_switch_merge = true, _num_original_outputs = 3 : i64, _read_only_resource_inputs = [], device = "", output_shapes = [#tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<2x3>]} : (tensor<i32>, tensor<i32>, tensor<2x3xf32>) -> (tensor<i32>, tensor<i32>, tensor<2x3xf32>)
    %1 = "tf.Identity"(%0#2) {device = ""} : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %2 = "tf.Identity"(%1) {device = ""} : (tensor<2x3xf32>) -> tensor<2x3xf32>
    return %2 : tensor<2x3xf32>
  }
  func.func private @while_body_29660(%arg0: tensor<i32> {tf._user_specified_name = "while/loop_counter"}, %arg1: tensor<i32> {tf._user_specified_name = "while/maximum_iterations"}, %arg2: tensor<2x3xf32>) -> (tensor<i32>, tensor<i32>, tensor<2x3xf32>) attributes {tf._construction_context = "kEagerRuntime"} {
    %cst = "tf.Const"() <{value = dense<1> : tensor<i32>}> {device = ""} : () -> tensor<i32>
    %cst_0 = "tf.Const"() <{value = dense<1.500000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
    %0 = "tf.Mul"(%arg2, %cst_0) {device = ""} : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
    %1 = "tf.AddV2"(%arg0, %cst) {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<i32>
    return %1, %arg1, %0 : tensor<i32>, tensor<i32>, tensor<2x3xf32>
  }
  func.func private @while_cond_29650(%arg0: tensor<i32> {tf._user_specified_name = "while/loop_counter"}, %arg1: tensor<i32> {tf._user_specified_name = "while/maximum_iterations"}, %arg2: tensor<2x3xf32>) -> tensor<i1> attributes {tf._construction_context = "kEagerRuntime"} {
    %cst = "tf.Const"() <{value = dense<[0, 1]> : tensor<2xi32>}> {device = ""} : () -> tensor<2xi32>
    %cst_0 = "tf.Const"() <{value = dense<1.000000e+02> : tensor<f32>}> {device = ""} : () -> tensor<f32>
    %0 = "tf.Sum"(%arg2, %cst) <{keep_dims = false}> {device = ""} : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<f32>
    %1 = "tf.Less"(%0, %cst_0) {device = ""} : (tensor<f32>, tensor<f32>) -> tensor<i1>
    return %1 : tensor<i1>
  }
}
