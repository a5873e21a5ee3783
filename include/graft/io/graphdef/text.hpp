// Translates a GraphDef from protobuf's text format to the binary one, so that one decoder serves both.
#pragma once

#include <protozero/pbf_writer.hpp>

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "graft/io/graphdef/text_fields.hpp"
#include "graft/io/graphdef/text_lexer.hpp"
#include "graft/ir/limits.hpp"

namespace graft::detail::graphdef {

class TextEncoder {
 public:
  TextEncoder(std::string_view text, std::string_view file) : in_(text, file) {}

  std::string encode(Form form = Form::graph) && {
    Message graph{form};
    while (!in_.at_end()) {
      field(graph);
    }
    return std::move(graph.bytes);
  }

 private:
  struct Message {
    Form form;
    std::int64_t depth = 0;
    std::string bytes{};
    /// A bit for the number of each field so far.
    std::uint32_t seen = 0;
  };

  /// `name: value`, `name {...}` or `name: [value, ...]`, and a separator if there is one.
  void field(Message& message) {
    const TextField known = field_name(message);
    if (!in_.accept(':') && known.form < Form::skipped) {
      in_.expected("':'");
    }
    if (!known.repeated || !in_.accept('[')) {
      value(message, known);
    } else if (!in_.accept(']')) {
      do {
        value(message, known);
      } while (in_.accept(','));
      if (!in_.accept(']')) {
        in_.expected("',' or ']'");
      }
    }
    if (!in_.accept(',')) {
      in_.accept(';');
    }
  }

  /// Skipping a name that is not known would turn a slip of the pen into another graph.
  TextField field_name(Message& message) {
    const std::size_t start = in_.offset();
    if (!starts_word(in_.peek())) {
      in_.expected("the name of a field");
    }
    const std::string_view name = in_.take_word("a name");
    const std::optional<TextField> known = find_field(message.form, name);
    if (!known) {
      in_.error(start, str("there is no field ", quote(name), " here"));
    }
    const std::uint32_t bit = 1U << known->number;
    if (!known->repeated && (message.seen & bit) != 0) {
      in_.error(start, str("field ", quote(name), " is given twice"));
    }
    if (message.form == Form::attr_value && message.seen != 0) {
      in_.error(start, "an attribute has only one value");
    }
    message.seen |= bit;
    return *known;
  }

  void value(Message& message, const TextField& known) {
    protozero::pbf_writer out(message.bytes);
    const std::size_t start = in_.offset();
    const auto add_bytes = [&](const std::string& bytes) {
      if (std::ssize(bytes) > std::numeric_limits<std::int32_t>::max()) {
        in_.error(start, "this field is past protobuf's limit of 2 GiB", Error::Kind::limit);
      }
      out.add_bytes(known.number, bytes);
    };
    switch (known.form) {
      case Form::string: add_bytes(in_.string()); break;
      case Form::int32: out.add_uint64(known.number, integer<std::int32_t>()); break;
      case Form::int64: out.add_uint64(known.number, integer<std::int64_t>()); break;
      case Form::uint32: out.add_uint64(known.number, integer<std::uint32_t>()); break;
      case Form::uint64: out.add_uint64(known.number, integer<std::uint64_t>()); break;
      case Form::float32: out.add_float(known.number, static_cast<float>(in_.real())); break;
      case Form::float64: out.add_double(known.number, in_.real()); break;
      case Form::boolean: out.add_bool(known.number, in_.boolean()); break;
      case Form::dtype: out.add_uint64(known.number, dtype()); break;
      case Form::skipped: skip_value(message, known); break;
      default: add_bytes(nested(known.form, message.depth + 1));
    }
  }

  template <std::integral T>
  std::uint64_t integer() {
    return in_.integer(std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  }

  std::uint64_t dtype() {
    if (!starts_word(in_.peek())) {
      return integer<std::int32_t>();
    }
    const std::optional<std::uint64_t> number = dtype_number(in_.word());
    if (!number) {
      in_.expected("an element type such as DT_FLOAT");
    }
    in_.take_word("a name");
    return *number;
  }

  /// A field without a number is not listed, so it may hold anything.
  void skip_value(const Message& message, const TextField& known) {
    if (known.number != 0 || in_.peek() == '{' || in_.peek() == '<') {
      nested(Form::skipped, message.depth + 1);
    } else if (in_.at_string()) {
      in_.string();
    } else {
      in_.accept('-');
      in_.take_word("a value");
    }
  }

  /// `{...}` or `<...>`.
  std::string nested(Form form, std::int64_t depth) {
    const std::size_t start = in_.offset();
    const char close = in_.peek() == '<' ? '>' : '}';
    if (!in_.accept('{') && !in_.accept('<')) {
      in_.expected("'{'");
    }
    if (depth > limits::nesting) {
      in_.error(start, str("the nesting is past the limit of ", limits::nesting), Error::Kind::limit);
    }
    Message message{form, depth};
    while (!in_.accept(close)) {
      if (in_.at_end()) {
        in_.error(start, "this bracket is never closed");
      }
      field(message);
    }
    return std::move(message.bytes);
  }

  TextLexer in_;
};

}  // namespace graft::detail::graphdef
