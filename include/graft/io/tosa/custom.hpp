// A host's op as a `tosa.custom`, and back. MLIR text and flatbuffers hold the same three strings.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "graft/io/implied.hpp"
#include "graft/io/mlir/attributes.hpp"
#include "graft/io/mlir/writer.hpp"
#include "graft/ir/builder.hpp"
#include "graft/ir/custom.hpp"

namespace graft::detail {

/// What a `tosa.custom` says beside its operands and results.
struct CustomCall {
  static constexpr std::string_view op = "tosa.custom";
  /// Leads the `implementation` that graft writes: the entries of an MLIR dictionary, without its braces.
  static constexpr std::string_view stamp = "graft.version = 1 : i64";

  Text domain;
  Text name;
  Text implementation;

  [[nodiscard]] Attributes attributes() const {
    return {{"domain_name", domain}, {"implementation_attrs", implementation}, {"operator_name", name}};
  }

  /// Nothing unless these are exactly the attributes of a `tosa.custom`.
  static std::optional<CustomCall> from(const Attributes& attributes) {
    const auto text = [&](std::string_view key) {
      const Attribute* found = find_attribute(attributes, key);
      return found == nullptr ? nullptr : found->get_if<Text>();
    };
    const Text* domain_name = text("domain_name");
    const Text* operator_name = text("operator_name");
    const Text* rest = text("implementation_attrs");
    if (attributes.size() != 3 || domain_name == nullptr || operator_name == nullptr || rest == nullptr) {
      return std::nullopt;
    }
    return CustomCall{*domain_name, *operator_name, *rest};
  }
};

/// Whether it is a host's op that a target keeps, or a `tosa.custom` that was read without its declaration.
inline bool is_written_as_custom(Op op) { return is_custom(op) || op.name() == CustomCall::op; }

inline Text implementation_of(Op op) {
  Text text;
  const std::function<void(std::string_view)> sink = [&text](std::string_view piece) { text += piece; };
  mlir::Writer out(sink, MlirForm::generic);
  out.put(CustomCall::stamp);
  for (const NamedAttribute& each : op.attributes()) {
    const AttributeSpec* declared = op.spec().find_attribute(each.name);
    if (declared == nullptr || declared->implied == AttributeSpec::Implied::no) {
      out.put(", ");
      out.name(each.name);
      out.put(" = ");
      out.attribute(each.value);
    }
  }
  out.finish();
  return text;
}

/// For an op that `is_written_as_custom`. Throws if a `tosa.custom` cannot say all that the op does.
inline CustomCall custom_call(Op op) {
  try {
    if (op.region_count() != 0) {
      decline("a tosa.custom cannot hold regions");
    }
    if (is_custom(op)) {
      const std::string_view domain = op.spec().dialect();
      return {Text(domain), Text(op.name().substr(std::min(domain.size() + 1, op.name().size()))),
              implementation_of(op)};
    }
    if (std::optional<CustomCall> call = CustomCall::from(op.attributes())) {
      return *std::move(call);
    }
    decline("a tosa.custom has the strings 'domain_name', 'operator_name' and 'implementation_attrs' only");
  } catch (const Error& error) {
    throw error.at(op.place());
  }
}

/// Adds the attributes in `implementation` to `out`. False if another producer or a later version wrote them,
/// or if they say more than `spec` can hold.
inline bool read_implementation(std::string_view implementation, const OpSpec& spec, Attributes& out) {
  if (implementation != CustomCall::stamp && !implementation.starts_with(str(CustomCall::stamp, ','))) {
    return false;
  }
  const std::string text = str('{', implementation, '}');
  mlir::Source in(text, "");
  mlir::Entries entries;
  mlir::AttributeParser(in).dictionary(entries);
  if (!in.at(mlir::Token::Kind::end)) {
    in.expected("nothing more");
  }
  entries.erase(entries.begin());
  for (const mlir::Entry& entry : entries) {
    const AttributeSpec* wanted = spec.find_attribute(entry.name);
    if (wanted != nullptr && wanted->sort == Sort::verbatim) {
      out.push_back({wanted->name, mlir::verbatim(in, *entry.parsed)});
    } else if (wanted != nullptr && entry.parsed->value) {
      out.push_back({wanted->name, *entry.parsed->value});
    } else {
      return false;
    }
  }
  return true;
}

/// The host's op that `call` stands for, marked as custom, or else an opaque `tosa.custom`.
inline Op create_custom(Builder& builder, const Dialect& dialect, const CustomCall& call,
                        const Values& operands, const Types& results) {
  // The mark is on a kind of op, so one on TOSA's own would change the rest of the graph.
  const OpSpec* spec = call.domain == "tosa" ? nullptr : dialect.find(str(call.domain, '.', call.name));
  if (spec != nullptr && spec->dialect() == call.domain) {
    try {
      Attributes attributes = implied_attributes(*spec, results);
      if (read_implementation(call.implementation, *spec, attributes)) {
        const Op op = builder.create(*spec, operands, std::move(attributes), {}, &results);
        mark_custom(*op.storage(), *spec);
        return op;
      }
    } catch (const Error& error) {
      // A place within the string would hide the op's own.
      fail(error.kind(), "as ", quote(spec->name), ": ", error.cause());
    }
  }
  return builder.create_opaque(CustomCall::op, operands, results, call.attributes());
}

}  // namespace graft::detail
