#include "server/flight/run.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/ipc/writer.h>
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

// Some rows may be far longer than the others, so the count of rows is only a first guess.
std::shared_ptr<arrow::RecordBatch> first_message(const arrow::RecordBatch& rows, int64_t count) {
  for (;; count /= 2) {
    std::shared_ptr<arrow::RecordBatch> message = rows.Slice(0, count);
    int64_t bytes = 0;
    check(arrow::ipc::GetRecordBatchSize(*message, &bytes));
    if (count == 1 || bytes <= 2 * kMessageBytes) return message;
  }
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
  } catch (const std::exception& cause) {
    is_cancelled_ = true;
    result_.reset();
    query_.reset();
    if (!has_committed_) throw;
    // A client that finds the server unavailable sends the whole text again.
    const HttpError error = current_http_error();
    throw HttpError(error.status() == 429 || error.status() == 503 ? 408 : error.status(),
                    format_text("Earlier statements have committed, and then this one failed: {}", cause.what()),
                    error.type());
  }
}

int64_t Run::execute_all() {
  if (dialect::Lexer(statements_.back().text).next().is("USE"))
    fail(ErrorKind::kUnsupported, "USE ends with its call. Send it in one text with the statements that it is for.");
  int64_t changed = 0;
  for (const BoundStatement& statement : std::exchange(statements_, {})) {
    // One that streams has not run, or failed, until its rows are read.
    for (TextBatch unused; result_ && result_->next(TextStyle::kPlain, unused);) {
    }
    query_->run([&] { result_.emplace(session_.execute(statement.text, statement.values)); });
    if (const auto& effect = result_->effect()) {
      changed += effect->rows_inserted + effect->rows_updated + effect->rows_deleted;
      has_committed_ = has_committed_ || (effect->version && !session_.in_transaction());
    }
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
    has_run_ = true;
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

void Run::fetch() {
  if (!statements_.empty()) {
    execute_all();
    if (!schema_of(result_.value())->Equals(*schema_))
      fail(ErrorKind::kConflict, "The query's columns changed before its rows were asked for. Run it again.");
  }
  ArrowArray rows{};
  if (unsent_ || !result_ || !result_->has_rows() || !result_->next(&rows)) return;
  unsent_ = checked(arrow::ImportRecordBatch(&rows, schema_));
  rows_per_message_ = unsent_->num_rows() * kMessageBytes / (arrow::util::TotalBufferSize(*unsent_) + 1) + 1;
}

std::shared_ptr<arrow::RecordBatch> Run::next(const IsGone& is_gone) {
  const std::scoped_lock lock(mutex_);
  // What has run needs no turn. A busy server's refusal would make the client send a committed write again.
  if (has_run_ && !is_cancelled_) {
    fetch();
  } else {
    work(is_gone, [&] { fetch(); });
  }
  if (!unsent_) return nullptr;
  std::shared_ptr<arrow::RecordBatch> message = first_message(*unsent_, rows_per_message_);
  unsent_ = message->num_rows() < unsent_->num_rows() ? unsent_->Slice(message->num_rows()) : nullptr;
  return message;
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
