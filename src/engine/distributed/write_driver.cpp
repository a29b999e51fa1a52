#include <duckdb/common/arrow/arrow.hpp>
#include <numeric>
#include <unordered_map>

#include "engine/distributed/job_driver.h"
#include "engine/distributed/staging.h"
#include "engine/errors.h"
#include "engine/layout/rescue.h"
#include "engine/scan/scan_function.h"
#include "engine/scan/scan_plan.h"
#include "engine/variant/stored_form.h"
#include "engine/write/partial_overwrite.h"
#include "model/file_groups.h"
#include "model/wording.h"
#include "table/pending_files.h"

namespace lakelet::engine::distributed {
namespace {

// Each part leaves a file for each route.
constexpr size_t kMostRoutes = 4096;

class WriteDriver final : public JobDriver {
 public:
  WriteDriver(Connection& connection, std::string_view table, const Effect& opened, const WriteOptions& options,
              const TaskSizes& sizes)
      : JobDriver(connection), sizes_(sizes) {
    effect = opened;
    if (opened.is_repeat) return;
    run_once(connection, [&](QueryRunner& runner) {
      const bool overwrites = options.mode == SaveMode::kOverwrite;
      const Operation adding = options.mode == SaveMode::kUpsert ? Operation::kMerge : Operation::kAppend;
      begin(runner, table_named(runner, dialect::parse_name(table)), overwrites ? Operation::kOverwrite : adding);
      job.mode = options.mode;
      job.key = key_of_write(options);
      // The creation of a table without rows has not recorded it.
      if (options.application)
        transaction->set_application_position(options.application->id, options.application->version);
      if (overwrites && transaction->base()) remove_stored_rows(runner);
      if (!job.key.empty()) {
        job.routes = static_cast<int64_t>(std::clamp<size_t>(sizes.tasks, 1, kMostRoutes));
        job.meets_stored_rows = !overwrites && job.pin.version >= Version{0};
      }
      open(runner);
    });
  }

 private:
  // The files of some routes, which one task takes.
  struct Share {
    std::vector<FileSlice> staged{};
    std::vector<FileSlice> stored{};
  };

  bool takes_parts() const override { return true; }

  std::vector<FieldId> key_of_write(const WriteOptions& options) const {
    const TableMetadata& table = job.pin.table;
    if (!table.primary_key.empty() || options.mode != SaveMode::kUpsert) return table.primary_key;
    if (options.key.empty())
      fail(ErrorKind::kInvalid, "An upsert into table {} needs a key, and it has none. Name its columns", effect.table);
    std::vector<FieldId> key;
    for (const std::string& name : options.key) {
      const Field& field = table.schema.fields[column_position(table.schema, name)];
      if (field.type.is_nested() || has_stored_form(field.type)) {
        fail(ErrorKind::kUnsupported, R"(Workers cannot upsert into table {} by "{}", {}. Take it out of the key)",
             effect.table, name, with_article(to_string(field.type)));
      }
      key.push_back(field.id);
    }
    return key;
  }

  void remove_stored_rows(QueryRunner& runner) {
    if (overwrites_by_partition(runner, job.pin.table)) {
      fail(ErrorKind::kUnsupported,
           "Table {} is overwritten partition by partition, which workers cannot do. DELETE the partitions, and append",
           effect.table);
    }
    Edit edit{.operation = Operation::kOverwrite, .removed = transaction->view()->files({}).files};
    const TableSource stored = engine::source_of_files(*transaction, transaction->view()->metadata(), edit.removed);
    ast::Select count = ast::select(ast::list(ast::call("count_star")), scan_of(runner.workspace(), stored, "old"));
    effect.action = "INSERT OVERWRITE";
    effect.rows_deleted = edit.rows.deleted = runner.first_row(std::move(count)).value().at(0).GetValue<int64_t>();
    transaction->record_read(Predicate::always());
    transaction->apply(std::move(edit));
  }

  std::vector<Task> plan_tasks(QueryRunner& runner) override {
    std::vector<FileSlice> staged;
    for (auto& [number, part] : parts) {
      if (part.staged.files.empty()) continue;
      if (staged.empty()) columns_ = part.staged.columns;
      if (part.staged.columns != columns_) {
        fail(ErrorKind::kInvalid,
             "The parts of a write to table {} have different columns. Nothing was changed; give all the same",
             effect.table);
      }
      std::ranges::move(std::exchange(part.staged.files, {}), std::back_inserter(staged));
    }
    if (staged.empty()) return {};

    link_routes();
    std::map<int64_t, Share> shares;
    for (const FileSlice& file : staged) shares[leader_of(route_of_staged(file))].staged.push_back(file);
    if (job.meets_stored_rows) share_stored_files(shares);
    if (transaction->base())
      transaction->record_read(staged_keys(runner, *transaction, job.key, columns_, std::move(staged)));
    return pack(std::move(shares));
  }

