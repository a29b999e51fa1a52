#include "table/publish_plan.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <unordered_map>

#include "format/publishing.h"
#include "model/error.h"
#include "model/parallel.h"
#include "model/value_range.h"
#include "model/wording.h"
#include "storage/location.h"

namespace lakelet {
namespace {

constexpr const char* kFaceVersion = "1";
// The face records the source's version as the position of this application.
constexpr const char* kApplication = "lakelet.face";

void describe_fields(const std::vector<Field>& fields, std::string& text) {
  for (const Field& field : fields) {
    text += format_text("({} {} {} {} {} {} {}", static_cast<int32_t>(field.id), field.stored_id.value_or(-1),
                        static_cast<int>(field.type.kind), field.type.precision, field.type.scale, field.nullable,
                        is_null(field.initial_default));
    for (const std::string* name : {&field.name, &field.stored_name, &field.comment}) text += '\0' + *name;
    for (const std::string& name : field.mapped_names) text += '\0' + name;
    describe_fields(field.type.children, text);
    text += ')';
  }
}

// Of all that a face's definition follows from, besides the files.
std::string hash_definition(const TableLog& log, const std::string& lineage, const TableMetadata& table) {
  std::string text = log.location() + '\0' + lineage + '\0' + table.comment + '\0';
  text += std::to_string(static_cast<int>(table.layout.matching));
  describe_fields(table.schema.fields, text);
  for (const PartitionField& part : table.current_spec().fields)
    text += to_string(part.transform, std::to_string(static_cast<int32_t>(part.source))) + ',';
  return format_text("{:016x}", std::hash<std::string>()(text));
}

// A footer counts no NaNs, and has no bounds of Spark's INT96 timestamps.
void add_fields_that_footers_fail(const std::vector<Field>& fields, std::vector<FieldId>& ids) {
  for (const Field& field : fields) {
    if (field.type.is_floating() || field.type.is_timestamp()) ids.push_back(field.id);
    if (field.type.kind == TypeKind::kStruct) add_fields_that_footers_fail(field.type.children, ids);
  }
}

FileStatistics merge_statistics(FileStatistics stored, const FileStatistics& logged) {
  for (auto& [id, column] : stored.columns) {
    if (const ColumnStatistics* known = logged.find(id)) {
      column.nan_count = known->nan_count;
      if (is_null(column.lower) && !is_null(known->lower) && !is_null(known->upper)) {
        column.lower = known->lower;
        column.upper = known->upper;
      }
    }
    if (is_nan(column.lower) || is_nan(column.upper)) column.lower = column.upper = Scalar{};
  }
  return stored;
}

using IdMap = std::unordered_map<FieldId, FieldId>;

void pair_ids(const std::vector<Field>& source, const std::vector<Field>& face, IdMap& ids) {
  for (size_t i = 0; i < source.size(); ++i) {
    ids.emplace(source[i].id, face.at(i).id);
    pair_ids(source[i].type.children, face[i].type.children, ids);
  }
}

class Planner {
 public:
  Planner(const Publication& request, const SnapshotPtr& source, TableLog& face_log, const SnapshotPtr& face)
      : request_(request),
        log_(*request.source),
        source_(*source),
        table_(source->metadata()),
        face_log_(face_log),
        format_(*face_log.publishing()),
        face_(face),
        shown_(face ? face->metadata() : nullptr),
        threads_(footer_threads(log_.location())) {}

  FacePlan plan() {
    check_tables();
    const std::string lineage = log_.publishing() != nullptr ? log_.publishing()->lineage(source_) : "";
    const Properties properties{{face_property::kVersion, kFaceVersion},
                                {face_property::kSource, log_.location()},
                                {face_property::kSourceFormat, std::string(log_.format_name())},
                                {face_property::kSourceDefinition, hash_definition(log_, lineage, *table_)}};
    const auto is_shown = [&](const auto& entry) { return property(entry.first) == entry.second; };
    const bool has_definition = face_ && std::ranges::all_of(properties, is_shown);
    if (has_definition && !lineage.empty()) read_commits();
    if (!has_definition || !plan_change()) plan_whole(properties);

    Change& change = plan_.change;
    if (change.metadata || !change.added.empty() || !change.removed.empty() || !change.with_new_deletes.empty()) {
      const auto version = static_cast<int64_t>(source_.version());
      change.operation = Operation::kPublish;
      change.parameters = {{"sourceVersion", std::to_string(version)}};
      change.positions = {{kApplication, version}};
    }
    return std::move(plan_);
  }

