#include "engine/workspace.h"

#include <pwd.h>
#include <unistd.h>

#include "engine/access/guard.h"
#include "engine/catalog/early_lookups.h"
#include "engine/dialect/statement.h"
#include "engine/dialect/suffixes.h"
#include "engine/read_only.h"
#include "engine/scan/scan_plan.h"
#include "format/faces.h"
#include "model/error.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::engine {
namespace {

constexpr const char* kStateKey = "lakelet";

// In the exact spelling, since other engines can make names that differ only in case.
std::string key_of(const TableName& name) { return name.catalog + '\0' + name.space + '\0' + name.name; }

std::string system_user() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(geteuid());
}

}  // namespace

std::optional<std::string> format_of_location_schema(std::string_view schema) {
  if (!schema.ends_with(dialect::kLocationSchemaSuffix)) return std::nullopt;
  return to_lower(schema.substr(0, schema.size() - dialect::kLocationSchemaSuffix.size()));
}

Workspace::Workspace(std::shared_ptr<Database> database, std::string user)
    : database_(std::move(database)), user_(std::move(user)) {}

Workspace::~Workspace() { access::Guard::detach(*this); }

Workspace& Workspace::attach(duckdb::ClientContext& context, std::shared_ptr<Database> database) {
  return *context.registered_state->GetOrCreate<Workspace>(kStateKey, std::move(database), system_user());
}

Workspace& Workspace::of(duckdb::ClientContext& context) {
  const auto workspace = context.registered_state->Get<Workspace>(kStateKey);
  if (!workspace) fail(ErrorKind::kInternal, "The lake was used by a connection that is not a session's");
  return *workspace;
}

PipeCopies* Workspace::pipe_copies_of(duckdb::ClientContext& context) {
  const auto workspace = context.registered_state->Get<Workspace>(kStateKey);
  return workspace ? workspace->pipe_copies : nullptr;
}

Workspace::OpenCatalog& Workspace::use_catalog(const std::string& name) {
  if (const auto known = catalogs_.find(name); known != catalogs_.end()) return known->second;
  return catalogs_[name] = {.catalog = database_->catalog(name)};
}

Catalog& Workspace::catalog_of(const TableName& name) { return *use_catalog(name.catalog).catalog; }

const std::optional<Relation>& Workspace::find(const TableName& name) {
  const std::string key = key_of(name);
  const auto checked = [this](std::optional<Relation>& found) -> const std::optional<Relation>& {
    if (access::Guard* guard = found ? access::Guard::of(*this) : nullptr) guard->check_found(*found);
    return found;
  };
  if (const auto known = relations_.find(key); known != relations_.end()) return checked(known->second);
  OpenCatalog& owner = use_catalog(name.catalog);
  if (!owner.lookup) owner.lookup = owner.catalog->begin_lookup();
  std::optional<Relation> relation = EarlyLookups::find(*this, name, owner.lookup);
  if (relation) relation->name.catalog = name.catalog;
  for (const Relation& created : created_) {
    if (!relation && equals_ignoring_case(key_of(created.name), key)) relation = created;
  }
  return checked(relations_[key] = std::move(relation));
}

std::optional<std::string> Workspace::find_namespace(const TableName& within) {
  if (equals_ignoring_case(within.space, kDefaultNamespace)) return kDefaultNamespace;
  const std::string key = within.catalog + '\0' + within.space;
  if (const auto known = namespaces_.find(key); known != namespaces_.end()) return known->second;
  return namespaces_[key] = catalog_of(within).find_namespace(within.space);
}

std::vector<Relation> Workspace::relations_in(const TableName& within) {
  std::vector<Relation> all = catalog_of(within).relations(within.space);
  for (Relation& relation : all) relation.name.catalog = within.catalog;
  std::ranges::copy_if(created_, std::back_inserter(all), [&](const Relation& created) {
    return created.name.catalog == within.catalog && equals_ignoring_case(created.name.space, within.space);
  });
  if (const access::Guard* guard = access::Guard::of(*this)) guard->hide(all);
  return all;
}

