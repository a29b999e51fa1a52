#include "table/vacuum.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "format/faces.h"
#include "format/table_services.h"
#include "model/error.h"
#include "model/text.h"
#include "model/wording.h"
#include "storage/location.h"
#include "table/best_effort.h"
#include "table/dead_indexes.h"
#include "table/erasure.h"
#include "table/tags.h"

namespace lakelet {
namespace {

using Verdict = RetainedFiles::Verdict;

constexpr size_t kFilesPerBatch = 1000;
constexpr std::string_view kOwnFolder = "_lakelet/";

// docs/transactions.md says why the steps come in this order.
class Vacuum {
 public:
  Vacuum(const Housekeeper& table, const VacuumOptions& options, std::chrono::microseconds retention)
      : table_(table),
        log_(*table.log),
        options_(options),
        retention_(retention),
        cutoff_(std::min(table.now() - retention, options.older_than.value_or(Timestamp::max()))) {}

  VacuumReport run() && {
    const bool expires = !options_.dry_run && !options_.only_orphans;
    std::optional<Erasures> erasures;
    if (expires) {
      table_.writable_latest();
      drop_expired_tags(table_);
    }
    if (expires && !options_.spares_orphans) {
      report_.follows_purge = erasures.emplace(table_).size() > 0;
      if (const Timestamp sealed = erasures->seal(); sealed != Timestamp())
        cutoff_ = std::max(sealed, table_.now()) - retention_;
    }
    if (expires) {
      for (const Face& face : faces()) face.expire(cutoff_);
    }
    sweep();
    if (report_.follows_purge) report_.unerased = erasures->complete(cutoff_, face_holders());
    if (!options_.dry_run && (!report_.files.empty() || report_.follows_purge))
      best_effort([&] { remove_empty_folders(); });
    return std::move(report_);
  }

  // Writers of every engine keep their locks and markers in hidden folders, which are empty between writes.
  void remove_empty_folders() const {
    for (const ObjectInfo& entry : table_.store().list(log_.location(), {})) {
      if (entry.is_folder && !file_name_of(entry.path).starts_with('.'))
        table_.store().remove_empty_folders(entry.path);
    }
  }

 private:
  std::vector<ObjectInfo> list() const { return table_.store().list(log_.location(), {.recursive = true}); }
  std::vector<Face> faces() const { return faces_of(table_.services, log_.location(), log_.format_name()); }

  std::vector<Erasures::Holder> face_holders() const {
    std::vector<Erasures::Holder> holders;
    for (const Face& face : faces()) {
      const std::unordered_set<std::string> paths = face.pinned_files(cutoff_);
      holders.push_back({format_text("the published {} face", face.log->format_name()), {paths.begin(), paths.end()}});
    }
    return holders;
  }

  void sweep() {
    const SnapshotPtr snapshot = table_.latest();
    const std::vector<ObjectInfo> listed = list();
    std::vector<ObjectInfo> files = listed;
    spare_needed(files, *snapshot, options_.only_orphans);
    if (options_.dry_run) {
      report_.files = std::move(files);
    } else if (TableServices* services = log_.table_services()) {
      report_.files = services->vacuum(std::move(files), cutoff_);
    } else if (log_.edits_history() && !options_.only_orphans) {
      expire(snapshot, files);
      const SnapshotPtr newest = table_.latest();
      if (!files.empty()) spare_needed(files, *newest, true);
      remove(std::move(files), newest, true);
    } else {
      remove(std::move(files), snapshot, options_.only_orphans);
    }

    // No commit depends on an index, so these need no announcement.
    files = dead_indexes(log_.location(), *snapshot, listed, report_.files, cutoff_);
    const std::string jobs = child_of(log_.location(), kJobsFolder);
    std::ranges::copy_if(listed, std::back_inserter(files), [&](const ObjectInfo& file) {
      return !options_.spares_orphans && file.modified < cutoff_ && relative_to(jobs, file.path);
    });
    if (options_.dry_run) {
      report_.files.insert(report_.files.end(), files.begin(), files.end());
    } else {
      remove_until(Timestamp::max(), files);
    }
  }

  // The format deletes what only the expired versions needed. That moves from `files` to the report.
  void expire(const SnapshotPtr& snapshot, std::vector<ObjectInfo>& files) {
    table_.commit(snapshot, {.operation = Operation::kVacuumStart,
                             .history_edit = history::ExpireVersions{.older_than = cutoff_}});
    if (files.empty()) return;
    std::unordered_set<std::string> present;
    for (ObjectInfo& file : list()) present.insert(std::move(file.path));
    std::erase_if(files, [&](const ObjectInfo& file) {
      if (!present.contains(file.path)) report_.files.push_back(file);
      return !present.contains(file.path);
    });
  }

  void remove(std::vector<ObjectInfo> files, SnapshotPtr snapshot, bool only_orphans) {
    while (!files.empty()) {
      const Timestamp lease_end = table_.now() + kVacuumLease;
      const Version marker = table_.commit(snapshot, start_of(files)).version;
      // The end matters only to a restore or a tag that revives files, and where versions expire there is none.
      const bool announces_end = !log_.edits_history();
      snapshot = announces_end ? log_.at(marker) : table_.latest();
      const size_t removed_before = report_.files.size();
      const auto announce_end = [&](const char* status) {
        if (!announces_end) return;
        const Properties outcome{{"status", status},
                                 {"numDeletedFiles", std::to_string(report_.files.size() - removed_before)}};
        Housekeeper uncancellable = table_;
        uncancellable.check_cancelled = {};
        best_effort(
            [&] { uncancellable.commit(snapshot, {.operation = Operation::kVacuumEnd, .parameters = outcome}); });
      };
      try {
        spare_needed(files, *snapshot, only_orphans);
        remove_until(lease_end, files);
      } catch (...) {
        announce_end("FAILED");
        throw;
      }
      announce_end("COMPLETED");
    }
  }

