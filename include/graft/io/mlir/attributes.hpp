// Parses MLIR's attributes and locations.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graft/io/mlir/elements.hpp"
#include "graft/io/mlir/types.hpp"
#include "graft/ir/attribute.hpp"

namespace graft::detail::mlir {

struct Parsed;

/// An entry of a dictionary, or without a name an item of a list.
struct Entry {
  std::string name;
  std::size_t offset = 0;
  std::shared_ptr<const Parsed> parsed;
};
using Entries = std::vector<Entry>;

/// An attribute as it was written, before the op that it belongs to says what to make of it.
struct Parsed {
  Span span{};                       ///< Empty for a key that stands alone.
  std::optional<Attribute> value{};  ///< What it means, if the IR can hold that.
  bool is_usual = false;             ///< Whether the printer would write `value` as this same attribute.
  bool is_type = false;              ///< A type, or a list of types.
  bool is_untyped = false;           ///< Integers whose type the op's own syntax implies, as in `axis(1)`.
  std::int64_t depth = 0;
  Entries entries{};
  std::optional<Type> type{};  ///< Of a number or of elements.
  std::optional<FunctionType> function_type{};

  template <AttributeType T>
  [[nodiscard]] const T* get_if() const {
    return value ? value->get_if<T>() : nullptr;
  }
};

/// Null if there is none of that name.
inline const Parsed* find_entry(const Entries& entries, std::string_view name) {
  const auto found =
      std::find_if(entries.begin(), entries.end(), [&](const Entry& entry) { return entry.name == name; });
  return found == entries.end() ? nullptr : found->parsed.get();
}

/// The text of that entry; empty if it is missing or of another kind.
inline std::string find_text(const Entries& entries, std::string_view name) {
  const Parsed* found = find_entry(entries, name);
  const Text* text = found == nullptr ? nullptr : found->get_if<Text>();
  return text == nullptr ? "" : *text;
}

/// The attribute as it was written.
inline Verbatim verbatim(Source& in, const Parsed& parsed) {
  return {parsed.span.end == 0 ? "unit" : in.spell(parsed.span)};
}

/// Runs `step`, and points its errors at `offset` unless they know better.
template <std::invocable Step>
decltype(auto) blaming(const Lexer& in, std::size_t offset, const Step& step) {
  try {
    return step();
  } catch (const Error& error) {
    if (!error.place().empty()) {
      throw;
    }
    in.error(offset, error.cause(), error.kind());
  }
}

class AttributeParser {
 public:
  explicit AttributeParser(Source& in) : in_(in) {}

  /// Reads every alias of the file, each of which may use the earlier ones.
  void define_aliases() {
    for (const Token& alias : in_.definitions()) {
      in_.seek(alias.end());
      in_.expect("=");
      const std::size_t begin = in_.offset();
      if (alias.is_named('!')) {
        parse_type(in_);
      } else if (in_.at("loc")) {
        node_names_.emplace(alias.text, location());
      } else {
        aliases_.emplace(alias.text, attribute());
      }
      in_.define(alias, {begin, in_.taken_end()});
    }
    in_.seek(0);
  }

  /// The first name in a `loc(...)`; empty if there is no location, or it has only files and lines.
  std::string location() {
    if (!in_.accept("loc")) {
      return {};
    }
    if (!in_.at("(")) {
      in_.expected("'('");
    }
    Lexer inside = in_;
    in_.skip_brackets();
    for (bool fused = false; inside.offset() < in_.taken_end();) {
      if (inside.at("<")) {
        inside.skip_brackets();
      }
      const Token token = inside.take();
      fused = fused || token.text == "fused";
      std::string name = token.kind == Token::Kind::string && !inside.at(":") ? in_.unquote(token) : "";
      if (const auto found = node_names_.find(token.text); found != node_names_.end()) {
        in_.spend(found->second.size());
        name = found->second;
      }
      // TensorFlow fuses the kind of a node, as "Relu:", in front of its name.
      if (!name.empty() && !(fused && name.ends_with(':'))) {
        return name;
      }
    }
    return {};
  }

  /// Adds the entries of a `{...}`, if one is next.
  void dictionary(Entries& entries) {
    if (!in_.accept("{")) {
      return;
    }
    in_.list_until("}", [&] {
      if (!in_.at(Token::Kind::word) && (!in_.at(Token::Kind::string) || in_.at("\"\""))) {
        in_.expected("the name of an attribute");
      }
      const Token key = in_.take();
      entries.push_back({in_.unquote(key), key.offset, in_.accept("=") ? attribute() : unit_});
    });
    require_distinct(entries);
  }

