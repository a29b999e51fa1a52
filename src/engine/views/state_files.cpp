#include "engine/views/state_files.h"

#include <charconv>

#include "codec/parquet/encoder.h"
#include "engine/scan/scan_function.h"
#include "engine/types.h"
#include "engine/vector_views.h"
#include "engine/write/assignments.h"
#include "engine/write/sink_operator.h"
#include "model/error.h"
#include "table/best_effort.h"

namespace lakelet::engine::views {
namespace {

constexpr const char* kAlias = "state";
constexpr int kRandomBits = 31;
constexpr int64_t kRowGroupRows = 122'880;

class FileSink final : public RowSink {
 public:
  FileSink(const Schema& schema, ObjectStore& store, const std::string& path)
      : schema_(parquet::make_file_schema(schema, {})), file_(schema_, store, path) {}

  std::unique_ptr<Lane> open_lane() override { return std::make_unique<EncodingLane>(*this); }
  DataFile finish() { return file_.finish(); }

 private:
  class EncodingLane final : public Lane {
   public:
    explicit EncodingLane(FileSink& owner) : owner_(owner), encoder_(owner.schema_) {}

    void append(duckdb::DataChunk& rows) override {
      encoder_.append(views_.view(rows));
      if (encoder_.rows() >= kRowGroupRows) finish();
    }
    void start_run(uint64_t /*number*/, uint64_t /*lowest_open*/) override {}
    void finish() override {
      if (encoder_.rows() == 0) return;
      parquet::EncodedRowGroup group = encoder_.finish();
      const std::scoped_lock lock(owner_.mutex_);
      owner_.file_.append(std::move(group));
    }

   private:
    FileSink& owner_;
    parquet::RowGroupEncoder encoder_;
    VectorViews views_;
  };

  std::shared_ptr<const parquet::FileSchema> schema_;
  std::mutex mutex_;
  parquet::FileWriter file_;
};

}  // namespace

StateFiles::StateFiles(QueryRunner& runner, std::shared_ptr<Transaction> view, int64_t generation)
    : runner_(runner),
      view_(std::move(view)),
      store_(runner.workspace().database().services().store),
      folder_(view_->log()->location() + "/_lakelet/view-v1"),
      generation_(generation) {}

StateFiles::~StateFiles() {
  if (!written_.empty()) best_effort([&] { store_->remove(written_); });
}

std::string StateFiles::path_of(int64_t id) const { return format_text("{}/{}.state", folder_, id); }

std::shared_ptr<TableMetadata> StateFiles::describe(const Relation& rows) const {
  auto table = std::make_shared<TableMetadata>();
  runner_.with_binder([&](duckdb::Binder& binder) {
    const BoundSource source = bind_source(binder, ast::select(ast::list(ast::star()), rows(binder)), {}, kAlias);
    for (size_t i = 0; i < source.names.size(); ++i) {
      Field& field = table->schema.fields.emplace_back(field_from_duckdb(source.names[i], source.types[i]));
      field.id = static_cast<FieldId>(i + 1);
      field.stored_name = field.name;
    }
  });
  return table;
}

StateFiles::File StateFiles::write(const Relation& rows) {
  const uint64_t random = runner_.workspace().database().services().environment->random();
  const int64_t id = (generation_ << kRandomBits) + static_cast<int64_t>(random >> (64 - kRandomBits));
  FileSink sink(describe(rows)->schema, *store_, written_.emplace_back(path_of(id)));
  run_into_sink(runner_,
                {.build = [&](duckdb::Binder& binder) { return ast::select(ast::list(ast::star()), rows(binder)); },
                 .sink = [&]() -> RowSink& { return sink; }});
  return {.id = id, .rows = sink.finish().row_count.value_or(0)};
}

Relation StateFiles::read(const File& file, const Relation& like) const {
  const std::optional<ObjectInfo> stored = store_->head(path_of(file.id));
  if (!stored) fail(ErrorKind::kNotFound, "the file with its groups' totals is gone");
  const FileSlice slice{.base = {.path = path_of(file.id), .size_bytes = stored->size_bytes, .row_count = file.rows}};
  return [source = source_of_files(*view_, describe(like), {slice})](duckdb::Binder& binder) {
    return scan_of(Workspace::of(binder.context), source, kAlias);
  };
}

void StateFiles::keep_only(std::set<int64_t> ids) {
  written_.clear();
  runner_.workspace().after_commit([store = store_, folder = folder_, generation = generation_, ids = std::move(ids)] {
    best_effort([&] {
      std::vector<std::string> outdated;
      for (ObjectInfo& file : store->list(folder, {})) {
        int64_t id = 0;
        std::from_chars(file.path.data() + file.path.rfind('/') + 1, file.path.data() + file.path.size(), id);
        if (id > 0 && id >> kRandomBits <= generation && !ids.contains(id)) outdated.push_back(std::move(file.path));
      }
      if (!outdated.empty()) store->remove(outdated);
    });
  });
}

}  // namespace lakelet::engine::views
