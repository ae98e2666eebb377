#pragma once

#include <string>
#include <string_view>

// What a file is likely to be for, by the conventions that programs share.
namespace brownout {

/// From the likeliest to be a result.
enum class FileRole {
  work,
  hidden,  ///< under a name with a dot in HOME, where programs both install things and keep notes
  cache,   ///< or temporary
  log,
};

FileRole role_of(std::string_view path);

/// With a star for each name that looks like a number or an id: "orders/*.json".
std::string pattern_of(std::string_view path);

bool is_text(std::string_view bytes);

}  // namespace brownout
