#include "harness/clocks/warp/shared_page.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <thread>

#include <fmt/format.h>

#include "core/base/descriptor_path.hpp"

namespace brownout {
std::span<const std::pair<std::string_view, std::string_view>> warp_shim_files();
}

namespace brownout::warp {
namespace {

using namespace std::chrono_literals;

/// The size is sealed, so that no subject can pull mapped memory from under the others.
Descriptor make_memory(std::string_view name, std::string_view bytes, std::size_t size, int seals) {
  Descriptor memory{memfd_create(std::string{name}.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  if (!memory || write(memory.number(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
      ftruncate(memory.number(), static_cast<off_t>(size)) != 0 ||
      fcntl(memory.number(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | seals) != 0) {
    fail_to("make shared memory");
  }
  return memory;
}

const Descriptor& shim_memory() {
  const std::string_view bytes = warp_shim_files().front().second;
  static const Descriptor shim = make_memory("brownout-shim", bytes, bytes.size(), F_SEAL_WRITE);
  return shim;
}

Descriptor make_file(const std::filesystem::path& path, std::string_view bytes, std::size_t size,
                     mode_t mode) {
  Descriptor file{open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode)};
  if (!file || write(file.number(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
      ftruncate(file.number(), static_cast<off_t>(size)) != 0 || fchmod(file.number(), mode) != 0) {
    fail_to("write " + path.string());
  }
  return file;
}

std::string shim_file_in(const std::filesystem::path& folder) {
  const std::string_view bytes = warp_shim_files().front().second;
  const auto path = folder / "brownout-shim.so";
  make_file(path, bytes, bytes.size(), 0555);
  return path;
}

void write_path(const std::string& path, std::span<char> into) { path.copy(into.data(), into.size() - 1); }

void append_item(std::string& list, std::string_view item) {
  list.append(list.empty() ? "" : ":").append(item);
}

}  // namespace

SharedPage::SharedPage(const std::filesystem::path& folder)
    : memory_{folder.empty() ? make_memory(page_name, "", sizeof(warp_page), 0)
                             : make_file(folder / page_name, "", sizeof(warp_page), 0666)} {
  const std::string shim = folder.empty() ? descriptor_path(shim_memory().number()) : shim_file_in(folder);
  struct stat space{};
  if (stat("/proc/self/ns/pid", &space) != 0) fail_to("read /proc/self/ns/pid");
  void* memory = mmap(nullptr, sizeof(warp_page), PROT_READ | PROT_WRITE, MAP_SHARED, memory_.number(), 0);
  if (memory == MAP_FAILED) fail_to("map shared memory");
  page_ = static_cast<warp_page*>(memory);
  page_->magic = WARP_MAGIC;
  page_->pid_namespace = space.st_ino;
  write_path(shim, page_->shim_path);
  write_path(folder.empty() ? descriptor_path(memory_.number()) : (folder / page_name).string(),
             page_->page_path);
}

SharedPage::~SharedPage() { munmap(page_, sizeof(warp_page)); }

Moment SharedPage::now() const { return std::chrono::steady_clock::now().time_since_epoch() + skipped(); }

Duration SharedPage::skipped() const {
  return std::clamp(Duration{WARP_LOAD(page_->offset)}, skipped_, skipped_ + offered_);
}

void SharedPage::offer_alone(warp_wait& wait, Moment until) {
  offered_ = std::max(until - now(), Duration{});
  WARP_STORE(wait.alone_until, until.count());
}

/// The time that a file would be given now.
std::int64_t SharedPage::file_stamp() const {
  struct stat status{};
  if (futimens(memory_.number(), nullptr) != 0 || fstat(memory_.number(), &status) != 0) {
    fail_to("read the clock of the file system");
  }
  return status.st_mtim.tv_sec * WARP_SECOND + status.st_mtim.tv_nsec;
}

/// From Linux 6.13 two stamps in a row differ, and part the files before from those after. Until then a
/// stamp lasts a tick. A run waits that out for its first long jumps; later the shim vetoes where in doubt.
warp_jump SharedPage::stamp_jump(Duration span) {
  warp_jump jump{.before = file_stamp()};
  jump.after = file_stamp();
  if (jump.after == jump.before && span > 50ms && ticks_to_spend_ > 0) {
    --ticks_to_spend_;
    for (int wait = 0; wait < 24 && jump.after == jump.before; ++wait) {
      std::this_thread::sleep_for(500us);
      jump.after = file_stamp();
    }
  }
  return jump;
}

void SharedPage::jump_to(Moment target) {
  skipped_ = skipped();
  offered_ = {};
  warp_jump jump = stamp_jump(target - now());
  skipped_ += std::max(target - now(), Duration{});
  WARP_STORE(page_->offset, skipped_.count());
  if (jumps_ == warp_max_jumps) return;
  jump.offset = skipped_.count();
  page_->jumps[jumps_] = jump;
  WARP_STORE(page_->jumps_used, ++jumps_);
}

void SharedPage::prepare(std::map<std::string, std::string>& environment) const {
  // Last, so that the user's own libraries see every call, and reach the shim as they would reach libc.
  append_item(environment["LD_PRELOAD"], page_->shim_path);
  // A program built with AddressSanitizer would otherwise refuse to start behind a preloaded library.
  append_item(environment["ASAN_OPTIONS"], "verify_asan_link_order=0");
  // Since Go 1.24 a server listens with Multipath TCP, whose queues the kernel does not show as it shows
  // TCP's. The last setting counts, so the user's own wins.
  std::string& go_settings = environment["GODEBUG"];
  go_settings.insert(0, go_settings.empty() ? "multipathtcp=0" : "multipathtcp=0,");
  environment[WARP_PAGE_VARIABLE] = page_->page_path;
}

std::optional<std::string> SharedPage::veto() const {
  if (WARP_LOAD(page_->veto_state) != warp_waiting) return std::nullopt;
  return std::string{page_->veto, strnlen(page_->veto, sizeof page_->veto)};
}

}  // namespace brownout::warp
