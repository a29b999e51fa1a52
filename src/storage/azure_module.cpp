#include "storage/azure_module.h"

#include "storage/module.h"

namespace lakelet {

std::shared_ptr<ObjectStore> open_azure_store(const std::shared_ptr<Environment>& environment,
                                              const std::map<std::string, std::string>& options) {
  static const auto entry_point = reinterpret_cast<decltype(&lakelet_open_azure_store)>(
      find_in_module("azure", "lakelet_open_azure_store", "Azure"));
  std::shared_ptr<ObjectStore> store;
  entry_point(environment, options, store);
  return store;
}

}  // namespace lakelet
