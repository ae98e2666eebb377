#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Names, paths and output come from users and subjects. These functions keep them text wherever they go.
namespace brownout {

/// `text` with U+FFFD for each byte that is not part of a well-formed UTF-8 character.
std::string valid_utf8(std::string_view text);

/// One line of valid UTF-8. Control characters, invalid bytes and marks that reorder text are spelled out,
/// as in `\n`, `\x1b` and `\u202e`.
std::string escape_controls(std::string_view text);

/// The same, but line breaks and tabs stay.
std::string escape_controls_keeping_lines(std::string_view text);

/// `escape_controls`, and nothing that a CI runner reading the log would take for a command to itself.
std::string escape_terminal(std::string_view text);

/// One word of a command that is shown: on one line, and the same word when it is pasted into bash or zsh.
std::string pasteable_word(std::string_view word);

/// At most `bytes` of the beginning of `text`, cut between characters, and "…" if there was more.
std::string clip(std::string_view text, std::size_t bytes);

/// The same, but cut between lines, since a part of a command is another command.
std::string clip_lines(std::string_view text, std::size_t bytes);

/// The same, but it keeps both ends and says how much is missing between them.
std::string clip_middle(std::string_view text, std::size_t bytes);

/// The lines of `text`, without their ends, and without empty ones at the end.
std::vector<std::string_view> lines_of(std::string_view text);

/// Equal for texts that differ only in letter case, or in such things as a no-break space for a space.
std::string folded(std::string_view text);

/// A digest of its words, without those that are short or have a digit, as ids and numbers do.
std::uint64_t gist_of_words(std::string_view text, std::size_t shortest = 1);

/// How many columns of a terminal `text` fills, near enough to line up a table.
std::size_t columns_of(std::string_view text);

}  // namespace brownout