std::shared_ptr<Transaction> Workspace::open(const std::shared_ptr<TableLog>& log, const std::string& label,
                                             const std::function<SnapshotPtr()>& snapshot) {
  const std::string key = std::string(log->format_name()) + '\0' + log->identity();
  if (const auto known = tables_.find(key); known != tables_.end()) return known->second;
  SnapshotPtr base = snapshot ? snapshot() : log->latest();
  return tables_[key] = std::make_shared<Transaction>(database_->services(), log, std::move(base), label, user_);
}

std::shared_ptr<Transaction> Workspace::open_branch(const TableName& table, const std::string& suffix) {
  std::shared_ptr<Transaction> trunk = open(table);
  const std::string label = trunk->label() + "." + suffix;
  const std::optional<std::string> branch = dialect::branch_in(suffix);
  if (!branch) fail(ErrorKind::kInvalid, "{} can only be queried. Name the table itself, or a branch of it", label);
  const std::shared_ptr<TableLog> log = trunk->log()->branch(*branch);
  if (!log) {
    fail(ErrorKind::kUnsupported, "Cannot use {}: {} tables have no branches", label, trunk->log()->format_name());
  }
  auto opened = open(log, label, [&] { return trunk->base() ? log->named_in(*trunk->base(), *branch) : nullptr; });
  if (!opened->view()) fail(ErrorKind::kNotFound, "Table {} has no branch {}", trunk->label(), *branch);
  return opened;
}

std::shared_ptr<Transaction> Workspace::open(const Relation& relation) {
  const std::string label = relation.name.to_string();
  if (relation.damage) throw Error(*relation.damage);
  if (!relation.log) fail(ErrorKind::kInvalid, "{} is a view, and this needs a table", label);
  auto table = open(relation.log, label, relation.snapshot);
  if (access::Guard* guard = access::Guard::of(*this)) guard->check_opened(relation.name, *table);
  if (!table->view()) {
    fail(ErrorKind::kNotFound, "Table {} has no versions at {}. Restore its files from a backup, or drop it", label,
         relation.log->location());
  }
  return table;
}

std::shared_ptr<Transaction> Workspace::open_location(const std::string& location, const std::string& format) {
  const std::string normalized = normalize_location(location);
  if (access::Guard* guard = access::Guard::of(*this)) guard->check_opened_location(normalized);
  const auto log =
      format.empty() ? database_->formats().detect(normalized) : database_->formats().open(normalized, format);
  auto table = log ? open(log, normalized) : nullptr;
  if (const auto face = table && !table->view() ? face_location(normalized, format) : std::nullopt)
    table = open(database_->formats().open(*face, format), *face);
  if (!table || !table->view()) {
    fail(ErrorKind::kNotFound, "There is no {}table at {}. Give the table's own folder, which holds its log",
         format.empty() ? "" : format + " ", normalized);
  }
  return table;
}

std::shared_ptr<Transaction> Workspace::open(const TableName& name) {
  if (const size_t end = name.name.rfind(dialect::kPathSeparator); end != std::string::npos) {
    return open_branch({name.space, name.name.substr(0, end), name.catalog}, name.name.substr(end + 1));
  }
  if (const auto format = format_of_location_schema(name.space)) return open_location(name.name, *format);
  const std::optional<Relation>& relation = find(name);
  if (!relation)
    fail(ErrorKind::kNotFound, "Table {} does not exist. SHOW TABLES lists those that do", name.to_string());
  return open(*relation);
}

std::shared_ptr<Transaction> Workspace::open_for_creation(const TableName& name, const std::shared_ptr<TableLog>& log) {
  if (format_of_location_schema(name.space)) return open(log, log->location());
  if (!find(name)) {
    created_.push_back({.name = name, .log = log});
    std::erase_if(relations_, [](const auto& known) { return !known.second; });
  }
  auto table = open(log, name.to_string());
  if (access::Guard* guard = access::Guard::of(*this)) guard->check_opened(name, *table);
  return table;
}