 private:
  std::string property(const std::string& key) const {
    const auto found = shown_->properties.find(key);
    return found != shown_->properties.end() ? found->second : "";
  }

  std::string cure(bool rewrites_all) const {
    const std::string& label = request_.label;
    const std::string name = is_absolute(label) ? format_text("{}.`{}`", log_.format_name(), label) : label;
    return rewrites_all ? format_text("CALL rewrite_data_files('{}', options => map('rewrite-all', 'true'))", name)
                        : "OPTIMIZE " + name;
  }

  void check_tables() const {
    if (log_.publishing() != nullptr && log_.publishing()->is_face(*table_))
      fail(ErrorKind::kInvalid, "{}", why_face_is_read_only(table_->properties));
    if (face_ && !format_.is_face(*shown_)) {
      fail(ErrorKind::kInvalid, "{} holds {} table already, which Lakelet did not publish. Move its metadata away",
           face_log_.location(), with_article(face_log_.format_name()));
    }
    if (face_ && property(face_property::kVersion) != kFaceVersion)
      fail(ErrorKind::kUnsupported, "a newer Lakelet published it. Upgrade, or CALL unpublish first");
  }

  // Those since the version that the face shows, if the source still tells them.
  void read_commits() {
    const std::optional<int64_t> published = face_->application_position(kApplication);
    if (!published) return;
    if (Version{*published} == source_.version()) {
      commits_.emplace();
      return;
    }
    try {
      commits_ = log_.changes_between(*log_.at(Version{*published}), source_);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound && error.kind() != ErrorKind::kConflict) throw;
      return;
    }
    for (const CommittedChange& commit : *commits_) {
      for (const FileSlice& file : commit.removed) touched_.emplace(file.base.path, &file);
      for (const FileSlice& file : commit.added) touched_[file.base.path] = &file;
    }
  }

  // Under the face's definition as it is. False if a new file does not fit that.
  bool plan_change() {
    const auto only_appends = [](const CommittedChange& commit) {
      return commit.removed.empty() && !commit.changes_metadata && (commit.changes_rows || commit.added.empty());
    };
    std::vector<SourceFile> files;
    if (commits_ && std::ranges::all_of(*commits_, only_appends)) {
      for (const CommittedChange& commit : *commits_) {
        for (const FileSlice& file : commit.added) files.push_back({file});
      }
      check_expressible(files);
    } else {
      files = list_source(!commits_);
      compare_with_face(files);
    }
    inspect(files);
    if (format_.misfit(*shown_, *table_, files)) return false;
    add(*shown_, std::move(files));
    return true;
  }

  // Only the files tell which names and ids a new definition can use.
  void plan_whole(const Properties& properties) {
    plan_ = {};
    std::vector<SourceFile> files = list_source(true);
    inspect(files);
    FaceDesign design = format_.design(shown_.get(), *table_, files, properties);
    if (const std::optional<std::string> misfit = format_.misfit(design.table, *table_, files)) {
      fail(ErrorKind::kUnsupported, "{}. Run {} first", *misfit, cure(true));
    }
    plan_.starts_afresh = design.starts_afresh;
    if (face_ && !design.starts_afresh) compare_with_face(files);
    plan_.change.metadata = std::make_shared<TableMetadata>(std::move(design.table));
    add(*plan_.change.metadata, std::move(files));
  }

  std::vector<SourceFile> list_source(bool with_statistics) const {
    FileQuery query;
    if (with_statistics) add_fields_that_footers_fail(table_->schema.fields, query.statistics);
    std::vector<SourceFile> files;
    for (FileSlice& file : source_.files(query).files) {
      const auto known = with_statistics ? touched_.end() : touched_.find(file.base.path);
      if (known != touched_.end()) file.base.statistics = known->second->base.statistics;
      files.push_back({std::move(file)});
    }
    check_expressible(files);
    return files;
  }

