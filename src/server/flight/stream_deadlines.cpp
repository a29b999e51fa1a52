#include "server/flight/stream_deadlines.h"

#include <grpcpp/alarm.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/server_interceptor.h>

#include <memory>
#include <mutex>
#include <vector>

// Arrow does not hand out gRPC's context, by which alone a call can be cancelled. An interceptor gets it.
namespace lakelet::server::flight {
namespace {

using grpc::experimental::Interceptor;
using grpc::experimental::ServerInterceptorFactoryInterface;
using grpc::experimental::ServerRpcInfo;

class Deadline final : public Interceptor {
 public:
  Deadline(grpc::ServerContextBase* context, std::chrono::milliseconds time) {
    call_->context = context;
    alarm_.Set(std::chrono::system_clock::now() + time, [call = call_](bool has_expired) {
      const std::scoped_lock lock(call->mutex);
      if (has_expired && call->context != nullptr) call->context->TryCancel();
    });
  }
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline() override { disarm(); }

  void Intercept(grpc::experimental::InterceptorBatchMethods* step) override {
    if (step->QueryInterceptionHookPoint(grpc::experimental::InterceptionHookPoints::PRE_SEND_STATUS)) disarm();
    step->Proceed();
  }

 private:
  // The alarm may ring after the call's end.
  struct Call {
    std::mutex mutex;
    grpc::ServerContextBase* context = nullptr;
  };

  void disarm() {
    const std::scoped_lock lock(call_->mutex);
    call_->context = nullptr;
  }

  std::shared_ptr<Call> call_ = std::make_shared<Call>();
  grpc::Alarm alarm_;
};

class Deadlines final : public ServerInterceptorFactoryInterface {
 public:
  explicit Deadlines(std::chrono::milliseconds time) : time_(time) {}

  Interceptor* CreateServerInterceptor(ServerRpcInfo* call) override {
    return call->type() == ServerRpcInfo::Type::UNARY ? nullptr : new Deadline(call->server_context(), time_);
  }

 private:
  std::chrono::milliseconds time_;
};

}  // namespace

void limit_streams(grpc::ServerBuilder& builder, std::chrono::milliseconds longest_time) {
  std::vector<std::unique_ptr<ServerInterceptorFactoryInterface>> factories;
  factories.push_back(std::make_unique<Deadlines>(longest_time));
  builder.experimental().SetInterceptorCreators(std::move(factories));
}

}  // namespace lakelet::server::flight
