#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/catalog.h"
#include "lakelet/lakelet.h"
#include "model/privilege.h"

// Who a client is, what they may do, and the record of what they did. See docs/access-control.md.
namespace lakelet::server {

// A change that another replica makes, such as a revocation, holds here within this time.
inline constexpr std::chrono::seconds kReplicaDelay{1};

struct JwtSettings {
  std::string issuer{};  // empty if no JWT is accepted
  std::string audience{};
  std::string keys{};  // the path or URL of a JWKS, or the path of a public key in PEM
  std::string user_claim = "sub";
  std::string roles_claim{};  // if set, it names roles that the user has besides those granted
};

struct AccessSettings {
  // A SQLite file's path, or a PostgreSQL URI. If empty: the catalog's database if that is PostgreSQL, else a file in a
  // local lake, or in the user's state folder for a lake in a bucket.
  std::string store{};
  std::string admin_token{};  // LAKELET_ADMIN_TOKEN; may be empty
  JwtSettings jwt{};
};

// An authenticated client. Its roles and grants are looked up at each use, so it may be kept.
struct Principal {
  std::string name{};
  std::string client{};                      // for the audit trail, such as "http 127.0.0.1"
  std::string token_id{};                    // empty for a JWT
  std::vector<std::string> claimed_roles{};  // of a JWT
  std::optional<std::chrono::system_clock::time_point> expires{};
};

// The principal lacks a privilege: 403.
class Forbidden : public Error {
 public:
  explicit Forbidden(const std::string& message) : Error(ErrorKind::kInvalid, message) {}
};

// The credentials are missing, wrong, expired or revoked: 401.
class Unauthenticated : public Error {
 public:
  explicit Unauthenticated(const std::string& message) : Error(ErrorKind::kInvalid, message) {}
};

struct IssuedToken {
  std::string token{};
  std::chrono::seconds lifetime{};
};

struct AuditEvent {
  enum class Outcome : uint8_t { kDone, kFailed, kRefused };

  std::string action{};  // such as "rest.load_table" or "rows.append"
  std::string object{};  // the table or namespace, if there is one
  Outcome outcome = Outcome::kDone;
  std::string detail{};  // such as the error's message; never a secret
  std::chrono::microseconds duration{};
};

// Thread-safe. authenticate(), the checks and record() work from memory. Whatever throws Forbidden or Unauthenticated
// has recorded the refusal. Destroying it stores the audit events that are still waiting.
class AccessControl {
 public:
  // `lake` gives the lake as it is open now, which must have been opened with confined(options).
  static std::shared_ptr<AccessControl> open(const AccessSettings& settings, const Options& options,
                                             std::function<Lake()> lake);
  // With these, no session of a lake reads or deletes a file of a table outside that table's location.
  static Options confined(Options options);

  virtual ~AccessControl() = default;

  // Set on the first start, unless the settings gave one. It cannot be had again.
  virtual std::optional<std::string> new_admin_token() const = 0;

  // `bearer` is a token or a JWT, without the word Bearer.
  virtual Principal authenticate(std::string_view bearer, std::string client) = 0;
  // OAuth2 client credentials, and a user name with a password: the id is a user's name, and the secret one of their
  // tokens. The short-lived token that it gives ends with that one.
  virtual IssuedToken exchange(std::string_view client_id, std::string_view secret, std::string client) = 0;

  // A governed session: execute() and write() check privileges, apply policies and masks, run CREATE USER, GRANT and
  // the like, and record themselves. They throw Forbidden, or Unauthenticated once the token is revoked.
  virtual Session connect(const Principal& principal) = 0;
  // A result with a query's columns and no rows, without running it; one without columns for any other statement.
  // `session` is from connect(). Parameters that are left out count as NULL.
  virtual Result describe(Session& session, std::string_view statement,
                          const std::vector<Parameter>& parameters = {}) = 0;
  // How many `?` or `$n` the statement takes.
  virtual size_t count_parameters(Session& session, std::string_view statement) = 0;

  // In these, an empty TableName::name stands for the namespace, and an empty `space` too for the whole lake.
  virtual bool is_admin(const Principal& principal) = 0;
  // Whether listings show it. What is not shown must look as if it did not exist.
  virtual bool can_see(const Principal& principal, const TableName& name) = 0;
  // On all columns. kCreate is asked of the namespace for a table or view, and of the lake for a namespace.
  virtual bool allows(const Principal& principal, Privilege privilege, const TableName& name) = 0;
  virtual void require(const Principal& principal, Privilege privilege, const TableName& name) = 0;
  // Whether a policy, a mask or a grant of only some columns keeps part of the table from the principal. Then the REST
  // catalog must refuse it, and rows must be written through connect(), not in a group with those of others.
  virtual bool is_restricted(const Principal& principal, const TableName& table) = 0;
  // Before `table` is created or registered at a location that the client chose, or moved there. It must be the
  // table's default one or lie in a granted one, and neither hold nor lie in another table's. Gives it normalised.
  virtual std::string require_location(const Principal& principal, const TableName& table,
                                       const std::string& location) = 0;

  // For changes that do not go through a governed session, after they are made. The creator gets every privilege.
  virtual void note_created(const Principal& principal, const TableName& name) = 0;
  virtual void note_renamed(const TableName& from, const TableName& to) = 0;
  virtual void note_dropped(const TableName& name) = 0;

  // Events are stored in batches, within a fraction of a second.
  virtual void record(const Principal& principal, AuditEvent event) = 0;
};

}  // namespace lakelet::server
