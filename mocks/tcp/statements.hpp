#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/model/exchange_detail.hpp"
#include "mocks/tcp/dialogue.hpp"

// The words of SQL and of Redis. Only words of a fixed list leave here, so no password can.
namespace brownout {

struct NamedBytes {
  std::string name;  ///< "COMMIT", or else "SIGN-IN" or "BYTES"
  SentBytes sent;
};

/// By the weightiest of its statements.
NamedBytes name_bytes(const Said& said, std::string_view bytes);

/// Adds the beginning of each stretch of text between the characters that `ends_statement` picks.
void add_statements(std::string_view text, bool (*ends_statement)(char),
                    std::vector<std::string>& statements);

/// Whether SQL adds to the server's time of day or compares with it, as leases and delayed jobs do.
bool reckons_with_now(std::string_view sql);

}  // namespace brownout
