// MLIR's side: the same rewrites as C++ patterns, into its own TOSA dialect.
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Tosa/IR/TosaOps.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>
#include <mlir/Transforms/WalkPatternRewriteDriver.h>

#include "../source_ops.hpp"
#include "graft/rules.hpp"
#include "workload.hpp"

namespace bench {
namespace {

using namespace mlir;

struct OneToOne : OpRewritePattern<source::SubOp> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(source::SubOp op, PatternRewriter& rewriter) const override {
    rewriter.replaceOpWithNewOp<tosa::SubOp>(op, op.getType(), op.getOperand(0), op.getOperand(1));
    return success();
  }
};

/// All products share one shift, at the top of the function, as in graft.
template <class Root>
class Multiplying : public OpRewritePattern<Root> {
 public:
  using OpRewritePattern<Root>::OpRewritePattern;

 protected:
  Value product(PatternRewriter& rewriter, Root op, Value left, Value right) const {
    if (!shift_) {
      const OpBuilder::InsertionGuard guard(rewriter);
      rewriter.setInsertionPointToStart(op->getBlock());
      const auto type = RankedTensorType::get({1}, rewriter.getI8Type());
      shift_ =
          tosa::ConstOp::create(rewriter, op.getLoc(), type, DenseElementsAttr::get(type, std::int8_t{0}));
    }
    return tosa::MulOp::create(rewriter, op.getLoc(), op.getType(), left, right, shift_);
  }

 private:
  mutable Value shift_;
};

struct SquaredDifference : Multiplying<source::SquaredDifferenceOp> {
  using Multiplying::Multiplying;

  LogicalResult matchAndRewrite(source::SquaredDifferenceOp op, PatternRewriter& rewriter) const override {
    const Value difference =
        tosa::SubOp::create(rewriter, op.getLoc(), op.getType(), op.getOperand(0), op.getOperand(1));
    rewriter.replaceOp(op, product(rewriter, op, difference, difference));
    return success();
  }
};

struct Computed : Multiplying<source::SoftmaxOp> {
  using Multiplying::Multiplying;

  LogicalResult matchAndRewrite(source::SoftmaxOp op, PatternRewriter& rewriter) const override {
    SmallVector<std::int64_t> shape(op.getType().getShape());
    shape.back() = 1;
    const Type rows = op.getType().clone(shape);
    const Value powers = tosa::ExpOp::create(rewriter, op.getLoc(), op.getType(), op.getOperand());
    const Value sums = tosa::ReduceSumOp::create(rewriter, op.getLoc(), rows, powers,
                                                 static_cast<std::uint32_t>(shape.size() - 1));
    rewriter.replaceOp(
        op, product(rewriter, op, powers, tosa::ReciprocalOp::create(rewriter, op.getLoc(), rows, sums)));
    return success();
  }
};

struct WithConstant : Multiplying<source::LeakyReluOp> {
  using Multiplying::Multiplying;

  LogicalResult matchAndRewrite(source::LeakyReluOp op, PatternRewriter& rewriter) const override {
    const SmallVector<std::int64_t> ones(op.getType().getShape().size(), 1);
    const RankedTensorType type = op.getType().clone(ones);
    const Value slope = tosa::ConstOp::create(
        rewriter, op.getLoc(), type, DenseElementsAttr::get(type, static_cast<float>(op.getAlpha())));
    rewriter.replaceOpWithNewOp<tosa::MaximumOp>(op, op.getType(), op.getOperand(),
                                                 product(rewriter, op, op.getOperand(), slope));
    return success();
  }
};

struct Nested : OpRewritePattern<source::Relu6Op> {
  using OpRewritePattern::OpRewritePattern;

  LogicalResult matchAndRewrite(source::Relu6Op op, PatternRewriter& rewriter) const override {
    auto leaky = op.getOperand().getDefiningOp<source::LeakyReluOp>();
    auto sub = leaky ? leaky.getOperand().getDefiningOp<source::SubOp>() : nullptr;
    const Type element = op.getType().getElementType();
    if (!sub || !isa<FloatType>(element) || leaky.getAlpha() < 0 || !sub->hasOneUse() ||
        !leaky->hasOneUse()) {
      return failure();
    }
    const Value difference =
        tosa::SubOp::create(rewriter, op.getLoc(), op.getType(), sub.getOperand(0), sub.getOperand(1));
    rewriter.replaceOpWithNewOp<tosa::ClampOp>(
        op, op.getType(), difference, rewriter.getFloatAttr(element, 0), rewriter.getFloatAttr(element, 6));
    // The walk driver removes no dead ops.
    rewriter.eraseOp(leaky);
    rewriter.eraseOp(sub);
    return success();
  }
};

/// Stands for one of graft's other rules. Its root is not in the graph, so it is never tried.
struct Idle : RewritePattern {
  Idle(MLIRContext* context, StringRef root) : RewritePattern(root, 1, context) {}

