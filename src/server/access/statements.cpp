#include "server/access/statements.h"

#include <algorithm>

#include "engine/dialect/names.h"
#include "model/error.h"
#include "model/text.h"
#include "server/access/statement_parts.h"

namespace lakelet::server {
namespace {

using dialect::Cursor;

constexpr size_t kLongestName = 256;

AccessStatement take_show(Cursor& cursor) {
  cursor.expect("SHOW");
  const std::string subject = to_lower(cursor.take().text);
  const bool has_objects = subject == "grants" || subject == "policies" || subject == "masks";
  std::optional<std::string> account;
  std::optional<dialect::QualifiedName> object;
  for (int clause = 0; clause < 2; ++clause) {
    if ((has_objects || subject == "tokens") && cursor.accept("FOR|TO|OF")) account = take_account(cursor);
    if (has_objects && cursor.accept("ON NAMESPACE|SCHEMA")) object = {.space = cursor.name("a namespace")};
    if (has_objects && cursor.accept("ON [TABLE|VIEW]")) object = dialect::take_table_name(cursor);
  }
  const auto run = [=](const StatementContext& context) {
    StatementAnswer answer{.query = format_text("FROM lake_{}() WHERE true", subject)};
    if (account) {
      answer.query += has_objects ? " AND grantee = ?" : " AND user_name = ?";
      answer.parameters.emplace_back(*account);
    }
    if (object) {
      const TableName name = context.governor.resolve(*object);
      answer.query += " AND lower(object) = lower(?)";
      answer.parameters.emplace_back(name.name.empty() ? name.space : name.to_string());
    }
    return answer;
  };
  return {.action = "SHOW", .changes_records = false, .needs_admin = false, .run = run};
}

// Whether one of the tokens that follow is this phrase's first.
bool has_ahead(Cursor cursor, std::string_view phrase) {
  for (; !cursor.at_end(); cursor.take()) {
    if (cursor.at(phrase)) return true;
  }
  return false;
}

using Take = AccessStatement (*)(Cursor&);

Take recognize(const Cursor& cursor) {
  if (cursor.at("CREATE USER|ROLE")) return take_create_account;
  if (cursor.at("DROP USER|ROLE")) return take_drop_account;
  if (cursor.at("CREATE TOKEN")) return take_create_token;
  if (cursor.at("REVOKE|DROP TOKEN <string>") || cursor.at("REVOKE [ALL] TOKENS FROM|FOR|OF")) return take_revoke_token;
  if (cursor.at("GRANT|REVOKE")) return has_ahead(cursor, "ON") ? take_privileges : take_membership;
  if (cursor.at("CREATE [OR] [REPLACE] POLICY")) return take_create_policy;
  if (cursor.at("DROP POLICY")) return take_drop_policy;
  if (cursor.at("ALTER TABLE") && has_ahead(cursor, "ALTER [COLUMN] <name> SET|DROP|UNSET MASK")) return take_mask;
  const bool is_show = cursor.at("SHOW USERS|ROLES|TOKENS|GRANTS|POLICIES|MASKS|AUDIT") && !cursor.at("SHOW <name> .");
  return is_show ? take_show : nullptr;
}

}  // namespace

std::string take_account(Cursor& cursor) {
  if (cursor.at("USER|ROLE <name>") && !cursor.peek(1).is_any("TO|FROM|USING|ON")) cursor.take();
  const Cursor start = cursor;
  std::string name = to_lower(cursor.at("<string>") ? cursor.string("a name") : cursor.name("a user or role"));
  const auto is_control = [](char c) { return static_cast<unsigned char>(c) < 0x20; };
  if (name.empty() || name.size() > kLongestName || std::ranges::any_of(name, is_control))
    start.fail(format_text("A name has from 1 to {} characters, and no control character", +kLongestName));
  return name;
}

std::vector<std::string> take_accounts(Cursor& cursor) {
  std::vector<std::string> names{take_account(cursor)};
  while (cursor.accept(",")) names.push_back(take_account(cursor));
  return names;
}

void require_account(const Records& records, const std::string& name) {
  if (name == kPublic || records.accounts.contains(name)) return;
  fail(ErrorKind::kNotFound, "There is no user or role {}. SHOW USERS and SHOW ROLES list those that exist", name);
}

FoundTable find_table(const StatementContext& context, const dialect::QualifiedName& name, bool must_exist) {
  const TableName resolved = context.governor.resolve(name);
  const std::optional<Relation> relation = engine::access::catalog_of(context.database)->find(resolved);
  if (!relation && !must_exist) return {.identity = {.name = resolved}};
  if (!relation) {
    fail(ErrorKind::kNotFound,
         "Table {} does not exist. SHOW TABLES lists those that do; a namespace needs the word NAMESPACE",
         resolved.to_string());
  }
  if (relation->damage && must_exist) throw Error(*relation->damage);
  const SnapshotPtr snapshot = relation->log && !relation->damage ? relation->log->latest() : nullptr;
  return {.identity = engine::access::identify(engine::access::store_of(context.database), *relation, must_exist),
          .exists = true,
          .metadata = snapshot ? snapshot->metadata() : nullptr};
}

std::optional<AccessStatement> parse_access_statement(std::string_view text) {
  if (!dialect::Lexer(text).next().is_any("CREATE|DROP|GRANT|REVOKE|ALTER|SHOW")) return std::nullopt;
  // What does not end is left to the session, which knows its own dialect.
  std::vector<dialect::Token> tokens;
  dialect::Lexer lexer(text);
  for (dialect::Token token = lexer.next(); token.kind != dialect::TokenKind::kEnd; token = lexer.next()) {
    if (token.kind == dialect::TokenKind::kUnterminated) return std::nullopt;
    tokens.push_back(token);
  }
  while (tokens.back().is(";")) tokens.pop_back();
  Cursor cursor(text, tokens);
  const Take take = recognize(cursor);
  if (take == nullptr) return std::nullopt;
  if (has_ahead(cursor, ";")) cursor.fail("Only one statement can be run at a time here");
  AccessStatement statement = take(cursor);
  cursor.expect_end();
  return statement;
}

}  // namespace lakelet::server
