#include "server/access/access_control.h"

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "model/error.h"
#include "model/text.h"
#include "server/access/governed_connection.h"
#include "server/access/jwt.h"
#include "server/access/secrets.h"
#include "storage/location.h"

namespace lakelet::server {
namespace {

using namespace std::chrono_literals;
using engine::access::NameChange;
using Clock = std::chrono::steady_clock;

constexpr auto kUpkeepPeriod = 200ms;
constexpr std::chrono::seconds kExchangedLifetime = 1h;
constexpr size_t kMostExchangedOfAToken = 500;
constexpr size_t kMostCachedTables = 10'000;
constexpr const char* kGivenTokenId = "environment";

bool is_live(const TokenRecord& token) { return token.expires == 0 || token.expires > now_in_micros(); }

class StoredAccessControl final : public AccessControl,
                                  public SessionHost,
                                  public std::enable_shared_from_this<StoredAccessControl> {
 public:
  StoredAccessControl(const AccessSettings& settings, const std::shared_ptr<sql::Database>& database,
                      std::function<Lake()> lake)
      : lake_(std::move(lake)), store_(database), audit_(database, settings.admin_token) {
    if (!settings.jwt.issuer.empty() || !settings.jwt.keys.empty()) issuer_.emplace(settings.jwt);
    admit_admin(settings.admin_token);
    upkeep_ = std::jthread([this](const std::stop_token& stop) { keep_up(stop); });
  }

  std::optional<std::string> new_admin_token() const override { return new_admin_token_; }

  Principal authenticate(std::string_view bearer, std::string client) override {
    if (std::optional<Principal> principal = holder_of(bearer)) {
      principal->client = std::move(client);
      return std::move(*principal);
    }
    if (!issuer_ || bearer.find('.') == std::string_view::npos) {
      refuse_entry({.client = client}, bearer.empty()
                                           ? "There is no anonymous access. Send a bearer token"
                                           : "The token is unknown, expired or revoked. Ask an admin for another");
    }
    Principal principal;
    try {
      principal = issuer_->verify(bearer);
    } catch (const Unauthenticated& error) {
      refuse_entry({.client = client}, error.what());
    }
    principal.client = std::move(client);
    rights_of(principal);
    return principal;
  }

  IssuedToken exchange(std::string_view client_id, std::string_view secret, std::string client) override {
    constexpr const char* kWrong = "The client's id or secret is wrong. Give a user's name, and one of their tokens";
    std::optional<Principal> principal = holder_of(secret);
    if (!principal || (!client_id.empty() && !equals_ignoring_case(client_id, principal->name)))
      refuse_entry({.client = client}, kWrong);
    principal->client = std::move(client);
    IssuedToken issued{.token = new_token()};
    store_.change([&](Records& records) {
      const auto given = records.tokens.find(principal->token_id);
      if (given == records.tokens.end()) refuse_entry(*principal, kWrong);
      // A client may renew with the short-lived token itself.
      const std::string parent = given->second.parent.empty() ? given->first : given->second.parent;
      const int64_t now = now_in_micros();
      const int64_t limit = records.tokens.contains(parent) ? records.tokens.at(parent).expires : now;
      issued.lifetime = limit == 0 ? kExchangedLifetime
                                   : std::min(kExchangedLifetime, std::chrono::seconds((limit - now) / 1'000'000));
      make_room(records, parent);
      records.add_token(issued.token, {.user = principal->name,
                                       .expires = now + std::chrono::microseconds(issued.lifetime).count(),
                                       .parent = parent});
    });
    record(*principal, {.action = "token.exchange"});
    return issued;
  }

  Session connect(const Principal& principal) override {
    return Session(std::make_unique<GovernedConnection>(shared_from_this(), lake_(), principal));
  }

  Result describe(Session& session, std::string_view statement, const std::vector<Parameter>& parameters) override {
    return dynamic_cast<GovernedConnection&>(session.connection()).describe(statement, parameters);
  }

  size_t count_parameters(Session& /*session*/, std::string_view statement) override {
    return server::count_parameters(statement);
  }

  bool is_admin(const Principal& principal) override { return rights_of(principal)->is_admin; }

  bool can_see(const Principal& principal, const TableName& name) override {
    const std::shared_ptr<const Rights> rights = rights_of(principal);
    return rights->may_see(name) && rights->can_see(identity_for(*rights, name, 0s));
  }

  bool allows(const Principal& principal, Privilege privilege, const TableName& name) override {
    const std::shared_ptr<const Rights> rights = rights_of(principal);
    const bool writes_rows = privilege == Privilege::kInsert || privilege == Privilege::kUpdate;
    // A table that was just made again must not be refused for what is remembered of the old one.
    return (writes_rows && rights->allows(privilege, identity_for(*rights, name, kReplicaDelay))) ||
           rights->allows(privilege, identity_for(*rights, name, 0s));
  }

  void require(const Principal& principal, Privilege privilege, const TableName& name) override {
    if (!allows(principal, privilege, name)) forbid(principal, name, rights_of(principal)->denial(privilege, name));
  }

  bool is_restricted(const Principal& principal, const TableName& table) override {
    const std::shared_ptr<const Rights> rights = rights_of(principal);
    return rights->is_restricted(identity_for(*rights, table, kReplicaDelay));
  }

  std::string require_location(const Principal& principal, const TableName& table,
                               const std::string& location) override {
    std::string normalized = normalize_location(location);
    if (const auto objection =
            engine::access::objection_to_location(*lake_().database(), *rights_of(principal), table, normalized))
      forbid(principal, table, *objection);
    return normalized;
  }

  void note_created(const Principal& principal, const TableName& name) override {
    follow(principal, {.kind = NameChange::Kind::kCreated, .name = name});
  }
  void note_renamed(const TableName& from, const TableName& to) override {
    follow({}, {.kind = NameChange::Kind::kRenamed, .name = from, .to = to});
  }
  void note_dropped(const TableName& name) override { follow({}, {.kind = NameChange::Kind::kDropped, .name = name}); }

  void record(const Principal& principal, AuditEvent event) override { audit_.record(principal, std::move(event)); }

  RecordStore& store() override { return store_; }
  AuditTrail& audit() override { return audit_; }

  std::shared_ptr<const Rights> rights_of(const Principal& principal) override {
    const RecordStore::View view = store_.current(kReplicaDelay);
    const Records& records = view->records();
    if (principal.token_id.empty()) {
      if (principal.expires <= std::chrono::system_clock::now()) refuse_entry(principal, "The JWT has expired");
      if (records.is_role(principal.name)) refuse_entry(principal, "The JWT is not accepted: its user is a role here");
    } else {
      const auto token = records.tokens.find(principal.token_id);
      if (token == records.tokens.end() || !is_live(token->second))
        refuse_entry(principal, "The token has expired or was revoked. Ask an admin for another");
    }
    return view->rights_of(principal.name, principal.claimed_roles);
  }

  void follow(const Principal& principal, const NameChange& change) override {
    using Kind = NameChange::Kind;
    {
      const std::scoped_lock lock(mutex_);
      tables_.clear();
    }
    const RecordStore::View view = store_.current(0s);
    if (change.kind == Kind::kCreated && !view->rights_of(principal.name, principal.claimed_roles)->is_admin) {
      const TableIdentity created = identity_of(change.name, true);
      return store_.change([&](Records& records) { records.give_ownership(principal.name, created); });
    }
    if (change.kind == Kind::kCreated || (view->records().grants.empty() && view->records().rules.empty())) return;
    if (change.kind == Kind::kDropped) return store_.change([&](Records& records) { records.forget(change.name); });
    const TableIdentity table = identity_of(change.kind == Kind::kRenamed ? change.to : change.name, false);
    if (change.kind == Kind::kRenamed)
      return store_.change([&](Records& records) { records.rename(change.name, table); });
    const std::optional<Relation> relation = engine::access::catalog_of(*lake_().database())->find(change.name);
    const SnapshotPtr snapshot = relation && relation->log ? relation->log->latest() : nullptr;
    if (const Field* field = snapshot ? snapshot->metadata()->schema.find(FieldPath{change.new_column}) : nullptr)
      store_.change([&](Records& records) { records.rename_column(table, change.column, ColumnIdentity::of(*field)); });
  }

 private:
  struct KnownTable {
    TableIdentity identity;
    Clock::time_point asked;
  };

  // A token that is given at a later start replaces the one that was given before, which is how a lost one is mended.
  void admit_admin(const std::string& given) {
    store_.change([&](Records& records) {
      new_admin_token_.reset();
      const bool is_first =
          records.accounts.emplace(kAdmin, Account{.created = now_in_micros(), .roles = {kAdmin}}).second;
      if (is_first && given.empty()) records.add_token(new_admin_token_.emplace(new_token()), {.user = kAdmin});
      if (given.empty()) return;
      const std::string hash = hash_of(given);
      records.remove_tokens(
          [&](const std::string& id, const TokenRecord& token) { return id == kGivenTokenId && token.hash != hash; });
      records.tokens.emplace(kGivenTokenId, TokenRecord{.user = kAdmin, .hash = hash, .created = now_in_micros()});
    });
  }

  // A failure here shows in the next request that needs the store.
  void keep_up(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    for (bool is_last = false; !is_last;) {
      is_last =
          std::condition_variable_any().wait_for(lock, stop, kUpkeepPeriod, [&] { return stop.stop_requested(); });
      try {
        audit_.flush();
        store_.current(kUpkeepPeriod);
      } catch (const Error&) {
      }
    }
  }

  std::optional<Principal> holder_of(std::string_view token) {
    const std::string hash = hash_of(token);
    RecordStore::View view = store_.current(kReplicaDelay);
    // Another replica may just have made it.
    if (view->token_id(hash) == nullptr && token.starts_with(kTokenPrefix)) view = store_.current(0s);
    const std::string* id = view->token_id(hash);
    if (id == nullptr || !is_live(view->records().tokens.at(*id))) return std::nullopt;
    return Principal{.name = view->records().tokens.at(*id).user, .token_id = *id};
  }

  static void make_room(Records& records, const std::string& parent) {
    std::vector<std::pair<int64_t, std::string>> exchanged;
    for (const auto& [id, token] : records.tokens) {
      if (token.parent == parent) exchanged.emplace_back(token.created, id);
    }
    if (exchanged.size() >= kMostExchangedOfAToken) records.tokens.erase(std::ranges::min(exchanged).second);
  }

  TableIdentity identity_of(const TableName& name, bool makes_id) {
    const std::shared_ptr<engine::Database> database = lake_().database();
    const std::optional<Relation> relation =
        name.name.empty() ? std::nullopt : engine::access::catalog_of(*database)->find(name);
    if (!relation) return {.name = name};
    if (makes_id || !relation->log || relation->damage)
      return engine::access::identify(engine::access::store_of(*database), *relation, makes_id);
    return engine::access::identify_with_sources(*database, relation->name, *relation->log,
                                                 relation->log->latest().get());
  }

  TableIdentity identity_for(const Rights& rights, const TableName& name, std::chrono::seconds age) {
    if (!rights.needs_identity(name)) return {.name = name};
    const std::string key = name.space + '\0' + name.name;
    const Clock::time_point now = Clock::now();
    {
      const std::scoped_lock lock(mutex_);
      const auto known = tables_.find(key);
      if (known != tables_.end() && now - known->second.asked < age) return known->second.identity;
    }
    TableIdentity identity = identity_of(name, false);
    const std::scoped_lock lock(mutex_);
    if (tables_.size() >= kMostCachedTables) tables_.clear();
    tables_[key] = {identity, now};
    return identity;
  }

  [[noreturn]] void refuse_entry(const Principal& principal, const std::string& message) {
    record(principal, {.action = "authenticate", .outcome = AuditEvent::Outcome::kRefused, .detail = message});
    throw Unauthenticated(message);
  }

  [[noreturn]] void forbid(const Principal& principal, const TableName& name, const std::string& message) {
    record(principal, {.action = "authorize",
                       .object = name.name.empty() ? name.space : name.to_string(),
                       .outcome = AuditEvent::Outcome::kRefused,
                       .detail = message});
    throw Forbidden(message);
  }

  std::function<Lake()> lake_;
  RecordStore store_;
  AuditTrail audit_;
  std::optional<JwtIssuer> issuer_;
  std::optional<std::string> new_admin_token_;
  std::mutex mutex_;
  std::unordered_map<std::string, KnownTable> tables_;
  std::jthread upkeep_;  // last, so that it ends first
};

}  // namespace

std::shared_ptr<AccessControl> AccessControl::open(const AccessSettings& settings, const Options& options,
                                                   std::function<Lake()> lake) {
  return std::make_shared<StoredAccessControl>(settings, open_access_database(settings.store, options),
                                               std::move(lake));
}

Options AccessControl::confined(Options options) {
  options.storage_options[engine::access::kConfinedOption] = "true";
  return options;
}

}  // namespace lakelet::server
