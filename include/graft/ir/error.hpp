// The library's one exception type, and the helpers that word and throw it.
#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace graft {

/// What went wrong, and where. Visible, so that it can be caught across shared libraries.
class [[gnu::visibility("default")]] Error : public std::runtime_error {
 public:
  /// Whose fault it is.
  enum class Kind : std::uint8_t {
    invalid,      ///< The input is malformed or ill-typed.
    unsupported,  ///< The input is fine, but this step cannot handle it. A rule that throws it declines.
    overflow,     ///< An integer overflowed where the dialect leaves the result unpredictable.
    limit,        ///< A stated limit or budget was passed.
  };

  /// `place` is a node, a file with a line and column, or a file with a byte offset.
  [[gnu::cold, gnu::noinline]] Error(Kind kind, std::string cause, std::string place = {})
      : std::runtime_error(place.empty() ? cause : place + ": " + cause),
        kind_(kind),
        cause_(std::move(cause)),
        place_(std::move(place)) {}

  // Out of line, or every handler would repeat them.
  [[gnu::noinline]] Error(const Error&) = default;
  [[gnu::noinline]] Error& operator=(const Error&) = default;
  [[gnu::noinline]] ~Error() override = default;

  /// As given. `what()` is the place and then the cause.
  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const std::string& cause() const { return cause_; }
  [[nodiscard]] const std::string& place() const { return place_; }

  /// The same error at `place`, unless it already has one: the innermost place is the most exact.
  [[nodiscard, gnu::cold, gnu::noinline]] Error at(std::string place) const {
    return place_.empty() ? Error(kind_, cause_, std::move(place)) : *this;
  }

 private:
  Kind kind_;
  std::string cause_;
  std::string place_;
};

namespace detail {

template <class T>
concept Number = std::integral<T> || std::floating_point<T>;

template <class T>
concept Chars = std::is_same_v<T, char[sizeof(T)]>;

template <class T>
concept HasText = requires(const T& part) { to_string(part); };

/// Anything that `str` can print.
template <class T>
concept Printable = Chars<T> || Number<T> || HasText<T> || std::convertible_to<const T&, std::string_view> ||
                    std::same_as<T, std::vector<std::int64_t>>;

/// The one place where a string grows, which is much code wherever it is inlined.
[[gnu::noinline]] inline void append_text(std::string& out, std::string_view text) { out += text; }

template <Printable T>
[[gnu::noinline]] void append(std::string& out, const T& part) {
  if constexpr (std::same_as<T, bool>) {
    append_text(out, part ? "true" : "false");
  } else if constexpr (std::same_as<T, char>) {
    append_text(out, {&part, 1});
  } else if constexpr (Number<T>) {
    char digits[32];
    const char* end = std::to_chars(digits, digits + sizeof digits, part).ptr;
    append_text(out, {digits, static_cast<std::size_t>(end - digits)});
  } else if constexpr (HasText<T>) {
    append_text(out, to_string(part));
  } else if constexpr (std::convertible_to<const T&, std::string_view>) {
    append_text(out, part);
  } else {
    append_text(out, "[");
    for (std::size_t i = 0; i < part.size(); ++i) {
      append_text(out, i == 0 ? "" : ", ");
      append(out, part[i]);
    }
    append_text(out, "]");
  }
}

/// A part with its type erased, so that all messages share the code that joins and throws them.
struct Piece {
  /// String literals of every length share this one.
  explicit Piece(const char* text) : part(text), append_to(&append_chars) {}
  template <Printable T>
  explicit Piece(const T& given) : part(static_cast<const void*>(&given)), append_to(&append_as<T>) {}

  const void* part;
  void (*append_to)(std::string&, const void*);

