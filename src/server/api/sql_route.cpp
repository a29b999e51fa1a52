#include <algorithm>
#include <utility>

#include "model/format_text.h"
#include "server/api/result_encoder.h"
#include "server/api/routes.h"
#include "server/json.h"

namespace lakelet::server {
namespace {

// The status goes out once there is this much, so a statement that fails before then gets the right one.
constexpr size_t kHeldBackBytes = size_t{4} << 20;
constexpr size_t kPieceBytes = size_t{256} << 10;

TypedText list_of(const Json& items) {
  const auto are_all = [&](bool (Json::*is_kind)() const noexcept) {
    return std::all_of(items.begin(), items.end(),
                       [&](const Json& item) { return item.is_null() || (item.*is_kind)(); });
  };
  if (are_all(&Json::is_number_integer)) return {"BIGINT[]", print(items)};
  if (are_all(&Json::is_number)) return {"DOUBLE[]", print(items)};
  if (are_all(&Json::is_boolean)) return {"BOOLEAN[]", print(items)};
  if (!are_all(&Json::is_string))
    throw HttpError(400, "A list among the parameters must hold only numbers, only strings or only booleans.");
  // In the text of a list, a backslash escapes only the character after it.
  std::string text;
  for (const Json& item : items) {
    text += text.empty() ? '[' : ',';
    if (item.is_null()) {
      text += "NULL";
      continue;
    }
    text += '"';
    for (const char byte : item.get_ref<const std::string&>()) text.append(byte == '"' || byte == '\\', '\\') += byte;
    text += '"';
  }
  return {"VARCHAR[]", text + ']'};
}

Parameter parameter_of(const Json& value) {
  if (value.is_null()) return {};
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) return value.get<double>();
  if (value.is_number_unsigned() && value.get<uint64_t>() > INT64_MAX) return TypedText{"UBIGINT", print(value)};
  if (value.is_number()) return value.get<int64_t>();
  if (value.is_array()) return list_of(value);
  if (http::member(value, "type").is_string() && http::member(value, "value").is_string())
    return TypedText{value["type"], value["value"]};
  throw HttpError(400,
                  R"text(An object among the parameters must be like {"type": "DECIMAL(9,2)", "value": "1.50"}.)text");
}

bool wants_arrow(const Request& request, const Json& body) {
  const std::string format = request.option("format").value_or(http::text_at(body, "format"));
  if (format.empty()) return request.header("Accept").find("application/vnd.apache.arrow") != std::string::npos;
  if (format != "json" && format != "arrow") throw HttpError(400, R"(The format must be "json" or "arrow".)");
  return format == "arrow";
}

// One request's statements, in a session of their own.
class Script {
 public:
  Script(Service& service, const Principal& principal, const Request& request)
      : session_(service.access().connect(principal)),
        query_(service.queries(), session_, [&request] { return request.is_client_gone(); }) {}

  // Runs them all, and gives the start of the last one's answer.
  std::string run(const Json& body, SqlDialect dialect, bool as_arrow) {
    const Json& sql = http::member(body, "sql");
    const Json& given = http::member(body, "params");
    const std::vector<ScriptStatement> statements =
        split_script(sql.is_string() ? sql.get_ref<const std::string&>() : std::string_view(), dialect);
    if (statements.empty()) throw HttpError(400, R"(The body needs a statement, as in {"sql": "SELECT 1"}.)");
    if (given.is_primitive() && !given.is_null()) throw HttpError(400, R"("params" must be an array or an object.)");
    std::vector<Parameter> parameters;
    for (const Json& value : http::array_at(body, "params")) parameters.push_back(parameter_of(value));
    for (const auto& [name, value] : http::object_at(body, "params")) session_.set_parameter(name, parameter_of(value));
    if (statements.size() > 1 && !parameters.empty())
      throw HttpError(400, R"(Several statements take only named parameters, as in "params": {"id": 1} for $id.)");

    const Json& limit = http::member(body, "max_rows");
    if (!limit.is_null() && (as_arrow || !limit.is_number_unsigned()))
      throw HttpError(400, R"("max_rows" must be a whole number, and goes only with JSON.)");
    const size_t most_rows = limit.is_null() ? SIZE_MAX : limit.get<size_t>();

    std::string start;
    for (const ScriptStatement& statement : statements) {
      // In one step, so that a time limit or a shutdown that comes after a commit cannot make it look failed.
      query_.run([&] {
        encoder_.reset();
        Result result = session_.execute(statement.text, parameters);
        const bool has_committed = result.effect() && result.effect()->version && !session_.in_transaction();
        encoder_ = as_arrow ? arrow_encoder(std::move(result)) : json_encoder(std::move(result), most_rows);
        has_more_ = true;
        // A statement that streams has not run, or failed, until its rows are read.
        do {
          start.clear();
          fill(start, kHeldBackBytes);
        } while (has_more_ && &statement != &statements.back());
        has_committed_ = has_committed_ || has_committed;
      });
    }
    if (session_.in_transaction())
      throw HttpError(400, "The transaction was rolled back, since it ends with its request. Finish it with COMMIT.");
    return start;
  }

