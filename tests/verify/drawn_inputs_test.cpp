// A valid graph never fails to verify on inputs that were drawn for it.
#include <doctest/doctest.h>

#include "support/lowering.hpp"

using namespace lowering_test;

TEST_CASE("a graph that divides integers verifies") {
  verified(lowering_for(graft::targets::portable()), parse(R"(
func.func @main(%x: tensor<64xi32>, %y: tensor<64xi32>) -> tensor<64xi32> {
  %r = "tfl.div"(%x, %y) {fused_activation_function = "NONE"} : (tensor<64xi32>, tensor<64xi32>) -> tensor<64xi32>
  return %r : tensor<64xi32>
})"));
}

TEST_CASE("a graph whose indices pass through a reshape verifies") {
  verified(lowering_for(graft::targets::portable()), parse(R"(
func.func @main(%table: tensor<5x3xf32>, %ids: tensor<4x4xi32>) -> tensor<16x3xf32> {
  %shape = "tfl.pseudo_const"() {value = dense<16> : tensor<1xi32>} : () -> tensor<1xi32>
  %flat = "tfl.reshape"(%ids, %shape) : (tensor<4x4xi32>, tensor<1xi32>) -> tensor<16xi32>
  %r = "tfl.gather"(%table, %flat) {axis = 0 : i32, batch_dims = 0 : i32}
      : (tensor<5x3xf32>, tensor<16xi32>) -> tensor<16x3xf32>
  return %r : tensor<16x3xf32>
})"));
}
