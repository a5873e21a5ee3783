// A file's aliases and resources, which may be defined after the ops that use them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graft/io/mlir/lexer.hpp"

namespace graft::detail::mlir {

/// A stretch of the text.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// The cursor that all parts of the parser share, with what a first pass over the file found.
class Source : public Lexer {
 public:
  Source(std::string_view contents, std::string_view file)
      : Lexer(contents, file), budget_((std::size_t{1} << 24) + (16 * contents.size())) {
    while (!at(Token::Kind::end)) {
      if (at("(") || at("[") || at("{")) {
        skip_brackets();
      } else if (accept("{-#")) {
        metadata("#-}");
      } else if (const Token token = take(); is_alias(token) && at("=")) {
        definitions_.push_back(token);
      }
    }
    seek(0);
  }

  /// The name of each `#name = ...` and `!name = ...`, in order.
  [[nodiscard]] const std::vector<Token>& definitions() const { return definitions_; }

  /// Names with a dot belong to dialects.
  static bool is_alias(const Token& token) {
    return (token.is_named('#') || token.is_named('!')) && token.text.find('.') == std::string_view::npos;
  }

  void define(const Token& alias, Span body) {
    if (!bodies_.emplace(alias.text, body).second) {
      error(alias.offset, str("alias ", quote(alias.text), " is defined twice"));
    }
  }

  /// What the alias stands for. Each use is counted, so that a small file cannot expand without bound.
  Span use(const Token& alias) {
    const auto found = bodies_.find(alias.text);
    if (found == bodies_.end()) {
      error(alias.offset, str("alias ", quote(alias.text), " is not defined"));
    }
    spend(found->second.end - found->second.begin);
    return found->second;
  }

  /// The hexadecimal digits of the resource that `key` names, without the alignment that leads them.
  std::string_view resource(const Token& key) {
    constexpr std::size_t lead = std::string_view("\"0x04000000").size();
    const auto found = resources_.find(unquote(key));
    if (found == resources_.end()) {
      error(key.offset, str("the data of resource ", quote(unquote(key)), " is not in the file"));
    }
    const std::string_view blob = found->second.text;
    if (!blob.starts_with("\"0x") || blob.size() <= lead) {
      error(found->second.offset, "a resource must be in hexadecimal and start with its alignment");
    }
    spend(blob.size());
    return blob.substr(lead, blob.size() - lead - 1);
  }

  /// The text on one line, with aliases and resources written out so that it stands alone.
  std::string spell(Span span) {
    std::string out;
    spell(span, out);
    return out;
  }

  [[nodiscard]] Nesting nest() { return {depth_, *this}; }

  /// Counts text that a short reference stands for.
  void spend(std::size_t bytes) {
    if (bytes > budget_) {
      error(offset(), "aliases and resources expand past the limit for a file of this size",
            Error::Kind::limit);
    }
    budget_ -= bytes;
  }

 private:
  void spell(Span span, std::string& out) {
    const Nesting level = nest();
    for (Lexer in = from(span.begin); in.offset() < span.end;) {
      out += in.offset() != in.taken_end() ? " " : "";
      const Token token = in.take();
      if (is_alias(token) && !in.at("<") && bodies_.contains(token.text)) {
        spell(use(token), out);
      } else if (token.text == "dense_resource" && in.accept("<")) {
        out += str("dense<\"0x", resource(in.take()), '"');
      } else {
        out += token.text;
      }
    }
  }

  /// Nested `key: {...}` and `key: value`. Only the builtin dialect's values matter.
  void metadata(std::string_view close, bool builtin = false) {
    const Nesting level = nest();
    list_until(close, [&] {
      const std::string key = unquote(take());
      expect(":");
      if (accept("{")) {
        metadata("}", key == "builtin");
      } else if (const Token value = take(); builtin) {
        resources_.insert_or_assign(key, value);
      }
    });
  }

  std::vector<Token> definitions_;
  std::unordered_map<std::string_view, Span> bodies_;
  std::unordered_map<std::string, Token> resources_;
  std::size_t budget_;
  std::int64_t depth_ = 0;
};

}  // namespace graft::detail::mlir
