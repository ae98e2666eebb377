#pragma once

#include <concepts>
#include <type_traits>

namespace brownout::json_fields {

enum class As {
  plain,
  required,       ///< the reader refuses an object without it
  null_if_none,   ///< null stands for 0 or an empty string
  if_present,     ///< an empty optional or list has no key, nor has false
  hex,            ///< sixteen digits in a string, because many readers keep numbers in a double
  json,           ///< the string holds a JSON object, which is written as one
  bytes,          ///< the string need not be text, so it is percent-encoded
  only_in_trace,  ///< results do not have it
};

/// `Struct`, const for the writer or not for the reader.
template <class T, class Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

}  // namespace brownout::json_fields