  void spare_needed(std::vector<ObjectInfo>& files, const Snapshot& snapshot, bool only_orphans) {
    const std::unique_ptr<RetainedFiles> retained = log_.retained_files(snapshot, cutoff_);
    // By name, since a path that seems to lie elsewhere may lead here through a link.
    std::unordered_set<std::string> pinned;
    const auto pin = [&](const std::string& path) {
      pinned.emplace(relative_to(log_.location(), path) ? std::string_view(path) : file_name_of(path));
    };
    std::ranges::for_each(tagged_files(table_), pin);
    for (const Face& face : faces()) std::ranges::for_each(face.pinned_files(cutoff_), pin);

    std::erase_if(files, [&](const ObjectInfo& file) {
      const std::optional<std::string_view> path = relative_to(log_.location(), file.path);
      if (!path || path->starts_with(kOwnFolder)) return true;
      if (pinned.contains(file.path) || pinned.contains(std::string(file_name_of(file.path)))) return true;
      const Verdict verdict = retained->judge(*path);
      if (verdict != Verdict::kUnknown) return verdict == Verdict::kKeep || only_orphans;
      if (file.modified >= cutoff_ || options_.spares_orphans) return true;
      if (options_.dry_run) {
        ++report_.orphan_files;
        report_.orphan_bytes += file.size_bytes;
      }
      return false;
    });
  }

  void remove_until(Timestamp lease_end, std::vector<ObjectInfo>& files) {
    size_t done = 0;
    while (done < files.size() && table_.now() < lease_end) {
      if (table_.check_cancelled) table_.check_cancelled();
      const auto batch = std::span(files).subspan(done, std::min(kFilesPerBatch, files.size() - done));
      std::vector<std::string> paths;
      for (const ObjectInfo& file : batch) paths.push_back(file.path);
      table_.store().remove(paths);
      report_.files.insert(report_.files.end(), batch.begin(), batch.end());
      done += batch.size();
    }
    files.erase(files.begin(), files.begin() + static_cast<ptrdiff_t>(done));
  }

  Change start_of(const std::vector<ObjectInfo>& files) const {
    return {.operation = Operation::kVacuumStart,
            .parameters = {{"numFilesToDelete", std::to_string(files.size())}},
            .vacuum_retention = retention_};
  }

  const Housekeeper& table_;
  TableLog& log_;
  const VacuumOptions& options_;
  std::chrono::microseconds retention_;
  Timestamp cutoff_;
  VacuumReport report_;
};

void check_retention(std::chrono::microseconds retention, bool force, const std::string& label) {
  if (retention.count() < 0) {
    fail(ErrorKind::kInvalid, "VACUUM of table {} was given a negative retention. Retain 0 hours or more.", label);
  }
  if (retention < kShortestSafeRetention && !force) {
    fail(ErrorKind::kInvalid,
         "VACUUM of table {} would retain only {:g} hours, and may delete files that running queries and time travel "
         "need. Retain at least {} hours, or add FORCE.",
         label, std::chrono::duration<double, std::ratio<3600>>(retention).count(),
         std::chrono::hours(kShortestSafeRetention).count());
  }
}

}  // namespace

std::string VacuumReport::to_string() const {
  std::string deleted = counted(files.size(), "file") + " deleted";
  if (!follows_purge) return deleted;
  return deleted +
         (unerased.empty() ? "; the purged rows are erased" : "; purged rows may remain: " + join(unerased, "; "));
}

PublishResult edit_history(const Services& services, const std::shared_ptr<TableLog>& log, const std::string& label,
                           const std::string& user, history::Edit edit, const std::function<void()>& check_cancelled) {
  const Housekeeper table{services, log, label, user, check_cancelled};
  if (log->edits_history())
    return table.commit(table.latest(), {.operation = Operation::kEditHistory, .history_edit = std::move(edit)});
  const auto* set = std::get_if<history::SetReference>(&edit);
  const auto* drop = std::get_if<history::DropReference>(&edit);
  if (set != nullptr && set->kind == history::ReferenceKind::kTag) {
    set_tag(table, *set);
  } else if (drop != nullptr && drop->kind == history::ReferenceKind::kTag) {
    drop_tag(table, *drop);
  } else {
    fail(ErrorKind::kUnsupported,
         "Table {} is a {} table, which has no branches, snapshots or manifests to edit. Use a tag, RESTORE, OPTIMIZE "
         "or VACUUM, or an Iceberg table.",
         label, log->format_name());
  }
  return {.outcome = PublishOutcome::kCommitted};
}

VacuumReport vacuum(const Housekeeper& table, const VacuumOptions& options) {
  std::chrono::microseconds retention = options.retention.value_or(table.latest()->metadata()->rules.file_retention);
  if (options.older_than) retention = std::max(table.now() - *options.older_than, std::chrono::microseconds(0));
  check_retention(retention, options.force, table.label);
  return Vacuum(table, options, retention).run();
}

std::vector<ObjectInfo> vacuum(const Services& services, const std::shared_ptr<TableLog>& log, const std::string& label,
                               const std::string& user, const VacuumOptions& options,
                               const std::function<void()>& check_cancelled) {
  return vacuum({services, log, label, user, check_cancelled}, options).files;
}

}  // namespace lakelet
