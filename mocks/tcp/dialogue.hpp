#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mocks/http/delivery.hpp"
#include "mocks/tcp/statements.hpp"

// Follows a connection to a database just far enough to know what is asked, and when that is answered.
namespace brownout {

/// What a client sends for one answer, however that falls into packets. A long one comes in parts.
struct Said {
  std::string bytes;
  std::vector<Statement> statements;
  std::string prepared;       ///< the SQL that it runs by a name
  std::uint64_t content = 0;  ///< a digest of what it asks, without such names; 0 for that of its bytes
  std::vector<std::string> passwords;
  int answers = 0;         ///< that the server owes for it. With none, whatever it sends next is the answer
  bool continues = false;  ///< it goes with what was said before, if that has no answer yet
  bool is_partial = false;
  bool signs_in = false;
  bool only_prepares = false;
  bool is_formality = false;  ///< no part of the work, as is a wish for encryption
  bool is_goodbye = false;    ///< no answer will come
  bool listens = false;       ///< the server may now tell it of what others do
  /// The server keeps it waiting until there is something to give, for so long at most.
  std::optional<Duration> blocks;
  std::string cancels;  ///< the key of another connection, whose statement is to be stopped
};

/// The end of an answer.
struct Heard {
  std::size_t end = 0;  ///< within the latest bytes
  bool is_error = false;
  std::uint64_t digest = 0;  ///< of its beginning; 0 if nothing was found or changed
  std::string value;         ///< the first in it, if that is short
};

/// How a client is given an error that the server never made.
struct Refusal {
  std::string answer;
  std::string to_server;  ///< leaves the connection as that error would. It gets one answer
};

class Dialogue {
 public:
  virtual ~Dialogue() = default;

  virtual std::vector<Said> client_sent(std::string_view bytes) = 0;
  virtual std::vector<Heard> server_sent(std::string_view bytes) = 0;
  virtual Dialect dialect() const = 0;
  /// What follows cannot be read, as under TLS. It keeps none of the client's bytes back.
  virtual bool is_lost() const { return false; }
  /// Whether the client depends on time passing at the server, as for a lock to expire.
  virtual bool needs_servers_clock() const = 0;

  /// All that was said before has been answered.
  virtual Refusal refusal_of(const Said& /*said*/, const ServerError& /*error*/,
                             bool /*in_transaction*/) const {
    return {};
  }
  /// Asks the server how long a statement may take. Empty if it has no such limit.
  virtual std::string timeout_question() const { return ""; }
  /// By which another connection cancels this one's statement.
  virtual std::string cancel_key() const { return ""; }
  /// Asks for the name of this connection. And what another sends to end its wait, as its timeout would.
  virtual std::string name_question() const { return ""; }
  virtual std::string end_of_wait(std::string_view /*name*/) const { return ""; }
};

/// These two are null unless a client's first bytes are of their protocol.
std::unique_ptr<Dialogue> postgres_dialogue(std::string_view first_bytes);
std::unique_ptr<Dialogue> redis_dialogue(std::string_view first_bytes);
std::unique_ptr<Dialogue> unknown_dialogue();

}  // namespace brownout