TableSource Workspace::source_of(const std::shared_ptr<Transaction>& table) const {
  const bool may_be_written = is_explicit_ || std::ranges::find(written_, table) != written_.end();
  return {.label = table->label(),
          .log = table->log(),
          .snapshot = table->view(),
          .reader = may_be_written ? table : nullptr};
}

void Workspace::begin_explicit(bool is_read_only) {
  is_explicit_ = true;
  is_read_only_ = is_read_only;
}

void Workspace::begin_writing(const std::shared_ptr<Transaction>& table) {
  refuse_if_read_only(*database_, "A write to table " + table->label());
  if (is_read_only_)
    fail(ErrorKind::kInvalid, "The transaction is READ ONLY, so it cannot write table {}", table->label());
  if (access::Guard* guard = access::Guard::of(*this)) guard->check_writing(*table);
  table->begin_writing();
  for (const auto& other : written_) {
    if (other == table || !other->has_edits() || table->commits_with(*other)) continue;
    fail(ErrorKind::kUnsupported,
         "This transaction has written table {}, so it cannot write {} too: only Iceberg tables of one SQL or REST "
         "catalog commit together, and others one table at a time. Nothing was committed; use a transaction for each",
         other->label(), table->label());
  }
  if (std::ranges::find(written_, table) == written_.end()) written_.push_back(table);
}

std::string Workspace::written_labels() const {
  std::vector<std::string> labels;
  for (const auto& table : written_) {
    if (table->has_edits()) labels.push_back(table->label());
  }
  return join(labels, ", ");
}

std::shared_ptr<ScanRead> Workspace::add_read(const std::shared_ptr<Transaction>& table) {
  const std::scoped_lock lock(mutex_);
  return reads_.emplace_back(std::make_shared<ScanRead>(table));
}

std::optional<Version> Workspace::commit(const std::function<void()>& check_cancelled) {
  if (access::Guard* guard = access::Guard::of(*this)) guard->check_commit(written_);
  for (const auto& read : std::exchange(reads_, {})) read->table->record_read(read->rows);
  const std::optional<Version> version = Transaction::commit_together(written_, check_cancelled);
  for (const auto& action : after_commit_) action();
  return version;
}

void Workspace::end_transaction() {
  relations_.clear();
  namespaces_.clear();
  tables_.clear();
  written_.clear();
  created_.clear();
  after_commit_.clear();
  reads_.clear();
  is_explicit_ = false;
  is_read_only_ = false;
  start_statement();
  catalogs_.clear();
}

void Workspace::start_statement() {
  addresses_ = std::make_unique<RowAddresses>();
  identities_.clear();
  plans_.clear();
  entries_.clear();
}

int64_t Workspace::take_identities(size_t column, int64_t count) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(identities_[column], identities_[column] + count);
}

size_t Workspace::keep_plan(const ScanPlan& plan) {
  const auto known = std::ranges::find_if(plans_, [&](const auto& kept) { return kept->Equals(plan); });
  if (known != plans_.end()) return static_cast<size_t>(known - plans_.begin());
  plans_.push_back(std::make_unique<ScanPlan>(plan));
  return plans_.size() - 1;
}

const ScanPlan& Workspace::kept_plan(size_t number) const {
  if (number >= plans_.size()) fail(ErrorKind::kInvalid, "This function is for Lakelet's own use; try lake_scan");
  return *plans_[number];
}

duckdb::CatalogEntry& Workspace::keep_entry(const std::string& key,
                                            const std::function<duckdb::unique_ptr<duckdb::CatalogEntry>()>& make) {
  if (const auto known = entries_.find(key); known != entries_.end()) return *known->second;
  auto entry = make();
  return *(entries_[key] = std::move(entry));
}

}  // namespace lakelet::engine
