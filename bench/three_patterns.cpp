// The rewrites of three_rules.cpp as MLIR patterns, defined and applied.
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Tosa/IR/TosaOps.h>
#include <mlir/Dialect/Tosa/Utils/ConversionUtils.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

#include "source_ops.hpp"

using namespace mlir;

namespace {

struct DoubleNegation : OpRewritePattern<source::NegOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(source::NegOp op, PatternRewriter& rewriter) const override {
    auto inner = op.getOperand().getDefiningOp<source::NegOp>();
    if (!inner) {
      return failure();
    }
    rewriter.replaceOp(op, inner.getOperand());
    return success();
  }
};

struct DropRelu : OpRewritePattern<source::ReluOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(source::ReluOp op, PatternRewriter& rewriter) const override {
    auto square = op.getOperand().getDefiningOp<source::SquaredDifferenceOp>();
    if (!square || !isa<FloatType>(square.getType().getElementType())) {
      return failure();
    }
    rewriter.replaceOp(op, square);
    return success();
  }
};

struct SquaredDifference : OpRewritePattern<source::SquaredDifferenceOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(source::SquaredDifferenceOp op, PatternRewriter& rewriter) const override {
    Value x = op.getOperand(0);
    Value y = op.getOperand(1);
    if (failed(tosa::EqualizeRanks(rewriter, op.getLoc(), x, y))) {
      return failure();
    }
    const auto type = RankedTensorType::get({1}, rewriter.getI8Type());
    const Value shift =
        tosa::ConstOp::create(rewriter, op.getLoc(), type, DenseElementsAttr::get(type, std::int8_t{0}));
    const Value difference = tosa::SubOp::create(rewriter, op.getLoc(), op.getType(), x, y);
    rewriter.replaceOpWithNewOp<tosa::MulOp>(op, op.getType(), difference, difference, shift);
    return success();
  }
};

template <class... Patterns>
bool apply(func::FuncOp function) {
  RewritePatternSet patterns(function.getContext());
  patterns.add<Patterns...>(function.getContext());
  return succeeded(applyPatternsGreedily(function, std::move(patterns)));
}

}  // namespace

int main() {
  MLIRContext context;
  context.loadDialect<func::FuncDialect, source::Dialect, tosa::TosaDialect>();
  OpBuilder b(&context);
  const Type matrix = RankedTensorType::get({2, 3}, b.getF32Type());
  const Type vector = RankedTensorType::get({3}, b.getF32Type());
  OwningOpRef function =
      func::FuncOp::create(b.getUnknownLoc(), "main", b.getFunctionType({matrix, vector}, matrix));
  Block* body = function->addEntryBlock();
  b.setInsertionPointToEnd(body);
  const Value negated = source::NegOp::create(b, body->getArgument(1));
  const Value right = source::NegOp::create(b, negated);
  const Value square = source::SquaredDifferenceOp::create(b, {body->getArgument(0), right});
  const Value result = source::ReluOp::create(b, square);
  func::ReturnOp::create(b, b.getUnknownLoc(), result);

  const bool settled = apply<DoubleNegation, DropRelu>(*function) && apply<SquaredDifference>(*function);
  const auto is_source = [](Operation& op) { return isa<source::Dialect>(op.getDialect()); };
  return settled && llvm::none_of(*body, is_source) ? 0 : 1;
}