  /// The same, for the forms in which the word `attributes` leads it.
  void keyword_dictionary(Entries& entries) {
    if (in_.accept("attributes")) {
      if (!in_.at("{")) {
        in_.expected("'{'");
      }
      dictionary(entries);
    }
  }

  /// Adds each `name(attribute)` and `name<ENUMERATOR>` that is next: LLVM 24's form of TOSA's attributes.
  void clauses(Entries& entries) {
    while (in_.at(Token::Kind::word)) {
      const Token key = in_.take();
      const bool is_enumerator = in_.accept("<");
      if (!is_enumerator && !in_.accept("(")) {
        in_.error(key.offset, str("expected ':' or an attribute, but found ", quote(key.text)));
      }
      Parsed parsed = *attribute();
      const bool has_integers = parsed.get_if<std::int64_t>() != nullptr || parsed.get_if<Ints>() != nullptr;
      const std::string_view text = in_.text().substr(key.offset, in_.taken_end() - key.offset);
      parsed.is_untyped = has_integers && text.find(':') == std::string_view::npos;
      in_.expect(is_enumerator ? ">" : ")");
      entries.push_back(
          {std::string(key.text), key.offset, std::make_shared<const Parsed>(std::move(parsed))});
    }
    require_distinct(entries);
  }

  std::shared_ptr<const Parsed> attribute() {
    const Nesting level = in_.nest();
    const Token first = in_.peek();
    if (first.is_named('#') && Source::is_alias(first) && in_.char_at(first.end()) != '<') {
      const Span body = in_.use(in_.take());
      const auto found = aliases_.find(first.text);
      return found != aliases_.end() ? found->second : located(body);
    }
    Parsed out;
    blaming(in_, first.offset, [&] { body(out); });
    out.span = {first.offset, in_.taken_end()};
    for (const Entry& entry : out.entries) {
      out.depth = std::max(out.depth, entry.parsed->depth + 1);
    }
    Nesting::check(out.depth, in_);
    return std::make_shared<const Parsed>(std::move(out));
  }

 private:
  void require_distinct(const Entries& entries) const {
    std::vector<std::pair<std::string_view, std::size_t>> keys;
    keys.reserve(entries.size());
    for (const Entry& entry : entries) {
      keys.emplace_back(entry.name, entry.offset);
    }
    std::sort(keys.begin(), keys.end());
    for (std::size_t i = 1; i < keys.size(); ++i) {
      if (keys[i].first == keys[i - 1].first) {
        in_.error(keys[i].second, str("attribute ", quote(keys[i].first), " is given twice"));
      }
    }
  }

  static std::shared_ptr<const Parsed> located(Span span) {
    auto out = std::make_shared<Parsed>();
    out->span = span;
    return out;
  }

  static void set(Parsed& out, Attribute value, bool is_usual = true) {
    out.value = std::move(value);
    out.is_usual = is_usual;
  }

  void body(Parsed& out) {
    if (in_.at("{")) {
      dictionary(out.entries);
    } else if (in_.accept("[")) {
      list(out);
    } else if (in_.at(Token::Kind::string)) {
      const Token text = in_.take();
      set(out, in_.unquote(text), !trailing_type());
    } else if (in_.at("-") || in_.at(Token::Kind::integer) || in_.at(Token::Kind::real)) {
      number(out);
    } else if (in_.peek().is_named('@')) {
      symbol(out);
    } else if (in_.peek().is_named('#')) {
      dialect_attribute(out);
    } else if (starts_type(in_.peek())) {
      type_attribute(out);
    } else if (in_.at(Token::Kind::word)) {
      keyword(out);
    } else {
      in_.expected("an attribute");
    }
  }

  std::optional<Type> trailing_type() {
    return in_.accept(":") ? std::optional(parse_type(in_)) : std::nullopt;
  }

  void list(Parsed& out) {
    Ints ints;
    bool is_usual = true;
    out.is_type = !in_.at("]");
    in_.list_until("]", [&] {
      const std::size_t offset = in_.offset();
      const Parsed& item = *out.entries.emplace_back(Entry{"", offset, attribute()}).parsed;
      if (const auto* integer = item.get_if<std::int64_t>()) {
        ints.push_back(*integer);
      }
      is_usual = is_usual && item.is_usual;
      out.is_type = out.is_type && item.is_type;
    });
    if (ints.size() == out.entries.size()) {
      set(out, std::move(ints), is_usual);
    }
  }

