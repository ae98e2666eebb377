#pragma once

#include <set>
#include <string>
#include <string_view>

#include "core/model/left_files.hpp"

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
std::set<std::string> patterns_in(const LeftFiles& left);

/// As a message names it: "the server's orders/1.json".
std::string describe(const LeftFile& file);

bool is_text(std::string_view bytes);

}  // namespace brownout