  bool has_more() const { return has_more_; }
  bool has_committed() const { return has_committed_; }

  // Appends until there is that much. False at the end.
  bool read(std::string& body, size_t bytes) {
    query_.run([&] { fill(body, bytes); });
    return has_more_;
  }

  bool send(std::string_view body, const Send& to_client) {
    bool is_sent = false;
    query_.wait_for_client([&] { is_sent = to_client(body); });
    return is_sent;
  }

 private:
  void fill(std::string& body, size_t bytes) {
    while (has_more_ && body.size() < bytes) has_more_ = encoder_->append_next(body);
  }

  Session session_;
  Query query_;
  std::unique_ptr<ResultEncoder> encoder_;
  bool has_more_ = false;
  bool has_committed_ = false;
};

bool stream(Script& script, std::string piece, bool as_arrow, const Send& send, Log& log) {
  try {
    for (bool has_more = true; has_more; piece.clear()) {
      has_more = script.read(piece, kPieceBytes);
      if (!script.send(piece, send)) return false;
    }
    return true;
  } catch (const std::exception&) {
    const HttpError error = current_http_error();
    log.write(error.status() >= 500 ? LogLevel::kError : LogLevel::kInfo, "answer_cut", {{"error", error.type()}});
    // Without the closing brace, so that it cannot be parsed as a result.
    if (!as_arrow) send(piece + R"(],"error":)" + error.json());
    return false;
  }
}

// For `cause`, which is being handled.
HttpError failure_of(const std::exception& cause, bool follows_commit) {
  const HttpError error = current_http_error();
  int status = error.status();
  // The server is well: it was this statement that lacked memory, or a file.
  const auto* own = dynamic_cast<const Error*>(&cause);
  const bool is_lack = own != nullptr && (own->kind() == ErrorKind::kUnavailable || own->kind() == ErrorKind::kCorrupt);
  if (is_lack && status >= 500) status = 424;
  if (!follows_commit) return {status, error.what(), error.type()};
  // At a 429, clients send the whole request again by themselves.
  return {status == 429 ? 408 : status,
          format_text("Earlier statements have committed, and then this one failed: {}", error.what()), error.type()};
}

Response answer(Service& service, Request& request, const Principal& principal) {
  std::shared_ptr<Script> script;
  try {
    const Json body = object_in_body(request);
    const bool as_arrow = wants_arrow(request, body);
    script = std::make_shared<Script>(service, principal, request);
    Response response{.body = script->run(body, service.settings().lake.dialect, as_arrow)};
    if (as_arrow) response.content_type = kArrowStreamType;
    if (!script->has_more()) return response;
    response.stream = [&service, script, as_arrow, first = std::move(response.body)](const Send& send) mutable {
      return stream(*script, std::move(first), as_arrow, send, service.log());
    };
    return response;
  } catch (const std::exception& cause) {
    // The session records the statements that reach it.
    if (const int status = current_http_error().status(); status == 413 || status == 429) {
      service.access().record(principal,
                              {.action = "sql", .outcome = AuditEvent::Outcome::kRefused, .detail = cause.what()});
    }
    throw failure_of(cause, script && script->has_committed());
  }
}

}  // namespace

void add_sql_route(Service& service) {
  service.route("POST", "/api/sql", [&service](Request& request, const Principal& principal) {
    return answer(service, request, principal);
  });
}

}  // namespace lakelet::server
