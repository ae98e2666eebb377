#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

// Follows a connection to a database just far enough to know what is asked, and when the server is done.
namespace brownout {

/// What a piece of a client's bytes holds.
struct Said {
  std::vector<std::string> statements;  ///< the beginning of each
  std::vector<std::string> passwords;
  bool signs_in = false;
  bool is_goodbye = false;  ///< no answer will come
};

/// Where the protocol does not tell, only the server's silence does.
enum class ServerActivity { idle, working, unknown };

class Dialogue {
 public:
  virtual ~Dialogue() = default;

  virtual Said client_sent(std::string_view bytes) = 0;
  virtual void server_sent(std::string_view bytes) = 0;
  virtual ServerActivity server_state() const = 0;
  /// Whether the client depends on time passing at the server, as for a lock to expire.
  virtual bool needs_servers_clock() const = 0;
  virtual bool is_known() const { return true; }
};

/// These two are null unless a client's first bytes are of their protocol.
std::unique_ptr<Dialogue> postgres_dialogue(std::string_view first_bytes);
std::unique_ptr<Dialogue> redis_dialogue(std::string_view first_bytes);
std::unique_ptr<Dialogue> unknown_dialogue();

}  // namespace brownout
