// Adds ops to a region, type-checking each one.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/graph.hpp"
#include "graft/ir/signature.hpp"

namespace graft {
namespace detail {
class Applier;
}  // namespace detail

/// An op about to be created.
struct Draft {
  /// As for `Builder::create`. Of two attributes with one name, the last counts.
  Values operands{};
  Attributes attributes{};
  std::vector<Region> regions{};
};

/// Declared ops are usually built by calling them: `tf::AddV2(builder, x, y)`.
/// A call that throws adds no ill-typed op.
class Builder {
 public:
  /// Builds in a region, or in the graph's entry.
  explicit Builder(Region region) : storage_(region.storage()), origin_{region.id()} {}
  explicit Builder(Graph& graph) : Builder(graph.main()) {}

  /// Where the ops go.
  [[nodiscard]] Region region() const { return {storage_, origin_.region}; }

  /// Gives the ops that follow this location. The node's name is copied; the op's name must outlive
  /// the graph, as the name in an `OpSpec` does.
  void locate(Location location) {
    location.node = storage_->strings.save(location.node);
    origin_.location = detail::Storage::next_id(storage_->locations);
    storage_->locations.push_back({location});
  }

  /// Gives the ops that follow the location of `source`, and the rule that made it. If `source` lies in this
  /// region and is then erased, their effects happen when its own did.
  void derive_from(Op source) {
    const detail::Id seat = origin_.seat;
    origin_ = storage_->origin_like(source.id(), origin_.region, 0);
    origin_.seat = source.parent() == region() ? origin_.seat : seat;
  }

  /// Appends an argument to the region.
  [[gnu::noinline]] Value argument(const Type& type, std::string_view name = {}) {
    Builder named = *this;
    if (!name.empty()) {
      named.locate({.node = name, .op = "input"});
    }
    const Value value = named.add(detail::Storage::argument_kind, {}, {&type, 1}, {}).result();
    record().arguments.push_back(value.id());
    return value;
  }

  /// A new constant op, which shares the tensor's bytes.
  [[gnu::noinline]] Value constant(Tensor elements) {
    const Type type = elements.type();
    Attributes attributes;
    attributes.push_back({"value", std::move(elements)});
    return insert(detail::Storage::constant_kind, {}, {&type, 1}, attributes, {}).result();
  }

  /// A constant vector of one zero, which all of the region shares, as for a zero point that is left out.
  Value zero(DType dtype) {
    const auto index = static_cast<std::size_t>(dtype);
    record().zeros.grow_to(index + 1);
    const Value known(storage_, record().zeros[index] - 1);
    return known && !known.op().is_erased() ? known : make_zero(dtype);
  }

  /// Sets the region's results, in place of any earlier ones.
  [[gnu::noinline]] void set_results(const Values& results, std::vector<std::string> names = {}) {
    require_operands(results);
    storage_->erase(record().yield);
    record().yield = add(detail::Storage::yield_kind, results, {}, {}).id();
    record().result_names = std::vector<std::string>(results.size());
    for (std::size_t i = 0; i < results.size() && i < names.size(); ++i) {
      record().result_names[i] = std::move(names[i]);
    }
  }

  /// A builder for a new, empty region, which is then handed to an op in its `Draft`. A rule may also hand
  /// on a region of the op that it replaces.
  [[nodiscard]] Builder new_region() const {
    Builder inner = *this;
    inner.origin_.region = static_cast<detail::Id>(storage_->regions.size());
    inner.origin_.seat = detail::no_id;
    storage_->regions.emplace_back();
    return inner;
  }

  /// Creates a declared op as a rule would write it: the op's `complete` function runs first.
  /// It takes the attributes and leaves the draft otherwise to be reused.
  Op build(const OpSpec& spec, Draft& draft) {
    if (spec.complete != nullptr) {
      require_operands(draft.operands);
      require(draft.operands.size() >= spec.operands.required(), "takes ", spec.operands.required(),
              " operands, but has ", draft.operands.size());
      spec.complete(*this, draft);
    }
    return create_taking(spec, draft.operands, draft.attributes, draft.regions, nullptr);
  }

  /// Creates a declared op exactly as given, with default attributes and inferred result types.
  /// If `stated` has types, as a file may give them, they must agree with the inferred ones.
  [[gnu::noinline]] Op create(const OpSpec& spec, std::span<const Value> operands, Attributes attributes = {},
                              std::span<const Region> regions = {}, const Types* stated = nullptr) {
    return create_taking(spec, operands, attributes, regions, stated);
  }

  /// Creates an op that no dialect declares. Nothing is checked, no pattern matches it, and it counts
  /// as having effects.
  Op create_opaque(std::string_view name, std::span<const Value> operands, std::span<const Type> results,
                   Attributes attributes = {}, std::span<const Region> regions = {}) {
    require_operands(operands);
    for (NamedAttribute& attribute : attributes) {
      attribute.name = storage_->strings.save(attribute.name);
    }
    return insert(storage_->intern(opaque_spec(name)), operands, results, attributes, regions);
  }

  /// The spec that this graph keeps for opaque ops of that name.
  [[nodiscard]] const OpSpec& opaque_spec(std::string_view name) const {
    detail::Table<detail::Shared>& specs = storage_->opaque_specs;
    const std::uint64_t hash = detail::hash_name(name);
    const detail::Id row = storage_->opaque_index.find(
        hash, [&](detail::Id other) { return specs[other].as<OpSpec>().name == name; });
    if (row != detail::no_id) {
      return specs[row].as<OpSpec>();
    }
    OpSpec spec = OpSpec::named(storage_->strings.save(name));
    // Distinct from the declared op of the same name, and from every other name whatever its hash.
    spec.id = specs.size();
    specs.push_back(detail::Shared::of(spec));
    storage_->opaque_index.add(hash, spec.id);
    return specs.back().as<OpSpec>();
  }