  void link_routes() {
    leaders_.resize(static_cast<size_t>(job.routes));
    std::iota(leaders_.begin(), leaders_.end(), 0);
    for (const auto& [number, part] : parts) {
      for (const auto& [one, other] : part.staged.links) leaders_[leader_of(one)] = leader_of(other);
    }
  }

  int64_t leader_of(int64_t route) const {
    while (leaders_.at(route) != route) route = leaders_[route];
    return route;
  }

  void share_stored_files(std::map<int64_t, Share>& shares) {
    std::unordered_map<std::string, int64_t> holders;
    for (auto& [number, part] : parts) {
      for (auto& holder : std::exchange(part.staged.holders, {})) holders.insert(std::move(holder));
    }
    const FileGroups* groups = job.pin.table.layout.groups.get();
    if (holders.empty() && groups == nullptr) return;
    std::vector<FileSlice> files = transaction->view()->files({}).files;
    has_buckets_ = groups != nullptr && groups->are_buckets(files);
    for (FileSlice& file : files) {
      std::optional<int64_t> route;
      if (has_buckets_) {
        route = groups->bucket_of_group(file.group).value_or(0) % job.routes;
      } else if (const auto holder = holders.extract(key_of(file))) {
        route = leader_of(holder.mapped());
      }
      if (route && shares.contains(*route)) shares[*route].stored.push_back(std::move(file));
    }
    if (holders.empty()) return;
    fail(ErrorKind::kConflict,
         "A write to table {} conflicts with another, which made the file {}. Nothing was changed; run it again",
         effect.table, holders.begin()->first);
  }

  std::vector<Task> pack(std::map<int64_t, Share> shares) {
    std::vector<int64_t> bytes;
    for (const auto& [route, share] : shares) {
      Task size;
      count_files(share.staged, size);
      count_files(share.stored, size);
      bytes.push_back(size.size_bytes);
    }
    std::vector<Task> packed;
    size_t taken = 0;
    for (const size_t end : cut_into_tasks(bytes, sizes_)) {
      JobTask task{.columns = columns_};
      for (; taken < end; ++taken) {
        Share share = std::move(shares.extract(shares.begin()).mapped());
        std::ranges::move(share.staged, std::back_inserter(task.staged));
        std::ranges::move(share.stored, std::back_inserter(task.stored));
      }
      packed.push_back(hand_out(std::move(task)));
    }
    return packed;
  }

  void prepare_commit(QueryRunner& runner, Edit& /*edit*/) override {
    follow_rewrites(runner, runner.workspace().open(job.pin.name));
    // A bucket has one group, which another writer may be starting too.
    const auto starts_group = [](const auto& task) { return task.second.added.size() > task.second.removed.size(); };
    const FileGroups* groups = job.pin.table.layout.groups.get();
    if ((has_buckets_ || (groups != nullptr && groups->rules().has_buckets)) &&
        std::ranges::any_of(finished_tasks, starts_group)) {
      transaction->record_read(Predicate::always());
    }
  }

  TaskSizes sizes_;
  std::vector<FieldId> columns_;
  std::vector<int64_t> leaders_;  // linked routes lead to one of them
  bool has_buckets_ = false;
};

ArrowArrayStream& inner_of(ArrowArrayStream* stream) { return *static_cast<ArrowArrayStream*>(stream->private_data); }

}  // namespace

std::unique_ptr<Driver> drive_write(Connection& connection, std::string_view table, const Effect& opened,
                                    const WriteOptions& options, const TaskSizes& sizes) {
  return std::make_unique<WriteDriver>(connection, table, opened, options, sizes);
}

ArrowSource without_rows(ArrowSource source) {
  if (!source.open) return source;
  source.open = [open = std::move(source.open)](ArrowArrayStream* stream) {
    auto inner = std::make_unique<ArrowArrayStream>();
    open(inner.get());
    *stream = {};
    if (inner->release == nullptr) return;
    stream->private_data = inner.release();
    stream->get_schema = [](ArrowArrayStream* self, ArrowSchema* out) {
      return inner_of(self).get_schema(&inner_of(self), out);
    };
    stream->get_next = [](ArrowArrayStream* /*self*/, ArrowArray* out) {
      out->release = nullptr;
      return 0;
    };
    stream->get_last_error = [](ArrowArrayStream* self) { return inner_of(self).get_last_error(&inner_of(self)); };
    stream->release = [](ArrowArrayStream* self) {
      const std::unique_ptr<ArrowArrayStream> own(&inner_of(self));
      own->release(own.get());
      self->release = nullptr;
    };
  };
  return source;
}

}  // namespace lakelet::engine::distributed
