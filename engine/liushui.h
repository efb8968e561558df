#pragma once

// The engine's C++ interface.

#include "engine/backtest/backtest.h"
#include "engine/backtest/sweep.h"
#include "engine/base/nan.h"
#include "engine/base/version.h"
#include "engine/datadir/open.h"
#include "engine/plan/builder.h"
#include "engine/query/compute.h"
#include "engine/query/persist.h"
#include "engine/strategies/rotation.h"
#include "engine/strategies/signals.h"
#include "engine/stream/explain.h"
