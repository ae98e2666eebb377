#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/json_fields.hpp"

// Where each value of results.json goes while it is parsed. Filling the structs straight from the parser's
// events spares a tree that would be several times the size of the file.
namespace brownout::json_slots {

using json_fields::As;

enum class Kind { null, boolean, number, string, list, object };

/// A value, or the opening of a list or an object.
struct Token {
  Kind kind;
  std::string_view text;
};

/// A value is not what its place calls for. The reader adds the place.
struct Mismatch : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Which of an object's keys were seen, by their place in its `fields`.
using KeySet = std::uint64_t;

/// A reference to a member of any type. An empty one discards what it is given.
struct Slot {
  void* target = nullptr;
  As as = As::plain;
  /// Stores a value. For a list or an object, returns the slot that takes what is inside.
  Slot (*take)(const Slot&, Token) = nullptr;
  Slot (*child)(const Slot&, std::string_view key, std::size_t index, KeySet& seen) = nullptr;
  void (*close)(const Slot&, std::size_t size, KeySet seen) = nullptr;
};

template <class T>
Slot slot_for(T& value, As as);

inline void expect(bool holds, std::string_view what) {
  if (!holds) throw Mismatch{fmt::format("expected {}", what)};
}

template <class Number>
bool parse_number(std::string_view text, Number& value, auto... base) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  return error == std::errc{} && end == text.end();
}

inline void store(bool& value, Token token, As /*as*/) {
  expect(token.kind == Kind::boolean, "true or false");
  value = token.text == "true";
}

inline void store(int& value, Token token, As as) {
  if (token.kind == Kind::null && as == As::null_if_none) return;
  expect(token.kind == Kind::number && parse_number(token.text, value) && value >= 0,
         "a whole number from 0 to 2147483647");
}

inline void store(std::uint64_t& value, Token token, As as) {
  if (as == As::hex) {
    expect(token.kind == Kind::string && parse_number(token.text, value, 16), "a digest in hexadecimal");
  } else {
    expect(token.kind == Kind::number && parse_number(token.text, value), "a whole number from 0 up");
  }
}

inline void store(double& value, Token token, As /*as*/) {
  if (token.kind == Kind::null) return;  // what the writer makes of a figure that is not finite
  expect(token.kind == Kind::number && parse_number(token.text, value), "a number");
}

inline void store(Duration& value, Token token, As /*as*/) {
  double milliseconds = 0;
  expect(token.kind == Kind::number && parse_number(token.text, milliseconds), "a time in milliseconds");
  const double bound = to_milliseconds(forever);
  double whole = 0;  // apart from its fraction, so that it stays exact however large
  const double fraction = std::modf(std::clamp(milliseconds, -bound, bound), &whole);
  value = std::chrono::milliseconds{std::llround(whole)} + Duration{std::llround(fraction * 1e6)};
}

inline void store(std::string& value, Token token, As as) {
  if (token.kind == Kind::null && as == As::null_if_none) return;
  expect(token.kind == Kind::string, as == As::json ? "an object" : "a string");
  value = token.text;
}

template <class Enum>
  requires std::is_enum_v<Enum>
void store(Enum& value, Token token, As /*as*/) {
  const auto& names = json_fields::names_of(value);
  const auto found = std::ranges::find(names, token.text);
  if (token.kind != Kind::string || found == names.end()) {
    throw Mismatch{fmt::format("expected one of {}", fmt::join(names, ", "))};
  }
  value = static_cast<Enum>(found - names.begin());
}

template <class T>
concept List = std::ranges::range<T> && !std::same_as<T, std::string>;

template <class T>
concept Growing = requires(T& list) { list.emplace_back(); };

template <class T>
T& fill(std::optional<T>& value) {
  return value.emplace();
}

template <class T>
T& fill(std::shared_ptr<T>& value) {
  return *(value = std::make_shared<T>());
}

template <class T>
Slot take(const Slot& slot, Token token) {
  T& value = *static_cast<T*>(slot.target);
  if constexpr (json_fields::Nullable<T>) {
    if (token.kind == Kind::null) return {};
    const Slot inner = slot_for(fill(value), slot.as);
    return inner.take(inner, token);
  } else if constexpr (List<T>) {
    expect(token.kind == Kind::list, "a list");
  } else if constexpr (json_fields::Described<T>) {
    expect(token.kind == Kind::object, "an object");
  } else {
    store(value, token, slot.as);
  }
  return slot;
}

template <List T>
Slot next_element(const Slot& slot, std::string_view /*key*/, std::size_t index, KeySet& /*seen*/) {
  T& list = *static_cast<T*>(slot.target);
  if constexpr (Growing<T>) {
    return slot_for(list.emplace_back(), slot.as);
  } else {
    return index < list.size() ? slot_for(list[index], slot.as) : Slot{};
  }
}

template <List T>
void close_list(const Slot& slot, std::size_t size, KeySet /*seen*/) {
  const std::size_t wanted = static_cast<T*>(slot.target)->size();
  if (size != wanted) throw Mismatch{fmt::format("expected a list of {}", wanted)};
}

/// An unknown key gets an empty slot: a later release may add keys to format 1.
template <class T>
Slot find_member(const Slot& slot, std::string_view key, std::size_t /*index*/, KeySet& seen) {
  Slot found;
  KeySet bit = 1;
  json_fields::fields(*static_cast<T*>(slot.target),
                      [&](std::string_view name, auto& member, As as = As::plain) {
                        if (name == key) {
                          if ((seen & bit) != 0) throw Mismatch{"the key is there twice"};
                          seen |= bit;
                          found = slot_for(member, as);
                        }
                        bit <<= 1U;
                      });
  return found;
}

template <class T>
void close_object(const Slot& slot, std::size_t /*size*/, KeySet seen) {
  json_fields::fields(*static_cast<T*>(slot.target),
                      [&](std::string_view name, auto& /*member*/, As as = As::plain) {
                        if (as == As::required && (seen & 1U) == 0)
                          throw Mismatch{fmt::format("\"{}\" is missing", name)};
                        seen >>= 1U;
                      });
}

template <class T>
Slot slot_for(T& value, As as) {
  if constexpr (List<T>) {
    return {&value, as, take<T>, next_element<T>, close_list<T>};
  } else if constexpr (json_fields::Described<T>) {
    return {&value, as, take<T>, find_member<T>, close_object<T>};
  } else {
    return {&value, as, take<T>};
  }
}

}  // namespace brownout::json_slots