  void check_expressible(const std::vector<SourceFile>& files) const {
    const auto refuse = [&](const std::string& path, std::string_view what, bool rewrites_all) {
      fail(ErrorKind::kUnsupported, "its file {} {}, which no {} face can express. Run {} first", path, what,
           face_log_.format_name(), cure(rewrites_all));
    };
    std::unordered_set<std::string_view> paths;
    for (const auto& [file, columns] : files) {
      if (!file.logs.empty()) refuse(file.logs.front().path, "is a log of changes", false);
      if (!file.equality_deletes.empty()) refuse(file.base.path, "has equality deletes", false);
      if (file.base.encoding != FileEncoding::kParquet) refuse(file.base.path, "is not Parquet", true);
      if (!paths.insert(file.base.path).second) refuse(file.base.path, "is in it twice", true);
    }
  }

  // Plans the removals and the changes of deletes, and leaves the files that the face lacks.
  void compare_with_face(std::vector<SourceFile>& files) {
    std::vector<bool> is_shown(files.size());
    std::unordered_map<std::string_view, size_t> positions;
    for (size_t i = 0; i < files.size(); ++i) positions.emplace(files[i].slice.base.path, i);
    std::vector<FileSlice> suspects;
    for (FileSlice& shown : face_->files({}).files) {
      const auto found = positions.find(shown.base.path);
      if (found == positions.end()) {
        plan_.change.removed.push_back(std::move(shown));
        continue;
      }
      is_shown[found->second] = true;
      const bool may_differ = !commits_ || touched_.contains(shown.base.path);
      if (may_differ && (shown.has_deletes() || files[found->second].slice.has_deletes()))
        suspects.push_back(std::move(shown));
    }
    // After a RESTORE, as many rows may be deleted as before, and yet others.
    for_each_in_parallel(suspects.size(), threads_, [&](size_t i) {
      request_.check_cancelled();
      auto wanted = std::make_shared<PositionSet>(log_.read_deletes(files[positions.at(suspects[i].base.path)].slice));
      PositionSet shown = face_log_.read_deletes(suspects[i]);
      const bool has_as_many = shown.size() == wanted->size();
      shown.remove_all(*wanted);
      if (!has_as_many || !shown.empty()) suspects[i].pending_deletes = std::move(wanted);
    });
    for (FileSlice& file : suspects) {
      if (file.pending_deletes) plan_.change.with_new_deletes.push_back(std::move(file));
    }
    std::erase_if(files, [&](const SourceFile& file) { return is_shown[static_cast<size_t>(&file - files.data())]; });
  }

  void inspect(std::vector<SourceFile>& files) const {
    std::mutex mutex;
    std::vector<std::shared_ptr<const StoredColumns>> known;
    for_each_in_parallel(files.size(), threads_, [&](size_t i) {
      request_.check_cancelled();
      DataFile& base = files[i].slice.base;
      Footer footer = request_.read_footer(base, *table_);
      base.row_count = footer.rows;
      base.statistics = merge_statistics(std::move(footer.statistics), base.statistics);
      const std::scoped_lock lock(mutex);
      const auto same = std::ranges::find_if(known, [&](const auto& columns) { return *columns == footer.columns; });
      files[i].columns =
          same != known.end() ? *same : known.emplace_back(std::make_shared<StoredColumns>(footer.columns));
    });
  }

  void add(const TableMetadata& face, std::vector<SourceFile> files) {
    IdMap ids;
    pair_ids(table_->schema.fields, face.schema.fields, ids);
    std::vector<FileSlice>& added = plan_.change.added;
    added.resize(files.size());
    for_each_in_parallel(files.size(), threads_, [&](size_t i) {
      request_.check_cancelled();
      FileSlice& file = files[i].slice;
      if (file.has_deletes()) added[i].pending_deletes = std::make_shared<PositionSet>(log_.read_deletes(file));
      added[i].partition = partition_in_face(face, *table_, file.partition).value();
      added[i].base = std::move(file.base);
      for (auto& [id, column] : added[i].base.statistics.columns) id = ids.at(id);
    });
  }

  const Publication& request_;
  TableLog& log_;
  const Snapshot& source_;
  std::shared_ptr<const TableMetadata> table_;
  TableLog& face_log_;
  Publishing& format_;
  SnapshotPtr face_;
  std::shared_ptr<const TableMetadata> shown_;
  size_t threads_;
  std::optional<std::vector<CommittedChange>> commits_;
  std::unordered_map<std::string_view, const FileSlice*> touched_;  // by those commits
  FacePlan plan_;
};

}  // namespace

FacePlan plan_face(const Publication& request, const SnapshotPtr& source, TableLog& face_log, const SnapshotPtr& face) {
  return Planner(request, source, face_log, face).plan();
}

}  // namespace lakelet
