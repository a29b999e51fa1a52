#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// HTTP's requests and responses, without the library that parses them.
namespace lakelet::server {

using Fields = std::map<std::string, std::string, std::less<>>;

std::string form_decode(std::string_view encoded);
// Decodes a query string or a form. Of a repeated name it keeps the first.
Fields parse_form(std::string_view text);

// It lasts until its response has been sent.
class Request {
 public:
  virtual ~Request() = default;

  // Empty if there is none. Names match in any case.
  virtual std::string header(const std::string& name) const = 0;
  // Read at the first call, so that a refusal need not wait for it. Throws HttpError.
  virtual const std::string& body() = 0;
  // Thread-safe.
  virtual bool is_client_gone() const = 0;

  std::optional<std::string> option(std::string_view name) const {
    const auto found = query.find(name);
    return found != query.end() ? std::optional(found->second) : std::nullopt;
  }

  std::string method;
  std::string path;  // still percent-encoded
  Fields query;
  std::string client;  // its address

  std::string_view route;  // the pattern that matched
  Fields parts;            // what its {names} and its * stand for, decoded
  std::string user;        // once authenticated
};

// Sends a piece of a body. False if the client has gone, or takes nothing.
using Send = std::function<bool(std::string_view)>;

struct Response {
  int status = 200;
  std::string content_type = "application/json";
  std::string body{};
  // In place of `body`. If it gives false the connection is cut, so that no client takes a part for the whole.
  std::function<bool(const Send&)> stream{};
  std::vector<std::pair<std::string, std::string>> headers{};
  bool is_routine = false;  // logged only at the level "debug"
};

// Reported as {"error": {"message": ..., "type": ..., "code": status}}, which is also what Iceberg's clients expect.
class HttpError : public std::runtime_error {
 public:
  // The type follows from the status, unless it is given.
  HttpError(int status, const std::string& message, std::string_view type = {});

  int status() const { return status_; }
  std::string_view type() const { return type_; }
  // The value of "error".
  std::string json() const;
  Response response() const;

 private:
  int status_;
  std::string_view type_;  // a literal
};

}  // namespace lakelet::server
