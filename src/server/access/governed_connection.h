#pragma once

#include <memory>

#include "engine/access/governed.h"
#include "server/access/audit_trail.h"
#include "server/access/record_store.h"

namespace lakelet::server {

// What a governed session needs of the access control that opened it. Thread-safe.
class SessionHost {
 public:
  virtual ~SessionHost() = default;

  virtual RecordStore& store() = 0;
  virtual AuditTrail& audit() = 0;
  // Throws Unauthenticated if the principal's credentials have ended.
  virtual std::shared_ptr<const Rights> rights_of(const Principal& principal) = 0;
  virtual void follow(const Principal& principal, const engine::access::NameChange& change) = 0;
};

// A session's connection, with its user's current rights for each statement, the access statements, and the audit.
class GovernedConnection final : public engine::Connection {
 public:
  GovernedConnection(std::shared_ptr<SessionHost> host, const Lake& lake, Principal principal);
  ~GovernedConnection() override;

  Result execute(std::string_view statement, const std::vector<Parameter>& parameters) override;
  Result execute_named(std::string_view statement, const std::map<std::string, Parameter>& parameters,
                       const std::optional<ApplicationVersion>& application) override;
  Result execute(const std::function<engine::Outcome(engine::QueryRunner&)>& command) override;
  Result describe(std::string_view statement, const std::vector<Parameter>& parameters);

  void set_parameter(const std::string& name, Parameter value) override {
    inner_->set_parameter(name, std::move(value));
  }
  bool in_transaction() const override { return inner_->in_transaction(); }
  void interrupt() override { inner_->interrupt(); }
  // It would tell how much a filter has ruled out, hidden rows included.
  std::optional<double> progress() const override { return std::nullopt; }

 private:
  using Body = std::function<Result(const Rights&, AuditEvent&)>;

  Result govern(std::string_view statement, bool only_describes, const Body& body);
  // `in_engine` runs it, unless it is an access statement.
  Result run(std::string_view statement, bool only_describes, const std::function<Result()>& in_engine);

  std::shared_ptr<SessionHost> host_;
  std::shared_ptr<engine::Database> database_;
  Principal principal_;
  std::unique_ptr<engine::Connection> inner_;
  engine::access::Governor governor_;
  std::vector<TableIdentity> restricted_;  // the transaction's tables of which the user sees only a part
};

size_t count_parameters(std::string_view statement);

}  // namespace lakelet::server
