#pragma once

// The engine's C++ interface.

#include "engine/backtest/backtest.h"
#include "engine/backtest/rotation.h"
#include "engine/backtest/signals.h"
#include "engine/backtest/sweep.h"
#include "engine/base/version.h"
#include "engine/plan/builder.h"
#include "engine/stream/compute.h"
#include "engine/stream/explain.h"
#include "engine/stream/persist.h"
