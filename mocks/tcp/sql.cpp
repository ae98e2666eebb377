#include "mocks/tcp/sql.hpp"

#include <pg_query.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/base/json_path.hpp"
#include "core/base/random.hpp"
#include "core/base/strings.hpp"
#include "core/base/text.hpp"

namespace brownout {
namespace {

using Step = Statement::Step;

/// What is anywhere in a parse tree.
struct SqlParts {
  std::set<std::string_view> keys;
  std::vector<std::string_view> functions;

  void gather(const boost::json::value& node) {
    for (const auto& item : array_in(node)) gather(item);
    for (const auto& [key, value] : object_in(node)) {
      keys.insert(key);
      if (key == "funcname" && !array_in(value).empty())
        functions.push_back(text_in(member(member(array_in(value).back(), "String"), "sval")));
      gather(value);
    }
  }
};

bool is_known_to_only_read(std::string_view function) {
  constexpr auto beginnings =
      std::to_array<std::string_view>({"pg_", "now", "version", "current_", "clock_", "set_config", "to_",
                                       "json", "generate_series", "count"});
  return function != "pg_notify" &&
         std::ranges::any_of(beginnings, [&](auto beginning) { return function.starts_with(beginning); });
}

Statement of_select(const SqlParts& parts) {
  const bool has_table = parts.keys.contains("RangeVar");
  // A function that is called for its own sake is there to do something.
  if (parts.keys.contains("intoClause") ||
      (!has_table && !std::ranges::all_of(parts.functions, is_known_to_only_read)))
    return {"SELECT", Purpose::unknown};
  // With a constant, it is how pools test a connection.
  const bool asks_nothing = !has_table && parts.functions.empty() && !parts.keys.contains("ParamRef");
  return {"SELECT", asks_nothing ? Purpose::housekeeping : Purpose::read};
}

Statement of_transaction(std::string_view kind) {
  if (kind.ends_with("_BEGIN") || kind.ends_with("_START")) return {"BEGIN", Purpose::begin, Step::begins};
  if (kind.ends_with("_COMMIT")) return {"COMMIT", Purpose::commit, Step::commits};
  if (kind.ends_with("_ROLLBACK")) return {"ROLLBACK", Purpose::housekeeping, Step::rolls_back};
  // Of a commit in two phases, only the server knows what it holds.
  if (kind.find("_PREPARE") != std::string_view::npos) return {"COMMIT", Purpose::unknown};
  return {"SAVEPOINT", Purpose::begin};
}

Statement of_tree(const boost::json::value& tree) {
  constexpr auto writes =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"InsertStmt", "INSERT"},
                                                                    {"UpdateStmt", "UPDATE"},
                                                                    {"DeleteStmt", "DELETE"},
                                                                    {"MergeStmt", "MERGE"},
                                                                    {"TruncateStmt", "TRUNCATE"}});
  constexpr auto others = std::to_array<std::pair<std::string_view, Statement>>(
      {{"PrepareStmt", {"PREPARE", Purpose::begin}},
       {"ExplainStmt", {"EXPLAIN", Purpose::unknown}},
       {"VariableSetStmt", {"SET", Purpose::begin}},
       {"VariableShowStmt", {"SHOW", Purpose::housekeeping}},
       {"DiscardStmt", {"DISCARD", Purpose::housekeeping}},
       {"DeallocateStmt", {"DEALLOCATE", Purpose::housekeeping}},
       {"ClosePortalStmt", {"CLOSE", Purpose::housekeeping}},
       {"UnlistenStmt", {"UNLISTEN", Purpose::housekeeping}},
       {"ListenStmt", {"LISTEN", Purpose::begin}},
       {"LockStmt", {"LOCK", Purpose::begin}},
       {"DeclareCursorStmt", {"DECLARE", Purpose::read}},
       {"FetchStmt", {"FETCH", Purpose::read}}});
  SqlParts parts;
  parts.gather(tree);
  if (parts.keys.contains("TransactionStmt"))
    return of_transaction(text_in(member(member(tree, "TransactionStmt"), "kind")));
  for (const auto& [node, statement] : others) {
    if (object_in(tree).contains(node)) return statement;
  }
  for (const auto& [node, name] : writes) {
    if (parts.keys.contains(node)) return {name, Purpose::statement};
  }
  if (parts.keys.contains("CopyStmt"))
    return {"COPY", parts.keys.contains("is_from") ? Purpose::statement : Purpose::read};
  return object_in(tree).contains("SelectStmt") ? of_select(parts) : Statement{};
}

/// One of unknown purpose still has a name, if its first word is on the list.
Statement by_first_word(std::string_view sql, bool is_sure_to_be_unknown) {
  Statement statement = statement_in(sql).value_or(Statement{.shape = gist_of_words(sql)});
  if (is_sure_to_be_unknown || statement.purpose == Purpose::cached_write)
    statement = {statement.name, Purpose::unknown, Step::none, statement.shape};
  return statement;
}

std::uint64_t shape_of_sql(const std::string& sql) {
  const PgQueryFingerprintResult result = pg_query_fingerprint(sql.c_str());
  const std::uint64_t shape = result.error ? 0 : result.fingerprint;
  pg_query_free_fingerprint_result(result);
  return shape;
}

}  // namespace

std::vector<Statement> statements_of_sql(const std::string& sql) {
  const PgQueryParseResult result = pg_query_parse(sql.c_str());
  const auto document = result.error ? std::nullopt : parse_json(result.parse_tree);
  pg_query_free_parse_result(result);
  if (!document) return {by_first_word(sql, false)};
  const std::uint64_t shape = shape_of_sql(sql);
  std::vector<Statement> statements;
  for (const auto& one : array_in(member(*document, "stmts"))) {
    Statement statement = of_tree(member(one, "stmt"));
    if (statement.name == Statement{}.name) statement = by_first_word(sql, true);
    statement.shape = mix(shape, statements.size());
    statements.push_back(statement);
  }
  // A query of only a comment is a ping.
  if (statements.empty()) statements.push_back({"PING", Purpose::housekeeping});
  return statements;
}

}  // namespace brownout
