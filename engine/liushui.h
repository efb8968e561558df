#pragma once

// The engine's C++ interface.

#include "engine/backtest/backtest.h"
#include "engine/backtest/rotation.h"
#include "engine/backtest/signals.h"
#include "engine/base/version.h"
#include "engine/stream/compute.h"
