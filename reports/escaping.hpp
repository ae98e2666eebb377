#pragma once

#include <string>
#include <string_view>

#include "core/base/text.hpp"

// Text from users and subjects, escaped for each format.
namespace brownout {

/// `escape_controls_keeping_lines`, for the text or a double-quoted attribute of HTML or XML.
std::string escape_markup(std::string_view text);

/// `escape_controls`, for a paragraph, heading or table cell of GitHub's Markdown.
std::string escape_markdown(std::string_view text);

/// For the message of a GitHub Actions workflow command, and for one of its properties.
std::string escape_workflow_message(std::string_view text);
std::string escape_workflow_property(std::string_view text);

}  // namespace brownout
