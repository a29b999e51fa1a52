#include "engine/catalog/early_lookups.h"

#include "catalog/directory/directory_catalog.h"
#include "engine/access/guard.h"
#include "engine/catalog/known_tables.h"
#include "engine/catalog/named_tables.h"
#include "engine/io/store_file_system.h"
#include "engine/query_runner.h"
#include "model/error.h"
#include "storage/location.h"

namespace lakelet::engine {
namespace {

constexpr size_t kMostLookups = 32;

thread_local EarlyLookups* innermost = nullptr;

}  // namespace

// The other catalogs pin all the tables of a transaction to one instant, and a transaction may know its tables already.
EarlyLookups::EarlyLookups(QueryRunner& runner, duckdb::SQLStatement& statement,
                           const std::optional<dialect::QualifiedName>& written)
    : runner_(runner), outer_(innermost) {
  Workspace& workspace = runner.workspace();
  Database& database = workspace.database();
  if ((written || statement.type == duckdb::StatementType::SELECT_STATEMENT) && is_remote(database.lake()) &&
      !workspace.is_explicit() && is_directory_catalog(*database.catalog(""))) {
    NamedTables named;
    runner.with_binder(
        [&](duckdb::Binder&) { named = tables_named_in(runner.context(), database, statement, written); });
    for (const TableName& name : named.names) {
      if (lookups_.size() < kMostLookups) begin(name, written.has_value());
    }
    // A guard decides a user's rights by the first snapshot that it sees.
    const access::Guard* guard = access::Guard::of(workspace);
    may_presume_ = named.is_repeatable && (guard == nullptr || guard->rights().is_admin);
  }
  innermost = this;
}

EarlyLookups::~EarlyLookups() { innermost = outer_; }

void EarlyLookups::begin(const TableName& name, bool is_for_write) {
  std::promise<std::optional<Relation>> promise;
  Lookup lookup{.name = name, .expected = promise.get_future(), .found = {}};
  lookup.found = std::async(std::launch::async, [&database = runner_.workspace().database(), name, is_for_write,
                                                 promise = std::move(promise)]() mutable {
    // It is broken, and so wakes whoever waits, if the lookup fails first.
    std::promise<std::optional<Relation>> expected = std::move(promise);
    return look_up(database, name, is_for_write ? TableUse::kWrite : TableUse::kQuery,
                   [&](std::optional<Relation> relation) { expected.set_value(std::move(relation)); });
  });
  lookups_.push_back(std::move(lookup));
}

duckdb::unique_ptr<duckdb::QueryResult> EarlyLookups::run(duckdb::unique_ptr<duckdb::SQLStatement> statement) {
  if (may_presume_) {
    if (auto result = run_presuming(statement->Copy())) return result;
    runner_.context().CancelTransaction();
    runner_.workspace().end_transaction();
    for (Lookup& lookup : lookups_) lookup.is_taken = false;
  }
  const bool streams = statement->type == duckdb::StatementType::SELECT_STATEMENT;
  return runner_.run(std::move(statement), streams);
}

duckdb::unique_ptr<duckdb::QueryResult> EarlyLookups::run_presuming(duckdb::unique_ptr<duckdb::SQLStatement> query) {
  duckdb::ClientContext& context = runner_.context();
  presumptions_ = std::make_shared<remote::Presumptions>([&context] { context.Interrupt(); });
  presume_cached_files(context, presumptions_);
  duckdb::unique_ptr<duckdb::QueryResult> result;
  std::exception_ptr failure;
  try {
    result = runner_.run(std::move(query), true);
  } catch (...) {
    failure = std::current_exception();
  }
  presume_cached_files(context, nullptr);
  if (!std::exchange(presumptions_, nullptr)->settle()) return nullptr;
  if (failure) std::rethrow_exception(failure);
  return result;
}

std::optional<Relation> EarlyLookups::find(const Workspace& workspace, const TableName& name,
                                           const NameLookup& otherwise) {
  if (innermost != nullptr && &innermost->runner_.workspace() == &workspace) {
    for (Lookup& lookup : innermost->lookups_) {
      if (lookup.name == name && !lookup.is_taken) return innermost->take(lookup);
    }
    innermost->stop_presuming();
  }
  return otherwise({.space = name.space, .name = name.name});
}

std::optional<Relation> EarlyLookups::take(Lookup& lookup) {
  lookup.is_taken = true;
  std::optional<Relation> expected;
  try {
    if (presumptions_) expected = lookup.expected.get();
  } catch (const std::future_error&) {  // `found` has the cause.
  }
  if (expected && lookup.found.wait_for(std::chrono::seconds(0)) != std::future_status::ready &&
      presumptions_->presume(lookup.name.space + '\0' + lookup.name.name,
                             [expected, found = lookup.found] { return is_same_snapshot(*expected, found.get()); })) {
    return expected;
  }
  std::optional<Relation> found = lookup.found.get();
  if (!found || found->view) stop_presuming();
  return found;
}

// A name that is no table may lead to a view's query, a file or a stream, which may not bear a second run.
void EarlyLookups::stop_presuming() {
  if (presumptions_ && !presumptions_->settle()) fail(ErrorKind::kConflict, "A table has changed. Run it again");
}

}  // namespace lakelet::engine