  LogicalResult matchAndRewrite(Operation* /*op*/, PatternRewriter& /*rewriter*/) const override {
    return failure();
  }
};

void add_idle_patterns(RewritePatternSet& patterns, std::size_t total) {
  MLIRContext* context = patterns.getContext();
  const ArrayRef<RegisteredOperationName> ops = context->getRegisteredOperations();
  for (std::size_t i = 0; patterns.getNativePatterns().size() < total; ++i) {
    const StringRef root = ops[i % ops.size()].getStringRef();
    if (root.starts_with("tosa.") && root != "tosa.sub" && root != "tosa.mul" && root != "tosa.const") {
      patterns.add<Idle>(context, root);
    }
  }
}

std::uint64_t hash_attributes(Operation& op) {
  NamedAttrList attributes(op.getDiscardableAttrDictionary());
  op.getName().populateInherentAttrs(&op, attributes);
  std::uint64_t sum = 0;
  for (const NamedAttribute attribute : attributes) {
    Hash hash = Hash().add(std::string_view(attribute.getName().strref()));
    if (const auto number = dyn_cast<FloatAttr>(attribute.getValue())) {
      sum += hash.add(number.getValueAsDouble()).bits;
    } else if (const auto elements = dyn_cast<DenseElementsAttr>(attribute.getValue())) {
      sum += Hash()
                 .add(elements.getElementType().isFloat()
                          ? elements.getSplatValue<float>()
                          : elements.getSplatValue<APInt>().signedRoundToDouble())
                 .bits;
    } else if (const auto whole = dyn_cast<IntegerAttr>(attribute.getValue());
               whole && attribute.getName() == "axis") {
      sum += hash.add(static_cast<double>(whole.getInt())).bits;
    } else {
      const auto mode = cast<tosa::NanPropagationModeAttr>(attribute.getValue());
      sum += hash.add(std::string_view(stringifyEnum(mode.getValue()))).bits;
    }
  }
  return sum;
}

class MlirEngine {
 public:
  enum class Driver : std::uint8_t { greedy_down, greedy_up, walk };

  explicit MlirEngine(const Row& row) : row_(row) {
    context_.loadDialect<func::FuncDialect, source::Dialect, tosa::TosaDialect>();
    RewritePatternSet patterns(&context_);
    switch (row.rewrite) {
      case Rewrite::one_to_one: patterns.add<OneToOne>(&context_); break;
      case Rewrite::squared_difference: patterns.add<SquaredDifference>(&context_); break;
      case Rewrite::nested: patterns.add<Nested>(&context_); break;
      case Rewrite::computed: patterns.add<Computed>(&context_); break;
      case Rewrite::constant: patterns.add<WithConstant>(&context_); break;
    }
    if (row.all_rules) {
      add_idle_patterns(patterns, graft::rules::lowering().size());
    }
    patterns_ = std::move(patterns);
  }

  static bool can_run(const Row& /*row*/) { return true; }

  void build() {
    OpBuilder b(&context_);
    std::vector<Type> types(2 * row_.types);
    for (std::size_t i = 0; i < types.size(); ++i) {
      types[i] = RankedTensorType::get(shape_of_chain(i % row_.types), b.getF32Type());
    }
    function_ = func::FuncOp::create(b.getUnknownLoc(), "main",
                                     b.getFunctionType(types, ArrayRef(types).take_front(row_.types)));
    Block* body = function_->addEntryBlock();
    b.setInsertionPointToEnd(body);
    const auto step = [&](Value left, Value right, float slope) -> Value {
      const auto leaky = [&](Value input) -> Value {
        return source::LeakyReluOp::create(b, input, b.getNamedAttr("alpha", b.getF32FloatAttr(slope)));
      };
      switch (row_.rewrite) {
        case Rewrite::one_to_one: return source::SubOp::create(b, {left, right});
        case Rewrite::squared_difference: return source::SquaredDifferenceOp::create(b, {left, right});
        case Rewrite::nested:
          return source::Relu6Op::create(b, leaky(source::SubOp::create(b, {left, right})));
        case Rewrite::computed: return source::SoftmaxOp::create(b, left);
        default: return leaky(left);
      }
    };
    func::ReturnOp::create(b, b.getUnknownLoc(),
                           build_chains<Value>(row_, {body->args_begin(), body->args_end()}, step));
  }

  void rewrite(Driver driver) {
    if (driver == Driver::walk) {
      walkAndApplyPatterns(*function_, patterns_);
      return;
    }
    GreedyRewriteConfig config;
    config.setUseTopDownTraversal(driver == Driver::greedy_down)
        .setMaxIterations(1)
        .enableFolding(false)
        .enableConstantCSE(false)
        .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
    // One iteration never proves a fixed point, so this reports failure. The fingerprint is the check.
    (void)applyPatternsGreedily(*function_, patterns_, config);
  }

  Fingerprint fingerprint() {
    DenseMap<Value, std::uint64_t> hashes(4 * rewrites);
    for (const BlockArgument argument : function_->getArguments()) {
      hashes[argument] = argument.getArgNumber();
    }
    Fingerprint out;
    for (Operation& op : function_->getBody().front()) {
      Hash hash;
      for (const Value operand : op.getOperands()) {
        hash.add(hashes[operand]);
      }
      if (isa<func::ReturnOp>(op)) {
        out.sum += hash.bits;
        break;
      }
      const auto type = cast<RankedTensorType>(op.getResult(0).getType());
      const Type element = type.getElementType();
      hash.add((element.isFloat() ? "f" : "i") + std::to_string(element.getIntOrFloatBitWidth()));
      hash.add(std::span(type.getShape().data(), type.getShape().size())).add(hash_attributes(op));
      if (!isa<tosa::ConstOp>(op)) {
        out.add_op(hash.add(std::string_view(op.getName().getStringRef())));
      }
      hashes[op.getResult(0)] = hash.bits;
    }
    return out;
  }

 private:
  Row row_;
  MLIRContext context_{MLIRContext::Threading::DISABLED};
  FrozenRewritePatternSet patterns_;
  OwningOpRef<func::FuncOp> function_;
};

// The greedy driver can go in either direction, and the table shows the faster.
const bool registered = add_driver<MlirEngine>("greedy-down", MlirEngine::Driver::greedy_down) &&
                        add_driver<MlirEngine>("greedy-up", MlirEngine::Driver::greedy_up) &&
                        add_driver<MlirEngine>("walk", MlirEngine::Driver::walk);

}  // namespace
}  // namespace bench
