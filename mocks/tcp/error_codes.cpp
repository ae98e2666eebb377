#include "mocks/tcp/error_codes.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/base/strings.hpp"

namespace brownout {
namespace {

using enum ErrorCode::Answers;
constexpr bool ends_connection = true;

// Some drivers go by the words, so they are the servers' own.
constexpr auto error_codes = std::to_array<ErrorCode>({
    {"25006", Dialect::postgres, write_before_commit,
     "cannot execute this statement in a read-only transaction"},
    {"40001", Dialect::postgres, write, "could not serialize access due to concurrent update"},
    {"40P01", Dialect::postgres, write, "deadlock detected"},
    {"53100", Dialect::postgres, write, "could not extend file: No space left on device"},
    {"53200", Dialect::postgres, work, "out of memory"},
    {"53300", Dialect::postgres, sign_in, "sorry, too many clients already", ends_connection},
    {"55P03", Dialect::postgres, work, "canceling statement due to lock timeout"},
    {"57014", Dialect::postgres, work, "canceling statement due to statement timeout"},
    {"57P01", Dialect::postgres, anything, "terminating connection due to administrator command",
     ends_connection},
    {"57P03", Dialect::postgres, sign_in, "the database system is starting up", ends_connection},
    {"BUSY", Dialect::redis, anything, "Redis is busy running a script."},
    {"CLUSTERDOWN", Dialect::redis, work, "The cluster is down"},
    {"ERR", Dialect::redis, work, "injected by brownout"},
    {"LOADING", Dialect::redis, work, "Redis is loading the dataset in memory"},
    {"MASTERDOWN", Dialect::redis, work,
     "Link with MASTER is down and replica-serve-stale-data is set to 'no'."},
    {"MAXCLIENTS", Dialect::redis, anything, "max number of clients reached", ends_connection},
    {"MISCONF", Dialect::redis, write,
     "Redis is configured to save RDB snapshots, but cannot persist to disk."},
    {"NOREPLICAS", Dialect::redis, write, "Not enough good replicas to write."},
    {"NOSCRIPT", Dialect::redis, write, "No matching script. Please use EVAL."},
    {"OOM", Dialect::redis, write, "command not allowed when used memory > 'maxmemory'."},
    {"READONLY", Dialect::redis, write, "You can't write against a read only replica."},
    {"TRYAGAIN", Dialect::redis, work, "Multiple keys request during rehashing of slot"},
});

constexpr ErrorCode other_sqlstate{"", Dialect::postgres, work, "injected by brownout"};

}  // namespace

bool ErrorCode::answers(const SentBytes& sent) const {
  if (sent.dialect != dialect) return false;
  if (what == sign_in) return sent.purpose == Purpose::sign_in;
  if (what == work) return sent.purpose >= Purpose::read;
  return what == anything || (sent.may_write() && (what == write || !sent.ends_transaction));
}

const ErrorCode* find_error_code(std::string_view code) {
  const auto* known = std::ranges::find(error_codes, code, &ErrorCode::code);
  if (known != error_codes.end()) return known;
  const bool is_sqlstate = code.size() == 5 && has_digit(code) &&
                           std::ranges::all_of(code, [](unsigned char c) { return std::isalnum(c) != 0; });
  return is_sqlstate ? &other_sqlstate : nullptr;
}

}  // namespace brownout
