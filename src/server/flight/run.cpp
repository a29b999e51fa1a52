#include "server/flight/run.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include "engine/dialect/lexer.h"
#include "model/error.h"
#include "server/arrow_errors.h"

namespace lakelet::server::flight {
namespace {

// gRPC's clients refuse a message above 4 MiB, unless they are told otherwise.
constexpr int64_t kMessageBytes = int64_t{1} << 20;

bool may_be_query(const std::string& statement) {
  return dialect::Lexer(statement).next().is_any("SELECT|FROM|WITH|VALUES|(");
}

}  // namespace

std::shared_ptr<arrow::Schema> schema_of(Result& result) {
  if (!result.has_rows()) return arrow::schema(arrow::FieldVector{});
  ArrowSchema schema{};
  result.export_schema(&schema);
  return checked(arrow::ImportSchema(&schema));
}

Run::Run(Service& service, const Principal& principal, std::vector<BoundStatement> statements)
    : service_(service), statements_(std::move(statements)), session_(service.access().connect(principal)) {}

void Run::work(const IsGone& is_gone, const std::function<void()>& step) {
  if (is_cancelled_) fail(ErrorKind::kCancelled, "The statement was cancelled.");
  const auto set_caller = [this](const IsGone* caller) {
    const std::scoped_lock lock(caller_mutex_);
    is_gone_ = caller;
  };
  const auto leave = [&](void*) {
    set_caller(nullptr);
    if (query_) query_->pause();
  };
  set_caller(&is_gone);
  const std::unique_ptr<void, decltype(leave)> working(this, leave);
  if (query_) {
    query_->resume();
  } else {
    query_.emplace(service_.queries(), session_, [this] {
      const std::scoped_lock lock(caller_mutex_);
      return is_cancelled_ || (is_gone_ != nullptr && (*is_gone_)());
    });
  }
  try {
    query_->run(step);
  } catch (...) {
    is_cancelled_ = true;
    result_.reset();
    query_.reset();
    throw;
  }
}

int64_t Run::execute_all() {
  int64_t changed = 0;
  for (const BoundStatement& statement : std::exchange(statements_, {})) {
    // One that streams has not run, or failed, until its rows are read.
    for (TextBatch unused; result_ && result_->next(TextStyle::kPlain, unused);) {
    }
    query_->run([&] { result_.emplace(session_.execute(statement.text, statement.values)); });
    if (const auto& effect = result_->effect())
      changed += effect->rows_inserted + effect->rows_updated + effect->rows_deleted;
  }
  if (session_.in_transaction())
    fail(ErrorKind::kInvalid,
         "The transaction was rolled back, since it ends with its call. Send it whole, with its COMMIT.");
  return changed;
}

std::shared_ptr<arrow::Schema> Run::open(const IsGone& is_gone) {
  const std::scoped_lock lock(mutex_);
  work(is_gone, [&] {
    if (statements_.size() == 1 && may_be_query(statements_[0].text)) {
      Result described = service_.access().describe(session_, statements_[0].text, statements_[0].values);
      schema_ = schema_of(described);
      if (described.has_rows()) return;
    }
    execute_all();
    schema_ = result_ ? schema_of(*result_) : arrow::schema(arrow::FieldVector{});
    if (result_) result_->keep();
  });
  query_.reset();
  return schema_;
}

int64_t Run::update(const IsGone& is_gone) {
  const std::scoped_lock lock(mutex_);
  int64_t changed = 0;
  work(is_gone, [&] { changed = execute_all(); });
  return changed;
}

std::shared_ptr<arrow::RecordBatch> Run::next(const IsGone& is_gone) {
  const std::scoped_lock lock(mutex_);
  work(is_gone, [&] {
    if (!statements_.empty()) {
      execute_all();
      if (!schema_of(result_.value())->Equals(*schema_))
        fail(ErrorKind::kConflict, "The query's columns changed before its rows were asked for. Run it again.");
    }
    ArrowArray rows{};
    if (unsent_ || !result_ || !result_->has_rows() || !result_->next(&rows)) return;
    unsent_ = checked(arrow::ImportRecordBatch(&rows, schema_));
    rows_per_message_ = unsent_->num_rows() * kMessageBytes / (arrow::util::TotalBufferSize(*unsent_) + 1) + 1;
  });
  if (!unsent_ || unsent_->num_rows() <= rows_per_message_) return std::move(unsent_);
  return std::exchange(unsent_, unsent_->Slice(rows_per_message_))->Slice(0, rows_per_message_);
}

bool Run::abandon() {
  is_cancelled_ = true;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return false;
  unsent_.reset();
  result_.reset();
  query_.reset();
  return true;
}

}  // namespace lakelet::server::flight
