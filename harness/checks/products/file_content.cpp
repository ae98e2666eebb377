#include "harness/checks/products/file_content.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "core/base/random.hpp"
#include "core/identity/decompress.hpp"
#include "harness/checks/products/file_roles.hpp"

namespace brownout {
namespace {

constexpr std::size_t most_content = 4 << 20;

using Database = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;
using Query = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

Query prepare(const Database& database, const char* sql) {
  sqlite3_stmt* query = nullptr;
  sqlite3_prepare_v2(database.get(), sql, -1, &query, nullptr);
  return {query, sqlite3_finalize};
}

/// On one line. A blob stands there by its digest.
std::string cell_of(const Query& query, int column) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(query.get(), column));
  std::string cell(bytes, bytes + sqlite3_column_bytes(query.get(), column));
  std::ranges::replace(cell, '\n', ' ');
  return is_text(cell) ? cell : std::to_string(digest(cell));
}

bool add_rows(const Query& query, std::string& rows) {
  int status = SQLITE_OK;
  while (rows.size() <= most_content && (status = sqlite3_step(query.get())) == SQLITE_ROW) {
    for (int column = 0; column < sqlite3_column_count(query.get()); ++column)
      rows.append(column == 0 ? "" : "|").append(cell_of(query, column));
    rows += '\n';
  }
  return status == SQLITE_DONE;
}

std::optional<std::string> rows_in(std::string image) {
  // In memory there is no write-ahead log, and these two bytes would ask for one.
  constexpr std::size_t format_versions = 18;
  image.replace(format_versions, 2, 2, '\1');
  sqlite3* opened = nullptr;
  sqlite3_open(":memory:", &opened);
  const Database database(opened, sqlite3_close);
  sqlite3_exec(opened, "PRAGMA trusted_schema = OFF", nullptr, nullptr, nullptr);
  sqlite3_deserialize(opened, "main", reinterpret_cast<unsigned char*>(image.data()), std::ssize(image),
                      std::ssize(image), SQLITE_DESERIALIZE_READONLY);
  // Its own tables hold counters, and a virtual one has no page.
  const Query selects =
      prepare(database, R"(SELECT format('SELECT %Q, * FROM "%w"', name, name) FROM sqlite_schema
      WHERE type = 'table' AND rootpage > 0 AND name NOT GLOB 'sqlite_*' ORDER BY name)");
  std::string rows;
  int status = SQLITE_OK;
  while ((status = sqlite3_step(selects.get())) == SQLITE_ROW) {
    if (!add_rows(prepare(database, cell_of(selects, 0).c_str()), rows)) return std::nullopt;
  }
  return status == SQLITE_DONE ? std::optional(std::move(rows)) : std::nullopt;
}

}  // namespace

std::string content_of(const LeftFile& file) {
  constexpr std::size_t sqlite_header = 100;
  const auto bytes = file.bytes();
  const bool is_database = bytes.starts_with("SQLite format 3") && bytes.size() >= sqlite_header;
  auto content = !file.is_kept_whole()           ? std::nullopt
                 : is_database                   ? rows_in(std::string(bytes))
                 : bytes.starts_with("\x1f\x8b") ? decompressed(bytes, most_content)
                                                 : std::nullopt;
  return content ? std::move(*content) : std::string(bytes);
}

}  // namespace brownout
