#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "storage/object_store.h"

namespace lakelet::s3 {

class Client;

std::unique_ptr<ObjectReader> open_reader(std::shared_ptr<Client> client, const std::string& path, int64_t size_bytes);
std::unique_ptr<ObjectWriter> open_writer(std::shared_ptr<Client> client, const std::string& path);

}  // namespace lakelet::s3
