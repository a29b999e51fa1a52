#include "engine/access/guard.h"

#include <unistd.h>

#include <atomic>
#include <shared_mutex>
#include <unordered_map>

#include "engine/views/definition.h"
#include "model/error.h"
#include "model/text.h"
#include "storage/location.h"

namespace lakelet::engine::access {
namespace {

// With these, a table would have the server act for it, with more rights than its writer has.
constexpr std::string_view kAdminProperties[] = {"lakelet.view", "lakelet.face."};

struct Guards {
  std::atomic<bool> has_any = false;
  std::shared_mutex mutex;
  std::unordered_map<const Workspace*, std::unique_ptr<Guard>> by_workspace;
};

// Never destroyed, since a session may end after the statics have.
Guards& guards() {
  static auto* const kGuards = new Guards;
  return *kGuards;
}

Properties admin_properties(const SnapshotPtr& snapshot) {
  Properties properties = snapshot ? snapshot->metadata()->properties : Properties();
  std::erase_if(properties, [](const auto& entry) {
    return std::ranges::none_of(kAdminProperties,
                                [&](std::string_view prefix) { return entry.first.starts_with(prefix); });
  });
  return properties;
}

// Its other versions may hold the rows of a former source, which a change could bring back or quote.
void refuse_change_of_view(Guard& guard, const Transaction& table) {
  if (guard.rights().has_restrictions() && table.base() && views::Definition::is_in(*table.base()->metadata())) {
    guard.refuse(
        format_text("Permission denied: user {} sees only part of some table, and so cannot change "
                    "materialised view {}. Ask an admin",
                    guard.rights().user, table.label()));
  }
}

}  // namespace

Guard* Guard::of(const Workspace& workspace) {
  if (!guards().has_any) return nullptr;
  const std::shared_lock lock(guards().mutex);
  const auto found = guards().by_workspace.find(&workspace);
  return found == guards().by_workspace.end() ? nullptr : found->second.get();
}

Guard& Guard::attach(Workspace& workspace, Reports reports) {
  guards().has_any = true;
  const std::scoped_lock lock(guards().mutex);
  return *(guards().by_workspace[&workspace] = std::make_unique<Guard>(workspace, std::move(reports)));
}

void Guard::detach(const Workspace& workspace) {
  if (!guards().has_any) return;
  std::unique_lock lock(guards().mutex);
  const auto guard = guards().by_workspace.extract(&workspace);
  lock.unlock();
}

void Guard::begin(std::shared_ptr<const Rights> rights, bool only_describes) {
  if (!workspace_.is_explicit()) {
    created_.clear();
    writable_.clear();
  }
  rights_ = std::move(rights);
  only_describes_ = only_describes;
  if (getentropy(&secret_, sizeof secret_) != 0) fail(ErrorKind::kUnavailable, "The system gives no random numbers");
  trace_ = {};
  needed_of_all_.reset();
  opened_.clear();
  locations_.clear();
  targets_.clear();
  plans_.clear();
}

void Guard::refuse(const std::string& message) {
  trace_.refusal = message;
  throw Error(ErrorKind::kInvalid, message);
}

void Guard::refuse_remotely(std::string_view what) {
  refuse(format_text("Permission denied: {} is not allowed through the server. Use the command line", what));
}

void Guard::require_admin(std::string_view what) {
  if (!rights_->is_admin) refuse(format_text("Permission denied: {} is for admins only", what));
}

bool Guard::is_own(const TableIdentity& table) const {
  return std::ranges::any_of(created_, [&](const TableName& name) { return is_same_name(name, table.name); });
}

bool Guard::allows(Privilege privilege, const TableIdentity& table) const {
  return is_own(table) || rights_->allows(privilege, table);
}

void Guard::require(Privilege privilege, const TableIdentity& table) {
  if (!allows(privilege, table)) refuse(rights_->denial(privilege, table.name));
}

void Guard::require_whole(Privilege privilege, const TableIdentity& table) {
  if (is_restricted(table)) {
    refuse(format_text("Permission denied: user {} sees only part of {}, and this needs all of it. Ask an admin",
                       rights_->user, label_of(table.name)));
  }
  require(privilege, table);
}

void Guard::require_some_column(const TableIdentity& table) {
  if (!rights_->allows_some_column(Privilege::kSelect, table)) require(Privilege::kSelect, table);
}

// An ALTER's errors can quote rows, and a rename can move them to where the user may read.
void Guard::require_needed(const TableIdentity& table) {
  require_whole(*needed_of_all_, table);
  if (needed_of_all_ == Privilege::kAlter) require(Privilege::kSelect, table);
  if (needed_of_all_ != Privilege::kSelect) writable_.insert(table.location);
}

TableIdentity Guard::identity_of(const Relation& relation) const {
  if (!rights_->needs_identity(relation.name)) return {.name = relation.name};
  return identify(*workspace_.database().services().store, relation);
}

void Guard::check_found(const Relation& relation) {
  trace_.objects.insert(relation.name.to_string());
  if (!relation.log) std::erase_if(created_, [&](const TableName& own) { return is_same_name(own, relation.name); });
  if (is_own({.name = relation.name})) return;
  if (!rights_->may_see(relation.name))
    refuse(rights_->denial(needed_of_all_.value_or(Privilege::kSelect), relation.name));
  if (needed_of_all_) require_needed(identity_of(relation));
}

void Guard::check_opened(const TableName& name, const Transaction& table) {
  // Another may have taken the name first.
  if (table.base()) std::erase_if(created_, [&](const TableName& own) { return is_same_name(own, name); });
  const std::string& location = table.log()->location();
  if (const auto known = opened_.find(location); known == opened_.end() || known->second.name != name) {
    // By the very snapshot that is read, since the table may have been made again meanwhile.
    const Snapshot* snapshot = rights_->needs_identity(name) ? table.base().get() : nullptr;
    Database& database = workspace_.database();
    opened_[location] = rights_->has_restrictions() ? identify_with_sources(database, name, *table.log(), snapshot)
                                                    : identify(store_of(database), name, *table.log(), snapshot);
    if (rights_->is_restricted(opened_[location])) trace_.restricted.push_back(opened_[location]);
  }
  const TableIdentity& identity = opened_[location];
  if (is_own(identity)) writable_.insert(location);
  if (!is_own(identity) && !rights_->can_see(identity)) refuse(rights_->denial(Privilege::kSelect, name));
  if (needed_of_all_) require_needed(identity);
  if (needed_of_all_ == Privilege::kAlter) refuse_change_of_view(*this, table);
}

void Guard::check_opened_location(const std::string& location) {
  const auto holds = [&](const auto& table) { return relative_to(table.first, location).has_value(); };
  // A procedure opens what is published of its table in this way.
  const bool is_in_named_table = needed_of_all_ == Privilege::kAlter && std::ranges::any_of(opened_, holds);
  if (!locations_.contains(location) && !is_in_named_table) refuse_remotely("naming a table by its location");
}

void Guard::check_writing(const Transaction& table) {
  const std::string& location = table.log()->location();
  refuse_change_of_view(*this, table);
  // What a write does to rows is checked as it is planned.
  if (targets_.contains(location) ||
      (opened_.contains(location) && rights_->allows_some_column(Privilege::kInsert, opened_[location])))
    writable_.insert(location);
  if (!rights_->is_admin && !writable_.contains(location))
    refuse(format_text("Permission denied: user {} may not write table {} in this way", rights_->user, table.label()));
}

void Guard::check_commit(const std::vector<std::shared_ptr<Transaction>>& written) {
  if (rights_->is_admin) return;
  for (const auto& table : written) {
    if (table->has_edits() && admin_properties(table->base()) != admin_properties(table->view()))
      require_admin("defining or changing a materialised view or a published table");
  }
}

void Guard::hide(std::vector<Relation>& relations) const {
  std::erase_if(relations, [&](const Relation& relation) {
    if (is_own({.name = relation.name})) return false;
    try {
      return !rights_->may_see(relation.name) || !rights_->can_see(identity_of(relation));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kUnavailable) throw;
      return true;
    }
  });
}

const TableIdentity& Guard::identity_of(const TableLog& log) {
  const auto found = opened_.find(log.location());
  if (found == opened_.end()) refuse_remotely("naming a table by its location");
  return found->second;
}

std::vector<TableName> Guard::opened_names() const {
  std::vector<TableName> names;
  for (const auto& [location, table] : opened_) names.push_back(table.name);
  return names;
}

void Guard::admit_location(const TableName& name, const std::string& location) {
  if (const auto objection = objection_to_location(workspace_.database(), *rights_, name, location)) refuse(*objection);
  locations_.insert(location);
}

size_t Guard::keep(duckdb::unique_ptr<duckdb::FunctionData> plan) {
  plans_.push_back(std::move(plan));
  return plans_.size() - 1;
}

std::vector<std::string> namespaces_of(Workspace& workspace, const TableName& within) {
  std::vector<std::string> spaces = workspace.catalog_of(within).namespaces();
  if (const Guard* guard = Guard::of(workspace)) {
    std::erase_if(spaces, [&](const std::string& space) {
      return space != kDefaultNamespace && !guard->rights().may_see({space, "", within.catalog});
    });
  }
  return spaces;
}

}  // namespace lakelet::engine::access
