#include "harness/process/socket_owner.hpp"

#include <filesystem>
#include <fstream>
#include <set>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/clocks/warp/go/go_programs.hpp"

namespace brownout {
namespace {

bool has_entry(const std::filesystem::path& file, char separator, std::string_view ending) {
  std::ifstream entries(file);
  for (std::string entry; std::getline(entries, entry, separator);) {
    if (entry.ends_with(ending)) return true;
  }
  return false;
}

/// As the links in /proc/PID/fd name them.
std::set<std::string> sockets_with_port(const std::filesystem::path& process, std::uint16_t port) {
  constexpr std::size_t local_address = 1;
  constexpr std::size_t inode = 9;
  std::set<std::string> sockets;
  for (const auto* table : {"net/tcp", "net/tcp6"}) {
    std::ifstream rows(process / table);
    for (std::string row; std::getline(rows, row);) {
      const auto fields = split(row, ' ');
      if (fields.size() > inode && fields[local_address].ends_with(fmt::format(":{:04X}", port)))
        sockets.insert(fmt::format("socket:[{}]", fields[inode]));
    }
  }
  return sockets;
}

bool holds_port(const std::filesystem::path& process, std::uint16_t port) {
  const auto sockets = sockets_with_port(process, port);
  std::error_code gone;
  for (std::filesystem::directory_iterator link(process / "fd", gone), end; link != end;
       link.increment(gone)) {
    if (sockets.contains(std::filesystem::read_symlink(*link, gone))) return true;
  }
  return false;
}

}  // namespace

std::optional<pid_t> owner_of_port(std::uint16_t port, const std::function<bool(pid_t)>& is_candidate) {
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (is_digits(name) && is_candidate(std::stoi(name)) && holds_port(entry, port)) return std::stoi(name);
  }
  return std::nullopt;
}

std::function<bool(pid_t)> has_in_environment(std::string mark) {
  return [mark = std::move(mark)](pid_t process) {
    return has_entry(fmt::format("/proc/{}/environ", process), '\0', mark);
  };
}

bool dumps_stacks_on_sigquit(pid_t process) {
  const std::filesystem::path folder = fmt::format("/proc/{}", process);
  return warp::is_go_program(folder / "exe") || has_entry(folder / "maps", '\n', "/libjvm.so");
}

}  // namespace brownout