 private:
  static void append_chars(std::string& out, const void* text) {
    append_text(out, static_cast<const char*>(text));
  }
  template <Printable T>
  static void append_as(std::string& out, const void* given) {
    append(out, *static_cast<const T*>(given));
  }
};

[[gnu::noinline]] inline std::string join_pieces(std::initializer_list<Piece> pieces) {
  std::string out;
  for (const Piece& piece : pieces) {
    piece.append_to(out, piece.part);
  }
  return out;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void raise_pieces(Error::Kind kind,
                                                                std::initializer_list<Piece> pieces) {
  throw Error(kind, join_pieces(pieces));
}

}  // namespace detail

/// Joins text, numbers, lists of integers and anything with a `to_string`.
template <detail::Printable... Parts>
std::string str(const Parts&... parts) {
  return detail::join_pieces({detail::Piece(parts)...});
}

/// Throws an error of the given kind.
template <detail::Printable... Parts>
[[noreturn]] void fail(Error::Kind kind, const Parts&... cause) {
  detail::raise_pieces(kind, {detail::Piece(cause)...});
}

/// Throws because the input is invalid.
template <detail::Printable... Parts>
[[noreturn]] void fail(const Parts&... cause) {
  detail::raise_pieces(Error::Kind::invalid, {detail::Piece(cause)...});
}

/// Throws because the input is valid but out of reach. Inside a rule, this declines the match.
template <detail::Printable... Parts>
[[noreturn]] void decline(const Parts&... reason) {
  detail::raise_pieces(Error::Kind::unsupported, {detail::Piece(reason)...});
}

/// Fails unless `condition` holds. The message is only put together when it does not.
template <detail::Printable... Parts>
void require(bool condition, const Parts&... cause) {
  if (!condition) [[unlikely]] {
    detail::raise_pieces(Error::Kind::invalid, {detail::Piece(cause)...});
  }
}

namespace detail {

/// One character of UTF-8.
struct Character {
  char32_t code = 0;
  std::size_t size = 0;  ///< In bytes; 0 if they are not UTF-8, as overlong forms and surrogates are not.

  /// Whether it can move the cursor, start an escape sequence, or change the direction of what follows.
  [[nodiscard]] constexpr bool is_control() const {
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x61C || code == 0x200E ||
           code == 0x200F || (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  }
};

/// `bytes` must not be empty.
constexpr Character first_character(std::string_view bytes) {
  const char32_t lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) {
    return {lead, 1};
  }
  const std::size_t size = lead < 0xE0 ? 2 : (lead < 0xF0 ? 3 : 4);
  if (lead < 0xC2 || lead > 0xF4 || bytes.size() < size) {
    return {};
  }
  char32_t code = lead & (0x7FU >> size);
  for (const char c : bytes.substr(1, size - 1)) {
    const char32_t byte = static_cast<unsigned char>(c);
    if ((byte & 0xC0U) != 0x80) {
      return {};
    }
    code = (code << 6U) | (byte & 0x3FU);
  }
  const char32_t least = size == 2 ? 0x80 : (size == 3 ? 0x800 : 0x10000);
  return code < least || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF) ? Character{}
                                                                               : Character{code, size};
}

/// The last `count` hexadecimal digits of `bits`.
inline std::string hex_text(std::uint64_t bits, std::size_t count) {
  std::string out(count, '0');
  for (; count > 0; bits >>= 4U) {
    out[--count] = "0123456789ABCDEF"[bits & 15U];
  }
  return out;
}

/// Text from a model, with `\xNN` for each byte of a control character and each that is not UTF-8. So it can
/// neither forge a line nor command a terminal.
[[gnu::cold, gnu::noinline]] inline std::string escaped(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const Character next = first_character(text);
    const bool is_plain = next.size != 0 && !next.is_control();
    append_text(out, is_plain ? text.substr(0, next.size)
                              : str("\\x", hex_text(static_cast<unsigned char>(text[0]), 2)));
    text.remove_prefix(is_plain ? next.size : 1);
  }
  return out;
}

/// A name from a model, escaped and in quotes. This is for one that the user may have to type.
[[gnu::cold, gnu::noinline]] inline std::string quote_whole(std::string_view name) {
  return str('\'', escaped(name), '\'');
}

/// The same, but a long name is cut. TFLite joins the names of fused ops with ';', and the first says most.
/// A hash stands for the rest, so that places still tell nodes apart.
[[gnu::cold, gnu::noinline]] inline std::string quote(std::string_view name) {
  constexpr std::size_t always_whole = 80;
  constexpr std::size_t most_kept = 160;
  constexpr std::size_t digits = 12;
  const std::size_t joint = name.substr(0, most_kept).find(';');
  std::size_t kept = joint == std::string_view::npos ? most_kept : joint + 1;
  if (name.size() <= always_whole || name.size() <= kept + (2 * digits)) {
    return quote_whole(name);
  }
  while (kept > 0 && (static_cast<unsigned char>(name[kept]) & 0xC0U) == 0x80) {
    --kept;  // To the start of a character.
  }
  std::uint64_t hash = 0xCBF29CE484222325U;  // FNV-1a.
  for (const char c : name) {
    hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3U;
  }
  return quote_whole(str(name.substr(0, kept), "...#", hex_text(hash, digits)));
}

}  // namespace detail
}  // namespace graft
