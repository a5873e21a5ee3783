// What type inference sees of an op, whether that is being built, verified or run.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "graft/ir/handles.hpp"

namespace graft {

/// Operand types, attributes and regions, with the elements of the operands that are known.
///
/// Inference must cope with unranked types, dynamic sizes and operands that are not constant, by
/// giving a vaguer result. It is run again when more is known.
class Signature {
 public:
  /// While building: only constants are known.
  Signature(const OpSpec& spec, std::span<const Value> operands, const Attributes& attributes,
            std::span<const Region> regions = {})
      : spec_(&spec), values_(operands), attributes_(&attributes), regions_(regions) {}

  /// While running: every operand is known.
  Signature(const OpSpec& spec, std::span<const Tensor> operands, const Attributes& attributes,
            std::span<const Region> regions = {})
      : spec_(&spec), tensors_(operands), attributes_(&attributes), regions_(regions) {}

  /// The op's declaration.
  [[nodiscard]] const OpSpec& spec() const { return *spec_; }
  /// The operands, with lists laid out in a row.
  [[nodiscard]] std::size_t operand_count() const { return values_.size() + tensors_.size(); }
  [[nodiscard]] const Type& type(std::size_t i) const {
    return tensors_.empty() ? values_[i].type() : tensors_[i].type();
  }
  [[nodiscard]] DType dtype(std::size_t i) const { return type(i).dtype(); }
  /// The sizes, of which some may be `dynamic`. The operand must be ranked.
  [[nodiscard]] const Shape& shape(std::size_t i) const { return type(i).shape(); }
  /// The operand's elements if they are known, else null.
  [[nodiscard]] const Tensor* constant(std::size_t i) const {
    return tensors_.empty() ? values_[i].constant() : &tensors_[i];
  }
  /// One that the op holds, with its results set.
  [[nodiscard]] Region region(std::size_t i) const { return regions_[i]; }

  /// All that the op declares, in that order.
  [[nodiscard]] const Attributes& attributes() const { return *attributes_; }

  /// The attribute of that name, which must be a `T`. Defaults are filled in.
  template <AttributeType T>
  [[nodiscard]] const T& attr(std::string_view name) const {
    return detail::get_attribute(*attributes_, name).get<T>();
  }

  /// The same operands with other attributes, which must outlive it. One op can so borrow another's
  /// inference.
  [[nodiscard]] Signature with(const Attributes& attributes) const {
    Signature other = *this;
    other.attributes_ = &attributes;
    return other;
  }

  /// Whether every operand is.
  [[nodiscard]] bool is_ranked() const { return all(&Type::is_ranked); }
  [[nodiscard]] bool is_static() const { return all(&Type::is_static); }

  /// Such as "operand 'filter'", for messages.
  [[nodiscard, gnu::noinline]] std::string describe_operand(std::size_t i) const {
    return str("operand '", spec_->operands.name(i, operand_count()), '\'');
  }

  /// Each of these fails with a message that names the operand.
  [[gnu::noinline]] void require_dtype(std::size_t i, DTypes allowed) const {
    if (!allowed.contains(dtype(i))) {
      // The model is not at fault for a type that graft does not compute with.
      fail(detail::is_exotic(dtype(i)) ? Error::Kind::unsupported : Error::Kind::invalid, describe_operand(i),
           " must be ", allowed, ", but is ", type(i).element());
    }
  }
  [[gnu::noinline]] void require_same_dtype(std::size_t i, std::size_t as) const {
    if (dtype(i) != dtype(as)) {
      fail(describe_operand(i), " is ", type(i).element(), ", but ", describe_operand(as), " is ",
           type(as).element());
    }
  }
  void require_rank(std::size_t i, std::int64_t rank) const { require_rank(i, rank, rank); }
  [[gnu::noinline]] void require_rank(std::size_t i, std::int64_t least, std::int64_t most) const {
    if (type(i).is_ranked() && (type(i).rank() < least || type(i).rank() > most)) {
      const bool low = type(i).rank() < least;
      fail(describe_operand(i), " must have rank ", least == most ? "" : (low ? "at least " : "at most "),
           low ? least : most, ", but is ", type(i));
    }
  }

  /// Checks the numbers of operands and regions, then runs the op's inference.
  [[nodiscard, gnu::noinline]] Types infer() const {
    if (!spec_->is_declared()) {
      decline(detail::quote(spec_->name), " is not a declared op");
    }
    check_counts();
    return spec_->infer_one != nullptr ? Types{spec_->infer_one(*this)} : spec_->infer_many(*this);
  }

 private:
  friend class Builder;

  void check_counts() const {
    const std::size_t count = operand_count();
    require(spec_->variadic ? count >= spec_->fixed_operands : count == spec_->fixed_operands, "takes ",
            spec_->variadic ? "at least " : "", spec_->fixed_operands, " operands, but has ", count);
    require(regions_.size() == spec_->regions, "takes ", spec_->regions, " regions, but has ",
            regions_.size());
  }

  [[nodiscard]] bool all(bool (Type::*holds)() const) const {
    for (std::size_t i = 0; i < operand_count(); ++i) {
      if (!(type(i).*holds)()) {
        return false;
      }
    }
    return true;
  }

  const OpSpec* spec_;
  std::span<const Value> values_;
  std::span<const Tensor> tensors_;
  const Attributes* attributes_;
  std::span<const Region> regions_;
};

/// The result types that the op's declaration gives for its present operands.
inline Types infer(Op op) {
  const Values operands = op.operands();
  const std::vector<Region> regions = op.regions();
  return Signature(op.spec(), operands, op.attributes(), regions).infer();
}

namespace detail {

/// What inference and a stated type say together of result `index`.
[[gnu::noinline]] inline Type merge_result(std::size_t index, const Type& stated, const Type& inferred) {
  std::optional<Type> merged = merge(stated, inferred);
  if (!merged) {
    // Text that was printed while such an op was opaque may hold a wrong guess.
    const bool is_guess = (stated.dtype() == DType::complex64) != (inferred.dtype() == DType::complex64);
    fail(is_guess ? Error::Kind::unsupported : Error::Kind::invalid, "result ", index, " is said to be ",
         stated, ", but the operands give ", inferred);
  }
  return *std::move(merged);
}

/// One type for each result that the op has.
inline Types infer_results(Op op) {
  Types inferred = infer(op);
  require(inferred.size() == op.result_count(), "has ", op.result_count(), " results, not ", inferred.size());
  return inferred;
}

/// Infers again, in case more is now known of the operands.
inline void refine_types(Op op) {
  if (!op.spec().is_declared()) {
    return;
  }
  try {
    const Types inferred = infer_results(op);
    for (std::size_t i = 0; i < inferred.size(); ++i) {
      if (inferred[i] != op.result(i).type()) {
        op.result(i).set_type(merge_result(i, op.result(i).type(), inferred[i]));
      }
    }
  } catch (const Error& error) {
    throw error.at(op.place());
  }
}

}  // namespace detail
}  // namespace graft