 private:
  friend class detail::Applier;

  [[nodiscard]] detail::RegionRecord& record() const { return storage_->regions[origin_.region]; }

  void require_operands(std::span<const Value> operands) const {
    for (const Value operand : operands) {
      detail::require_operand(operand, storage_);
    }
  }

  [[gnu::noinline]] Value make_zero(DType dtype) {
    const Value made = constant(Tensor::splat(Type(dtype, {1}), std::int64_t{0}));
    record().zeros[static_cast<std::size_t>(dtype)] = made.id() + 1;
    return made;
  }

  [[gnu::noinline]] Op create_taking(const OpSpec& spec, std::span<const Value> operands, Attributes& given,
                                     std::span<const Region> regions, const Types* stated) {
    require_operands(operands);
    const std::uint16_t kind = storage_->intern(spec);
    Attributes& attributes = spec.attribute_count == 0 && given.empty() ? given : arrange(kind, given);
    const Signature signature(spec, operands, attributes, regions);
    if (spec.infer_one == nullptr || stated != nullptr) {
      return insert(kind, operands, result_types(signature, stated), attributes, regions);
    }
    signature.check_counts();
    const Type type = spec.infer_one(signature);
    return insert(kind, operands, {&type, 1}, attributes, regions);
  }

  [[gnu::noinline]] static Types result_types(const Signature& signature, const Types* stated) {
    Types types = signature.infer();
    if (stated != nullptr) {
      require(stated->size() == types.size(), "has ", types.size(), " results, not ", stated->size());
      for (std::size_t i = 0; i < types.size(); ++i) {
        types[i] = detail::merge_result(i, (*stated)[i], types[i]);
      }
    }
    return types;
  }

  /// The attributes in their declared order, with defaults. The last of a name wins, so that a rule can copy
  /// an op's attributes and then change one.
  [[gnu::noinline]] Attributes& arrange(std::uint16_t kind, Attributes& given) const {
    const OpSpec& spec = *storage_->kinds[kind];
    Attributes& out = storage_->arranged;
    out.clear();
    for (const NamedAttribute& fallback : storage_->defaults[kind]) {
      out.push_back(fallback);
    }
    unsigned found = 0;
    for (NamedAttribute& attribute : given) {
      const AttributeSpec* declared = spec.find_attribute(attribute.name);
      if (declared == nullptr) {
        fail("there is no attribute ", detail::quote(attribute.name));
      }
      const auto index = static_cast<std::size_t>(declared - spec.attributes().data());
      out[index].value = std::move(attribute.value);
      found |= 1U << index;
    }
    given.clear();
    for (std::size_t i = 0; i < out.size(); ++i) {
      const AttributeSpec& declared = spec.attributes()[i];
      require((found >> i) % 2 != 0 || declared.source == AttributeSpec::Source::fallback, "attribute '",
              declared.name, "' is missing");
      require(out[i].value.sort() == declared.sort, "attribute '", declared.name, "' must be ", declared.sort,
              ", but is ", out[i].value.sort());
    }
    return out;
  }

  Op insert(std::uint16_t kind, std::span<const Value> operands, std::span<const Type> results,
            Attributes& attributes, std::span<const Region> regions) {
    if (storage_->ops.size() >= storage_->budget.op_ceiling) [[unlikely]] {
      detail::fail_past_limit("rules would expand the graph", limits::expanded_ops, "expanded_ops");
    }
    if (results.size() > 1) [[unlikely]] {
      storage_->budget.spend_on_results(results.size(), operands.size());
    }
    const detail::Id extra =
        attributes.empty() && regions.empty() ? 0 : storage_->store(attributes, regions.empty());
    const Op op = add(kind, operands, results, extra);
    for (const Region nested : regions) {
      storage_->extras[extra].regions.push_back(nested.id());
      storage_->regions[nested.id()].holders.push_back(op.id());
    }
    record().ops.push_back(op.id());
    if (origin_.seat != detail::no_id && storage_->may_have_effects(kind)) [[unlikely]] {
      storage_->add_heir(origin_.seat, op.id());
    }
    return op;
  }

  [[nodiscard, gnu::noinline]] Op add(std::uint16_t kind, std::span<const Value> operands,
                                      std::span<const Type> results, detail::Id extra) const {
    detail::Storage& storage = *storage_;
    const detail::Id id = storage.add_op(kind, extra, origin_);
    for (const Value operand : operands) {
      storage.add_operand(id, operand.id());
      storage.note_use_in(origin_.region, operand.id());
    }
    for (const Type& type : results) {
      // Most results have their first operand's type, which saves looking it up.
      const bool same = !operands.empty() && operands[0].type() == type;
      storage.add_result(id, same ? storage.values[operands[0].id()].type : storage.intern(type));
    }
    return {storage_, id};
  }

  detail::Storage* storage_;
  detail::Origin origin_;
};

namespace detail {

inline const LocationRecord& location_record(Op op) {
  return op.storage()->locations[op.storage()->ops[op.id()].location];
}

/// `Builder::locate`, with what a `Location` does not hold.
inline void locate(Builder& builder, const LocationRecord& record) {
  builder.locate(record);
  builder.region().storage()->locations.back().has_custom_gradient = record.has_custom_gradient;
}

}  // namespace detail

}  // namespace graft
