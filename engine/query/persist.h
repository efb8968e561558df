#pragma once

#include <memory>

#include "engine/panel/dataset.h"
#include "engine/stream/options.h"
#include "engine/stream/persisted.h"

namespace liushui {

enum class StorageLevel : std::uint8_t { kMemoryOnly, kMemoryAndDisk, kDiskOnly };

/// Computes the indicators over all dates. Actions on a data set that is given the result read them
/// instead of computing them. Memory holds as many as fit in half of the options' limit.
std::shared_ptr<Persisted> persist(Dataset dataset, const Indicators& indicators,
                                   StorageLevel level, const ActionOptions& options = {});

/// Deletes the cache entries of persisted indicators.
void remove_files(const Persisted& persisted);

}  // namespace liushui