  void number(Parsed& out) {
    Lexer digits = in_;
    in_.accept("-");
    if (!in_.at(Token::Kind::integer) && !in_.at(Token::Kind::real)) {
      in_.expected("a number");
    }
    const DType untyped = in_.take().kind == Token::Kind::real ? DType::f64 : DType::i64;
    out.type = trailing_type().value_or(Type::foreign(to_string(untyped)));
    const DType dtype = dtype_named(to_string(*out.type));
    if (dtype == DType::opaque) {
      return;
    }
    const Tensor scalar = parse_scalar(digits, dtype);
    if (dtype == DType::boolean) {
      set(out, scalar.at<bool>(0));
    } else if (dtypes::floats.contains(dtype)) {
      set(out, scalar.at<double>(0), dtype == DType::f32);
    } else {
      set(out, scalar.at<std::int64_t>(0), dtype == DType::i64);
    }
  }

  void symbol(Parsed& out) {
    set(out, Symbol{in_.unquote(in_.take())});
    while (in_.accept(":")) {
      in_.expect(":");
      in_.expect_named('@', "a nested symbol");
      out.value.reset();
    }
  }

  void type_attribute(Parsed& out) {
    out.is_type = true;
    if (in_.at("(")) {
      out.function_type = parse_function_type(in_);
      return;
    }
    const std::string spelling = to_string(parse_type(in_));
    const DType dtype = dtype_named(spelling);
    set(out, dtype, dtype != DType::opaque || spelling == unknown_element);
  }

  /// Of these, only enumerations have a meaning: `#tosa.nan_mode<IGNORE>` and `#tfl<mirror_pad_attr
  /// REFLECT>`.
  void dialect_attribute(Parsed& out) {
    const Token name = in_.take();
    if (in_.at("<")) {
      Lexer inside = in_.from(in_.peek().end());
      in_.skip_brackets();
      const bool is_padding = name.text == "#tfl" && inside.accept("mirror_pad_attr");
      const Token word = inside.take();
      if ((is_padding || is_tosa(name.text.substr(1))) && word.kind == Token::Kind::word && inside.at(">")) {
        set(out, word.text, false);
      }
    }
    trailing_type();
  }

  void keyword(Parsed& out) {
    const std::string_view word = in_.peek().text;
    if (word == "loc") {
      location();
      return;
    }
    const std::size_t offset = in_.take().offset;
    if (word == "true" || word == "false") {
      set(out, word == "true");
      out.type = Type::foreign("i1");
    } else if (word == "dense" || word == "dense_resource") {
      elements(out, word == "dense");
    } else if (word == "array") {
      array(out);
    } else if (in_.at("<") || in_.at("[")) {
      // Affine maps, sparse elements and the like.
      while (in_.at("<") || in_.at("[")) {
        in_.skip_brackets();
      }
      out.type = trailing_type();
    } else if ('A' <= word.front() && word.front() <= 'Z') {
      // TOSA's custom form writes the value of an enumeration bare.
      set(out, word);
    } else if (word != "unit") {
      in_.error(offset, str("expected an attribute, but found ", quote(word)));
    }
  }

  /// `array<i64: 1, 2>`.
  void array(Parsed& out) {
    const std::size_t start = in_.offset();
    in_.expect("<");
    const DType dtype = dtype_named(to_string(parse_type(in_)));
    if (!dtypes::integers.contains(dtype)) {
      in_.seek(start);
      in_.skip_brackets();
      return;
    }
    if (!in_.at(">")) {
      in_.expect(":");
    }
    Ints ints;
    in_.list_until(">", [&] { ints.push_back(parse_scalar(in_, dtype).at<std::int64_t>(0)); });
    set(out, std::move(ints), false);
  }

  /// The type comes last, so the elements are first skipped and then read.
  void elements(Parsed& out, bool is_inline) {
    if (!in_.at("<")) {
      in_.expected("'<'");
    }
    const Lexer inside = in_.from(in_.peek().end());
    in_.skip_brackets();
    const std::size_t length = in_.taken_end() - inside.offset();
    in_.expect(":");
    Type of = out.type.emplace(parse_type(in_));
    require(of.is_static() || !of.is_tensor(), "elements cannot have the type ", of);
    if (of.is_tensor() && of.element() == "index") {
      of = of.with(DType::index);
    }
    if (of.dtype() != DType::opaque) {
      set(out,
          is_inline ? parse_dense(inside, of, length) : decode_elements(in_.resource(inside.peek()), of));
    }
  }

  Source& in_;
  std::unordered_map<std::string_view, std::shared_ptr<const Parsed>> aliases_;
  std::unordered_map<std::string_view, std::string> node_names_;
  std::shared_ptr<const Parsed> unit_ = located({});
};

}  // namespace graft::detail::mlir
