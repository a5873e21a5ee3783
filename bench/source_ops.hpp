// MLIR has no TensorFlow dialect, so these stand in for it: registered, pure ops with one tensor result.
#pragma once

#include <mlir/IR/Builders.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

namespace source {

template <class Self, template <class> class Operands>
struct PureOp : mlir::Op<Self, mlir::OpTrait::ZeroRegions, mlir::OpTrait::OneResult,
                         mlir::OpTrait::OneTypedResult<mlir::TensorType>::Impl, mlir::OpTrait::ZeroSuccessors,
                         Operands, mlir::MemoryEffectOpInterface::Trait> {
  using PureOp::Op::Op;

  static llvm::ArrayRef<llvm::StringRef> getAttributeNames() { return {}; }
  void getEffects(llvm::SmallVectorImpl<mlir::MemoryEffects::EffectInstance>& /*effects*/) {}

  static Self create(mlir::OpBuilder& builder, mlir::ValueRange operands,
                     llvm::ArrayRef<mlir::NamedAttribute> attributes = {}) {
    mlir::OperationState state(builder.getUnknownLoc(), Self::getOperationName(), operands,
                               operands[0].getType(), attributes);
    return mlir::cast<Self>(builder.create(state));
  }
};

template <class Self>
using UnaryOp = PureOp<Self, mlir::OpTrait::OneOperand>;
template <class Self>
using BinaryOp = PureOp<Self, mlir::OpTrait::NOperands<2>::Impl>;

struct NegOp : UnaryOp<NegOp> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(NegOp)
  using PureOp::PureOp;
  static constexpr llvm::StringLiteral getOperationName() { return "tf.Neg"; }
};

struct ReluOp : UnaryOp<ReluOp> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ReluOp)
  using PureOp::PureOp;
  static constexpr llvm::StringLiteral getOperationName() { return "tf.Relu"; }
};

struct Relu6Op : UnaryOp<Relu6Op> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Relu6Op)
  using PureOp::PureOp;
  static constexpr llvm::StringLiteral getOperationName() { return "tf.Relu6"; }
};

struct SoftmaxOp : UnaryOp<SoftmaxOp> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SoftmaxOp)
  using PureOp::PureOp;
  static constexpr llvm::StringLiteral getOperationName() { return "tf.Softmax"; }
};

struct LeakyReluOp : UnaryOp<LeakyReluOp> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LeakyReluOp)
  using PureOp::PureOp;
  static constexpr llvm::StringLiteral getOperationName() { return "tf.LeakyRelu"; }
  /// By position, which is as quick as a generated accessor.
  double getAlpha() {
    return mlir::cast<mlir::FloatAttr>((*this)->getAttrs()[0].getValue()).getValueAsDouble();
  }
};

struct SubOp : BinaryOp<SubOp> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SubOp)
  using PureOp::PureOp;
  static constexpr llvm::StringLiteral getOperationName() { return "tf.Sub"; }
};

struct SquaredDifferenceOp : BinaryOp<SquaredDifferenceOp> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SquaredDifferenceOp)
  using PureOp::PureOp;
  static constexpr llvm::StringLiteral getOperationName() { return "tf.SquaredDifference"; }
};

struct Dialect : mlir::Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Dialect)
  explicit Dialect(mlir::MLIRContext* owner) : mlir::Dialect("tf", owner, mlir::TypeID::get<Dialect>()) {
    addOperations<NegOp, ReluOp, Relu6Op, SoftmaxOp, LeakyReluOp, SubOp, SquaredDifferenceOp>();
  }
  static constexpr llvm::StringLiteral getDialectNamespace() { return "tf"; }
};

}  // namespace source
